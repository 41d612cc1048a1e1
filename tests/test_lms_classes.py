"""For each system, an untidy class from its download to an upload that the system would take."""

import ast
import io
import sys
import zipfile

import importers
import nbformat
import pytest
from downloads import notebook, on_day, save_zip, zipped
from marking import grades, mark, run
from support import ASSIGNMENT, LAYERS, NET, solution, write

from grader.batch.output import Output
from grader.gradebook.record import Change, Key, Record

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading needs the Linux sandbox")

RIGHT = {"layers.py": solution()[LAYERS], "fc_net.py": solution()[NET]}
NO_NET = RIGHT | {"fc_net.py": ASSIGNMENT.starter[NET]}  # earns 70
DUE = ("--due", "2026-10-01 23:59 America/New_York")


def named(works):
    return {prefix + name: text for prefix, work in works.items() for name, text in work.items()}


def grade(folder, files, *options):
    download, out = save_zip(folder / "download.zip", files), folder / "out"
    return run("grade", download, "--out", out, "--jobs", 1, "--code-only", *options)


def export(folder, *options, sheet="book.csv", code=0):
    return run("export", folder / "out", folder / sheet, *options, code=code)


def unzipped(source):
    with zipfile.ZipFile(source) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),HW (8),Final Score
    Points Possible,,,,,5.00,100.00,(read only)
"Voss, Mira",311,s1,mv,A,4,,90
"Lund, Tom",312,s2,tl,A,,,
"Wei, Li",313,s3,lw1,A,,,
"Wei, Li",314,s4,lw2,A,,,
"Park, Zoe",315,s5,zp,A,,,
"Sent, Abe",316,s6,as,A,,,
"Roy, Eli",317,s7,er,A,,N/A,
"Ng, Cy",318,s8,cn,A,,,
"""
CANVAS_GROUPS = """name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
"Park, Zoe",315,s5,zp,A,Team 1.12,41,
"Sent, Abe",316,s6,as,A,Team 1.12,41,
"Ng, Cy",318,s8,cn,A,Team 11.2,42,
"Voss, Mira",311,s1,mv,A,,,
"""


def test_canvas(tmp_path):
    """Canvas has no drafts, and its download holds the last attempt alone, renamed."""
    write(tmp_path, {"book.csv": CANVAS, "groups.csv": CANVAS_GROUPS})
    out = tmp_path / "out"
    works = {"lundtom_LATE_312_9002_": RIGHT, "weili_313_9003_": RIGHT, "weili_314_9004_": NO_NET}
    files = named(works | {"royeli_317_9007_": RIGHT})
    files["weili_314_9005_hw.ipynb"] = notebook("x = 1")
    files["vossmira_311_9001_hw-submission-1.zip"] = zipped(RIGHT)
    files["vossmira_311_9009_answers.pdf"] = "%PDF"
    team = {"team112_315_9006_work.zip": zipped(NO_NET)}
    said = grade(tmp_path, files | team, "--roster", tmp_path / "book.csv", "--penalty", 5)
    assert "team112_315 may be a group's work" in said and "Late Policies" in said

    team = {"team112_316_9106_work.zip": zipped(RIGHT)}  # now under the other member's id
    said = grade(tmp_path, files | team, "--groups", tmp_path / "groups.csv")
    assert "Did not submit (1): Ng, Cy" in said and "group's work" not in said
    mark(out, ("lundtom_312", "days late", 2))
    said = export(tmp_path, "--column", "HW")
    recorded = importers.canvas(out / "canvas-upload.csv", "HW (8)")
    assert recorded == {"311": 100, "312": 90, "313": 100, "314": 70, "315": 100, "316": 100}
    assert "not assigned, or anonymous until posted (1): Roy, Eli" in said
    assert said.index("1. If the course deducts") < said.index("2. Under Grades, choose Import")
    assert "3. On the assignment's page, choose Re-Upload" in said

    feedback = unzipped(out / "canvas-feedback.zip")
    assert len(feedback) == 5
    report = (out / "reports/vossmira_311.html").read_bytes()
    assert unzipped(io.BytesIO(feedback["report_311_9001_feedback.zip"])) == {"report.html": report}
    comments = feedback["report_312_9002_feedback.py"]
    assert ast.parse(comments).body == [] and b"2 days late" in comments
    cells = nbformat.reads(feedback["report_314_9005_feedback.ipynb"].decode(), 4)
    nbformat.validate(cells)
    assert "70" in cells.cells[0].source

    said = export(tmp_path, "--penalty", 0)  # Canvas is to deduct
    assert importers.canvas(out / "canvas-upload.csv", "HW (8)")["312"] == 100
    assert "Late Policies" not in said


def test_a_canvas_group_is_pointed_out_without_a_roster_too(tmp_path):
    write(tmp_path, {"book.csv": CANVAS, "groups.csv": CANVAS_GROUPS})
    grade(tmp_path, {"team112_315_9006_work.zip": zipped(RIGHT)})
    assert "as `--groups`" in export(tmp_path, "--column", "HW")
    assert "puts nobody in a group" in export(tmp_path, "--groups", tmp_path / "book.csv", code=2)
    assert "2 of 8 grades" in export(tmp_path, "--groups", tmp_path / "groups.csv")


def test_an_anonymous_canvas_download_gets_its_feedback(tmp_path):
    grade(tmp_path, {"LATE_anon_x7Qa2_9001_work.zip": zipped(RIGHT)})
    run("export", tmp_path / "out")
    feedback = unzipped(tmp_path / "out/canvas-feedback.zip")
    assert list(feedback) == ["anon_x7Qa2_9001_feedback.zip"]


def worksheet(*people):
    """Each is a participant's id, name, status, group, whether it can change, and time."""
    lines = [
        "Identifier,Full name,Status,Group,Grade,Maximum Grade,Grade can be changed,"
        "Last modified (submission),Last modified (grade),Feedback comments"
    ]
    for id, name, status, group, changeable, time in people:
        lines.append(f'Participant {id},{name},{status},{group},,100.00,{changeable},"{time}",-,')
    return "\n".join(lines) + "\n"


