"""What a run gave, how far to trust it, and what to change next."""

from tasks.advice import SPOT_CHECK
from tasks.labels.wording import SHARED_TARGET, how_many_labels, how_many_wrong, needs_spot_check
from tasks.problems import counted
from tasks.report import words
from tasks.report.classes import doubts_every_label, open_warnings
from tasks.report.names import class_words
from tasks.summary import Advice, LabelSummary, Summary
from tasks.words import percent

NAMED_CLASSES = 2
ANSWER = "Answer the spot-check rows in review.csv."


def what_you_got(summary: Summary) -> list[str]:
    lines = []
    if (labels := summary.labels) and labels.overall:
        lines.append(how_many_labels(labels.overall, labels.rows, labels.rule))
        lines += [SHARED_TARGET] * labels.scope_chosen
        empty = [name for name, estimate in labels.classes.items() if not estimate.count]
        if empty and labels.overall.count:
            lines.append(f"No labels for {_which(empty, labels)}.")
    if folds := summary.folds:
        lines.append(f"{words.fold_count(folds)}.")
    if counts := summary.training_set:
        added = {"pseudo-labelled": counts.pseudo, "answered": counts.answered}
        parts = [f"{count:,} {source}" for source, count in added.items() if count]
        listed = f": {', '.join([f'{counts.labelled:,} labelled', *parts])}" if parts else ""
        total = counted(counts.labelled + sum(added.values()), "row")
        lines.append(f"training_set has {total}{listed}.")
    return lines + (words.test_lines(summary.split) if summary.split else [])


def how_far_to_trust(summary: Summary) -> list[str]:
    lines = words.crossing_lines(summary.split) if summary.split else []
    if (labels := summary.labels) and (overall := labels.overall):
        lines.append(how_many_wrong(overall) or "There are no labels to judge.")
        if overall.count and overall.recall is not None:
            lines.append(f"They cover about {percent(overall.recall, 0)} of the objects.")
        lines += _doubts(labels, open_warnings(summary)) if overall.count else []
    if folds := summary.folds:
        leaks = (folds.leaks or "none") if folds.checked else "nothing to check"
        title = "Leaks in the new folds" if summary.split else "Leaks"
        lines.append(f"{title}: {leaks}. Imbalance of the folds: {percent(folds.imbalance, 2)}.")
    grave = [warning for warning in summary.warnings if warning.severity == "high"]
    if rest := [w for w in grave if not (labels and (w.classes or doubts_every_label(w)))]:
        lines.append(f"A headline figure may be wrong: {_codes(rest)}.")
    return lines


def _doubts(labels: LabelSummary, warnings: list[Advice]) -> list[str]:
    lines = []
    if general := list(filter(doubts_every_label, warnings)):
        lines.append(f"That estimate is in doubt: {_codes(general)}.")
    if particular := [warning for warning in warnings if warning.classes]:
        names = list(dict.fromkeys(name for warning in particular for name in warning.classes))
        lines.append(f"In doubt: {_which(names, labels)} ({_codes(particular)}).")
    return lines


def _which(names: list[str], labels: LabelSummary) -> str:
    if len(names) > NAMED_CLASSES:
        return f"{len(names):,} of the {len(labels.classes):,} classes"
    return " and ".join(map(class_words, names))


def _codes(warnings: list[Advice]) -> str:
    return ", ".join(dict.fromkeys(warning.code for warning in warnings))


def first_concern(summary: Summary) -> Advice | None:
    """The gravest open warning; of equals, the one that left the run without labels."""
    warnings = open_warnings(summary)
    gravest = [warning for warning in warnings if warning.severity == warnings[0].severity]
    if summary.labels and not any(estimate.count for estimate in summary.labels.classes.values()):
        gravest.sort(key=lambda warning: warning.code != "unreachable")
    return next(iter(gravest), None)


def next_step(summary: Summary) -> str:
    check = ANSWER if summary.review else SPOT_CHECK
    overall = summary.labels.overall if summary.labels else None
    concern = first_concern(summary)
    if overall and needs_spot_check(overall) and not (concern and concern.severity == "high"):
        return check
    if concern:
        action = check if concern.action == SPOT_CHECK else concern.action
        return f"{action} (Warning: {concern.code}.)"
    if summary.folds and not summary.folds.checked:
        return "If some rows are not independent, set data.groups. Else train on training_set."
    if overall and overall.count and overall.basis != "spot-check":
        return f"Nothing needs mending, but the new labels are unchecked. {check}"
    return "Nothing needs changing. Train on training_set, and validate by its folds."


def why_counts_differ(summary: Summary) -> list[str]:
    """Between the inputs, the labels, the folds and training_set."""
    lines: list[str] = []
    if not (counts := summary.training_set) or not summary.rows:
        return lines
    if (gone := summary.rows.labelled - counts.labelled) > 0:
        test, tied = (summary.split.test, summary.split.tied_to_test) if summary.split else (0, 0)
        copies = min(summary.duplicates.dropped if summary.duplicates else 0, gone - test - tied)
        causes = {
            "as your test part": test,
            "as tied to it": tied,
            "as duplicates": copies,
            "as their images are unusable": gone - test - tied - copies,
        }
        listed = " and ".join(f"{count:,} {why}" for why, count in causes.items() if count)
        lines.append(
            f"Of {summary.rows.labelled:,} labelled rows, training_set has {counts.labelled:,}. "
            f"Left out: {listed}."
        )
    labels = summary.labels
    made, noun = labels.overall.count if labels and labels.overall else 0, "label"
    if labels and (boxes := labels.boxes):
        if made > boxes.labels:
            lines.append(
                f"Of {counted(made, 'label')}, {boxes.labels:,} are trained on. The rest are on "
                "images that are left out, such as incomplete ones: see labels.incomplete."
            )
        made, noun = boxes.images, "pseudo-labelled image"
    if hurt := labels and labels.reasons.get("hurt-in-trial"):
        lines.append(
            f"training_set has none of the {counted(hurt, noun)}, as they hurt in the trial."
        )
    elif counts.tied_to_test:
        tied_rows = counted(counts.tied_to_test, "new row")
        lines.append(f"training_set leaves out {tied_rows} tied to your test part.")
    if not hurt and made > counts.pseudo + counts.tied_to_test:
        lines.append(
            f"Of {counted(made, noun)}, training_set has {counts.pseudo:,}: exact copies among "
            "the unlabelled rows each get a label, but are used once."
        )
    return lines
