"""Many vehicles' messages of JSON. Each vehicle has its own watcher, so none can harm another."""

import math
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote
from zlib import crc32

from drivestyle.errors import UsageError
from drivestyle.live.lines import records_in
from drivestyle.live.samples import Limits, name_in
from drivestyle.live.tally import Tally
from drivestyle.live.verdict import Verdict
from drivestyle.live.watcher import Watcher
from drivestyle.logs.columns.identity import VAGUE
from drivestyle.logs.columns.match import assign_columns
from drivestyle.logs.columns.table import CLOCKS
from drivestyle.logs.formats.json import NO_FIXES, OWNTRACKS_TYPE
from drivestyle.tables.words import plain

MAX_VEHICLES = 10_000
MAX_MESSAGE_BYTES = 256_000
MAX_SAMPLES = 2000
MAX_FIELDS = 200
MAX_CHARACTERS = 200
"""Of a field's name, of its text, and of the levels of a topic that name a vehicle."""
LIMITS = Limits(numbers=200_000, names=4, opening=1000, unread=100)
SILENCE_S = 600
"""A vehicle's trip is ended when it has sent nothing for so long."""
MAX_WARNINGS_A_MINUTE = 30
ARRIVALS_FROM_S = 1e9
"""Added to the times of arrival, since small ones could pass for a time of day, as hhmmss."""


class Message(NamedTuple):
    """What came, and when by a steady clock. One with no ``payload`` only says that time passes.

    ``sender`` is what its topic says of the vehicle, which may be nothing.
    """

    time_s: float
    sender: str = ""
    payload: bytes = b""


class Answer(NamedTuple):
    """A verdict, and the levels of a topic that stand for its vehicle."""

    verdict: Verdict
    levels: str


class Shard(NamedTuple):
    """The vehicles of one among several watchers that get the same messages. They count from 1."""

    number: int
    total: int

    @classmethod
    def of(cls, text: str | None) -> "Shard":
        """The shard that a user means by ``2/4``."""
        found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text or "1/1")
        if not (found and 1 <= int(found[1]) <= int(found[2])):
            raise UsageError(f'--shard takes a part and how many there are, as 2/4; got "{text}".')
        return cls(int(found[1]), int(found[2]))

    def has(self, levels: str) -> bool:
        """Whether a vehicle is among them."""
        return crc32(levels.encode()) % self.total == self.number - 1


EVERYONE = Shard(1, 1)


class _Fields(NamedTuple):
    """Which fields of a sample may name its vehicle, best first, and whether one has its time."""

    sure_names: tuple[str, ...]
    names: tuple[str, ...]
    is_timed: bool


@dataclass
class _Vehicle:
    name: str | None
    watcher: Watcher
    heard_s: float = 0.0
    is_timed: bool = False


def as_level(name: str) -> str:
    """A name as one level of a topic. ``urllib.parse.unquote`` gives it back.

    >>> as_level("Müller 1/#")
    'Müller 1%2F%23'
    """
    return "".join(c if c.isprintable() and c not in "/+#%$" else quote(c, safe="") for c in name)


