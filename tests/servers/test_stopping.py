"""`serve` is killed, stopped and started again on one database, by these tests in order."""

import os
import signal
import sqlite3
from contextlib import closing, suppress

import psutil
import pytest
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

from flows.server import configured_server
from tasks.output.runs import OutputFolder
from tasks.problems import LabelfoldError
from tests.project import Project
from tests.servers.processes import alive, eventually
from tests.servers.served import RARELY, serving

PASSWORD = "tester:a-password-for-this-test"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("restarts")).rows({"id": range(10)})
    project.set(schedule=RARELY).run(charts=True)  # Served runs reuse it, and so import less.
    return project


@pytest.fixture(scope="module")
def restarted(project):
    """After a kill during a run, whose slot on the server stays taken. It has a password."""
    with serving(project) as served, OutputFolder(str(project.out)).exclusive(print):
        limit = {
            "concurrency_limit": 1,
            "concurrency_options": {"collision_strategy": "CANCEL_NEW"},
        }
        served.api.patch(f"/deployments/{served.deployment['id']}", json=limit)
        served.reached(served.start(), ["RUNNING"])
        assert served.listed("v2/concurrency_limits")[0]["active_slots"] == 1
    with serving(project, PASSWORD) as served:
        yield served


def test_the_schedule_goes_on_after_a_kill(restarted):
    run = restarted.reached(restarted.make_due(*restarted.planned(1)))
    assert run["auto_scheduled"] and run["state_type"] == "COMPLETED", run["state"]
    assert not restarted.listed("v2/concurrency_limits")


@pytest.mark.parametrize("given", [PASSWORD, "tester:wrong", None])
def test_a_server_with_a_password(restarted, given):
    address = f"{restarted.ui}/api"
    with temporary_settings({PREFECT_API_URL: address, PREFECT_API_AUTH_STRING: given}):
        if given == PASSWORD:
            assert configured_server() == address and PASSWORD not in restarted.log.read_text()
            return
        with pytest.raises(LabelfoldError, match=r"refuses access.*PREFECT_API_AUTH_STRING"):
            configured_server()


def test_a_wrong_path_is_told_from_a_server_that_is_down(restarted):
    wrong = {PREFECT_API_URL: f"{restarted.ui}/api/wrong", PREFECT_API_AUTH_STRING: PASSWORD}
    with temporary_settings(wrong), pytest.raises(LabelfoldError, match="usually ends in /api"):
        configured_server()


def test_sigterm_to_every_process_during_a_run_is_a_clean_stop(restarted, project):
    with OutputFolder(str(project.out)).exclusive(print):
        run = restarted.reached(restarted.start(), ["RUNNING"])
        with restarted.stopping_cleanly() as processes:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
    with closing(sqlite3.connect(project.folder / "prefect/prefect.db")) as history:
        states = dict(history.execute("select id, state_type from flow_run"))
        assert states[run["id"]] in ("CANCELLED", "CRASHED")
        assert history.execute("select paused from deployment").fetchall() == [(1,)]


def test_ctrl_c_as_a_served_run_starts_is_a_clean_stop(project):
    with serving(project) as served:
        assert not served.deployment["paused"]
        served.make_due(*served.planned(1))
        eventually(lambda: any(run.cpu_times().user > 0.2 for run in alive(served.run_processes())))
        with served.stopping_cleanly():
            os.killpg(served.process.pid, signal.SIGINT)
