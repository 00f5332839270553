"""``drivestyle watch``."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Annotated

import typer

from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    MapOption,
    RateOption,
    ReferenceOption,
    ThresholdOption,
    UnitOption,
    pairs,
)
from drivestyle.cli._stopping import Stop, Stopper, Unread, pause
from drivestyle.errors import LogError, UsageError

POLL_S = 0.02
QUIET_POLLS = 100
"""A file that has not grown for this long may be finished, and the user is told what happens."""


def run(
    log: Annotated[
        Path | None,
        typer.Argument(metavar="LOG", help="A file to follow. Without it, standard input."),
    ] = None,
    no_follow: Annotated[bool, typer.Option("--no-follow", help="Stop at the end of LOG.")] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model from `train`.")
    ] = None,
    threshold: ThresholdOption = None,
    vehicle_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Judge it as a van, truck or bus.")
    ] = None,
    context: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How much of the past a window is judged by."),
    ] = None,
    map_file: MapOption = None,
    reference: ReferenceOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Print a line of JSON for every 6 s of a drive, as it goes on.

    LOG is read from its start and then followed, as by `tail -F`, until Ctrl-C.
    Standard input is read to its end.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from drivestyle.cli._terminal import warn
    from drivestyle.live import Verdict, Watcher
    from drivestyle.live.streams import verdicts_of
    from drivestyle.logs.formats import suffix_of
    from drivestyle.tables.text import damage_explained

    log = None if str(log) == "-" else log
    if log and log.is_dir():
        raise UsageError(f"{log} is a folder. watch follows one file.")
    watcher = Watcher(
        model,
        map=map_file,
        reference=reference,
        columns=pairs("--column", column),
        units=pairs("--unit", unit),
        rate_hz=rate,
        dbc=dbc,
        date_order=date_order,
        thresholds=pairs("--threshold", threshold),
        vehicle_type=vehicle_type,
        context_s=context,
        name=log.name[: -len(suffix_of(log) or log.suffix) or None] if log else "stdin",
        warn=warn,
    )
    stopper = Stopper()

    def tell(message: str) -> None:
        warn(f"{message} No verdicts so far: {watcher.fault}" if watcher.fault else message)

    try:
        with stopper.listening(), suppress(Stop, Unread), damage_explained():
            with suppress(Stop):
                blocks = stopper.reading(_blocks(log, not no_follow, tell))
                stopper.print(map(Verdict.as_json, verdicts_of(blocks, watcher, warn)))
            stopper.print(map(Verdict.as_json, watcher.close()))
            if watcher.fault:
                raise watcher.fault
    except LogError as error:
        raise LogError(f"{log or 'standard input'}: {error}") from error


def _blocks(log: Path | None, may_grow: bool, warn: Callable[[str], None]) -> Iterator[bytes]:
    from drivestyle.live.follow import BLOCK_BYTES, follow, to_the_end
    from drivestyle.live.streams import comes_whole

    if log is None:
        if sys.stdin is None:
            raise LogError("it is closed. Pipe a log in, or name a file.")
        if sys.stdin.isatty():
            warn("Reading standard input until Ctrl-D. To follow a file: drivestyle watch LOG")
        yield from to_the_end(sys.stdin.buffer.read1)  # type: ignore[union-attr]
        return
    if log.is_file():
        with FileIO(log) as file:
            may_grow &= not comes_whole(file.read(BLOCK_BYTES))
    elif log.exists():  # A pipe or a device.
        may_grow = False
    elif may_grow:
        warn(f"Waiting for {log} to appear. Ctrl-C stops.")
    if not may_grow:
        with FileIO(log) as file:
            yield from to_the_end(file.read)
        return
    polls, told = 0, False

    def wait() -> None:
        nonlocal polls, told
        polls += 1
        if polls >= QUIET_POLLS and not told and log.exists():
            told = True
            warn(
                f"At the end of {log}, and waiting for more rows. Ctrl-C stops. "
                "For a finished log, add --no-follow or use `drivestyle analyze`."
            )
        pause(POLL_S)

    for block in follow(log, wait):
        polls = 0
        yield block
