"""The page's addresses, and who may use them."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from tasks.problems import LabelfoldError
from tasks.review_page.explaining import explained
from tasks.review_page.session import Session

STATIC = Path(__file__).with_name("static")
# Named here, since Windows may have other types on record for these endings.
MEDIA_TYPES = {"index.html": "text/html", "page.css": "text/css"}
MEDIA_TYPES |= {script.name: "text/javascript" for script in STATIC.glob("*.js")}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


Key = Annotated[str, Field(pattern=r"^k[0-9a-fv-]+$")]
# What a browser calls itself, or one of its tabs.
Name = Annotated[str, Field(pattern=r"^[0-9a-z]{0,32}$")]


class RowRequest(BaseModel):
    """The rows that a tab could show next, in order."""

    config: str
    reviewer: Name
    tab: Name
    keys: list[Key]


class EarlierRequest(BaseModel):
    config: str
    reviewer: Name
    skip: Annotated[int, Field(ge=0)] = 0


class Answer(BaseModel):
    config: str
    id: str
    key: Key
    answer: str
    reviewer: Name = ""
    why: Literal["", "sample", "spot-check", "suspect", "uncertain"] = ""


def review_app(session: Session, progress_text: Callable[[], str]) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.middleware("http")(_only_own_page)
    for kind in (LabelfoldError, OSError):
        app.add_exception_handler(kind, _explain)

    @app.get("/sheet")
    def sheet() -> dict[str, Any]:
        return session.sheet()

    @app.post("/take")
    def take(wanted: RowRequest) -> dict[str, Any]:
        return session.take(wanted.config, wanted.keys, wanted.reviewer, wanted.tab)

    @app.post("/answer")
    def answer(given: Answer) -> dict[str, Any]:
        return session.answer(
            given.config, given.id, given.key, given.answer, given.reviewer, given.why
        )

    @app.post("/earlier")
    def earlier(wanted: EarlierRequest) -> dict[str, Any]:
        return session.earlier(wanted.config, wanted.reviewer, wanted.skip)

    @app.post("/update")
    def update() -> dict[str, Any]:
        return session.update()

    @app.get("/progress")
    def progress() -> dict[str, str]:
        return {"step": progress_text()}

    @app.get("/picture/{key}")
    def picture(key: str, close_up: bool = False) -> Response:
        if key not in session.pictures:
            return PlainTextResponse("The sheet has no such picture. Reload the page.", 404)
        return Response(session.pictures[key].jpeg(close_up), media_type="image/jpeg")

    @app.get("/")
    @app.get("/{name}")
    def static(name: str = "index.html") -> Response:
        if name not in MEDIA_TYPES:
            return PlainTextResponse("There is no such page.", 404)
        return Response((STATIC / name).read_bytes(), media_type=MEDIA_TYPES[name])

    return app


def tunnel_command(port: int) -> str:
    return f"ssh -L {port}:127.0.0.1:{port} USER@SERVER"


async def _only_own_page(
    request: Request, respond: Callable[[Request], Awaitable[Response]]
) -> Response:
    """Any site that the user has open can send requests to loopback, or point its name there."""
    host = request.headers.get("host", "")
    own_origin = f"http://{host}"
    # Any port will do, since a tunnel may change it.
    is_loopback = host.partition(":")[0] in ("127.0.0.1", "localhost")
    if is_loopback and request.headers.get("origin", own_origin) == own_origin:
        response = await respond(request)
    else:
        port = request.scope["server"][1]
        refusal = (
            "This page has no login, so it answers only at http://127.0.0.1, and not through a "
            f"proxy. From another machine, run `{tunnel_command(port)}` there, and open "
            f"http://127.0.0.1:{port}/. In a container, use the host's network (--network host)."
        )
        response = PlainTextResponse(refusal, 403)
    response.headers.update(HEADERS)
    return response


def _explain(request: Request, error: Exception) -> Response:
    return PlainTextResponse(explained(error), 500 if isinstance(error, OSError) else 409)
