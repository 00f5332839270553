"""Samples in, verdicts out."""

import copy
import math
import os
import warnings
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from drivestyle.errors import LogError, UsageError
from drivestyle.features.events import ThresholdRules
from drivestyle.features.vehicles import require_known
from drivestyle.features.windows import WINDOW_S
from drivestyle.live.backlog import Backlog
from drivestyle.live.opening import TooEarlyError, settle
from drivestyle.live.samples import Limits, Row, Sample, SampleReader
from drivestyle.live.tally import Tally
from drivestyle.live.track import Track, WatchSettings
from drivestyle.live.verdict import Verdict
from drivestyle.logs.columns.identity import Identity, qualified
from drivestyle.logs.options import ReadOptions
from drivestyle.roads import File, ReferenceInput, open_roads
from drivestyle.style.builtin.reference import shipped_reference
from drivestyle.style.model import StyleModel, load_model, trained_types
from drivestyle.tables.grid import TextFormat
from drivestyle.tables.limits import MAX_COLUMNS

CONTEXTS_S = (120, 7200)
IDLE_S = 3600
"""A trip is over, and its buffer freed, once others have driven on for this long without it."""
MAX_ROWS_BETWEEN_TRIES = 2000
PATIENT_SAMPLES = 70
MAX_COMPLAINTS = 20
TEXT = frozenset([str])


