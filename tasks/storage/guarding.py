"""Put a result's written tables through their guards, and word the failures."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from tasks.problems import a_few, counted
from tasks.storage.results import Table

if TYPE_CHECKING:
    from tasks.quality.guard import Outcome


def guard(
    tables: dict[str, Table], paths: dict[str, Path]
) -> tuple[list[dict[str, Any]], list[str], dict[str, Table]]:
    """Every check's outcome, a message for each failure, and the offending rows by file name."""
    outcomes, failures, offending = [], [], {}
    for name, table in tables.items():
        if not table.checks:
            continue
        from tasks.quality.guard import validate  # Slow to import, and a reused result needs none.

        with pq.ParquetFile(paths[name]) as file:
            columns = {check.arguments.get("column") for check in table.checks}
            read = file.read([column for column in file.schema_arrow.names if column in columns])
            frame = (
                read.to_pandas()
                if read.num_columns
                else pd.DataFrame(index=range(file.metadata.num_rows))
            )
            del read
            broken = []
            for outcome in validate(name, frame, table.checks):
                outcomes.append(_described(name, outcome))
                if not outcome.success:
                    rows = _offending_rows(file, table, outcome.offending)
                    failures.append(_message(name, outcome, rows))
                    broken.append(rows.assign(failed_expectation=outcome.check.expectation))
        if broken:
            offending[f"{name}-offending.parquet"] = Table(pd.concat(broken), [])
    return outcomes, failures, offending


def _described(table: str, outcome: "Outcome") -> dict[str, Any]:
    return {
        "table": table,
        "expectation": outcome.check.expectation,
        "arguments": outcome.check.arguments,
        "success": outcome.success,
        "offending_rows": len(outcome.offending),
    }


def _offending_rows(file: pq.ParquetFile, table: Table, positions: np.ndarray) -> pd.DataFrame:
    rows = file.read().take(positions).to_pandas()
    return pd.concat([table.identify(positions), rows], axis=1) if table.identify else rows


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
        values = f", with {', '.join(f'{value:.3g}' for value in found)}" if len(found) else ""
    return f"{check.failure} {counted(len(rows), 'row')}{where}: {a_few(names)}{values} ({failed})"
