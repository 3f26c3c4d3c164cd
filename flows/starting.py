"""`init`: write a draft of the settings, and check it before calling it ready."""

from pathlib import Path

from flows import inspecting, terminal
from tasks.init.draft import write_draft
from tasks.problems import Problems
from tasks.settings.loading import load_settings


def start(folder: Path) -> None:
    path, draft, unused = write_draft(folder)
    _say_list(f"Wrote {path}, with these guesses:", draft.guesses)
    _say_list("\nNot used:", unused)
    _say_list("\nWhat the files could not tell:", draft.questions)
    problems = Problems()
    with problems.gather():
        found = inspecting.check(load_settings(path))
        _say_list("\nChecking the draft found:", found.understood)
        terminal.show_warnings(found.warnings)
        found.problems.raise_any()
    if problems.errors:
        _say_list("\nThe draft fails its check:", str(problems.errors[0]).splitlines())
        terminal.say(f"\nIt needs an edit. Then: labelfold check {path}")
    else:
        terminal.say(f"\nThe draft passes its check. Read its TODOs, then: labelfold run {path}")
    for note in draft.notes:
        terminal.say(note.replace("CONFIG", str(path)))


def _say_list(title: str, lines: list[str]) -> None:
    if lines:
        terminal.say("\n".join([title, *(f"  {line}" for line in lines)]))
