"""``drivestyle analyze``."""

import os
from pathlib import Path
from typing import Annotated

import typer

from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    JobsOption,
    LogsArgument,
    MapOption,
    OutFolder,
    RateOption,
    ReferenceOption,
    SchedulerOption,
    ThresholdOption,
    UnitOption,
    pairs,
    read_options,
)


def run(
    logs: LogsArgument,
    out: OutFolder,
    model: Annotated[str | None, typer.Option(metavar="FILE", help="A model from `train`.")] = None,
    roster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of vehicle types, and who drove what when."),
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write only the tables.")] = False,
    threshold: ThresholdOption = None,
    show_locations: Annotated[
        bool,
        typer.Option("--show-locations", help="Put whole routes and coordinates in the report."),
    ] = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    map_file: MapOption = None,
    reference: ReferenceOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Score trips and drivers, and write tables and a report."""
    # The cores go to logs. Idle BLAS threads would spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from drivestyle.cli._summary import name_unread, show_outcome, show_scores
    from drivestyle.cli._terminal import progress_bar, warn
    from drivestyle.features.events import ThresholdRules
    from drivestyle.fleet import AnalysisSettings, analysis_in
    from drivestyle.fleet.roster import Roster, read_roster
    from drivestyle.roads import open_roads
    from drivestyle.style.model import load_model
    from drivestyle.workers import Workers

    options, workers = read_options(column, unit, rate, dbc, date_order), Workers(jobs, scheduler)
    settings = AnalysisSettings(
        ThresholdRules.of(pairs("--threshold", threshold)),
        load_model(model) if model else None,
        read_roster(roster) if roster else Roster(),
        not no_report,
        show_locations,
        roads=open_roads(map_file, reference),
    )
    with (
        progress_bar("Reading logs") as progress,
        analysis_in(os.fspath(out), logs, options, settings, workers, progress) as result,
    ):
        name_unread(result.skipped, result.failed)
    for note in result.notes:
        warn(note)
    show_scores(result.drivers if result.drivers["score"].count() > 1 else result.trips)
    show_outcome(result, out)
    raise typer.Exit(1 if result.failed else 0)
