"""Account for every file that a draft does not use, and doubt a draft that uses too little."""

from collections import Counter
from pathlib import PurePosixPath

from tasks.init import words
from tasks.init.guesses import Draft
from tasks.init.survey import Survey
from tasks.paths import is_image
from tasks.problems import counted

MOST_NAMED = 12

NOT_NEEDED = {
    "taken for a sample": {"sample"},
    "taken for the true classes of the rows to label, which a run must not see": words.TRUTH,
    "taken for earlier pseudo-labels": words.PSEUDO_LABELS,
}
# Data in these may be the user's scores, but labelfold can't read it.
OTHER_FORMATS = (".pkl", ".pickle", ".joblib", ".npz", ".pt", ".feather", ".h5")


def judge_unused(survey: Survey, draft: Draft) -> None:
    """Data is weighed in rows, and an image is one row."""
    sizes = dict.fromkeys(filter(is_image, survey.names), 1) | survey.sizes
    for name in survey.sizes:
        for reason, signs in NOT_NEEDED.items():
            draft.not_needed |= {name: reason} if words.words_of(name) & signs else {}
    unused = [n for n in survey.names if n not in draft.used and n not in draft.not_needed]
    data = [name for name in unused if name in sizes]
    if sum(map(sizes.__getitem__, data)) > sum(sizes.get(name, 1) for name in draft.used):
        draft.doubts.append(f"Most of the folder's data is not used: {_listed(data)}.")
        return
    scores = [
        name
        for name in unused
        if words.words_of(name) & (words.PREDICTION if draft.makes_labels() else words.SCORE_FILE)
        and (name in survey.sizes or name in survey.unreadable or name.endswith(OTHER_FORMATS))
    ]
    if scores and not (draft.doubts or draft.sets("scores.") or draft.sets("detections.")):
        draft.doubts.append(
            f"No use was found for the scores in {_listed(scores)}. A run needs a labelled table, "
            "a table of rows to label, and each model's scores for both, as tables or .npy arrays."
        )


def unused_lines(survey: Survey, draft: Draft) -> list[str]:
    """A line for each reason."""
    reasons = dict.fromkeys(survey.sizes, "no part was found for it")
    reasons |= survey.skipped | draft.passed_over | draft.not_needed
    by_reason: dict[str, list[str]] = {}
    for name in (name for name in survey.names if name not in draft.used):
        by_reason.setdefault(reasons.get(name, ""), []).append(name)
    return [
        f"{_listed(by_reason[reason])}: {reason or 'not in a format that init reads'}"
        for reason in sorted(by_reason, key=lambda reason: not reason)
    ]


def _listed(names: list[str]) -> str:
    """Many files are counted by folder and ending, with ever fewer of the folders spelt out."""
    if len(names) <= MOST_NAMED:
        return ", ".join(names)
    paths = list(map(PurePosixPath, names))
    for depth in reversed(range(max(len(path.parts) for path in paths))):
        groups = [_group(path, depth) for path in paths]
        if len(sizes := Counter(groups)) <= MOST_NAMED:
            break
    example = dict(zip(groups, names, strict=True))
    return ", ".join(
        f"{group} ({counted(size, 'file')}, such as {example[group]})"
        if size > 1
        else example[group]
        for group, size in sizes.items()
    )


def _group(path: PurePosixPath, depth: int) -> str:
    folders = path.parts[:-1]
    return "/".join([*folders[:depth], *["**"] * (len(folders) > depth), f"*{path.suffix}"])
