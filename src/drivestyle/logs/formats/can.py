"""CAN traces (candump, ASC, BLF and TRC), and their frames as OBD-II replies or DBC signals."""

import io
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from drivestyle.errors import LogError
from drivestyle.logs.columns.match import has_motion_sensors
from drivestyle.logs.formats.libraries import library
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable, Stream, merged, with_unit
from drivestyle.logs.vocabulary import TABLE, meaning
from drivestyle.tables.limits import MAX_ROWS
from drivestyle.tables.text import damage_explained, whole_lines
from drivestyle.tables.words import squash, words_of
from drivestyle.trip import Floats, Indices

Bytes = NDArray[np.uint8]
NOT_A_READING = {"sna", "invalid", "error", "fault", "unavailable", "init", "not", "fehler"}

# As `candump -l` writes a frame, and as it prints one, also with -ta, -tA, -tz, -td or -x.
CANDUMP = (
    r"^\s*(?:\((?P<time>[\d :-]+\.\d+)\)\s+)?(?P<bus>[^\s()]+)\s+(?:[RT]X \S \S\s+)?"
    r"(?P<id>[0-9A-Fa-f]{3,8})(?:##[0-9A-Fa-f]|#|\s+\[\d+\]\s+)(?P<data>(?:[0-9A-Fa-f]{2} ?)+)"
)
NO_TIMES = "its frames have no times. Record them with candump -l."
NO_FRAMES = "it holds no CAN data frames."
MAX_WAIT_S = 10
"""A time from here on is no wait since the frame before."""
MAX_PIDS = 6
"""A request may ask for so many at once."""
MAX_REPLY_FRAMES = 5
MAX_SHORT_IDENTIFIER = 0x7FF


@dataclass(frozen=True)
class Frames:
    """Data frames. Each row of ``data`` is padded with zeros past its ``length``."""

    time_s: Floats
    bus: Indices
    identifier: Indices
    length: Indices
    data: Bytes

    def senders(self, rows: Indices) -> Indices:
        """The bus and identifier of some frames, as one number."""
        return self.bus[rows].astype(np.int64) << 32 | self.identifier[rows]


class Decoded(NamedTuple):
    """One message's signals in some frames, from all who send it, and NaN where a frame has none.

    ``identifier`` is the one that a DBC file gives the message.
    """

    rows: Indices
    channels: dict[str, Floats]
    identifier: int | None = None


class Decoder:
    """Reads OBD-II replies, and those messages of the user's DBC file that may be of use."""

    def __init__(self, options: ReadOptions) -> None:
        self._layouts: list[tuple[Any, dict[str, str]]] = []
        self._places: dict[tuple[bool, int], list[int]] = {}
        if options.dbc is None:
            return
        path = Path(options.dbc)
        for message in _database(path, path.stat().st_mtime_ns).messages:
            headers = {
                signal.name: header
                for signal in message.signals
                if (header := with_unit(signal.name, signal.unit))
                and (
                    options.other_signals
                    or meaning(header)
                    or _is_speed_like(header)
                    or options.names(signal.name, header)
                )
            }
            if headers:
                by_pgn = message.protocol == "j1939" and message.frame_id > MAX_SHORT_IDENTIFIER
                key = by_pgn, _pgn(message.frame_id) if by_pgn else message.frame_id
                self._places.setdefault(key, []).append(len(self._layouts))
                self._layouts.append((message, headers))

    def reads(self, identifier: int) -> bool:
        """Whether frames with an identifier may hold a reading."""
        return bool(is_reply(identifier) or self._described(identifier))

    def messages(self, frames: Frames) -> Iterator[Decoded]:
        """The readings in some frames."""
        yield from _obd_replies(frames)
        identifiers: dict[int, list[int]] = {}
        for identifier in np.unique(frames.identifier).tolist():
            for place in self._described(identifier):
                identifiers.setdefault(place, []).append(identifier)
        for place in sorted(identifiers):
            message, headers = self._layouts[place]
            rows = np.flatnonzero(np.isin(frames.identifier, identifiers[place]))
            data, length = frames.data[rows], frames.length[rows]
            channels = {
                header: _values(name, message, data, length) for name, header in headers.items()
            }
            yield Decoded(rows, channels, message.frame_id)

    def _described(self, identifier: int) -> list[int]:
        places = self._places.get((False, identifier), [])
        if identifier > MAX_SHORT_IDENTIFIER:
            return places + self._places.get((True, _pgn(identifier)), [])
        return places


