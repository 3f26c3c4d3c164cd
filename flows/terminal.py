"""What the terminal shows. Users' text is never read as markup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import indent
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.status import Status
from rich.table import Table
from rich.text import Text

from tasks import progress
from tasks.problems import a_few, counted
from tasks.words import TextRows, percent, printable

if TYPE_CHECKING:
    from tasks.folds.audit import Audit
    from tasks.summary import ReportedWarning, Summary


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:  # A log file has no width, so tables need not wrap.
        console.width = 250
    return console


def say(text: str | Text = "") -> None:
    _console().print(text)


def complain(text: str) -> None:
    _console(stderr=True).print(Text.assemble(("Error: ", "bold red"), text))


class _Log(progress.Display):
    """For a log file: a line as each step starts."""

    def begin(self, step: progress.Step) -> None:
        super().begin(step)
        self.print_line(step.title)


class _Bar(progress.Display):
    """For a terminal: one line that changes."""

    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status = status

    def refresh(self) -> None:
        share = self.step.share_done()
        line = Table.grid()
        line.add_row(Text(f"{self.step.text()} "), ProgressBar(1, share, width=30) if share else "")
        self.status.update(line)


@contextmanager
def progress_shown(title: str, log_every_step: bool = False) -> Iterator[progress.Display]:
    """Show a progress bar on a terminal, and else lines of text."""
    console = _console(stderr=True)
    if console.is_terminal:
        with console.status(Text(title)) as status, progress.shown(title, _Bar(status)) as bar:
            yield bar
    else:
        with progress.shown(title, _Log() if log_every_step else None) as lines:
            yield lines


def show_run(summary: "Summary", path: object) -> None:
    # Imported here to keep `--help` quick.
    from tasks.advice import SPOT_CHECK
    from tasks.kinds.choice import wording_of
    from tasks.report import answers, words
    from tasks.report.classes import DOUBT
    from tasks.report.next_action import next_action
    from tasks.report.stages import reuse_line

    wording = wording_of(summary)
    tables = words.tables(summary)
    step = next_action(summary)
    say()
    for line in words.result_lines(summary, wording):
        say(line)
    # The warnings below tell each doubt, and a sentence tells the trial.
    tables.pop("Trial", None)
    if "Labels" in tables:
        rows = tables.pop("Labels")
        show_table([{name: row[name] for name in row if name != DOUBT} for row in rows])
        say()
    for line in words.further_lines(summary, wording) + answers.why_counts_differ(summary, wording):
        say(line)
    for rows in tables.values():
        show_table(rows)
    show_warnings(summary.warnings, told=[step.text, SPOT_CHECK] if step.rows else [step.text])
    say(f"\n{reuse_line(summary)} {' '.join(summary.changes)}")
    say(f"Files:  {path}\nReport: {path}/report.html")
    why = f" (Warning: {step.warning.code}.)" if step.warning else ""
    say(Text.assemble(("\nNext: ", "bold"), step.text + why))
    say(f"\n    {step.command}")


def show_table(rows: TextRows) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(rows[0]):
        table.add_column(Text(name), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row.values()))
    say()
    _console().print(table, soft_wrap=False)


def show_warnings(warnings: list["ReportedWarning"], told: Sequence[str] = ()) -> None:
    """Each warning with what to do about it, unless that is `told` elsewhere."""
    if warnings:
        say()
    for warning in warnings:
        message = printable(warning.message, 2000)
        colour = "bold red" if warning.severity == "high" else "yellow"
        say(Text.assemble((f"Warning [{warning.code}]: ", colour), message))
        if not any(warning.action in text for text in told):
            say(Text(indent(f"{warning.action}\n{warning.paste}".strip(), "  "), "dim"))


def show_audit(audit: "Audit") -> None:
    from tasks.report import words
    from tasks.report.fold_words import leak_words

    say(
        f"Column {audit.column!r} has {audit.count} folds. "
        + leak_words(audit.leaks, audit.checked)
    )
    sizes = {row["fold"]: int(row["rows"]) for row in audit.table}
    for name, count in audit.copy_in_training.items():
        say(f"{count:,} of {counted(sizes[name], 'row')} in {name!r} have a copy in training.")
    for title, part in {
        "Across folds": audit.crossing,
        "In both the labelled and unlabelled table": audit.shared_with_unlabelled,
    }.items():
        if part:
            say(f"\n{title}:")
        for name, leak in part.items():
            rows = f" ({counted(leak.rows, 'row')}: {a_few(leak.ids)})" if leak.count else ""
            say(f"  {name}: {leak.count:,}{rows}")
    for table in words.fold_tables(audit.table).values():
        show_table(table)
    say(
        f"\nImbalance {percent(audit.imbalance, 2)}; no split without leaks can beat "
        f"{percent(audit.floor, 2)}."
    )
    if audit.rows_without_fold:
        say(f"Left out, having no fold: {counted(audit.rows_without_fold, 'row')}.")
    for notice in audit.notices:
        say(notice.message)
