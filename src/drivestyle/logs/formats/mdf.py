"""ASAM MDF files, whether they hold raw CAN frames or channels already decoded."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.formats.can import Frames, decode, require_speed
from drivestyle.logs.formats.libraries import library
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable, Stream, merged, with_unit
from drivestyle.logs.vocabulary import meaning
from drivestyle.tables.limits import MAX_BYTES
from drivestyle.tables.text import damage_explained

FRAME = "CAN_DataFrame"
LISTS = (b"##DG", b"##CG", b"##CN", b"##DL", b"##FH", b"##AT", b"##EV", b"##SR", b"##LD")


def read(content: bytes, options: ReadOptions) -> list[RawTable]:
    """The signals in an MDF file."""
    asammdf = library("asammdf", "can")
    streams: list[Stream] = []
    buses = []
    if content[8:9] == b"4":
        _check_blocks(content)
    with (
        damage_explained(Exception),
        asammdf.MDF(io.BytesIO(content), process_bus_logging=False) as file,
    ):
        start = file.header.start_time
        for number, group in enumerate(file.groups):
            names = [channel.name for channel in group.channels]
            if not group.channel_group.cycles_nr:
                continue
            if FRAME in names:
                buses.append(_frames(file.get(FRAME, number)))
            elif not any(name.startswith(("CAN_", "LIN_")) and "." in name for name in names):
                streams += _channels(file, number, options)
    if buses:
        streams += decode(_joined(buses), options)
        require_speed([header for stream in streams for header in stream.channels], options)
    if not streams:
        raise LogError("it holds no samples.")
    return [merged(streams, start if start.year > 1980 else None)]


def _check_blocks(content: bytes) -> None:
    """Follow every link once. asammdf would go round a damaged list for ever."""
    waiting, seen, following, expanded = [64], {0}, {}, 0
    while waiting:
        if (at := waiting.pop()) in seen:
            continue
        seen.add(at)
        if content[at : at + 2] != b"##" or at + 24 > len(content):
            raise LogError("it is damaged or cut short: a link leads to no block. Export it again.")
        kind, count = struct.unpack_from("<4s12xQ", content, at)
        with damage_explained(struct.error, OverflowError):
            links = struct.unpack_from(f"<{count}Q", content, at + 24)
            expanded += struct.unpack_from("<Q", content, at + 32)[0] if kind == b"##DZ" else 0
        if kind in LISTS and links and links[0]:
            following[at] = links[0]
        waiting += links
    # In sound lists no block follows two others, and each is reached from a first one.
    heads = following.keys() - following.values()
    sound = len(set(following.values())) == len(following)
    for at in heads if sound else ():
        while at in following:
            at = following.pop(at)
    if following:
        raise LogError("it is damaged: a list of its blocks runs in a circle. Export it again.")
    if expanded > MAX_BYTES:
        raise LogError(f"it expands to over {MAX_BYTES / 1e9:g} GB. Split it.")


def _frames(signal: Any) -> Frames:
    def field(name: str) -> Any:
        return signal.samples[f"{FRAME}.{name}"]

    data = np.ascontiguousarray(field("DataBytes"))
    data = data.view(np.uint8).reshape(len(data), -1)[:, :64]
    bus, length = field("BusChannel").astype(np.intp), field("DataLength").astype(np.intp)
    identifier = field("ID").astype(np.intp) & 0x1FFFFFFF
    return Frames(signal.timestamps, bus, identifier, np.minimum(length, data.shape[1]), data)


def _joined(parts: list[Frames]) -> Frames:
    width = max(8, *(part.data.shape[1] for part in parts))
    time = np.concatenate([part.time_s for part in parts])
    order = np.argsort(time, kind="stable")
    data = np.concatenate([np.pad(p.data, [(0, 0), (0, width - p.data.shape[1])]) for p in parts])
    bus, identifier, length = (
        np.concatenate([getattr(part, name) for part in parts])[order]
        for name in ("bus", "identifier", "length")
    )
    return Frames(time[order], bus, identifier, length, data[order])


def _channels(file: Any, group: int, options: ReadOptions) -> Iterator[Stream]:
    """A group's numeric channels. Those that will not be used are named, and left empty."""
    for number, channel in enumerate(file.groups[group].channels):
        if number == file.masters_db.get(group):
            continue
        # Tools name a channel after its message or device too: "CAN1.Motion.Speed", "Speed\ECU".
        name = channel.name.partition("\\")[0]
        unit = channel.unit or getattr(channel.conversion, "unit", "")
        spelt = [with_unit(text, unit) for text in (name, name.rpartition(".")[2])]
        header = next(filter(meaning, spelt if unit else ()), spelt[0])
        if not (options.other_signals or meaning(header) or options.names(name, header)):
            yield Stream(np.empty(0), {header: np.empty(0)})
            continue
        (signal,) = file.select(
            [(None, group, number)], ignore_value2text_conversions=True, validate=True
        )
        if signal.samples.ndim == 1 and signal.samples.dtype.kind in "biuf":
            yield Stream(signal.timestamps, {header: signal.samples.astype(float)})
