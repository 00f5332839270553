"""The page's HTTP server: on loopback, under a secret path, for its own page alone."""

import gc
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

import uvicorn
from fastapi import APIRouter, Body, FastAPI, HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse

from drivestyle.errors import DrivestyleError, UsageError
from drivestyle.labelling.desk import Desk, View
from drivestyle.labelling.session import Answer, checked_tags
from drivestyle.report import REPORT
from drivestyle.report.rendering import render

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 20_000
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'"
)
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

Tab = Annotated[str, Body(embed=True, max_length=64)]


def listen(port: int) -> socket.socket:
    """A socket on the loopback address. Port 0 takes any that is free."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port}: it is in use or reserved. Choose another --port."
        ) from error
    # Otherwise each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(desk: Desk, listener: socket.socket, announce: Callable[[str], object]) -> None:
    """Announce the page's address, and serve it until interrupted."""
    secret = secrets.token_urlsafe(16)
    server = uvicorn.Server(uvicorn.Config(build_app(desk, secret), log_level="error"))
    gc.freeze()  # or a full collection now and then walks every trip between two stretches
    with suppress(KeyboardInterrupt):
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{secret}/")
        server.run([listener])


def build_app(desk: Desk, secret: str) -> FastAPI:
    """The application. The secret keeps out the machine's other users, and stale tabs."""
    app = FastAPI(openapi_url=None)
    app.include_router(_routes(desk), prefix=f"/{secret}")
    app.middleware("http")(_guard)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    app.add_exception_handler(DrivestyleError, lambda _, error: _refusal(400, str(error)))
    return app


def _refusal(status: int, cause: str) -> Response:
    return JSONResponse({"detail": cause}, status)


async def _guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    if request.method != "GET":
        if request.headers.get("origin") != f"http://{request.headers['host']}":
            return _refusal(403, "Only the labelling page itself may write.")
        size = request.headers.get("content-length", "")
        if not size.isdecimal() or int(size) > MAX_REQUEST_BYTES:
            return _refusal(413, f"A request may hold at most {MAX_REQUEST_BYTES:,} bytes.")
    response = await call_next(request)
    response.headers.update(HEADERS)
    return response


def _routes(desk: Desk) -> APIRouter:
    routes = APIRouter()
    assets = {file.name: file.read_bytes() for file in (files(__package__) / "page").iterdir()}
    assets["base.css"] = render("base.css").encode()

    def checked(answer: Answer) -> Answer:
        if not 0 <= answer.stretch < len(desk.session.stretches):
            raise UsageError("There is no such stretch.")
        return answer

    @routes.post("/look")
    def look(tab: Tab) -> View:
        return desk.look(tab)

    @routes.post("/answer")
    def record(tab: Tab, answer: Answer) -> View:
        return desk.answer(tab, checked(answer))

    @routes.post("/undo")
    def undo(tab: Tab, answer: Answer) -> View:
        return desk.undo(tab, checked(answer))

    @routes.post("/missing")
    def missing(tab: Tab, restore: Annotated[bool, Body()]) -> View:
        return desk.settle_missing(tab, restore=restore)

    @routes.post("/tag")
    def tag(name: Annotated[str, Body(embed=True)]) -> View:
        return {"name": checked_tags([name])[0]}

    @routes.post("/save")
    def save() -> View:
        return desk.save()

    @routes.get(f"/{REPORT}")
    def report() -> Response:
        if not (desk.out / REPORT).exists():
            raise HTTPException(404, "Save the model first.")
        return HTMLResponse((desk.out / REPORT).read_bytes())

    @routes.get("/{name:path}")
    def asset(name: str) -> Response:
        if (name := name or "page.html") not in assets:
            raise HTTPException(404)
        policy = {"Content-Security-Policy": PAGE_POLICY}
        return Response(assets[name], headers=policy, media_type=TYPES[PurePath(name).suffix])

    return routes
