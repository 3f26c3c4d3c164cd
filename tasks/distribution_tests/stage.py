"""Stage 4, distribution tests: score the rows, and compare the labelled with the unlabelled."""

from dataclasses import dataclass, replace

from tasks.context import Context
from tasks.distribution_tests.drift import Drift, compare_model, detect_drift
from tasks.folds.stage import AfterFoldAllocation
from tasks.folds.teaching import choose_taught
from tasks.review.stored_check import held_check
from tasks.scores.ensemble import Ensemble, Scores
from tasks.scores.input_digests import input_digests


@dataclass(frozen=True)
class AfterDistributionTests(AfterFoldAllocation):
    # Both are None if the settings ask for folds alone.
    scores: Scores | None
    # This is usually None with `labels.max_error`.
    drift: Drift | None


def run_distribution_tests(
    context: Context, earlier: AfterFoldAllocation
) -> AfterDistributionTests:
    settings = earlier.settings
    check = None
    if settings.labels.max_error:
        digests = input_digests(context.run, settings)
        check = held_check(context, settings, earlier.rows, earlier.labels, earlier.images, digests)
    earlier = replace(earlier, taught=choose_taught(context.run, earlier, check))
    # Votes and our own models are fitted on the folds, so only now can every scorer give scores.
    scores = earlier.kind.score(context, earlier)
    drift = None
    # The bound of `labels.max_error` holds under any shift, so it needs no test.
    if scores and (not check or settings.drift.fail_above):
        drift = earlier.kind.test_distributions(context, earlier, scores)
    return AfterDistributionTests(**vars(earlier), scores=scores, drift=drift)


def compare_class_scores(context: Context, earlier: AfterFoldAllocation, scores: Ensemble) -> Drift:
    """The tests for any kind of label whose models score each class on each row."""
    settings = earlier.settings
    comparisons = context.run.map(compare_model, scores.by_name, scores.coverage)
    ranks = bool(settings.scores and settings.scores.kind == "rank")
    return context.run(
        detect_drift, comparisons, scores, earlier.rows, earlier.folds, settings.drift, ranks
    )
