"""``drivestyle label``."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivestyle.cli._labels import LABELS, OrderOption, listed, sample_of
from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    LogsArgument,
    MapOption,
    RateOption,
    ReferenceOption,
    RosterOption,
    TimeZoneOption,
    UnitOption,
    out_option,
    read_options,
)
from drivestyle.errors import MissingExtraError
from drivestyle.files import Place

if TYPE_CHECKING:
    from drivestyle.labelling.session import Session

MAX_ROWS = 1000
USUAL_OUT = Place("drivestyle-labelled")


def run(
    logs: LogsArgument,
    labels: Annotated[Path, LABELS],
    count: Annotated[
        int | None,
        typer.Option(
            "--next",
            metavar="N",
            min=1,
            max=MAX_ROWS,
            help="No page: add the next N stretches to the labels file as blank rows.",
        ),
    ] = None,
    order: OrderOption = None,
    tags: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Behaviour tags to offer from the start.")
    ] = None,
    out: Annotated[Place, out_option("Where the page saves the model and the report.")] = USUAL_OUT,
    port: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=65535, help="0 takes the last one, or any free port."),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the page's address without opening it.")
    ] = False,
    roster: RosterOption = None,
    time_zone: TimeZoneOption = None,
    map_file: MapOption = None,
    reference: ReferenceOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Label the stretches that teach the most, on a local page or in a spreadsheet."""
    import webbrowser
    from threading import Thread

    from drivestyle.cli._terminal import printable, warn
    from drivestyle.features.catalogue import TAG_FEATURES
    from drivestyle.labelling.session import Session, checked_tags
    from drivestyle.labelling.stretches import Trace
    from drivestyle.training import read_for_labels
    from drivestyle.training.labels.preferences import Preferences
    from drivestyle.training.labels.write import content_of
    from drivestyle.training.rosters import with_roster
    from drivestyle.workers import Workers

    options = read_options(column, unit, rate, dbc, date_order, map_file, reference)
    options = with_roster(options, roster, time_zone)
    preferences = Preferences.read(labels)
    if preferences.order and not order:
        warn(printable(f"Going on with --order {','.join(preferences.order)}, as last time."))
    preferences.order = listed(order) or preferences.order
    preferences.tags += checked_tags(listed(tags) or ())

    def new_session() -> Session:
        so_far, trace = labels if content_of(labels) else None, None if count else Trace.of
        read = partial(read_for_labels, logs, options, so_far, preferences.order, Workers())
        corpus = sample_of(partial(read, also=TAG_FEATURES, attach=trace))
        return Session(corpus, labels, preferences.order, preferences.styles)

    if count:
        session = new_session()
        _write_rows(session, count)
        preferences.write(labels)
        raise typer.Exit(1 if session.corpus.failed else 0)

    try:
        from drivestyle.labelling.server import Tabs, check_out, listen, serve
    except ModuleNotFoundError as error:
        raise MissingExtraError("The labelling page (but not --next N)", "label") from error

    def announce(address: str) -> None:
        print(f"Label at {address}\nEach answer goes into {labels}. Stop with Ctrl+C.", flush=True)
        if not no_browser:
            # A text-mode browser returns only when it is closed.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    check_out(out, labels)
    with listen(port, preferences.port) as listener:
        preferences.port = listener.getsockname()[1]
        session = new_session()
        serve(Tabs(session, logs, options, out, preferences), listener, announce)
    _name_missing(session)
    raise typer.Exit(1 if session.corpus.failed else 0)


def _write_rows(session: "Session", count: int) -> None:
    import csv
    import sys

    from drivestyle.cli._terminal import printable, warn
    from drivestyle.training.labels.write import COLUMNS, Edit, inert, is_packed, rewrite

    rows = session.next_rows(count)
    if not rows:
        print(f"Every stretch already has a row in {session.labels}.")
    elif is_packed(session.labels):
        cells = ([printable(inert(row.get(name) or "")) for name in COLUMNS] for row in rows)
        csv.writer(sys.stdout, lineterminator="\n").writerows([COLUMNS, *cells])
        warn(f"{session.labels} is not plain text, so it is left alone. Copy these rows into it.")
    else:
        rewrite(session.labels, lambda: Edit(add=rows))
        print(
            f"Added {len(rows):,} blank {'row' if len(rows) == 1 else 'rows'} to {session.labels}."
        )
        print(printable(f"Fill in the style of each: {', '.join(session.styles())}, or unknown."))
    progress = session.progress()
    if progress["left_out"]:
        warn(
            "With each label left out, the model gets {right} of {left_out} right.".format(
                **progress
            )
        )
    if progress["movement"]:
        warn(
            f"The last {progress['look_back']} labels changed {progress['movement'][-1]:.0%} of "
            f"the verdicts{': they have settled' if progress['settled'] else ''}."
        )


def _name_missing(session: "Session") -> None:
    """The last chance to see answers that an editor has saved over."""
    if gone := [
        f"{trip}, {start_s} to {end_s} s: {answer.style} {';'.join(answer.tags)}"
        for answer in session.missing()
        for trip, _, start_s, end_s in [session.stretches.each[answer.stretch]]
    ]:
        from drivestyle.cli._terminal import warn

        warn("\n".join([f"These answers are no longer in {session.labels}:", *gone]))
