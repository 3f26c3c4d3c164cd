"""A run's summary in plain words and small tables, for the terminal, the page and the UI."""

from tasks.problems import counted
from tasks.pseudo_labels.wording import (
    LabelWording,
    needs_spot_check,
    shared_target_lines,
    spot_check_lines,
)
from tasks.report import choices, classes, voters
from tasks.report.fold_words import fold_notes, fold_result
from tasks.report.names import class_list, fitted
from tasks.review import plan_words
from tasks.summary import (
    FoldTotals,
    LabelSummary,
    SplitSummary,
    Summary,
    TrialComparison,
    TrialSummary,
)
from tasks.words import TextRows, percent, printable

SHOWN_CLASSES = 8


def headlines(summary: Summary, wording: LabelWording) -> list[str]:
    return result_lines(summary, wording) + further_lines(summary, wording)


def is_folds_only(summary: Summary) -> bool:
    return not (summary.labels or summary.plan)


def result_lines(summary: Summary, wording: LabelWording) -> list[str]:
    """How many rows have labels, and how many of those are wrong. Without labels, the folds."""
    lines = []
    if summary.plan:
        lines = plan_words.standing(summary.plan, summary.noun)
        if summary.plan.error_at_most:
            lines.append("The bound was checked by your answers to a random sample.")
    elif summary.labels:
        lines = _label_result(summary, summary.labels, wording)
    elif summary.folds:
        lines = fold_result(summary.folds, summary.noun)
    told = classes.doubts(summary)
    if any(each.severity == "high" and each not in told for each in classes.open_warnings(summary)):
        lines.append("Before you trust that, read the warnings.")
    return lines


def _label_result(summary: Summary, labels: LabelSummary, wording: LabelWording) -> list[str]:
    noun = summary.noun
    overall = labels.overall
    count = wording.how_many_labels(overall, labels.rows, labels.rule, noun)
    missed = [name for name, estimate in labels.classes.items() if not estimate.count]
    if missed and overall.count:
        count += f" None is of {class_list(missed)}."
    answered = summary.training_set.answered if summary.training_set else 0
    if answered:
        count += f" Your answers label {counted(answered, f'more {noun}')}."
    if not overall.count:
        return [count]
    wrong = wording.how_many_wrong(overall, noun)
    doubts = classes.doubts(summary)
    if doubts and not needs_spot_check(overall):
        wrong += f" The figures are in doubt: {classes.doubt_words(doubts)}."
    return [count, wrong]


def further_lines(summary: Summary, wording: LabelWording) -> list[str]:
    noun = summary.noun
    split = summary.split
    plan = summary.plan
    lines = []
    if split:
        lines += crossing_lines(split, noun) + test_lines(split, noun)
    if summary.labels:
        lines += label_notes(summary.labels, wording)
    if plan:
        lines += plan_words.effort(plan) + plan_words.rare_lines(plan, noun)
        lines += plan_words.fold_lines(summary)
    else:
        lines += review_lines(summary)
    if summary.folds and plan_words.has_own_folds(summary):
        if not is_folds_only(summary):
            lines += fold_result(summary.folds, noun)
        lines += fold_notes(summary.folds, noun)
    lines += _duplicate_lines(summary) + pseudo_row_lines(summary, wording)
    if summary.trial:
        lines += trial_lines(summary.trial)
    return lines


def _duplicate_lines(summary: Summary) -> list[str]:
    copies = summary.duplicates
    if not copies:
        return []
    noun = summary.noun
    lines = []
    if copies.linked:
        lines.append(f"Kept in one fold with a near copy: {counted(copies.linked, noun)}.")
    if copies.unlabelled_known:
        known = counted(copies.unlabelled_known, f"unlabelled {noun}")
        lines.append(f"Found among the labelled ones too: {known}.")
    return lines


def crossing_lines(split: SplitSummary, noun: str) -> list[str]:
    if not split.outside_training:
        return []
    judged = counted(split.outside_training, f"validation and test {noun}")
    if not split.crossing:
        return [f"In your own split, none of the {judged} has a copy or a group in training."]
    return [
        f"Your own split leaks: {split.crossing:,} of its {judged} "
        f"{'has' if split.crossing == 1 else 'have'} a copy, or a member of the same group, in "
        "training. Scores measured on it will look too good. The new folds don't leak."
    ]


def test_lines(split: SplitSummary, noun: str) -> list[str]:
    if not split.test:
        return []
    tied = ""
    if split.tied_to_test:
        tied = f", nor on the {counted(split.tied_to_test, noun)} tied to it"
    return [
        f"test_set has your test part, {counted(split.test, noun)}. Nothing trains on it{tied}."
    ]


def pseudo_row_lines(summary: Summary, wording: LabelWording) -> list[str]:
    """Which models may train on the pseudo-labelled rows."""
    counts = summary.training_set
    labels = summary.labels
    if summary.plan and counts and counts.pseudo and plan_words.has_own_folds(summary):
        return ["The models' labels train only the final model, as they would inflate validation."]
    if not (counts and labels and counts.pseudo) or labels.per_fold:
        return []
    return [
        "Pseudo-labelled rows train only the final model: their labels come from models that saw "
        f"every fold, and would inflate validation. Per-fold results ({{fold}} in "
        f"{wording.scores_setting}.unlabelled) let the folds use them too."
    ]


