"""Ingestion of scores: each model's are joined to the rows by id."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.dataset.rows import SIDES, Rows, Side
from tasks.io.formats import read_sheet
from tasks.problems import DataError, Problems, a_few
from tasks.scores.ensemble import ModelFolds, ModelScores, ScoreTable, scored_classes
from tasks.scores.files import ALL_FOLDS, ScoreReader
from tasks.scores.models import Model, Piece, find_models
from tasks.settings.sections import DataSettings, ScoreSettings


def list_models(
    rows: Rows, data: DataSettings, settings: ScoreSettings, problems: Problems
) -> dict[str, Model]:
    columns = {path: copy.columns for path, copy in rows.copies.items()}
    models = find_models(data, settings, rows.require_classes(), columns, problems)
    return {model.name: model for model in models}


def read_scores(
    model: Model, rows: Rows, data: DataSettings, settings: ScoreSettings
) -> ModelScores:
    read, problems = [], Problems()
    for side, pieces in zip(SIDES, (model.labelled, model.unlabelled), strict=True):
        with problems.gather():
            reader = _read_side(pieces, rows, data, settings, side)
            read.append((reader, *_table(reader, model.name, pieces)))
    problems.raise_any()
    (own, labelled, _), (new, unlabelled, per_fold) = read
    folds = own.folds()
    return ModelScores(
        name=model.name,
        labelled=labelled,
        unlabelled=unlabelled,
        scored_classes=len(scored_classes(rows.classes)),
        folds=ModelFolds({"fold": folds[0]}) if folds else None,
        fold_names=folds[1] if folds else [],
        per_fold=per_fold,
        unknown_ids=own.unknown_ids + new.unknown_ids,
    )


def _table(reader: ScoreReader, model: str, pieces: list[Piece]) -> tuple[ScoreTable, list[str]]:
    """The scores and, if they are per fold, those folds."""
    scores, folds = reader.scores()
    per_fold, width, load_ids = folds != [ALL_FOLDS], scores.shape[2], reader.load_ids
    failure = (
        f"Model {model!r} has scores that are not from 0 to 1 in {a_few(p.path for p in pieces)}. "
        'Mend them or, for logits or ranks, set scores.kind to "logit" or "rank".'
    )

    def identify(positions: np.ndarray) -> pd.DataFrame:
        return pa.table({"id": load_ids().take(positions // width)}).to_pandas()

    return ScoreTable.of(scores, per_fold, failure, identify), folds if per_fold else []


def _read_side(
    pieces: list[Piece], rows: Rows, data: DataSettings, settings: ScoreSettings, side: Side
) -> ScoreReader:
    labelled, table = side == "labelled", rows.paths[side]
    reader = ScoreReader(
        data,
        settings,
        settings.labelled if labelled else settings.unlabelled,
        table,
        rows.counts.labelled if labelled else rows.counts.unlabelled,
        partial(rows.ids, side),
        rows.classes,
        rows.table.label[rows.labelled] if labelled else None,
    )
    for piece in pieces:
        if piece.source:
            reader.add(piece, read_sheet(piece.path, reader.wanted(piece), data))
        else:
            reader.add(piece, rows.sheet(piece.path, data))
    if labelled and settings.fold and not reader.has_folds:
        sheet = rows.sheet(table, data)
        if not sheet.find(settings.fold):
            raise DataError(
                f"Neither {pieces[0].path} nor {table} has a column {settings.fold!r} "
                "(scores.fold)."
            )
        reader.add_fold_column(sheet, np.arange(sheet.rows))
    return reader
