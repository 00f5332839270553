"""``drivestyle select``."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from drivestyle.cli._labels import LABELS, OrderOption, listed, sample_of
from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    JobsOption,
    MapOption,
    OutFolder,
    RateOption,
    ReferenceOption,
    RosterOption,
    SchedulerOption,
    TimeZoneOption,
    UnitOption,
    as_options,
    read_options,
)
from drivestyle.errors import UsageError

Names = list[str] | None


def run(
    logs: Annotated[
        list[str],
        typer.Argument(metavar="LOGS", help="Files, folders or globs; or one plain table."),
    ],
    out: OutFolder,
    labels: Annotated[Path | None, LABELS] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A table's class column; for logs, style or behaviours."),
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="A table's column to hold out by.")
    ] = None,
    exclude: Annotated[
        Names, typer.Option(metavar="NAME", help="Leave out a column, signal or feature.")
    ] = None,
    include: Annotated[
        Names, typer.Option(metavar="NAME", help="Keep a table's column that was left out.")
    ] = None,
    max_features: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="The largest subset.")
    ] = 12,
    search: Annotated[
        str, typer.Option(metavar="NAME", help="forward, ranking, floating_forward, genetic...")
    ] = "forward",
    criterion: Annotated[
        str, typer.Option(metavar="NAME", help="naive_bayes, knn, cfs, mrmr, relieff...")
    ] = "naive_bayes",
    classifier: Annotated[
        str | None, typer.Option(metavar="NAME", help="What scores a subset: logistic, knn, svm...")
    ] = None,
    order: OrderOption = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Draws the unlabelled trips of a large fleet.")
    ] = 0,
    roster: RosterOption = None,
    time_zone: TimeZoneOption = None,
    map_file: MapOption = None,
    reference: ReferenceOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Find which features and sensors are worth having for your labels."""
    from drivestyle.cli._terminal import printable, progress_bar, show_table, warn
    from drivestyle.training import read_for_labels
    from drivestyle.training.rosters import with_roster
    from drivestyle.training.selection import (
        select_features,
        table_task,
        window_task,
        write_selection,
    )
    from drivestyle.training.selection.page import PAGE, shown
    from drivestyle.training.selection.study import check_method
    from drivestyle.training.targets import find_targets
    from drivestyle.workers import Workers

    check_method(search, criterion, classifier)
    failed = False
    if labels:
        if group or include:
            raise UsageError("--group and --include are for a plain table, without --labels.")
        options = read_options(column, unit, rate, dbc, date_order, map_file, reference)
        options = with_roster(replace(options, other_signals=True), roster, time_zone)
        workers = Workers(jobs, scheduler)
        corpus = sample_of(
            partial(read_for_labels, logs, options, labels, listed(order), workers, seed)
        )
        targets, failed = find_targets(corpus, labels, listed(order)), bool(corpus.failed)
        for warning in targets.warnings:
            warn(warning)
        task = window_task(corpus, targets, target, exclude or ())
    elif target and len(logs) == 1:
        task = table_task(Path(logs[0]), target, group, include or (), exclude or ())
    else:
        raise UsageError("Give logs with --labels FILE, or one table with --target COLUMN.")

    with progress_bar("Searching") as progress:
        found = select_features(
            task,
            search=search,
            criterion=criterion,
            classifier=classifier,
            max_features=max_features,
            progress=progress,
        )
    write_selection(found, out)
    parts = [(found.sensors(), found.signals), (found.summary(), found.chosen)]
    for text, table in parts if task.signals else parts[::-1]:
        if text:
            print(printable(text), end="\n\n")
        show_table(shown(table, task), digits=2)
        print()
    if len(found.left_out):
        show_table(shown(found.left_out.rename({"name": "left out"}), task))
    for note in found.notes:
        warn(note)
    print(f"\nPage: {out / PAGE}")
    if labels:
        given = as_options(
            labels=labels, roster=roster, time_zone=time_zone, map=map_file, reference=reference
        )
        print(f"Use them with: drivestyle train LOGS {given} --features {out} --out MODEL")
    raise typer.Exit(1 if failed else 0)
