"""What there is to know of one system."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from grader.intake.entry import Entry
from grader.intake.storage import Node
from grader.lms.table import Table
from grader.model.result import Result


@dataclass(frozen=True)
class System:
    name: str  # in results, and in the names of the upload files
    title: str
    download: str  # in words, for the TA
    # Takes the class's folder and its name. Gives no entries if it is not laid out this way.
    entries: Callable[[dict[str, Node], str], list[Entry]]
    own_files: tuple[str, ...] = ()  # the system's, which belong to no student
    by_chance: bool = False  # a plain folder's names can look like these
    has_subfolders: bool = False  # a student has a folder for each assignment
    id_key: str = ""  # of Person, if the download has an id that only this system uses
    # What tells who was late: times in the download, a mark on late work, or its gradebook.
    lateness: Literal["times", "mark", "gradebook"] = "times"
    late_policy: str = ""  # what the TA must know, if it can charge for lateness by itself
    groups_advice: str = ""  # if its download gives a group the id of one member
    gradebook: type[Table] | None = None
    grade_steps: tuple[str, ...] = ()  # {} is the file
    # Takes a result and its report. Gives the files that the system passes on to the student.
    feedback: Callable[[Result, bytes], dict[str, bytes]] | None = None
    feedback_steps: tuple[str, ...] = ()

    @property
    def upload_file(self) -> str:
        return f"{self.name}-upload.csv"

    @property
    def feedback_file(self) -> str:
        return f"{self.name}-feedback.zip"

    def steps(self, written: list[str], charges_lateness: bool) -> list[str]:
        """What to do with those of the written files that are this system's, in order."""
        steps = []
        if self.upload_file in written:
            if charges_lateness and self.late_policy:
                steps.append(self.late_policy)
            steps += [step.format(self.upload_file) for step in self.grade_steps]
        if self.feedback_file in written:
            steps += [step.format(self.feedback_file) for step in self.feedback_steps]
        return steps
