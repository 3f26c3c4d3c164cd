"""Scheduled runs."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from flows.server import configured_server, local_server
from flows.tracked import deployed
from tasks.settings.sections import Schedule


def serve(
    config: Path, out: str, schedule: Schedule | None, port: int | None, say: Callable[[str], None]
) -> None:
    """Each run is a new process, which reads the settings and the data afresh."""
    with ExitStack() as stack:
        if configured_server():
            ui = get_current_settings().ui_url or ""
        else:
            say("Starting a Prefect server on this machine...")
            ui = stack.enter_context(local_server(port))
            stack.enter_context(temporary_settings({PREFECT_API_URL: f"{ui}/api"}))
            configured_server()  # It asks for a password if Prefect's settings give it one.
        # Runs must find our packages, not a tasks.py in the working folder.
        home = str(Path(__file__).parents[1])
        os.environ["PYTHONSAFEPATH"] = "1"
        os.environ["PYTHONPATH"] = os.pathsep.join(
            filter(None, [home, os.environ.get("PYTHONPATH")])
        )
        os.chdir(home)

        when = (
            f"on the schedule {schedule.cron!r} ({schedule.timezone})"
            if schedule
            else "only when you start one there, as the settings have no [schedule]"
        )
        say(
            f"Prefect UI: {re.sub('//[^/]*@', '//', ui)}\nRuns start {when}. Results go to {out}. "
            "Ctrl-C stops."
        )
        # Two settings files with one name must not take over each other's schedule.
        suffix = hashlib.sha256(f"{config} {out}".encode()).hexdigest()[:6]
        deployed.serve(
            name=re.sub(r"[^\w-]+", "-", f"{config.parent.name}-{config.stem}-{suffix}"),
            schedule=Cron(schedule.cron, timezone=schedule.timezone) if schedule else None,
            parameters={"config": str(config), "out": out},
            # Counted in this process. A limit on the server would stay taken after a crash.
            limit=1,
            global_limit=None,
            entrypoint_type=EntrypointType.MODULE_PATH,
            print_starting_message=False,
        )
