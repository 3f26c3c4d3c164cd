"""What summary.json says of a run."""

from typing import Any

from flows.runner import Runner
from tasks.deduplicate import remove_duplicates
from tasks.drift import detect_drift
from tasks.folds import settle_folds
from tasks.ingest import ingest
from tasks.inputs.settings import Settings
from tasks.pseudo_labels import write_labels
from tasks.regression import regress_cutoffs
from tasks.storage.keys import package_versions
from tasks.storage.runs import FORMAT_VERSION
from tasks.storage.store import Stage
from tasks.training_set import write_training_set
from tasks.trial import judge_trial

# Each section's step, and which of its facts are only for later stages.
SECTIONS: dict[str, tuple[Stage, tuple[str, ...]]] = {
    "duplicates": (remove_duplicates, ()),
    "folds": (settle_folds, ("as_allocated",)),
    "drift": (detect_drift, ()),
    "regression": (regress_cutoffs, ("curves",)),
    "labels": (write_labels, ()),
    "trial": (judge_trial, ()),
    "training_set": (write_training_set, ()),
}


def summarise(name: str, settings: Settings, run: Runner) -> dict[str, Any]:
    """A section is there only if its stage ran."""
    results = [stored for _, _, stored in run.results]
    summary: dict[str, Any] = {"format_version": FORMAT_VERSION, "run": name}
    if tables := run.by_step.get(ingest.__name__):
        summary["rows"] = {side: tables.facts[side] for side in ("labelled", "unlabelled")}
    for section, (step, private) in SECTIONS.items():
        if stored := run.by_step.get(step.__name__):
            summary[section] = {k: v for k, v in stored.facts.items() if k not in private}

    stages: dict[str, dict[str, Any]] = {}
    for stored in results:
        stage = stages.setdefault(stored.stage, {"cached": True, "seconds": 0.0})
        stage["cached"] &= stored.cached
        stage["seconds"] = round(stage["seconds"] + stored.seconds, 3)
    notices = {notice["message"]: notice for stored in results for notice in stored.notices}
    read = [*results, *(stored for _, stored in run.failed)]
    return summary | {
        "warnings": list(notices.values()),
        "stages": stages,
        "settings": settings.model_dump(mode="json"),
        "inputs": {path: digest for stored in read for path, digest in stored.sources.items()},
        "versions": package_versions(),
    }
