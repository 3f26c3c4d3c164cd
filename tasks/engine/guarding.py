"""Check the tables that a step has written, and describe each failure for the user."""

import gc
import posixpath
from dataclasses import dataclass, field, replace
from functools import cache
from textwrap import shorten
from types import ModuleType
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.engine import column_types
from tasks.engine.checks import BETWEEN, IN_SET, NOT_NULL, UNIQUE, Check, CheckResult
from tasks.engine.deciding_rows import deciding_rows
from tasks.engine.memory import has_used_much_memory
from tasks.engine.tables import Column, Table, open_parquet
from tasks.problems import a_few, counted

if TYPE_CHECKING:
    from tasks.engine.expectations import ValidationOutcome

# Above this, finding the rows that decide a check takes less time than checking them all.
MANY_ROWS = 5000
# A table with a column for each of 1,000 classes is read and checked a few columns at a time.
CHECKS_AT_ONCE = 25


class OffendingRows(Table):
    """A row that failed a check."""

    name = "offending"
    columns = Column(None, name="<its table's columns>")


@dataclass
class Verdict:
    checks: list[CheckResult] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    # The rows that failed a check, by their table's name.
    offending: dict[str, list[pd.DataFrame]] = field(default_factory=dict)


def guard(tables: list[Table]) -> Verdict:
    verdict = Verdict()
    for table in tables:
        name = posixpath.basename(table.name)
        for outcome in _outcomes(table):
            check = outcome.check
            count = len(outcome.offending)
            verdict.checks.append(
                CheckResult(
                    name,
                    check.expectation,
                    check.json_arguments,
                    outcome.success,
                    count,
                    outcome.validation,
                )
            )
            if not outcome.success:
                rows = table.to_arrow().take(outcome.offending).to_pandas()
                if table.identify:
                    ids = table.identify(outcome.offending)
                    # A user's table may have a column called `id` or `file` too.
                    rows = rows.rename(columns={name: f"{name} (column)" for name in ids})
                    rows = pd.concat([ids, rows], axis=1)
                verdict.failures.append(_message(name, outcome, rows))
                rows = rows.assign(failed_expectation=check.expectation)
                verdict.offending.setdefault(name, []).append(rows)
    return verdict


def checks_of(table: Table, column_names: list[str]) -> list[Check]:
    """The checks that the step gave the table, then those that its columns declare."""
    declared = zip(column_names, table.declarations_of(column_names), strict=True)
    return [*table.checks, *(check for name, column in declared for check in column.checks(name))]


def _outcomes(table: Table) -> list["ValidationOutcome"]:
    with open_parquet(table.path) as file:
        names = file.schema_arrow.names
        rows = file.metadata.num_rows
    together, single_names = _passed_together(table, names)
    checks = checks_of(table, single_names)
    # Tables in folders such as stages/ only explain a run. The others are its product.
    if not (checks or together) and table.published and "/" not in table.name:
        raise TypeError(f"{table.name} is published, so it needs a guard.")
    batches = (
        checks[start : start + CHECKS_AT_ONCE] for start in range(0, len(checks), CHECKS_AT_ONCE)
    )
    single = [outcome for batch in batches for outcome in _outcomes_of(batch, table, names, rows)]
    return single + together


def _passed_together(table: Table, names: list[str]) -> tuple[list["ValidationOutcome"], list[str]]:
    """Check each large family of columns, such as `p_<class>`, as if it were one long column.

    Returns the outcomes that passed, and the columns that are left. A family that fails is left
    too, so that the failure can name its column and rows.
    """
    declared = table.declarations_of(names)
    outcomes = []
    passed_names = set()
    for family in table.declared().values():
        members = [name for name, column in zip(names, declared, strict=True) if column is family]
        checks = list(family.checks(family.name))
        if len(members) <= CHECKS_AT_ONCE or not checks:
            continue
        cells = _deciding_cells(table, members, checks)
        if cells is None:
            continue
        family_outcomes = _validate(_frame(cells, len(cells), checks), checks)
        if all(outcome.success for outcome in family_outcomes):
            outcomes += family_outcomes
            passed_names.update(members)
    return outcomes, [name for name in names if name not in passed_names]


def _deciding_cells(table: Table, members: list[str], checks: list[Check]) -> pa.Table | None:
    """The members' cells that decide their family's checks, or None if those need every cell."""
    parts = []
    for start in range(0, len(members), CHECKS_AT_ONCE):
        columns = table.to_arrow(members[start : start + CHECKS_AT_ONCE]).columns
        stacked = pa.concat_tables(pa.table([cells], checks[0].columns) for cells in columns)
        for check in checks:
            rows = deciding_rows(stacked, check)
            if rows is None or not len(stacked):
                return None
            # A copy, since a slice would keep its whole column in memory.
            parts += [stacked.slice(row, 1).take([0]) for row in rows]
    return pa.concat_tables(parts)


def _outcomes_of(
    checks: list[Check], table: Table, names: list[str], row_count: int
) -> list["ValidationOutcome"]:
    needed = {name for check in checks for name in _columns_of(check, names)}
    stored = table.to_arrow([name for name in names if name in needed])
    passed = _passed_on_few_rows(stored, checks) if row_count > MANY_ROWS else {}
    remaining = [check for position, check in enumerate(checks) if position not in passed]
    frame = _frame(stored, row_count, remaining)
    del stored
    remaining_outcomes = iter(_validate(frame, remaining))
    outcomes = [passed.get(position) or next(remaining_outcomes) for position in range(len(checks))]
    return [outcome if outcome.success else _checked_again(table, outcome) for outcome in outcomes]


