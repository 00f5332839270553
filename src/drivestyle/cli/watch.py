"""``drivestyle watch``."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from io import FileIO
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    MapOption,
    ModelOption,
    RateOption,
    ReferenceOption,
    ThresholdOption,
    UnitOption,
    VehicleTypeOption,
    pairs,
)
from drivestyle.cli._stopping import Stop, Stopper, Unread, pause
from drivestyle.errors import LogError, UsageError

if TYPE_CHECKING:
    from drivestyle.live.mqtt import Connection
    from drivestyle.live.vehicles import Vehicles

POLL_S = 0.02
QUIET_POLLS = 100
"""A file that has not grown for this long may be finished, and the user is told what happens."""


def run(
    log: Annotated[
        Path | None,
        typer.Argument(metavar="LOG", help="A file to follow. Without it, standard input."),
    ] = None,
    no_follow: Annotated[bool, typer.Option("--no-follow", help="Stop at the end of LOG.")] = False,
    can: Annotated[
        str | None,
        typer.Option(metavar="BUS", help="Listen to a CAN bus: can0, or pcan:PCAN_USBBUS1."),
    ] = None,
    bitrate: Annotated[
        int | None, typer.Option(metavar="BITS", min=1, help="Of that bus, if its adapter asks.")
    ] = None,
    mqtt: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A broker that takes the verdicts: mqtts://user@host."),
    ] = None,
    topic: Annotated[
        list[str] | None,
        typer.Option(metavar="FILTER", help="Where samples come. [default: drivestyle/samples/#]"),
    ] = None,
    publish: Annotated[
        str | None,
        typer.Option(metavar="TOPIC", help="Where verdicts go. [default: drivestyle/verdicts]"),
    ] = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Take only one share of the vehicles, such as 2/4."),
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Who has signed the broker's certificate.")
    ] = None,
    cert_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A certificate to show the broker.")
    ] = None,
    key_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The private key of that certificate.")
    ] = None,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help="For a broker that expects a certain one.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The trip's, if the log gives none."),
    ] = None,
    model: ModelOption = None,
    threshold: ThresholdOption = None,
    vehicle_type: VehicleTypeOption = None,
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
    Standard input is read to its end. With --mqtt alone, many vehicles' samples come
    from the broker. Its password is read from DRIVESTYLE_MQTT_PASSWORD.
    """
    from drivestyle.cli._terminal import warn
    from drivestyle.live import CanReader, Verdict, Watcher
    from drivestyle.live.can import listen
    from drivestyle.live.mqtt import Broker, Connection, Topics
    from drivestyle.live.streams import bag_at, replay, verdicts_of
    from drivestyle.live.vehicles import Shard, Vehicles
    from drivestyle.logs.formats import suffix_of
    from drivestyle.tables.text import damage_explained
    from drivestyle.workers import cores, local_pool

    if log and re.match(r"(?i)(mqtts?|wss?|tcp|ssl):/", log.as_posix()):
        raise UsageError("LOG is a file. Give a broker's address with --mqtt URL.")
    if log and can:
        raise UsageError("Give either LOG or --can.")
    if bitrate and not can:
        raise UsageError("--bitrate needs --can.")
    if not mqtt and (topic or shard or publish or ca_file or cert_file or key_file or client_id):
        raise UsageError("The options for a broker need --mqtt URL.")
    if (topic or shard) and (log or can):
        raise UsageError(
            "--topic and --shard are for samples from a broker, not from LOG or --can."
        )
    broker = Broker.at(mqtt, ca_file, cert_file, key_file, client_id) if mqtt else None
    subscribes = bool(broker and not (log or can))
    topics = Topics.of(topic, publish, subscribes=subscribes)
    log = None if str(log) == "-" else log
    stem = log and log.name[: -len(suffix_of(log) or log.suffix) or None]
    stem = log.resolve().name if log and log.is_dir() else stem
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
        name=name or stem or can or ("mqtt" if subscribes else "stdin"),
        warn=warn,
    )
    vehicles, stopper = Vehicles(watcher, warn, Shard.of(shard)), Stopper()

    def tell(message: str) -> None:
        warn(f"{message} No verdicts so far: {watcher.fault}" if watcher.fault else message)

    try:
        bag = log and bag_at(log, watcher.options)
        if log and log.is_dir() and not bag:
            raise UsageError(f"{log} is a folder. watch takes one file, or one bag's folder.")
        with ExitStack() as stack, stopper.listening(), suppress(Stop, Unread), damage_explained():
            connection = broker and stack.enter_context(Connection(broker, topics, warn))
            if connection and subscribes:
                _serve(connection, vehicles, stopper)
                return
            if cores() > 1:
                watcher.backlog.pool = stack.enter_context(local_pool(cores() - 1))
            shown = connection.publish if connection else Verdict.as_json
            frames = CanReader(watcher) if can else None
            with suppress(Stop):
                if frames and can:
                    messages = stopper.reading(listen(can, bitrate, warn, pause))
                    stopper.print(map(shown, chain.from_iterable(map(frames.feed, messages))))
                elif bag:
                    stopper.print(map(shown, replay(bag, watcher)))
                else:
                    blocks = stopper.reading(_blocks(log, not no_follow, tell))
                    is_finished = bool(no_follow and log and log.is_file())
                    verdicts = verdicts_of(blocks, watcher, warn, is_finished=is_finished)
                    stopper.print(map(shown, verdicts))
            stopper.print(map(shown, frames.flush() if frames else []))
            stopper.print(map(shown, watcher.close()))
            if watcher.fault:
                raise watcher.fault
    except LogError as error:
        raise LogError(f"{log or can or 'standard input'}: {error}") from error


def _serve(connection: "Connection", vehicles: "Vehicles", stopper: Stopper) -> None:
    """Answer the vehicles that send to a broker, until a signal comes."""
    with suppress(Stop):
        for message in stopper.reading(connection.messages(pause)):
            if answers := vehicles.feed(message):
                stopper.print(starmap(connection.publish, answers))
    stopper.print(starmap(connection.publish, vehicles.close()))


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
