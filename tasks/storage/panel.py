"""How the label stages read the stored scores, a model at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from tasks.methods.labels.evidence import Evidence, evidence_rows
from tasks.quality.contract import between, exactly
from tasks.storage.results import Stored, Table


def score_table(scores: np.ndarray, per_fold: bool, failure: str) -> Table:
    """Store rows by folds by scored classes, flat: `score`, and `fold_<k>` if per fold."""
    columns = {f"fold_{k}": scores[:, k].ravel() for k in range(scores.shape[1] * per_fold)}
    columns["score"] = (scores.mean(axis=1) if per_fold else scores[:, 0]).ravel()
    checks = [exactly(len(columns["score"])), *(between(name, 0, 1, failure) for name in columns)]
    return Table(pa.table({name: _narrowed(values) for name, values in columns.items()}), checks)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Most models give single precision. Storing it so halves the bytes of every later pass."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values


def all_scores(model: Stored, table: str, fold: int | None = None) -> np.ndarray:
    """Rows by scored classes, NaN where missing."""
    column = f"fold_{fold}" if fold is not None and model.facts["per_fold"] else "score"
    return (
        model.array(table, column)
        .astype(float, copy=False)
        .reshape(-1, model.facts["scored_classes"])
    )


def usable_scores(
    model: Stored, coverage: Stored, table: str, fold: int | None = None
) -> np.ndarray:
    """The same for the rows that take part: those that every model has scored."""
    scores, scored = all_scores(model, table, fold), coverage.array(table, "scored")
    return scores if scored.all() else scores[scored]


def scored_classes(classes: list[str]) -> list[str]:
    return classes[1:] if len(classes) == 2 else classes


@dataclass(frozen=True)
class Panel:
    """All the models' scores, with what cross-fitting needs to know of the labelled rows."""

    models: list[Stored]
    coverage: Stored
    folds: Stored
    seed: int

    @property
    def names(self) -> list[str]:
        return [model.facts["model"] for model in self.models]

    @property
    def classes(self) -> list[str]:
        return self.coverage.facts["classes"]

    @cached_property
    def scored(self) -> np.ndarray:
        """Marks the unlabelled rows that take part."""
        return self.coverage.array("unlabelled", "scored")

    def unlabelled(self, model: int, fold: int | None = None) -> np.ndarray:
        return usable_scores(self.models[model], self.coverage, "unlabelled", fold)

    def evidence(self, run_folds: bool = False) -> Evidence:
        """Its folds are the models' own where those are known, unless `run_folds` is set."""
        rows = self.coverage.frame("labelled")
        scored = np.flatnonzero(rows.scored)
        width = len(self.models) * len(scored_classes(self.classes))
        chosen = scored[evidence_rows(rows["rank"].to_numpy()[scored], width, self.seed)]
        own = self.coverage.facts["fold_names"] and not run_folds
        fold = rows.fold.to_numpy() if own else self.folds.array("labelled", "fold")
        return Evidence(
            scores=np.stack([all_scores(m, "labelled")[chosen] for m in self.models], axis=1),
            truth=rows.label.to_numpy()[chosen],
            fold=fold[chosen],
            unit=self.folds.array("labelled", "unit")[chosen],
        )


def model_table(parts: list[Stored], classes: list[str]) -> pd.DataFrame:
    """The models' `rows` facts as a table. With more than two classes it has a `class` column."""
    table = pd.DataFrame(
        {"model": part.facts["model"], "class": name, **row}
        for part in parts
        for name, row in zip(scored_classes(classes), part.facts["rows"], strict=True)
    )
    return table.drop(columns="class") if len(classes) == 2 else table


def model_grid(table: pd.DataFrame, column: str) -> np.ndarray:
    """A column of such a table as models by scored classes."""
    return table[column].to_numpy().reshape(table.model.nunique(), -1)
