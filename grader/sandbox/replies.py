"""Reads a reply from the sandbox, which may say anything."""

from typing import Any, get_args

from grader.model.outcome import Frame, Outcome, Remark, clean
from grader.model.result import Status
from grader.model.trail import Call, Made, Place, Sort, Trail
from grader.model.wire import Malformed
from grader.sandbox.runner import MAX_PRINTED

_CLAIMABLE: tuple[Status, ...] = ("crashed", "unimplemented", "blocked")
_SORTS: dict[str, Sort] = {sort: sort for sort in get_args(Sort)}


def read_frames(items: Any) -> tuple[Frame, ...]:
    frames = []
    for item in items[:20] if isinstance(items, list) else [None]:
        match item:
            case [str(file), int(line), str(text)] if 0 <= line < 10**7:
                frames.append(Frame(clean(file, 300), int(line), clean(text, 300)))
            case _:
                raise Malformed("not a place in the code")
    return tuple(frames)


def read_remarks(items: Any) -> list[Remark]:
    return [Remark(*frame) for frame in read_frames(items)]


def read_outcome(reply: dict[str, Any], memory_mb: float) -> Outcome:
    printed = reply.get("printed", "")
    if not isinstance(printed, str):
        raise Malformed("not text")
    printed = clean(printed, MAX_PRINTED)
    match reply:
        case {"values": dict(values)}:
            return Outcome(values, printed=printed)
        case {"failure": str(failure), "message": str(message)}:
            trace = read_frames(reply.get("trace", []))
            if failure == "memory":
                message = f"Your code asked for more than {memory_mb:g} MB of memory."
                return Outcome(
                    {}, "crashed", message, trace, printed, fatal=True, error="MemoryError"
                )
            status = next((known for known in _CLAIMABLE if known == failure), _CLAIMABLE[0])
            error = clean(str(reply.get("error", ""))[:60], 60)
            return Outcome({}, status, clean(message, 700), trace, printed, error=error)
    raise Malformed("neither values nor a failure")


def read_trail(sent: Any) -> Trail:
    try:
        lines, made, calls, sorts, settings, crash, elements, steps, stored, is_endless = sent
        return Trail(
            {_places([at])[0]: int(step) for at, _, step in lines},
            [Made(_places([at])[0], int(call), str(name), str(d)) for at, call, name, d in made],
            [
                Call(clean(name, 99), str(d), tuple(_places(callers)), int(step))
                for name, d, callers, step in calls
            ],
            {
                function: {str(n): _SORTS[s] for n, s in of.items()}
                for function, of in sorts.items()
            },
            {name: str(value) for name, value in settings.items()},
            _places(crash),
            max(int(elements), 0),
            max(int(steps), 0),
            {_places([at])[0]: int(step) for at, step, _ in lines},
            list(map(str, stored)),
            bool(is_endless),
        )
    except TypeError, ValueError, KeyError, AttributeError, OverflowError:
        raise Malformed("not a trail") from None


def _places(items: Any) -> list[Place]:
    return [Place(str(file), int(line)) for file, line in items]
