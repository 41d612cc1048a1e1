"""A sample class for any assignment, made from its reference and known mistakes."""

import json
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, cycle
from pathlib import Path

from grader.assignment.mistakes import Form
from grader.assignment.notebook import build_notebook
from grader.assignment.public import Assignment, read_text
from grader.assignment.reference import Reference
from grader.assignment.regions import strip_solution
from grader.assignment.script import cells_in, read_notebook, tagged, tags_of
from grader.batch.run import grade_class
from grader.errors import GraderError, SandboxUnavailable
from grader.files import write_atomically

_NAMES = "ada bao cem dara eli femi gita hugo ines jun kofi lena mira noor omar pia quinn ravi sana"
_DAMAGED_ZIP = {"dov.zip": b"PK\x03\x04 and then the upload broke off"}
_PERFECT, _DOUBLE = 6, 3  # students; each fault takes a search, so there are few


def run_demo(out: Path, assignment: Assignment, reference: Reference) -> int:
    submissions, graded = out / "submissions", out / "graded"
    _write_class(submissions, sample_class(assignment, reference))
    print(f"Made a sample class in {submissions}. Keep it from students: it holds the solution.")
    try:
        summary = grade_class(submissions, graded, assignment, reference)
    except SandboxUnavailable as error:
        print(f"Note: {str(error).splitlines()[0]}")
        print("The demo's code is our own, so it runs without a sandbox.")
        summary = grade_class(submissions, graded, assignment, reference, confinement="none")
    print(f"{summary}\n\nOpen the class page, which links to each student's report:")
    print(f"  {(graded / 'index.html').resolve().as_uri()}")
    return 1 if summary.failed else 0


def sample_class(assignment: Assignment, reference: Reference) -> dict[str, bytes]:
    """The submissions' files by path, the same every time."""
    rng, manifest = random.Random(0), assignment.manifest
    blank = {file: strip_solution(text, file) for file, text in reference.solution.items()}
    first = manifest.files[0]
    broken = reference.solution | {first: reference.solution[first].replace("):\n", ")\n", 1)}
    works = chain(
        [blank, broken], [reference.solution] * _PERFECT, _mistaken(assignment, reference, rng)
    )
    names = _NAMES.split()
    rng.shuffle(names)
    files = dict(_DAMAGED_ZIP)
    for name, work in zip(names, works, strict=False):
        texts = dict(work)
        if manifest.in_notebook:
            texts[first] = _worked_notebook(work[first], assignment, reference, work is blank)
        elif manifest.notebook and manifest.questions:
            texts[manifest.notebook] = _notebook(assignment, reference, rng, work is blank)
        files |= {f"{name}/{path}": text.encode() for path, text in texts.items()}
    return files


def _mistaken(
    assignment: Assignment, reference: Reference, rng: random.Random
) -> Iterator[dict[str, str]]:
    """Endless wrong solutions: a few with two mistakes, the rest with one."""
    by_part: dict[str, list[Form]] = {}
    for form in reference.forms:
        if not reference.mistakes[form.mistake].unwritten:
            by_part.setdefault(form.part, []).append(form)
    # Authors list the usual mistakes first, and a real class shares a few of them.
    common = [form for forms in by_part.values() for form in forms[:1]]
    forms = list(chain(*by_part.values()))
    for _ in range(_DOUBLE if len(set(forms)) > 1 else 0):
        shared = rng.choice(common[:3])
        other = rng.choice([form for form in forms if form != shared])
        with suppress(GraderError):  # both edit the same line
            yield reference.sources([shared, other], assignment)
    singles = common + rng.sample(forms, min(len(forms), 12))
    yield from cycle([reference.sources([f], assignment) for f in singles] or [reference.solution])


def _notebook(assignment: Assignment, reference: Reference, rng: random.Random, blank: bool) -> str:
    cells = []
    for question in assignment.manifest.questions:
        sentences = reference.answers.get(question.id, "").strip().split(". ")
        attempt = ". ".join(sentences[: rng.randint(1, len(sentences))]).rstrip(".") + "."
        guess = "I ran the cell and looked at the result, but I am not sure why it comes out so."
        answer = rng.choices([attempt, guess, "[FILL THIS IN]"], [0, 0, 1] if blank else [7, 1, 1])
        cells.append(f"## Inline Question {question.number}\n\n## Answer:\n\n{answer[0]}")
    return build_notebook("\n---\n".join(cells))


def _worked_notebook(script: str, assignment: Assignment, reference: Reference, blank: bool) -> str:
    """The solution's notebook with the code of this script, and the model answers."""
    path = reference.own / "solution" / assignment.manifest.files[0]
    notebook = read_notebook(read_text(path), str(path))
    texts = (text.partition("\n")[2] for _, text in list(cells_in(script))[1:])
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell["source"] = re.sub(r"(?m)^# %% .*", "", next(texts)).strip() or cell["source"]
        elif not blank and (numbers := tagged(tags_of(cell), "answer")):
            cell["source"] = reference.answers.get(f"q{numbers[0]}", cell["source"])
    return json.dumps(notebook)


def _write_class(folder: Path, files: dict[str, bytes]) -> None:
    """Refuses a folder with other work in it, which would be lost or run without a sandbox."""
    for path in sorted(folder.rglob("*")):
        litter = path.name == ".DS_Store" or path.suffix == ".pyc"
        ours = files.get(path.relative_to(folder).as_posix())
        if path.is_file() and not litter and (ours is None or path.read_bytes() != ours):
            raise GraderError(
                f"{path} is not as this demo would write it. "
                f"Remove {folder.parent}, or pass another folder with --out"
            )
    for name, content in files.items():
        write_atomically(folder / name, content)
