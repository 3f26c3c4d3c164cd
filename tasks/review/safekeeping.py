"""Answers are a person's work. Say so if the last run had some that this one lacks."""

from contextlib import suppress

from tasks.engine.tables import open_parquet
from tasks.output.runs import OutputFolder
from tasks.problems import DataError, Notice, SettingsError, a_few, counted
from tasks.review.answer_files import read_given
from tasks.review.answers import Answers, AnswerTable
from tasks.review.sheet import ReviewTable
from tasks.settings.sections import Dialect, ReviewSettings


def require_lasting_place(output: OutputFolder, settings: ReviewSettings | None) -> None:
    for path in settings.answers if settings else []:
        if path.startswith(f"{output.link}/"):
            raise SettingsError(
                f"review.answers names {path}, but each run puts a new, empty sheet there. Save "
                "your answers outside the output folder, and name that file."
            )


def missing_answers(last_run: str, answers: Answers | None) -> list[Notice]:
    """The last run's answers that were not read now, and any that were typed into its sheet."""
    now, notices = set(answers.table.id.to_pylist()) if answers else set(), []
    kept, sheet = f"{last_run}/{AnswerTable.name}.parquet", f"{last_run}/{ReviewTable.name}.csv"
    earlier = {}
    with suppress(OSError, ValueError):
        earlier[kept] = open_parquet(kept).read(["id"])["id"].to_pylist()
    with suppress(OSError, DataError):
        earlier[sheet] = [given.id for given in read_given(sheet, None, Dialect())]
    for path, ids in earlier.items():
        if gone := sorted(set(ids) - now):
            message = (
                f"{path} has answers for {counted(len(gone), 'row')} that review.answers does "
                f"not give: {a_few(gone)}."
            )
            notices.append(Notice("answers-left-out", message))
    return notices
