"""Mistakes that have too many forms for fingerprints, known by a sign that all of them leave."""

import re
from collections.abc import Callable, Iterator, Sequence

from grader.assignment.observe import UNCHANGED
from grader.judge.compare import Compared

_NAMES = r"\(? *+(\w++(?: *+,\s*+\w++){1,30}+) *+,? *+\)?"
_PACKED = re.compile(rf"^[ \t]*+(\w++) *+= *+{_NAMES} *+(?:#.*)?$", re.MULTILINE)
_UNPACKED = re.compile(rf"^[ \t]*+{_NAMES} *+= *+(\w++) *+(?:#.*)?$", re.MULTILINE)
_MAX_TEXT = 20_000


def _shapes(checks: Sequence[Compared]) -> Iterator[tuple[str, str]]:
    if any(compared.check.kind != "shape" for compared in checks):
        return  # then the shape is not all that is wrong
    for compared in checks:
        for value in compared.wrong:
            if isinstance(value.observed, str) and isinstance(value.expected.value, str):
                yield value.observed, value.expected.value


def _extra_axis(checks: Sequence[Compared], own: str, needed: str) -> bool:
    def axes(text: str) -> list[str]:
        return re.findall(r"\d+", text.partition(")")[0])

    return any(
        len(axes(seen)) > len(axes(wanted))
        and [n for n in axes(seen) if n != "1"] == [n for n in axes(wanted) if n != "1"]
        for seen, wanted in _shapes(checks)
    )


def _other_dtype(checks: Sequence[Compared], own: str, needed: str) -> bool:
    return any(
        seen.endswith("float64") and wanted.endswith("float32") for seen, wanted in _shapes(checks)
    )


def _crash(checks: Sequence[Compared], own: str, needed: str) -> bool:
    crashes = [c.outcome for c in checks if c.outcome.failure == "crashed" and c.outcome.trace]
    return any(not c.fatal and c.error != "SyntaxError" for c in crashes)


def _changed_argument(checks: Sequence[Compared], own: str, needed: str) -> bool:
    expected = [value.expected.value for compared in checks for value in compared.wrong]
    crashed = any(compared.outcome.failure for compared in checks)
    texts = [value for value in expected if isinstance(value, str)]
    return not crashed and bool(texts) and texts == [UNCHANGED] * len(expected)


def _unpacked_out_of_order(checks: Sequence[Compared], own: str, needed: str) -> bool:
    """A tuple is packed in one function and unpacked here, the same names in other places."""
    if all(compared.ok or compared.check.kind == "shape" for compared in checks):
        return False
    for names, variable in _UNPACKED.findall(own[:_MAX_TEXT]):
        unpacked = re.findall(r"\w+", names)
        packs = [
            re.findall(r"\w+", n) for v, n in _PACKED.findall(needed[:_MAX_TEXT]) if v == variable
        ]
        if packs and unpacked not in packs and any(sorted(p) == sorted(unpacked) for p in packs):
            return True
        for compared in checks:
            if packs and compared.outcome.error == "ValueError" and compared.outcome.trace:
                return all(len(pack) != len(unpacked) for pack in packs)
    return False


# Each is given a part's checks, the source of its functions and that of the parts it needs.
DETECTORS: dict[str, Callable[[Sequence[Compared], str, str], bool]] = {
    "unpacked-out-of-order": _unpacked_out_of_order,
    "extra-axis": _extra_axis,
    "other-dtype": _other_dtype,
    "changed-argument": _changed_argument,
    "crash": _crash,
}
