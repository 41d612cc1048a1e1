"""What a class gets wrong: named mistakes, and groups of the same unnamed fault."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.gradebook.terms import covers_several
from grader.model.result import FaultResult, Result
from grader.model.signature import Signature, is_same, short_digest

_MOST_CHARACTERS = 400  # of an example's code, and of its message


class Example(NamedTuple):
    """One student's fault. For staff only: it holds their code, and the answer."""

    student: str
    part: str
    cost: float
    kind: str
    checks: list[str]  # that it makes fail
    message: str
    where: str
    code: str  # empty if no place is known
    mended: str  # empty if no mend was found

    @property
    def length(self) -> tuple[bool, bool, int]:
        """For finding the shortest. One with a mend says most, and one with no code least."""
        return not self.mended, not self.code, len(self.code + self.mended)


@dataclass
class Shared:
    id: str  # what its price is kept under
    title: str
    signature: Signature | None = None  # of a group that has no name yet
    faults: list[Example] = field(default_factory=list)
    fixed: set[str] = field(default_factory=set)  # whose cost cannot be told apart from another's
    most: float = 0  # the points of the largest part that it is found in

    @property
    def students(self) -> list[str]:
        return list(dict.fromkeys(fault.student for fault in self.faults))

    @property
    def costs(self) -> set[float]:
        return {fault.cost for fault in self.faults if fault.student not in self.fixed}

    @property
    def examples(self) -> list[Example]:
        return sorted(self.faults, key=lambda fault: (fault.length, fault.student))


class Tally:
    """Takes results one at a time, with the class's names given to their faults."""

    def __init__(self, results: Iterable[Result] = ()) -> None:
        self._found: dict[str, Shared] = {}
        self._alike: dict[str, list[Shared]] = {}  # groups, by the digests that a member may share
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        for fault in result["faults"]:
            if id := fault["mistake"]:
                self._note(self._named(id, result), fault, result)
            elif signature := fault.get("signature"):
                self._note(self._group(signature, fault, result), fault, result)
        # A result of release 0.1.0 has one fault for all of a part's mistakes.
        for name, part in result["parts"].items():
            own = [fault for fault in result["faults"] if fault["part"] == name]
            for id in part["mistakes"]:
                if own and all(fault["mistake"] != id for fault in own):
                    self._note(self._named(id, result), own[0], result)

    def _named(self, id: str, result: Result) -> Shared:
        title = result["diagnoses"][id]["title"] if id in result["diagnoses"] else id
        return self._found.setdefault(id, Shared(id, title))

    def _group(self, signature: Signature, fault: FaultResult, result: Result) -> Shared:
        """A group has the signature of its first fault."""
        digests = [digest for digest in (signature["words"], signature["mend"]) if digest]
        for group in (group for digest in digests for group in self._alike.get(digest, ())):
            if group.signature and is_same(signature, group.signature):
                return group
        id = f"{fault['part']}-{short_digest(sorted(signature.items()))[:8]}"
        group = Shared(id, result["parts"][fault["part"]]["title"], signature)
        for digest in digests:
            self._alike.setdefault(digest, []).append(group)
        return self._found.setdefault(id, group)

    def _note(self, shared: Shared, fault: FaultResult, result: Result) -> None:
        shared.faults.append(_example(fault, result["student"]))
        shared.most = max(shared.most, result["parts"][fault["part"]]["max_score"])
        if covers_several(fault, result):
            shared.fixed.add(result["student"])

    def ranked(self) -> dict[str, Shared]:
        """By id. An unnamed fault that only one student has is no group."""
        sizes = {id: len(shared.students) for id, shared in self._found.items()}
        listed = [id for id, it in self._found.items() if sizes[id] > 1 or not it.signature]
        return {id: self._found[id] for id in sorted(listed, key=lambda id: (-sizes[id], id))}


def _example(fault: FaultResult, student: str) -> Example:
    mend = fault.get("mend", [])
    code = [change["before"] for change in mend]
    code = code or [line["text"] for line in fault["excerpt"] if line["marked"]]
    return Example(
        student,
        fault["part"],
        fault["cost"],
        fault["kind"],
        fault.get("checks", []),
        "" if mend else fault["message"][:_MOST_CHARACTERS],
        mend[0]["where"] if mend else "".join(fault["where"][:1]),
        _tidied(code),
        _tidied([change["after"] for change in mend]),
    )


def _tidied(pieces: list[str]) -> str:
    lines = (line.strip() for piece in pieces for line in piece.split("\n"))
    text = "\n".join(filter(None, lines))
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."
