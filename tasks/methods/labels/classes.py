"""From the models' scores to one candidate class for each row."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from tasks.methods.adjusted_rows import ClassProbabilities
from tasks.methods.confidences import ConfidentVotes, Slopes
from tasks.methods.labels.adjusting import Adjustment, adjust_out_of_fold
from tasks.methods.labels.candidates import (
    Candidates,
    ClassCandidateSet,
    KnownCandidates,
    wrong_share,
)
from tasks.methods.labels.evidence import Evidence, NewRows
from tasks.methods.labels.prevalence import estimate_prevalence, prevalence_changed
from tasks.methods.labels.shift import FULL_MARGIN, NO_SHIFT, Shift
from tasks.methods.labels.stacking import fit_stack
from tasks.methods.shared_rows import Index


@dataclass(frozen=True)
class CalibratedProbabilities:
    """Probabilities, as rows by classes: out of fold for the evidence, and for the new rows."""

    evidence: Evidence
    new: NewRows
    labelled_p: ClassProbabilities
    unlabelled_p: ClassProbabilities
    # Each class's share of the labelled rows.
    labelled_prevalence: np.ndarray
    # Each class's estimated share of the new rows.
    new_prevalence: np.ndarray
    # True for each class whose share differs between the two.
    changed_prevalence: np.ndarray

    @staticmethod
    def of(
        evidence: Evidence,
        new: NewRows,
        usable: np.ndarray,
        votes: tuple[ConfidentVotes, ConfidentVotes] | None = None,
    ) -> "CalibratedProbabilities":
        """Fit the calibration that combines the models, and apply it.

        `usable` (models, scored classes) is true for the scores to use. If voters give confidences,
        `votes` holds those on the evidence and those on the new rows.
        """
        stack, out_of_fold = fit_stack(evidence, usable)
        p = stack.predict(new.scores, len(new.unit))
        truth = evidence.truth
        counts = np.maximum(np.bincount(truth, minlength=evidence.classes), 0.5)
        prevalence = counts / counts.sum()
        new_prevalence = estimate_prevalence(p, prevalence)
        changed = prevalence_changed(out_of_fold, p, prevalence, new_prevalence)
        calibrated = CalibratedProbabilities(
            evidence, new, out_of_fold, p, prevalence, new_prevalence, changed
        )
        if not votes or not Slopes.fit(votes[0], truth).any_clear():
            return calibrated
        known_votes, new_votes = votes
        folds = evidence.even_folds(usable.max(axis=1))
        return replace(
            calibrated,
            labelled_p=adjust_out_of_fold(out_of_fold, known_votes, truth, folds),
            unlabelled_p=Adjustment.fit(out_of_fold, known_votes, truth).apply(p, new_votes),
        )

    def rows_that_count(self, unseen_share: float) -> Index:
        """The labelled rows whose record holds for the new rows that may get a label.

        `unseen_share` of the new rows were set aside, since their votes name a class that no
        labelled row has. Rows of such a class stay only where the voters are wrong about them.
        So that share of the right labelled rows is left out too, evenly over the classes and
        probabilities, while all the wrong ones count.
        """
        if not unseen_share:
            return slice(None)
        truth = self.evidence.truth
        right = np.flatnonzero(self.labelled_p.row_argmax() == truth)
        right = right[np.lexsort([self.labelled_p.row_max()[right], truth[right]])]
        places = (np.arange(int(unseen_share * len(right))) + 0.5) / unseen_share
        return np.delete(np.arange(len(truth)), right[places.astype(int)])

    def candidate_set(
        self, shift: Shift = NO_SHIFT, rows: Index = slice(None)
    ) -> ClassCandidateSet:
        """The likeliest class of these labelled `rows` and of each eligible new row."""
        # A change in a class's odds moves the odds of its precision by as much.
        odds_change = special.logit(self.new_prevalence.clip(1e-6, 1 - 1e-6)) - special.logit(
            self.labelled_prevalence
        )
        margins = np.maximum(
            shift.margin, np.abs(odds_change).clip(max=FULL_MARGIN) * self.changed_prevalence
        )
        truth = self.evidence.truth[rows]
        known = self.labelled_p.take(rows)
        new = self.unlabelled_p.take(self.new.eligible)
        likeliest = known.row_argmax()
        return ClassCandidateSet(
            known=KnownCandidates(
                likeliest, known.row_max(), self.evidence.unit[rows], likeliest == truth
            ),
            new=Candidates(new.row_argmax(), new.row_max(), self.new.unit[self.new.eligible]),
            margins=margins,
            novel_share=shift.novel_share,
            truth=truth,
            known_p=known,
            new_p=new,
            new_prevalence=self.new_prevalence,
            expected_wrong_share=wrong_share(self.unlabelled_p.row_max()),
        )