def next_attempt(count: int) -> int:
    """At which count of rows to try an opening again. All tries cost five times the last."""
    return count + 1 + min(count // 4, MAX_ROWS_BETWEEN_TRIES)


class Watcher:
    """Judges a drive as it goes on, from past samples only.

    Each 6 s window gets what ``analyze`` would say of it if the log held only the last
    ``context_s`` seconds, up to the sample that completes the window.

    Parameters
    ----------
    model : StyleModel, path or address, optional
        A trained model, in place of the built-in scorer.
    map, reference
        As for :func:`drivestyle.analyze`.
    columns, units, rate_hz, dbc, date_order
        As for :func:`drivestyle.read_trips`.
    thresholds : mapping, optional
        Event thresholds, such as ``{"harsh_braking": 3.5}``.
    vehicle_type : str, optional
        Such as ``van``. It sets the default thresholds, and a weak engine is allowed for. A type
        of your own must be one that the thresholds, the reference or the model has.
    context_s : float, optional
        How much of the past is kept, from 120 s to 2 hours, rounded up to whole windows. By
        default as many minutes, from 3 to 10, as hold 20,000 of the numbers that are read.
    name : str, default="live"
        The trip's name, if the samples give none.
    warn : callable, optional
        Takes each message about bad samples. By default they are Python warnings.

    Attributes
    ----------
    fault : LogError or None
        What has most lately kept the samples from being judged, if none has been yet.

    Examples
    --------
    >>> watcher = Watcher()
    >>> for second in range(121):
    ...     verdicts = watcher.feed(time_s=second, speed_kmh=160)
    >>> verdicts[0].end_s, verdicts[0].style
    (120.0, 'aggressive')
    """

    def __init__(
        self,
        model: StyleModel | str | os.PathLike[str] | None = None,
        *,
        map: File | None = None,
        reference: ReferenceInput | None = None,
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        rate_hz: float | None = None,
        dbc: str | os.PathLike[str] | None = None,
        date_order: str | None = None,
        thresholds: Mapping[str, float | str] | None = None,
        vehicle_type: str | None = None,
        context_s: float | None = None,
        name: str = "live",
        warn: Callable[[str], None] | None = None,
    ) -> None:
        if context_s is not None and not CONTEXTS_S[0] <= context_s <= CONTEXTS_S[1]:
            raise UsageError(
                f"The context must be from {CONTEXTS_S[0]} to {CONTEXTS_S[1]} s; got {context_s}."
            )
        roads = open_roads(map, reference)
        options = ReadOptions(
            columns or {}, units or {}, rate_hz, dbc, date_order, roads=roads, speed_optional=True
        )
        limits = ThresholdRules.of(thresholds or {})
        model = model if model is None or isinstance(model, StyleModel) else load_model(model)
        if model:
            model.check_reference(given=reference is not None)
        compared = roads.reference.types if roads and roads.reference else ()
        require_known(vehicle_type, [*limits.types, *trained_types(model), *compared])
        self.options = model.read_options(options) if model else options
        context_s = context_s and math.ceil(context_s / WINDOW_S) * WINDOW_S
        self._settings = WatchSettings(
            self.options, limits, model, vehicle_type, context_s, self.complain
        )
        self._begin(name, warn or (lambda message: warnings.warn(message, stacklevel=2)), Limits())
        shipped_reference()

    def another(self, name: str | None, warn: Callable[[str], None], limits: Limits) -> "Watcher":
        """A watcher for other samples, which shares this one's options, model and map."""
        other = copy.copy(self)
        other._settings = replace(self._settings, complain=other.complain)
        other._begin(name or self._name, warn, limits)
        return other

    def _begin(self, name: str, warn: Callable[[str], None], limits: Limits) -> None:
        self._name, self._warn, self._limits = name, warn, limits
        self._reader: SampleReader | None = None
        self._text: TextFormat | None = None
        self._opening: list[Sample] | None = []
        self._attempt_at = 3
        self._untimed: list[Sample] = []
        self._tracks: OrderedDict[Identity, tuple[Track, float]] = OrderedDict()
        self._numbers: dict[Identity, int] = {}
        self._progress_s = 0.0
        self.backlog = Backlog(self._settings.model)
        self._verdicts: deque[Verdict] = deque()
        self._tally = Tally(warn)
        self._told: set[str] = set()
        self._judged = False
        self.fault: LogError | None = None

    def feed(self, sample: Sample | None = None, /, **cells: Any) -> list[Verdict]:
        """Take one sample, as a mapping or as keywords, named as a log's columns are.

        Returns
        -------
        list of Verdict
            The windows that it completes. Most samples complete none.
        """
        if sample is not None and not hasattr(sample, "keys"):
            raise UsageError('A sample is a mapping, such as {"time_s": 0, "speed_kmh": 50}.')
        if sample is not None:
            cells = {**sample, **cells}
        if not TEXT.issuperset(map(type, cells)):
            cells = {str(header): cell for header, cell in cells.items()}
        self.take(cells)
        return list(self.verdicts())

    def take(self, sample: Sample) -> None:
        """Take a sample that has text for keys, and leave its windows for :meth:`verdicts`.

        Many windows are judged sooner together than one by one, with the same verdicts.
        """
        if len(sample) > MAX_COLUMNS:
            self.skip("rows with too many cells")
        elif self._opening is None:
            self._route(sample)
        else:
            self._opening.append(sample)
            if len(self._opening) >= self._attempt_at:
                self._settle(last=False)

    def verdicts(self, *, all_due: bool = True) -> Iterator[Verdict]:
        """Those of the samples taken. Without ``all_due``, the latest may wait for more."""
        if all_due:
            self._keep(self.backlog.drain())
        while self._verdicts:
            yield self._verdicts.popleft()

    def new_header(self, text: TextFormat | None = None) -> None:
        """Say that the samples to come have other columns. Trips carry on.

        ``text`` is how they were written, if they are the cells of delimited text.
        """
        if self._opening:
            self._settle(last=True)
        self._opening, self._attempt_at, self._text = [], 3, text

    def close(self) -> list[Verdict]:
        """End every trip, and return what still waited for later samples.

        Raises
        ------
        LogError
            If there were samples, and they never made a log.
        """
        self.new_header()
        if self.fault and not self._reader:
            raise self.fault
        for owner in list(self._tracks):
            self._end(owner)
        return list(self.verdicts())

    def skip(self, what: str) -> None:
        """Count something that was left out, and say so at the 1st, 10th, 100th and so on."""
        self._tally(what)

    def _settle(self, *, last: bool) -> None:
        self._keep(self.backlog.drain())  # Earlier verdicts must not clear a fault of this opening.
        opening = self._opening or []
        try:
            for_model = self._settings.model is not None
            reader = settle(
                opening, self._text, self.options, self._limits, for_model=for_model, last=last
            )
        except LogError as error:
            self.fault = error.with_traceback(None)
            is_early, most = isinstance(error, TooEarlyError), self._limits.opening
            patience = most // 4 if is_early else PATIENT_SAMPLES
            self.complain(error, len(opening) >= patience and not last)
            if len(opening) >= (most if is_early else self._limits.unread):
                del opening[: len(opening) // 2]
            self._attempt_at = next_attempt(len(opening))
            return
        if self._reader:
            reader.inherit(self._reader)
        self._reader, self._opening, self.fault = reader, None, None
        for sample in opening:
            self._route(sample, anew=False)

    def _route(self, sample: Sample, *, anew: bool = True) -> None:
        reader = self._reader
        assert reader is not None
        row = reader.row(sample)
        if math.isnan(row.time_s):
            self.skip("rows with no readable time")
            if anew:
                self._without_time(sample)
        else:
            self._untimed.clear()
            self._to_track(reader.owner(sample), row)

    def _without_time(self, sample: Sample) -> None:
        """Many such rows in a row may have another clock. If they make a log, it takes over."""
        self._untimed.append(sample)
        if len(self._untimed) % PATIENT_SAMPLES:
            return
        self._opening, self._untimed = self._untimed, self._untimed[-self._limits.opening // 20 :]
        self._settle(last=False)
        self._opening, self.fault = None, None if self._judged else self.fault

    def _to_track(self, owner: Identity, row: Row) -> None:
        known = self._tracks.get(owner)
        track, seen_s = known or (self._new_track(owner, row), self._progress_s)
        before_s = track.driven_s
        if looks := track.feed(row):
            self._keep(self.backlog.add(looks))
        if known and len(self._tracks) == 1:
            return  # There is nobody to fall idle, and both clocks are this one's.
        seen_s += track.driven_s - before_s
        self._progress_s = max(self._progress_s, seen_s)
        self._tracks[owner] = track, max(seen_s, self._progress_s - IDLE_S / 2)
        self._tracks.move_to_end(owner)
        oldest = next(iter(self._tracks))
        if (
            self._progress_s - self._tracks[oldest][1] > IDLE_S
            or len(self._tracks) > self._limits.names
        ):
            self._end(oldest)

    def _new_track(self, owner: Identity, row: Row) -> Track:
        # Others may yet come, so the name has all that could tell them apart.
        fields = ["run"] if owner.trip else ["vehicle", "driver", "run"]
        name = qualified(owner.trip or self._name, owner, fields)
        return Track(name, owner, self._numbers.pop(owner, 1), row, self._settings)

    def _end(self, owner: Identity) -> None:
        track, _ = self._tracks.pop(owner)
        self._keep(self.backlog.add(track.finish()))
        self._numbers[owner] = track.number
        if len(self._numbers) > self._limits.names:
            del self._numbers[next(iter(self._numbers))]

    def _keep(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            self._verdicts.append(verdict)
            if verdict.speed_kmh is not None or verdict.extras:
                self._judged, self.fault = True, None

    def complain(self, error: LogError, aloud: bool) -> None:
        """Note what keeps the samples from being judged and, if ``aloud``, say so once."""
        if not self._judged:
            self.fault = error.with_traceback(None)
        key = str(error)[:40]
        if aloud and key not in self._told and len(self._told) < MAX_COMPLAINTS:
            self._told.add(key)
            self._warn(f"Waiting for more rows: {error}")
