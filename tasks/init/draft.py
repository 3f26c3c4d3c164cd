"""Put the guesses together as a commented settings file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tasks.init import scores, tables
from tasks.init.survey import Found, share_in, survey, words_of
from tasks.init.video import video_settings
from tasks.io.text import encode
from tasks.problems import DataError, SettingsError, a_few

HEADER = [
    "# Written by `labelfold init`. Paths are relative to this file.",
    "# Every value is a guess: read them over. TODO marks what the files could not tell.",
]
REASONS = {
    "scores.labelled": "out-of-fold scores: their ids are the labelled table's",
    "scores.unlabelled": "scores whose ids are the unlabelled table's",
    "scores.fold": "which fold each out-of-fold score came from",
    "scores.models": "the pattern fits more, but only these have scores for both tables",
    "scores.strip_ids": "some ids carry a folder or a file ending that others lack",
    "sequences.keys": "columns that name a stretch of video",
    "sequences.frame": "the frame's number",
    "sequences.objects": "each frame's objects",
}


@dataclass
class Draft:
    sections: dict[str, list[str]] = field(default_factory=dict)
    guesses: list[str] = field(default_factory=list)

    def set(self, setting: str, value: Any, reason: str) -> None:
        section, key = setting.split(".")
        self.sections.setdefault(section, []).extend([f"# {reason}", f"{key} = {_toml(value)}"])
        self.guesses.append(f"{setting} = {_toml(value)}  ({reason})")

    def leave(self, setting: str, value: Any, question: str) -> None:
        section, key = setting.split(".")
        self.sections.setdefault(section, []).extend(
            [f"# TODO: {question}", f"# {key} = {_toml(value)}"]
        )
        self.guesses.append(f"TODO {setting}: {question}")

    def text(self) -> str:
        lines = list(HEADER)
        for section, entries in self.sections.items():
            in_use = any(not entry.startswith("#") for entry in entries)
            lines += ["", f"{'' if in_use else '# '}[{section}]", *entries]
        return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def write_draft(folder: Path) -> tuple[Path, list[str]]:
    path = folder / "pipeline.toml"
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder.")
    if path.exists() or path.is_symlink():
        raise SettingsError(f"{path} exists, and init never overwrites a file. Move it away first.")
    found, skipped = survey(folder.absolute())
    reasons = list(skipped.values())[:10]
    if not found:
        problem = f"{folder} has no readable CSV, TSV, Parquet, JSON Lines or xlsx table."
        raise DataError("\n".join([problem, *reasons]))
    labelled = tables.labelled_table(found)
    if not labelled.words & tables.LABELLED:
        for name in (name for name in skipped if not name.endswith(".npy")):
            if words_of(name) & tables.LABELLED:
                raise DataError(f"{name} seems to be the labelled table, but: {skipped[name]}")
    draft = _guess(found, labelled)
    with path.open("x", encoding="utf-8") as file:
        file.write(draft.text())
    return path, draft.guesses + [f"Not used: {reason}" for reason in reasons]


def _guess(found: list[Found], labelled: Found) -> Draft:
    draft, row_id = Draft(), tables.id_column(labelled)
    unlabelled = tables.unlabelled_table(found, labelled, row_id)
    data = [labelled, *filter(None, [unlabelled])]
    draft.set("data.labelled", labelled.name, f"{labelled.sheet.rows:,} rows")
    if unlabelled:
        draft.set(
            "data.unlabelled",
            unlabelled.name,
            f"{unlabelled.sheet.rows:,} other rows",
        )
    else:
        draft.leave(
            "data.unlabelled",
            "test.csv",
            "no table of rows to label was found; without one, only folds are made",
        )
    usable_id = row_id
    if (
        row_id
        and unlabelled
        and (
            not unlabelled.sheet.find(row_id)
            or share_in(unlabelled.values(row_id), labelled.values(row_id)) > 0.1
        )
    ):
        usable_id = None
        draft.leave(
            "data.id", row_id, "this can't name the rows of both tables apart, so row numbers serve"
        )
    elif row_id:
        draft.set("data.id", row_id, "a different value in each row")
    else:
        draft.leave("data.id", "id", "no column names each row, so row numbers serve")

    taken = {row_id}
    video = video_settings(labelled, taken)
    for value in (video or {}).values():
        taken |= set(value) if isinstance(value, list) else {value}
    label = _label(draft, labelled, unlabelled, found, taken)
    groups = _groups(draft, labelled, unlabelled, taken | {label}, video)
    pairs = tables.list_of_pairs(found, data, usable_id) if usable_id else None
    if pairs and tables.lists_duplicates(pairs, labelled, str(usable_id), label):
        draft.set("duplicates.pairs", pairs.name, "pairs of ids: the one to keep, the one to drop")
    elif pairs:
        draft.leave("duplicates.pairs", pairs.name, "is every pair of ids in this a duplicate?")
    if hashes := [c for c in labelled.sheet.columns if tables.is_digest(c) and c != row_id]:
        if labelled.distinct(hashes[0]) > labelled.sheet.rows / 2:
            draft.set("duplicates.same", hashes[:1], "rows with one digest are duplicates")
        else:
            draft.leave("duplicates.same", hashes[:1], "most rows would go: are they duplicates?")
    for key, value in (video or {}).items():
        draft.set(f"sequences.{key}", value, REASONS[f"sequences.{key}"])

    if label and unlabelled:
        others = [table for table in found if table not in (*data, pairs)]
        if not _scores(draft, others, labelled, unlabelled, usable_id, label):
            _training(draft, labelled, unlabelled, {*taken, label, *groups, *hashes})
        draft.leave(
            "labels.precision",
            0.95,
            "the share of labels that must be right; unset, the models' vote decides",
        )
    if "{fold}" not in draft.text():  # Else the models' own folds set the count.
        draft.set("folds.count", 5, 'or "auto", for the most folds that stay balanced')
    return draft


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


def _groups(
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
            "must some rows stay in one fold, such as one person's?",
        )
    return groups


def _scores(
    draft: Draft,
    others: list[Found],
    labelled: Found,
    unlabelled: Found,
    row_id: str | None,
    label: str,
) -> bool:
    classes = encode(labelled.sheet.names(label))[1].to_pylist()
    own, new = (
        (scores.places_in_files(others, table, row_id, label, classes) if row_id else [])
        or scores.places_in_table(table)
        for table in (labelled, unlabelled)
    )
    if not (settings := scores.score_settings(own, new, labelled, row_id, label, classes)):
        likely = [(place.table.name, place.column) for place in own or new]
        likely += [
            (t.name, list(t.sheet.columns)[-1]) for t in others if t.words & scores.OUT_OF_FOLD
        ]
        if likely:
            example = {"files": likely[0][0], "column": likely[0][1]}
            for key in ("labelled", "unlabelled"):
                draft.leave(
                    f"scores.{key}",
                    example,
                    f"where are each model's {key} scores? No pair of files joins the tables by id",
                )
        return False
    if len(classes) == 2 and classes != ["0", "1"] and "{class}" not in str(settings):
        draft.set(
            "data.positive",
            scores.positive_class(own[0], labelled, row_id, label, classes),
            "its rows score higher",
        )
    for key, value in settings.items():
        draft.set(f"scores.{key}", value, REASONS[f"scores.{key}"])
    if not (kind := scores.kind_of(own)):
        question = "some scores are not from 0 to 1: are all of them logits, or ranks?"
        draft.leave("scores.kind", "logit", question)
    elif kind != "probability":
        draft.set("scores.kind", kind, "no model's scores are from 0 to 1")
    return True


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
            "no scores were found, so XGBoost models are trained on these columns",
        )
