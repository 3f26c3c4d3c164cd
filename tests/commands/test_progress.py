"""A long job says how far it is, and a short one says nothing."""

import re
from threading import Event

import pytest

import flows
from flows import terminal
from tasks import progress
from tasks.engine.results import Result
from tasks.engine.runner import Runner
from tasks.engine.store import Store


class Watched(progress.Display):
    """Keeps its lines, and lets a job wait for the next one."""

    def __init__(self):
        super().__init__()
        self.lines = []
        self.printed = Event()

    def print_line(self, text):
        self.lines.append(text)
        self.printed.set()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.001)


class Nothing(Result):
    stage = "nothing"


def test_a_step_in_a_thread_reports_its_part_of_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("tasks.engine.runner.WORKERS", 1)
    display = progress.Display()
    seen = []

    def count_sheep(item: int) -> Nothing:
        progress.advance(0.5)
        seen.append(display.step.text().rpartition(",")[0])
        return Nothing()

    with progress.shown("start", display):
        Runner(Store(str(tmp_path))).map(count_sheep, {"first": 1, "second": 2})
    assert seen == ["count sheep (25%", "count sheep (75%"]


def test_a_step_that_reports_nothing_still_gets_lines(impatient):
    with progress.shown("start", Watched()) as display:
        progress.set_overall("7 answers")
        progress.begin("fit")
        while not display.lines or "fit" not in display.lines[-1]:
            display.printed.clear()
            assert display.printed.wait(60)
    assert display.lines[-1].startswith("7 answers: fit (")


def test_nothing_is_printed_while_a_person_types(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 3600)
    with progress.shown("start", Watched()) as display:
        with progress.paused():
            display.refresh()
        assert not display.lines
        display.refresh()
    assert len(display.lines) == 1


def test_a_loop_advances_with_its_items():
    with progress.shown("start") as display:
        shares = [display.step.share_done() for _ in progress.tracked("export", "abcd")]
    assert shares == [0, 0.25, 0.5, 0.75]


def test_python_callers_see_lines_only_after_a_silence(project, capsys, monkeypatch):
    project.scored()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 3600)
    flows.run(project.config, project.out)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.001)
    flows.run(project.config, project.out)
    printed = capsys.readouterr()
    assert printed.err.startswith("... ") and not printed.out


def test_a_log_of_the_command_names_each_step(capsys):
    with terminal.progress_shown("start", log_every_step=True):
        progress.begin("read [bold]rows")
    assert capsys.readouterr().err == "... read [bold]rows\n"


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_terminal_shows_the_step_on_one_line(capsys, monkeypatch, share):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    with terminal.progress_shown("start") as bar:
        progress.begin("read [bold]rows", ["all"]).shares["all"] = share
        bar.refresh()
        bar.status.console.print(bar.status.renderable, soft_wrap=False)
    assert re.search(r"read \[bold\]rows \((50%, )?\d+ s\)", capsys.readouterr().err)
