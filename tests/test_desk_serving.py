"""`grader mark` as a program: who gets in, sheets saved meanwhile, and stopping."""

import http.client
import re
import signal
import time
from urllib.parse import urlsplit

import pytest
from desks import after, click, press, settled
from marking import (
    MIRA,
    TOM,
    grades,
    rows,
    save,
)
from playwright.sync_api import expect

from grader.desk import state


def test_nothing_is_lost_when_the_desk_is_killed(out, start, sit):
    desk = start()
    page = sit(desk)
    press(page, "1", "a", "2", "Enter", "Wrong axis", "Enter", "Enter", "c", "Half a thought")
    page.locator("h1").click()  # leaving the box saves it
    settled(page)
    desk.kill()
    desk.wait()
    press(page, "f")
    expect(page.locator("#toast")).to_contain_text("Not saved")
    page = sit(start())
    press(page, "Shift+H")
    assert re.search("Half a thought.*Wrong axis", page.inner_text("table"), re.S)
    assert sorted(after(out, "q1").values()) == ["", "", "", "1"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_stopping_the_desk_brings_the_files_up_to_date(name, out, start, sit):
    desk = start()
    press(sit(desk), "2", "f")
    desk.send_signal(getattr(signal, name))
    assert desk.wait() == 0 and grades(out, "q2")[MIRA] == "3"
    assert [row["value"] for row in rows(out / "marks.csv") if row["item"] == "q2"] == ["3"] * 3


def test_a_sheet_saved_meanwhile_is_taken_in_and_a_conflict_is_settled(out, start, sit):
    opened, page = rows(out / "marks.csv"), sit(start())
    press(page, "2", "f")
    save(out / "marks.csv", opened, [(MIRA, "q2", 1), (MIRA, "q1", 2)])
    for _ in range(600):
        press(page, "Shift+A")
        if "Conflict" in page.inner_text("main"):
            break
        time.sleep(0.1)
    click(page, "Keep 1")
    assert [after(out, "q2")[MIRA], grades(out, "q2")[TOM], grades(out, "q1")[MIRA]] == [
        "1",
        "3",
        "2",
    ]


def test_only_holders_of_the_link_get_in_and_only_from_the_desks_own_pages(out, start):
    desk = start()
    link = urlsplit(desk.link)

    def status(path, method="GET", **headers):
        connection = http.client.HTTPConnection(link.netloc)
        headers |= {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request(method, path, "name=Ann" if method == "POST" else None, headers)
        return connection.getresponse().status

    assert {it.laddr.ip for it in desk.net_connections() if it.status == "LISTEN"} == {"127.0.0.1"}
    assert status(link.path) == status(link.path, Host="localhost:9000") == 200
    for path in ("/", "/students", "/desk.js", link.path[:-2] + "/", "/%C3%A9/"):
        assert status(path) == 403
    assert status(link.path, Host="elsewhere.example") == 403
    assert status(link.path + "name", "POST", Origin=f"http://{link.netloc}") == 200
    for origin in ("https://elsewhere.example", "http://127.0.0.1:1", "null"):
        assert status(link.path + "name", "POST", Origin=origin) == 403
    for path in (
        "export/files/..%2F.grader%2Fseed.json",
        "reports/..%2Findex.html",
        "record/settings.json",
    ):
        assert status(link.path + path, Cookie="marker=Ann; marker-id=1") == 404


def test_the_desk_reads_a_persons_save_of_the_sheet_but_not_its_own(out, tmp_path, monkeypatch):
    (out / "marks.csv").unlink()
    desk = state.Desk(out, tmp_path)  # which writes the sheet anew
    reads, read_sheets = [], state.read_sheets
    monkeypatch.setattr(state, "read_sheets", lambda *given: reads.append(1) or read_sheets(*given))
    for _ in range(4):
        desk.watch_sheets()
    assert not reads
    save(out / "marks.csv", rows(out / "marks.csv"), [(MIRA, "q1", 2)])
    for _ in range(4):
        desk.watch_sheets()
    assert reads == [1] and desk.book.given(MIRA, "q1").value == 2
