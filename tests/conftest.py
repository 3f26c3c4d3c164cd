import gc
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

import flows.environment  # noqa: F401  # Tests start Prefect themselves, and it must report nothing.

# Collect garbage less often, as the command line does: imports make millions of lasting objects.
gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def temporary_prefect_home(tmp_path_factory):
    """Tests never see the developer's Prefect profile, server or database."""
    for name in [name for name in os.environ if name.startswith("PREFECT_API")]:
        del os.environ[name]
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """Background jobs ignore SIGINT, and SIGHUP under nohup. Their children would too."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda number, frame: None)


def pytest_collection_modifyitems(items):
    """What needs a server, a browser or the real data is slow, and starts first."""
    for item in items:
        if item.path.parent.name == "servers" or {"browser", "real_data"} & set(item.fixturenames):
            item.add_marker("slow")
    items.sort(key=lambda item: item.path.parent.name != "servers")


@pytest.fixture
def project(tmp_path):
    from tests.project import Project  # Here, so that pytest-xdist's parent need not import it.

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
