"""The main job: many logs in, tables and pages out."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from typing import Any

from drivestyle.features.events import ThresholdRules
from drivestyle.fleet import output
from drivestyle.fleet.analysis import Analysis
from drivestyle.fleet.cache import Store, kept_store
from drivestyle.fleet.coached import read_coached
from drivestyle.fleet.collecting import Collector
from drivestyle.fleet.options import TableOptions, read_day, read_prices
from drivestyle.fleet.roster import Roster, read_roster
from drivestyle.fleet.settings import AnalysisSettings, read_zone
from drivestyle.logs import Logs, Progress, ReadOptions, find_sources, warn_of_unread
from drivestyle.roads import File, ReferenceInput, open_roads
from drivestyle.style.model import StyleModel, load_model
from drivestyle.workers import Workers

__all__ = ["Analysis", "AnalysisSettings", "analysis_in", "analyze", "run_analysis"]


def run_analysis(
    logs: Logs, options: ReadOptions, settings: AnalysisSettings, workers: Workers
) -> Analysis:
    """Assess every trip and build the tables. Raises ``LogError`` if nothing can be read."""
    store = Store()
    collected = Collector(store, options, settings, workers).collect(
        find_sources(logs), lasting=False
    )
    return Analysis.of(collected, settings, store)


@contextmanager
def analysis_in(
    out: str,
    logs: Logs,
    options: ReadOptions,
    settings: AnalysisSettings,
    workers: Workers,
    progress: Progress | None = None,
) -> Iterator[Analysis]:
    """Bring a folder's results up to date, doing only what earlier runs into it have not done.

    The analysis can give its windows only inside the block.
    """
    output.check_replaceable(out, report=settings.report)
    sources = output.without_results(find_sources(logs), out)
    with kept_store(output.store_folder(out)) as store:
        collected = Collector(store, options, settings, workers, progress).collect(
            sources, lasting=True
        )
        result = Analysis.of(collected, settings, store)
        if store.fact("written") != [collected.digest, output.stamps(out)]:
            result.write(out)
            store.remember("written", [collected.digest, output.stamps(out)])
        yield result


def analyze(
    logs: Logs,
    out: str | os.PathLike[str] | None = None,
    *,
    model: StyleModel | str | os.PathLike[str] | None = None,
    map: File | None = None,
    reference: ReferenceInput | None = None,
    roster: Any = None,
    thresholds: Mapping[str, float] | None = None,
    first_day: date | str | None = None,
    last_day: date | str | None = None,
    coached: Any = None,
    prices: Mapping[str, float | str] | float | None = None,
    time_zone: str | None = None,
    miles: bool = False,
    workbook: bool = False,
    parquet: bool = False,
    report: bool = True,
    show_locations: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    rate_hz: float | None = None,
    dbc: str | os.PathLike[str] | None = None,
    date_order: str | None = None,
) -> Analysis:
    """Tell how each trip and driver drove, and why.

    Parameters
    ----------
    logs : path, address, glob, Polars or pandas frame, Trip, or a list of these
    out : path or address, optional
        A folder to write the tables and the pages into. Logs that an earlier run into it has
        done, and that have not changed, are not done again.
    model : StyleModel or path, optional
        A trained model, in place of the built-in scorer.
    map : path or address, optional
        An OpenStreetMap extract to take speed limits from.
    reference : path or address, optional
        Your own ordinary driving to compare with, as ``drivestyle reference`` wrote it.
    roster : path or frame, optional
        Vehicle types, and who drove what when.
    thresholds : mapping, optional
        Event thresholds to change, such as ``{"harsh_braking": 3.5, "van.harsh_braking": 3}``.
    first_day, last_day : date or str, optional
        Cover only the trips that start on these days or between them.
    coached : path or frame, optional
        Drivers and the dates on which they were coached. The result then has ``changes``.
    prices : float or mapping, optional
        The price of a litre, or one for each fuel, as in ``{"diesel": 1.7, "electric": 0.3}``.
    time_zone : str, optional
        Such as ``Europe/Berlin``: the local time, for logs that are in UTC or another zone.
    miles : bool, default=False
        Whether the tables also have miles and mph, and the pages only those.
    workbook, parquet : bool, default=False
        Whether the tables are also written as ``results.xlsx``, and as Parquet files.
    report : bool, default=True
        Whether the results include ``report.html`` and the drivers' pages.
    show_locations : bool, default=False
        Whether the report draws whole routes with their coordinates.
    jobs : int, optional
        How many processes work on the logs. By default one a core, up to four.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do that work.
    columns, units, rate_hz, dbc, date_order
        As in :func:`~drivestyle.read_trips`.

    Returns
    -------
    Analysis
        A log that cannot be read is listed in its ``failed``, with a warning.

    Raises
    ------
    LogError
        If no log can be read.
    """
    options, workers = (
        ReadOptions(columns or {}, units or {}, rate_hz, dbc, date_order),
        Workers(jobs, scheduler),
    )
    settings = AnalysisSettings(
        ThresholdRules.of(thresholds or {}),
        load_model(model) if isinstance(model, str | os.PathLike) else model,
        Roster() if roster is None else read_roster(roster),
        report,
        show_locations,
        roads=open_roads(map, reference),
        time_zone=read_zone(time_zone),
        miles=miles,
        tables=TableOptions(
            read_day(first_day, "--from"),
            read_day(last_day, "--to"),
            None if coached is None else read_coached(coached),
            read_prices(
                ({"": prices} if isinstance(prices, int | float) else prices or {}).items()
            ),
            workbook,
            parquet,
        ),
    )
    if out is None:
        result = run_analysis(logs, options, settings, workers)
    else:
        with analysis_in(os.fspath(out), logs, options, settings, workers) as result:
            result = replace(result, store=result.store.private_copy())
    warn_of_unread({}, result.failed)
    return result
