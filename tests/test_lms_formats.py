"""Each system's names, sheets and times, without grading any code."""

import ast
import io
import random
import tarfile
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ASSIGNMENT, write

from grader.errors import GraderError
from grader.gradebook.column import Column
from grader.gradebook.lateness import lateness_of
from grader.gradebook.policy import Policy
from grader.gradebook.roster import Roster
from grader.lms.download import find_entries
from grader.lms.times import clock_time
from grader.lms.wrapping import suffix_of, wrapped
from grader.model.result import ungraded
from grader.model.submission import Submission

quick = settings(derandomize=True, deadline=None, max_examples=100, database=None)
DUE = "2026-10-01 23:59 Europe/Berlin"
RESULT = ungraded(Submission("mira", lms="moodle"), ASSIGNMENT.manifest, "landlock", None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sheets") / "sheet.csv"


def saved(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def entries(folder, *names, **receipts):
    download = find_entries(write(folder, dict.fromkeys(names, "") | receipts), ASSIGNMENT.manifest)
    return {entry.student: entry for entry in download.entries}


def moodle_days(path, remarks, time, policy, classmate=""):
    text = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission)\n"
        f'Participant 1,Mira Voss,"Submitted for grading{remarks}",,100,"{time}"\n'
        f"Participant 2,Tom Lund,Submitted for grading{classmate},,100,-\n"
    )
    mira, _ = Roster(saved(path, text)).members
    lateness = lateness_of(RESULT, policy, 0, [mira.hand_in])
    return "held" if lateness.doubt else lateness.days or 0


