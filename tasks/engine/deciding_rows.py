"""The few rows of a large table on which a check has the same outcome as on all of them."""

import pyarrow as pa
import pyarrow.compute as pc

from tasks.engine.checks import BETWEEN, EQUAL_SET, IN_SET, NOT_NULL, Check

# Any other argument, such as `mostly`, may make the outcome depend on how often a value occurs.
PLAIN_ARGUMENTS = {"column", "min_value", "max_value", "value_set"}
MOST_VALUES = 100


def deciding_rows(table: pa.Table, check: Check) -> list[int] | None:
    """The positions of those rows, or None if the check needs every row."""
    name = check.arguments.get("column")
    if name not in table.column_names or check.arguments.keys() - PLAIN_ARGUMENTS:
        return None
    cells = table[name]
    is_number = pa.types.is_integer(cells.type) or cells.type in (pa.float32(), pa.float64())
    if not is_number and cells.type not in (pa.bool_(), pa.string(), pa.large_string()):
        return None
    if check.expectation == NOT_NULL:
        values = []
    elif check.expectation == BETWEEN and is_number:
        values = list(pc.min_max(cells).values())
    elif check.expectation in (IN_SET, EQUAL_SET) and len(seen := pc.unique(cells)) <= MOST_VALUES:
        values = list(seen)
    else:
        return None
    firsts = [pc.index(cells, value).as_py() for value in values]
    # An empty cell fails some checks, and makes pandas give the whole column another type.
    firsts.append(pc.index(pc.is_null(cells, nan_is_null=True), True).as_py())
    return [0, *(row for row in firsts if row >= 0)]