def decode(frames: Frames, options: ReadOptions) -> list[Stream]:
    """The signals in some frames, and a stream with no channels that spans them all."""
    messages = Decoder(options).messages(frames)
    streams = [stream for message in messages for stream in _from_one_sender(message, frames)]
    ticks = np.diff(np.floor(frames.time_s), prepend=np.nan) != 0
    ticks[-1:] = True
    return [*streams, Stream(frames.time_s[ticks], {})]


def _from_one_sender(message: Decoded, frames: Frames) -> Iterator[Stream]:
    """Two would interleave. It is the one that the DBC file names, or else the most frequent."""
    named = frames.identifier[message.rows] == message.identifier
    allowed = named if named.any() else ~named
    rows = message.rows[allowed]
    senders = np.unique(frames.senders(rows), return_inverse=True)[1]
    streams: dict[int, dict[str, Floats]] = {}
    for header, values in message.channels.items():
        sender = int(np.bincount(senders, np.isfinite(values[allowed])).argmax())
        streams.setdefault(sender, {})[header] = values[allowed][senders == sender]
    for sender, channels in streams.items():
        yield Stream(frames.time_s[rows[senders == sender]], channels)


def require_speed(headers: Collection[str], options: ReadOptions) -> None:
    """Say what a CAN log needs, if these signals of it show no motion."""
    found = {known.signal for header in headers if (known := meaning(header))}
    if found & {"speed", "latitude"} or "speed" in options.columns:
        return
    if options.speed_optional and has_motion_sensors(found):
        return
    if options.dbc is None:
        raise LogError(
            "its CAN frames hold no OBD-II speed replies. Give the DBC file that describes them "
            "with --dbc FILE."
        )
    likely = list(filter(_is_speed_like, headers))
    raise LogError(
        f"{os.fspath(options.dbc)} describes no vehicle speed among its CAN frames. "
        + (
            f"Name the signal with --column speed=NAME: it may be {', '.join(likely[:8])}."
            if likely
            else "Check that it is this vehicle's DBC file."
        )
    )


def _is_speed_like(header: str) -> bool:
    return any(word in squash(header) for word in ("speed", "spd", "kmh", "kph", "mph"))


def is_reply(identifier: Any) -> Any:
    """Whether an identifier is one under which a control unit answers an OBD-II request."""
    return (identifier >> 3 == 0x7E8 >> 3) | (identifier >> 8 == 0x18DAF1)


def _obd_replies(frames: Frames) -> Iterator[Decoded]:
    """Replies to service 01, with one PID or several, and to 22 F4xx (WWH-OBD)."""
    identifier = frames.identifier
    if not len(replies := np.flatnonzero(is_reply(identifier))):
        return
    replies = replies[np.lexsort((identifier[replies], frames.bus[replies]))]
    data, end = _messages(frames, replies)
    worldwide = data[:, 0] == 0x62
    at = np.where(worldwide | (data[:, 0] == 0x41), 1, end)
    pids = {int(code, 16): entry for code, entry in TABLE["obd"].items()}
    sizes = np.full(256, data.shape[1])
    for size, codes in TABLE["obd_sizes"].items():
        sizes[list(bytes.fromhex(codes))] = int(size)
    raw: dict[int, Floats] = {}
    going = np.arange(len(data))
    for _ in range(MAX_PIDS):
        going = going[at[going] < end[going]]
        going = going[~worldwide[going] | (data[going, at[going]] == 0xF4)]
        at[going] += worldwide[going]
        pid, high, low = (data[going, at[going] + ahead].astype(np.intp) for ahead in range(3))
        at[going] += sizes[pid] + 1
        for code in pids.keys() & set(np.unique(pid).tolist()):
            own = (at[going] <= end[going]) & (pid == code)
            values = raw.setdefault(code, np.full(len(identifier), np.nan))
            values[replies[going[own]]] = (
                high[own] if sizes[code] == 1 else high[own] * 256 + low[own]
            )
    for code, (header, scale, offset) in pids.items():
        if code in raw and len(rows := np.flatnonzero(np.isfinite(raw[code]))):
            yield Decoded(rows, {header: raw[code][rows] * scale + offset})


