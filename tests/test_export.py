"""From each kind of download to the upload file, through the real commands."""

import csv
import shutil
import sys
import zipfile

import pytest
from downloads import notebook, question, save_zip
from marking import rows
from support import ASSIGNMENT, LAYERS, NET, ROOT, grader, solution, write

from grader.desk.regrade import grade_again

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="grading needs the Linux sandbox")

NOTEBOOK = ASSIGNMENT.manifest.notebook
CANVAS = (
    "\ufeffStudent,ID,SIS User ID,SIS Login ID,Section,Quiz (7),HW 2 (8),Current Score\n"
    ",,,,,,Manual Posting,\n"
    "    Points Possible,,,,,5.00,110.00,(read only)\n"
    '"Voss, Mira",311,0042,mv,A,4.50,{},90.00\n'
    '"Lund, Tom",312,0043,tl,A,EX,{},\n'
    '"Sent, Abe",313,0044,as,A,,,\n'
    '"Student, Test",999,,t,A,,,\n'
)


def work(answer="Because.", right=True):
    """With the network unwritten, the code earns 70."""
    cells = [question(n, said) for n, said in enumerate([answer, "Two.", "Three.", "Four."], 1)]
    files = {"layers.py": solution()[LAYERS], NOTEBOOK: notebook(*cells)}
    return files | {"fc_net.py": (solution() if right else ASSIGNMENT.starter)[NET]}


def download(path, works, others=()):
    files = {prefix + name: work[name] for prefix, work in works.items() for name in work}
    return save_zip(path, files | dict(others))


def canvas_zip(folder, attachment=9001, **mira):
    works = {f"vossmira_311_{attachment}_": work(**mira)}
    works["lundtom_LATE_312_9002_"] = work(right=False)
    return download(folder / "submissions.zip", works)


def run(*args, code=0):
    done = grader(*args)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def text(path):
    return path.read_bytes().decode()


def grades(out, *columns):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


def uploaded(out, lms="canvas", column="HW 2 (8)"):
    return [row[column] for row in rows(out / f"{lms}-upload.csv")]


def mark(out, *rows, answers=b"2"):
    sheet = (out / "marks.csv").read_bytes().replace(b",,\r\n", b"," + answers + b",\r\n")
    (out / "marks.csv").write_bytes(sheet + "".join(row + "\r\n" for row in rows).encode())


@pytest.fixture(scope="module")
def canvas_class(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("canvas"), {"book.csv": CANVAS.format("", "")})
    run("grade", canvas_zip(folder), "--out", folder / "out", "--roster", folder / "book.csv")
    return folder


@pytest.fixture
def out(canvas_class, tmp_path):
    return shutil.copytree(canvas_class, tmp_path / "class") / "out"


def export(out, *options, code=0):
    return run("export", out, out.parent / "book.csv", "--column", "hw 2", *options, code=code)


def test_canvas_with_marks_an_override_and_a_regrade(out):
    assert "no grade is ready" in export(out, code=2)
    assert grades(out, "name", "total", "status") == [
        ("Lund, Tom", "", "not marked yet"),
        ("Voss, Mira", "", "not marked yet"),
        ("Sent, Abe", "", "did not submit"),
    ]
    mark(out, "lundtom_312,fc_plain,,,7.5,Shown in office hours")
    assert "did not submit (1): Sent, Abe" in export(out)
    assert uploaded(out) == ["108", "85.5"]
    report = text(out / "reports/lundtom_312.html")
    assert "Shown in office hours" in report and "voss" not in report.lower()

    sheet = text(out / "marks.csv")
    said = run("grade", canvas_zip(out.parent, answer="No.", right=False), "--out", out)
    assert "vossmira_311: code 100 -> 70 (-30): their code changed" in said
    assert "changed after q1 was marked" in said and "after q2" not in said
    assert text(out / "marks.csv") == sheet
    write(out, {"marks.csv": sheet.replace("vossmira_311,q1,3,,2,", "vossmira_311,q1,3,,2,Still")})
    assert "changed after" not in export(out)
    assert uploaded(out) == ["78", "85.5"]


