"""Which tables are the data, and which of their columns is the id, the label or a group."""

import re

import numpy as np

from tasks import limits
from tasks.init.survey import Found, share_in, words_of
from tasks.io.joining import locate
from tasks.io.text import concatenate, encode
from tasks.methods.linking import link

LABELLED = {"train", "training", "labelled", "labeled", "labels", "annotations"}
UNLABELLED = {"test", "unlabelled", "unlabeled", "pool", "holdout"}
NOT_DATA = {
    "oof",
    "sub",
    "submission",
    "pred",
    "preds",
    "predictions",
    "scores",
    "duplicates",
    "dups",
    "truth",
    "solution",
}
OUT_OF_FOLD = {"oof", "oofs", "val", "valid", "validation", "cv", "holdout", "dev"}
ID = {"id", "uid", "uuid", "guid", "key", "name", "filename", "file", "image", "path"}
LABEL = {"target", "label", "class", "y", "outcome", "diagnosis", "dx", "category"}
GROUP = {
    "patient",
    "subject",
    "user",
    "customer",
    "group",
    "lesion",
    "speaker",
    "author",
    "session",
    "study",
    "person",
    "household",
    "participant",
    "track",
    "site",
    "hospital",
}
FILE = {"image", "img", "file", "filename"}
FOLD = {"fold", "kfold", "folds"}
HASH = {"md", "sha", "hash", "checksum", "phash"}
CONTENT = {"file", "image", "img", "content", "text", "audio", "pixel", "sum", "digest"}
MOST_CLASSES = 200
LEAST_GROUPS, LEAST_SITES = 10, 5


def labelled_table(tables: list[Found]) -> Found | None:
    """Of equally likely tables, the one whose columns an unlabelled table matches best."""

    def likelihood(table: Found) -> tuple:
        named = bool(table.words & LABELLED) - bool(table.words & UNLABELLED)
        has_label = _has_label(table)
        if table.words & NOT_DATA:
            return has_label, False, bool(table.words & OUT_OF_FOLD)
        return has_label or named >= 0, True, named, has_label

    def shape(table: Found) -> tuple:
        return -table.name.count("/"), len(table.sheet.columns), table.sheet.rows

    def match(table: Found) -> int:
        other = unlabelled_table(sheets, table, id_column(table))
        columns = [column for column in table.sheet.columns if not words_of(column) & FOLD]
        if not other or not table.words & LABELLED:
            return 0
        return sum(1 if other.sheet.find(column) else -1 for column in columns)

    sheets = [table for table in tables if not table.is_array]
    ranks = {table: likelihood(table) for table in sheets}
    best = max(ranks.values(), default=(False,))
    if not any(_has_label(t) or t.words & LABELLED for t in sheets) and (
        labels := _array_of_labels(tables)
    ):
        return labels
    likeliest = sorted((t for t in sheets if ranks[t] == best), key=shape, reverse=True)[:5]
    return max(likeliest, key=match) if len(likeliest) > 1 else next(iter(likeliest), None)


def _has_label(table: Found) -> bool:
    return any(
        words_of(column) & LABEL and not table.has_fractions(column) and table.distinct(column) > 1
        for column in table.sheet.columns
    )


def _array_of_labels(tables: list[Found]) -> Found | None:
    arrays = [table for table in tables if table.is_array]
    scored = {table.sheet.rows for table in arrays if table.has_fractions("0")}
    return max(
        (
            table
            for table in arrays
            if len(table.sheet.columns) == 1
            and table.words & (LABEL | {"labels", "targets"})
            and not table.words & {"pred", "preds", "predicted"}
            and not table.has_fractions("0")
        ),
        key=lambda t: (
            not t.words & UNLABELLED,
            t.sheet.rows in scored,
            bool(t.words & OUT_OF_FOLD),
        ),
        default=None,
    )