IN, ON_TIME = "Submitted for grading", "Thursday, 1 October 2026, 6:00 PM"
MOODLE = [
    (51, "Mira Voss", f"{IN} - 2 days 3 hours late", "", "Yes", "Sunday, 4 October 2026, 3:10 AM"),
    (52, "Li Wei", IN, "", "Yes", ON_TIME),
    (53, "Li Wei", IN, "", "Yes", ON_TIME),
    (54, "Tom Lund", "Draft (not submitted)", "", "Yes", ON_TIME),
    (55, "Eli Roy", IN, "", "No", ON_TIME),
    (56, "Zoe Park", IN, "Group 1.12", "Yes", ON_TIME),
    (57, "Abe Sent", IN, "Group 1.12", "Yes", ON_TIME),
    (58, "Cy Ng", "No submission", "Group 11.2", "Yes", "-"),
]


def test_moodle(tmp_path):
    out = write(tmp_path, {"book.csv": worksheet(*MOODLE)}) / "out"
    works = {f"{name}_{id}_assignsubmission_file/": RIGHT for id, name, *_ in MOODLE[:5]}
    works["Group 1.12_58_assignsubmission_file/"] = NO_NET  # a team's id can be a person's
    files = named(works)
    files = on_day(1, {name: text for name, text in files.items() if "_53_" not in name})
    files |= on_day(1, {"Li Wei_53_assignsubmission_file/first.zip": zipped(NO_NET)})
    files |= on_day(2, {"Li Wei_53_assignsubmission_file/second.zip": zipped(RIGHT)})
    said = grade(tmp_path, files, "--penalty", 5)
    assert said.count("Only Moodle's worksheet tells") == 1
    assert set(grades(out, "total").values()) == {""}

    said = export(tmp_path)
    recorded = importers.moodle(out / "moodle-upload.csv")
    assert recorded == {"51": 85, "52": 100, "53": 100, "56": 70, "57": 70}
    assert "locked in Moodle (1): Eli Roy" in said and "Tom Lund_54: This is a draft" in said
    assert "5 of 8 grades" in said and "did not submit (1): Cy Ng" in said
    steps = ["Upload grading worksheet", "Allow updating records", "multiple feedback files"]
    assert sorted(steps, key=said.index) == steps
    assert len(unzipped(out / "moodle-feedback.zip")) == 4

    mark(out, ("Tom Lund_54", "accept", "yes"), ("Li Wei_52", "bonus", 2, "Found a typo."))
    again = (53, "Li Wei", f"{IN} - 1 hour late", "", "Yes", "Friday, 2 October 2026, 12:59 AM")
    write(tmp_path, {"later.csv": worksheet(*MOODLE[:2], again, *MOODLE[3:])})
    said = export(tmp_path, sheet="later.csv")
    assert importers.moodle(out / "moodle-upload.csv") == {"51": 85, "54": 100, "56": 70, "57": 70}
    assert "above the maximum, which Moodle refuses (1)" in said
    assert "changed in the gradebook (1): Li Wei" in said
    grade(tmp_path, files, "--roster", tmp_path / "later.csv")
    export(tmp_path, sheet="later.csv")
    assert importers.moodle(out / "moodle-upload.csv")["53"] == 95


