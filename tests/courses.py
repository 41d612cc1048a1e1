"""Small assignments of other courses, made as an author would make them."""

from support import grader, write

from grader.assignment.public import find_assignment
from grader.assignment.reference import read_reference
from grader.model.submission import as_submission
from grader.pipeline import Pipeline


class Course:
    def __init__(self, folder, solution, checks, parts, imports=(), given=None, file="lab.py"):
        self.folder, self.solution, self.file = folder, solution, file
        self.starter = folder / "assignments/lab/starter"
        lines = ['name = "lab"', 'title = "A lab"', f'files = ["{file}"]']
        lines += [f"imports = {['numpy', *imports]}", "[parts]", *(f"{p} = 10" for p in parts)]
        public = {"assignment.toml": "\n".join(lines), "checks.py": checks}
        write(self.starter.parent, public)
        write(self.starter, given or {})
        write(folder / "reference/lab/solution", {file: solution})

    def run(self, *arguments, cwd=None):
        done = grader(*arguments, cwd=cwd or self.folder)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pipeline(self, confinement="landlock"):
        assignment = find_assignment(self.starter.parent)
        reference = read_reference(self.folder / "reference", assignment)
        return Pipeline.for_grading(assignment, reference, 2027, confinement)

    def edited(self, old="", new=""):
        assert old in self.solution
        return as_submission({self.file: self.solution.replace(old, new, 1)})

    def line_of(self, text):
        return self.solution[: self.solution.index(text)].count("\n") + 1
