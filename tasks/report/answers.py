"""The first screen: what follows the result and the next step."""

from tasks.problems import counted
from tasks.pseudo_labels.wording import LabelWording, has_support
from tasks.report import words
from tasks.report.classes import worst_first
from tasks.report.fold_words import fold_result
from tasks.report.names import class_words
from tasks.review import plan_words
from tasks.summary import LabelSummary, PlanSummary, Summary, TrainingSetCounts
from tasks.words import TextRows, percent


def split_leak(summary: Summary) -> list[str]:
    split = summary.split
    return words.crossing_lines(split, summary.noun) if split and split.crossing else []


def what_else(summary: Summary) -> list[str]:
    noun = summary.noun
    lines = _training_set_lines(summary)
    labels = summary.labels
    if labels and labels.overall.count:
        lines += _weakest_class(labels)
    if summary.trial:
        lines.append(words.trial_verdict(summary.trial))
    if summary.plan:
        lines += _plan_lines(summary.plan, noun) + plan_words.fold_lines(summary)
    if summary.folds and plan_words.has_own_folds(summary) and not words.is_folds_only(summary):
        lines += fold_result(summary.folds, noun)
    if summary.split:
        if not summary.split.crossing:
            lines += words.crossing_lines(summary.split, noun)
        lines += words.test_lines(summary.split, noun)
    return lines


def _plan_lines(plan: PlanSummary, noun: str) -> list[str]:
    """Until the job is done, the next step tells how many answers are left."""
    lines = plan_words.effort(plan) if plan.finished else []
    if plan.phase == "learn":
        lines.append(plan_words.EARLY_ESTIMATES)
    return lines + plan_words.rare_lines(plan, noun)


def _training_set_lines(summary: Summary) -> list[str]:
    counts = summary.training_set
    if not counts or words.is_folds_only(summary):
        return []
    sources = {
        "yours": counts.labelled,
        "newly labelled": counts.pseudo,
        "answered": counts.answered,
    }
    parts = [f"{count:,} {source}" for source, count in sources.items() if count]
    listed = f": {', '.join(parts)}" if counts.pseudo or counts.answered else ""
    return [f"The training set has {counted(sum(sources.values()), summary.noun)}{listed}."]


def answers_by_error(plan: PlanSummary) -> TextRows:
    if plan.finished or not plan.other_errors:
        return []
    left = {other.max_error: other.answers_left for other in plan.other_errors}
    left[plan.max_error] = plan.answers_left
    return [
        {
            "max_error": f"{error:g}" + (" (yours)" if error == plan.max_error else ""),
            "answers left": f"about {count:,}",
        }
        for error, count in sorted(left.items())
    ]


def _weakest_class(labels: LabelSummary) -> list[str]:
    """A target that all classes share can hide a class that is known to be under it."""
    target = labels.overall.target or 0
    for name in worst_first(labels.classes):
        estimate = labels.classes[name]
        if has_support(estimate) and (estimate.high or 0) < target:
            wrong = percent(1 - (estimate.precision or 0), 0)
            return [f"Worst is {class_words(name)}, with about {wrong} wrong."]
    return []


def why_counts_differ(summary: Summary, wording: LabelWording) -> list[str]:
    """Explain why the training set has fewer rows than were labelled, by people or by the run."""
    counts = summary.training_set
    if not counts or not summary.rows:
        return []
    labelled = summary.rows.labelled - plan_words.first_sample_size(summary)
    given = _labelled_rows_left_out(summary, labelled, counts)
    return given + _pseudo_labels_left_out(summary, counts, wording)


def _labelled_rows_left_out(
    summary: Summary, labelled: int, counts: TrainingSetCounts
) -> list[str]:
    left_out = labelled - counts.labelled
    if left_out <= 0:
        return []
    test = summary.split.test if summary.split else 0
    tied = summary.split.tied_to_test if summary.split else 0
    copies = min(summary.duplicates.dropped if summary.duplicates else 0, left_out - test - tied)
    causes = {
        "as your test part": test,
        "as tied to it" if test else "as tied to your test part": tied,
        "as duplicates": copies,
        "as their images are unusable": left_out - test - tied - copies,
    }
    listed = " and ".join(f"{count:,} {why}" for why, count in causes.items() if count)
    return [
        f"Of {counted(labelled, f'labelled {summary.noun}')}, the training set "
        f"has {counts.labelled:,}. Left out: {listed}."
    ]


def _pseudo_labels_left_out(
    summary: Summary, counts: TrainingSetCounts, wording: LabelWording
) -> list[str]:
    labels = summary.labels
    lines = wording.not_trained_on(labels) if labels else []
    usable = wording.training_rows(labels) if labels else 0
    noun = wording.training_noun
    hurt = labels and labels.reasons.get("hurt-in-trial")
    if hurt:
        lines.append(
            f"The training set has none of the {counted(hurt, noun)}, as they hurt in the trial."
        )
    elif counts.tied_to_test:
        tied_rows = counted(counts.tied_to_test, f"new {summary.noun}")
        lines.append(f"The training set leaves out {tied_rows} tied to your test part.")
    if not hurt and usable > counts.pseudo + counts.tied_to_test:
        lines.append(
            f"Of {counted(usable, noun)}, the training set has {counts.pseudo:,}: exact copies "
            f"among the unlabelled {summary.noun}s each get a label, but are used once."
        )
    return lines
