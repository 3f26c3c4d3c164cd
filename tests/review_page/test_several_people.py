"""Several browsers answer one run at once."""

from threading import Event

import pandas as pd
import pytest

from tasks.engine.store import InputChanged
from tasks.review_page import holds
from tests.pages import keep_screenshots
from tests.project import codes, table
from tests.review_page.serving import served, session_of, started
from tests.review_page.test_page import opened, press, saved_answers, settled, shown_id
from tests.voted_rows import voted_rows, with_votes

KEYS = {"ant": "1", "bee": "2", "cat": "3"}


def asking(project, rows):
    """A first sample of that many rows."""
    with_votes(project, voted_rows(200), 0).set(review={"check": rows, "ask": 0}).run()
    return project


def answer(project, page):
    # A page that waits for a free row looks for one only every few seconds.
    page.locator("#question").wait_for()
    name = shown_id(page)
    press(page, KEYS[project.truth[name]])
    return name


def test_two_browsers_on_two_servers_answer_at_once_and_lose_nothing(project, browser):
    with started(asking(project, 30)) as one, served(session_of(project)) as other:
        pages = [opened(browser, one), opened(browser, other)]
        seen = [[], []]
        for _ in range(15):
            for page, names in zip(pages, seen, strict=True):
                names.append(shown_id(page))
            # Neither waits for the other's answer to be saved.
            for page, names in zip(pages, seen, strict=True):
                page.keyboard.press(KEYS[project.truth[names[-1]]])
            for page in pages:
                settled(page)
        assert len({*seen[0], *seen[1]}) == 30

        pages[0].reload()
        settled(pages[0])
        press(pages[0], "ArrowLeft")
        assert shown_id(pages[0]) == seen[0].pop()
    kept = project.truth[seen[0] + seen[1]]
    assert sorted(saved_answers(project)) == sorted(kept.items())
    assert table(project.run_until("fold_allocation"), "folds").id.isin(kept.index).sum() == 29


def test_two_tabs_get_other_rows_and_a_reload_the_same(project, browser):
    with served(session_of(asking(project, 6))) as address:
        context = browser.new_context()
        tabs = [context.new_page(), context.new_page()]
        for tab in tabs:
            tab.goto(address)
            settled(tab)
        held = shown_id(tabs[1])
        first = answer(project, tabs[0])
        tabs[1].reload()
        settled(tabs[1])
        assert answer(project, tabs[1]) == held != first
        press(tabs[0], "ArrowLeft")
        assert saved_answers(project) == [(held, project.truth[held])]


def test_a_row_that_someone_walks_away_from_goes_to_another(project, browser, monkeypatch):
    with served(session_of(asking(project, 2))) as address:
        away, busy = opened(browser, address), opened(browser, address)
        left = shown_id(away)
        answer(project, busy)
        assert busy.is_visible("#waiting")
        keep_screenshots(busy, "review-waiting")
        monkeypatch.setattr(holds, "HOLD_SECONDS", 0)
        busy.locator("#question").wait_for()
        settled(busy)
        assert shown_id(busy) == left
        press(busy, "1")
        press(away, "2")
        assert saved_answers(project)[1:] == [(left, "ant"), (left, "bee")]
        assert shown_id(opened(browser, address)) == left
    assert "conflicting-answers" in codes(project.run_until("ingestion"))


@pytest.mark.parametrize("answers_come_first", [False, True])
def test_one_updates_while_the_other_answers(project, browser, answers_come_first):
    session = session_of(asking(project, 4))
    run_pipeline = session.run_pipeline
    ran = Event()
    answered_meanwhile = Event()

    def slow_run(settings):
        if answers_come_first:
            answered_meanwhile.wait(60)
        run_pipeline(settings)
        ran.set()
        answered_meanwhile.wait(60)

    session.run_pipeline = slow_run
    with served(session) as address:
        one, two = opened(browser, address), opened(browser, address)
        names = [answer(project, one)]
        one.click("#update")
        assert answers_come_first or ran.wait(60)
        names += [answer(project, two), answer(project, two)]
        assert one.inner_text("#update") == "Updating…"
        one.wait_for_selector("#step:has-text('Now: a step (3 s)')")
        assert two.is_hidden("#step")
        answered_meanwhile.set()
        settled(one)
        one.click("#continue")
        settled(one)
        # The last of these is on the new sheet alone.
        names += [answer(project, two), answer(project, one)]
    assert [name for name, _ in saved_answers(project)] == names and len(set(names)) == 5


def test_an_update_that_answers_keep_outrunning_makes_them_wait(project):
    session = session_of(asking(project, 4))
    tries = []

    def outrun(settings):
        tries.append(settings)
        if len(tries) == 1:
            raise InputChanged("answers.csv kept changing")

    session.run_pipeline = outrun
    assert len(session.update()["rows"]) == 4 and len(tries) == 2


def test_undo_takes_back_one_answer_and_leaves_enter_to_update(project, browser):
    with served(session_of(asking(project, 3))) as address:
        page = opened(browser, address)
        for _ in range(3):
            answer(project, page)
        page.locator("#undo").hover()
        for count in (1, 2):  # A double click whose first click is done before the second.
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            settled(page)
        assert len(saved_answers(project)) == 2
        answer(project, page)
        press(page, "Enter")
        assert page.is_visible("#results") and len(saved_answers(project)) == 3
    assert set(pd.read_csv(project.folder / "answers.csv").why) == {"sample"}


@pytest.mark.parametrize("damaged", [False, True])
def test_a_row_is_held_for_one_person(tmp_path, damaged):
    def take(reviewer, tab):
        return holds.hold_first_free(tmp_path / "holds", ["a", "b"], reviewer, tab)

    if damaged:
        (tmp_path / "holds").write_text('{"tab')
    assert [take("ann", "1"), take("bo", "2"), take("cy", "3")] == ["a", "b", None]
    assert take("bo", "new tab") == "b"
