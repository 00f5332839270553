"""``drivestyle watch``."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivestyle.cli._options import ColumnOption, RateOption, UnitOption, pairs
from drivestyle.errors import LogError, UsageError

if TYPE_CHECKING:
    from drivestyle.live import Verdict


def run(
    log: Annotated[
        Path | None,
        typer.Argument(metavar="[LOG]", help="A file to follow. Without it, standard input."),
    ] = None,
    no_follow: Annotated[bool, typer.Option("--no-follow", help="Stop at the end of LOG.")] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model from `train`.")
    ] = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Change an event threshold: harsh_braking=3.5."),
    ] = None,
    vehicle_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Use the thresholds of a van, truck or bus.")
    ] = None,
    context: Annotated[
        float, typer.Option(metavar="SECONDS", help="How much of the past a window is judged by.")
    ] = 600,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    """Print a line of JSON for every 6 s of a drive, as it goes on."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from drivestyle.cli._terminal import warn
    from drivestyle.live import Watcher
    from drivestyle.live.following import follow
    from drivestyle.live.lines import CAN_REFUSAL, verdicts_of
    from drivestyle.logs.formats.content import damage_explained

    if dbc:
        raise UsageError(CAN_REFUSAL)
    log = None if str(log) == "-" else log
    if log and log.is_dir():
        raise UsageError(f"{log} is a folder. watch follows one file.")
    watcher = Watcher(
        model,
        columns=pairs("--column", column),
        units=pairs("--unit", unit),
        rate_hz=rate,
        thresholds=pairs("--threshold", threshold),
        vehicle_type=vehicle_type,
        context_s=context,
        name=log.stem if log else "stdin",
        warn=warn,
    )
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), damage_explained():
            blocks = follow(log, warn) if log and not no_follow else _whole(log)
            if not _printed(verdicts_of(blocks, watcher, warn)):
                return
        # More of the log could have changed these, and what is printed never depends on its end.
        for verdict in watcher.close():
            if verdict.events:
                warn(f"Not yet certain when the log ended: {verdict.as_json()}")
        if watcher.fault:
            raise watcher.fault
    except LogError as error:
        raise LogError(f"{log or 'standard input'}: {error}") from error
    finally:
        signal.signal(signal.SIGTERM, before)


def _whole(log: Path | None) -> Iterator[bytes]:
    from drivestyle.live.following import to_the_end

    if log:
        with FileIO(log) as file:
            yield from to_the_end(file.read)
    elif sys.stdin:
        yield from to_the_end(sys.stdin.buffer.read1)  # type: ignore[union-attr]


def _printed(verdicts: Iterable["Verdict"]) -> bool:
    """Print each verdict at once. False if nobody reads them any more."""
    for verdict in verdicts:
        try:
            sys.stdout.write(verdict.as_json() + "\n")
            sys.stdout.flush()
        except OSError as error:
            # Python flushes again on its way out, and would print a second failure.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                return False
            raise UsageError(f"Cannot write the output ({error.strerror}).") from error
    return True
