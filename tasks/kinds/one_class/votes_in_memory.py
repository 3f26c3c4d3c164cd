"""Labels from frames of votes, by the pipeline's labeller."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks import progress
from tasks.data_frames import as_pandas
from tasks.formats.text import TEXT, name_of
from tasks.kinds.one_class.arrays import AlignedScores, coded_classes
from tasks.kinds.one_class.in_memory import FOLDS, label_rule_for, label_scores
from tasks.methods.labels.shift import NO_SHIFT
from tasks.methods.voting import METHODS
from tasks.problems import DataError, a_few
from tasks.pseudo_labels.in_memory import PseudoLabels, label_settings
from tasks.scorers.votes.casting import gather_votes
from tasks.scorers.votes.certainty import judge_confidences
from tasks.scorers.votes.choosing import Gold
from tasks.scorers.votes.counting import count_votes
from tasks.scorers.votes.mentions import ClassNames
from tasks.scorers.votes.redealing import (
    GoldRows,
    affordable_deals,
    ballots_as_read,
    redealt_scores,
)
from tasks.scorers.votes.scoring import support_by_side
from tasks.scores.arrays import unit_codes
from tasks.scores.screening import Screening
from tasks.settings.sections import Dialect


@progress.shown("label_from_votes")
def label_from_votes(
    gold_votes: Any,
    y: Any,
    votes: Any,
    precision: float | Mapping[Any, float] = 0.95,
    scope: Literal["class", "all"] | None = None,
    groups: Any = None,
    *,
    test_groups: Any = None,
    gold_confidences: Any = None,
    confidences: Any = None,
    classes: Sequence[Any] = (),
) -> PseudoLabels:
    """Label the rows of `votes` that meet a precision target, and say how many will be wrong.

    Both frames have a column for each voter. `gold_votes` holds the rows whose classes are `y`.
    A cell is a class, an answer that names one, or empty. `summary["voters"]` ranks the voters.

    `gold_confidences` and `confidences` have the same rows, and a column of numbers for any of the
    voters. With them, rows may also get those of `classes` that `y` lacks.
    """
    y = as_pandas(y)
    all_classes, truth = coded_classes(y)
    gold = pd.DataFrame(as_pandas(gold_votes))
    new = pd.DataFrame(as_pandas(votes))
    _require_alike(gold, y, new)
    confidence = _confidences(gold, new, gold_confidences, confidences)
    unseen = [name for name in dict.fromkeys(classes) if name not in set(all_classes)]
    if unseen and confidence is None:
        raise DataError(f"y has no row of {a_few(unseen)}. Such classes need confidences.")
    if unseen:
        all_classes = np.array([*all_classes, *unseen], object)
    size = len(gold)
    rows = np.arange(size + len(new))
    unit = unit_codes(groups, size, "groups")
    fold = _folds(truth, unit)
    seen = [np.append(np.flatnonzero(fold != k), rows[size:]) for k in np.unique(fold)]

    names = ClassNames([name_of(str(name)) for name in all_classes])
    batches = ((_cells(gold[name], new[name]), rows, voter) for voter, name in enumerate(gold))
    cast = gather_votes(batches, list(map(str, gold)), names, Dialect().missing)
    known = Gold(np.append(truth, np.full(len(new), -1)), len(all_classes))
    count = count_votes(cast, names, known, seen, rows, size, saw_all=True)
    ballots = ballots_as_read(count.poll, fold)
    gold_rows = GoldRows(rows[:size], truth, unit)
    deals = max(affordable_deals(count.poll, size), 1)
    fits = [redealt_scores(method, ballots, gold_rows, rows[size:], deals) for method in METHODS]
    labelled_scores = [fit.take(slice(size)) for fit in fits]
    scores = [fit.take(slice(size, None)) for fit in fits]
    scored = AlignedScores(all_classes, truth, list(METHODS), labelled_scores, scores)
    rule = label_rule_for(scored, label_settings(precision, scope), from_votes=True)
    voters = count.voters
    notices = count.notices
    confident = None
    shift = NO_SHIFT
    if confidence is not None:
        poll = count.poll
        by_vote = confidence[cast.row, cast.voter[cast.response]]
        judged = judge_confidences(poll, by_vote, known.truth, unit, cast.voter_names)
        confident = poll.confident_votes(poll.labels_as_read(fold), judged.certainty)
        voters = voters.join(judged.by_voter)
        notices = notices + judged.notices
        shift = judged.shift
    result = label_scores(
        scored,
        rule,
        groups,
        test_groups,
        Screening(notices=notices),
        excluded=count.unseen,
        support=support_by_side(count.poll, fold, rows[size:], count.unseen),
        votes=confident,
        confidence_shift=shift,
    )
    result.summary["voters"] = voters.astype(object).where(voters.notna(), None).to_dict("records")
    return result


def _confidences(
    gold: pd.DataFrame, new: pd.DataFrame, gold_confidences: Any, confidences: Any
) -> np.ndarray | None:
    """The gold rows and then the new ones, by voters. It is NaN where none is given."""
    if gold_confidences is None and confidences is None:
        return None
    if gold_confidences is None or confidences is None:
        raise DataError("Give both gold_confidences and confidences, or neither.")
    sides = [
        _beside_votes(pd.DataFrame(as_pandas(gold_confidences)), gold, "gold_confidences"),
        _beside_votes(pd.DataFrame(as_pandas(confidences)), new[gold.columns], "confidences"),
    ]
    return np.vstack(sides)


def _beside_votes(confidences: pd.DataFrame, votes: pd.DataFrame, what: str) -> np.ndarray:
    if len(confidences) != len(votes):
        raise DataError(f"{what} has {len(confidences):,} rows, but its votes have {len(votes):,}.")
    if _is_reordered(confidences.index, votes.index):
        raise DataError(f"{what} has its votes' index in another order.")
    # With a single voter, the column's name does not matter.
    if len(confidences.columns) == len(votes.columns) == 1:
        confidences = confidences.set_axis(votes.columns, axis=1)
    if not (set(confidences) <= set(votes) and confidences.columns.is_unique):
        raise DataError(
            f"{what} has the columns {a_few(confidences, 10)}, but the voters are "
            f"{a_few(votes, 10)}. Name each column after its voter."
        )
    try:
        return confidences.reindex(columns=votes.columns).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"{what} must hold numbers: {error}.") from None


def _is_reordered(index: pd.Index, other: pd.Index) -> bool:
    # A default index says nothing of which row is which.
    has_own_index = not index.equals(pd.RangeIndex(len(index)))
    return has_own_index and not index.equals(other) and set(index) == set(other)


def _cells(*columns: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(column.astype("string"), TEXT) for column in columns])


def _require_alike(gold: pd.DataFrame, y: Any, new: pd.DataFrame) -> None:
    if len(gold) != len(y):
        raise DataError(f"gold_votes has {len(gold):,} rows, but y has {len(y):,}.")
    if gold.empty or new.empty:
        raise DataError("gold_votes and votes each need a row and a voter.")
    if set(gold) != set(new) or not (gold.columns.is_unique and new.columns.is_unique):
        raise DataError(
            f"gold_votes has the voters {a_few(gold, 10)}, but votes has {a_few(new, 10)}. "
            "Each needs one column in both."
        )
    if isinstance(y, pd.Series) and _is_reordered(gold.index, y.index):
        raise DataError("gold_votes has y's index in another order. Use gold_votes.loc[y.index].")


def _folds(truth: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Deal the units out class by class, so that every fit sees every class."""
    _, first, index = np.unique(unit, return_index=True, return_inverse=True)
    turn = np.argsort(np.argsort(truth[first], kind="stable"))
    return turn[index] % FOLDS
