"""Guess the settings for images: class folders, or the column of a table that names them."""

import posixpath
from collections import Counter, defaultdict

from tasks.dataset.folders import ImageFolder
from tasks.init.guesses import Draft
from tasks.init.places import FEATURES, Target, read_classes
from tasks.init.scores import guess_scores
from tasks.init.splits import note_split
from tasks.init.survey import Found, Survey, words_of
from tasks.init.tables import NOT_DATA, OUT_OF_FOLD, UNLABELLED
from tasks.paths import images_under, is_image, is_split_name
from tasks.problems import DataError, counted
from tasks.settings.sections import DataSettings

NEW = UNLABELLED | {"new", "predict", "pred", "inference", "unknown", "unsorted"}
ABOUT_IMAGES = NOT_DATA | OUT_OF_FOLD | FEATURES | {"vectors"}
MODEL = "facebook/dinov2-small"
SAMPLED_CELLS = 200


def guess_from_folders(survey: Survey) -> Draft | None:
    names = images_under(survey.folder.as_posix())
    # A table that names the images is the data, unless it holds their scores or vectors.
    listed = (t for t in survey.tables if not t.is_array and not t.words & ABOUT_IMAGES)
    if not names or any(image_pattern(table, names) for table in listed):
        return None
    labelled, unlabelled = _folders([name for name in names if "/" in name] or names)
    places = {"labelled": labelled, "unlabelled": unlabelled}
    data = DataSettings.model_validate(places, context={"folder": survey.folder})
    try:
        own = Found(labelled, ImageFolder.at(data.labelled, data).sheet(data))
    except DataError:
        own = None
    # A few plots beside some tables are not the data.
    if survey.tables and (not own or own.sheet.rows < 20 or own.distinct("label") < 2):
        return None
    draft = Draft()
    classes = f" in {counted(own.distinct('label'), 'class folder')}" if own and data.label else ""
    draft.set(
        "data.labelled",
        labelled,
        f"{counted(own.sheet.rows, 'image')}{classes}" if own else "images",
    )
    draft.used |= {name for name in survey.names if is_image(name) or name.endswith("/")}
    if own:
        note_split(draft, own)
    question = "must some images stay in one fold, such as one patient's? Name them in data.groups"
    draft.leave("data.name_pattern", "{patient}_*", question)
    if data.unlabelled and own and data.label:
        new = Found(str(unlabelled), ImageFolder.at(data.unlabelled, data).sheet(data))
        draft.set("data.unlabelled", unlabelled, f"{counted(new.sheet.rows, 'image')} in no class")
        target = Target(own, new, "id", True, "label", read_classes(own, "label")[1])
        if not guess_scores(draft, survey, target):
            leave_embeddings(draft)
    return draft


def leave_embeddings(draft: Draft) -> None:
    question = "to get labels without a model of your own, install labelfold[vision], and enable"
    draft.leave("embeddings.model", MODEL, f"{question} this and [training]")
    draft.sections["training"] = []


def _folders(names: list[str]) -> tuple[str, str | None]:
    """The folder of labelled images, and one beside or inside it whose images are in no class."""
    root = posixpath.commonpath(list(map(posixpath.dirname, names)))
    below = defaultdict(set)
    for name in names:
        top, *inside = posixpath.relpath(name, root or ".").split("/")
        below[top].add(tuple(inside[:-1]))
    classes = {steps[-1:] for inside in below.values() if len(inside) > 1 for steps in inside}
    flat = [
        top
        for top, inside in below.items()
        if len(inside) == 1 and words_of(top) & NEW and min(inside)[-1:] not in classes - {()}
    ]
    new = posixpath.join(root, flat[0], "") if flat and len(below) > 1 else None
    rest = [top for top in below if not new or top != flat[0]]
    if len(rest) == 1 and (len(below[rest[0]]) > 1 or is_split_name(rest[0])):
        root = posixpath.join(root, rest[0])
    return posixpath.join(root or ".", ""), new


def image_pattern(table: Found, images: list[str]) -> str | None:
    """`jpeg/{name}.jpg`, if that gives an image for nearly all of the table's rows."""
    by_name = defaultdict(list)
    for image in images:
        name = posixpath.basename(image)
        for key in {name, posixpath.splitext(name)[0]}:
            by_name[key].append(image)
    for column in list(table.sheet.columns)[:20]:
        if table.has_fractions(column) or table.distinct(column) < table.sheet.rows / 20:
            continue
        step = table.sheet.rows // SAMPLED_CELLS + 1
        cells = {c.replace("\\", "/") for c in table.sheet.text(column)[::step].to_pylist() if c}
        patterns = Counter(
            f"{{{column}}}".join(image.rsplit(cell.removeprefix("./"), 1))
            for cell in cells
            for image in by_name.get(posixpath.basename(cell), [])
            if cell.removeprefix("./") in image
        )
        # Of train/1.jpg and test/1.jpg, the folder that is named like the table.
        best = max(
            patterns, key=lambda p: (patterns[p], len(words_of(p) & table.words)), default=""
        )
        if len(cells) > 2 and patterns[best] >= 0.8 * len(cells):
            return best
    return None


def guess_table_images(draft: Draft, survey: Survey, labelled: Found, new: Found | None) -> bool:
    images = images_under(survey.folder.as_posix())
    if not images or not (pattern := image_pattern(labelled, images)):
        return False
    draft.set("data.images", pattern, "that column names image files")
    if new and (other := image_pattern(new, images)) and other != pattern:
        draft.set("data.unlabelled_images", other, "the unlabelled rows' images")
    starts = tuple(found.partition("{")[0] for found in (pattern, (new and other) or pattern))
    draft.used |= {name for name in images if name.startswith(starts)}
    return True
