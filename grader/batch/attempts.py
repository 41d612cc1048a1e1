"""Whether a new result takes the place of a student's last, and what becomes of the other."""

import json
from datetime import datetime
from pathlib import Path

from grader.batch.digests import FAILED, attachment, digest
from grader.batch.output import Output
from grader.files import write_atomically
from grader.intake.listing import SAME_TIME
from grader.model.result import Result

TAKE_OLDER = "To grade an older attempt after all, delete results/STUDENT.json and run this again."
_DATED_EARLIER = (
    "The last download has other work, in files dated earlier, and it was passed over. Accept this "
    "grade, or to grade that work delete this student's file in results/ and grade again."
)
_NOT_REGRADED = (
    "The grader failed when it graded this again, so the result is the earlier one. "
    "Grade again, or accept it."
)


def keeps_newer(output: Output, old: Result, new: Result) -> bool:
    """Whether `new` is of an earlier attempt. Where only files' dates say so, the TA is asked."""
    if None not in (old["submitted"], new["submitted"]) and _time(old) != _time(new):
        return _time(new) < _time(old)
    if attachment(old) and attachment(new):
        return attachment(new) < attachment(old)  # Canvas's ids only grow
    was, now = old.get("digests", {}), new.get("digests", {})
    if _work(old) == _work(new) or was.get("correction") != now.get("correction"):
        return False
    then, dated = float(was.get("dated", 0)), float(now.get("dated", 0))
    replaced_before = _shelf(output, new).exists() and was.get("download") != now.get("download")
    if replaced_before and dated <= then:
        return True
    if 0 < dated < then - SAME_TIME:
        _hold(output, old, _DATED_EARLIER)
        return True
    return False


def outlasts_failure(output: Output, old: Result, new: Result) -> bool:
    """A failure of the grader replaces a result only if that is known to be of other work."""
    was, now = old.get("digests", {}), new.get("digests", {})
    if now.get("grader") != FAILED or was.get("grader") == FAILED:
        return False
    if now.get("code", was.get("code")) != was.get("code"):
        return False
    _hold(output, old, _NOT_REGRADED)
    return True


def shelve(output: Output, old: Result, new: Result) -> None:
    """A result of other work is kept, since its download may be gone."""
    if old["parts"] and _work(old) != _work(new):
        write_atomically(_shelf(output, old), json.dumps(old))


def _time(result: Result) -> float:
    return datetime.fromisoformat(result["submitted"] or "").timestamp()


def _work(result: Result) -> str:
    return digest(result.get("digests", {}).get("code"), result["answers"])


def _shelf(output: Output, result: Result) -> Path:
    return output.record / "earlier" / f"{result['student']}.{_work(result)}.json"


def _hold(output: Output, result: Result, reason: str) -> None:
    """The mark among its digests has the next run grade it again, which lifts the hold."""
    if reason not in result["held"]:
        result["held"] = [*result["held"], reason]
        result["digests"] = result.get("digests", {}) | {"kept": "held"}
        write_atomically(output.results / f"{result['student']}.json", json.dumps(result))