class Vehicles:
    """Sorts samples by their vehicle. Each gets a watcher with the options of the one given."""

    def __init__(
        self, watcher: Watcher, warn: Callable[[str], None], shard: Shard = EVERYONE
    ) -> None:
        self._pattern, self._warn, self._shard = watcher, warn, shard
        self._driving: OrderedDict[str, _Vehicle] = OrderedDict()
        self._parked: OrderedDict[str, _Vehicle] = OrderedDict()
        self._fields = lru_cache(1024)(self._matched)
        self._tally = Tally(warn)
        self._now_s, self._minute, self._warnings = 0.0, 0, 0

    def feed(self, message: Message) -> list[Answer]:
        """The verdicts that a message completes, and the last ones of a vehicle long silent."""
        self._now_s, sender, payload = message
        answers = []
        if len(payload) > MAX_MESSAGE_BYTES:
            self._skip(f"messages of over {MAX_MESSAGE_BYTES:,} bytes", sender)
        elif len(sender) > MAX_CHARACTERS:
            self._skip(f"messages under a name of over {MAX_CHARACTERS} characters", sender)
        elif payload:
            if not (records := records_in(payload)):
                self._skip("messages that are no JSON objects", sender)
            elif len(records) > MAX_SAMPLES:
                self._skip(f"messages of over {MAX_SAMPLES:,} samples", sender)
                records = []
            for record in records:
                answers += self._take(record, sender, is_alone=len(records) == 1)
        while self._driving:
            levels, vehicle = next(iter(self._driving.items()))
            if self._now_s - vehicle.heard_s < SILENCE_S:
                break
            answers += self._park(levels)
        return answers

    def close(self) -> list[Answer]:
        """End every trip."""
        return [answer for levels in list(self._driving) for answer in self._park(levels)]

    def _take(self, record: dict[str, Any], sender: str, *, is_alone: bool) -> list[Answer]:
        if len(record) > MAX_FIELDS:
            self._skip(f"samples with over {MAX_FIELDS} fields", sender)
            return []
        if record.get(OWNTRACKS_TYPE) in NO_FIXES:
            return []
        sample = {
            header: cell[:MAX_CHARACTERS] if type(cell) is str else cell
            for header, cell in record.items()
            if type(cell) not in (list, dict) and len(header) <= MAX_CHARACTERS
        }
        fields = self._fields(tuple(sample))
        # Beside a topic that names the vehicle, an "id" is as likely to count the messages.
        names = (name_in(sample[h]) for h in (fields.sure_names if sender else fields.names))
        name = next(filter(None, names), None)
        for header in fields.names:
            del sample[header]
        levels = sender
        if name and (level := as_level(name)) not in sender.split("/") and name != sender:
            levels = f"{sender}/{level}" if sender else level
        if not self._shard.has(levels):
            return []
        if not (vehicle := self._vehicle(levels, name or sender)):
            self._skip(f"samples of vehicles beyond the first {MAX_VEHICLES:,}", levels)
            return []
        vehicle.is_timed |= fields.is_timed
        if fields.is_timed or self._pattern.options.rate_hz:
            return self._guarded(levels, vehicle, lambda: vehicle.watcher.feed(sample))
        if vehicle.is_timed or not is_alone:
            self._skip("samples with no time", levels)
            return []
        return self._guarded(
            levels,
            vehicle,
            lambda: vehicle.watcher.feed(sample, time_s=round(ARRIVALS_FROM_S + self._now_s, 3)),
        )

    def _matched(self, headers: tuple[str, ...]) -> _Fields:
        columns = assign_columns(headers, self._pattern.options)
        found = columns.get("vehicle", [])
        sure = (c.header for c in found if c.chosen or plain(c.header) not in VAGUE)
        return _Fields(tuple(sure), tuple(c.header for c in found), bool(CLOCKS & columns.keys()))

    def _vehicle(self, levels: str, name: str) -> _Vehicle | None:
        vehicle = self._driving.pop(levels, None) or self._parked.pop(levels, None)
        if vehicle is None:
            if len(self._driving) >= MAX_VEHICLES:
                return None
            if len(self._driving) + len(self._parked) >= MAX_VEHICLES:
                self._parked.popitem(last=False)
            vehicle = _Vehicle(name or None, self._watcher_for(levels, name))
        vehicle.heard_s, self._driving[levels] = self._now_s, vehicle
        return vehicle

    def _watcher_for(self, levels: str, name: str) -> Watcher:
        return self._pattern.another(name or None, lambda text: self._tell(levels, text), LIMITS)

    def _park(self, levels: str) -> list[Answer]:
        """End a vehicle's trip. Its watcher is kept while there is room, to number the next."""
        vehicle = self._parked[levels] = self._driving.pop(levels)
        return self._guarded(levels, vehicle, vehicle.watcher.close)

    def _guarded(
        self, levels: str, vehicle: _Vehicle, work: Callable[[], Iterable[Verdict]]
    ) -> list[Answer]:
        try:
            return [Answer(replace(verdict, vehicle=vehicle.name), levels) for verdict in work()]
        except Exception as error:  # Whatever one vehicle has sent, the others must go on.
            self._tell(levels, f"Its samples are dropped: {error}")
            vehicle.watcher = self._watcher_for(levels, vehicle.name or "")
            return []

    def _skip(self, what: str, sender: str) -> None:
        self._tally(what, sender and f', the last from "{sender[:MAX_CHARACTERS]}"')

    def _tell(self, levels: str, text: str) -> None:
        if (minute := math.floor(self._now_s / 60)) != self._minute:
            self._minute, self._warnings = minute, 0
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS_A_MINUTE:
            self._warn(f"{levels}: {text}" if levels else text)
        elif self._warnings == MAX_WARNINGS_A_MINUTE + 1:
            self._warn("There are more warnings about vehicles in this minute than are shown.")
