"""A real Dask scheduler with two worker processes, and a real S3 server, on loopback."""

import json
import os
import shutil
import sys
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client
from pandas.testing import assert_frame_equal

from flows import splits
from flows.untracked import prepare_untracked
from tasks.images.files import read_file
from tasks.kinds.exports import export
from tasks.output import pruning
from tasks.output.documents import Manifest
from tasks.output.runs import OutputFolder
from tasks.problems import LabelfoldError
from tasks.settings.loading import load_settings
from tests.pictures import class_folders, picture, saved
from tests.project import ROOT, Project, command, table
from tests.servers.processes import eventually, free_ports, listens, running

SECRET = "a-secret-for-this-test"
TABLES = ("folds", "pseudo_labels", "training_set", "predictions", "stages/cutoffs", "stages/drift")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS's weed is not on PATH")
    folder = tmp_path_factory.mktemp("s3")
    credentials = [{"accessKey": "tester", "secretKey": SECRET}]
    identity = {
        "name": "tester",
        "credentials": credentials,
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    server = [
        *(
            weed,
            "server",
            f"-dir={folder}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
        ),
        *(
            "-s3",
            f"-s3.config={folder}/s3.json",
            "-s3.port.iceberg=0",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=30",
        ),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with running(server, folder / "log", cwd=folder), pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        eventually(lambda: listens(ports["s3.port"]))
        files = fsspec.filesystem("s3", use_listings_cache=False)

        def ready():
            with suppress(OSError):
                files.makedirs("bucket", exist_ok=True)
                return files.pipe_file("bucket/ready", b"yes")

        eventually(ready)
        yield files


@pytest.fixture
def cluster(tmp_path):
    (port,) = free_ports(1)
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(
            running(
                [*dask, "scheduler", "--port", port, *local], tmp_path / "scheduler.log", cwd=ROOT
            )
        )
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        workers = [
            stack.enter_context(running(worker, tmp_path / f"worker{n}.log", cwd=ROOT))
            for n in range(2)
        ]
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield address, client, workers


def with_training(project):
    return project.scored(300, 150, "ab").set(training={"models": 3}, folds={"count": 3})


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return with_training(Project(tmp_path_factory.mktemp("local"))).run()


def assert_same_results(folder, local):
    for name in TABLES:
        assert_frame_equal(
            pd.read_parquet(f"{folder}/{name}.parquet"), table(local, name), check_exact=True
        )


def test_a_tracked_run_on_s3_and_dask_survives_a_killed_worker(s3, cluster, project, local):
    address, client, workers = cluster
    for path in with_training(project).folder.glob("*.csv"):
        s3.put_file(str(path), f"bucket/in/{path.name}")
    project.set(
        data={"labelled": "s3://bucket/in/train.csv", "unlabelled": "s3://bucket/in/test.csv"},
        scores={
            side: {"files": f"s3://bucket/in/{name}_{{model}}.csv", "column": "pred"}
            for side, name in {"labelled": "oof", "unlabelled": "sub"}.items()
        },
        cluster={"dask": address},
        output={"csv": True},
    )
    run = command("run", project.config, "--out", "s3://bucket/out")
    assert any("train model" in line for line in run.stdout)
    eventually(lambda: all(client.processing().values()), 60)
    workers[0].kill()
    text = run.communicate(timeout=300)[0]
    assert run.returncode == 0, text
    folder = OutputFolder("s3://bucket/out").latest().path
    assert_same_results(folder, local)
    assert len(splits("s3://bucket/out")) == 3
    written = b"".join(s3.cat(s3.find("bucket/out")).values())
    logs = b"".join(path.read_bytes() for path in project.folder.glob("*.log"))
    history = Path(os.environ["PREFECT_HOME"], "prefect.db").read_bytes()
    assert SECRET.encode() not in written + logs + text.encode() + history


def test_of_two_runs_on_s3_only_the_first_to_finish_publishes(s3, project):
    settings, out = load_settings(project.rows({"id": range(20)}).config), "s3://bucket/raced"
    for _ in range(2):  # With no pointer yet, and with one.
        slow = OutputFolder(out)
        with slow.exclusive(print):
            quick = prepare_untracked(settings, out)
            nothing = Manifest(time="", files={}, stored=[])
            path = slow.write_run("20300101T000000Z-slow", nothing, {"summary.json": b"{}"})
            with pytest.raises(LabelfoldError, match="Another run published"):
                slow.make_latest("20300101T000000Z-slow")
        assert OutputFolder(out).latest().path == quick.path and not s3.exists(path)
    assert quick.summary["stages"]["folds"]["cached"]


def test_pruning_on_s3_leaves_foreign_files(s3, project, monkeypatch):
    settings, out = load_settings(project.rows({"id": range(20)}).config), "s3://bucket/pruned"
    old, _ = (prepare_untracked(settings, out).path for _ in range(2))
    foreign = [f"{old}/notes.txt", f"{out}/store/objects/photo.jpg"]
    s3.pipe(dict.fromkeys(foreign, b"mine"))
    assert not pruning.prune(OutputFolder(out), keep=0).runs
    monkeypatch.setattr(pruning, "REMOTE_GRACE", timedelta(minutes=-1))
    assert pruning.prune(OutputFolder(out), keep=0).runs == 1
    assert len(s3.find(old)) == 1 and all(map(s3.exists, foreign))


def test_a_folder_of_images_on_s3_is_run_twice_and_exported(s3, project):
    expected = class_folders(project).write("train/cat/a b#é.png", saved(picture(50))).run()
    images = {
        path.relative_to(project.folder).as_posix(): path.read_bytes()
        for path in project.folder.glob("train/*/*")
    }
    s3.pipe({f"bucket/images/{name}": content for name, content in images.items()})
    shutil.rmtree(project.folder / "train")
    project.set(data={"labelled": "s3://bucket/images/train/"})
    out = "s3://bucket/images-out"
    first, second = (project.run(out=out) for _ in range(2))
    assert_frame_equal(pd.read_parquet(f"{first.path}/folds.parquet"), table(expected, "folds"))
    assert all(stage["cached"] for stage in second.summary["stages"].values())

    export(out, "folders", project.folder / "export", None)
    folds = sorted((project.folder / "export").glob("fold*"))
    for fold in folds:
        exported = [(path.parent.name, path.read_bytes()) for path in fold.glob("*/*/*.png")]
        assert sorted(exported) == sorted((name.split("/")[1], images[name]) for name in images)
    assert len(folds) == 5

    s3.pipe("bucket/images/train/cat/0.png", images["train/cat/2.png"])
    assert not project.run(out=out).summary["stages"]["images"]["cached"]
    s3.pipe("bucket/empty.png", b"")  # S3 refuses any range of its bytes.
    assert read_file("s3://bucket/empty.png") == b""


def test_a_local_cluster_is_quiet_and_leaves_the_environment_alone(project, local, capfd):
    before = dict(os.environ)
    run = with_training(project).set(cluster={"dask": "local"}).run()
    assert dict(os.environ) == before and "distributed" not in capfd.readouterr().err
    assert_same_results(run.path, local)


def test_an_unreachable_scheduler_is_named(project, closed_port, monkeypatch):
    monkeypatch.setattr("flows.cluster.CONNECT_SECONDS", 0.2)
    project.rows({"id": range(9)}).set(cluster={"dask": f"tcp://127.0.0.1:{closed_port}"})
    with pytest.raises(LabelfoldError, match=r"cluster\.dask"):
        prepare_untracked(load_settings(project.config), str(project.out))


def test_frames_are_stored_and_pruned_on_s3(s3, monkeypatch):
    out = "s3://bucket/frames"
    for size in (20, 21):
        settings = load_settings({"data": {"labelled": pa.table({"id": range(size)}), "id": "id"}})
        run = prepare_untracked(settings, out)
        assert run.summary["folds"]["rows"] == size
    monkeypatch.setattr(pruning, "REMOTE_GRACE", timedelta(minutes=-1))
    pruning.prune(OutputFolder(out), keep=0)
    (kept,) = s3.find(f"{out}/store/frames")
    assert f"s3://{kept}" == run.summary["settings"]["data"]["labelled"]
