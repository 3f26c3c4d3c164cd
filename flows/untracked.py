"""A run with the same stages and guards, and no Prefect."""

from flows.cluster import DaskRunner, dask_client
from flows.publishing import Run, execute
from flows.runner import Progress, Runner
from tasks.inputs.settings import Settings
from tasks.storage.store import Store


def prepare_untracked(
    settings: Settings,
    out: str,
    force: bool = False,
    rebalance: bool = False,
    progress: Progress | None = None,
) -> Run:
    store = Store(out, force)
    if not settings.cluster.dask:
        return execute(Runner(store, progress), settings, out, rebalance)
    run = DaskRunner(store, progress)
    with dask_client(settings.cluster.dask) as run.client:
        return execute(run, settings, out, rebalance)
