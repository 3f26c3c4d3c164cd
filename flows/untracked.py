"""A run with the same stages and guards, and no Prefect."""

from flows.publishing import Run, execute
from tasks.engine.runner import Progress, Runner
from tasks.engine.store import Store
from tasks.settings.sections import Settings


def prepare_untracked(
    settings: Settings,
    out: str,
    force: bool = False,
    rebalance: bool = False,
    progress: Progress | None = None,
) -> Run:
    return execute(Runner(Store(out, force), progress), settings, out, rebalance)
