"""`init`: ask what the files don't tell, write a draft of the settings, and check it."""

import sys
from pathlib import Path

from flows import inspecting, terminal
from tasks import progress
from tasks.init.draft import write_draft
from tasks.init.guesses import Ask
from tasks.problems import DataError, LabelfoldError, Problems
from tasks.settings.loading import load_settings
from tasks.words import printable


class StoppedError(LabelfoldError):
    status = 130


def start(folder: Path) -> None:
    try:
        _draft_and_check(folder)
    except DataError as error:
        raise DataError("\n".join(map(_harmless, str(error).split("\n")))) from None


def person_to_ask() -> Ask | None:
    at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return ask if at_terminal else None


@progress.paused()
def ask(question: str, options: list[str]) -> int:
    """Shows a numbered list, and returns the index of the option whose number is typed."""
    numbers = [str(number) for number in range(1, len(options) + 1)]
    lines = [f"{number}. {option}" for number, option in zip(numbers, options, strict=True)]
    _say_list(f"\n{_harmless(question)}", lines)
    while True:
        try:
            answer = input(f"Type a number from 1 to {len(options)}: ").strip()
        except UnicodeDecodeError:
            continue
        except EOFError:
            terminal.say()
            raise DataError("No answer was given, so nothing was written.") from None
        except KeyboardInterrupt:
            terminal.say()
            raise StoppedError("Stopped. Nothing was written.") from None
        if answer in numbers:
            return numbers.index(answer)


def _draft_and_check(folder: Path) -> None:
    with progress.shown("look at the files"):
        path, draft, unused = write_draft(folder, person_to_ask())
    guesses = [f"{setting}  ({reason})" for setting, reason in draft.guesses.items()]
    _say_list(f"Wrote {path}, with these guesses:", guesses)
    _say_list("\nNot used:", unused)
    _say_list("\nWhat the files could not tell:", draft.todos)
    problems = Problems()
    with problems.gather():
        with terminal.progress_shown("check the draft"):
            findings = inspecting.check(load_settings(path))
        _say_list("\nChecking the draft found:", findings.understood)
        terminal.show_warnings(findings.warnings)
        findings.problems.raise_any()
    causes = list(draft.doubts)
    if problems.errors:
        causes += ["The draft fails its check:", *str(problems.errors[0]).splitlines()]
    if causes:
        listed = "\n".join(f"  {cause}" for cause in causes)
        raise DataError(
            f"init did not understand {folder}:\n{listed}\n"
            f"The draft needs an edit. Then: labelfold check {path}"
        )
    terminal.say(f"\nThe draft passes its check. Read its TODOs, then: labelfold run {path}")


def _say_list(title: str, lines: list[str]) -> None:
    if lines:
        terminal.say("\n".join([title, *(f"  {_harmless(line)}" for line in lines)]))


def _harmless(line: str) -> str:
    """Without control characters, which a file's or column's name could send to the terminal."""
    return printable(line, len(line))
