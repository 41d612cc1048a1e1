"""Builds a small assignment from a solution and checks, and grades edits of that solution."""

from support import grader, pointed_at, submission, write

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.pipeline import Pipeline


def make(folder, solution, checks, parts):
    """Builds an assignment, and returns a function that grades its solution after some edits."""
    points = "".join(f"{part} = 10\n" for part in parts)
    manifest = f'name = "hw"\ntitle = "HW"\nfiles = ["lab.py"]\n[parts]\n{points}'
    write(folder / "assignments/hw", {"assignment.toml": manifest, "checks.py": checks})
    write(folder / "reference/hw/solution", {"lab.py": solution})
    done = grader("build", cwd=folder)
    assert done.returncode == 0, done.stderr
    return grading(folder, "hw")


def grading(folder, name):
    assignment = find_assignment(folder / "assignments" / name)
    reference = read_reference(folder / "reference", assignment)

    def grade(*edits):
        files = dict(reference.solution)
        for old, new in edits:
            assert old in files["lab.py"]
            files["lab.py"] = files["lab.py"].replace(old, new)
        with Pipeline.for_grading(assignment, reference, 3, "none") as pipeline:
            result = pipeline.grade(submission(files))
        return result, pointed_at(result, files)

    return grade
