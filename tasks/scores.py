"""Ingestion of scores: each model's are joined to the rows by id, then checked together."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.audit import keys_of
from tasks.inputs.formats import read_sheet
from tasks.inputs.models import Model, Piece, find_models
from tasks.inputs.score_files import ALL_FOLDS, ScoreReader
from tasks.inputs.settings import Data, Scores
from tasks.methods.leaks import crossing
from tasks.problems import DataError, Notice, Problems, a_few, counted, notice
from tasks.quality.contract import always_between, exactly
from tasks.storage.panel import all_scores, score_table, scored_classes
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import row_ids, side, stored_sheet, with_status

SIDES = {"labelled": True, "unlabelled": False}


def list_models(
    tables: Stored, data: Data, settings: Scores, problems: Problems
) -> dict[str, Model]:
    columns = {path: copy["columns"] for path, copy in tables.facts["copies"].items()}
    models = find_models(data, settings, require_classes(tables), columns, problems)
    return {model.name: model for model in models}


def read_scores(model: Model, tables: Stored, data: Data, settings: Scores) -> Result:
    classes = require_classes(tables)
    facts = {"model": model.name, "scored_classes": len(scored_classes(classes)), "unknown_ids": 0}
    result, problems = Result(facts=facts | {"fold_names": [], "per_fold": []}), Problems()
    for name, labelled in SIDES.items():
        with problems.gather():
            pieces = model.labelled if labelled else model.unlabelled
            reader = _read_side(pieces, tables, data, settings, labelled)
            scores, score_folds = reader.scores()
            per_fold = score_folds != [ALL_FOLDS]
            failure = (
                f"Model {model.name!r} has scores that are not from 0 to 1 in "
                f"{a_few(p.path for p in pieces)}. "
                'Mend them or, for logits or ranks, set scores.kind to "logit" or "rank".'
            )
            result.tables[name] = table = score_table(scores, per_fold, failure)
            table.identify = _by_row(reader.load_ids, scores.shape[2])
            result.facts["unknown_ids"] += reader.unknown_ids
            if per_fold:
                result.facts["per_fold"] = score_folds
            if folds := reader.folds():
                result.tables["folds"] = Table(pa.table({"fold": folds[0]}), [])
                result.facts["fold_names"] = folds[1]
    problems.raise_any()
    return result


def require_classes(tables: Stored) -> list[str]:
    if len(classes := tables.facts["classes"]) < 2:
        raise DataError(
            f"Every labelled row is of class {a_few(classes)}. Scores and training need two "
            "classes or more; remove [scores] and [training] to make folds alone."
        )
    return classes


def _read_side(
    pieces: list[Piece], tables: Stored, data: Data, settings: Scores, labelled: bool
) -> ScoreReader:
    table = data.labelled if labelled else str(data.unlabelled)
    reader = ScoreReader(
        data,
        settings,
        settings.labelled if labelled else settings.unlabelled,
        table,
        tables.facts["labelled" if labelled else "unlabelled"],
        partial(row_ids, tables, labelled),
        tables.facts["classes"],
        tables.array("rows", "label")[side(tables, True)] if labelled else None,
    )
    for piece in pieces:
        if piece.source:
            reader.add(piece, read_sheet(piece.path, reader.wanted(piece), data))
        else:
            reader.add(piece, stored_sheet(tables, piece.path, data))
    if labelled and settings.fold and not reader.has_folds:
        sheet = stored_sheet(tables, table, data)
        if not sheet.find(settings.fold):
            raise DataError(
                f"Neither {pieces[0].path} nor {table} has a column {settings.fold!r} "
                "(scores.fold)."
            )
        reader.add_fold_column(sheet, np.arange(sheet.rows))
    return reader


def _by_row(ids: Callable[[], pa.ChunkedArray], width: int) -> Callable[[np.ndarray], pd.DataFrame]:
    return lambda positions: pa.table({"id": ids().take(positions // width)}).to_pandas()


def match_scores(
    models: list[Stored], tables: Stored, duplicates: Stored, max_missing: float
) -> Result:
    """Find the rows that every model has scored, and the folds that the models agree on."""
    needed = ~with_status(tables, duplicates, "dropped")
    scored, gaps, notices = {}, [], []
    for name, labelled in SIDES.items():
        wanted = needed[side(tables, labelled)]
        scored[name] = wanted.copy()
        lacking = {}
        for model in models:
            missing = np.isnan(all_scores(model, name)).any(axis=1) & wanted
            scored[name] &= ~missing
            lacking[model.facts["model"]] = count = int(missing.sum())
            gaps.append((model.facts["model"], name, count, count / wanted.sum()))
        if (left_out := np.flatnonzero(wanted & ~scored[name])).size:
            ids = sorted(row_ids(tables, labelled).take(left_out).to_pylist())
            notices.append(_missing_notice(name, ids, lacking))
    if unknown := {
        m.facts["model"]: m.facts["unknown_ids"] for m in models if m.facts["unknown_ids"]
    }:
        listed = a_few(f"{model}: {count:,}" for model, count in unknown.items())
        notices.append(
            notice("unknown-ids", f"Scores for ids that no table has are ignored: {listed}.")
        )

    coverage = pd.DataFrame(gaps, columns=["model", "table", "missing_rows", "missing_share"])
    worst = coverage.loc[coverage.missing_share.idxmax()]
    too_few = (
        f"Model {worst.model!r} lacks scores for {worst.missing_rows:,} {worst.table} rows, more "
        f"than {max_missing:.0%}. Mend its files, leave it out of scores.models, or raise "
        "scores.max_missing."
    )
    checks = [exactly(2 * len(models)), *always_between("missing_share", 0, max_missing, too_few)]
    rows = tables.frame("rows", ["rank", "label"])[side(tables, True)].assign(
        scored=scored["labelled"]
    )
    if coverage.missing_share.max() <= max_missing:
        _require_every_class(tables, rows.label[rows.scored].to_numpy(), scored["unlabelled"])
    rows["fold"], fold_names, fold_notices = _own_folds(
        models, scored["labelled"], needed[side(tables, True)]
    )
    if fold_names:
        fold_notices += _leak_notices(tables, duplicates, models[0].array("folds", "fold"))
    eligible = ~with_status(tables, duplicates, "known")[side(tables, False)]
    return Result(
        tables={
            "coverage": Table(coverage, checks, "stages/coverage"),
            "labelled": Table(rows, []),
            "unlabelled": Table(pa.table({"scored": scored["unlabelled"], "new": eligible}), []),
        },
        facts={
            "classes": tables.facts["classes"],
            "fold_names": fold_names,
            "per_fold": bool(models[0].facts["per_fold"]),
        },
        notices=notices + fold_notices,
    )


def _missing_notice(table: str, ids: list[str], lacking: dict[str, int]) -> Notice:
    by_count: dict[int, list[str]] = {}
    for model, count in lacking.items():
        by_count.setdefault(count, []).append(model)
    causes = [
        f"{count:,} in {a_few(by_count[count], 3)}"
        + (f" ({len(by_count[count])} models)" if len(by_count[count]) > 3 else "")
        for count in sorted(filter(None, by_count), reverse=True)[:5]
    ]
    effect = "get a fold, but no part in fitting" if table == "labelled" else "get no label"
    return notice(
        "missing-scores",
        f"{counted(len(ids), f'{table} row')} without a score from every model {effect}: "
        f"{a_few(ids, 3)}. Missing: {'; '.join(causes)}.",
    )


def _require_every_class(tables: Stored, truth: np.ndarray, unlabelled: np.ndarray) -> None:
    classes = tables.facts["classes"]
    absent = np.flatnonzero(np.bincount(truth, minlength=len(classes)) == 0)
    if len(absent) or not unlabelled.any():
        rows = (
            f"labelled row of class {a_few(classes[i] for i in absent)}"
            if len(absent)
            else "unlabelled row"
        )
        raise DataError(f"No {rows} has a score from every model. Choose fewer in scores.models.")


def _leak_notices(tables: Stored, duplicates: Stored, fold: np.ndarray) -> list[Notice]:
    keys = keys_of(tables, duplicates)
    split = {name: crossing(key[: len(fold)], fold).count for name, key in keys.items()}
    message = (
        f"The models' own folds split {' and '.join(f'{n:,} {k}' for k, n in split.items() if n)}. "
        "So their out-of-fold scores are too good, and precision estimates may be too high."
    )
    return [notice("leaky-scores", message)] if any(split.values()) else []


def _own_folds(
    models: list[Stored], scored: np.ndarray, needed: np.ndarray
) -> tuple[np.ndarray, list[str], list[Notice]]:
    """The folds that the out-of-fold scores came from, if all models agree on them."""
    none = np.full(len(scored), -1, np.int8)
    names, per_fold = models[0].facts["fold_names"], models[0].facts["per_fold"]
    fold, problem = none, ""
    for model in models:
        name, own_names = model.facts["model"], model.facts["fold_names"]
        if model.facts["per_fold"] != (own_names if per_fold else []):
            raise DataError(
                f"Model {name!r} has unlabelled scores for folds "
                f"{a_few(model.facts['per_fold'], 10)}, "
                f"but out-of-fold scores from folds {a_few(own_names, 10) or '(unknown)'}. They "
                "must match: scores.fold names the column that gives each score's fold."
            )
        own = np.where(needed, model.array("folds", "fold"), -1) if own_names else none
        if own_names != names or ((own != fold) & (own >= 0) & (fold >= 0)).any():
            problem = f"Model {name!r} was trained on other folds than {models[0].facts['model']!r}"
            break
        fold = np.maximum(fold, own)
    if (
        names
        and not problem
        and (fold[scored].min(initial=0) < 0 or len(np.unique(fold[scored])) < 2)
    ):
        problem = "scores.fold is empty on some scored rows, or names only one fold"
    if problem and per_fold:
        raise DataError(f"{problem}. Per-fold scores need one split for all: see scores.models.")
    if problem:
        return none, [], [notice("model-folds", f"{problem}, so estimates use this run's folds.")]
    return fold, names, []
