import os
import signal
import sqlite3
from pathlib import Path

import psutil

from tests.project import ROOT, command
from tests.servers.processes import alive


def test_the_example_runs_quietly_beside_a_users_tasks_py_and_keeps_its_history(tmp_path):
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    run = command(cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})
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
    assert states == [("Completed", 13 + 3 * 14)]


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


def test_a_proxy_and_a_profile_without_a_server_do_not_stop_a_run(project, closed_port):
    project.rows({"id": range(10)}).write("profiles.toml", 'active = "mine"\n[profiles.mine]\n')
    proxy = f"http://127.0.0.1:{closed_port}"
    env = {"PREFECT_PROFILES_PATH": str(project.folder / "profiles.toml")}
    env |= {"HTTP_PROXY": proxy, "http_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
    run = command("run", project.config, env=env)
    text = run.communicate()[0]
    assert run.returncode == 0 and (project.out / "latest.json").exists(), text
