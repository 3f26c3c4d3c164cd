"""Warnings about tables that can be read, but may not mean what their owner thinks."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.dataset.layout import Layout
from tasks.io.patterns import matching
from tasks.io.sheet import Sheet, folded
from tasks.io.spelling import DAY, ZONED, by_value, normalized
from tasks.problems import Notice, a_few, counted

FOLD_COLUMNS = ("fold", "kfold", "folds", "fold_id", "cv_fold")
FORMS = {"times with a zone": ZONED, "dates": f"^{DAY}", "numbers": r"^-?[\d.]+$", "text": ""}
BETWEEN_TAGS = re.compile(r"[\s;]+|,(?!\d+$)\s*|(?<=\D),")


def lookalikes(column: str, values: pa.Array) -> Iterator[Notice]:
    names = pa.chunked_array([values])
    plain = pc.utf8_rtrim(pc.utf8_lower(normalized(by_value(names), "NFKC")), ".")
    if not plain.equals(names) and len(pc.unique(plain)) < len(values):
        spellings = pd.Series(values.to_pylist(), plain.to_pylist())
        alike = spellings[spellings.index.duplicated(keep=False)].sort_index(kind="stable")
        message = (
            f"Values of {column!r} differ only in letter case, letter width, a full stop or a "
            f"number's form, and count as different: {a_few(alike.tolist(), 4)}."
        )
        yield Notice("similar-names", message)


def unlike_keys(
    column: str, sheets: Sequence[Sheet], names: Sequence[pa.ChunkedArray]
) -> Iterator[Notice]:
    """Two tables may share no group because each writes the column in a way of its own."""
    if len(sheets) < 2 or any(part.null_count == len(part) for part in names):
        return
    texts = [sheet.text(column).drop_null() for sheet in sheets]
    forms = [
        next(f for f, shape in FORMS.items() if pc.all(pc.match_substring_regex(t, shape)).as_py())
        for t in texts
    ]
    if (
        forms[0] != forms[1]
        and not pc.any(pc.is_in(names[1], pc.unique(names[0]), skip_nulls=True)).as_py()
    ):
        message = (
            f"Column {column!r} holds {forms[0]} in the labelled table ({a_few(texts[0][:1])}) "
            f"and {forms[1]} in the unlabelled one ({a_few(texts[1][:1])}), and no value is in "
            "both. If some are the same, save them alike, or pseudo-labelled rows could leak."
        )
        yield Notice("unlike-keys", message)


def joined_labels(column: str, classes: Sequence[str]) -> Iterator[Notice]:
    joined = [name for name in classes if "|" in name or re.fullmatch(r"\[.*,.*\]", name)]
    if joined := joined or _tag_sets(classes):
        message = (
            f"Column {column!r} seems to hold several labels a row, which data.label does not "
            f"support: each of {a_few(joined, 3)} is a class of its own. To balance folds by each "
            "label, join them with | and put the column in folds.stratify instead."
        )
        yield Notice("several-labels", message)


def joined_strata(column: str, values: Sequence[str]) -> Iterator[Notice]:
    if joined := _tag_sets(values):
        message = (
            f"Column {column!r} seems to hold several tags a row, but only | separates items, so "
            f"each of {a_few(joined, 3)} is a category of its own. To balance by tag, join the "
            "tags with |."
        )
        yield Notice("several-labels", message)


def _tag_sets(values: Sequence[str]) -> list[str]:
    """The values of several words, if those words also stand alone or are fewer than they."""
    words = {value: BETWEEN_TAGS.split(value) for value in values}
    several = {value: tags for value, tags in words.items() if len(tags) > 1}
    if len(several) > len({tag for tags in several.values() for tag in tags}):
        return list(several)
    return [value for value, tags in several.items() if all(tag in words for tag in tags)]


def missing_features(sheets: Sequence[Sheet], layout: Layout) -> Iterator[Notice]:
    if len(sheets) < 2:
        return
    labelled, unlabelled = sheets
    known = [*layout.never_features, *layout.same, *layout.stratify, *layout.totals, *FOLD_COLUMNS]
    for pattern in layout.own_scores:
        known += matching(pattern, labelled.columns, ignore_case=True)
    excused = set(map(folded, [*known, *unlabelled.columns]))
    if lacking := [name for name in labelled.columns if folded(name) not in excused]:
        message = (
            f"The unlabelled table lacks {counted(len(lacking), 'column')} of the labelled one: "
            f"{a_few(lacking)}. Pseudo-labelled rows will be empty there in training_set."
        )
        yield Notice("missing-features", message)
