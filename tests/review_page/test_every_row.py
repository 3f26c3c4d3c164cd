"""With labels.max_error, a person answers on the page until it says done."""

import json
from threading import Event
from urllib.parse import urlsplit

import pandas as pd
import pytest

from tasks.problems import DataError
from tests import pages
from tests.pages import keep_screenshots
from tests.project import table
from tests.review_page.serving import served, session_of, started
from tests.review_page.test_page import opened, press, saved_answers, settled, shown_id
from tests.review_page.test_several_people import KEYS
from tests.servers.processes import eventually
from tests.voted_rows import filled_sheet, voted_rows, with_votes

pytestmark = pytest.mark.slow


def unlabelled(project, rows):
    with_votes(project, voted_rows(rows).assign(note=lambda table: "about " + table.id), 0)
    return project.set(
        labels={"precision": None, "max_error": 0.1}, review=None, folds={"count": 3}
    )


def has_row(page):
    """Waits until the page shows a row, or says that it is done."""
    page.locator("#question:visible, #between-title:visible:text-is('Done')").wait_for()
    settled(page)
    return page.is_visible("#question")


def test_from_no_labels_to_done_across_a_killed_server(project, browser):
    given = {}

    def answer():
        name = shown_id(page)
        assert name not in given and not page.inner_text("#purpose")
        given[name] = project.truth[name]
        press(page, KEYS[given[name]])

    with started(unlabelled(project, 400)) as address:
        page = opened(browser, address)
        rejected = shown_id(page)
        press(page, "!")
        while len(given) < 62 and has_row(page):
            answer()
        assert page.inner_text("#remaining").startswith("63 answered, about ")
        keep_screenshots(page, "plan-row")

    with served(session_of(project), urlsplit(address).port):
        page.reload()
        while has_row(page):
            answer()
        last = given.popitem()[0]
        press(page, "ArrowLeft")
        assert shown_id(page) == last
        while has_row(page):
            answer()
        said = page.inner_text("#between")
        keep_screenshots(page, "plan-done")

    latest = (project.out / "latest").resolve()
    summary = json.loads((latest / "summary.json").read_text())
    plan = summary["plan"]
    assert plan["finished"] and not summary.get("light") and plan["answers"] == len(given) + 1 < 200
    assert saved_answers(project) == [(rejected, "(none)"), *given.items()]
    labels = pd.read_parquet(latest / "training_set.parquet").set_index("id").label
    assert set(labels.index) == set(project.truth.index) - {rejected}
    wrong_at_most = round(plan["error_at_most"] * 400)
    assert sum(labels != project.truth[labels.index]) <= wrong_at_most <= 40
    assert f"at most {wrong_at_most} are wrong" in said and f"{latest}/training_set" in said

    report = pages.opened(browser, latest / "report.html")
    first = report.locator(".answer .box").first.inner_text()
    assert "399 have one now" in first and f"at most {wrong_at_most} are wrong" in first
    assert "Train" in report.inner_text("#next") and not pages.page_faults(report)
    assert "Left out" not in report.inner_text(".answer")
    assert "precision" not in report.inner_text("body").lower()
    keep_screenshots(report, "plan-report-done")


def test_answers_during_a_round_and_a_failed_round_lose_nothing(project, browser):
    unlabelled(project, 300).run()
    session = session_of(project)
    eventually(lambda: not session.rounds.running)
    run_pipeline = session.run_pipeline
    may_end = Event()

    def failing(settings, light):
        may_end.wait(60)
        raise DataError("train.csv is gone.")

    session.run_pipeline = failing
    with served(session) as address:
        page = opened(browser, address, "phone", "dark")
        page.click("#update")
        settled(page)
        press(page, "1")
        may_end.set()
        eventually(lambda: not session.rounds.running)
        press(page, "2")
        assert "train.csv is gone." in page.inner_text("#round-problem")
        keep_screenshots(page, "plan-failed-phone")
        session.run_pipeline = run_pipeline
        row = shown_id(page)
        page.click("#update")
        settled(page)
        eventually(lambda: not session.rounds.running)
        page.reload()
        settled(page)
        assert session.summary.plan.answers == 2
        assert page.is_hidden("#round-problem") and shown_id(page) == row
        # Both answered rows have left the sheet, and the page has been reloaded.
        press(page, "ArrowLeft")
        assert len(saved_answers(project)) == 1 and shown_id(page) != row
    assert not {"why", "part"} & {name for row in session.sheet()["rows"] for name in row}


def test_a_row_that_only_a_file_of_votes_names_says_where_to_look(project, browser):
    votes = voted_rows(30).melt("id", ["vote_a", "vote_b"], "voter", "answer")
    project.settings = {}
    project.write("votes.csv", votes).set(
        data={"classes": list(KEYS)}, votes={"files": "votes.csv"}, review={}
    )
    sheet = table(project.run(), "review")
    with served(session_of(project)) as address:
        page = opened(browser, address, "phone")
        assert f"Look it up by its id, {sheet.id[0]}." in page.inner_text("#row")
        keep_screenshots(page, "review-nothing-to-show")
        press(page, "1")
    assert saved_answers(project) == [(sheet.id[0], "ant")]


def test_only_a_person_sets_aside_answers_whose_rows_have_changed(project):
    def after_round():
        eventually(lambda: not session.rounds.running)
        session.sheet()
        return session.take(str(project.config), [], "ann", "tab")["plan"]

    project.write("answers.csv", filled_sheet(project, unlabelled(project, 200).run(), 30)).run()
    project.edit("train.csv", lambda rows: rows.assign(note="another text " + rows.id))
    session = session_of(project)
    assert "changed-rows" in after_round()["problem"]
    session.update()
    plan = after_round()
    assert (plan["state"], plan["answers"]) == ("asking", 0)


def test_the_page_stops_asking_once_too_many_rows_cannot_be_told(project):
    session = session_of(unlabelled(project, 100))
    eventually(lambda: not session.rounds.running)
    config = str(project.config)
    rows = session.sheet()["rows"]
    for row in rows[:11]:
        session.answer(config, row["id"], row["key"], "?", "ann")
    assert session.take(config, [rows[11]["key"]], "ann", "tab")["plan"]["state"] == "running"
    eventually(lambda: not session.rounds.running)
    sheet = session.sheet()
    assert not sheet["rows"] and "Nobody could tell the class of 11" in sheet["warnings"][0]