def stand_in_for_unlabelled(
    tables: list[Found], labelled: Found, row_id: str | None
) -> Found | None:
    """Without a table of the rows to label, a file of their scores lists them too."""

    def has_other_rows(table: Found) -> bool:
        if row_id and table.sheet.find(row_id):
            return share_in(table.values(row_id), labelled.values(row_id)) < 0.1
        named = table.words & (UNLABELLED | {"sub", "submission"})
        return not row_id and bool(named) and table.sheet.rows != labelled.sheet.rows

    return max(
        (t for t in tables if has_other_rows(t) and any(map(t.has_fractions, t.sheet.columns))),
        key=lambda table: (table.sheet.rows, -len(table.name)),
        default=None,
    )


def id_column(labelled: Found) -> str | None:
    """A column that names each row, or nearly does."""

    def likelihood(column: str) -> tuple:
        if labelled.has_fractions(column):
            return False, False, 0
        distinct = labelled.distinct(column)
        named = bool(words_of(column) & ID)
        first = column == next(iter(labelled.sheet.columns))
        plausible = named or first or labelled.numbers(column) is None
        nearly = distinct >= (0.99 if named else 1) * labelled.sheet.rows
        plausible &= not labelled.holds_lists(column)
        return nearly and plausible, named, distinct

    best = max(labelled.sheet.columns, key=likelihood)
    return best if likelihood(best)[0] else None


def unlabelled_table(tables: list[Found], labelled: Found, row_id: str | None) -> Found | None:
    """Failing a table of its own, a sample submission lists the rows to label."""

    def likelihood(table: Found) -> tuple:
        shared = sum(labelled.sheet.find(column) is not None for column in table.sheet.columns)
        named = bool(table.words & UNLABELLED)
        fits = shared >= len(table.sheet.columns) / 2 or (
            named and (shared > 0 or labelled.is_array)
        )
        fits &= (
            named
            or shared >= max(len(labelled.sheet.columns) / 2, 3)
            or shared == len(labelled.sheet.columns) - 1
        )
        fits &= table is not labelled and not table.words & NOT_DATA
        if fits and row_id and not named:
            fits = share_in(table.values(row_id), labelled.values(row_id)) < 0.5
        fits = fits and not _only_predicts(table, labelled, row_id)
        sample = (
            "sample" in table.words
            and bool(table.words & {"sub", "submission"})
            and bool(table.sheet.find(row_id))
        )
        return fits or sample, fits, named, shared, -table.name.count("/")

    best = max((table for table in tables if not table.is_array), key=likelihood, default=labelled)
    return best if likelihood(best)[0] and best is not labelled else None


def _only_predicts(table: Found, labelled: Found, row_id: str | None) -> bool:
    columns = [column for column in table.sheet.columns if column != table.sheet.find(row_id)]
    return bool(columns) and all(
        table.has_fractions(column) and not labelled.has_fractions(column) for column in columns
    )


def label_column(
    labelled: Found, unlabelled: Found | None, tables: list[Found], taken: set[str | None]
) -> tuple[str | None, list[str]]:
    """The label if it is clear, and the columns that might be it."""
    if labelled.is_array:
        return "0", []
    columns = [c for c in labelled.sheet.columns if c not in taken and not words_of(c) & FOLD]
    classes = [
        c
        for c in columns
        if not labelled.has_fractions(c)
        and 2 <= labelled.distinct(c) <= (limits.CLASSES if words_of(c) & LABEL else MOST_CLASSES)
    ]
    classes = [c for c in classes if labelled.distinct(c) <= max(labelled.sheet.rows / 2, 2)]
    hidden = [c for c in classes if unlabelled and not unlabelled.distinct(c)]
    pool = hidden or classes
    # A submission asks for the target, which the rows to label lack or hold a placeholder for.
    asked = [
        c
        for c in columns
        if any("submission" in table.words and table.sheet.find(c) for table in tables)
        and not (unlabelled and unlabelled.distinct(c) > 1 and not unlabelled.has_fractions(c))
    ]
    plainly = [c for c in columns if c.lower() in ("target", "label", "class", "y")]
    lacking = [c for c in plainly if unlabelled and not unlabelled.distinct(c)]
    for clue in (asked, lacking):
        if len(clue) == 1:  # If it is continuous, no other column is the label either.
            return clue[0] if clue[0] in classes else None, pool
    for clue in (
        [c for c in pool if c in plainly],
        hidden,
        [c for c in pool if not unlabelled and words_of(c) & LABEL and words_of(c) <= LABEL | ID],
    ):
        if len(clue) == 1:
            return clue[0], pool
    return None, pool


