"""`check` and `audit`: the first stages in a scratch store, so that nothing is left behind."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from flows.pipeline import duplicates_list
from flows.runner import Runner
from tasks.allocation import allocate_folds
from tasks.audit import audit_column
from tasks.cutoffs import fit_cutoffs, fit_model
from tasks.deduplicate import remove_duplicates
from tasks.features import prepare_features
from tasks.ingest import ingest
from tasks.inputs.formats import read_sheet
from tasks.inputs.layout import Layout
from tasks.inputs.models import find_models
from tasks.inputs.patterns import fill, matching_files
from tasks.inputs.settings import Settings
from tasks.problems import Notice, Problems, a_few, counted
from tasks.pseudo_labels import targets
from tasks.scores import list_models, match_scores, read_scores
from tasks.storage.results import Stored
from tasks.storage.rows import group_keys, side
from tasks.storage.store import Store
from tasks.units import build_units


@dataclass
class Findings:
    understood: list[str] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    warnings: list[Notice] = field(default_factory=list)


@contextmanager
def _scratch_runner() -> Iterator[Runner]:
    with tempfile.TemporaryDirectory(prefix="labelfold-") as folder:
        yield Runner(Store(folder))


def audit(settings: Settings, column: str) -> dict[str, Any]:
    with _scratch_runner() as run:
        tables = run(ingest, Layout.of(settings))
        duplicates = run(remove_duplicates, tables, *duplicates_list(settings))
        units = run(build_units, tables, duplicates, settings.sequences, False)
        return run(
            audit_column, tables, duplicates, units, settings.data, settings.sequences, column
        ).facts


def check(settings: Settings) -> Findings:
    """Go on past each problem as far as the rest makes sense."""
    found = Findings()
    with _scratch_runner() as run:
        with found.problems.gather():
            _check_tables(run, settings, run(ingest, Layout.of(settings)), found)
        if not run.results:
            _check_files_alone(settings, found.problems)
        found.warnings = [notice for _, _, stored in run.results for notice in stored.notices]
    return found


def _check_tables(run: Runner, settings: Settings, tables: Stored, found: Findings) -> None:
    say, problems, scores = found.understood.append, found.problems, settings.scores
    found.understood += _describe(tables)
    duplicates = coverage = None
    with problems.gather():
        duplicates = run(remove_duplicates, tables, *duplicates_list(settings))
        facts = duplicates.facts
        say(
            f"Duplicates: {counted(facts['clusters'], 'cluster')}; {facts['dropped']:,} labelled "
            f"rows dropped, {facts['labelled_rows_left']:,} left"
        )
    if scores:
        with problems.gather():
            listed = list_models(tables, settings.data, scores, problems)
            say(f"Models: {len(listed)} ({a_few(listed, 20)})")
            run.map(read_scores, listed, tables, settings.data, scores)
    sound = {name: stored for step, name, stored in run.results if step == read_scores.__name__}
    if scores and sound and duplicates:
        with problems.gather():
            coverage = run(match_scores, [*sound.values()], tables, duplicates, scores.max_missing)
            run(fit_cutoffs, run.map(fit_model, sound, coverage, None), coverage, False)
    if scores or settings.training:
        with problems.gather():
            targets(settings.labels, tables.facts["classes"])
    if training := settings.training:
        with problems.gather():
            features = run(prepare_features, tables, settings.data, training.features, scores)
            names = features.facts["names"]
            say(f"Features: {len(names)} ({a_few(names, 20)})")
    if duplicates:
        units = run(build_units, tables, duplicates, settings.sequences, settings.folds.group_sizes)
        if "subsequences" in units.facts:
            say(f"Sub-sequences with objects: {units.facts['subsequences']:,}")
        say(f"Units that must share a fold: {units.facts['units']:,}")
        own = coverage if coverage and coverage.facts["per_fold"] else None
        allocation = run(allocate_folds, tables, units, own, settings.folds, settings.seed)
        say(f"Folds: {allocation.facts['count']}")


def _describe(tables: Stored) -> list[str]:
    facts = tables.facts
    lines = [f"Rows: {facts['labelled']:,} labelled, {facts['unlabelled']:,} unlabelled"]
    if classes := facts["classes"]:
        sizes = tables.frame("rows", ["label"]).label.value_counts()
        listed = ", ".join(
            f"{a_few([name])} {sizes[index]:,}" for index, name in enumerate(classes[:20])
        )
        positive = f"; positive: {a_few(classes[1:])}" if len(classes) == 2 else ""
        lines.append(f"Classes: {len(classes)} ({listed}){positive}")
    for name, key in group_keys(tables).items():
        lines.append(f"Groups by {name}: {len(set(key[side(tables, True)].tolist()) - {-1}):,}")
    return lines


def _check_files_alone(settings: Settings, problems: Problems) -> None:
    """Without sound tables nothing can be joined, but the other files can still be read."""
    if pairs := settings.duplicates.pairs:
        with problems.gather():
            read_sheet(pairs, [], settings.data)
    sides = [settings.scores.labelled, settings.scores.unlabelled] if settings.scores else []
    if settings.scores and all("{model}" in (files.files or "") for files in sides):
        tables: dict = {settings.data.labelled: [], settings.data.unlabelled: []}
        with problems.gather():
            find_models(settings.data, settings.scores, [], tables, problems)
    for files in (files for files in sides if files.files):
        # A pattern that fits nothing is tried as it stands, to be reported as missing.
        for path, values in (matching_files(str(files.files)) or {str(files.files): {}}).items():
            with problems.gather():
                column = fill(files.column or "", values)
                sheet = read_sheet(
                    path, [files.id or settings.data.id or "", column], settings.data
                )
                if column and "{" not in column and len(sheet.columns) > 1:
                    sheet.numbers(sheet.require(column, "scores"))
