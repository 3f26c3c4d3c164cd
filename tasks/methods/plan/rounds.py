"""The rounds before the check, in which the models learn from the answers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tasks.methods.plan.cost import cheapest_check

# The first answers are to random rows.
FIRST_SAMPLE = 60
LEAST_ROUND = 30
# A round grows the answers by a share between these two, by how many are still expected.
LEAST_GROWTH = 0.15
MOST_GROWTH = 0.3
ROUNDS_AHEAD = 6
# While the answers still expected are this many times those given, a round doubles them.
FAR_FROM_END = 40
FAR_GROWTH = 1.0
# Learning ends once the doubtful rows fit in this many rounds.
ROUNDS_LEFT = 2
# The first sample alone may hold no error, so this many close calls are asked in any case, or this
# share of the rows if that is fewer.
LEAST_CLOSE_CALLS = 55
CLOSE_CALL_SHARE = 0.06
# One row in this many is random, until there are MOST_RANDOM. They are mostly wasted answers.
RANDOM_EVERY = 10
MOST_RANDOM = 300
# Calibrated on close calls alone, the models make about this share of the errors that they expect.
CLOSE_CALL_FACTOR = 0.6
# The random answers' errors are weighed against that, as if it rested on this many errors.
PRIOR_ERRORS = 5
# Classes rarer than this many times the allowed error may lose under a fifth of their rows.
RARE_BELOW = 2
# The rounds aim lower, since they stop at the first estimate that is low enough, perhaps by luck.
RARE_LOSS = 0.17
# The chance of giving up a job that could just have been finished.
GIVING_UP_RISK = 0.001
# Where all answers are of one class, the search for another ends after this many divided by the
# allowed error. The others are then very unlikely to be common enough to fail the check.
ONE_CLASS_ERRORS = 10


@dataclass(frozen=True)
class Doubts:
    """For each row without an answer, what the models expect of its likeliest class."""

    # The chance that it is wrong; 1 for a row that has no scores.
    error: np.ndarray
    # Its lead over the next class.
    margin: np.ndarray
    # The chance that the row is of another class, and that this is a rare one.
    rare_miss: np.ndarray
    # Equal for rows that would teach the same, such as copies.
    unit: np.ndarray
    # The row's place in a random order, from 0 to 1.
    lot: np.ndarray


@dataclass(frozen=True)
class Round:
    random: np.ndarray
    uncertain: np.ndarray


def rescaled(
    error: np.ndarray, expected: np.ndarray, was_wrong: np.ndarray, answers: int
) -> np.ndarray:
    """Correct `error` by the random answers, whose out-of-fold chance of error was `expected`.

    The models are calibrated on all `answers`, and close calls make them look worse than they are.
    Only random rows that are as sure as those still open count, since others would have been asked.
    """
    chosen_share = 1 - len(expected) / max(answers, len(expected), 1)
    prior_factor = CLOSE_CALL_FACTOR**chosen_share
    alike = expected <= np.quantile(error, 0.9)
    errors = was_wrong[alike].sum() + PRIOR_ERRORS * prior_factor
    factor = errors / (expected[alike].sum() + PRIOR_ERRORS)
    return factor * error / (1 + (factor - 1) * error)


def rare_classes(class_sizes: np.ndarray, max_error: float) -> np.ndarray:
    """True for the classes that the bound alone would let a common one swallow."""
    return class_sizes < RARE_BELOW * max_error * class_sizes.sum()


def rows_that_save_rare_classes(rare_miss: np.ndarray, rare_rows: float) -> np.ndarray:
    """The fewest rows after whose answers the `rare_rows` are expected to lose few enough."""
    order = np.argsort(-rare_miss, kind="stable")
    lost_without = np.cumsum(rare_miss[order][::-1])[::-1]
    return order[(lost_without >= RARE_LOSS * rare_rows) & (lost_without > 0)]


def is_out_of_reach(rows: int, budget: int, random_answers: int, unknown: int) -> bool:
    """Whether the random answers, of which `unknown` can't tell, show over `budget` such rows."""
    if unknown * rows <= budget * random_answers:
        return False
    from scipy.stats import hypergeom

    return bool(hypergeom.sf(unknown - 1, rows, budget, random_answers) < GIVING_UP_RISK)


def enough_of_one_class(max_error: float) -> int:
    """After this many random answers of one class and none of another, no model is waited for."""
    return max(MOST_RANDOM, round(ONE_CLASS_ERRORS / max_error))


def next_round(
    doubts: Doubts, budget: int, rare_rows: float, answers: int, random_answers: int
) -> Round | None:
    """The rows to ask about next, or None once it is time for the check.

    `budget` is how many labels may end wrong, and `rare_rows` the rare classes' expected size.
    """
    by_lot = np.argsort(doubts.lot)
    if not len(by_lot):
        return None
    if random_answers < FIRST_SAMPLE:
        return Round(by_lot[: FIRST_SAMPLE - random_answers], by_lot[:0])
    doubtful = cheapest_check(np.sort(doubts.error), budget).doubtful
    for_rare = rows_that_save_rare_classes(doubts.rare_miss, rare_rows)
    usual_size = max(LEAST_ROUND, LEAST_GROWTH * answers)
    least_close_calls = min(LEAST_CLOSE_CALLS, int(CLOSE_CALL_SHARE * len(by_lot)))
    is_learning = doubtful > ROUNDS_LEFT * usual_size
    by_margin = np.lexsort([doubts.lot, doubts.margin])
    if not is_learning and not len(for_rare):
        if answers - random_answers >= least_close_calls:
            return None
        return Round(by_lot[:0], by_margin[: min(least_close_calls, LEAST_ROUND)])

    needed = max(doubtful, len(for_rare))
    growth = FAR_GROWTH if needed > FAR_FROM_END * answers else MOST_GROWTH
    size = int(max(usual_size, min(needed / ROUNDS_AHEAD, growth * answers)))
    random = by_lot[: np.clip(MOST_RANDOM - random_answers, 0, size // RANDOM_EVERY)]
    wanted = for_rare[: size // 2 if is_learning else size]
    if is_learning:
        wanted = np.append(wanted, by_margin)
    elif len(wanted) < LEAST_ROUND:
        wanted = np.argsort(-doubts.rare_miss, kind="stable")[:LEAST_ROUND]
    wanted = pd.unique(wanted[~np.isin(wanted, random)])
    return Round(random, _one_of_each_unit_first(wanted[: 2 * size], doubts.unit)[:size])


def _one_of_each_unit_first(rows: np.ndarray, unit: np.ndarray) -> np.ndarray:
    is_repeat = pd.Series(unit[rows]).duplicated().to_numpy()
    return rows[np.argsort(is_repeat, kind="stable")]
