"""CAN frames to a watcher as they come. How they are grouped changes no verdict."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from drivestyle.errors import InputError, LogError, MissingExtraError
from drivestyle.live.verdict import Verdict
from drivestyle.live.watcher import Watcher
from drivestyle.logs.clean.speed import FINE_RATE_HZ
from drivestyle.logs.formats import COLOUR, can
from drivestyle.logs.vocabulary import SIGNALS, meaning
from drivestyle.trip import unix_s

TIME = "time [s]"
AVERAGED = ("speed", "acceleration", "turning")
"""The quantities whose noise would be folded into the drive if fast readings were only thinned."""
TAKE_OVER_LEAD = 5
SILENCE_S = 5
MAX_WAITING_FRAMES = 500
REPLY_TIMEOUT_S = 1
"""How long ISO 15765-2 lets the frames of one reply be apart."""
PATIENCE_S = 10
MAX_SENDERS = 4096
MAX_FUTURE_S = 1e11
OPENING_FRAMES = 32
BACKLOG_LINES = 100
MAX_BACKLOGS = 50
"""Lines with no times that have piled up so often in a row come from a file, and not a bus."""
POLL_S = 0.2
SILENT = f"has had no frame in {PATIENCE_S} s. Check the ignition, the wiring and the bitrate."
LINE = re.compile(can.CANDUMP.encode())


class Frame(NamedTuple):
    """A data frame. ``bus`` is any name for the bus that it was on."""

    time_s: float
    bus: Any
    identifier: int
    data: bytes


class Sender(NamedTuple):
    """Where a reading comes from. ``described`` is the identifier in the DBC file."""

    bus: int
    identifier: int
    described: int | None

    @property
    def is_named(self) -> bool:
        """Whether it is the very sender that the DBC file gives."""
        return self.identifier == self.described


class _Channel:
    """One signal, from one sender at a time, at no more than the rate that a trip keeps."""

    def __init__(self, header: str) -> None:
        known = meaning(header)
        self._averaged = bool(known and SIGNALS[known.signal].get("quantity") in AVERAGED)
        self.sender, self.tick = Sender(-1, -1, None), -(1 << 62)
        self._leads: dict[Sender, int] = {}
        self._total, self._count = 0.0, 0

    def follows(self, sender: Sender, tick: int) -> bool:
        """Whether a reading counts.

        Another sender takes over if the DBC file names it, if it sends over twice as often, or if
        the first has fallen silent.
        """
        if sender == self.sender:
            if self._leads:
                self._leads = {one: lead - 2 for one, lead in self._leads.items() if lead > 2}
            return True
        lead = self._leads[sender] = self._leads.get(sender, 0) + 1
        is_better = (sender.is_named, lead >= TAKE_OVER_LEAD) > (self.sender.is_named, False)
        if takes_over := is_better or abs(tick - self.tick) > SILENCE_S * FINE_RATE_HZ:
            self.sender, self._leads, self._total, self._count = sender, {}, 0.0, 0
        elif len(self._leads) > MAX_SENDERS:
            self._leads = {}
        return takes_over

    def reading(self, tick: int, value: float) -> float | None:
        """What a tick's first reading stands for; None for its later ones."""
        if tick != self.tick and tick != self.tick + 1:
            self._total, self._count = 0.0, 0
        self._total, self._count = self._total + value, self._count + 1
        if tick == self.tick:
            return None
        mean, self.tick, self._total, self._count = self._total / self._count, tick, 0.0, 0
        return mean if self._averaged else value


def _tick(time_s: float) -> int:
    return math.floor(time_s * FINE_RATE_HZ + 1e-6)


