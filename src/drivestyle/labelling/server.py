"""The labelling page's server: what its tabs can ask for, and the HTTP routes to that.

It listens on loopback, under a secret path, for its own page alone.
"""

import gc
import json
import os
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path, PurePath, PureWindowsPath
from threading import Lock
from typing import Annotated, Any

import uvicorn
from fastapi import APIRouter, Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse

from drivestyle.errors import DrivestyleError, InputError, UsageError
from drivestyle.files import Place, check_writable
from drivestyle.fleet import output, run_analysis
from drivestyle.labelling.session import Answer, ConflictError, Session, checked_tags
from drivestyle.logs import Logs, ReadOptions
from drivestyle.report import DRIVER_PAGES, REPORT
from drivestyle.report.rendering import render
from drivestyle.style.classifier import NO_TAGS
from drivestyle.style.model import StyleModel, load_model
from drivestyle.style.model_file import check_replaceable
from drivestyle.training import Trainer
from drivestyle.training.labels.preferences import Preferences
from drivestyle.training.labels.read import tag_key
from drivestyle.training.rosters import settings_of
from drivestyle.workers import Workers

MODEL = "model.json"
MAX_TABS = 4
TABLES = ("trips.csv", "drivers.csv")
"""The results that can serve as a labels file."""

View = dict[str, Any]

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


class Tabs:
    """Gives each tab a stretch of its own, and the model's guess only once it is answered.

    The session's corpus has the ``Trace`` of each trip attached.
    """

    def __init__(
        self,
        session: Session,
        logs: Logs,
        options: ReadOptions,
        out: Place,
        preferences: Preferences,
    ) -> None:
        self.session, self.out, self._logs, self._options = session, out, logs, options
        self._preferences = preferences
        session.check_writable()
        session.progress(refit=True)
        self._shown: dict[str, int] = {}
        self._lock, self._saving = Lock(), Lock()
        self._offer_tags(checked_tags(preferences.tags))

    def add_tag(self, name: str) -> View:
        """Offer a new tag, in every tab and after a restart."""
        (name,) = checked_tags([name])
        with self._lock:
            return {"name": name, "tags": self._offer_tags([name])}

    def _offer_tags(self, more: Sequence[str] = ()) -> list[str]:
        """The tags on offer. They only ever grow, so that no key changes meaning."""
        kept, session = self._preferences, self.session
        tags = dict.fromkeys([*map(tag_key, kept.tags), *session.tags(), *more])
        kept.tags, kept.styles = [tag for tag in tags if tag != NO_TAGS], list(session.styles())
        kept.write(session.labels)
        return kept.tags

    def look(self, tab: str) -> View:
        """The tab's stretch: the one it had, if that is still unanswered."""
        with self._lock:
            return self._view(tab, self._shown.get(tab))

    def answer(self, tab: str, answer: Answer) -> View:
        """Record an answer, then show the next stretch. The page asks for the progress later."""
        with self._lock:
            guess = self.session.guess(answer.stretch)
            try:
                saved = self.session.record(answer)
            except ConflictError as error:
                return self._view(tab) | {"notice": str(error)}
            return self._view(tab, retrain=False) | {"saved": vars(saved), "guess": guess}

    def progress(self) -> View:
        """Retrain the model, while the person looks at the next stretch."""
        with self._lock:
            return self.session.progress()

    def undo(self, tab: str, answer: Answer) -> View:
        """Take an answer back, and show its stretch again."""
        with self._lock:
            try:
                self.session.undo(answer)
            except ConflictError as error:
                return self._view(tab, self._shown.get(tab)) | {"notice": str(error)}
            return self._view(tab, answer.stretch)

    def settle_missing(self, tab: str, *, restore: bool) -> View:
        """Put back the answers that have gone from the file, or let them go."""
        with self._lock:
            self.session.settle_missing(restore=restore)
            return self._view(tab, self._shown.get(tab))

    def save(self) -> View:
        """Do what ``train`` and ``analyze --model`` would, into the folder ``out``."""
        session = self.session
        with self._saving:
            model, warnings = Trainer(session.labels, session.order).fit(session.corpus)
            _keep_order(self.out / MODEL, model)
            model.save(self.out / MODEL)
            settings = replace(settings_of(self._options), model=model)
            options = replace(self._options, roads=None)
            result = run_analysis(self._logs, options, settings, Workers())
            told = len(result.notes)
            result.write(self.out)
        return {"model": str(self.out / MODEL), "warnings": [*warnings, *result.notes[told:]]}

    def _view(self, tab: str, number: int | None = None, *, retrain: bool = True) -> View:
        session, marks = self.session, self.session.marks()
        self._shown.pop(tab, None)
        if number is None or any(mark.style for mark in marks.on(number)):
            number = next(session.choose(self._shown.values()), None)
        if number is None:  # all that are left may be on show in tabs long closed
            number = next(session.choose(), None)
        drawn = None
        if number is not None:
            self._shown = dict([*self._shown.items(), (tab, number)][-MAX_TABS:])
            stretch = session.stretches.each[number]
            drawn = {"number": number, **session.corpus.attached[stretch.trip].view(stretch)}
        return {
            "file": session.labels.name,
            "stretch": drawn,
            "styles": session.styles(),
            "tags": self._offer_tags(),
            "progress": session.progress() if retrain else {"counts": session.counts()},
            "problem": marks.problem,
            "missing": len(session.missing()),
        }


