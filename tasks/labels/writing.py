"""Pseudo-label writing: a label and its likely error, or the reason why a row gets none."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.rows import Rows
from tasks.engine.checks import one_of
from tasks.engine.results import Result
from tasks.engine.tables import COUNT, NUMBER, SHARE, TEXT, Column, Faults, Table
from tasks.folds.result import Folds
from tasks.labels.drift import Drift
from tasks.labels.evidence import evidence_of, new_rows
from tasks.labels.notices import label_notices, prevalence_notices, vote_notices
from tasks.labels.regression import Regression
from tasks.labels.table import Barred, LabelTable, label_table, marked_harmful, reason_counts
from tasks.methods.labels.labeller import Labeller, Recipe
from tasks.methods.labels.rules import precision_curve
from tasks.scores.ensemble import Ensemble
from tasks.summary import LabelSummary, Rules, Shares

Value = TypeVar("Value")


class PseudoLabelTable(LabelTable):
    """Each unlabelled row."""

    name, published = "pseudo_labels", True
    votes = Column(pa.int16(), "of two classes: the models voting positive", optional=True)


class CurveTable(Table):
    """Each of some thresholds on each class's probability."""

    name, published = "stages/precision_curve", True
    class_ = Column(TEXT)
    threshold = Column(NUMBER)
    rows = Column(COUNT, "unlabelled rows at or above it")
    precision = Column(NUMBER, "out of fold", filled=True, within=SHARE)
    support = Column(COUNT, "labelled units at or above it")


class BoundTable(Table):
    """Each of some thresholds that the precision rule tried."""

    name = "bounds"
    class_ = Column(TEXT, "empty under a shared target")
    rows = Column(COUNT, "unlabelled rows at or above it")
    precision = Column(NUMBER, "out of fold")
    lower_bound = Column(NUMBER, "what must reach the target; null on too few rows")
    target = Column(NUMBER)


class Labels(Result):
    stage = "pseudo_labels"
    table: PseudoLabelTable
    faults: Faults
    curve: CurveTable
    bounds: BoundTable
    # How many rows have 0, 1, 2, ... votes for their top class.
    rows_by_votes: list[int]
    summary: LabelSummary


def write_labels(
    rows: Rows, scores: Ensemble, folds: Folds, drift: Drift, regression: Regression, recipe: Recipe
) -> Labels:
    classes, barred, usable = rows.classes, Barred(scores.coverage), np.array(regression.usable)
    new = new_rows(rows, scores, folds, barred)
    labeller = Labeller(evidence_of(scores, folds), new, usable, recipe)
    p, voted, precise = labeller.p, labeller.by_vote(regression.cutoffs()), labeller.by_precision()
    by_vote, by_precision = (labeller.under_shift(one, drift.shift) for one in (voted, precise))
    decision = by_vote if recipe.rule == "vote" else by_precision

    table = label_table(rows, barred, decision)
    if len(classes) == 2:
        votes = pa.array(barred.spread(voted.votes[:, 0], 0), mask=~barred.scored)
        table = table.add_column(3, "votes", votes)
    has_label = table["label"].is_valid().to_numpy()
    faults = {
        "label_and_reason_clash": has_label == table["reason"].is_valid().to_numpy(),
        "labelled_without_right": has_label & ~barred.eligible,
    }

    notices = [] if drift.hidden else prevalence_notices(p, classes)
    shares = Shares(labelled=by_class(classes, p.prior), unlabelled=by_class(classes, p.shares))
    summary = LabelSummary(
        rule=recipe.rule,
        rows=len(table),
        scope=recipe.scope,
        scope_chosen=recipe.scope_chosen,
        classes=by_class(classes, decision.estimates),
        overall=decision.overall,
        rules=Rules(
            vote=by_class(classes, by_vote.estimates),
            precision=by_class(classes, by_precision.estimates),
        ),
        reasons=reason_counts(table),
        shares=None if drift.hidden else shares,
        undermined_by=["drift"] * drift.summary.alarm + [notice.code for notice in notices],
        models=len(usable),
        per_fold=scores.coverage.per_fold,
    )
    curves = [
        precision_curve(p.trials(index), p.unlabelled[new.eligible, index]).assign(
            **{"class": name}
        )
        for index, name in enumerate(classes)
    ]
    aimed_at = [""] if recipe.scope == "all" else classes
    bounds = [
        trace.assign(**{"class": name})
        for name, trace in zip(aimed_at, precise.traces, strict=True)
    ]
    most_votes = usable.sum(axis=0).max()
    return Labels(
        table=PseudoLabelTable(table, rows.counts.unlabelled, [one_of("label", classes)]),
        faults=Faults(faults, rows.identifier(np.arange(rows.total)[rows.unlabelled])),
        curve=CurveTable(pd.concat(curves)),
        bounds=BoundTable(pd.concat(bounds)),
        rows_by_votes=np.bincount(voted.votes.max(axis=1), minlength=most_votes + 1).tolist(),
        summary=summary,
        notices=notices + vote_notices(summary) + label_notices(labeller, decision, classes),
    )


def withdraw_labels(labels: Labels) -> Labels:
    """For labels that made the trial's models worse."""
    table = marked_harmful(labels.table.to_arrow())
    fields = {name: getattr(labels, name) for name in Labels.model_fields if name != "notices"}
    fields["table"] = PseudoLabelTable(table, len(table))
    fields["summary"] = labels.summary.model_copy(update={"reasons": reason_counts(table)})
    return Labels(**fields)


def by_class(classes: list[str], values: Iterable[Value]) -> dict[str, Value]:
    return dict(zip(classes, values, strict=True))
