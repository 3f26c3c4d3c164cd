"""A run with the same stages and guards, and no Prefect."""

from pathlib import Path
from typing import Any

from flows.locations import output_folder
from flows.publishing import Run, execute
from tasks.engine.runner import Runner
from tasks.engine.store import Store
from tasks.settings.loading import load_settings
from tasks.settings.sections import Settings


def run(
    config: str | Path | Settings | dict[str, Any],
    out: str | Path | None = None,
    force: bool = False,
    rebalance: bool = False,
) -> Run:
    """What `prepare` does, without Prefect."""
    return prepare_untracked(load_settings(config), output_folder(config, out), force, rebalance)


def prepare_untracked(
    settings: Settings,
    out: str,
    force: bool = False,
    rebalance: bool = False,
    light: bool = False,
) -> Run:
    """A `light` run is a round: it writes the next sheet, and no report."""
    return execute(Runner(Store(out, force)), settings, out, rebalance, light=light)