def _keep_order(path: Place, model: StyleModel) -> None:
    """Refuse to replace a model by one of the same styles that has lost their order."""
    with suppress(InputError):
        earlier = load_model(path)
        if earlier.ordered and not model.ordered and set(earlier.styles) == set(model.styles):
            raise UsageError(
                f"{path} has these styles in an order, and this model would not. Start again with "
                f"--order {','.join(earlier.styles)}, or with another --out."
            )


def check_out(out: Place, labels: Path) -> None:
    """Raise now what saving into ``out`` would, after a sitting's work."""
    if labels.resolve() in [Path(out / name).resolve() for name in TABLES]:
        raise UsageError(
            f"Saving the report into {out} would replace your labels, {labels}. "
            "Choose another --out, or move the labels."
        )
    is_new = not (out.is_remote or os.path.lexists(out))
    check_writable(out)
    if is_new:
        Path(out).rmdir()
    check_replaceable(out / MODEL)
    output.check_replaceable(os.fspath(out), report=True)


def listen(port: int, earlier: int = 0) -> socket.socket:
    """A socket on the loopback address. Port 0 takes the ``earlier`` one, or any that is free."""
    try:
        listener = socket.create_server((LOOPBACK, port or earlier))
    except OSError as error:
        if earlier and not port:
            return listen(0)
        raise UsageError(
            f"Cannot listen on port {port}: it is in use or reserved. Choose another --port."
        ) from error
    # Otherwise each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(tabs: Tabs, listener: socket.socket, announce: Callable[[str], object]) -> None:
    """Announce the page's address, and serve it until interrupted."""
    secret = secrets.token_urlsafe(16)
    server = uvicorn.Server(uvicorn.Config(build_app(tabs, secret), log_level="error"))
    gc.freeze()  # or a full collection now and then walks every trip between two stretches
    with suppress(KeyboardInterrupt):
        announce(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{secret}/")
        server.run([listener])


def build_app(tabs: Tabs, secret: str) -> FastAPI:
    """The application. The secret keeps out the machine's other users, and stale tabs."""
    app = FastAPI(openapi_url=None, default_response_class=_Reply)
    app.include_router(_routes(tabs), prefix=f"/{secret}")
    app.middleware("http")(_guard)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    app.add_exception_handler(DrivestyleError, lambda _, error: _refusal(400, str(error)))
    app.add_exception_handler(
        RequestValidationError,
        lambda *_: _refusal(422, "The request is not one that the page makes."),
    )
    return app


class _Reply(JSONResponse):
    """JSON in ASCII, which can hold any text: UTF-8 has no lone surrogates."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


def _refusal(status: int, cause: str) -> Response:
    return _Reply({"detail": cause}, status)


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


def _routes(tabs: Tabs) -> APIRouter:
    routes = APIRouter()
    assets = {file.name: file.read_bytes() for file in (files(__package__) / "page").iterdir()}
    assets["base.css"] = render("base.css").encode()

    def checked(answer: Answer) -> Answer:
        if not 0 <= answer.stretch < len(tabs.session.stretches):
            raise UsageError("There is no such stretch.")
        return answer

    @routes.post("/look")
    def look(tab: Tab) -> View:
        return tabs.look(tab)

    @routes.post("/answer")
    def record(tab: Tab, answer: Answer) -> View:
        return tabs.answer(tab, checked(answer))

    @routes.post("/progress")
    def progress() -> View:
        return tabs.progress()

    @routes.post("/undo")
    def undo(tab: Tab, answer: Answer) -> View:
        return tabs.undo(tab, checked(answer))

    @routes.post("/missing")
    def missing(tab: Tab, restore: Annotated[bool, Body()]) -> View:
        return tabs.settle_missing(tab, restore=restore)

    @routes.post("/tag")
    def tag(name: Annotated[str, Body(embed=True)]) -> View:
        return tabs.add_tag(name)

    @routes.post("/save")
    def save() -> View:
        return tabs.save()

    def saved(page: Place) -> Response:
        try:
            return HTMLResponse(page.read_bytes())
        except (OSError, ValueError) as error:
            raise HTTPException(404, "There is no such page. Save the model first.") from error

    @routes.get(f"/{REPORT}")
    def report() -> Response:
        return saved(tabs.out / REPORT)

    @routes.get(f"/{DRIVER_PAGES}/{{name}}.html")
    def driver_page(name: str) -> Response:
        if PureWindowsPath(name).name != name:
            raise HTTPException(404)
        return saved(tabs.out / DRIVER_PAGES / f"{name}.html")

    @routes.get("/{name:path}")
    def asset(name: str) -> Response:
        if (name := name or "page.html") not in assets:
            raise HTTPException(404)
        policy = {"Content-Security-Policy": PAGE_POLICY}
        return Response(assets[name], headers=policy, media_type=TYPES[PurePath(name).suffix])

    return routes
