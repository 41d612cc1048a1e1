"""A small graded class, and a TA's ways with its output folder."""

import csv
import io

from downloads import notebook, question, save_zip
from support import ASSIGNMENT, LAYERS, NET, grader, solution

MISTAKE, PART = "bn-unbiased-variance", "batchnorm_forward"
MIRA, TOM, JAN = "vossmira_311", "lundtom_312", "müllerjan_313"
BOOK = (
    "Student,ID,SIS User ID,SIS Login ID,Section,HW 2 (8)\n"
    "    Points Possible,,,,,110.00\n"
    '"Voss, Mira",311,0042,mv,A,{}\n'
    '"Lund, Tom",312,0043,tl,A,{}\n'
    '"Müller, Jan",313,0044,jm,A,{}\n'
    '"Park, Zoe",314,0045,zp,A,{}\n'
)


def book(mira="", tom="", jan="", zoe=""):
    return BOOK.format(mira, tom, jan, zoe)


def work(*answers, mistakes=()):
    said = [*answers, *["The same.", "The same.", "", "Four."][len(answers) :]]
    files = solution(mistakes=mistakes)
    cells = [question(number, text) for number, text in enumerate(said, 1)]
    written = {ASSIGNMENT.manifest.notebook: notebook(*cells)}
    return {"layers.py": files[LAYERS], "fc_net.py": files[NET], **written}


def hand_ins():
    """Tom and Jan make the same mistake, and Tom is late."""
    return {
        "vossmira_311_9001_": work("Mira's answer."),
        "lundtom_LATE_312_9002_": work("Tom's answer.", mistakes=[MISTAKE]),
        "müllerjan_313_9003_": work("Jan's answer.", mistakes=[MISTAKE]),
    }


def download(folder, works):
    files = {prefix + name: text for prefix in works for name, text in works[prefix].items()}
    return save_zip(folder / "submissions.zip", files)


def run(*args, code=0):
    done = grader(*args)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def regrade(out, works=None, *options):
    return run(
        "grade", download(out.parent, works or hand_ins()), "--out", out, "--jobs", 1, *options
    )


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


def grades(out, column):
    return {row["student"] or row["name"]: row[column] for row in rows(out / "grades.csv")}


def save(path, sheet, marks=(), rest=None):
    """Saves rows as a spreadsheet would. A mark is (student, item, value[, comment])."""
    sheet = {(row["student"], row["item"]): dict(row) for row in sheet}
    titles = list(next(iter(sheet.values()), ["student", "item", "value", "comment"]))
    for row in sheet.values() if rest is not None else ():
        row["value"] = row["value"] or rest
    for student, item, *cells in marks:
        row = sheet.setdefault((student, item), {"student": student, "item": item})
        row |= zip(["value", "comment"], cells, strict=False)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, titles)
        writer.writeheader()
        writer.writerows(sheet.values())


def mark(out, *marks, rest=None):
    save(out / "marks.csv", rows(out / "marks.csv"), marks, rest)