class CanReader:
    """Feeds a watcher from CAN frames: OBD-II replies, and the signals of its ``dbc`` file.

    Parameters
    ----------
    watcher : Watcher
        It also takes the warnings. Close it after :meth:`flush`.

    Examples
    --------
    >>> import can
    >>> reader = CanReader(Watcher())
    >>> for second in range(7):
    ...     reply = can.Message(timestamp=second, arbitration_id=0x7E8, data=[3, 0x41, 0x0D, 50])
    ...     verdicts = reader.feed(reply)
    >>> verdicts[0].end_s, verdicts[0].speed_kmh
    (6.0, 50.0)
    """

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._decoder = watcher, can.Decoder(watcher.options)
        self._reads = lru_cache(MAX_SENDERS)(self._decoder.reads)
        self._zero_s, self._second = math.nan, -1
        self._buses: dict[Any, int] = {}
        self._waiting: list[tuple[float, int, int, bytes]] = []
        self._replies: dict[tuple[int, int], tuple[int, float]] = {}
        self._whole, self._is_due = 0, False
        self._channels: dict[str, _Channel] = {}
        self._motion: list[_Channel] = []
        self._due_ticks: dict[int, int] = {}
        self._held: deque[dict[str, float]] | None = deque()

    def feed(self, message: Any) -> list[Verdict]:
        """Take one frame.

        Parameters
        ----------
        message : can.Message
            As python-can gives it. Error frames and remote frames are passed over.

        Returns
        -------
        list of Verdict
            The windows that it completes.
        """
        if message.is_error_frame or message.is_remote_frame:
            return []
        data = bytes(message.data)
        self._take([Frame(message.timestamp, message.channel, message.arbitration_id, data)])
        return list(self._watcher.verdicts())

    def flush(self) -> list[Verdict]:
        """Decode the frames that still wait, as at the end of a drive.

        Returns
        -------
        list of Verdict
        """
        self._release_all()
        return list(self._watcher.verdicts())

    def _release_all(self) -> None:
        self._whole, self._replies = len(self._waiting), {}
        self._release()

    def _take(self, frames: Iterable[Frame]) -> None:
        """Decoding costs as much for one frame as for hundreds, so they wait for a new speed."""
        for time_s, name, identifier, data in frames:
            if not abs(time_s) < MAX_FUTURE_S:
                self._watcher.skip("frames with no readable time")
                continue
            if math.isnan(self._zero_s):
                self._zero_s = time_s
            is_read = self._reads(identifier)
            if not (is_read or self._replies) and 0 <= time_s - self._zero_s - self._second < 0.999:
                continue  # Most frames say nothing, and begin no second.
            time_s = round(time_s - self._zero_s, 6)
            if (second := math.floor(time_s)) != self._second:
                # This stands for the frames that say nothing, so that time passes in a gap too.
                self._waiting.append((second, 0, -1, b""))
                self._second, self._is_due = second, True
                self._replies = {
                    sender: reply
                    for sender, reply in self._replies.items()
                    if abs(time_s - reply[1]) <= REPLY_TIMEOUT_S
                }
            if is_read:
                if (bus := self._buses.get(name)) is None:
                    if len(self._buses) >= MAX_SENDERS:
                        continue
                    bus = self._buses[name] = len(self._buses)
                self._waiting.append((time_s, bus, identifier, data))
                if can.is_reply(identifier):
                    self._follow_reply((bus, identifier), time_s, data)
                if not self._is_due and identifier in self._due_ticks:
                    self._is_due = _tick(time_s) != self._due_ticks[identifier]
            if not self._replies or len(self._waiting) > 20 * MAX_WAITING_FRAMES:
                self._whole = len(self._waiting)
        if self._is_due or self._whole >= MAX_WAITING_FRAMES:
            self._release()

    def _follow_reply(self, sender: tuple[int, int], time_s: float, data: bytes) -> None:
        """Note how many bytes a reply still lacks, so that its frames are decoded together."""
        lacks, _ = self._replies.pop(sender, (0, 0))
        if len(data) >= 8 and data[0] == 0x10:
            self._replies[sender] = min(data[1], 7 * can.MAX_REPLY_FRAMES - 1) - 6, time_s
        elif lacks > 7 and data and data[0] >> 4 == 2:
            self._replies[sender] = lacks - 7, time_s

    def _release(self) -> None:
        ready, self._waiting = self._waiting[: self._whole], self._waiting[self._whole :]
        self._whole, self._is_due = 0, self._is_due and bool(self._waiting)
        for sample in self._samples(ready) if ready else ():
            for row in self._once_moving(sample) if self._held is not None else (sample,):
                self._watcher.take(row)
        oldest_last = sorted(self._motion, key=lambda channel: -channel.tick)
        self._due_ticks = {channel.sender.identifier: channel.tick for channel in oldest_last}

    def _samples(self, ready: Sequence[tuple[float, int, int, bytes]]) -> list[dict[str, float]]:
        times, buses, identifiers, payloads = zip(*ready, strict=True)
        frames = can.frames_of(times, buses, identifiers, payloads)
        readings = []
        for rows, channels, named in self._decoder.messages(frames):
            places = rows.tolist()
            senders = [Sender(buses[at], identifiers[at], named) for at in places]
            for header, values in channels.items():
                readings += [
                    (at, header, sender, value)
                    for at, sender, value in zip(places, senders, values.tolist(), strict=True)
                    if math.isfinite(value)
                ]
        samples = {at: {TIME: times[at]} for at in np.flatnonzero(frames.identifier < 0).tolist()}
        readings.sort(key=lambda reading: reading[0])
        for at, header, sender, value in readings:
            channel = self._channels.get(header) or self._new_channel(header)
            if not channel.follows(sender, tick := _tick(times[at])):
                continue
            if (kept := channel.reading(tick, value)) is not None:
                samples.setdefault(at, {TIME: times[at]})[header] = kept
        return [samples[at] for at in sorted(samples)]

    def _new_channel(self, header: str) -> _Channel:
        channel = self._channels[header] = _Channel(header)
        if self._lack([header]) is None:
            self._motion.append(channel)
        return channel

    def _lack(self, headers: Iterable[str]) -> LogError | None:
        try:
            can.require_speed(list(headers), self._watcher.options)
        except LogError as error:
            return error
        return None

    def _once_moving(self, sample: dict[str, float]) -> Iterable[dict[str, float]]:
        """A bus may be awake long before it tells a speed. Only its last seconds are kept."""
        held = self._held
        assert held is not None
        held.append(sample)
        if any(self._channels.get(header) in self._motion for header in sample):
            self._held = None
            return held
        if len(sample) == 1:
            is_overdue = abs(sample[TIME] - held[0][TIME]) >= PATIENCE_S
            if lack := self._lack(self._channels):
                self._watcher.complain(lack, is_overdue)
            while len(held[0]) > 1 or abs(sample[TIME] - held[0][TIME]) > PATIENCE_S:
                held.popleft()
        elif len(held) > 20 * MAX_WAITING_FRAMES:
            held.popleft()
        return ()


