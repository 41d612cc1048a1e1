"""Sheets, marks, the roster and lateness, without grading any code."""

import csv
import io
import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from marking import rows, save

from grader.assignment.manifest import parse_manifest
from grader.assignment.public import BUILT_IN, read_text
from grader.errors import GraderError
from grader.gradebook.book import Book
from grader.gradebook.marks import Given, mark_value
from grader.gradebook.marksheet import MarksSheet
from grader.gradebook.mirror import mirror
from grader.gradebook.policy import Policy
from grader.gradebook.record import Key, Record
from grader.gradebook.roster import Roster
from grader.gradebook.standing import standing_of
from grader.model.result import ungraded
from grader.model.submission import Submission
from grader.sheet import to_csv

MANIFEST = parse_manifest(read_text(BUILT_IN / "batchnorm" / "assignment.toml"))
HEADER = "student,item,out of,value,comment\n"
quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sheets") / "marks.csv"


def marks_in(path, content, students=("mira", "zoë")):
    """The marks that a sheet gives, in a new record. They are then written back to it."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    shutil.rmtree(path.parent / "record", ignore_errors=True)
    results = [ungraded(Submission(student), MANIFEST, "landlock", None) for student in students]
    book = Book(MANIFEST, Policy(), Record(path.parent / "record"), results)
    sheet = MarksSheet(path, book)
    book.decide(sheet.changes(), "ann", path.name)
    if sheet.problems:
        raise GraderError(sheet.problems[0])
    mirror(sheet)
    return {(s, item): given[:2] for s in students for item, given in book.marks_of(s).items()}


def listed(path, students=("mira", "zoë")):
    results = [ungraded(Submission(student), MANIFEST, "landlock", None) for student in students]
    sheet = MarksSheet(path, Book(MANIFEST, Policy(), Record(path.parent / "record"), results))
    assert not sheet.changes() and not sheet.problems
    return {key[1:]: entries[0].cells for key, entries in sheet.entries.items()}


def roster_of(path, text):
    path.write_text(text, encoding="utf-8")
    return Roster(path)


def standing(policy, marks=None, score=80, **submission):
    result = ungraded(Submission("mira", **submission), MANIFEST, "landlock", None)
    result["score"] = score
    marks = {item: Given(value, "") for item, value in (marks or {}).items()}
    return standing_of(result, MANIFEST, policy, marks)


@quick
@given(
    comment=st.text(st.characters(exclude_categories=["C", "Z"]) | st.sampled_from(' \n",;')),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Marks, week 3"], []], [["sep=;"]]]),
    value=st.sampled_from(["2.5", "2,5", " 2.50 "]),
)
@example("“Très bien” – ½", ";", "cp1252", "\r\n", csv.QUOTE_MINIMAL, [], "2,5")  # noqa: RUF001
def test_a_sheet_reads_the_same_in_any_dialect_and_keeps_it(
    path, comment, delimiter, encoding, end, quoting, above, value
):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(
        [
            *above,
            ["Student", "Item", "Value", "Comment"],
            ["", "", "", ""],
            ["Zoë", "Q1", value, comment],
        ]
    )
    saved = text.getvalue().encode(encoding)
    assert marks_in(path, saved) == {("zoë", "q1"): (2.5, comment.strip())}
    assert path.read_bytes().decode(encoding).count(f"{delimiter}q4") == 2
    assert listed(path)["zoë", "q1"] == ("2.5", comment.strip())


@quick
@given(st.binary(max_size=60) | st.text(',;"\nmiraq1.-', max_size=40).map(str.encode))
def test_any_bytes_give_possible_marks_or_a_message(path, tail):
    try:
        marks = marks_in(path, (HEADER + "mira,q1,3,").encode() + tail)
    except GraderError as error:
        assert path.name in str(error)
    else:
        assert all(0 <= (value or 0) <= 3 for value, _ in marks.values())


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("mirra,q1,3,2,", "no student 'mirra'; did you mean 'mira'"),
        ("mira,q9,3,2,", "item 'q9'"),
        ("mira,q1,3,3.5,", "from 0 to 3"),
        ("mira,q1,3,-1,", "from 0 to 3"),
        ("mira,q1,3,nan,", "from 0 to 3"),
        ("mira,q1,3,02-May,", "from 0 to 3"),
        ("mira,q1,3,2,5,", "more cells"),
        ("mira,speedup,,5,", "needs a value and a comment"),
        ("MIRA,q2,3,2,", "also given in row 2"),
        ('mira,q1,3,2,"open\nzoë,q1,3,2,', "quotation marks"),
    ],
)
def test_a_bad_row_is_named(path, row, message):
    with pytest.raises(GraderError, match=f"row 3: .*{message}"):
        marks_in(path, f"{HEADER}mira,q2,3,1,\n{row}\n")


@quick
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["open", "save", "desk"]),
            st.integers(0, 1),
            st.sampled_from(["q1", "q2"]),
            st.sampled_from([0, 1, 2.5]),
        ),
        max_size=12,
    )
)
def test_no_save_erases_a_mark_that_its_author_had_not_seen(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("sheets") / "marks.csv"
    result = ungraded(Submission("mira"), MANIFEST, "landlock", None)
    book = Book(MANIFEST, Policy(), Record(path.parent / "record"), [result])

    def take_in():
        sheet = MarksSheet(path, book)
        book.decide(sheet.changes(), "ta", path.name)
        mirror(sheet)
        assert not sheet.problems and not MarksSheet(path, book).changes()

    def standing_marks():
        current = {q: book.record.current(Key("mark", "mira", q)) for q in ("q1", "q2")}
        return {(q, it.value["points"]) for q in current for it in current[q]}

    take_in()
    copies = [(rows(path), set()), (rows(path), set())]
    for step, who, question, points in steps:
        before, (copy, seen) = standing_marks(), copies[who]
        if step == "open":
            copies[who] = rows(path), before
        elif step == "desk":
            book.decide([book.mark("mira", question, mark_value(points))], "ann")
        else:
            save(path, copy, [("mira", question, points)])
        take_in()
        if step == "save":
            assert all(mark in seen and mark[0] == question for mark in before - standing_marks())
            given_once = book.record.history(Key("mark", "mira", question))
            assert points in [decision.value["points"] for decision in given_once]


def test_a_workbook_is_refused(path):
    with pytest.raises(GraderError, match="save it as CSV"):
        marks_in(path, b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x81\x8d")


def test_a_name_outside_the_code_page_can_be_added(path):
    saved = f"{HEADER}zoë,q1,3,2,très\n".encode("cp1252")
    assert marks_in(path, saved, ["zoë", "李"]) == {("zoë", "q1"): (2, "très")}
    rows = listed(path, ["zoë", "李"])
    assert rows["zoë", "q1"] == ("2", "très") and ("李", "q1") in rows


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_sheet_survives_libreoffice(tmp_path):
    students = ["007", "7", "1e5", "=1+1", "3-4", "true", "march1", "zoë", "李"]
    path = tmp_path / "marks.csv"
    marks_in(path, None, students)
    path.write_bytes(path.read_bytes().replace(b"q1,3,not found,,", b'q1,3,,2.5,"a; b, ""c"""'))
    subprocess.run(
        [
            *("soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"),
            *(
                "--infilter=CSV:44,34,76",
                "--convert-to",
                "csv:Text - txt - csv (StarCalc):59,34,76",
            ),
            *("--outdir", tmp_path / "saved", path),
        ],
        check=True,
        capture_output=True,
    )
    marks = marks_in(tmp_path / "saved" / "marks.csv", None, students)
    assert marks == {(student, "q1"): (2.5, 'a; b, "c"') for student in students}


