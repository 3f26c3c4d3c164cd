"""One `serve`, with the server that it starts, shared by these tests in order."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pandas as pd
import psutil
import pytest

from tests.project import ROOT, Project
from tests.servers.processes import alive, eventually, free_ports, running

FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
NAME = "<b>[x](y)</b>"

BUSY = 503  # SQLite was locked. Prefect's own client tries again too.


class PatientClient(httpx.Client):
    def send(self, request, **options):
        def answer():
            response = httpx.Client.send(self, request, **options)
            return response.status_code != BUSY and response.raise_for_status()

        return eventually(answer)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = (
        Project(tmp_path_factory.mktemp("nightly"))
        .scored()
        .write("tasks.py", "raise SystemExit(9)")
    )
    project.edit("train.csv", lambda rows: rows.assign(label=rows.label.map({0: "plain", 1: NAME})))
    project.set(data={"positive": NAME}, schedule={"cron": "* * * * *", "timezone": "Europe/Paris"})
    (port,), log = free_ports(1), project.folder / "serve.log"
    serve = [sys.executable, "-m", "flows", "serve", project.config, "--port", port]
    env = os.environ | {
        "PREFECT_HOME": str(project.folder / "prefect"),
        "PYTHONPATH": str(ROOT),  # This checkout, whichever one is installed.
        "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    }
    with running(serve, log, cwd=project.folder, env=env, start_new_session=True) as process:
        ui = eventually(lambda: re.search(r"UI: (\S+)", log.read_text()))[1]
        with PatientClient(base_url=f"{ui}/api", trust_env=False, timeout=60) as api:
            served = SimpleNamespace(
                project=project, process=process, ui=ui, api=api, log=log, env=env
            )
            (served.deployment,) = eventually(lambda: api.post("/deployments/filter").json())
            served.first = eventually(
                lambda: listed(served, "flow_runs", flow_runs={"state": {"type": {"any_": FINAL}}}),
                300,
            )[0]
            schedule = served.deployment["schedules"][0]["id"]
            api.patch(
                f"/deployments/{served.deployment['id']}/schedules/{schedule}",
                json={"active": False},
            )
            busy = {"state": {"type": {"not_any_": FINAL}}}
            eventually(lambda: not listed(served, "flow_runs", flow_runs=busy))
            yield served


def listed(served, what, **filters):
    return served.api.post(f"/{what}/filter", json=filters).json()


def of_run(served, what, run):
    return listed(served, what, flow_runs={"id": {"any_": [run["id"]]}})


def start(served, deployment=None):
    path = f"/deployments/{(deployment or served.deployment)['id']}/create_flow_run"
    return served.api.post(path, json={}).json()


def finished(served, run):
    def final():
        found = served.api.get(f"/flow_runs/{run['id']}").json()
        return found["state_type"] in FINAL and found

    return eventually(final)


def latest_folds(served):
    return pd.read_parquet(served.project.out / "latest/folds.parquet").set_index("id").fold


def test_the_schedule_fires(served):
    assert served.first["auto_scheduled"] and served.first["state_type"] == "COMPLETED", (
        served.log.read_text()
    )
    assert served.first["name"].startswith(f"{served.project.folder.name}/pipeline")
    assert set(served.deployment["parameter_openapi_schema"]["properties"]) == {
        "config",
        "out",
        "force",
        "rebalance",
    }


def test_new_rows_are_picked_up_and_runs_never_overlap(served):
    before, project = latest_folds(served), served.project
    project.edit(
        "train.csv", lambda rows: pd.concat([rows[:9].assign(id=rows.id + "n", group="new"), rows])
    )
    both = [finished(served, run) for run in (start(served), start(served))]
    assert sorted(run["state_type"] for run in both) == ["CANCELLED", "COMPLETED"]
    assert len(latest_folds(served)) == 609 and latest_folds(served)[before.index].equals(before)
    (run,) = (run for run in both if run["state_type"] == "COMPLETED")
    logs = listed(served, "logs", logs={"flow_run_id": {"any_": [run["id"]]}, "level": {"ge_": 30}})
    assert any(log["message"].startswith("missing-scores") for log in logs)


def page_of(served, browser):
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.route(lambda url: not url.startswith(served.ui), lambda route: route.abort())
    return page


def test_the_ui_shows_a_run_and_its_artifacts(served, browser):
    page = page_of(served, browser)
    page.goto(f"{served.ui}/runs/flow-run/{served.first['id']}")
    page.get_by_text(served.first["name"]).first.wait_for()
    artifacts = {found["key"]: found["id"] for found in of_run(served, "artifacts", served.first)}
    shows = {
        "summary": "likely wrong",
        "labels": NAME,
        "guards": "expect_column_values_to_be_unique",
    }
    for key, text in shows.items():
        page.goto(f"{served.ui}/artifacts/artifact/{artifacts[f'labelfold-{key}']}")
        page.get_by_text(text).first.wait_for()
    page.goto(f"{served.ui}/artifacts/artifact/{artifacts['labelfold-charts']}")
    page.wait_for_function("document.querySelector('img[alt^=labels-precision]')?.naturalWidth > 0")


def test_the_widest_artifacts_fit_their_panel(served, browser):
    page = page_of(served, browser)
    page.set_viewport_size({"width": 1100, "height": 800})
    cut_off = """start => {
        for (let box = start; box; box = box.parentElement)
            if (box.clientWidth && box.scrollWidth > box.clientWidth + 1) return box.className
    }"""
    artifacts = {found["key"]: found["id"] for found in of_run(served, "artifacts", served.first)}
    shows = {"guards": "expect_column_values_to_be_unique", "cutoffs": "youden", "drift": "welch"}
    for key, text in shows.items():
        page.goto(f"{served.ui}/artifacts/artifact/{artifacts[f'labelfold-{key}']}")
        assert page.get_by_text(text).first.evaluate(cut_off) is None, key


def test_logs_name_their_stage_and_end_with_the_report(served):
    def ended():
        logs = listed(served, "logs", logs={"flow_run_id": {"any_": [served.first["id"]]}})
        own = [log for log in logs if log["name"] == "prefect.flow_runs"]
        return own and "Finished" in own[-1]["message"] and (logs, own[-1]["message"])

    logs, last = eventually(ended, 30)
    report = re.search(r"Report: (\S+report\.html)", last)[1]
    artifacts = {found["key"]: found["data"] for found in of_run(served, "artifacts", served.first)}
    assert Path(report).is_file() and report in artifacts["labelfold-summary"]
    of_tasks = [log["message"] for log in logs if log["task_run_id"]]
    assert of_tasks and all(re.search(r"[Ss]tage \w+", line) for line in of_tasks)


def test_a_run_starts_from_the_uis_form(served, browser):
    page = page_of(served, browser)
    page.goto(f"{served.ui}/deployments/deployment/{served.deployment['id']}/run")
    page.get_by_text("Recompute every stage").wait_for()

    def submitted():
        with page.expect_response(lambda response: "create_flow_run" in response.url) as created:
            page.get_by_role("button", name="Submit").click()
        return created.value.status != BUSY and created.value.json()

    assert finished(served, eventually(submitted))["state_type"] == "COMPLETED"


def test_a_worker_runs_the_shipped_deployment(served):
    project = served.project
    env = served.env | {
        "PREFECT_API_URL": f"{served.ui}/api",
        "LABELFOLD_CONFIG": str(project.config),
        "LABELFOLD_OUT": str(project.out),
    }
    # The command that creates pools would ask the internet for their templates.
    from prefect.workers.process import ProcessWorker

    pool = {
        "name": "labelfold",
        "type": "process",
        "base_job_template": ProcessWorker.get_default_base_job_template(),
    }
    served.api.post("/work_pools/", json=pool)
    prefect = [sys.executable, "-m", "prefect", "--no-prompt"]
    subprocess.run(
        [*prefect, "deploy", "--all"], cwd=ROOT, env=env, check=True, capture_output=True
    )
    run = start(served, served.api.get("/deployments/name/labelfold/nightly").json())
    with running(
        [*prefect, "worker", "start", "--pool", "labelfold"], project.folder / "worker.log", env=env
    ):
        assert finished(served, run)["state_type"] == "COMPLETED", (
            project.folder / "worker.log"
        ).read_text()

    def states():
        return {task["name"]: task["state_name"] for task in of_run(served, "task_runs", run)}

    eventually(lambda: states().get("ingest") == states().get("read scores: a") == "Cached", 30)


def test_a_bad_file_fails_the_run_with_its_cause(served):
    pointer = served.project.out / "latest.json"
    before = pointer.read_text()
    served.project.edit("sub_b.csv", lambda scores: scores.assign(pred=scores.pred + 1))
    run = finished(served, start(served))
    assert run["state_type"] == "FAILED" and "sub_b.csv" in run["state"]["message"]
    assert pointer.read_text() == before
    artifacts = {found["key"]: found["data"] for found in of_run(served, "artifacts", run)}
    assert "FAILED" in artifacts["labelfold-guards"] and "pickle" not in str(artifacts)
    assert Path(re.search(r"/\S+report\.html", artifacts["labelfold-summary"])[0]).is_file()


def test_ctrl_c_between_runs_stops_the_server_quietly(served):
    def runs():
        for child in served.process.children():
            with suppress(psutil.NoSuchProcess):
                yield "spawn_main" in str(child.cmdline())

    # A run's process outlives its final state by a moment.
    eventually(lambda: not any(runs()), 60)
    children = served.process.children(recursive=True)
    os.killpg(served.process.pid, signal.SIGINT)
    served.process.wait(60)
    eventually(lambda: not alive(children), 10)
    assert children and "Traceback" not in served.log.read_text()