class CandumpReader(CanReader):
    """Feeds a watcher from candump's lines. Those with no time get that of their arrival."""

    def __init__(self, watcher: Watcher) -> None:
        super().__init__(watcher)
        self._opening: list[Frame] | None = []
        self._waited_s: float | None = None
        self._is_timed: bool | None = None
        self._backlogs = 0

    def feed_lines(self, lines: Sequence[bytes]) -> None:
        """Take some whole lines."""
        frames = list(self._frames(lines))
        if self._is_timed is False:
            self._backlogs = self._backlogs + 1 if len(lines) >= BACKLOG_LINES else 0
            if self._backlogs >= MAX_BACKLOGS:
                raise LogError(can.NO_TIMES)
            if self._second < 1:
                self._watcher.complain(LogError(can.NO_TIMES), False)
        if self._opening is not None:
            frames = self._opening = self._opening + frames
            if not frames or (len(frames) < OPENING_FRAMES and frames[0].time_s < can.MAX_WAIT_S):
                return
            self._open()
        self._take(self._timed(frames))

    def end(self) -> None:
        """Take what was held for more lines.

        Raises
        ------
        LogError
            If the lines had no times, and came all at once.
        """
        if self._is_timed is False and (self._second < 1 or self._backlogs > MAX_BACKLOGS // 5):
            raise LogError(can.NO_TIMES)
        if self._is_timed is None:
            raise LogError(can.NO_FRAMES)
        frames = self._open() if self._opening else []
        self._take(self._timed(frames))
        self._release_all()

    def _open(self) -> list[Frame]:
        frames, self._opening = self._opening or [], None
        if can.are_waits(np.array([frame.time_s for frame in frames[:OPENING_FRAMES]])):
            self._waited_s = 0.0
        return frames

    def _timed(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if self._waited_s is not None and frame.time_s < MAX_FUTURE_S:
                self._waited_s += frame.time_s
                frame = frame._replace(time_s=self._waited_s)
            yield frame

    def _frames(self, lines: Sequence[bytes]) -> Iterator[Frame]:
        now_s = time.monotonic() + can.MAX_WAIT_S
        for line in lines:
            if not (found := LINE.match(COLOUR.sub(b"", line) if 27 in line else line)):
                continue
            stamp, bus, identifier, data = found.groups()
            if self._is_timed is None:
                self._is_timed = stamp is not None
            time_s = _seconds(stamp) if self._is_timed else now_s
            yield Frame(time_s, bus, int(identifier, 16), bytes.fromhex(data.decode()))


def _seconds(stamp: bytes | None) -> float:
    try:
        return float(stamp or "nan")
    except ValueError:
        with suppress(ValueError):
            return unix_s(datetime.fromisoformat((stamp or b"").decode()))
        return math.nan


def listen(
    address: str, bitrate: int | None, warn: Callable[[str], None], pause: Callable[[float], None]
) -> Iterator[Any]:
    """The messages on a bus, such as ``can0`` or ``pcan:PCAN_USBBUS1``. Nothing is ever sent.

    A bus that fails later is opened again. Only ``pause`` can end it, by raising.
    """
    try:
        from can import VALID_INTERFACES, Bus, CanError
    except ImportError:
        raise MissingExtraError("--can", "can") from None
    interface, _, channel = address.partition(":")
    if interface not in VALID_INTERFACES:
        interface, channel = "socketcan", address
    settings: dict[str, Any] = {"bitrate": bitrate} if bitrate else {}
    if interface == "socketcan":
        settings["fd"] = True
    was_open = is_down = False
    while True:
        try:
            with Bus(
                int(channel) if channel.isdecimal() else channel, interface, **settings
            ) as bus:
                polls, was_open = math.inf if was_open else 0, True
                while True:
                    if (message := bus.recv(POLL_S)) is None:
                        if (polls := polls + 1) == round(PATIENCE_S / POLL_S):
                            warn(f"--can {address} {SILENT}")
                        pause(0)
                        continue
                    is_down, message.timestamp = False, message.timestamp or time.time()
                    polls = polls if message.is_error_frame else math.inf
                    yield message
        except (CanError, OSError, ValueError, TypeError, ImportError) as error:
            if not was_open:
                raise InputError(
                    f"--can {address} cannot be opened ({error}). Give a SocketCAN device that is "
                    "up, or INTERFACE:CHANNEL as python-can names them."
                ) from error
            if not is_down:
                warn(f"--can {address} has failed ({error}). Trying again every second.")
            is_down = True
            pause(1)
