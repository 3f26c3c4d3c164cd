"""The review page of a project, served from a thread or by the command."""

import re
import socket
from contextlib import contextmanager
from threading import Thread

import uvicorn

from benchmarks.measuring import no_charts
from flows.publishing import execute
from tasks.engine.runner import Runner
from tasks.engine.store import Store
from tasks.kinds.choice import kind_of_run
from tasks.review_page.app import review_app
from tasks.review_page.session import Session
from tests.project import command


def session_of(project):
    out = str(project.out)

    def run_pipeline(settings, light=False):
        execute(Runner(Store(out, False)), settings, out, False, no_charts, light=light)

    session = Session(project.config, out, run_pipeline, kind_of_run)
    session.sheet()
    return session


@contextmanager
def served(session, port=0):
    options = uvicorn.Config(
        review_app(session, lambda: "a step (3 s)"), log_config=None, lifespan="off"
    )
    server = uvicorn.Server(options)
    with socket.create_server(("127.0.0.1", port)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        (thread := Thread(target=server.run, args=[[listener]])).start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def started(project):
    """`labelfold review`, which is killed without warning at the end."""
    with command("review", project.config, "--no-browser", "--no-tracking", "--port", 0) as process:
        try:
            lines = []
            while not (address := re.search(r"Review at (\S+)", "".join(lines))):
                lines.append(process.stdout.readline())
                assert lines[-1], lines
            yield address[1]
        finally:
            process.kill()
