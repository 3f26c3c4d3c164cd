"""A decision as a table: each unlabelled row's label or the reason for none, and probabilities."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.dataset.rows import Rows
from tasks.engine.tables import NUMBER, SHARE, TEXT, ArrowColumn, Column, Table
from tasks.methods.labels.rules import Decision
from tasks.scores.ensemble import Coverage

# As a threshold: JSON has no infinity, and no probability reaches this.
NEVER = 2.0


class LabelTable(Table):
    name = "labels"
    id = ArrowColumn(TEXT, filled=True)
    label = ArrowColumn(TEXT, "null if none")
    reason = ArrowColumn(TEXT, "[why it has no label to train on](output.md#reasons)")
    p = Column(NUMBER, "calibrated; null without scores", name="p_<class>", within=SHARE)


class Barred:
    """The rows that may get no label, by reason. The first reason that marks a row is given."""

    def __init__(self, coverage: Coverage, **further: np.ndarray) -> None:
        self.scored, new = coverage.unlabelled.scored, coverage.unlabelled.new
        self.reasons = {"unusable-image": ~coverage.unlabelled.usable}
        self.reasons |= {"duplicate-of-labelled": ~new, "missing-scores": ~self.scored}
        self.reasons |= {"unseen-class": coverage.unlabelled.unseen, **further}
        self.eligible = ~np.logical_or.reduce(list(self.reasons.values()))

    def spread(self, values: np.ndarray, otherwise: float) -> np.ndarray:
        """The scored rows' values in their places among all rows."""
        spread = np.full((len(self.scored), *values.shape[1:]), otherwise, values.dtype)
        spread[self.scored] = values
        return spread


def label_table(rows: Rows, barred: Barred, decision: Decision) -> pa.Table:
    label = barred.spread(decision.label, -1)
    reasons = barred.reasons | {
        reason: barred.spread(marks, False) for reason, marks in decision.reasons.items()
    }
    reason = np.select(list(reasons.values()), range(len(reasons)))
    return pa.table(
        {
            "id": rows.ids("unlabelled"),
            "label": pa.array(rows.classes, TEXT).take(pa.array(label, mask=label < 0)),
            "reason": pa.array(list(reasons), TEXT).take(pa.array(reason, mask=label >= 0)),
            **probability_columns(rows.classes, barred.spread(decision.p, np.nan)),
        }
    )


def marked_harmful(table: pa.Table) -> pa.Table:
    """The labels stay, for whoever wants them, and the reason keeps them out of training."""
    reason = table["reason"].fill_null("hurt-in-trial")
    return table.set_column(table.column_names.index("reason"), "reason", reason)


def reason_counts(table: pa.Table) -> dict[str, int]:
    counts = pc.value_counts(table["reason"].drop_null()).flatten()
    return dict(sorted(zip(*(part.to_pylist() for part in counts), strict=True)))


def probability_columns(classes: Sequence[str], p: np.ndarray) -> dict[str, pa.Array]:
    return {f"p_{name}": pa.array(p[:, i], from_pandas=True) for i, name in enumerate(classes)}