@pytest.mark.parametrize("change", ["work", "mark", "option"])
def test_uploads_are_set_aside_once_they_are_out_of_date(out, change):
    def uploads():
        return sorted(path.name for path in out.glob("canvas-*"))

    mark(out)
    export(out)
    assert "Set aside" not in run("grade", canvas_zip(out.parent), "--out", out)
    assert uploads() == ["canvas-feedback.zip", "canvas-upload.csv"]
    mark(out, *["vossmira_311,speedup,,,0,Copied"] * (change == "mark"))
    again = canvas_zip(out.parent, right=change != "work")
    said = run("grade", again, "--out", out, *["--penalty", 5] * (change == "option"))
    assert "Set aside as out of date; export with the gradebook again (2)" in said
    assert uploads() == ["canvas-feedback.zip.outdated", "canvas-upload.csv.outdated"]
    assert "canvas-upload.csv.outdated" in run("export", out)
    assert "Set aside" not in run("export", out, out.parent / "book.csv")  # knows the column
    assert uploads() == ["canvas-feedback.zip", "canvas-upload.csv"]


def test_an_export_that_is_refused_says_what_it_has_set_aside(out):
    mark(out)
    export(out)
    said = export(out, "--code-only", code=2)
    assert "out of 110" in said and "canvas-upload.csv.outdated" in said


def test_grading_one_student_for_the_desk_says_what_it_has_set_aside(out):
    mark(out)
    run("grade", canvas_zip(out.parent), "--out", out)
    export(out)
    canvas_zip(out.parent, right=False)
    said = grade_again(out, "vossmira_311")
    assert "100 -> 70" in said and "canvas-upload.csv.outdated" in said


def test_canvas_ids_tell_which_attempt_is_newer(out):
    said = run("grade", canvas_zip(out.parent, 8000, right=False), "--out", out)
    assert "the newer was kept (1): vossmira_311" in said and "->" not in said
    assert "100 -> 70" in run("grade", canvas_zip(out.parent, 9100, right=False), "--out", out)
    assert "70 -> 100" in run("grade", canvas_zip(out.parent, 9200), "--out", out)


def test_times_tell_which_attempt_is_newer(tmp_path):
    for time, right in [("10:00:00 UTC", True), ("11:00:00 +02:00", False)]:
        works = {"submitted/mv/hw2/": work(right=right) | {"timestamp.txt": f"2026-10-03 {time}"}}
        said = run("grade", download(tmp_path / "all.zip", works), "--out", tmp_path / "out")
    assert "the newer was kept (1): mv" in said and grades(tmp_path / "out", "code") == [("100",)]


def test_a_regrade_prints_the_code_score_that_counts(out):
    mark(out, "vossmira_311,fc_plain,,,7,Agreed")
    said = run("grade", canvas_zip(out.parent, right=False), "--out", out)
    assert "code 99 -> 77 (-22) with your overrides, 100 -> 70 (-30) without" in said
    assert ("vossmira_311", "77") in grades(out, "student", "code")


def test_canvas_feedback_is_named_by_user_and_attachment(out):
    mark(out)
    export(out)
    with zipfile.ZipFile(out / "canvas-feedback.zip") as archive:
        names = archive.namelist()
    assert names == ["report_312_9002_feedback.ipynb", "report_311_9001_feedback.ipynb"]
    assert ">Voss, Mira<" in text(out / "reports/vossmira_311.html")


def test_the_sheet_shows_blank_answers_and_leaves_them_unmarked(out):
    run("grade", canvas_zip(out.parent, 9100, answer=""), "--out", out)
    assert "vossmira_311,q1,3,blank,,\r\n" in text(out / "marks.csv")
    assert set(grades(out, "q1", "total")) == {("", "")}
    run("grade", canvas_zip(out.parent, 9200), "--out", out)
    assert "blank" not in text(out / "marks.csv")
    mark(out, "vossmira_311,extension,,2,")
    assert "row 10: move '2' from `answer is`" in export(out, code=2)


def test_code_without_the_notebook_is_flagged_where_answers_count(tmp_path):
    out, handed_in = tmp_path / "out", download(tmp_path / "all.zip", {"mv/": solution()})
    assert "mv: No notebook with the written answers" in run("grade", handed_in, "--out", out)
    assert "mv,q1,3,not found,," in text(out / "marks.csv")
    mark(out, answers=b"0")
    run("export", out)
    report = text(out / "reports/mv.html")
    assert "no written answers were found" in report and "nothing to fix" not in report
    assert "No notebook" in text(out / "index.html")
    assert "No notebook" not in run("export", out, "--code-only")
    assert "nothing to fix" in text(out / "reports/mv.html")