def test_moodle_in_german_and_blind(tmp_path):
    sheet = (
        "ID;Status;Bewertung;Bestwertung;Bewertung kann geändert werden;"
        "Zuletzt geändert (Abgabe);Zuletzt geändert (Bewertung)\n"
        "Teilnehmer/in5;Zur Bewertung abgegeben - 1 Tag 2 Stunden zu spät;;100,00;Ja;"
        "Samstag, 3. Oktober 2026, 02:10;-\n"
        "Teilnehmer/in6;Entwurf (nicht abgegeben);;100,00;Ja;Montag, 28. September 2026, 10:00;-\n"
        "Teilnehmer/in7;Keine Abgabe;;100,00;Nein;-;-\n"
    )
    out = write(tmp_path, {"book.csv": sheet.encode("cp1252")}) / "out"
    files = named({f"Teilnehmerin_{id}_assignsubmission_file/": RIGHT for id in (5, 6)})
    said = grade(tmp_path, files, "--roster", tmp_path / "book.csv", "--penalty", "2,5")
    assert "Did not submit (1): Teilnehmer/in7" in said and "is a draft" in said
    assert grades(out, "status")["Teilnehmerin_5"] == "days late not given"
    export(tmp_path, *DUE)
    titles = ("ID", "Bewertung", "Zuletzt geändert (Bewertung)")
    assert importers.moodle(out / "moodle-upload.csv", titles, "Teilnehmer/in") == {"5": 95}


def test_nbgrader(tmp_path):
    """It has no drafts, and no gradebook that we fill: this course's is in Canvas."""
    out = write(tmp_path, {"book.csv": CANVAS, "groups.csv": CANVAS_GROUPS}) / "out"
    times = {
        "mv": "2026-10-02 04:30:00.000000",
        "tl": "2026-10-01 21:30:00.000000 America/Los_Angeles",
        "lw1": "2026-10-01 10:00:00.000000 UTC",
        "lw2": "2026-10-01 23:30:00.000000 CST",
        "Team 1.12": "2026-10-01 10:00:00.000000 UTC",
    }
    works = {f"submitted/{who}/hw/": RIGHT | {"timestamp.txt": times[who]} for who in times}
    first = {"submitted/mv/hw/": NO_NET | {"timestamp.txt": times["lw1"]}}
    grade(tmp_path, named(first), *DUE, "--penalty", 5, "--groups", tmp_path / "groups.csv")
    assert "lw2: The download gives no time that can be read" in grade(tmp_path, named(works))
    export(tmp_path, "--column", "HW")
    recorded = importers.canvas(out / "canvas-upload.csv", "HW (8)")
    assert recorded == {"311": 95, "312": 95, "313": 100, "315": 100, "316": 100}


BLACKBOARD = """"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Availability"\t\
"Total [Total Pts: up to 105 Score] |77000"\t"HW_2 [Total Pts: 100 Score] |77001"
"Voss"\t"Mira"\t"m_voss"\t"0042"\t"Yes"\t"4"\t"Needs Grading"
"Wei"\t"Li"\t"lw1"\t"0043"\t"Yes"\t""\t"Needs Grading"
"Wei"\t"Li"\t"lw2"\t"0044"\t"Yes"\t""\t""
"Lund"\t"Tom"\t"tl"\t"0045"\t"Yes"\t""\t"In Progress"
"Park"\t"Zoe"\t"zp"\t"0046"\t"Yes"\t""\t"Needs Grading"
"Sent"\t"Abe"\t"as"\t"0047"\t"Yes"\t""\t"Needs Grading"
"Ng"\t"Cy"\t"cn"\t"0048"\t"Yes"\t""\t""
"""