def test_formulas_stay_text():
    assert to_csv([["=1+1", "@x", " -2", "+a", "mira", 1.5, None]]) == (
        "\ufeff'=1+1,'@x,' -2,'+a,mira,1.5,\r\n"
    )


@pytest.mark.parametrize(
    ("submitted", "extension", "total"),
    [
        ("2026-10-31T23:59:00-04:00", 0, 80),
        ("2026-11-01T04:14:00+00:00", 0, 80),  # the last moment of grace
        ("2026-11-01T04:14:01+00:00", 0, 70),
        ("2026-11-02T04:14:01+00:00", 0, 60),
        ("2026-11-01T23:59:00-05:00", 1, 80),  # the clocks went back: that day had 25 hours
        ("2027-01-01T00:00:00+00:00", 0, 0),
    ],
)
def test_lateness(submitted, extension, total):
    policy = Policy("2026-10-31 23:59 America/New_York", 15, "10%", code_only=True)
    assert standing(policy, {"extension": extension}, submitted=submitted).total == total


def test_a_late_mark_without_a_time_waits_for_a_person():
    policy = Policy(penalty="5", code_only=True)
    assert standing(policy, late=True).total is None
    assert standing(policy, {"days late": 3, "extension": 1}, late=True).total == 70
    assert standing(Policy(code_only=True), late=True).total == 80


