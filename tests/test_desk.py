"""`grader mark`, through the real command and a real browser."""

import base64
import http.client
import json
import re
import shutil
import subprocess
import sys
import time
import zipfile
import zlib
from itertools import pairwise
from urllib.parse import urlsplit

import psutil
import pytest
from marking import (
    JAN,
    MIRA,
    MISTAKE,
    PART,
    TOM,
    book,
    grades,
    hand_ins,
    mark,
    regrade,
    rows,
    run,
    save,
    work,
)
from playwright.sync_api import expect
from support import ROOT, write

HOSTILE = (
    "<script>document.title='ran'</script><img src=x onerror=alert(1)> [a](javascript:alert(1)) "
    "![b](http://127.0.0.1:1/b.png) $\\text{<img src=x onerror=alert(1)>}$ {{7*7}} "
    "$\\href{javascript:alert(1)}{x}$ $\\frac{$ a<b and c>d"
)


@pytest.fixture
def out(canvas_trio, tmp_path):
    return shutil.copytree(canvas_trio, tmp_path / "class") / "out"


@pytest.fixture
def start(out):
    """Starts a desk on the folder, and gives its process with its `link`."""
    started = []

    def start_one():
        command = [sys.executable, "-m", "grader", "mark", out, "--no-open"]
        desk = psutil.Popen(
            command, cwd=out, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        started.append(desk)
        desk.link = re.search(r"http\S+", desk.stdout.readline())[0]
        return desk

    yield start_one
    for desk in started:
        if desk.poll() is None:
            desk.kill()
        assert "Traceback" not in (said := desk.communicate()[1]), said


@pytest.fixture
def sit(browser):
    """A marker at a desk. A script's error, a dialog or a request elsewhere fails the test."""
    contexts, faults = [], []

    def sit_down(desk, name="Ann"):
        contexts.append(browser.new_context(viewport={"width": 1300, "height": 850}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda it: it.url.startswith(desk.link) or faults.append(it.url))
        page.goto(desk.link)
        page.get_by_label("Your name").fill(name)
        press(page, "Enter")
        return page

    yield sit_down
    for context in contexts:
        context.close()
    assert faults == []


def settled(page):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true", timeout=60_000)


def press(page, *keys):
    """As fast as they can be typed, with no wait in between."""
    for key in keys:
        is_name = key in ("Enter", "Tab", "Escape") or key.startswith(("Arrow", "Shift+"))
        page.keyboard.press(key) if is_name else page.keyboard.type(key)
    settled(page)


def click(page, name, within=None, role="button"):
    (within or page).get_by_role(role, name=name).first.click()
    settled(page)


def open_student(page, name):
    press(page, "Shift+S", name, "Enter")


def after(out, column):
    run("export", out)
    return grades(out, column)


def who(page):
    return page.inner_text("#answer").split("'")[0]


def test_a_question_is_marked_without_the_mouse_and_a_rubric_change_reaches_everyone(
    out, start, sit
):
    page = sit(start())
    press(page, "1")
    assert not re.search("Voss|Lund|Müller|vossmira|lundtom", page.content() + page.url)
    assert "Without batch norm" in page.inner_text(".model")
    first = {"Mira": MIRA, "Tom": TOM, "Jan": JAN}[who(page)]
    press(
        page,
        "a",
        "1",
        "Tab",
        "No reason given",
        "Enter",
        "c",
        "Say why, 1 of 2",
        "Enter",
        "Enter",
        "1",
        "n",
        "f",
        "Enter",
    )
    assert "Every answer is marked" in page.inner_text("main")
    assert sorted(after(out, "q1").values()) == ["", "2", "2", "3"]
    press(page, "ArrowRight", "e")
    page.get_by_label("Points off for item 1").fill("0.5")
    press(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("everyone who had it: 2")
    assert sorted(after(out, "q1").values()) == ["", "2.5", "2.5", "3"]
    page.goto(page.url.split("question/")[0] + f"reports/{first}.html")
    assert re.search("\u22120.5 No reason given.*Say why, 1 of 2", page.inner_text(".answer"), re.S)
    assert "Ann" not in page.inner_text("main")


def test_identical_and_blank_answers_are_marked_together_or_alone(out, start, sit):
    page = sit(start())
    press(page, "2")
    assert "3 identical answers" in page.text_content(".caption")
    press(page, "p", "1,5", "Enter", "w")
    click(page, "mark alone", page.locator(".names span", has_text="Lund"), "link")
    press(page, "f", "Shift+O", "3")
    assert "3 blank answers" in page.text_content(".caption")
    press(page, "0")
    assert [after(out, "q2")[student] for student in (MIRA, TOM, JAN)] == ["1.5", "3", "1.5"]
    assert [grades(out, "q3")[student] for student in (MIRA, TOM, JAN)] == ["0"] * 3


@pytest.mark.parametrize("desks", [1, 2])
def test_two_markers_never_get_the_same_answer(out, start, sit, desks):
    first = start()
    ann, bob = sit(first), sit(first if desks == 1 else start(), "Bob")
    press(ann, "1")
    press(bob, "1")
    seen = [who(ann), who(bob)]
    press(ann, "f", "Enter")
    assert len({*seen, who(ann)}) == 3
    press(bob, "0", "Enter")
    assert "The rest (1) is with Ann" in bob.inner_text("main")
    click(bob, "Open it anyway", role="link")
    assert "Ann has this answer open" in bob.inner_text(".work")
    press(ann, "f")
    press(bob, "0")
    expect(bob.locator("#toast")).to_contain_text("Not saved: Ann changed this")
    expect(bob.locator("#points")).to_have_value("3")
    press(bob, "Shift+O")
    assert bob.locator(".list tbody").inner_text().split() == ["Ann", "2", "2", "Bob", "1", "1"]


def test_undo_goes_back_through_ones_own_actions(out, start, sit):
    desk = start()
    page, bob = sit(desk), sit(desk, "Bob")
    press(page, "1")
    marked = who(page)
    press(page, "f", "0", "Enter")
    press(bob, "2", "f")
    press(page, "u")
    assert who(page) == marked and page.input_value("#points") == "3"
    press(page, "u", "u")
    expect(page.locator("#toast")).to_contain_text("nothing of yours")
    assert set(after(out, "q1").values()) == {""} and grades(out, "q2")[MIRA] == "3"
    press(page, "Shift+H")
    click(page, "Undo", page.locator("tr", has_text="Bob"))
    assert after(out, "q2")[MIRA] == ""


def test_undoing_a_new_rubric_item_spares_those_who_have_it_since(out, start, sit):
    desk = start()
    ann, bob = sit(desk), sit(desk, "Bob")
    press(ann, "1", "a", "1", "Tab", "Vague", "Enter")
    press(bob, "1", "1")
    press(ann, "u", "e")
    assert sorted(after(out, "q1").values()) == ["", "", "", "2"]
    click(ann, "See the 1 with it", role="link")
    assert ann.inner_text("blockquote") == bob.inner_text("#answer")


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


def test_stopping_the_desk_brings_the_files_up_to_date(out, start, sit):
    desk = start()
    press(sit(desk), "2", "f")
    desk.terminate()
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


def test_a_students_page_settles_a_regrade_request_for_good(out, start, sit):
    mark(out, rest=2)
    regrade(out)
    page = sit(start())
    open_student(page, "lund")
    for item, value, reason in [(PART, 19, "Agreed."), ("bonus", 2, "Found a typo.")]:
        page.get_by_label(item, exact=True).fill(str(value))
        page.get_by_label(f"Reason for {item}", exact=True).fill(reason)
        press(page, "Enter")
    assert page.inner_text(".score") == "109 / 110"
    open_student(page, "muller")
    fix = write(out.parent, {"layers.py": work()["layers.py"]}) / "layers.py"
    page.get_by_label("Corrected file").set_input_files(fix)
    click(page, "Grade it in place")
    assert page.inner_text(".score") == "108 / 110"
    open_student(page, "voss")
    click(page, "Drop from the class")
    regrade(out, None, "--seed", 5)
    assert grades(out, "total") == {TOM: "109", JAN: "108", "Park, Zoe": ""}
    click(page, "Bring back")
    open_student(page, "muller")
    click(page, "Take back")
    assert float(after(out, "total")[JAN]) < 108 and grades(out, "total")[MIRA] == "108"


def test_a_held_grade_and_changed_work_are_settled_from_the_list(out, start, sit):
    mark(out, rest=2)
    page, files = sit(start()), work("Reworded.")
    del files["fc_net.py"]
    regrade(out, {"vossmira_311_9101_": files})
    press(page, "Shift+A")
    assert grades(out, "total")[MIRA] == "" and page.inner_text(".count") == "4"
    assert "Similar submissions" in page.inner_text("main")  # Tom's and Jan's
    for button in ("Accept", "Keep 2", "Noted", "Give 0"):
        click(page, button)
    assert "Nothing needs your attention" in page.inner_text("main")
    assert after(out, "status")[MIRA] == "complete" and grades(out, "total")["Park, Zoe"] == "0"


def test_a_price_shows_whose_totals_move_before_it_is_changed(out, start, sit):
    before, page = grades(out, "code"), sit(start())
    press(page, "Shift+P")
    page.get_by_label(f"Price of {MISTAKE}").fill("0.25")
    press(page, "Enter")
    assert page.locator("tbody a").all_inner_texts() == ["Lund, Tom", "Müller, Jan"]
    assert after(out, "code") == before
    click(page, "Change it for the class")
    assert after(out, "code") == before | {TOM: "99.75", JAN: "99.75"}
    assert "99.75" in (out / "reports" / f"{TOM}.html").read_text(encoding="utf-8")


def test_from_attention_to_the_upload(out, start, sit):
    stranger = {"parkz_999_9009_": work()}
    regrade(out, hand_ins() | stranger)
    mark(out, rest=2)
    run("export", out, "--penalty", 5)
    page = sit(start())
    press(page, "Shift+A")
    page.get_by_label("days late").fill("1")
    press(page, "Enter")
    page.get_by_label("Whose it is").select_option(index=1)
    click(page, "Save")
    assert "Nothing needs your attention" in page.inner_text("main")
    press(page, "Shift+E")
    page.get_by_label("Gradebook").set_input_files(
        write(out.parent, {"new.csv": book(0, 7)}) / "new.csv"
    )
    click(page, "HW 2", role="link")
    assert "2 of 4 cells will change" in page.inner_text("main") and not list(out.glob("*upload*"))
    page.locator("tr", has_text="Lund").get_by_role("checkbox").check()
    click(page, "Write the upload")
    with page.expect_download() as saved:
        click(page, "Download canvas-upload.csv", role="link")
    tom, jan, zoe = (row["HW 2 (8)"] for row in rows(saved.value.path()))
    assert (float(tom) + 5, zoe) == (float(jan), "108")
    assert "Re-Upload Submissions" in page.inner_text("main")
    press(page, "Shift+O", "2", "ArrowRight", "0")
    page.goto(page.url.split("question/")[0] + "export/files")
    assert "Export again" in page.inner_text("h1")
    click(page, "See the preview", role="link")
    assert "cells will change" not in page.inner_text("main")  # that takes a fresh download
    assert "Marks have changed since the last export" in page.inner_text("main")


def test_moodles_worksheet_settles_lateness_before_the_preview(tmp_path, out, start, sit):
    shutil.rmtree(out)
    works = {"Mira Voss_51_assignsubmission_file/": work()}
    regrade(out, works, "--code-only", "--penalty", 5)
    page = sit(start())
    press(page, "Shift+A")
    assert "Only Moodle's worksheet tells" in page.inner_text("main")
    press(page, "Shift+E")
    worksheet = (
        "Identifier,Full name,Status,Grade,Maximum Grade\n"
        "Participant 51,Mira Voss,Submitted for grading - 3 hours late,,100\n"
    )
    page.get_by_label("Gradebook").set_input_files(write(tmp_path, {"w.csv": worksheet}) / "w.csv")
    expect(page.locator("tr", has_text="Mira Voss")).to_contain_text("95")
    click(page, "Write the upload")
    assert "Allow updating records" in page.inner_text("main")
    assert [row["Grade"] for row in rows(out / "moodle-upload.csv")] == ["95"]


def png(width):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    head = chunk(b"IHDR", width.to_bytes(4) + (1).to_bytes(4) + bytes([8, 0, 0, 0, 0]))
    whole = (
        b"\x89PNG\r\n\x1a\n"
        + head
        + chunk(b"IDAT", zlib.compress(bytes(width + 1)))
        + chunk(b"IEND", b"")
    )
    return base64.b64encode(whole).decode()


def test_an_answer_shows_its_markdown_maths_and_pictures_and_runs_nothing(out, start, sit):
    answer = (
        f"**Bold** $\\sigma^2$ ![](data:image/png;base64,{png(3)}) ![](attachment:p.png) {HOSTILE}"
    )
    files = work(answer)
    (name,) = (name for name in files if name.endswith(".ipynb"))
    notebook = json.loads(files[name])
    notebook["cells"][0]["attachments"] = {"p.png": {"image/png": png(5)}}
    regrade(out, {"vossmira_311_9101_": files | {name: json.dumps(notebook)}})
    page = sit(start(), "<b id=owned>")
    open_student(page, "voss")
    click(page, "Mark", page.locator("main"), "link")
    shown = page.locator("#answer")
    assert shown.locator("strong").inner_text() == "Bold" and shown.locator("msup").count() == 1
    assert shown.locator("img").evaluate_all("all => all.map(it => it.naturalWidth)") == [3, 5]
    assert "<script>" in shown.inner_text() and "a<b and c>d" in shown.inner_text()
    press(page, "a", "1", "Tab", HOSTILE, "Enter", "c", HOSTILE, "Enter")
    link = page.url.split("question/")[0]
    for path in (
        page.url[len(link) :],
        "",
        "history",
        f"student?who={MIRA}",
        "q1.html",
        f"reports/{MIRA}.html",
        "index.html",
        "similar.html",
    ):
        assert page.goto(link + path).ok and page.title() != "ran"
        assert page.locator("[onerror], #owned, .written :is(a, script, [href])").count() == 0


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


def test_rubric_items_can_be_given_in_answers_toml(out, start, sit):
    reference = shutil.copytree(ROOT / "reference/batchnorm", out.parent / "reference/batchnorm")

    def give(cost):
        item = f'{{ cost = {cost}, comment = "Too short." }}'
        write(reference, {"answers.toml": f'[q2]\nanswer = "Noise."\nrubric.short = {item}'})
        regrade(out, None, "--reference", reference.parent)

    give(1)
    page = sit(start())
    press(page, "2", "1")
    assert "Noise." in page.inner_text(".model") and page.input_value("#points") == "2"
    give(2.5)
    assert grades(out, "q2")[MIRA] == "0.5"


def test_the_class_page_keeps_its_sort_finds_accents_and_prints_without_overlap(out, browser):
    page = browser.new_page()
    page.goto((out / "index.html").as_uri())
    for _ in range(2):
        page.get_by_role("button", name="Code").click()
    order = page.locator("tbody a:first-child").all_inner_texts()
    page.locator("tbody a:first-child").first.click()
    page.go_back()
    assert order[0] == MIRA and page.locator("tbody a:first-child").all_inner_texts() == order
    page.fill("#find", "muller")
    assert page.locator("tbody a:first-child").all_inner_texts() == [JAN]
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, within its margins
    page.emulate_media(media="print")
    boxes = [it.bounding_box() for it in page.locator(".columns > *, .rates > *, table").all()]
    assert all(box["x"] + box["width"] <= 680 for box in boxes)
    assert all(a["y"] + a["height"] <= b["y"] for a, b in pairwise(boxes))
    page.close()


def test_a_prefilled_number_is_typed_over_however_it_is_reached(out, start, sit):
    page = sit(start())
    press(page, "2", "a", "1", "Tab", "Vague", "Enter", "e", "0.5", "Enter")
    expect(page.locator("#toast")).to_contain_text("It cost 1, and now costs 0.5.")
    page.get_by_label("Points off for item 1").click()
    press(page, "2", "Enter")
    expect(page.locator("#toast")).to_contain_text("It cost 0.5, and now costs 2.")
    press(page, "Enter")
    assert "Every answer is marked" in page.inner_text("main")
    press(page, "e", "1", "Enter", "e", "0.25", "Enter")
    assert after(out, "q2")[MIRA] == "2.75"


def test_a_search_stays_within_one_name_or_id_and_prefers_the_start_of_a_word(out, start, sit):
    page = sit(start())
    for sought, found in {
        "miravoss": [],
        "l": ["Lund, Tom", "Müller, Jan"],
        "mi": ["Voss, Mira"],
        "v": ["Voss, Mira"],
        "m": ["Müller, Jan", "Voss, Mira", "Lund, Tom"],
        "0044": ["Müller, Jan"],
        "0045": ["Park, Zoe"],
        "tom lund": ["Lund, Tom"],
    }.items():
        press(page, "Shift+O", "Shift+S", sought, "Escape")
        assert page.locator("#found a:visible").all_inner_texts() == found


def test_undo_says_whose_mark_it_was_unless_names_are_hidden(out, start, sit):
    page = sit(start())
    press(page, "1", "f", "u")
    expect(page.locator("#toast")).to_have_text("Undone: q1, for answer 1.")
    press(page, "f", "w", "u")
    expect(page.locator("#toast")).to_contain_text(who(page))


def give_gradebook(page, out, text):
    press(page, "Shift+E")
    page.get_by_label("Gradebook").set_input_files(write(out.parent, {"n.csv": text}) / "n.csv")
    expect(page.locator("main")).to_contain_text("Showing n.csv")
    settled(page)


def test_scaling_is_shown_told_to_the_student_and_remembered(out, start, sit):
    mark(out, rest=2)
    run("export", out)
    page, report = sit(start()), out / "reports" / f"{MIRA}.html"
    give_gradebook(page, out, book(jan="EX").replace("110.00", "100"))
    click(page, "HW 2", role="link")
    click(page, "Scale the totals", role="link")
    assert "scaled from 110 to 100" in page.inner_text("main")
    assert "Müller" in page.locator("details", has_text="takes no grade").inner_text()
    click(page, "Write the upload")
    assert rows(out / "canvas-upload.csv")[0]["HW 2 (8)"] == "98.18"
    assert "<b>98.18</b> / 100" in report.read_text(encoding="utf-8")
    with zipfile.ZipFile(out / "canvas-feedback.zip") as sent:
        assert any(b"98.18" in sent.read(name) for name in sent.namelist())
    give_gradebook(page, out, book().replace("110.00", "100"))
    assert "scaled from 110 to 100" in page.inner_text("main")
    give_gradebook(page, out, book().replace("110.00", "50"))
    assert "Scale the totals to 50" in page.inner_text("main")
    give_gradebook(page, out, book())
    click(page, "Write the upload")
    assert "Scaled" not in report.read_text(encoding="utf-8")


def test_lateness_is_set_at_the_desk_and_a_double_penalty_is_warned_of_in_time(out, start, sit):
    mark(out, (TOM, "extension", 1), rest=2)
    run("export", out)
    page = sit(start())
    press(page, "Shift+E")
    page.get_by_label("Penalty a day").click()
    press(page, "lots", "Enter")
    expect(page.locator("#toast")).to_contain_text("Not saved: penalty must be like 5")
    page.get_by_label("Penalty a day").click()
    press(page, "5", "Enter", "Shift+A")
    assert "The class" in page.locator(".concern", has_text="Late Policies").inner_text()
    assert "extension (1)" in page.locator(".concern", has_text="Lund").inner_text()
    page.get_by_label("days late").fill("3")
    press(page, "Enter")
    give_gradebook(page, out, book())
    click(page, "HW 2", role="link")
    assert "Late Policies" in page.inner_text("main") and not list(out.glob("*upload*"))
    assert after(out, "penalty")[TOM] == "10"
    page.get_by_label("Penalty a day").click()
    press(page, "0", "Enter")
    assert "Late Policies" not in page.inner_text("main") and after(out, "penalty")[TOM] == "0"


def test_unreadable_or_held_work_is_not_offered_as_a_blank_answer(out, start, sit):
    held = work()
    del held["fc_net.py"]
    regrade(out, {"parkzoe_314_9004_": {"hw.zip": "PK damaged"}, "vossmira_311_9101_": held})
    page = sit(start())
    assert "Start with Attention" in page.inner_text("main")
    press(page, "3")
    assert "2 blank answers" in page.text_content(".caption")
    press(page, "0", "Enter")
    assert "Not offered yet: 2" in page.inner_text("main")
    assert [after(out, "q3")[it] for it in (MIRA, "parkzoe_314", TOM)] == ["", "", "0"]
    press(page, "Shift+A")
    click(page, "Accept")
    press(page, "Shift+O", "3", "0", "Enter")
    assert "Not offered yet: 1" in page.inner_text("main") and after(out, "q3")[MIRA] == "0"


def test_an_answer_opened_from_attention_leads_back_to_it(out, start, sit):
    mark(out, (MIRA, "q1", 2))
    regrade(out, {"vossmira_311_9101_": work("Reworded.")})
    page = sit(start())
    press(page, "Shift+A")
    click(page, "Read the answer", role="link")
    press(page, "w", "f", "Enter")
    assert page.inner_text("h1") == "Needs attention" and after(out, "q1")[MIRA] == "3"


def test_similar_work_needs_attention_until_it_is_noted_and_again_with_other_pairs(out, start, sit):
    page, header = sit(start()), "student,other,score,evidence\n"
    for other in (TOM, JAN):
        write(out, {"similar.csv": f"{header}{MIRA},{other},60,alike\n"})
        press(page, "Shift+O")
        assert "Similar submissions 1 pair" in page.inner_text("main")
        press(page, "Shift+A")
        click(page, "Noted", page.locator(".concern", has_text="Similar submissions (1 pair)"))
        assert "Similar" not in page.inner_text("main")
