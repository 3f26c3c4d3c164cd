"""How much each warning matters, and what to do about it."""

from collections.abc import Iterable

from tasks.problems import Notice
from tasks.summary import Advice, Severity

SPOT_CHECK = (
    "Run a spot check: add the line [review] to the settings, run again, and answer review.csv."
)
# A spot check measures the precision that these put in doubt, so with one they matter little.
DOUBTS: dict[str, tuple[Severity, str]] = {
    "flipped-scores": ("high", "Check data.positive and the columns in [scores]."),
    "in-sample": ("high", "Name out-of-fold scores in scores.labelled."),
    "flawless-model": ("medium", "Check that scores.labelled names out-of-fold scores."),
    "flipped-labels": ("high", "Check data.label and data.positive."),
    "unlike-scores": ("high", "Check the odd model's file and column in scores.unlabelled."),
    "leaky-scores": ("high", "Train the models on this run's folds.parquet."),
    "leaky-feature": (
        "high",
        "Leave the leaky column out of training.features, unless it is known beforehand.",
    ),
    "unseen-class": ("high", "Add labelled rows of the unseen class to data.labelled."),
    "drift": ("high", ""),
    "prevalence": ("high", ""),
    "few-groups": ("medium", "Add labelled rows from more groups to data.labelled."),
    "ranks": ("medium", "Give probabilities or logits, and set scores.kind to suit."),
    "thin-support": ("low", "Add labelled rows to data.labelled."),
}
OTHERS: dict[str, tuple[Severity, str]] = {
    "spot-check-gaps": ("high", "Answer the spot-check rows in review.csv from the top, in order."),
    "spot-check-short": ("high", "Lower labels.precision, or retrain with the answered rows."),
    "answers-left-out": (
        "high",
        "Copy the filled-in sheet out of the output folder, and add it to review.answers.",
    ),
    "unknown-answers": (
        "high",
        "Correct the answers that name no class in the files of review.answers.",
    ),
    "unknown-answer-ids": (
        "medium",
        "Restore the ids from review.csv, and keep its row_key column.",
    ),
    "changed-rows": ("medium", "Restore the data's ids, or answer those rows again in review.csv."),
    "moved-boxes": ("low", "Answer the boxes in review.csv."),
    "conflicting-answers": (
        "medium",
        "Add another answer for each disputed row to review.answers.",
    ),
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
        "Add detectors, or their less confident results, to [detections].",
    ),
    "weak-class": (
        "medium",
        'Set labels.scope = "class", or leave out the labels of the weak classes.',
    ),
    "missing-scores": (
        "medium",
        "Score the missing rows, or choose other models in scores.models or detections.models.",
    ),
    "unscanned-images": ("high", "Run every model in [detections] on every image."),
    "leaky-rows": ("low", "To use every row, train the models on this run's folds.parquet."),
    "empty-detections": ("low", "Check how the files in [detections] were written."),
    "unusable-model": (
        "medium",
        "Mend the unusable model's files, or leave it out of scores.models.",
    ),
    "extrapolation": ("low", 'Set cutoffs.regression = "shift".'),
    "model-folds": ("medium", "Train all models on the same folds, and name them in scores.fold."),
    "unknown-ids": (
        "low",
        "Check that the files in [scores], [duplicates] and [embeddings] are up to date.",
    ),
    "conflicting-duplicates": (
        "medium",
        "Correct the labels of the conflicting duplicates in data.labelled.",
    ),
    "unusable-images": ("medium", "Mend or remove the files that stages/images.parquet lists."),
    "large-cluster": (
        "medium",
        "Look at the cluster in stages/duplicates.parquet. If it holds placeholders, remove them.",
    ),
    "shared-background": (
        "medium",
        "Set data.groups to the session, day or document that each image comes from.",
    ),
    "other-files": ("low", "Convert any pictures among them in data.labelled to PNG or JPEG."),
    "masks": ("high", "Name a folder without the masks in data.labelled."),
    "empty-boxes": ("low", "Mend or delete the empty boxes in data.labelled."),
    "boxes-outside": ("medium", "Check data.box_format, and the sizes given for the images."),
    "absent-images": ("medium", "Add the absent images, or say where they are in data.images."),
    "labels-without-images": (
        "medium",
        "Add the label files' images to data.labelled, or delete the files.",
    ),
    "absent-labels": (
        "medium",
        "Mend or remove the lines without labels, or name the images in data.unlabelled.",
    ),
    "still-images": (
        "medium",
        "If the unmatched images are video frames, widen data.name_pattern.",
    ),
    "empty-groups": ("medium", "Fill in the columns of data.groups."),
    "missing-words": ("medium", "If the word is a value, take it out of data.missing."),
    "missing-column": ("medium", "Add the missing column to data.unlabelled."),
    "missing-features": (
        "medium",
        "Add the missing columns to data.unlabelled, or don't train on them.",
    ),
    "unlike-keys": ("high", "Write each value in the columns of data.groups in one way."),
    "several-labels": ("medium", "Join the items with |, and name the column in folds.stratify."),
    "similar-names": (
        "medium",
        "Spell the similar names alike in data.labelled, if they are the same.",
    ),
    "joined-names": ("low", "Spell the joined names alike in data.labelled."),
    "empty-class": ("medium", "Lower folds.count, or label more of the rare class."),
    "high-floor": ("medium", 'Set folds.count = "auto", or use finer data.groups.'),
    "later-rows": ("medium", 'Set folds.method = "time", without folds.keep.'),
    "rebalance": ("low", "Run with --rebalance, and train the models again."),
    "folds-moved": ("medium", "Train the models again on folds.parquet."),
    "folds-reset": ("medium", "Train the models again on folds.parquet."),
    "skipped-features": (
        "low",
        "Encode the skipped columns as numbers, or leave them out of training.features.",
    ),
    "skipped-dimensions": (
        "low",
        "To use every dimension, save one column of lists in embeddings.files.",
    ),
    "empty-trial": ("medium", "Lower labels.precision, or add earlier rows to data.unlabelled."),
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
