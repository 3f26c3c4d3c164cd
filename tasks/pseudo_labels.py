"""Pseudo-label writing: a label and its likely error, or the reason why a row gets none."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.inputs.settings import Labels
from tasks.inputs.text import TEXT, name_of
from tasks.label_notices import prevalence_notices, rule_notices
from tasks.methods.labels.rules import Calibrated, cross_fitted_votes, precision_rule, vote_rule
from tasks.methods.labels.votes import count_votes
from tasks.problems import SettingsError, a_few
from tasks.quality.contract import Check, between, exactly, filled, never, one_of
from tasks.storage.panel import Panel, model_grid
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import identifier, row_ids

DEFAULT_TARGET = 0.9


def write_labels(
    tables: Stored,
    panel: Panel,
    drift: Stored,
    cutoffs: Stored,
    regression: Stored,
    settings: Labels,
    ranks: bool,
) -> Result:
    classes, scored, evidence = panel.classes, panel.scored, panel.evidence()
    usable = model_grid(cutoffs.frame("cutoffs"), "usable")
    new = panel.coverage.array("unlabelled", "new")
    p = Calibrated.of(evidence, panel.unlabelled, int(scored.sum()), usable)

    each_model = map(panel.unlabelled, range(len(usable)))
    votes = count_votes(each_model, model_grid(regression.frame("regression"), "cutoff"), usable)
    by_fold = regression.array("by_fold", "cutoff").reshape(-1, *usable.shape)
    rehearsal = cross_fitted_votes(evidence, by_fold, usable)
    decisions = {"vote": vote_rule(p, votes, rehearsal, usable, settings.agreement, new[scored])}
    decisions["precision"], curve = precision_rule(
        p, targets(settings, classes), settings.strict, new[scored]
    )
    rule = "vote" if settings.precision is None else "precision"
    rules = {
        name: dict(zip(classes, made.estimates, strict=True)) for name, made in decisions.items()
    }

    label = spread_over(scored, decisions[rule].label, -1)
    reasons = {"duplicate-of-labelled": ~new, "missing-scores": ~scored}
    if rule == "precision":
        unreachable = np.array(["reachable" in found for found in decisions[rule].estimates])
        reasons["target-unreachable"] = spread_over(
            scored, unreachable[p.unlabelled.argmax(axis=1)], False
        )
    reasons["models-disagree" if rule == "vote" else "below-threshold"] = label < 0
    table = label_table(
        row_ids(tables, False), classes, label, reasons, spread_over(scored, p.unlabelled, np.nan)
    )
    if len(classes) == 2:
        table = table.add_column(
            3, "votes", pa.array(spread_over(scored, votes[:, 0], 0), mask=~scored)
        )

    notices = [] if ranks else prevalence_notices(p, classes)
    shares = {"labelled": p.prior, "unlabelled": p.shares}
    counts = pc.value_counts(table["reason"].drop_null()).to_pylist()
    facts = {
        "rule": rule,
        "rows": len(label),
        "classes": rules[rule],
        "rules": rules,
        "reasons": dict(sorted((found["values"], found["counts"]) for found in counts)),
        "shares": None
        if ranks
        else {k: dict(zip(classes, v, strict=True)) for k, v in shares.items()},
        "undermined_by": ["drift"] * drift.facts["alarm"] + [found["code"] for found in notices],
        "models": len(usable),
        "per_fold": panel.coverage.facts["per_fold"],
    }
    top_votes = votes.max(axis=1)
    rules_kept = pa.table(
        {
            "label_and_reason_clash": pc.equal(
                table["label"].is_valid(), table["reason"].is_valid()
            ),
            "labelled_without_right": (label >= 0) & ~(scored & new),
        }
    )
    return Result(
        tables={
            "pseudo_labels": Table(table, label_contract(len(scored), classes), "pseudo_labels"),
            "rules": Table(
                rules_kept,
                [never(name) for name in rules_kept.column_names],
                identify=identifier(tables, tables.facts["labelled"] + np.arange(len(label))),
            ),
            "curve": Table(
                curve.assign(**{"class": np.array(classes)[curve["class"]]}),
                [],
                "stages/precision_curve",
            ),
            "votes": Table(
                pa.table({"rows": np.bincount(top_votes, minlength=usable.sum(axis=0).max() + 1)}),
                [],
            ),
        },
        facts=facts,
        notices=notices + rule_notices(rules, rule),
    )


def targets(settings: Labels, classes: list[str]) -> np.ndarray:
    if not isinstance(settings.precision, dict):
        return np.full(len(classes), settings.precision or DEFAULT_TARGET)
    stated = {name_of(name): target for name, target in settings.precision.items()}
    if unknown := sorted(stated.keys() - set(classes)):
        raise SettingsError(
            f"labels.precision names {a_few(unknown)}, but the classes are {a_few(classes, 20)}."
        )
    return np.array([stated.get(name, DEFAULT_TARGET) for name in classes])


def spread_over(scored: np.ndarray, values: np.ndarray, otherwise: float) -> np.ndarray:
    """The scored rows' values in their places among all rows."""
    spread = np.full((len(scored), *values.shape[1:]), otherwise, values.dtype)
    spread[scored] = values
    return spread


def label_table(
    ids: pa.ChunkedArray,
    classes: Sequence[str],
    label: np.ndarray,
    reasons: dict[str, np.ndarray],
    p: np.ndarray,
) -> pa.Table:
    """A row without a label gets the first of the `reasons` that marks it."""
    reason = np.select(list(reasons.values()), range(len(reasons)))
    return pa.table(
        {
            "id": ids,
            "label": pa.array(classes, TEXT).take(pa.array(label, mask=label < 0)),
            "reason": pa.array(list(reasons), TEXT).take(pa.array(reason, mask=label >= 0)),
            **probability_columns(classes, p),
        }
    )


def probability_columns(classes: Sequence[str], p: np.ndarray) -> dict[str, pa.Array]:
    return {f"p_{name}": pa.array(p[:, i], from_pandas=True) for i, name in enumerate(classes)}


def label_contract(rows: int, classes: list[str]) -> list[Check]:
    probabilities = [between(f"p_{name}", 0, 1) for name in classes]
    return [exactly(rows), filled("id"), one_of("label", classes), *probabilities]
