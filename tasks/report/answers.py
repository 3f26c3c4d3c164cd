"""What a run gave, how far to trust it, and what to change next."""

from tasks.advice import DOUBTS, SPOT_CHECK
from tasks.labels.wording import how_many_labels, how_many_wrong
from tasks.problems import counted
from tasks.report import words
from tasks.report.classes import doubts_every_label
from tasks.report.names import fitted
from tasks.summary import Advice, LabelSummary, Summary
from tasks.words import percent

NAMED_CLASSES = 2


def what_you_got(summary: Summary) -> list[str]:
    lines = []
    if (labels := summary.labels) and labels.overall:
        lines.append(how_many_labels(labels.overall, labels.rows, labels.rule))
    if folds := summary.folds:
        lines.append(f"{words.fold_count(folds)}.")
    if counts := summary.training_set:
        added = {"pseudo-labelled": counts.pseudo, "answered": counts.answered}
        parts = [f"{count:,} {source}" for source, count in added.items() if count]
        listed = f": {', '.join([f'{counts.labelled:,} labelled', *parts])}" if parts else ""
        total = counted(counts.labelled + sum(added.values()), "row")
        lines.append(f"training_set has {total}{listed}.")
    return lines


def how_far_to_trust(summary: Summary) -> list[str]:
    lines = []
    if (labels := summary.labels) and (overall := labels.overall):
        lines.append(how_many_wrong(overall) or "There are no labels to judge.")
        if overall.count and overall.recall is not None:
            lines.append(f"They cover about {percent(overall.recall, 0)} of the objects.")
        lines += _doubts(labels, summary.warnings)
    if folds := summary.folds:
        leaks = (folds.leaks or "none") if folds.checked else "nothing to check"
        lines.append(f"Leaks: {leaks}. Imbalance of the folds: {percent(folds.imbalance, 2)}.")
    grave = [found for found in summary.warnings if found.severity == "high"]
    if rest := [w for w in grave if not (labels and (w.classes or doubts_every_label(w)))]:
        lines.append(f"A headline figure may be wrong: {_codes(rest)}.")
    return lines


def _doubts(labels: LabelSummary, warnings: list[Advice]) -> list[str]:
    lines = []
    if general := list(filter(doubts_every_label, warnings)):
        lines.append(f"That estimate is in doubt: {_codes(general)}.")
    if particular := [warning for warning in warnings if warning.classes]:
        names = list(dict.fromkeys(name for warning in particular for name in warning.classes))
        which = f"{len(names):,} of {len(labels.classes):,} classes"
        if len(names) <= NAMED_CLASSES:
            which = " and ".join(f"class {fitted(name)}" for name in names)
        lines.append(f"In doubt: {which} ({_codes(particular)}).")
    return lines


def _codes(warnings: list[Advice]) -> str:
    return ", ".join(dict.fromkeys(warning.code for warning in warnings))


def first_concern(summary: Summary) -> Advice | None:
    """The gravest warning that a spot check has not settled."""
    overall = summary.labels.overall if summary.labels else None
    checked = overall and overall.basis == "spot-check"
    return next((w for w in summary.warnings if not (checked and w.code in DOUBTS)), None)


def next_step(summary: Summary) -> str:
    if concern := first_concern(summary):
        return f"{concern.action} (Warning: {concern.code}.)"
    if summary.folds and not summary.folds.checked:
        return "If some rows are not independent, set data.groups. Else train on training_set."
    overall = summary.labels.overall if summary.labels else None
    if overall and overall.count and overall.basis != "spot-check":
        check = "Answer the rows in review.csv." if summary.review else SPOT_CHECK
        return f"Nothing needs mending, but the new labels are unchecked. {check}"
    return "Nothing needs changing. Train on training_set, and validate by its folds."


def why_counts_differ(summary: Summary) -> list[str]:
    """Between the inputs, the labels, the folds and training_set."""
    lines: list[str] = []
    if not (counts := summary.training_set) or not summary.rows:
        return lines
    if (gone := summary.rows.labelled - counts.labelled) > 0:
        copies = min(summary.duplicates.dropped if summary.duplicates else 0, gone)
        causes = {"as duplicates": copies, "as their images are unusable": gone - copies}
        listed = " and ".join(f"{count:,} {why}" for why, count in causes.items() if count)
        lines.append(
            f"Of {summary.rows.labelled:,} labelled rows, training_set has {counts.labelled:,}. "
            f"Left out: {listed}."
        )
    labels = summary.labels
    made = labels.overall.count if labels and labels.overall else 0
    if labels and (boxes := labels.boxes):
        if made > boxes.labels:
            lines.append(
                f"Of {counted(made, 'label')}, {boxes.labels:,} are trained on, on "
                f"{counted(boxes.images, 'image')}. The rest are on images that are left out: "
                "incomplete ones (see labels.incomplete), and copies."
            )
    elif made > counts.pseudo:
        lines.append(
            f"Of {counted(made, 'label')}, training_set has {counts.pseudo:,}: exact copies among "
            "the unlabelled rows each get a label, but are used once."
        )
    return lines