def as_moodle_says(seconds):
    """The largest unit that is not 0, and the next one unless that is."""
    counts = {"days": seconds // 86400, "hours": seconds // 3600 % 24}
    counts |= {"mins": seconds // 60 % 60, "secs": seconds % 60}
    first = next(at for at, count in enumerate(counts.values()) if count)
    shown = list(counts.items())[first : first + 2]
    return " ".join(f"{n} {unit if n > 1 else unit[:-1]}" for unit, n in shown if n)


@quick
@given(
    days=st.integers(0, 3),
    rest=st.integers(1, 4000) | st.integers(1, 86400),
    grace=st.sampled_from([0, 15, 90]),
    due=st.sampled_from(["", DUE]),
)
def test_moodles_lateness_is_right_or_held(path, days, rest, grace, due):
    seconds, policy = 86400 * days + rest, Policy(due, grace)
    time = datetime(2026, 10, 1, 23, 59) + timedelta(seconds=seconds)
    shown = f"{time:%A, %d %B %Y, %I:%M %p}"
    found = moodle_days(path, f" - {as_moodle_says(seconds)} late", shown, policy)
    # A time is shown to the minute, and the student has the benefit of that.
    right = {policy.days_in(seconds, 0), policy.days_in(seconds - seconds % 60, 0)}
    assert found in right or (found == "held" and not due)


EXTENDED = " - Extension granted until: Monday, 5 October 2026, 11:59 PM"


@pytest.mark.parametrize(
    ("remarks", "time", "due", "classmate", "days"),
    [
        (" - 2 days 3 hours late - Graded", "-", "", "", 3),
        (" - 30 secs late", "1 October 2026, 11:59 PM", DUE, "", 1),
        (" \N{EN DASH} 2 days\xa03 hours late", "-", "", "", 3),
        (" - 1 day late", "-", "", "", "held"),
        (" - 3 hours late", "5 October 2026, 9:00 AM", DUE, "", "held"),
        (EXTENDED, "5 October 2026, 9:00 AM", DUE, "", 0),
        (" - 2 hours late" + EXTENDED, "6 October 2026, 2:00 AM", DUE, "", 1),
        ("", "3 October 2026, 9:00 AM", DUE, "", 2),  # Moodle has no due date
        ("", "3 October 2026, 9:00 AM", DUE, " - 1 hour late", "held"),
        ("", "03/10/2026 09:00", DUE, "", "held"),
        (" - en retard de 1 jour 9 heures", "samedi 3 octobre 2026, 09:00", DUE, "", 2),
        (" - en retard de 1 jour 9 heures", "samedi 3 octobre 2026, 09:00", "", "", "held"),
    ],
)
def test_what_a_worksheet_says_of_lateness(path, remarks, time, due, classmate, days):
    assert moodle_days(path, remarks, time, Policy(due), classmate) == days


@pytest.mark.parametrize("text", ["3 October 2026", "3.10.2026 21:05", "yesterday 21:05", "-"])
def test_an_uncertain_time_is_not_read(text):
    assert clock_time(text) is None


TEAMS = (
    "Identifier,Full name,Status,Group,Grade,Maximum Grade\n"
    "Participant 1,Ana Bell-Roy,,Group 1.12,,10\nParticipant 2,Tom Lund,,Group 1.12,,10\n"
    "Participant 3,Zoe Park,,Group 11.2,,10\nParticipant 4,Abe Sent,,A,,10\n"
    "Participant 5,Cy Ng,,1/23,,10\nParticipant 6,Li Wei,,12/3,,10\n"
)


@pytest.mark.parametrize(
    ("name", "id", "members"),
    [
        ("Group 1.12-Ana Bell-Roy", "1", ["Ana Bell-Roy"]),  # up to Moodle 4.0
        ("Group 1.12-Participant", "2", ["Tom Lund"]),
        ("Group 1.12", "3", ["Ana Bell-Roy", "Tom Lund"]),
        ("Group 11.2", "90", ["Zoe Park"]),
        ("A", "1", ["Abe Sent"]),
        ("123", "91", []),  # a file name cannot tell the two apart
    ],
)
def test_moodles_teams(path, name, id, members):
    roster = Roster(saved(path, TEAMS))
    doubts = roster.match({"work": [{"name": name, "moodle_id": id}]})
    assert [member.name for member in roster.members if member.students] == members
    assert bool(doubts) == (not members)


def test_groups_do_not_share_work_that_one_member_handed_in_alone(path):
    roster = Roster(saved(path, "name,canvas_user_id,group_name\nA B,1,Team 1\nC D,2,Team 1\n"))
    assert roster.team({"name": "ba", "canvas_id": "1"}) == []
    assert roster.team({"name": "team1", "canvas_id": "1"}) == roster.members


def test_a_folder_is_a_persons_before_it_is_a_groups(path):
    roster = Roster(saved(path, "id,group\n1,1\n2,1\n"))
    assert not roster.match({"1": []}) and [it.students for it in roster.members] == [["1"], []]


def test_blackboards_usernames_without_receipts(tmp_path):
    names = [f"Lab_1_{who}_attempt_2026-10-01-10-00-00_a.py" for who in ("m_voss", "mo")]
    assert list(entries(tmp_path, *names)) == ["m_voss", "mo"]


def test_blackboard_in_another_language(tmp_path):
    stem = "Blatt_1_s_17_Versuch_2026-10-01-10-00-00"
    receipt = "Name: Jan Müller (s_17)\nAufgabe: Blatt_1\nDatum: Freitag, 2. Oktober 2026 09:05:00"
    (entry,) = entries(tmp_path, f"{stem}_a.py", **{f"{stem}.txt": receipt}).values()
    assert entry.people == [{"login": "s_17", "name": "Jan Müller"}]
    assert entry.submitted == "2026-10-02T09:05:00"


def test_two_blackboard_assignments_in_one_folder_are_refused(tmp_path):
    receipts = {f"HW{n}_mv_attempt_2026-10-0{n}-10-00-00.txt": "Name: M V (mv)" for n in (1, 2)}
    with pytest.raises(GraderError, match=r"several assignments \(HW1, HW2\)"):
        entries(tmp_path, **receipts)


@pytest.mark.parametrize(
    ("time", "submitted"),
    [
        ("Oct 3, 2026 905 PM", "2026-10-03T21:05:00"),
        ("Oct 3, 2026 1205 AM", "2026-10-03T00:05:00"),
        ("3 October 2026 2026", "2026-10-03T20:26:00"),
        ("3 oct. 2026 21h05", "2026-10-03T21:05:00"),
        ("03-10-2026 2105", None),
    ],
)
@pytest.mark.parametrize("file", ["/a.py", " - Lab - 2026 1200.py"])
def test_brightspaces_names(tmp_path, time, submitted, file):
    (entry,) = entries(tmp_path, f"7001-4400 - Mira Voss - {time}{file}").values()
    assert (entry.student, entry.submitted) == ("Mira Voss_7001", submitted)


@pytest.mark.parametrize(
    "spelling",
    [
        "{day} October 2026, {twelve}:{minute:02} {half}",
        "October {day}, 2026 {twelve}:{minute:02}:{second:02} {half} EDT",
        "{day}. Oktober 2026, {hour:02}:{minute:02}",
        "2026-10-{day:02}T{hour:02}:{minute:02}:{second:02}+05:30",
    ],
)
def test_a_time_is_read_to_the_second(spelling):
    rng = random.Random(spelling)
    for _ in range(40):
        day, hour, minute = rng.randint(13, 14), rng.choice([0, 9, 12, 23]), rng.randrange(60)
        second = rng.randrange(60) if "second" in spelling else 0
        twelve, half = hour % 12 or 12, "AM" if hour < 12 else "PM"
        clock = {"hour": hour, "minute": minute, "second": second}
        text = spelling.format(day=day, twelve=twelve, half=half, **clock)
        assert clock_time(text) == datetime(2026, 10, day, **clock), text


def test_attempts_that_cannot_be_put_in_order_are_held(tmp_path):
    names = [f"7001-4400 - Mira Voss - {day}-2026 2105/a.py" for day in ("03-10", "10-03")]
    (entry,) = entries(tmp_path, *names).values()
    assert "Not every attempt has a time" in entry.held[0]


def test_a_brightspace_export_without_names_says_so(path):
    roster = Roster(saved(path, "OrgDefinedId,HW Points Grade,End-of-Line Indicator\n#7,,#\n"))
    doubts = roster.match({"work": [{"name": "Li Wei", "brightspace_id": "7"}]})
    assert "has no names" in doubts["work"]


def test_a_username_before_the_name_tells_namesakes_apart(path):
    text = "Username,Last Name,First Name,End-of-Line Indicator\n#lw1,Wei,Li,#\n#lw2,Wei,Li,#\n"
    roster = Roster(saved(path, text))
    assert not roster.match({"work": [{"name": "lw2 Li Wei", "brightspace_id": "7"}]})
    assert [member.students for member in roster.members] == [[], ["work"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Username,HW [Total Pts: 10 Percentage] |7\nmv,\n", "no column takes points"),
        ("Last Name,First Name,Student ID,Seen,HW [Total Pts: 1] |7\nV,M,4,,\n", "no Username"),
        ("Last Name,HW Points Grade,End-of-Line Indicator\nVoss,,#\n", "no OrgDefinedId"),
        ("name,canvas_user_id,group_name\nA B,1,Team 1\n", "no column takes points"),
        ("Username,HW\nmv,\n", "not a gradebook of Blackboard, Brightspace, Canvas or Moodle"),
    ],
)
def test_a_sheet_that_can_take_no_upload_says_why(path, text, message):
    with pytest.raises(GraderError, match=message):
        Column(saved(path, text), "HW", ASSIGNMENT.manifest)


@quick
@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("\r\n\f\0`#")))
def test_feedback_under_a_python_name_runs_nothing(text):
    report = f"<p>coding: rot13</p><pre>{text}\nprint(1)</pre>".encode()
    assert ast.parse(wrapped(report, ".py")).body == []


@pytest.mark.parametrize("name", ["work.tar", "work.TGZ", "work.tar.xz"])
def test_feedback_under_a_tars_name_is_one(name):
    with tarfile.open(fileobj=io.BytesIO(wrapped(b"page", suffix_of(name)))) as archive:
        assert archive.extractfile("report.html").read() == b"page"
