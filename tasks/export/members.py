"""Which rows each fold of a finished run trains and validates on."""

from collections.abc import Iterator

import pandas as pd

from tasks.export.target import FinishedRun
from tasks.export.training_set import TrainingTable
from tasks.folds.withheld import fold_marks, in_fold_list
from tasks.io.text import as_ids, as_names
from tasks.labels.by_fold import ByFoldTable
from tasks.problems import SettingsError


def fold_members(run: FinishedRun) -> Iterator[dict[str, pd.DataFrame]]:
    """Each fold's `train` and `val` rows, with their `id`, `source` and, if any, `label`.

    Where each fold has pseudo-labels of its own, those stand in for the whole run's.
    """
    data, table = run.summary.settings["data"], run.read(TrainingTable)
    if not data["id"] or table is None or not run.summary.folds:
        raise SettingsError("An export needs data.id. Set it, and run again.")
    rows = table.select(["source", "fold", "validate"]).to_pandas()
    rows["id"] = as_ids(table[data["id"]]).to_pandas()
    # With boxes, data.label is a column of the boxes, not of the images.
    has_label = data["label"] in table.column_names
    rows["label"] = as_names(table[data["label"]]).to_pandas() if has_label else None
    count, by_fold = run.summary.folds.count, run.read(ByFoldTable)
    withheld = fold_marks(table["withheld_from"], count)
    own = None if by_fold is None else by_fold.to_pandas().query("reason.isna()")
    for fold in range(count):
        train = rows[(rows.fold != fold) & ~in_fold_list(withheld, fold)]
        if own is not None:
            pseudo = own[own.fold == fold].assign(source="pseudo")
            train = pd.concat([train[train.source != "pseudo"], pseudo])
        parts = {"train": train, "val": rows[(rows.fold == fold) & rows.validate]}
        yield {name: part[["id", "source", "label"]] for name, part in parts.items()}