def is_digest(column: str) -> bool:
    """`md5` tells contents apart, but `user_hash` people."""
    return bool(words_of(column) & HASH) and words_of(column) <= HASH | CONTENT


def group_columns(
    labelled: Found, unlabelled: Found | None, taken: set[str | None]
) -> tuple[list[str], list[str]]:
    """Columns to group by, and others that might be groups but would leave too few units."""
    rows, likely = labelled.sheet.rows, []
    for column in labelled.sheet.columns:
        if labelled.has_fractions(column):
            continue
        words, distinct = words_of(column), labelled.distinct(column)
        if (
            column in taken
            or words & (FOLD | LABEL)
            or is_digest(column)
            or not 1 < distinct < rows
        ):
            continue
        named = bool(words & {"id", "uid"}) or (
            bool(words)
            and words <= GROUP | {"name", "no", "number", "hash"}
            and bool(words & GROUP)
        )
        named |= bool(words & FILE) and words <= FILE | {"name", "path"}  # A row a box.
        named |= bool(words & ID) and distinct >= 0.99 * rows  # An id, but for a few repeats.
        # Values that repeat within each table but never cross between them were split by.
        other = unlabelled.values(column) if unlabelled else None
        apart = (
            other is not None
            and other.null_count < len(other)
            and (distinct >= LEAST_GROUPS or bool(words & GROUP))
            and distinct <= rows * 0.7
            and share_in(other, labelled.values(column)) < 0.01
        )
        if named or apart:
            likely.append((not (words & GROUP or apart), -distinct, column))
    groups, doubtful = [], []
    keys: list[np.ndarray] = []
    for unsure, _, column in sorted(likely):
        key = encode(labelled.sheet.names(column))[0]
        units = np.bincount(link(rows, [*keys, key]))
        few_sites = (
            not unsure and not keys and len(units) >= LEAST_SITES and units.max() <= rows / 2
        )
        if few_sites or (len(units) >= LEAST_GROUPS and units.max() <= rows / 5):
            groups.append(column)
            keys.append(key)
        else:
            doubtful.append(column)
    return groups, doubtful


def list_of_pairs(tables: list[Found], data: list[Found], row_id: str) -> Found | None:
    known = concatenate([table.sheet.text(row_id) for table in data if table.sheet.find(row_id)])
    for table in (table for table in tables if table not in data and not table.is_array):
        pair = list(table.sheet.columns)[:2]
        if len(pair) < 2 or any(table.values(column) is None for column in pair):
            continue
        # Small whole numbers match ids by chance, so there the name must say so too.
        named = re.search("dup|pair", table.name, re.IGNORECASE)
        if named or table.numbers(pair[1]) is None:
            first, second = (locate(table.sheet.text(column), known) for column in pair)
            if np.mean((first >= 0) & (second >= 0) & (first != second)) >= 0.3:
                return table
    return None


def lists_duplicates(pairs: Found, labelled: Found, row_id: str, label: str | None) -> bool:
    """Pairs may also be replies or candidates. Duplicates are called so, or share their labels."""
    columns = list(pairs.sheet.columns)
    for values in filter(None, map(pairs.values, columns[2:])):
        if set(values.unique().to_pylist()) == {"0", "1"}:
            return False
    if re.search("dup|twin|identical", " ".join([pairs.name, *columns]), re.IGNORECASE):
        return True
    if not label:
        return False
    rows = np.array([locate(pairs.sheet.text(c), labelled.sheet.text(row_id)) for c in columns[:2]])
    first, second = encode(labelled.sheet.names(label))[0][rows[:, (rows >= 0).all(axis=0)]]
    return len(first) > 0 and bool(np.mean(first == second) >= 0.9)
