"""Many logs to the fleet's own reference."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from drivestyle.errors import LogError
from drivestyle.features.events import ThresholdRules
from drivestyle.features.vehicles import vehicle_type
from drivestyle.files import Place, scratch_folder
from drivestyle.fleet.assessment import on_local_clock, turn_of, turns_in
from drivestyle.fleet.roster import Roster, read_roster
from drivestyle.fleet.roster.attribution import PERIOD, Turn
from drivestyle.fleet.settings import AnalysisSettings, read_zone
from drivestyle.logs import (
    Batch,
    Logs,
    Progress,
    ReadOptions,
    TaskResults,
    find_sources,
    gathered,
    warn_of_unread,
)
from drivestyle.roads.reference.fitting import Driver, Folder, Tally
from drivestyle.roads.reference.model import FILE, FleetReference
from drivestyle.roads.reference.observing import Observed, observe
from drivestyle.style.builtin.reference import shipped_reference
from drivestyle.tables.names import owner_key
from drivestyle.trip import Trip
from drivestyle.workers import Workers, run_tasks

Turns = list[tuple[Driver, Observed, Folder | None]]
OCCASION = re.compile(
    r"(?i)([0-2]\d|3[01]|\d\d?([-_.]\d\d?){1,2}|\d\d(0\d|1[0-2])[0-3]\d"
    r"|(day|month|q|trip|drive|route|run|log|part|session)[-_ ]?\d+"
    r"|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)([-_ ]\d\d?)?"
)
"""The whole name of a folder that may be a day, a month or a trip, and so vouches for nobody."""


def build_reference(
    logs: Logs,
    out: str | os.PathLike[str] | None = None,
    *,
    roster: Any = None,
    time_zone: str | None = None,
    thresholds: Mapping[str, float] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    rate_hz: float | None = None,
    dbc: str | os.PathLike[str] | None = None,
    date_order: str | None = None,
) -> FleetReference:
    """Measure ordinary driving as your own fleet does it: by speed, type of vehicle and place.

    Parameters
    ----------
    logs : path, address, glob, Polars or pandas frame, or a list of these
        A log that cannot be read is left out, with a warning.
    out : path or address, optional
        Where to save the reference.
    roster, time_zone, thresholds, jobs, scheduler
        As in :func:`~drivestyle.analyze`. The thresholds say what is harsh at a hard place.
    columns, units, rate_hz, dbc, date_order
        As in :func:`~drivestyle.read_trips`.

    Returns
    -------
    FleetReference

    Raises
    ------
    LogError
        If the logs hold no driving that can be scored.
    """
    if out is not None:
        FILE.check_replaceable(Place(out))
    settings = AnalysisSettings(
        ThresholdRules.of(thresholds or {}),
        roster=Roster() if roster is None else read_roster(roster),
        time_zone=read_zone(time_zone),
    )
    options = ReadOptions(columns or {}, units or {}, rate_hz, dbc, date_order)
    reference, batch = reference_of(logs, options, settings, Workers(jobs, scheduler))
    warn_of_unread(batch.skipped, batch.failed)
    if out is not None:
        reference.save(out)
    return reference


def reference_of(
    logs: Logs,
    options: ReadOptions,
    settings: AnalysisSettings,
    workers: Workers,
    progress: Progress | None = None,
) -> tuple[FleetReference, Batch[None]]:
    """The reference, and the logs that were left out of it."""
    sources, work = find_sources(logs), partial(_observed, settings=settings)
    with scratch_folder() as folder:
        tally = Tally(folder, settings.reference or shipped_reference())
        with closing(run_tasks([(source, work) for source in sources], options, workers)) as pieces:
            batch = gathered(_tallied(pieces, tally), sources, progress)
        if not batch.results:
            raise LogError(batch.why_incomplete())
        if not tally:
            raise LogError("No trip can be scored. `drivestyle analyze` gives each one's cause.")
        return tally.fit(), batch


def _tallied(pieces: Iterable[TaskResults[Turns]], tally: Tally) -> Iterator[TaskResults[None]]:
    for piece in pieces:
        for _, found in piece.found:
            for turn in () if isinstance(found, LogError) else found:
                tally.add(*turn)
        rest = [(name, one if isinstance(one, LogError) else None) for name, one in piece.found]
        yield TaskResults(piece.at, rest, piece.last)


def _observed(whole: Trip, settings: AnalysisSettings) -> Turns:
    found, whole = [], on_local_clock(whole, settings)
    for turn, end_s, _ in turns_in(whole, settings):
        thresholds = settings.thresholds.for_type(turn.vehicle_type)
        built_in = settings.reference or shipped_reference()
        if seen := observe(turn_of(whole, turn, end_s), thresholds, built_in):
            folder = Folder(turn.vehicle and owner_key(turn.vehicle)) if turn.by_folder else None
            found.append((_driver(turn), seen, folder))
    return found


def _driver(turn: Turn) -> Driver:
    """One person's folders of three months must not pass for three drivers."""
    kind = vehicle_type(turn.vehicle_type).name or "car"
    name = turn.driver or ""
    if name and not (turn.by_folder and (PERIOD.search(name) or OCCASION.fullmatch(name))):
        return Driver("driver", owner_key(name), kind)
    return Driver("vehicle" if turn.vehicle else None, owner_key(turn.vehicle or ""), kind)
