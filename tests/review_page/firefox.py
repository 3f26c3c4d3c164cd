"""Headless Firefox, driven through Marionette, which it has built in."""

import base64
import json
import os
import shutil
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.servers.processes import eventually, running


@contextmanager
def firefox(folder, dark):
    """Yields a function that sends a WebDriver command."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    preferences = {
        "marionette.port": 0,
        "ui.systemUsesDarkTheme": int(dark),
        "layout.css.prefers-color-scheme.content-override": int(not dark),
        # Firefox would call its maker's services.
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    port = folder / "MarionetteActivePort"
    with running(command, folder / "log", env=os.environ | {"HOME": str(folder)}):
        address = "127.0.0.1", int(eventually(lambda: port.exists() and port.read_text()))
        with socket.create_connection(address, 120) as link, link.makefile("rb") as replies:

            def receive():
                length = b"".join(iter(lambda: replies.read(1) or b":", b":"))
                return json.loads(replies.read(int(length)))

            def send(name, **parameters):
                message = json.dumps([0, 0, f"WebDriver:{name}", parameters])
                link.sendall(f"{len(message)}:{message}".encode())
                _, _, error, result = receive()
                assert not error, error
                return result.get("value")

            receive()
            send("NewSession")
            yield send


def keep_screenshot(send, name):
    if folder := os.environ.get("LABELFOLD_SCREENSHOTS"):
        Path(folder, f"{name}.png").write_bytes(base64.b64decode(send("TakeScreenshot")))
