"""The promises that a table can make. Each is a Great Expectations expectation with a meaning."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Check:
    expectation: str
    arguments: dict[str, Any]
    # What a failure means, and what would fix it.
    failure: str


@dataclass(frozen=True)
class Checked:
    """A check's outcome, as `checks/` shows it."""

    table: str
    expectation: str
    arguments: dict[str, Any]
    success: bool
    offending_rows: int


FAULT = "This is a fault in labelfold, not in your data."


def has_rows(least: int, most: int | None, failure: str = FAULT) -> Check:
    bounds = {"min_value": least, "max_value": most}
    return Check("expect_table_row_count_to_be_between", bounds, failure)


def exactly(rows: int) -> Check:
    return has_rows(rows, rows)


def filled(column: str, failure: str = FAULT) -> Check:
    return Check("expect_column_values_to_not_be_null", {"column": column}, failure)


def unique(column: str, failure: str = FAULT) -> Check:
    return Check("expect_column_values_to_be_unique", {"column": column}, failure)


def between(column: str, low: float, high: float, failure: str = FAULT) -> Check:
    """Nulls pass: add `filled` where they must not."""
    bounds = {"column": column, "min_value": low, "max_value": high}
    return Check("expect_column_values_to_be_between", bounds, failure)


def always_between(column: str, low: float, high: float, failure: str = FAULT) -> list[Check]:
    return [filled(column, failure), between(column, low, high, failure)]


def one_of(column: str, values: Iterable[Any], failure: str = FAULT) -> Check:
    arguments = {"column": column, "value_set": list(values)}
    return Check("expect_column_values_to_be_in_set", arguments, failure)


def never(column: str, failure: str = FAULT) -> Check:
    """For a column that marks the rows that break a rule."""
    return one_of(column, [False], failure)


def covers(column: str, values: Iterable[Any], failure: str = FAULT) -> Check:
    arguments = {"column": column, "value_set": list(values)}
    return Check("expect_column_distinct_values_to_equal_set", arguments, failure)
