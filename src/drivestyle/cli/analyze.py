"""``drivestyle analyze``."""

import os
from typing import Annotated

import typer

from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    JobsOption,
    LogsArgument,
    MapOption,
    ModelOption,
    OutFolder,
    RateOption,
    ReferenceOption,
    RosterOption,
    SchedulerOption,
    ThresholdOption,
    TimeZoneOption,
    UnitOption,
    pairs,
    read_options,
)


def run(
    logs: LogsArgument,
    out: OutFolder,
    model: ModelOption = None,
    roster: RosterOption = None,
    first_day: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The first day or month to cover.")
    ] = None,
    last_day: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="The last day or month to cover.")
    ] = None,
    coached: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table of who was coached when: show what it changed."),
    ] = None,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="[FUEL=]PRICE", help="Of a litre or a kWh: 1.80, electric=0.30."),
    ] = None,
    time_zone: TimeZoneOption = None,
    miles: Annotated[bool, typer.Option("--miles", help="Show miles and mph.")] = False,
    workbook: Annotated[
        bool, typer.Option("--workbook", help="Also write the tables as results.xlsx.")
    ] = False,
    parquet: Annotated[
        bool, typer.Option("--parquet", help="Also write the tables as Parquet files.")
    ] = False,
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
    from drivestyle.cli._summary import name_unread, show_actions, show_outcome, show_scores
    from drivestyle.cli._terminal import progress_bar, warn
    from drivestyle.features.events import ThresholdRules
    from drivestyle.fleet import AnalysisSettings, analysis_in
    from drivestyle.fleet.coached import read_coached
    from drivestyle.fleet.options import TableOptions, read_day, read_prices
    from drivestyle.fleet.roster import Roster, read_roster
    from drivestyle.fleet.settings import read_zone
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
        time_zone=read_zone(time_zone),
        miles=miles,
        tables=TableOptions(
            read_day(first_day, "--from"),
            read_day(last_day, "--to"),
            read_coached(coached) if coached else None,
            read_prices(text.rpartition("=")[::2] for text in price or ()),
            workbook,
            parquet,
        ),
    )
    with (
        progress_bar("Reading logs") as progress,
        analysis_in(os.fspath(out), logs, options, settings, workers, progress) as result,
    ):
        name_unread(result.skipped, result.failed)
    for note in result.notes:
        warn(note)
    show_scores(result.ranking if result.ranking["score"].count() > 1 else result.trips)
    show_actions(result)
    show_outcome(result, out)
    raise typer.Exit(1 if result.failed else 0)
