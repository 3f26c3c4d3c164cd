"""The cutoff rule: a row gets a class if enough models score it at or above their cutoffs.

It is applied even when the precision rule decides, so that the report can compare the two.
"""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tasks.cutoff_regression.regression import Regression
from tasks.cutoffs.fitting import Cutoffs
from tasks.engine.tables import Column, Table
from tasks.folds.evidence import fold_evidence
from tasks.folds.result import Folds
from tasks.kinds.one_class.proposing import StoredClassCandidates
from tasks.methods.labels.cutoff_rule import (
    count_passes,
    cutoff_rule_estimates,
    held_out_passes,
    labels_by_agreement,
)
from tasks.methods.labels.decision import LabelRule, under_shift
from tasks.methods.labels.model_cutoffs import FittedCutoffs, regress
from tasks.methods.labels.precision import combined
from tasks.pseudo_labels.candidates import AssignedLabels, CutoffRuleLabels
from tasks.scores.ensemble import Ensemble


class PassCounts(Table):
    """Each unlabelled row."""

    name = "votes"
    passes = Column(
        pa.int16(), "models that pass for its top class (of two, the positive); null if unscored"
    )


class WithCutoffRule(StoredClassCandidates):
    counts: PassCounts | None = None
    # On how many rows 0, 1, 2, ... models pass their cutoffs.
    rows_by_passes: list[int] = []  # noqa: RUF012


def apply_cutoff_rule(
    candidates: StoredClassCandidates,
    scores: Ensemble,
    folds: Folds,
    cutoffs: Cutoffs,
    regression: Regression,
    rule: LabelRule,
) -> WithCutoffRule:
    """`candidates`, with the labels that the cutoff rule would give.

    For one fold's labels, the cutoffs are fitted again without that fold, so that it can't leak.
    """
    # The notices were reported with `candidates`, and must not be repeated.
    fields: dict[str, Any] = dict(candidates) | {"notices": []}
    if not len(candidates.known.label):
        return WithCutoffRule(**fields)
    evidence = fold_evidence(scores, folds, candidates.fold)
    scored = scores.coverage.unlabelled.scored
    new_scores = partial(scores.unlabelled, fold=candidates.fold)
    if candidates.fold is None:
        usable = cutoffs.usable()
        fitted = regression.cutoffs()
    else:
        refitted = FittedCutoffs.fit(evidence, new_scores, scores.believed, rule.grid)
        usable = refitted.usable
        fitted = regress(evidence, refitted, rule.regression, rule.grid)
    passes = count_passes(map(new_scores, range(len(usable))), fitted.unlabelled, usable)
    label = labels_by_agreement(passes, usable, rule.agreement)[
        candidates.exclusion.reason[scored] < 0
    ]
    known = labels_by_agreement(
        held_out_passes(evidence, fitted.by_fold, usable), usable, rule.agreement
    )

    candidate_set = candidates.candidate_set()
    # The answered sample follows the labelled rows. It has no held-out cutoffs, so it is left out.
    known = np.append(known, -1).take(candidates.truth.place, mode="clip")
    estimates = cutoff_rule_estimates(candidate_set, known, label)
    # Widens the intervals for the drift between the labelled and the unlabelled scores.
    estimates, overall = under_shift(estimates, combined(estimates), candidate_set)
    # Where the label is -1, this picks the last class's probability, which nothing uses.
    given = AssignedLabels({"label": label, "p": candidate_set.new_p.cells(label)})
    fields["cutoff_rule"] = CutoffRuleLabels(given=given, estimates=estimates, overall=overall)
    most_passes = np.zeros(len(scored), np.int16)
    most_passes[scored] = passes.row_max()
    return WithCutoffRule(
        **fields,
        counts=PassCounts({"passes": pa.array(most_passes, mask=~scored)}),
        rows_by_passes=np.bincount(
            most_passes[scored], minlength=usable.sum(axis=0).max() + 1
        ).tolist(),
    )
