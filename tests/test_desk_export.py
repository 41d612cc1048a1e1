"""From the desk to the gradebook: the preview, scaling and lateness."""

import shutil
import zipfile

from desks import after, click, press, settled
from marking import (
    MIRA,
    TOM,
    book,
    hand_ins,
    mark,
    regrade,
    rows,
    run,
    work,
)
from playwright.sync_api import expect
from support import write

from grader.batch.output import Output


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


def test_an_export_holds_no_second_copy_of_the_class(out):
    output = Output(out)
    outlines, twin = output.outlines(), output.twin()
    (out / f"results/{TOM}.json").touch()
    again = twin.outlines()
    assert again[MIRA] is outlines[MIRA] and again[TOM] is not outlines[TOM]