def _checked_again(table: Table, outcome: "ValidationOutcome") -> "ValidationOutcome":
    """Run a failed check again on its cells in another type, which may pass or explain more."""
    check = outcome.check
    if check.needs_every_column or not check.columns:
        return outcome
    stored = table.to_arrow(list(dict.fromkeys(check.columns)))
    bounds = _expectations().date_bounds(check)
    if bounds:
        try:
            frame, comparable = column_types.with_comparable_dates(stored, check, bounds)
        except ValueError as error:
            return replace(outcome, error=str(error))
        (retry,) = _validate(frame, [comparable])
    elif check.is_users and column_types.has_integers_with_gaps(stored):
        (retry,) = _validate(column_types.with_nullable_integers(stored), [check])
    elif check.expectation == UNIQUE:
        # The first try saw codes in place of text, and so could not name the repeated values.
        (retry,) = _validate(stored.to_pandas(), [check])
    else:
        return outcome
    return outcome if retry.error else replace(retry, check=check)


def _passed_on_few_rows(stored: pa.Table, checks: list[Check]) -> dict[int, "ValidationOutcome"]:
    """The outcomes, by position, of the checks that pass on their deciding rows and so on all."""
    deciding = {}
    for position, check in enumerate(checks):
        rows = deciding_rows(stored, check)
        if rows:
            deciding[position] = rows
    few_rows = sorted(set().union(*deciding.values()))
    quick_checks = [checks[position] for position in deciding]
    # Slices, since `take` would first copy each column into one piece.
    part = pa.concat_tables([stored[:0], *(stored.slice(row, 1) for row in few_rows)])
    outcomes = _validate(_frame(part, len(few_rows), quick_checks), quick_checks)
    return {
        position: outcome
        for position, outcome in zip(deciding, outcomes, strict=True)
        if outcome.success
    }


def _validate(frame: pd.DataFrame, checks: list[Check]) -> list["ValidationOutcome"]:
    return _expectations().validate(frame, checks) if checks else []


@cache
def _expectations() -> ModuleType:
    from tasks.engine import expectations  # Slow to import; a reused result needs none.

    # The import leaves reference cycles that hold its callers' variables, such as a whole table.
    if has_used_much_memory():
        gc.collect()
    return expectations


def _columns_of(check: Check, names: list[str]) -> list[str]:
    return names if check.needs_every_column else check.columns


def _frame(stored: pa.Table, row_count: int, checks: list[Check]) -> pd.DataFrame:
    """The columns that the checks need."""
    expectations: dict[str, set[str]] = {}
    for check in checks:
        for name in _columns_of(check, stored.column_names):
            expectations.setdefault(name, set()).add(check.expectation)
    names = [name for name in stored.column_names if name in expectations]
    columns = {name: _quick_to_check(stored[name], expectations[name]) for name in names}
    return pa.table(columns).to_pandas() if columns else pd.DataFrame(index=range(row_count))


def _quick_to_check(cells: pa.ChunkedArray, expectations: set[str]) -> pa.ChunkedArray:
    """The column in a form on which these expectations give the same results sooner."""
    if pa.types.is_large_string(cells.type):
        # Great Expectations hashes every cell first, which is slow for text and quick for numbers.
        if expectations == {NOT_NULL}:
            return pc.binary_length(cells)
        if expectations <= {NOT_NULL, UNIQUE}:
            return pa.chunked_array([cells.combine_chunks().dictionary_encode().indices])
        if expectations <= {NOT_NULL, IN_SET}:
            return cells.dictionary_encode()
    elif BETWEEN in expectations and expectations <= {BETWEEN, NOT_NULL, UNIQUE}:
        # Its range check is a Python loop on any number narrower than 64 bits.
        if pa.types.is_signed_integer(cells.type):
            return cells.cast(pa.int64())
        if pa.types.is_floating(cells.type):
            return cells.cast(pa.float64())
    return cells


def _message(table: str, outcome: "ValidationOutcome", rows: pd.DataFrame) -> str:
    check = outcome.check
    columns = " and ".join(check.columns)
    failed = f"{check.expectation} failed on {table}"
    if columns:
        failed += f".{columns}"
    if outcome.error:
        return f"{check.failure} ({failed}: it could not run: {shorten(outcome.error, 300)})"
    if not len(rows):
        return f"{check.failure} ({failed}{_findings(outcome)})"
    where = f" in {' and '.join(rows['file'].astype(str).unique())}" if "file" in rows else ""
    names = rows.iloc[:, 0].dropna().unique()
    if not len(names) and "row" in rows:
        names = [f"row {row}" for row in rows["row"][:6]]
    values = ""
    if check.is_users and len(check.columns) == 1 and outcome.unexpected:
        values = f", with {a_few(dict.fromkeys(map(str, outcome.unexpected)))}"
    elif columns in rows.columns[1:] and pd.api.types.is_float_dtype(rows[columns]):
        examples = ", ".join(f"{value:.7g}" for value in rows[columns].dropna()[:3])
        values = f", with {examples}" if examples else ""
    return f"{check.failure} {counted(len(rows), 'row')}{where}: {a_few(names)}{values} ({failed})"


def _findings(outcome: "ValidationOutcome") -> str:
    """What a check of a whole column or table saw."""
    findings = []
    if outcome.unexpected:
        findings.append(f"found {a_few(outcome.unexpected)}")
    elif outcome.observed is not None:
        findings.append(f"found {shorten(str(outcome.observed), 300)}")
    if outcome.missing:
        findings.append(f"missing {a_few(outcome.missing)}")
    return f": {'; '.join(findings)}" if findings else ""
