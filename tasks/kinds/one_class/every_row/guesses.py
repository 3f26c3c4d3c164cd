"""Each row's likeliest class, and how doubtful it is."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tasks.duplicates.result import Duplicates
from tasks.kinds.one_class.calibrating import Calibrated
from tasks.kinds.one_class.every_row.job import Job, Progress
from tasks.methods.adjusted_rows import ClassProbabilities
from tasks.methods.plan import rounds
from tasks.rows import Rows


@dataclass(frozen=True)
class Guesses:
    """For each row of the job. The fields mean what those of `rounds.Doubts` do."""

    label: np.ndarray
    error: np.ndarray
    margin: np.ndarray
    rare_miss: np.ndarray
    unit: np.ndarray
    lot: np.ndarray
    # The expected number of rows of the rare classes.
    rare_rows: float = 0.0

    def doubts(self, chosen: np.ndarray) -> rounds.Doubts:
        fields = self.error, self.margin, self.rare_miss, self.unit, self.lot
        return rounds.Doubts(*(values[chosen] for values in fields))


def blind_guesses(job: Job, progress: Progress) -> Guesses:
    """Without models: the commonest answer, in which nothing is trusted."""
    commonest = np.bincount(progress.answer[progress.answer >= 0], minlength=1).argmax()
    size = job.size
    label = np.full(size, commonest)
    return Guesses(
        label, np.ones(size), np.zeros(size), np.zeros(size), np.arange(size), job.table.lot
    )


def one_class_guesses(job: Job, progress: Progress) -> Guesses:
    """Without models: the commonest answer, trusted as far as the random answers bear it out."""
    blind = blind_guesses(job, progress)
    random = progress.random_rows(job.table.lot)
    wrong = np.sum(progress.answer[random] != blind.label[random])
    return replace(blind, error=np.full(job.size, (wrong + 1) / (len(random) + 2)))


def model_guesses(
    job: Job, progress: Progress, calibrated: Calibrated, given: np.ndarray, max_error: float
) -> Guesses:
    """`given` holds every row's given class, or -1."""
    blind = blind_guesses(job, progress)
    first_sample = job.table.row[: job.on_labelled_side]
    p = calibrated.p.read()
    sizes = _expected_sizes(p, progress, job.on_labelled_side)
    is_rare = rounds.rare_classes(sizes, max_error)
    if np.sum(~progress.is_open) >= rounds.MOST_RANDOM:
        # A listed class may have no rows at all. To search on for it would ask about every row.
        is_rare &= np.isin(np.arange(len(sizes)), np.union1d(given, progress.answer))
    parts = calibrated.labelled_p.read().take(first_sample), p
    label, best, second, rare = np.concatenate([_figures(part, is_rare) for part in parts]).T
    is_scored = ~np.isnan(best)
    label = np.where(is_scored, label, blind.label).astype(int)
    error = np.where(is_scored, 1 - best, 1).clip(0, 1)

    return replace(
        blind,
        label=label,
        error=_corrected(error, label, is_scored, job, progress),
        margin=np.nan_to_num(best - second),
        rare_miss=np.nan_to_num(rare - best * is_rare[label]).clip(0),
        rare_rows=float(sizes[is_rare].sum()),
    )


def _corrected(
    error: np.ndarray, label: np.ndarray, is_scored: np.ndarray, job: Job, progress: Progress
) -> np.ndarray:
    """Correct the open rows' chance of error by the random answers."""
    random = progress.random_rows(job.table.lot)
    told = random[progress.is_told[random] & is_scored[random]]
    is_open = progress.is_open
    if not is_open.any():
        return error
    was_wrong = progress.answer[told] != label[told]
    rescaled = rounds.rescaled(error[is_open], error[told], was_wrong, int(progress.is_told.sum()))
    # The check counts "can't tell" as wrong, so its sample must have room for such answers.
    sure = random[error[random] <= np.median(error[is_open])]
    unknown_share = progress.is_unknown[sure].sum() / max(len(sure), 1)
    corrected = error.copy()
    corrected[is_open] = rescaled + unknown_share * (1 - rescaled)
    return corrected.clip(0, 1)


def _expected_sizes(p: ClassProbabilities, progress: Progress, skipped: int) -> np.ndarray:
    """Each class's answered rows, and its expected rows among the others."""
    untold = p.take(np.flatnonzero(~progress.is_told[skipped:]))
    expected = np.array([np.nansum(column) for column in untold.columns()])
    return expected + np.bincount(progress.answer[progress.answer >= 0], minlength=len(expected))


def _figures(p: ClassProbabilities, is_rare: np.ndarray) -> np.ndarray:
    """Each row's likeliest class, its two highest probabilities, and that of any rare class."""

    def figures(block: np.ndarray) -> np.ndarray:
        label = block.argmax(axis=1)
        best = block[np.arange(len(block)), label]
        is_other = np.arange(block.shape[1]) != label[:, None]
        second = block.max(axis=1, where=is_other, initial=0)
        return np.column_stack([label, best, second, block @ is_rare.astype(float)])

    return p.map(figures).dense()


def with_copies(
    guesses: Guesses, job: Job, known: np.ndarray, rows: Rows, duplicates: Duplicates
) -> Guesses:
    """A copy of a row whose class is `known` gets that class. It is still checked.

    Copies that are not exact duplicates are trusted as far as the known ones agree.
    """
    row = job.table.row
    cluster = duplicates.cluster_key(rows)
    exact = np.full(rows.total, -1)
    exact[duplicates.table.row] = duplicates.table.exact
    for key, error in ((cluster, _disagreement(cluster, known)), (exact, 0.0)):
        copied = _agreed_classes(key, known)[row]
        is_copied = (copied >= 0) & (error <= guesses.error)
        guesses = replace(
            guesses,
            label=np.where(is_copied, copied, guesses.label),
            error=np.where(is_copied, error, guesses.error),
            margin=np.where(is_copied, 1 - 2 * error, guesses.margin),
            rare_miss=np.where(is_copied, np.minimum(error, guesses.rare_miss), guesses.rare_miss),
        )
    return replace(guesses, unit=np.where(cluster[row] >= 0, job.size + cluster[row], guesses.unit))


def _agreed_classes(key: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each row, the one class of the known rows with its key, or -1."""
    agreed = np.full(len(key), -1)
    has_key = key >= 0
    classes = pd.Series(known[has_key]).where(known[has_key] >= 0).groupby(key[has_key])
    agreed[has_key] = classes.transform("min").where(classes.transform("nunique") == 1).fillna(-1)
    return agreed


def _disagreement(cluster: np.ndarray, known: np.ndarray) -> float:
    """The chance that a copy has another class than its cluster's first. Unseen, it is a half."""
    is_known = (cluster >= 0) & (known >= 0)
    classes = pd.Series(known[is_known])
    by_cluster = classes.groupby(cluster[is_known])
    differing = np.sum(classes != by_cluster.transform("first"))
    return float((differing + 1) / (len(classes) - by_cluster.ngroups + 2))