def test_a_mark_made_just_before_a_regrade_is_flagged_too(out):
    mark(out)
    said = run("grade", canvas_zip(out.parent, answer="No."), "--out", out)
    assert "vossmira_311: The work changed after q1" in said


def test_canvas_lateness_waits_for_the_number_of_days(out):
    mark(out)
    assert "no cost until you set --penalty (1): lundtom_312" in export(out)
    said = export(out, "--penalty", "10%")
    assert "Left alone, days late not given (1): Lund, Tom" in said
    assert "Late by an unknown time" in said and "marked yet" not in said and "no cost" not in said
    assert uploaded(out) == ["108"]
    mark(out)  # fills in the row that was added: 2 days
    export(out)
    assert uploaded(out) == ["108", "56"]


def test_another_maximum_is_refused_or_scaled_and_the_excused_stay_so(out):
    write(out.parent, {"book.csv": CANVAS.format("", "EX")})
    assert "out of 110, but the totals are out of 100" in export(out, "--code-only", code=2)
    export(out, "--scale")
    assert uploaded(out) == ["110"]


@pytest.mark.parametrize(
    ("maximum", "advice"),
    [("100", ", or pass --scale or --code-only"), ("50", ", or pass --scale"), ("0", "")],
)
def test_another_maximum_is_offered_only_the_options_that_help(out, maximum, advice):
    mark(out)
    write(out.parent, {"book.csv": CANVAS.format("", "").replace("110.00", maximum)})
    assert f"out of 110; change it there{advice}\n" in export(out, code=2)


def test_an_unclear_column_is_asked_for(out):
    assert "'Quiz (7)', 'HW 2 (8)'" in run("export", out, out.parent / "book.csv", code=2)


def test_a_bad_mark_stops_both_commands_and_changes_nothing(out):
    before = text(out / "grades.csv")
    mark(out, "nobody,q1,,,1,")
    assert "row 10: there is no student 'nobody'" in export(out, code=2)
    assert "row 10" in run("grade", canvas_zip(out.parent, right=False), "--out", out, code=2)
    assert text(out / "grades.csv") == before


@pytest.mark.parametrize("end", ["_assignsubmission_file/", "_assignsubmission_file_"])
def test_moodle(tmp_path, end):
    worksheet = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)\r\n"
        "Participant 51,Mira Voss,Submitted,{},100.00,-\r\n"
        "Participant 52,Mira Voss,Submitted,{},100.00,-\r\n"
        '"Participant 53","Abe Sent","No submission",,100.00,-\r\n'
    )
    works = {f"Mira Voss_51{end}": work(), f"Mira Voss_52{end}": work(right=False)}
    out = write(tmp_path, {"sheet.csv": worksheet.format("", "")}) / "out"
    run("grade", download(tmp_path / "all.zip", works), "--out", out, "--code-only")
    run("export", out, tmp_path / "sheet.csv")
    assert uploaded(out, "moodle", "Grade") == ["100", "70"]
    with zipfile.ZipFile(out / "moodle-feedback.zip") as archive:
        assert {name: archive.read(name).decode() for name in archive.namelist()} == {
            f"{student}_assignsubmission_file_/feedback.html": text(out / f"reports/{student}.html")
            for student in ("Mira Voss_51", "Mira Voss_52")
        }


def test_moodle_teams_in_a_translated_worksheet(tmp_path):
    """The team's id, 7, is also the id of a participant in another team."""
    worksheet = (
        "ID;Vollständiger Name;Status;Gruppe;Bewertung;Bestwertung;Zuletzt geändert\n"
        "Teilnehmer/in5;Mira Voss;Abgegeben;Team_A;{0};25,00;-\n"
        "Teilnehmer/in6;Tom Lund;Abgegeben;Team_A;{0};25,00;-\n"
        "Teilnehmer/in7;Abe Sent;Keine Abgabe;Team B;;25,00;-\n"
    )
    works = {"Team A_7_assignsubmission_file/": work(right=False)}
    out = write(tmp_path, {"sheet.csv": worksheet.format("").encode("cp1252")}) / "out"
    run("grade", download(tmp_path / "all.zip", works), "--out", out, "--code-only")
    run("export", out, tmp_path / "sheet.csv", "--scale")
    assert text(out / "moodle-upload.csv").startswith("ID,Vollständiger Name,")
    assert uploaded(out, "moodle", "Bewertung") == ["17,5", "17,5"]
    with zipfile.ZipFile(out / "moodle-feedback.zip") as archive:
        assert archive.namelist() == ["Team A_7_assignsubmission_file_/feedback.html"]


