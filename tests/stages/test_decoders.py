"""Other processes decode images just as this one does, and long steps stop when told to."""

import os
import time
from threading import Event

import numpy as np
import pytest
from PIL import Image

from tasks import progress
from tasks.embeddings.model import PretrainedModel
from tasks.embeddings.pretrained import Contents, embed_batch
from tasks.embeddings.sentences import TextBatch, embed_texts
from tasks.engine.keys import key_of
from tasks.engine.results import Result
from tasks.engine.runner import Runner, call_of
from tasks.engine.store import Store
from tasks.images import decoders, files
from tasks.images.batches import Batch
from tasks.images.scanning import BatchToScan, scan_batch
from tasks.problems import LabelfoldError
from tests.pictures import picture, saved


@pytest.fixture
def processes(monkeypatch):
    monkeypatch.setattr(decoders, "PROCESSES", 2)
    monkeypatch.setattr(decoders, "FILES_PER_REQUEST", 2)
    started = decoders.DecodingProcesses()
    yield started
    started.close()
    assert all(process.poll() is not None for process in started.of_thread.values())


@pytest.mark.slow
def test_processes_give_the_same_and_leave_only_odd_files_to_us(processes, tmp_path, monkeypatch):
    contents = {f"{number}.jpg": saved(picture(number), "JPEG") for number in range(5)}
    contents["cut.jpg"] = contents["0.jpg"][:900]
    contents["large.png"] = saved(Image.new("1", (4001, 4001)))
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    paths = [str(tmp_path / name) for name in [*contents, "gone.jpg"]]
    expected = decoders.Decoders().map(files.scan_file, paths)

    read_here, read_file = [], files.read_file
    monkeypatch.setattr(files, "read_file", lambda path: read_here.append(path) or read_file(path))
    # The user's own tasks.py must not hide our package.
    (tmp_path / "tasks.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    found = processes.map(files.scan_file, paths)
    assert sorted(read_here) == sorted(paths[5:])
    assert [str(found[5]), str(found[7])] == ["broken", "missing"]
    for place in (0, 1, 2, 3, 4, 6):
        np.testing.assert_equal(found[place], expected[place])


@pytest.mark.slow
def test_a_process_that_dies_is_reported_with_its_files(processes):
    with pytest.raises(LabelfoldError, match=r"has died.*'71'"):
        processes.map(os._exit, [71])


@pytest.mark.parametrize(
    ("path", "stamp", "count", "in_processes"),
    [
        ("/a.jpg", "9000 1 1", 2000, True),
        ("/a.jpg", "9000 1 1", 400, False),
        ("/a.jpg", "3000000 1 1", 400, True),
        ("s3://bucket/a.jpg", '"etag"', 2000, False),
    ],
)
def test_processes_are_for_much_local_work(tmp_path, path, stamp, count, in_processes):
    batch = Batch([path] * count, [stamp] * count)
    with decoders.decoders_for(Runner(Store(str(tmp_path))), [batch]) as chosen:
        assert isinstance(chosen, decoders.DecodingProcesses) == in_processes


def test_ctrl_c_stops_a_long_item_when_it_next_reports(tmp_path, monkeypatch):
    monkeypatch.setattr("tasks.engine.runner.WORKERS", 2)
    has_begun, has_finished = Event(), Event()

    def step(is_long: bool) -> Result:
        if not is_long:
            has_begun.wait()
            raise KeyboardInterrupt
        has_begun.set()
        for count in range(1000):
            progress.advance(count / 1000)
            time.sleep(0.01)
        has_finished.set()

    with pytest.raises(KeyboardInterrupt):
        Runner(Store(str(tmp_path))).map(step, {"short": False, "long": True})
    assert not has_finished.is_set()


def test_what_release_0_2_stored_is_found_under_the_same_keys():
    model = PretrainedModel("a/b", "c", ("1", "2"))
    calls = {
        "54a7424c82f3": call_of(scan_batch, BatchToScan(["a.png"], ["1"], decoders.Decoders())),
        "3c08b6bf33c2": call_of(
            embed_batch, Contents(["d", None], ["a", "b"], decoders.Decoders()), model
        ),
        "f44e14dedd64": call_of(embed_texts, TextBatch("d", ["a"]), model),
    }
    assert [key_of(call)[0][:12] for call in calls.values()] == list(calls)
