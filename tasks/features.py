"""The features that labelfold's own models train on."""

import json

import pyarrow as pa

from tasks.inputs.features import choose_features, read_feature
from tasks.inputs.patterns import matching
from tasks.inputs.settings import Data, Scores
from tasks.methods.gain import gives_label_away
from tasks.methods.labels.evidence import evidence_rows, memberships
from tasks.problems import DataError, Problems, a_few, notice
from tasks.quality.contract import exactly
from tasks.scores import require_classes
from tasks.storage.results import Result, Stored, Table
from tasks.storage.rows import side, stored_sheet


def prepare_features(
    tables: Stored, data: Data, patterns: list[str], scores: Scores | None
) -> Result:
    classes = require_classes(tables)
    labelled, unlabelled = (
        stored_sheet(tables, str(p), data) for p in (data.labelled, data.unlabelled)
    )
    barred = list(tables.facts["never_features"])
    if scores:
        barred.append(scores.fold)
        if scores.labelled.files in (None, data.labelled):
            barred += matching(
                scores.labelled.column or "", labelled.columns, classes, ignore_case=True
            )

    features, skipped, problems = [], [], Problems()
    for name in choose_features(labelled, patterns, barred):
        with problems.gather():
            if name in map(labelled.find, patterns):
                unlabelled.require(name, "training.features")
            if unlabelled.find(name) and (feature := read_feature(labelled, unlabelled, name)):
                features.append(feature)
            else:
                skipped.append(name)
    problems.raise_any()
    left_out = f"{a_few(skipped)}: in one table only, empty, lists, or text that never repeats"
    if not features:
        raise DataError(f"No column of training.features can be used. Left out: {left_out}.")

    notices = [notice("skipped-features", f"Not used as features: {left_out}.")] if skipped else []
    rows = evidence_rows(tables.array("rows", "rank")[side(tables, True)], 10**6, seed=0)
    members = memberships(tables.array("rows", "label")[rows], len(classes))
    if telling := [
        f.name for f in features if gives_label_away(f.values[rows], bool(f.categories), members)
    ]:
        message = (
            f"{a_few(telling)} all but gives the label away. If it is only known once the label "
            "is, leave it out of training.features."
        )
        notices.append(notice("leaky-feature", message))
    described = [{"name": feature.name, "categories": feature.categories} for feature in features]
    matrix = pa.table({feature.name: feature.values for feature in features})
    return Result(
        tables={"features": Table(matrix, [exactly(labelled.rows + unlabelled.rows)])},
        facts={
            "names": [feature.name for feature in features],
            "kinds": ["c" if feature.categories else "q" for feature in features],
        },
        notices=notices,
        files={
            "features.json": json.dumps(
                {"classes": classes, "features": described}, indent=1
            ).encode()
        },
    )