def review_lines(summary: Summary) -> list[str]:
    review = summary.review
    if not review:
        return []
    asked = ", ".join(f"{count:,} {why}" for why, count in review.to_answer.items() if count)
    return [
        *(spot_check_lines(summary.labels) if summary.labels else []),
        f"{counted(review.answered, 'row')} answered; {counted(review.corrected, 'label')} "
        f"corrected. Still to answer: {asked or 'nothing'}.",
    ]


def label_notes(labels: LabelSummary, wording: LabelWording) -> list[str]:
    return shared_target_lines(labels) + wording.notes(labels)


def share_lines(labels: LabelSummary, noun: str) -> list[str]:
    # Where the shares have changed, a warning tells them.
    if labels.undermined_by != ["drift"] or not labels.shares:
        return []
    shares = sorted(labels.shares.unlabelled.items(), key=lambda share: -share[1])
    parts = [f"{percent(share)} class {fitted(name)}" for name, share in shares[:SHOWN_CLASSES]]
    left_out = len(shares) - len(parts)
    more = f", and {counted(left_out, 'rarer class')}" if left_out else ""
    return [f"The unlabelled {noun}s seem to be {', '.join(parts)}{more}."]


def trial_verdict(trial: TrialSummary) -> str:
    if not any(trial.pseudo_labels_a_fold):
        return "No fold could train on the new labels, so whether they help is unknown."
    verdicts = {
        "helped": "made the models better",
        "hurt": "made the models worse, so the training set leaves them out",
    }
    verdict = verdicts.get(trial.verdict, "made no clear difference")
    if trial.optimistic and trial.verdict != "hurt":
        verdict = "did no harm that showed"
    return (
        f"In a trial, the new labels {verdict}: the score (AUC, 1 at best) went from "
        f"{trial.without:.3f} to {_at_most(trial)}{trial.with_:.3f}."
    )


def trial_lines(trial: TrialSummary) -> list[str]:
    if not any(trial.pseudo_labels_a_fold):
        return ["No fold could train on a pseudo-label, so the trial says nothing."]
    used = f"use {trial.labels_used} pseudo-labels" if trial.labels_used else "use no pseudo-labels"
    lines = [
        f"Did the pseudo-labels help? {trial.verdict.capitalize()}: AUC {trial.without:.4f} "
        f"without, {_at_most(trial)}{trial.with_:.4f} with ({_gain(trial)}). "
        f"The predictions {used}."
    ]
    if trial.verdict == "hurt":
        lines.append("So they are not in training_set; pseudo_labels still has them.")
    elif trial.optimistic:
        lines.append("Scores that are not per fold flatter the gain, so it can only show harm.")
    return lines


def _at_most(trial: TrialSummary) -> str:
    return "at most " if trial.optimistic else ""


def _gain(arm: TrialComparison) -> str:
    return f"{arm.gain:+.4f}, from {arm.low:+.4f} to {arm.high:+.4f}"


def tables(summary: Summary) -> dict[str, TextRows]:
    """The main tables by title. With many classes, they list only the worst."""
    by_title = {}
    labels = summary.labels
    if labels and labels.classes:
        warnings = classes.open_warnings(summary)
        by_class = classes.label_rows(labels.classes, warnings)
        by_title["Labels"] = _with_short_names(classes.with_total(by_class, labels.overall))
        by_title["Choices"] = choices.choice_rows(labels)
    if summary.votes:
        shown = voters.ranking(summary.votes)[:SHOWN_CLASSES]
        by_title["Voters"] = _with_count_of_rest(shown, summary.votes.voters)
    if summary.folds and plan_words.has_own_folds(summary):
        by_title |= fold_tables(summary.folds.table)
    trial = summary.trial
    if trial:
        by_title["Trial"] = [
            {
                "labels": name,
                "AUC without": f"{arm.without:.4f}",
                "AUC with": f"{arm.with_:.4f}",
                "gain, 95% interval": _gain(arm),
                "verdict": arm.verdict,
            }
            for name, arm in {"hard": trial, "soft": trial.soft}.items()
        ]
    return {title: rows for title, rows in by_title.items() if rows}


def fold_tables(table: FoldTotals) -> dict[str, TextRows]:
    by_class = classes.spread_rows(table)
    spread = _with_count_of_rest(_with_short_names(by_class[: classes.SHOWN]), len(by_class))
    by_title = {"Folds": fold_rows(table)}
    if spread:
        by_title["Classes"] = spread
    return by_title


def _with_count_of_rest(rows: TextRows, total: int) -> TextRows:
    """The rows, and a last one that counts those left out."""
    more = total - len(rows)
    if not more:
        return rows
    first = next(iter(rows[0]))
    return [*rows, dict.fromkeys(rows[0], "") | {first: f"({more:,} more in the report)"}]


def _with_short_names(rows: TextRows) -> TextRows:
    return [row | {"class": fitted(row["class"], 30)} for row in rows]


def fold_rows(table: FoldTotals) -> TextRows:
    hidden = set(classes.classes_apart(table))
    return [
        {printable(name): _fold_cell(name, row[name]) for name in row if name not in hidden}
        for row in table
    ]


def _fold_cell(column: str, value: float | str) -> str:
    if column == "background":
        return percent(float(value))
    if column == "fold":
        return printable(value)
    return f"{value:,}"
