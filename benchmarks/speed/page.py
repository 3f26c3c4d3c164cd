"""The review page, through its own addresses, on a finished run."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from statistics import median

import httpx
import pandas as pd

from benchmarks.measuring import ROOT, timed

ANSWERS = 20


@contextmanager
def served(config):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [sys.executable, "-m", "flows", "review", config, "--no-browser", "--port", str(port)]
    server = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        # It prints its address once it listens.
        if not server.stdout.readline():
            raise RuntimeError(f"labelfold review {config} did not start.")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None) as client:
            yield client
    finally:
        server.terminate()
        server.communicate()


def waits(config):
    """Seconds until the first row shows, from one answer to the next row, and for Update."""
    truth = pd.read_parquet(config.parent / "truth.parquet").set_index("id").label
    started = time.perf_counter()
    with served(config) as client:

        def post(address, **body):
            return client.post(address, json=body).raise_for_status().json()

        sheet = client.get("/sheet").raise_for_status().json()
        opening = time.perf_counter() - started
        who = {"config": sheet["config"], "reviewer": "someone"}
        keys = [row["key"] for row in sheet["rows"]]

        def answer(row):
            post("/answer", id=row["id"], key=row["key"], answer=truth[row["id"]], **who)
            post("/take", tab="first", keys=keys[:100], **who)

        answering = [timed(lambda row=row: answer(row))[0] for row in sheet["rows"][:ANSWERS]]
        updating = timed(lambda: post("/update"))[0]
    return {"open": opening, "answer a row": median(answering), "Update": updating}
