"""A run's summary in plain words and small tables, for the terminal, the page and the UI."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tasks.labels.wording import box_lines, label_headline, label_rows, spot_check_lines
from tasks.problems import counted
from tasks.words import TextRows, percent, printable

if TYPE_CHECKING:  # `--help` loads this, and needs no pydantic.
    from tasks.summary import Arm, FoldSummary, FoldTotals, LabelSummary, Summary, TrialSummary

SHOWN_CLASSES = 8


def headlines(summary: Summary) -> list[str]:
    lines = _labels(summary.labels) if summary.labels else []
    grave = [found.code for found in summary.warnings if found.severity == "high"]
    if summary.labels and (doubts := [c for c in grave if c not in summary.labels.undermined_by]):
        lines.append(f"Before you trust that, see the warning {', '.join(dict.fromkeys(doubts))}.")
    if review := summary.review:
        lines += spot_check_lines(summary.labels) if summary.labels else []
        asked = ", ".join(f"{count:,} {why}" for why, count in review.to_answer.items() if count)
        lines.append(
            f"{counted(review.answered, 'row')} answered; {counted(review.corrected, 'label')} "
            f"corrected. To answer in review.csv: {asked or 'nothing'}."
        )
    lines += _folds(summary.folds) if summary.folds else []
    if summary.folds and summary.duplicates and (dropped := summary.duplicates.dropped):
        lines.append(f"Dropped {counted(dropped, 'duplicate')} from the labelled rows.")
    if (copies := summary.duplicates) and (copies.linked or copies.unlabelled_known):
        lines.append(
            f"{counted(copies.linked, 'labelled row')} share a fold with their near copies; "
            f"{counted(copies.unlabelled_known, 'unlabelled row')} repeat a labelled one."
        )
    return lines + (_trial(summary.trial) if summary.trial else [])


def _labels(labels: LabelSummary) -> list[str]:
    lines = [label_headline(labels.overall, labels.rows, labels.rule)] if labels.overall else []
    lines += box_lines(labels)
    if labels.undermined_by and labels.shares:
        shares = list(labels.shares.unlabelled.items())
        listed = ", ".join(
            f"{percent(share)} class {printable(name)}" for name, share in shares[:SHOWN_CLASSES]
        )
        lines.append(
            "The unlabelled rows differ from the labelled ones "
            f"({', '.join(labels.undermined_by)}), "
            f"so that estimate may be off. They seem to be {listed}."
        )
    return lines


def _folds(folds: FoldSummary) -> list[str]:
    best = folds.imbalance - folds.floor < 5e-5
    floor = (
        "and no split can do better" if best else f"against a floor of {percent(folds.floor, 2)}"
    )
    if folds.method == "time":
        return [
            f"{folds.count} folds in time of {folds.rows:,} rows in {counted(folds.units, 'unit')}"
            f"; the earliest {folds.earliest_rows:,} are only trained on. "
            + leak_words(folds.leaks, folds.checked),
            f"Long-lived groups keep {counted(folds.lost_to_long_groups or 0, 'row')} out of some "
            "fold's training. Kept folds don't apply, since new rows move the cuts.",
        ]
    lines = [
        f"{folds.count} folds of {folds.rows:,} rows in {counted(folds.units, 'unit')}. "
        f"Imbalance {percent(folds.imbalance, 2)}, {floor}. "
        + leak_words(folds.leaks, folds.checked)
    ]
    if folds.subsequences is not None:
        lines.append(
            f"{counted(folds.subsequences, 'sub-sequence')} with objects; "
            f"{counted(folds.withheld_rows, 'row')} withheld from a neighbouring fold's "
            "training."
        )
    return lines


def leak_words(leaks: int, checked: list[str]) -> str:
    if not checked:
        return (
            "Leaks: nothing to check, as no group, duplicate or sequence ties any rows together. "
            "If some rows are not independent, set data.groups."
        )
    return f"Leaks: {leaks or 'none'}, among {', '.join(map(printable, checked))}."


def _trial(trial: TrialSummary) -> list[str]:
    if not any(trial.pseudo_labels_a_fold):
        return ["No fold could train on a pseudo-label, so the trial says nothing."]
    used = f"use {trial.labels_used} pseudo-labels" if trial.labels_used else "use no pseudo-labels"
    return [
        f"Did the pseudo-labels help? {trial.verdict.capitalize()}: AUC {trial.without:.4f} "
        f"without, {trial.with_:.4f} with ({_gain(trial)}"
        f"{', optimistic' if trial.optimistic else ''}). The predictions {used}."
    ]


def _gain(arm: Arm) -> str:
    return f"{arm.gain:+.4f}, from {arm.low:+.4f} to {arm.high:+.4f}"


def tables(summary: Summary) -> dict[str, TextRows]:
    """The main tables by title."""
    found = {}
    if summary.labels:
        found["Labels"] = label_rows(summary.labels.classes, summary.labels.overall)
    if summary.folds:
        found["Folds"] = fold_rows(summary.folds.table)
    if trial := summary.trial:
        found["Trial"] = [
            {
                "labels": name,
                "AUC without": f"{arm.without:.4f}",
                "AUC with": f"{arm.with_:.4f}",
                "gain, 95% interval": _gain(arm),
                "verdict": arm.verdict,
            }
            for name, arm in {"hard": trial, "soft": trial.soft}.items()
        ]
    return found


def other_rule(labels: LabelSummary) -> TextRows:
    """What the rule that did not decide would have given."""
    return label_rows(labels.rules.precision if labels.rule == "vote" else labels.rules.vote, None)


def fold_rows(table: FoldTotals) -> TextRows:
    classes = [name for name in table[0] if name.startswith("class ")]
    hidden = set(classes[SHOWN_CLASSES:])
    return [
        {
            printable(name): percent(float(value))
            if name == "background"
            else printable(value)
            if name == "fold"
            else f"{value:,}"
            for name, value in row.items()
            if name not in hidden
        }
        for row in table
    ]
