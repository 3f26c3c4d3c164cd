import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from tests.project import Project


@pytest.fixture(scope="session", autouse=True)
def own_prefect_home(tmp_path_factory):
    """Tests never see the developer's Prefect profile, server or database."""
    for name in [name for name in os.environ if name.startswith("PREFECT_API")]:
        del os.environ[name]
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_reaches_children():
    """A shell's background jobs ignore SIGINT, and their children would too."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("LABELFOLD_DATA"):
        pytest.skip("LABELFOLD_DATA does not name the folder of real data sets")
    return Path(os.environ["LABELFOLD_DATA"]).absolute()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*quiet, "--disable-quic"])


@pytest.fixture
def closed_port():
    """A loopback port that this test holds, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