def attempt(who, name, time, work, submitted=""):
    stem = f"HW_2_{who}_attempt_2026-10-{time}"
    receipt = f"Name: {name}\nAssignment: HW_2\nDate Submitted: {submitted}\n"
    return {f"{stem}.txt": receipt} | named({f"{stem}_": work})


def test_blackboard(tmp_path):
    groups = "Group Code,User Name\nTeam_1,zp\nTeam_1,as\n"
    out = write(tmp_path, {"gc.xls": BLACKBOARD.encode("utf-16"), "groups.csv": groups}) / "out"
    files = attempt("m_voss", "Mira Voss (m_voss)", "01-10-00-00", NO_NET)
    late = "Saturday, October 3, 2026 9:05:00 AM EDT"  # begun in time, as a draft
    files |= attempt("m_voss", "Mira Voss (m_voss)", "01-20-00-00", RIGHT, late)
    files |= attempt("lw1", "Li Wei (lw1)", "01-23-58-00", RIGHT)
    files |= attempt("lw2", "Li Wei (lw2)", "02-00-01-00", NO_NET)
    files |= attempt("tl", "Tom Lund (tl)", "01-10-00-00", RIGHT)
    files |= attempt("Team 1", "Team 1", "01-10-00-00", RIGHT)
    sheets = ("--roster", tmp_path / "gc.xls", "--groups", tmp_path / "groups.csv")
    said = grade(tmp_path, files, *DUE, "--penalty", 5, *sheets)
    assert "Submissions: 5." in said and "Did not submit (1): Cy Ng" in said
    said = export(tmp_path, "--column", "hw 2", sheet="gc.xls")
    recorded = importers.blackboard(out / "blackboard-upload.csv", 77001)
    assert recorded == {"m_voss": 90, "lw1": 100, "lw2": 65, "zp": 100, "as": 100}
    assert "Tom Lund has In Progress; ours is 100" in said and "Work Offline, Upload" in said


BRIGHTSPACE = """OrgDefinedId,Username,Last Name,First Name,Group,\
HW Points Grade <Numeric MaxPoints:100 Weight:10>,Labs Subtotal Numerator,End-of-Line Indicator
#0042,#mv,Voss,Mira,,,3,#
#0043,#lw1,Wei,Li,,,,#
#0044,#lw2,Wei,Li,,,,#
#0046,#zp,Park,Zoe,Team 1,,,#
#0047,#as,Sent,Abe,Team 1,,,#
#7001,#cn,Ng,Cy,,,,#
"""


def test_brightspace(tmp_path):
    """It has no drafts, and its download has no id that the gradebook has."""
    out = write(tmp_path, {"book.csv": BRIGHTSPACE}) / "out"
    works = {
        "7001-4400 - Mira Voss - Sep 30, 2026 1105 PM/": NO_NET,
        "7001-4400 - Mira Voss - Oct 3, 2026 905 PM/": RIGHT,
        "7002-4400 - Li Wei - Oct 1, 2026 1159 PM/": RIGHT,
        "7003-4400 - Li Wei - Oct 2, 2026 1201 AM/": NO_NET,
        "90-4400 - Team 1 - Zoe Park - Oct 1, 2026 100 PM/": NO_NET,
        "90-4400 - Team 1 - Abe Sent - Oct 1, 2026 200 PM/": RIGHT,
    }
    files = named(works) | {"index.html": ""}
    said = grade(tmp_path, files, *DUE, "--penalty", 5, "--roster", tmp_path / "book.csv")
    assert "Li Wei could be any of the roster's rows 3 and 4" in said and "nobody" not in said
    export(tmp_path, "--column", "HW")
    recorded = {"0042": 90, "0046": 100, "0047": 100}
    assert importers.brightspace(out / "brightspace-upload.csv", "HW") == recorded

    chosen = Change(Key("person", "Li Wei_7003"), {"name": "Li Wei", "sis_id": "0044"})
    Record(Output(out).record).write([chosen], "ann", "desk")
    assert "Add Feedback Files" in export(tmp_path)
    assert importers.brightspace(out / "brightspace-upload.csv", "HW") == recorded | {"0044": 65}
    feedback = unzipped(out / "brightspace-feedback.zip")
    assert "7001-4400 - Mira Voss - Oct 3, 2026 905 PM/feedback.html" in feedback
