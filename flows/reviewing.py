"""Serve the review page on loopback, until stopped."""

import gc
import socket
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread

import uvicorn

from flows import terminal
from flows.untracked import prepare_untracked
from tasks import progress
from tasks.kinds.choice import kind_of_run
from tasks.problems import SettingsError
from tasks.review_page.app import review_app, tunnel_command
from tasks.review_page.session import Session
from tasks.settings.sections import Settings

# After a restart on the same port, an open tab carries on.
USUAL_PORT = 4280


class _Runs:
    """The page's runs, whose progress shows in the terminal and on the page."""

    def __init__(self, out: str) -> None:
        self.out = out
        self.display = progress.Display()

    def run(self, settings: Settings, light: bool = False) -> None:
        with terminal.progress_shown("start", log_every_step=True) as self.display:
            prepare_untracked(settings, self.out, light=light)

    def progress_text(self) -> str:
        return self.display.step.text()


def review(config: Path, out: str, port: int | None, open_browser: bool) -> None:
    runs = _Runs(out)
    with _listen(port) as listener:
        # Else each reply's body waits 40 ms for its header to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        session = Session(config, out, runs.run, kind_of_run)
        answers_file = session.sheet()["file"]
        # Else, with a large answers file, every few answers wait for a sweep of all the libraries.
        gc.freeze()
        port = listener.getsockname()[1]
        address = f"http://127.0.0.1:{port}/"
        app = review_app(session, runs.progress_text)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        # In the main thread, uvicorn would catch Ctrl-C and wait for an update to finish.
        serving = Thread(target=server.run, args=[[listener]], daemon=True)
        serving.start()
        with suppress(KeyboardInterrupt):
            terminal.say(f"Review at {address}\nAnswers go to {answers_file}. Ctrl-C stops.")
            terminal.say(f"From another machine, first run: {tunnel_command(port)}")
            if open_browser:  # Some browsers' commands return only once they are closed.
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            while serving.is_alive():
                serving.join(1)  # On Windows, Ctrl-C can't end a wait that has no timeout.


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", USUAL_PORT))
    try:
        return socket.create_server(("127.0.0.1", port or 0))
    except (OSError, OverflowError):
        raise SettingsError(
            f"Port {port} is in use or not allowed. Choose another --port."
        ) from None
