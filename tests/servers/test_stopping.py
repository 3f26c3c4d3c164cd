import os
import signal
import sys
from contextlib import suppress

import httpx
import psutil

from tests.servers.processes import alive, eventually, free_ports, running


def test_ctrl_c_as_a_served_run_starts_is_a_clean_stop(project):
    project.rows({"id": range(10)})
    (port,), log = free_ports(1), project.folder / "serve.log"
    serve = [sys.executable, "-m", "flows", "serve", project.config, "--port", port]
    env = os.environ | {
        "PREFECT_HOME": str(project.folder / "prefect"),
        "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    }
    with (
        running(serve, log, env=env, start_new_session=True) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=60) as api,
    ):

        def run_is_importing():
            with suppress(psutil.NoSuchProcess):
                runs = (
                    child for child in process.children() if "spawn_main" in str(child.cmdline())
                )
                return any(run.cpu_times().user > 0.2 for run in runs)

        eventually(lambda: "Prefect UI" in log.read_text())
        (deployment,) = eventually(lambda: api.post("/deployments/filter").json())
        api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}).raise_for_status()
        eventually(run_is_importing)
        children = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(90) == 0, log.read_text()
        eventually(lambda: not alive(children), 10)
    assert "Traceback" not in log.read_text()
