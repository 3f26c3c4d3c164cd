"""Put a result's written tables through their guards, and word the failures."""

import posixpath
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from tasks.engine.checks import Check, Checked
from tasks.engine.tables import Column, Table, open_parquet
from tasks.problems import a_few, counted

if TYPE_CHECKING:
    from tasks.engine.expectations import Outcome


class Offending(Table):
    """A row that failed a check."""

    name = "offending"
    own = Column(None, name="<its table's columns>")


@dataclass
class Verdict:
    checks: list[Checked] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    # By their table's name.
    offending: dict[str, list[pd.DataFrame]] = field(default_factory=dict)


def guard(tables: list[Table]) -> Verdict:
    verdict = Verdict()
    for table in tables:
        name = posixpath.basename(table.name)
        for outcome in _outcomes(name, table):
            check, count = outcome.check, len(outcome.offending)
            verdict.checks.append(
                Checked(name, check.expectation, check.arguments, outcome.success, count)
            )
            if not outcome.success:
                rows = table.to_arrow().take(outcome.offending).to_pandas()
                if table.identify:
                    rows = pd.concat([table.identify(outcome.offending), rows], axis=1)
                verdict.failures.append(_message(name, outcome, rows))
                rows = rows.assign(failed_expectation=check.expectation)
                verdict.offending.setdefault(name, []).append(rows)
    return verdict


def _outcomes(name: str, table: Table) -> list["Outcome"]:
    with open_parquet(table.path) as file:
        names, rows = file.schema_arrow.names, file.metadata.num_rows
    declared = zip(names, table.declarations_of(names), strict=True)
    checks: list[Check] = [*table.checks, *(c for n, column in declared for c in column.checks(n))]
    if not checks and table.published:
        raise TypeError(f"{table.name} is published, so it needs a guard.")
    if not checks:
        return []
    from tasks.engine.expectations import validate  # Slow to import; a reused result needs none.

    checked = {check.arguments.get("column") for check in checks}
    columns = [column for column in names if column in checked]
    frame = table.to_pandas(columns) if columns else pd.DataFrame(index=range(rows))
    return validate(name, frame, checks)


def _message(table: str, outcome: "Outcome", rows: pd.DataFrame) -> str:
    check = outcome.check
    column = check.arguments.get("column")
    failed = f"{check.expectation} failed on {table}{f'.{column}' if column else ''}"
    if not len(rows):
        seen = "" if outcome.observed is None else f": found {outcome.observed}"
        return f"{check.failure} ({failed}{seen})"
    where = f" in {' and '.join(rows['file'].astype(str).unique())}" if "file" in rows else ""
    names = rows.iloc[:, 0].dropna().unique()
    if not len(names) and "row" in rows:
        names = [f"row {row}" for row in rows["row"][:6]]
    values = ""
    if column in rows and column != rows.columns[0] and pd.api.types.is_float_dtype(rows[column]):
        found = rows[column].dropna()[:3]
        values = f", with {', '.join(f'{value:.7g}' for value in found)}" if len(found) else ""
    return f"{check.failure} {counted(len(rows), 'row')}{where}: {a_few(names)}{values} ({failed})"
