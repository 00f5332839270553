"""``drivestyle reference``."""

from typing import Annotated

import typer

from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    JobsOption,
    LogsArgument,
    RateOption,
    RosterOption,
    SchedulerOption,
    ThresholdOption,
    TimeZoneOption,
    UnitOption,
    out_option,
    pairs,
    read_options,
)
from drivestyle.files import Place, check_writable


def run(
    logs: LogsArgument,
    out: Annotated[Place, out_option("The reference file to write.", "FILE")],
    roster: RosterOption = None,
    time_zone: TimeZoneOption = None,
    threshold: ThresholdOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Measure your own fleet's ordinary driving, by speed, vehicle type and place."""
    from drivestyle.cli._summary import name_unread
    from drivestyle.cli._terminal import printable, progress_bar, warn
    from drivestyle.features.events import ThresholdRules
    from drivestyle.fleet import AnalysisSettings
    from drivestyle.fleet.reference import reference_of
    from drivestyle.fleet.roster import Roster, read_roster
    from drivestyle.fleet.settings import read_zone
    from drivestyle.roads.reference.model import FILE, MIN_DRIVERS
    from drivestyle.workers import Workers

    options, workers = read_options(column, unit, rate, dbc, date_order), Workers(jobs, scheduler)
    settings = AnalysisSettings(
        ThresholdRules.of(pairs("--threshold", threshold)),
        roster=read_roster(roster) if roster else Roster(),
        time_zone=read_zone(time_zone),
    )
    FILE.check_replaceable(out)
    check_writable(out.parent)
    with progress_bar("Reading logs") as progress:
        reference, batch = reference_of(logs, options, settings, workers, progress)
    name_unread(batch.skipped, batch.failed)
    reference.save(out)
    if reference.drivers < MIN_DRIVERS:
        warn(
            f"The logs name fewer than {MIN_DRIVERS} drivers or vehicles, so no place is kept, and "
            "the built-in reference still counts for much. Name them with a column or --roster, "
            "or give each a folder with a person's name and a vehicle of their own."
        )
    for kind, own in reference.types.items():
        print(printable(f"{kind}: hours {own.hours:,.1f}, drivers {own.drivers:,}"))
    print(f"Places: {len(reference.places):,}. Hard places: {len(reference.hard_places):,}.")
    print(f"Reference: {out}. Use it with: drivestyle analyze LOGS --reference {out} --out DIR")
    raise typer.Exit(1 if batch.failed else 0)
