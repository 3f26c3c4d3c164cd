"""How much each warning matters, and what to do about it."""

from collections.abc import Iterable

from tasks.problems import Notice
from tasks.summary import Advice, Severity

SPOT_CHECK = "Run a spot check: add [review], and answer the rows in review.csv."
# A spot check measures the precision that these put in doubt, so with one they matter little.
DOUBTS: dict[str, tuple[Severity, str]] = {
    "flipped-scores": ("high", "Check data.positive and the columns in [scores]."),
    "in-sample": ("high", "Name out-of-fold scores in scores.labelled."),
    "unlike-scores": ("high", "Check that model's file and column in scores.unlabelled."),
    "leaky-scores": ("high", "Train the models on this run's folds.parquet."),
    "leaky-feature": ("high", "Leave it out of training.features, unless it is known beforehand."),
    "unseen-class": ("high", "Add labelled rows of that class to data.labelled."),
    "drift": ("high", ""),
    "prevalence": ("high", ""),
    "later-rows": ("medium", ""),
    "few-groups": ("medium", "Add labelled rows from more groups to data.labelled."),
    "ranks": ("medium", "Give probabilities or logits, and set scores.kind to suit."),
    "thin-support": ("low", "Add labelled rows to data.labelled."),
}
OTHERS: dict[str, tuple[Severity, str]] = {
    "spot-check-gaps": ("high", "Answer the spot-check rows in review.csv from the top, in order."),
    "spot-check-short": ("high", "Lower labels.precision, or retrain with the answered rows."),
    "answers-left-out": (
        "high",
        "Copy that file out of the output folder, and add it to review.answers.",
    ),
    "unknown-answers": ("high", "Correct those answers in the files of review.answers."),
    "unknown-answer-ids": (
        "medium",
        "Restore the ids from review.csv, and keep its row_key column.",
    ),
    "conflicting-answers": ("medium", "Add another answer for those rows to review.answers."),
    "few-answers": ("medium", "Answer more of the spot-check rows in review.csv."),
    "no-answers": (
        "low",
        "Fill in a copy of review.csv, save it as review.answers says, and run again.",
    ),
    "low-precision": ("medium", "Set labels.precision, to label only what meets a target."),
    "unreachable": (
        "medium",
        "Lower labels.precision, or add rows from more groups to data.labelled.",
    ),
    "missed-objects": (
        "medium",
        'Keep labels.incomplete = "drop", lower labels.precision, or export as coco, which has '
        "boxes to ignore.",
    ),
    "weak-class": ("medium", 'Set labels.scope = "class", or leave those classes\' labels out.'),
    "missing-scores": (
        "medium",
        "Score those rows, or choose other models in scores.models or detections.models.",
    ),
    "empty-detections": ("low", "Check how the files in [detections] were written."),
    "unusable-model": ("medium", "Mend that model's files, or leave it out of scores.models."),
    "extrapolation": ("low", 'Set cutoffs.regression = "shift".'),
    "model-folds": ("medium", "Train all models on the same folds, and name them in scores.fold."),
    "unknown-ids": (
        "low",
        "Check that the files in [scores], [duplicates] and [embeddings] are up to date.",
    ),
    "conflicting-duplicates": ("medium", "Correct their labels in data.labelled."),
    "unusable-images": ("medium", "Mend or remove the files that stages/images.parquet lists."),
    "large-cluster": (
        "high",
        "Turn duplicates.near off or raise duplicates.similarity, and set data.groups.",
    ),
    "empty-boxes": ("low", "Mend or delete those boxes in data.labelled."),
    "boxes-outside": ("medium", "Check data.box_format, and the sizes given for those images."),
    "absent-images": ("medium", "Add those images, or say where they are in data.images."),
    "labels-without-images": ("medium", "Add their images to data.labelled, or delete them."),
    "absent-labels": (
        "medium",
        "Mend or remove those lines, or name the images in data.unlabelled.",
    ),
    "still-images": ("medium", "If they are frames of a video, widen data.name_pattern."),
    "empty-groups": ("medium", "Fill in the columns of data.groups."),
    "missing-column": ("high", "Add that column to data.unlabelled."),
    "missing-features": ("medium", "Add those columns to data.unlabelled, or don't train on them."),
    "unlike-keys": ("high", "Write the columns of data.groups alike in both tables."),
    "several-labels": ("medium", "Join the items with |, and name the column in folds.stratify."),
    "similar-names": ("medium", "Spell them alike in data.labelled, if they are the same."),
    "empty-class": ("medium", "Lower folds.count, or label more of it."),
    "high-floor": ("medium", 'Set folds.count = "auto", or use finer data.groups.'),
    "rebalance": ("low", "Run with --rebalance, and train the models again."),
    "folds-moved": ("medium", "Train the models again on folds.parquet."),
    "folds-reset": ("medium", "Train the models again on folds.parquet."),
    "skipped-features": ("low", "Encode them as numbers, or leave them out of training.features."),
    "skipped-dimensions": ("low", "To use them, save one column of lists in embeddings.files."),
    "empty-trial": ("medium", "Lower labels.precision, or add earlier rows to data.unlabelled."),
    "optimistic-trial": ("high", "Give per-fold scores, with {fold} in scores.unlabelled."),
}
ORDER = ("high", "medium", "low")


def advise(notices: Iterable[Notice], spot_checked: bool = False) -> list[Advice]:
    """The gravest first."""
    found = []
    for notice in notices:
        severity, action = (DOUBTS | OTHERS)[notice.code]
        if notice.code in DOUBTS and spot_checked:
            severity, action = "low", f"{action} The spot check in [review] has measured it."
        elif notice.code in DOUBTS:
            action = f"{action} Or r{SPOT_CHECK[1:]}" if action else SPOT_CHECK
        advice = Advice(
            code=notice.code, message=notice.message, severity=severity, action=action.strip()
        )
        classes = {"classes": list(notice.classes)} if notice.classes else {}
        found.append(advice.model_copy(update=classes))
    return sorted(found, key=lambda advice: ORDER.index(advice.severity))
