"""labelfold: pseudo-labels with a measured error rate, and balanced folds that don't leak.

The names below load on first use, so that importing one never imports Prefect for another.
"""

import os
from importlib import import_module
from typing import Any

# Prefect and its server report usage unless told not to before they are imported.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")

_HOMES = {
    "prepare": "flows.tracked",
    "Run": "flows.publishing",
    "Settings": "tasks.inputs.settings",
    "DataError": "tasks.problems",
    "SettingsError": "tasks.problems",
    "splits": "tasks.storage.splits",
    "BalancedKFold": "tasks.methods.folds.splitter",
    "fit_cutoff": "tasks.methods.labels.cutoffs",
    "compare_scores": "tasks.methods.labels.drift",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flows' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
