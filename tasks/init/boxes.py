"""Guess the settings for a detection set: COCO, YOLO, Pascal VOC, or a table with boxes."""

import posixpath
from collections import Counter

from tasks.init import tables
from tasks.init.box_sets import BoxData, annotated_set, coco_kinds, read_set, table_set
from tasks.init.detections import guess_detections
from tasks.init.frames import guess_frames
from tasks.init.guesses import Draft
from tasks.init.images import NEW, guess_table_images
from tasks.init.splits import guess_split, note_split
from tasks.init.survey import Found, Survey, words_of
from tasks.init.tabular import guess_from_tables, guess_groups
from tasks.paths import is_image
from tasks.problems import counted


def guess_from_boxes(survey: Survey) -> Draft | None:
    draft, kinds = Draft(), coco_kinds(survey)
    if not (own := annotated_set(draft, survey, kinds) or table_set(draft, survey)):
        return None
    draft.passed_over = (
        dict.fromkeys(kinds, "COCO, but no part was found for it") | draft.passed_over
    )
    new = _unlabelled(draft, survey, own, kinds)
    if any(own.annotations.files):
        draft.used |= _inside(survey, own.annotations.files)
    elif not own.data.format:
        guess_table_images(draft, survey, own.table, new.table if new else None)
    taken = {own.data.id, *(own.data.boxes or []), "width", "height", "split"}
    if own.data.format:
        note_split(draft, own.table)
    else:
        taken.add(guess_split(draft, own.table))
    if not guess_frames(draft, own, taken, bool(new)):
        guess_groups(draft, own.table, new.table if new else None, taken, None)
    detected = new and guess_detections(draft, survey, own, new, kinds)
    by_row = None if detected or own.data.format else guess_from_tables(survey)
    if by_row and by_row.sets("scores."):
        return by_row  # With scores for whole rows, the boxes only describe the rows.
    if not draft.sets("detections.fold"):
        draft.set("folds.count", 5, 'or "auto", for the most folds that stay balanced')
    return draft


def _inside(survey: Survey, files: list[str | None]) -> set[str]:
    return {file.removeprefix(f"{survey.folder.as_posix()}/") for file in files if file}


def _unlabelled(
    draft: Draft, survey: Survey, own: BoxData, kinds: dict[str, str]
) -> BoxData | None:
    annotated = _inside(survey, own.annotations.files)
    folders = Counter(
        f"{posixpath.dirname(name)}/"
        for name in survey.names
        if is_image(name) and name not in annotated and words_of(posixpath.dirname(name)) & NEW
    )
    places = [name for name, kind in kinds.items() if kind == "images" and name not in draft.used]
    places.sort(key=lambda name: not words_of(name) & NEW)
    if not own.data.format:
        others: list[Found] = [t for t in survey.tables if t.name != own.table.name]
        table = tables.unlabelled_table(others, own.table, own.data.id)
        places += [table.name] if table and table.sheet.find(own.data.id) else []
    places += [f for f, _ in folders.most_common() if not any(a.startswith(f) for a in annotated)]
    for place in places if own.data.id else []:
        if new := read_set(draft, survey, own.settings | {"unlabelled": place}):
            draft.set("data.unlabelled", place, counted(new.table.sheet.rows, "other image"))
            draft.used |= {place, *_inside(survey, new.annotations.files)}
            return new
    question = "no images to label were found; without them, only folds are made"
    draft.leave("data.unlabelled", "new-images/", question)
    return None
