"""What a regrade did to one student, and why."""

from grader.batch.digests import FAILED
from grader.gradebook.marks import Marks
from grader.gradebook.standing import code_score
from grader.gradebook.terms import Terms
from grader.model.manifest import Manifest
from grader.model.result import STATUS_WORDS, Result
from grader.sheet import to_text

CAUSES = {
    "code": "their code",
    "checks": "the checks",
    "reference": "the reference",
    "grader": "the grader",
    "seed": "the seed",
    "sandbox": "the sandbox",
}


def describe_change(
    old: Result, new: Result, manifest: Manifest, marks: Marks, terms: Terms
) -> str:
    """Empty if no score moved."""
    parts = []
    for name, after in new["parts"].items():
        before = old["parts"].get(name)
        if before and before["score"] != after["score"]:
            notes = [STATUS_WORDS[after["status"]]]
            notes += [f"fixed {m}" for m in before["mistakes"] if m not in after["mistakes"]]
            notes += [f"now {m}" for m in after["mistakes"] if m not in before["mistakes"]]
            if name in marks:
                notes.append("your override still counts instead")
            parts.append(f"  {name}: {_move(before['score'], after['score'])}, {', '.join(notes)}")
        elif not before and old["parts"]:
            parts.append(f"  {name}: a new part, {to_text(after['score'])}")
    if new["parts"]:
        gone = {name: part for name, part in old["parts"].items() if name not in new["parts"]}
        parts += [
            f"  {name}: no longer a part, was {to_text(gone[name]['score'])}" for name in gone
        ]
    if not parts and old["score"] == new["score"]:
        return ""
    was, now = old.get("digests", {}), new.get("digests", {})
    causes = [words for key, words in CAUSES.items() if was.get(key) != now.get(key)]
    why = f"{' and '.join(causes or ['their files'])} changed"
    if was.get("grader") == FAILED:
        why = "the grader had failed before"
    move = _move(code_score(old, manifest, marks, terms), code_score(new, manifest, marks, terms))
    applied = {
        "overrides": marks.keys() & manifest.parts,
        "prices": any(terms.priced(result)["score"] != result["score"] for result in (old, new)),
        "points for the parts": terms.weights.keys() & manifest.parts,
    }
    if yours := " and ".join(name for name, applies in applied.items() if applies):
        move += f" with your {yours}, {_move(old['score'], new['score'])} without"
    head = f"{new['student']}: code {move}: {new['problem'] or why}"
    return "\n".join([head, *parts])


def _move(before: float | None, after: float | None) -> str:
    move = f"{to_text(before) or 'not graded'} -> {to_text(after) or 'not graded'}"
    return move if before is None or after is None else f"{move} ({round(after - before, 2):+g})"
