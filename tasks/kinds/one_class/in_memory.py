"""The labeller of one class a row, on arrays and frames."""

from collections.abc import Collection
from typing import Any

import numpy as np

from tasks.distribution_tests.findings import drift_notices
from tasks.kinds.one_class.arrays import AlignedScores, aligned_scores
from tasks.methods.confidences import ConfidentVotes
from tasks.methods.labels.classes import CalibratedProbabilities
from tasks.methods.labels.decision import LabelRule, decide
from tasks.methods.labels.evidence import Evidence, NewRows, evidence_rows
from tasks.methods.labels.model_cutoffs import usable_scores
from tasks.methods.labels.outlook import outlook
from tasks.methods.labels.screening import screening_rows
from tasks.methods.labels.shift import NO_SHIFT, CandidateScores, Shift, VoterSupport, find_shift
from tasks.methods.shared_rows import index_of, side_by_side
from tasks.methods.voting import UNFITTED
from tasks.problems import DataError, a_few, stop_unless_allowed
from tasks.pseudo_labels.choices import other_choices
from tasks.pseudo_labels.deciding import summarise
from tasks.pseudo_labels.findings import label_notices, prevalence_notices
from tasks.pseudo_labels.in_memory import (
    PseudoLabels,
    left_out_notices,
    summary_with_warnings,
    warning_lines,
)
from tasks.pseudo_labels.label_rule import label_rule_of
from tasks.pseudo_labels.wording import SHARED_TARGET, label_headline, label_rows
from tasks.scores.arrays import unit_codes, units_of_both_sides
from tasks.scores.screening import Screening, screen_models
from tasks.settings.sections import CutoffSettings, LabelSettings

FOLDS = 5


def label_one_class(
    oof: Any,
    y: Any,
    test: Any,
    settings: LabelSettings,
    groups: Any,
    test_groups: Any,
    allow: Collection[str],
) -> PseudoLabels:
    scored = aligned_scores(oof, y, test)
    rule = label_rule_for(scored, settings)
    known_sample, new_sample = (
        screening_rows(np.arange(len(side[0])), scored.width)
        for side in (scored.labelled, scored.new)
    )
    labelled = np.stack([model.at(known_sample) for model in scored.labelled], axis=1)
    new = np.stack([model.at(new_sample) for model in scored.new], axis=1)
    unit = unit_codes(groups, len(scored.truth), "groups")[known_sample]
    screening = screen_models(scored.models, labelled, scored.truth[known_sample], new, allow, unit)
    stop_unless_allowed(screening.notices, allow)
    return label_scores(scored, rule, groups, test_groups, screening)


def label_rule_for(
    scored: AlignedScores, settings: LabelSettings, from_votes: bool = False
) -> LabelRule:
    class_names = list(map(str, scored.classes))
    sizes = np.bincount(scored.truth, minlength=len(scored.classes))
    return label_rule_of(settings, CutoffSettings(), class_names, sizes, from_votes)


def label_scores(
    scored: AlignedScores,
    rule: LabelRule,
    groups: Any,
    test_groups: Any,
    screening: Screening,
    excluded: np.ndarray | bool = False,
    support: tuple[VoterSupport, VoterSupport] | None = None,
    votes: ConfidentVotes | None = None,
    confidence_shift: Shift = NO_SHIFT,
) -> PseudoLabels:
    """Label the new rows, except those `excluded` because their votes name an unseen class.

    For scores from votes, `support` holds the voters' support on the labelled and the new rows.
    If they give confidences, `votes` holds those on the labelled rows and then the new ones.
    """
    classes = scored.classes
    truth = scored.truth
    names = scored.models
    labelled = scored.labelled
    new = scored.new
    class_names = list(map(str, classes))
    new_rows = len(new[0])
    unit, new_unit = units_of_both_sides(groups, test_groups, len(truth), new_rows)
    rows = evidence_rows(np.arange(len(truth)), scored.width, seed=0)
    indices = [index_of(model.index, rows) for model in labelled]
    stacked = side_by_side((model.take(rows) for model in labelled), indices)
    has_unseen_classes = len(np.unique(truth)) < len(classes)
    evidence = Evidence(stacked, truth[rows], unit[rows] % FOLDS, unit[rows], has_unseen_classes)
    eligible = ~np.broadcast_to(excluded, new_rows)
    unlabelled = NewRows(lambda model: new[model], eligible, new_unit)
    believed = np.array([name not in screening.left_out for name in names])
    usable = usable_scores(evidence, unlabelled.scores, believed)
    if not usable.any():
        raise DataError(
            "The scores are constant, inverted or no better than chance. Are oof's rows in the "
            f"order of y, and its columns in the order {a_few(class_names)}?"
        )
    confident = (votes.on(rows), votes.on(np.arange(len(truth), votes.rows))) if votes else None
    calibrated = CalibratedProbabilities.of(evidence, unlabelled, usable, confident)
    compared = [names.index(UNFITTED)] if support else np.flatnonzero(believed).tolist()
    known_support, new_support = support or (None, None)
    shift = find_shift(
        CandidateScores.of_models(lambda model: labelled[model], compared, unit, known_support),
        CandidateScores.of_models(
            lambda model: new[model].take(eligible), compared, new_unit[eligible], new_support
        ),
    ).or_wider([confidence_shift])
    candidate_set = calibrated.candidate_set(shift, calibrated.rows_that_count(1 - eligible.mean()))
    choice = decide(candidate_set, rule)
    labels = summarise(class_names, rule, choice, None, new_rows, len(names))

    notices = [
        *screening.notices,
        *left_out_notices(np.array(names)[~usable.any(axis=1)], screening.left_out),
        *drift_notices(shift.gap, shift.limit),
        *prevalence_notices(calibrated, class_names),
        *label_notices(labels, "row"),
    ]
    summary = summary_with_warnings(labels, notices)
    summary["choices"] = [each.as_json() for each in other_choices(labels, candidate_set, rule)]
    if rule.with_outlook:
        summary["outlook"] = [step.as_json() for step in outlook(candidate_set, rule)]
    lines = [label_headline(choice.overall, new_rows, rule.name)]
    if rule.scope_chosen:
        lines.append(SHARED_TARGET)
    lines += warning_lines(notices)
    given = np.full(new_rows, None, object)
    given[eligible] = np.array([*classes.tolist(), None], object)[choice.labels(candidate_set.new)]
    table = label_rows(labels.classes, choice.overall)
    return PseudoLabels(given, calibrated.unlabelled_p.dense(), classes, summary, lines, table)
