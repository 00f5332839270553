"""What the page can ask for, for any number of tabs at once."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

from drivestyle.errors import UsageError
from drivestyle.files import Place
from drivestyle.fleet import Method, run_analysis
from drivestyle.labelling.session import Answer, ConflictError, Session, checked_tags
from drivestyle.labelling.traces import Trace
from drivestyle.logs import Logs, ReadOptions, Workers
from drivestyle.style.model_file import check_replaceable
from drivestyle.style.tagger import NO_TAGS
from drivestyle.training.trainer import Trainer

MODEL = "model.json"
MOST_TABS = 4
TABLES = ("trips.csv", "drivers.csv")
"""The results that can serve as a labels file."""

View = dict[str, Any]


class Desk:
    """Gives each tab a stretch of its own, and the model's guess only once it is answered."""

    def __init__(
        self,
        session: Session,
        traces: Mapping[str, Trace],
        logs: Logs,
        options: ReadOptions,
        out: Place,
        tags: Sequence[str] = (),
    ) -> None:
        self.session, self.out, self._logs, self._options = session, out, logs, options
        self._tags = [tag for tag in checked_tags(tags) if tag != NO_TAGS]
        session.check_writable()
        if session.labels.resolve() in [Path(out / name).resolve() for name in TABLES]:
            raise UsageError(
                f"Saving the report into {out} would replace your labels, {session.labels}. "
                "Choose another --out, or move the labels."
            )
        check_replaceable(out / MODEL)
        self._traces = traces
        session.progress(refit=True)
        self._shown: dict[str, int] = {}
        self._lock, self._saving = Lock(), Lock()

    def look(self, tab: str) -> View:
        """The tab's stretch: the one it had, if that is still unanswered."""
        with self._lock:
            return self._view(tab, self._shown.get(tab))

    def answer(self, tab: str, answer: Answer) -> View:
        """Record an answer, then show the next stretch."""
        with self._lock:
            guess = self.session.guess(answer.stretch)
            try:
                saved = self.session.record(answer)
            except ConflictError as error:
                return self._view(tab) | {"notice": str(error)}
            return self._view(tab) | {"saved": vars(saved), "guess": guess}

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
            run_analysis(self._logs, self._options, Method(model=model), Workers()).write(self.out)
            model.save(self.out / MODEL)
        return {"model": str(self.out / MODEL), "warnings": warnings}

    def _view(self, tab: str, number: int | None = None) -> View:
        session, marks = self.session, self.session.marks()
        self._shown.pop(tab, None)
        if number is None or any(mark.style for mark in marks.on(number)):
            number = next(session.choose(self._shown.values()), None)
        if number is None:  # all that are left may be on show in tabs long closed
            number = next(session.choose(), None)
        drawn = None
        if number is not None:
            self._shown = dict([*self._shown.items(), (tab, number)][-MOST_TABS:])
            stretch = session.stretches.each[number]
            drawn = {"number": number, **self._traces[stretch.trip].view(stretch)}
        return {
            "file": session.labels.name,
            "stretch": drawn,
            "styles": session.styles(),
            "tags": list(dict.fromkeys([*self._tags, *session.tags()])),
            "progress": session.progress(),
            "problem": marks.problem,
            "missing": len(session.missing()),
        }
