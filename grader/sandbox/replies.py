"""Reads a reply from the sandbox, which may say anything."""

from typing import Any

from grader.model.outcome import Frame, Outcome, clean
from grader.model.result import Status
from grader.model.wire import Malformed
from grader.sandbox.runner import MAX_PRINTED

_CLAIMABLE: tuple[Status, ...] = ("crashed", "unimplemented", "blocked")


def read_frames(items: Any) -> tuple[Frame, ...]:
    frames = []
    for item in items[:20] if isinstance(items, list) else [None]:
        match item:
            case [str(file), int(line), str(text)] if 0 <= line < 10**7:
                frames.append(Frame(clean(file, 300), int(line), clean(text, 300)))
            case _:
                raise Malformed("not a place in the code")
    return tuple(frames)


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
                return Outcome({}, "crashed", message, trace, printed, fatal=True)
            status = next((known for known in _CLAIMABLE if known == failure), _CLAIMABLE[0])
            return Outcome({}, status, clean(message, 700), trace, printed)
    raise Malformed("neither values nor a failure")
