"""The rows' labels after the spot check, for the whole run and for each fold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.dataset.rows import Rows
from tasks.engine.checks import one_of
from tasks.engine.tables import NUMBER, Column, Table
from tasks.io.text import TEXT, positions
from tasks.labels.by_fold import FoldLabels, LabelCodes
from tasks.labels.table import NEVER, LabelTable, reason_counts
from tasks.labels.writing import Labels, PseudoLabelTable
from tasks.review.answers import Answers
from tasks.review.checking import Candidates, check_candidates


class Sample(Table):
    """Each unlabelled row."""

    name = "sample"
    place = Column(NUMBER, "its place in the spot check's order, from 0 to 1, or NaN")


class CheckedLabels(Labels):
    stage = "review"
    sample: Sample
    # Each class's lowest probability that keeps a label.
    thresholds: list[float]


class CheckedFoldLabels(FoldLabels):
    stage = CheckedLabels.stage


def check_labels(
    rows: Rows, labels: Labels, answers: Answers, size: int, seed: int
) -> CheckedLabels:
    table, ids = labels.table.to_arrow(), rows.ids("unlabelled")
    label, p = _labels_and_p(table, rows.classes)
    answered = answers.answered(rows.total)[rows.unlabelled]
    evidence = answers.evidence(rows.total)[rows.unlabelled]
    right, asked = np.full(len(label), np.nan), np.flatnonzero(evidence & (label >= 0))
    right[asked] = answers.agreement(*(c.take(asked).to_pylist() for c in (ids, table["label"])))
    unsure = answers.marks(rows.total, "unsure")[rows.unlabelled]
    candidates = Candidates(ids, label, p, right, unsure, answered & ~evidence)
    findings = check_candidates(candidates, labels.summary, size, seed)

    table = _without(table, answered, (label >= 0) & (p < findings.thresholds[label]))
    return CheckedLabels(
        table=PseudoLabelTable(table, len(label), [one_of("label", rows.classes)]),
        faults=labels.faults,
        curve=labels.curve,
        bounds=labels.bounds,
        rows_by_votes=labels.rows_by_votes,
        summary=findings.summary.model_copy(update={"reasons": reason_counts(table)}),
        notices=findings.notices,
        sample=Sample({"place": findings.places}),
        thresholds=findings.thresholds.clip(max=NEVER).tolist(),
    )


def check_fold_labels(
    labels: FoldLabels, rows: Rows, answers: Answers, thresholds: list[float]
) -> CheckedFoldLabels:
    """Only the thresholds come from the whole run. The probabilities are the fold's own."""
    table, answered = labels.table.to_arrow(), answers.answered(rows.total)[rows.unlabelled]
    label, p = _labels_and_p(table, rows.classes)
    unsure = (label >= 0) & (p < np.array(thresholds)[label])
    label = np.where(answered | unsure, -1, label)
    return CheckedFoldLabels(
        table=LabelTable(_without(table, answered, unsure), len(label)),
        codes=LabelCodes({"label": label, "eligible": labels.codes.eligible & ~answered}),
        labelled=int(np.sum(label >= 0)),
    )


def _labels_and_p(table: pa.Table, classes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class or -1, and the probability of that class."""
    label, p = positions(table["label"], pa.chunked_array([classes], TEXT)), np.zeros(len(table))
    for index, name in enumerate(classes):
        p = np.where(label == index, table[f"p_{name}"].to_numpy(), p)
    return label, p


def _without(table: pa.Table, answered: np.ndarray, unsure: np.ndarray) -> pa.Table:
    reason = pc.if_else(unsure, pa.scalar("below-threshold", TEXT), table["reason"])
    columns = {
        "label": pc.if_else(answered | unsure, pa.scalar(None, TEXT), table["label"]),
        "reason": pc.if_else(answered, pa.scalar("answered", TEXT), reason),
    }
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})