def _messages(frames: Frames, rows: Indices) -> tuple[Bytes, Indices]:
    """The message that each frame begins (ISO 15765-2), and how many of its bytes arrived.

    ``rows`` has each sender's frames together, in order.
    """
    data, length = frames.data[rows, :8], np.minimum(frames.length[rows], 8)
    messages = np.zeros((len(rows), 7 * MAX_REPLY_FRAMES + 4), np.uint8)
    messages[:, :7] = data[:, 1:]
    end = np.where(data[:, 0] < length, data[:, 0], 0).astype(np.intp)
    going = firsts = np.flatnonzero((data[:, 0] == 0x10) & (length == 8))
    messages[firsts, :6], end[firsts] = data[firsts, 2:], 6
    for number in range(1, MAX_REPLY_FRAMES):
        going = going[going + number < len(rows)]
        same = frames.identifier[rows[going + number]] == frames.identifier[rows[going]]
        going = going[same & (data[going + number, 0] == 0x20 + number)]
        messages[going, 7 * number - 1 : 7 * number + 6] = data[going + number, 1:]
        end[going] += length[going + number] - 1
    end[firsts] = np.minimum(end[firsts], data[firsts, 1])
    return messages, end


@lru_cache(maxsize=2)
def _database(path: Path, _changed: int) -> Any:
    cantools = library("cantools", "can")
    try:
        return cantools.database.load_file(path, database_format="dbc", strict=False)
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise LogError(f"--dbc {path} cannot be read as a DBC file ({cause}).") from error


def _values(name: str, message: Any, data: Bytes, length: Indices) -> Floats:
    """A signal in its unit, and NaN where a flag beside it says that it is not valid."""
    signal = message.get_signal_by_name(name)
    values = _readings(signal, message, data, length) * signal.scale + signal.offset
    for flag in message.signals:
        if "valid" not in flag.name.lower():
            continue
        of_position = name.lower().endswith("itude") and "position" in flag.name.lower()
        if squash(flag.name) == squash(name) + "valid" or (
            of_position and words_of(flag.name)[-1:] == ("valid",)
        ):
            values[_raw(flag, data, length) == 0] = np.nan
    return values


def _pgn(identifier: int) -> int:
    """A J1939 message's number, whatever its priority, its source and its destination."""
    number = identifier >> 8 & 0x3FFFF
    return number & 0x3FF00 if number >> 8 & 0xFF < 240 else number


def _readings(signal: Any, message: Any, data: Bytes, length: Indices) -> Floats:
    """Raw values, NaN where another multiplexed signal is sent or the sender says it has none."""
    values = _raw(signal, data, length)
    if signal.length > 8 and not signal.is_signed:
        values[values == 2.0**signal.length - 1] = np.nan
    if message.protocol == "j1939" and not (signal.is_signed or signal.is_float):
        values[values >= _first_j1939_code(signal.length)] = np.nan
    for code, text in (signal.choices or {}).items():
        if NOT_A_READING & set(words_of(str(text))) and signal.length >= 8 and code:
            values[values == code] = np.nan
    for _ in message.signals:
        if not signal.multiplexer_ids:
            break
        selectors, signal = (
            signal.multiplexer_ids,
            message.get_signal_by_name(signal.multiplexer_signal),
        )
        values[~np.isin(_raw(signal, data, length), selectors)] = np.nan
    return values


def _first_j1939_code(bits: int) -> float:
    """J1939-71 keeps a parameter's highest values for "error" and "not available"."""
    return 0xFB * 2.0 ** (bits - 8) if bits >= 8 else max(2**bits - 2, 2)


