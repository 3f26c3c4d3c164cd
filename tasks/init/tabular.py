"""Guess the settings for a data set whose rows are listed in tables."""

from typing import Any

from tasks.init import tables
from tasks.init.guesses import Draft
from tasks.init.images import guess_table_images, leave_embeddings
from tasks.init.places import Target, read_classes
from tasks.init.scores import guess_scores
from tasks.init.splits import guess_split
from tasks.init.survey import Found, Survey, share_in, words_of
from tasks.init.times import guess_time
from tasks.init.video import video_settings
from tasks.problems import DataError, a_few, counted

VIDEO_REASONS = {
    "keys": "columns that name a stretch of video",
    "frame": "the frame's number",
    "objects": "each frame's objects",
}


def guess_from_tables(survey: Survey) -> Draft | None:
    found = survey.tables
    if not (labelled := tables.labelled_table(found)):
        return None
    if not labelled.words & tables.LABELLED:
        for name in sorted(survey.unreadable):
            if words_of(name) & tables.LABELLED and not name.endswith(".npy"):
                raise DataError(
                    f"{name} seems to be the labelled table, but: {survey.skipped[name]}"
                )
    draft, row_id = Draft(), tables.id_column(labelled)
    draft.set("data.labelled", labelled.name, counted(labelled.sheet.rows, "row"))
    unlabelled = _unlabelled(draft, found, labelled, row_id)
    data = [labelled, *filter(None, [unlabelled])]
    draft.used |= {table.name for table in data}
    usable_id = _id(draft, labelled, unlabelled, row_id)

    taken = {row_id, guess_split(draft, labelled)}
    video = video_settings(labelled, taken)
    for value in (video or {}).values():
        taken |= set(value) if isinstance(value, list) else {value}
    label = _label(draft, labelled, unlabelled, found, taken)
    repeats = row_id and labelled.distinct(row_id) < labelled.sheet.rows
    groups = guess_groups(
        draft, labelled, unlabelled, (taken | {label}) - {row_id if repeats else None}, video
    )
    pairs = tables.list_of_pairs(found, data, usable_id) if usable_id else None
    if pairs and tables.lists_duplicates(pairs, labelled, str(usable_id), label):
        draft.set("duplicates.pairs", pairs.name, "pairs of ids: the one to keep, the one to drop")
        draft.used.add(pairs.name)
    elif pairs:
        draft.leave("duplicates.pairs", pairs.name, "is every pair of ids in this a duplicate?")
    if hashes := [c for c in labelled.sheet.columns if tables.is_digest(c) and c != row_id]:
        if labelled.distinct(hashes[0]) > labelled.sheet.rows / 2:
            draft.set("duplicates.same", hashes[:1], "rows with one digest are duplicates")
        else:
            draft.leave("duplicates.same", hashes[:1], "most rows would go: are they duplicates?")
    for key, value in (video or {}).items():
        draft.set(f"sequences.{key}", value, VIDEO_REASONS[key])

    guess_time(draft, data)

    has_images = guess_table_images(draft, survey, labelled, unlabelled)
    if label and unlabelled:
        classes = read_classes(labelled, label)[1]
        target = Target(labelled, unlabelled, row_id, bool(usable_id), label, classes)
        if not (scored := guess_scores(draft, survey, target)) and has_images:
            leave_embeddings(draft)
        elif not scored:
            _training(draft, labelled, unlabelled, {*taken, label, *groups, *hashes})
    if "{fold}" not in draft.text():  # Else the models' own folds set the count.
        draft.set("folds.count", 5, 'or "auto", for the most folds that stay balanced')
    return draft


def _unlabelled(
    draft: Draft, found: list[Found], labelled: Found, row_id: str | None
) -> Found | None:
    if table := tables.unlabelled_table(found, labelled, row_id):
        draft.set("data.unlabelled", table.name, counted(table.sheet.rows, "other row"))
    elif table := tables.stand_in_for_unlabelled(found, labelled, row_id):
        draft.ask(
            "data.unlabelled", "is there a table of the rows to label? A file of scores stands in"
        )
        draft.set("data.unlabelled", table.name, counted(table.sheet.rows, "other row"))
    else:
        question = "no table of rows to label was found; without one, only folds are made"
        draft.leave("data.unlabelled", "test.csv", question)
    return table


def _id(draft: Draft, labelled: Found, unlabelled: Found | None, row_id: str | None) -> str | None:
    if not row_id:
        problem = "no column names each row"
    elif repeats := labelled.sheet.rows - labelled.distinct(row_id):
        problem = f"{row_id!r} is repeated or empty in {counted(repeats, 'row')}"
    elif unlabelled and (
        unlabelled.distinct(row_id) < unlabelled.sheet.rows
        or share_in(unlabelled.values(row_id), labelled.values(row_id)) > 0.1
    ):
        problem = f"{row_id!r} can't name the rows of both tables apart"
    else:
        draft.set("data.id", row_id, "a different value in each row")
        return row_id
    draft.leave("data.id", row_id or "id", f"{problem}, so row numbers serve")
    return None


def _label(
    draft: Draft,
    labelled: Found,
    unlabelled: Found | None,
    found: list[Found],
    taken: set[str | None],
) -> str | None:
    label, candidates = tables.label_column(labelled, unlabelled, found, taken)
    if label:
        draft.set("data.label", label, f"{labelled.distinct(label)} classes")
    else:
        options = f" It could be {a_few(candidates, 8)}" if candidates else ""
        draft.leave(
            "data.label",
            (candidates or ["target"])[0],
            f"which column, if any, holds each row's class?{options}",
        )
    return label


def guess_groups(
    draft: Draft,
    labelled: Found,
    unlabelled: Found | None,
    taken: set[str | None],
    video: dict[str, Any] | None,
) -> list[str]:
    groups, doubtful = tables.group_columns(labelled, unlabelled, taken)
    if video:  # Tracks are usually numbered afresh in each video.
        tracks = [column for column in groups + doubtful if "track" in words_of(column)]
        keys = [
            [video["keys"][0], column] if column in tracks else column
            for column in dict.fromkeys(groups + tracks)
        ]
    else:
        keys = list(groups)
    if keys:
        others = (
            f"; not {a_few(doubtful)}, which would leave too few units"
            if doubtful and not video
            else ""
        )
        draft.set("data.groups", keys, f"rows that share a value stay in one fold{others}")
    elif not video:
        draft.leave(
            "data.groups",
            doubtful[:1] or ["patient_id"],
            "must some rows stay in one fold, such as one person's?"
            + (f" {a_few(doubtful)} would leave few units" if doubtful else ""),
        )
    return groups


def _training(draft: Draft, labelled: Found, unlabelled: Found, taken: set[str | None]) -> None:
    features = [
        column
        for column in labelled.sheet.columns
        if column not in taken
        and not words_of(column) & tables.FOLD
        and unlabelled.distinct(column)
        and labelled.distinct(column) > 1
        and (
            labelled.numbers(column) is not None
            or labelled.distinct(column) < labelled.sheet.rows / 2
        )
    ]
    if features:
        draft.set(
            "training.features",
            features,
            "no scores are in use, so XGBoost models are trained on these columns",
        )
