import os
import signal
import sqlite3
from pathlib import Path

import psutil

from tests.project import ROOT, command
from tests.servers.processes import alive


def test_the_example_runs_quietly_in_odd_surroundings_and_keeps_its_history(tmp_path, closed_port):
    """Beside a user's tasks.py, behind a proxy, and with a profile that names no server."""
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    (tmp_path / "profiles.toml").write_text('active = "mine"\n[profiles.mine]\n')
    proxy = f"http://127.0.0.1:{closed_port}"
    env = {"PYTHONPATH": str(ROOT), "PREFECT_PROFILES_PATH": str(tmp_path / "profiles.toml")}
    env |= {"HTTP_PROXY": proxy, "http_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
    run = command(cwd=tmp_path, env=env)
    text = run.communicate()[0]
    assert run.returncode == 0 and (tmp_path / "output/latest/pseudo_labels.parquet").exists(), text
    assert "labelfold init" in text and not any(
        noise in text for noise in ("Traceback", "INFO", "Error")
    )
    with sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db")) as history:
        ours = "flow_run_id = (select id from flow_run where name like 'config/example%')"
        states = history.execute(
            f"select state_name, count(*) from task_run where {ours} group by 1"
        ).fetchall()
    assert states == [("Completed", 15 + 3 * 14)]


def test_ctrl_c_leaves_no_process_and_the_next_run_resumes(project):
    project.scored().set(training={"models": 40})
    run = command("run", project.config, start_new_session=True)
    assert any("train model" in line for line in run.stdout)
    children = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)
    text = run.communicate(timeout=90)[0]
    assert run.returncode == 130 and "Traceback" not in text, text
    assert children and not alive(children) and not (project.out / "latest.json").exists()
    assert project.set(training=None).run().summary["stages"]["folds"]["cached"]