def _raw(signal: Any, data: Bytes, length: Indices) -> Floats:
    """A signal's bits as a number; NaN in frames too short to hold it."""
    little = signal.byte_order == "little_endian"
    # A DBC gives a big-endian signal by its highest bit; count those from the frame's first.
    start = signal.start if little else signal.start ^ 7
    stop = start + signal.length
    if stop > 8 * data.shape[1] or not 0 < signal.length <= 64:
        return np.full(len(data), np.nan)
    bits = np.zeros(len(data), np.uint64)
    for byte in range(start // 8, (stop + 7) // 8):
        shift = 8 * byte - start if little else stop - 8 * (byte + 1)
        part = data[:, byte].astype(np.uint64)
        bits |= part << np.uint64(shift) if shift >= 0 else part >> np.uint64(-shift)
    spare = 64 - signal.length
    bits <<= np.uint64(spare)
    if signal.is_float:
        numbers = (
            (bits >> np.uint64(32)).astype(np.uint32).view(np.float32)
            if spare
            else bits.view(float)
        )
    else:
        numbers = bits.view(np.int64) >> spare if signal.is_signed else bits >> np.uint64(spare)
    with np.errstate(invalid="ignore"):
        return np.where(8 * length >= stop, numbers.astype(float), np.nan)


def read_candump(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The signals in a candump log."""
    lines = pl.Series(text.decode(errors="replace").split("\n"))
    parts = lines.str.extract_groups(CANDUMP).struct.unnest().drop_nulls("id")
    if len(parts) == parts["time"].null_count() > 0:
        raise LogError(NO_TIMES)
    parts = parts.drop_nulls()
    time_s, start = _candump_times(parts["time"])
    payloads = parts["data"].str.replace_all(" ", "", literal=True).str.decode("hex")
    frames = frames_of(
        time_s,
        parts["bus"].rank("dense").to_numpy(),
        parts["id"].str.to_integer(base=16).to_numpy(),
        payloads.to_list(),
    )
    return [replace(table, start=start) for table in _table(frames, options)]


def _candump_times(text: pl.Series) -> tuple[Floats, datetime | None]:
    """Seconds, and the local time at which they were 0 if they are written as dates."""
    if ":" in str(text.first()):
        moments = text.str.to_datetime("%F %T%.f", time_unit="us", strict=False)
        if not isinstance(start := moments.first(ignore_nulls=True), datetime):
            raise LogError(f'cannot read "{text[0][:40]}" as a time.')
        return (moments - start).dt.total_microseconds().to_numpy() / 1e6, start
    time_s = text.cast(pl.Float64, strict=False).to_numpy()
    return np.nancumsum(time_s) if are_waits(time_s) else time_s, None


def are_waits(time_s: Floats) -> bool:
    """With -td each time is the wait since the frame before, so they stay small and do not grow."""
    half = len(time_s) // 2
    stands = half and (time_s[-half:] <= time_s[:half]).mean() > 0.2
    return bool(stands and np.median(time_s) < MAX_WAIT_S)


def read_asc(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The signals in an ASC trace."""
    # Other tools than Vector's spell the date in ways that python-can refuses.
    body = re.sub(rb"(?im)^\s*(date |begin triggerblock).*", b"", whole_lines(text), count=2)
    stream = io.StringIO(body.decode(errors="replace"))
    base = "dec" if re.search(rb"(?im)^base\s+dec", text[:4096]) else "hex"
    frames = _collected(lambda can: can.ASCReader(stream, base=base))
    if re.search(rb"(?i)timestamps\s+relative", text[:4096]) and (np.diff(frames.time_s) < 0).any():
        frames = replace(frames, time_s=np.cumsum(frames.time_s))
    return _table(frames, options)


def read_trc(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The signals in a TRC trace."""
    stream = io.StringIO(whole_lines(text).decode("utf-8-sig", "replace"))
    return _table(_collected(lambda can: can.TRCReader(stream)), options)


def read_blf(content: bytes, options: ReadOptions) -> list[RawTable]:
    """The signals in a BLF trace."""
    return _table(_collected(lambda can: can.BLFReader(_Bounded(content))), options)


class _Bounded(io.BytesIO):
    """A damaged size can be negative, which would read the rest of the file as one object."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            raise LogError("an object in it has a wrong size. Export it again.")
        return super().read(size)


def _collected(reader: Callable[[Any], Iterable[Any]]) -> Frames:
    can = library("can", "can")
    times, buses, identifiers, payloads = [], [], [], []
    with damage_explained(Exception):
        for message in reader(can):
            if message.is_error_frame or message.is_remote_frame:
                continue
            times.append(message.timestamp)
            buses.append(message.channel or 0)
            identifiers.append(message.arbitration_id)
            payloads.append(bytes(message.data))
            if len(times) > MAX_ROWS:
                raise LogError(f"it has over {MAX_ROWS:,} frames. Split it.")
        return frames_of(times, buses, identifiers, payloads)


def frames_of(times: Any, buses: Any, identifiers: Any, payloads: Sequence[bytes]) -> Frames:
    """Frames from a sequence for each of their fields."""
    if not payloads:
        raise LogError(NO_FRAMES)
    length = np.minimum(np.fromiter(map(len, payloads), np.intp, len(payloads)), 64)
    width = max(8, int(length.max()))
    data = np.array(payloads, f"S{width}").view(np.uint8).reshape(-1, width)
    whole = (np.asarray(column, np.intp) for column in (buses, identifiers))
    return Frames(np.asarray(times, float), next(whole), next(whole), length, data)


def _table(frames: Frames, options: ReadOptions) -> list[RawTable]:
    streams = decode(frames, options)
    require_speed([header for stream in streams for header in stream.channels], options)
    return [merged(streams)]