def test_a_gradescope_group_gets_a_row_each(tmp_path):
    metadata = (
        "submission_1:\n  :submitters:\n"
        "  - :name: =1+1\n    :sid: '0042'\n    :email: mv@example.edu\n"
        "  - :name: Tom Lund\n    :sid: '0043'\n    :email: tl@example.edu\n"
        "  :created_at: 2026-10-02 04:30:00.000000000 Z\n"
    )
    others = {"assignment_1_export/submission_metadata.yml": metadata}
    works = {"assignment_1_export/submission_1/": work()}
    out = write(tmp_path, {"book.csv": CANVAS.format("", "")}) / "out"
    late = ("--due", "2026-10-01 23:59 America/New_York", "--grace", 30, "--penalty", 5)
    run("grade", download(tmp_path / "all.zip", works, others=others), "--out", out, *late)
    mark(out)
    export(out)
    assert grades(out, "name", "penalty") == [("'=1+1", "5"), ("Tom Lund", "5")]
    assert uploaded(out) == ["103", "103"]


def test_nbgrader_with_an_extension(tmp_path):
    stamp = {"timestamp.txt": "2026-10-03 10:00:00.000000 UTC"}
    works = {f"submitted/{login}/hw2/": work() | stamp for login in ("mv", "tl")}
    out = write(tmp_path, {"book.csv": CANVAS.format("", "")}) / "out"
    late = ("--due", "2026-10-01 12:00 UTC", "--penalty", 5)
    run("grade", download(tmp_path / "course.zip", works), "--out", out, *late)
    mark(out, "mv,extension,,,2,")
    export(out)
    assert uploaded(out) == ["108", "98"]


def test_a_plain_folder_with_a_stranger_and_an_unreadable_file(tmp_path):
    works = {"Mira Voss/": work(), "stranger/": work()}
    out = write(tmp_path, {"book.csv": CANVAS.format("", "12")}) / "out"
    run("grade", download(tmp_path / "all.zip", works, others={"tl.zip": "cut"}), "--out", out)
    mark(out)
    said = export(out)
    assert "stranger is not on the roster" in said and "could not be graded (1): Lund, Tom" in said
    assert uploaded(out) == ["108"]


def redrawn_by_export(out, *options):
    def pages():
        return {path: path.stat().st_ino for path in out.rglob("*.html")}

    before = pages()
    run("export", out, *options)
    drawn = {path.relative_to(out).as_posix() for path, _ in pages().items() - before.items()}
    return drawn - {"index.html"}


def test_export_draws_again_only_the_pages_that_would_differ(out):
    mira, tom = "reports/vossmira_311.html", "reports/lundtom_312.html"
    assert redrawn_by_export(out) == set()
    mark(out, "vossmira_311,q2,,,1,Half of it.", answers=b"")
    assert redrawn_by_export(out) == {mira, "q2.html"}
    assert "Half of it." in text(out / mira) and "Half of it." in text(out / "q2.html")
    mark(out, "lundtom_312,days late,,,2,", answers=b"")
    assert redrawn_by_export(out) == {tom, "staff/lundtom_312.html"}
    assert redrawn_by_export(out, "--penalty", 5) == {tom, "staff/lundtom_312.html"}
    assert {mira, tom, "q1.html", "q4.html"} <= redrawn_by_export(out, "--code-only")
    (out / "q3.html").write_text("cut short")
    assert redrawn_by_export(out, "--code-only") == {"q3.html"}


@pytest.mark.parametrize("changed", ["report/templates/page.html", "__init__.py"])
def test_export_by_another_grader_draws_every_page_again(out, tmp_path, monkeypatch, changed):
    copy = shutil.copytree(ROOT / "grader", tmp_path / "copy/grader")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    monkeypatch.setenv("PYTHONSAFEPATH", "1")
    assert redrawn_by_export(out) == set()
    with (copy / changed).open("a") as file:
        file.write("\n# changed\n")
    every = {path.relative_to(out).as_posix() for path in out.rglob("*.html")}
    assert redrawn_by_export(out) == every - {"index.html", "similar.html"}
    assert ("# changed" in text(out / "q1.html")) == changed.endswith(".html")
