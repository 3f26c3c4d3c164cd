"""A finished run's folds, in the form that scikit-learn's `cv=` takes."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tasks.data_frames import as_pandas
from tasks.engine.tables import open_parquet
from tasks.folds.withheld import fold_marks, in_fold_list
from tasks.formats.text import as_text, locate
from tasks.output.documents import read_document
from tasks.output.runs import OutputFolder
from tasks.paths import filesystem, resolve
from tasks.problems import a_few, counted
from tasks.review.plan_words import FOLDS_FOR_EVERY_ROW, first_sample_size, has_own_folds
from tasks.summary import Summary


def splits(
    run: str | Path, ids: Iterable[object] | None = None, *, pseudo: bool = False
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each fold's (training, validation) row positions, honouring embargo and background.

    `run` is a run folder, or an output folder for its latest run. Positions count the rows of
    `folds.parquet`, whose rows in folds are also the first rows of `training_set.parquet`; with
    `pseudo`, training also takes the pseudo-labelled rows that the fold may train on. With `ids`,
    positions count those instead. Dropped duplicates and the user's test part are in no split.
    """
    path = resolve(str(run))
    if not filesystem(path).exists(f"{path}/folds.parquet"):
        latest = OutputFolder(path).latest()
        if not latest:
            raise FileNotFoundError(f"{path} holds no finished run.")
        path = latest.path
    _warn_of_first_sample(path)
    if pseudo and ids is not None:
        raise ValueError("Give ids or pseudo, not both: pseudo counts the training set's rows.")
    file = open_parquet(f"{path}/{'training_set' if pseudo else 'folds'}.parquet")
    table = file.read(["fold", "withheld_from", "validate"])
    fold = table["fold"].fill_null(-1).to_numpy()
    validate = table["validate"].to_numpy()
    withheld = fold_marks(table["withheld_from"], fold.max() + 1)

    row = np.arange(len(fold))
    if pseudo and not _trains_some_fold(file.read(["source"])["source"], withheld):
        warnings.warn(
            "No pseudo-labelled row may train any fold, so pseudo=True adds none. Labels from "
            "models that saw every fold would inflate validation: give per-fold scores, or use "
            "[training].",
            stacklevel=2,
        )
    if ids is not None:
        given = _as_ids(ids)
        row = locate(given, file.read(["id"])["id"])
        duplicates = open_parquet(f"{path}/stages/duplicates.parquet").read(["id"])["id"]
        unknown = given.filter((row < 0) & (locate(given, as_text(duplicates)) < 0))
        if unknown:
            raise ValueError(
                f"{counted(len(unknown), 'id')} not in {path}/folds.parquet: "
                f"{a_few(unknown[:6].to_pylist())}. Read ids as text, to keep leading zeros."
            )
    pairs = []
    for index in range(fold.max() + 1):
        is_training = (fold != index) & ~in_fold_list(withheld, index)
        is_validation = (fold == index) & validate
        training = np.flatnonzero((row >= 0) & is_training[row])
        validation = np.flatnonzero((row >= 0) & is_validation[row])
        pairs.append((training, validation))
    return pairs


def _warn_of_first_sample(path: str) -> None:
    summary = read_document(Summary, f"{path}/summary.json")
    if summary and summary.plan and not has_own_folds(summary):
        warnings.warn(
            f"These folds hold only the first {first_sample_size(summary):,} answered rows, which "
            f"the models started from. {FOLDS_FOR_EVERY_ROW}",
            stacklevel=3,
        )


def _as_ids(ids: Iterable[object]) -> pa.ChunkedArray:
    ids = as_pandas(ids)
    if isinstance(ids, pd.DataFrame):
        if ids.shape[1] != 1:
            raise ValueError(f"ids has the columns {a_few(ids)}. Give the column of ids alone.")
        ids = ids.iloc[:, 0]
    values = pd.Series([str(one) if isinstance(one, UUID) else one for one in ids])
    return as_text(pa.chunked_array([pa.array(values)]))


def _trains_some_fold(source: pa.ChunkedArray, withheld: sparse.csr_array) -> bool:
    pseudo = pc.equal(source, "pseudo").to_numpy()
    return bool(np.any(pseudo & (withheld.sum(axis=1) < withheld.shape[1])))
