"""Each unlabelled row's probabilities, and its likeliest class as its candidate."""

from functools import partial

import numpy as np

from tasks.cutoffs.fitting import Cutoffs
from tasks.distribution_tests.drift import Drift
from tasks.duplicates.result import Duplicates
from tasks.engine.tables import CODE, Column, Table
from tasks.folds.evidence import (
    fold_evidence,
    fold_evidence_places,
    new_units,
    taught_evidence,
    with_taught_rows,
)
from tasks.folds.result import Folds
from tasks.folds.taught import Taught
from tasks.methods.adjusted_rows import ClassProbabilities
from tasks.methods.confidences import ConfidentVotes
from tasks.methods.labels.candidates import Candidates, ClassCandidateSet, KnownCandidates
from tasks.methods.labels.classes import CalibratedProbabilities
from tasks.methods.labels.evidence import Evidence, NewRows
from tasks.methods.labels.model_cutoffs import usable_scores
from tasks.methods.shared_rows import SharedRows
from tasks.pseudo_labels.candidates import (
    EXCLUSION_REASONS,
    ExclusionTable,
    StoredCandidates,
    find_exclusion_reasons,
    stored,
)
from tasks.pseudo_labels.deciding import LabelAssignment, by_class
from tasks.pseudo_labels.findings import prevalence_notices
from tasks.pseudo_labels.probabilities import Probabilities
from tasks.rows import Rows
from tasks.scorers.votes.ballots import ClassVotes
from tasks.scores.ensemble import Ensemble
from tasks.summary import Prevalences


class Truth(Table):
    """Each row of the evidence that counts: labelled ones, and then those of a random sample."""

    name = "truth"
    label = Column(CODE)
    place = Column(CODE, "among all the rows of the evidence")


class StoredClassCandidates(StoredCandidates):
    stage = LabelAssignment.stage
    noun = "row"
    truth: Truth
    known_p: Probabilities
    # The probabilities of every unlabelled row, including the excluded ones.
    p: Probabilities
    new_prevalence: list[float]
    expected_wrong_share: float

    def candidate_set(self) -> ClassCandidateSet:
        return ClassCandidateSet(
            **vars(super().candidate_set()),
            truth=self.truth.label,
            known_p=self.known_p.read(),
            new_p=self.p.read().take(self.new.row),
            new_prevalence=np.array(self.new_prevalence),
            expected_wrong_share=self.expected_wrong_share,
        )


def propose_classes(
    fold: int | None,
    rows: Rows,
    duplicates: Duplicates,
    scores: Ensemble,
    folds: Folds,
    cutoffs: Cutoffs,
    drift: Drift,
    votes: ClassVotes | None,
    taught: Taught | None,
) -> StoredClassCandidates:
    """Calibrate the scores, and make each row's likeliest class its candidate.

    With a `fold`, it uses only that fold's models, and leaves out the fold's labelled rows.
    `votes` is given only if they come with confidences.
    """
    of_labelled_rows = fold_evidence(scores, folds, fold)
    evidence = with_taught_rows(of_labelled_rows, scores, taught, fold)
    exclusion_reason = find_exclusion_reasons(rows, duplicates, scores.coverage, folds, fold)
    scored = scores.coverage.unlabelled.scored
    names = scores.coverage.classes
    p: ClassProbabilities = SharedRows.repeated(np.full(len(names), np.nan), len(exclusion_reason))
    if fold is not None and folds.in_time and _has_too_few_rows(evidence):
        exclusion_reason[exclusion_reason < 0] = EXCLUSION_REASONS.index("withheld")
        candidate_set = _no_candidates(len(names))
        calibrated = None
        place = np.empty(0, int)
    else:
        unit = new_units(rows, folds)[scored]
        new = NewRows(partial(scores.unlabelled, fold=fold), exclusion_reason[scored] < 0, unit)
        if fold is None and evidence is of_labelled_rows:
            usable = cutoffs.usable()
        else:
            usable = usable_scores(evidence, new.scores, scores.believed)
        confident = confident_votes(votes, rows, scores, folds, taught, fold) if votes else None
        calibrated = CalibratedProbabilities.of(evidence, new, usable, confident)
        counting = calibrated.rows_that_count(_share_unseen_by_votes(scores))
        candidate_set = calibrated.candidate_set(drift.shift, counting)
        place = np.arange(len(evidence.truth))[counting]
        p = calibrated.unlabelled_p.with_gaps(scored)

    shares = None
    notices = []
    if calibrated and fold is None and not drift.hidden:
        shares = Prevalences(
            labelled=by_class(names, calibrated.labelled_prevalence),
            unlabelled=by_class(names, calibrated.new_prevalence),
        )
        notices = prevalence_notices(calibrated, names)
    known_table, new_table = stored(candidate_set, np.flatnonzero(exclusion_reason < 0))
    return StoredClassCandidates(
        fold=fold,
        known=known_table,
        new=new_table,
        exclusion=ExclusionTable({"reason": exclusion_reason}),
        margins=candidate_set.margins.tolist(),
        novel_share=candidate_set.novel_share,
        classes=names,
        models=len(scores.models),
        per_fold=scores.coverage.per_fold,
        shares=shares,
        prevalence_changed=bool(notices),
        truth=Truth({"label": candidate_set.truth, "place": place}),
        known_p=Probabilities.of(candidate_set.known_p),
        p=Probabilities.of(p),
        new_prevalence=candidate_set.new_prevalence.tolist(),
        expected_wrong_share=candidate_set.expected_wrong_share,
        notices=notices,
    )


def confident_votes(
    votes: ClassVotes,
    rows: Rows,
    scores: Ensemble,
    folds: Folds,
    taught: Taught | None,
    fold: int | None,
) -> tuple[ConfidentVotes, ConfidentVotes]:
    """The votes on the evidence, and those on the unlabelled rows that have scores."""
    poll = votes.poll(rows.total, len(scores.coverage.classes), folds.count)
    label = poll.labels_as_read(folds.labelled.fold, fold)
    confident = poll.confident_votes(label, votes.cast.certainty)
    new = rows.counts.labelled + np.flatnonzero(scores.coverage.unlabelled.scored)
    known = fold_evidence_places(scores, folds, fold)
    if taught:
        answered = taught_evidence(scores, taught, fold).row
        known = np.append(known, rows.counts.labelled + answered)
    return confident.on(known), confident.on(new)


def _share_unseen_by_votes(scores: Ensemble) -> float:
    """The user's models need no such allowance: a slight doubt already sets their row aside."""
    scored = scores.coverage.unlabelled.scored
    marks = [model.unseen.top for model in scores.models if model.ours and model.unseen]
    return float(marks[0][scored].mean()) if marks else 0.0


def _has_too_few_rows(evidence: Evidence) -> bool:
    """An early fold in time may have next to no scored rows before it."""
    return min(len(np.unique(evidence.fold)), len(np.unique(evidence.truth))) < 2


def _no_candidates(classes: int) -> ClassCandidateSet:
    codes = np.empty(0, int)
    p = np.empty(0)
    matrix = SharedRows.of(np.empty((0, classes)))
    known = KnownCandidates(codes, p, codes, p > 0)
    new = Candidates(codes, p, codes)
    return ClassCandidateSet(
        known, new, np.zeros(classes), codes, matrix, matrix, np.zeros(classes), 0
    )
