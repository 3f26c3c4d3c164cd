"""Guess which column says when each row happened."""

from tasks.init.guesses import Draft
from tasks.init.survey import Found
from tasks.io.times import kind_of, read_times
from tasks.problems import DataError, a_few


def guess_time(draft: Draft, tables: list[Found]) -> None:
    dated = [column for column in tables[0].sheet.columns if _holds_dates(tables, column)]
    if len(dated) == 1:
        draft.set("data.time", dated[0], "a date in each row")
    elif dated:
        draft.leave("data.time", dated[0], f"which of {a_few(dated)} says when a row happened?")
    # Where the unlabelled rows come later, the run makes folds in time by itself.
    if dated and not _unlabelled_come_later(tables, dated[0]):
        draft.leave("folds.method", "time", "will the model be used on later rows than these?")


def _unlabelled_come_later(tables: list[Found], column: str) -> bool:
    time, size = read_times([table.sheet for table in tables], column)[0], tables[0].sheet.rows
    return len(time) > size and bool((time[size:] >= time[:size].max()).all())


def _holds_dates(tables: list[Found], column: str) -> bool:
    try:
        if kind_of(tables[0].sheet.text(column)[:1]) in ("numbers", "times of day"):
            return False
        read_times([table.sheet for table in tables], column)
    except DataError:
        return False
    return tables[0].distinct(column) > 1