@pytest.mark.parametrize(
    "option",
    [
        {"due": "2026-10-01 23:59"},
        {"due": "01/10/2026 23:59 UTC"},
        {"due": "2026-13-01 23:59 UTC"},
        {"due": "2026-10-01 23:59 Mars/Olympus"},
        {"due": "2026-10-01 23:59 EST"},
        {"penalty": "-5"},
        {"grace": float("nan")},
    ],
)
def test_an_unclear_policy_is_refused(option):
    with pytest.raises(GraderError, match=f"--{next(iter(option))}"):
        Policy(**option)


def test_there_is_no_total_until_all_is_known():
    marks = {"q1": 3, "q2": 0, "q3": 1.5}
    assert standing(Policy(), marks).total is None
    assert standing(Policy(), marks | {"q4": 0}).total == 84.5
    assert standing(Policy(), marks | {"q4": 0}, score=None).total is None
    by_hand = dict.fromkeys(MANIFEST.parts, 1)
    assert standing(Policy(code_only=True), by_hand, score=None).total == 10


def test_a_roster_finds_people_by_what_the_download_knows(path):
    roster = roster_of(
        path,
        "Class list\n\nFirst name;Last name;E-mail;Student ID\n"
        "Mira;Voss;mv@example.edu;42\nZoë;de la Tour;zt@example.edu;43\n"
        "Li;Wei;lw1@example.edu;44\nLi;Wei;lw2@example.edu;45\nAbe;Sent;as@example.edu;46\n"
        "Tom;Lund;tl@example.edu;47\n",
    )
    doubts = roster.match(
        {
            "a": [{"name": "M. Voss", "sis_id": "0042"}],
            "b": [{"name": "delatourzoë", "canvas_id": "43"}],
            "li_wei": [],
            "tl": [],
            "d": [{"name": "Abe Sent", "email": "namesake@example.edu"}],
        }
    )
    assert [member.students for member in roster.members] == [["a"], ["b"], [], [], [], ["tl"]]
    assert doubts == {
        "li_wei": "li_wei could be any of the roster's rows 6 and 7.",
        "d": "Abe Sent is not on the roster.",
    }
    assert [member.name for member in roster.missing] == ["Abe Sent"]


def test_two_submissions_of_one_person_are_in_doubt(path):
    roster = roster_of(path, "name,login\nMira Voss,mv\n")
    assert roster.match({"mv": [], "Mira Voss": []}).keys() == {"mv", "Mira Voss"}


def test_a_roster_without_a_header_is_refused(path):
    with pytest.raises(GraderError, match="no header row"):
        roster_of(path, "Mira Voss,mv\n")
