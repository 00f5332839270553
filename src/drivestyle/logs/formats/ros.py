"""A ROS bag or an MCAP file as a table per vehicle: each signal's best topic, on one clock."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from itertools import combinations, islice, takewhile
from operator import eq
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.formats import can
from drivestyle.logs.formats.bag import Bag
from drivestyle.logs.formats.topic import Topic
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import CUT_SHORT, RawTable, Stream, distinct, merged, with_unit
from drivestyle.logs.vocabulary import SIGNALS, TABLE, listed, meaning
from drivestyle.signals import TRIP_SIGNALS
from drivestyle.tables.words import entries, words_of
from drivestyle.trip import Floats, Provenance

ROS = TABLE["ros"]
GROUPS = {"latitude": "position", "longitude": "position", "x": "plane", "y": "plane"}
STAMPS = (
    ("header.stamp.sec", "header.stamp.nanosec"),
    ("header.stamp.secs", "header.stamp.nsecs"),
    ("header.stamp.sec", "header.stamp.nsec"),
    ("timestamp.sec", "timestamp.nsec"),
    ("timestamp.sec", "timestamp.nanosec"),
    ("timestamp.seconds", "timestamp.nanos"),
)
FIX_STATUS = "status.status"
"""It is negative where a receiver has no fix."""
FRAME_FIELDS = ("id", "data", "dlc", "len", "is_rtr", "is_error")
DATES_S = (1e9, 4e9)
MAX_LATENCY_S = 1
"""Stamps that lie further from the speed's, at one moment of recording, are another clock's."""
NUMBERED = re.compile(rf"(?i)(?:\w+_)?(?:{'|'.join(entries(ROS['vehicles']))})_?\d+")
MAX_DISAGREEMENT = 0.15
"""Two sensors of one vehicle usually differ by less than this share of its mean speed."""
MAX_LEVELS = 4
MAX_COMPARED = 200


class Field(NamedTuple):
    """Where a topic has a signal. Of several ``paths``, it is the length of their vector."""

    signal: str
    header: str
    paths: tuple[str, ...]
    is_asked: bool = False


class Reading(NamedTuple):
    """Channels of a topic, with when each message was recorded, and its own stamp or NaN."""

    recorded_s: Floats
    stamped_s: Floats
    channels: dict[str, Floats]


def read(content: bytes, options: ReadOptions) -> list[RawTable]:
    """The signals in one file of a bag."""
    bag = bag_for(options)
    bag.add(io.BytesIO(content), len(content))
    return tables_of(bag, options)


def bag_for(options: ReadOptions) -> Bag:
    """An empty bag that will keep the topics which may show how the vehicle moved."""

    def wanted(topic: Topic) -> bool:
        if any(_path_in(topic, name) is not None for name in options.columns.values()):
            return True
        if _known(topic) or _holds_frames(topic) or topic.encoding == "json":
            return True
        fields = _recognised(topic, topic.own_fields() or ["data"])
        return any(field.signal in ("speed", "latitude") for field in fields)

    return Bag(wanted)


def tables_of(bag: Bag, options: ReadOptions) -> list[RawTable]:
    """A table for each vehicle of a bag whose files have been added."""
    topics = [topic for topic in bag.topics.values() if topic.payloads]
    if not (spaces := _vehicles(bag, topics)):
        return [_table(bag, topics, options)]
    named = [t for t in topics if any(_path_in(t, n) is not None for n in options.columns.values())]
    owners = {t.name: next((s for s in spaces if t.name.startswith(s)), "") for t in topics}
    if named:
        spaces = list({owners[topic.name] for topic in named} - {""} or {""})
    # What lies outside may be a vehicle too, but a position alone may be a base station's.
    elif _speed([topic for topic in topics if not owners[topic.name]]):
        spaces.append("")
    tables = []
    for space in sorted(spaces):
        own = [t for t in topics if owners[t.name] == space or (t in named and not owners[t.name])]
        vehicle = space.rstrip("/").rpartition("/")[2] or None
        try:
            tables.append(_table(bag, own, options, vehicle))
        except LogError as error:
            tables.append(RawTable.failed(vehicle, error))
    return tables


def _speed(topics: list[Topic]) -> Reading | None:
    return _Chooser(topics, ReadOptions(), Provenance()).speed()


def _vehicles(bag: Bag, topics: list[Topic]) -> list[str]:
    """The namespaces of a bag's vehicles, such as ``/car2/``, if it has several.

    They are numbered vehicles, or they have topics of the same names and speeds that disagree.
    Two sensors of one vehicle may have the same topics too, but they tell the same speed.
    """
    below: dict[str, set[str]] = defaultdict(set)
    for name in bag.topics:
        for slash in islice(re.finditer(r"(?<=[^/])/", name), MAX_LEVELS):
            below[name[: slash.end()]].add(name[slash.end() :])
    siblings: dict[str, list[str]] = defaultdict(list)
    for space in sorted(below):
        siblings[space[: space.rfind("/", 0, -1) + 1]].append(space)

    @cache
    def speed(space: str) -> Reading | None:
        return _speed([topic for topic in topics if topic.name.startswith(space)])

    found: list[str] = []
    for parent, spaces in sorted(siblings.items()):
        if parent.startswith(tuple(found)):
            continue
        spaces = [space for space in spaces if any(t.name.startswith(space) for t in topics)]
        own = {space for space in spaces if NUMBERED.fullmatch(space[len(parent) : -1])}
        for one, other in combinations(spaces[:MAX_COMPARED], 2):
            is_open = not {one, other} <= own and len(below[one] & below[other]) > 1
            if is_open and _disagree(speed(one), speed(other)):
                own |= {one, other}
        found += own if len(own) > 1 else ()
    return found


def _disagree(one: Reading | None, other: Reading | None) -> bool:
    """Whether two speeds are not those of one vehicle, in whatever units."""
    if not (one and other):
        return False
    own, others = (np.abs(next(iter(each.channels.values()))) for each in (one, other))
    pair = np.array([own, np.interp(one.recorded_s, other.recorded_s, others, np.nan, np.nan)])
    pair = pair[:, np.isfinite(pair).all(axis=0)]
    if not pair.any(axis=1).all():
        return False
    first, second = pair / pair.mean(axis=1, keepdims=True)
    return bool(np.median(np.abs(first - second)[first + second > 1]) > MAX_DISAGREEMENT)


def _table(
    bag: Bag, topics: list[Topic], options: ReadOptions, vehicle: str | None = None
) -> RawTable:
    record = Provenance()
    if bag.is_cut:
        record.repairs.append(CUT_SHORT)
    chooser = _Chooser(topics, options, record)
    readings = chooser.readings()
    buses = [topic for topic in topics if _holds_frames(topic)]
    moves = {"speed", "position", "plane"} & chooser.taken.keys()
    frames = _frames(buses, record) if options.dbc or "speed" not in moves else None
    if not (moves or frames or (options.speed_optional and "accel" in chooser.taken)):
        raise LogError(_why_not(bag, chooser.faults))
    first = readings[0] if readings else frames[0] if frames else None
    assert first is not None
    clock = _Clock(first)
    streams = [Stream(clock.of(reading), reading.channels) for reading in readings]
    if frames:
        streams += can.decode(replace(frames[1], time_s=clock.of(frames[0])), options)
        if not moves:
            can.require_speed([header for one in streams for header in one.channels], options)
    used = dict.fromkeys([*chooser.taken.values(), *(bus.name for bus in buses if frames)])
    record.used["topics"] = ", ".join(used)
    if others := [name for name in chooser.with_speed if name not in used]:
        record.unused["topics"] = f"{', '.join(others[:8])} (choose one with --column speed=TOPIC)"
    table = merged(streams, clock.start)
    if vehicle:
        cells = table.load(range(len(table.headers)), ())
        frame = pl.DataFrame(dict(zip(distinct(table.headers), cells, strict=True)))
        table = RawTable.of(frame.with_columns(vehicle=pl.lit(vehicle)))
    return replace(table, name=vehicle, start=clock.start, provenance=record)


def _known(topic: Topic) -> tuple[int, dict[str, str]] | None:
    """A type's place in the vocabulary, and its fields there."""
    kinds = enumerate(ROS["types"].items())
    return next(((at, own) for at, (kind, own) in kinds if fnmatchcase(topic.kind, kind)), None)


def _holds_frames(topic: Topic) -> bool:
    return topic.kind in entries(ROS["frames"])


def _path_in(topic: Topic, name: str) -> str | None:
    """The field that a user means by ``/topic.field``; empty if they name only the topic."""
    own, _, path = name.lstrip("/").partition(".")
    if topic.name.lstrip("/") == name.lstrip("/"):
        return ""
    return path if topic.name.lstrip("/") == own else None


def _recognised(topic: Topic, paths: Any) -> Iterator[Field]:
    """Fields by their names, as columns are. A message that is one number has its topic's name."""
    for path in paths:
        header = topic.name.rpartition("/")[2] if path in ("data", "value") else path
        if (found := meaning(header)) and "text" not in SIGNALS[found.signal]:
            yield Field(found.signal, header, (path,))


def _fields(topic: Topic) -> list[Field]:
    paths = topic.decoder.paths
    if not (known := _known(topic)):
        return list(_recognised(topic, paths))
    found = []
    for header, path in known[1].items():
        own = tuple(one for one in (path, *(f"{path}.{axis}" for axis in "xyz")) if one in paths)
        if own and (named := meaning(header)):
            found.append(Field(named.signal, header, own))
    return found


def _group(signal: str) -> str:
    """Signals that must come from the same topic share this."""
    return GROUPS.get(signal) or (signal[:-2] if signal[-2:] in ("_x", "_y", "_z") else signal)


class _Chooser:
    """Takes one topic for each group of signals. ``taken`` names them."""

    def __init__(self, topics: list[Topic], options: ReadOptions, record: Provenance) -> None:
        self._topics = [topic for topic in topics if not _holds_frames(topic)]
        self._options, self._record = options, record
        self.taken: dict[str, str] = {}
        self.faults: dict[str, str] = {}
        self.with_speed: list[str] = []
        self._read: dict[str, Reading] = {}

    def readings(self) -> list[Reading]:
        """The speed's come first."""
        offers = self._offers()
        self.with_speed = [n for n, own in offers.items() if any(f.signal == "speed" for f in own)]
        groups = dict.fromkeys(["speed", "position", "plane", "accel", "gyro", *TRIP_SIGNALS])
        found = []
        for group in groups | dict.fromkeys(map(_group, self._options.columns)):
            if group != "plane" or "position" not in self.taken:
                found += self._best(group, offers)
        return found

    def speed(self) -> Reading | None:
        """Only the speed."""
        return next(iter(self._best("speed", self._offers())), None)

    def _offers(self) -> dict[str, list[Field]]:
        offers = {}
        for topic in self._topics:
            try:
                offers[topic.name] = self._asked(topic) + _fields(topic)
            except LogError as error:
                self.faults[topic.name] = str(error)
        return offers

    def _asked(self, topic: Topic) -> list[Field]:
        """The fields that the user has named, under those names."""
        asked = []
        for signal, name in self._options.columns.items():
            path = name if name in topic.decoder.paths else _path_in(topic, name)
            usual = next((one for one in _fields(topic) if one.signal == signal), None)
            if path in topic.decoder.paths or (path == "" and not usual):
                path = path or "data"
                usual = usual if usual and usual.paths == (path,) else Field(signal, "", (path,))
            elif path != "":
                continue
            if usual and usual.paths[0] in topic.decoder.paths:
                unit = (known := meaning(usual.header)) and known.unit
                header = with_unit(name, unit.name if unit else None)
                asked.append(usual._replace(header=header, is_asked=True))
        return asked

    def _best(self, group: str, offers: dict[str, list[Field]]) -> list[Reading]:
        still = None
        for topic in sorted(self._topics, key=self._rank):
            fields = [one for one in offers.get(topic.name, ()) if _group(one.signal) == group]
            asked = [one for one in fields if one.is_asked]
            if not asked and (not fields or not self._may_give(topic, group)):
                continue
            named = {one.signal for one in asked}
            if any(_group(signal) == group for signal in self._options.columns) and not asked:
                continue
            fields = asked + [one for one in fields if one.signal not in named]
            if not (reading := self._reading(topic, offers[topic.name])):
                continue
            channels = {one.header: reading.channels[one.header] for one in fields}
            found = topic.name, reading._replace(channels=channels)
            # A driver leaves what it does not measure at zero.
            if asked or any(np.nan_to_num(values).any() for values in channels.values()):
                break
            still = still or (found if group == "speed" else None)
        else:
            if not still:
                return []
            found = still
        self.taken[group] = found[0]
        return [found[1]]

    def _may_give(self, topic: Topic, group: str) -> bool:
        """A command, or a fan's speed, is no measurement of the vehicle."""
        words = set(words_of(topic.name))
        if words.intersection(entries(ROS["not_measured"])):
            return False
        speeds = self.taken.get("speed")
        if _known(topic):
            return group != "plane" or speeds in (None, topic.name)
        if group == "speed":
            return not words & listed("other_speeds")
        return group == "position" or (group != "plane" and topic.name == speeds)

    def _rank(self, topic: Topic) -> tuple[int, int, int]:
        """Nearest to the speed's topic, which keeps to one vehicle; then by type, then by count."""
        levels = (name.split("/") for name in (topic.name, self.taken.get("speed", "")))
        shared = sum(1 for _ in takewhile(bool, map(eq, *levels)))
        known = _known(topic) or (len(ROS["types"]),)
        return -shared, known[0], -len(topic.payloads)

    def _reading(self, topic: Topic, fields: list[Field]) -> Reading | None:
        if topic.name not in self._read and topic.name not in self.faults:
            paths = {path for one in fields for path in one.paths}
            try:
                reading, cells = _stamped(topic, [*paths, FIX_STATUS], self._record)
            except LogError as error:
                self.faults[topic.name] = str(error)
                return None
            for one in fields:
                parts = [_numbers(cells[path]) for path in one.paths]
                values = np.hypot.reduce(parts) if len(parts) > 1 else parts[0]
                # ROS's own types have no codes, so even a steady negative speed is reversing.
                values = np.abs(values) if one.signal == "speed" and _known(topic) else values
                if FIX_STATUS in cells and _group(one.signal) in ("speed", "position"):
                    values = np.where(_numbers(cells[FIX_STATUS]) < 0, np.nan, values)
                reading.channels[one.header] = np.where(np.isfinite(values), values, np.nan)
            self._read[topic.name] = reading
        return self._read.get(topic.name)


def _numbers(cells: list) -> Floats:
    def number(cell: Any) -> float:
        try:
            return float(cell)
        except (TypeError, ValueError, OverflowError):
            return np.nan

    return np.fromiter(map(number, cells), float, len(cells))


def _stamped(topic: Topic, paths: list[str], record: Provenance) -> tuple[Reading, dict[str, list]]:
    """A reading with no channels yet, and the cells of those paths that the topic has."""
    present = topic.decoder.paths
    stamp = next((pair for pair in STAMPS if all(path in present for path in pair)), ())
    recorded_s, cells = topic.read({p: None for p in (*paths, *stamp) if p in present}, record)
    stamped_s = np.zeros(len(recorded_s))
    if stamp:
        stamped_s = _numbers(cells[stamp[0]]) + _numbers(cells[stamp[1]]) / 1e9
    is_set = (stamped_s > 0) & (stamped_s < DATES_S[1])
    return Reading(recorded_s, np.where(is_set, stamped_s, np.nan), {}), cells


def _frames(topics: list[Topic], record: Provenance) -> tuple[Reading, can.Frames] | None:
    """The data frames of all topics, each of which is a bus."""
    times, stamps, buses, identifiers, payloads = [], [], [], [], []
    for bus, topic in enumerate(topics):
        try:
            reading, cells = _stamped(topic, list(FRAME_FIELDS), record)
            lengths = cells.get("dlc") or cells["len"]
            flags = [cells[name] for name in ("is_rtr", "is_error") if name in cells]
            rows = np.flatnonzero(~np.any([*flags, [False] * len(lengths)], axis=0)).tolist()
            own = [
                (int(cells["id"][at]), bytes(list(cells["data"][at][: lengths[at]]))) for at in rows
            ]
        except (LogError, LookupError, TypeError, ValueError) as error:
            record.unused[topic.name] = f"its frames cannot be read ({error})"
            continue
        times += reading.recorded_s[rows].tolist()
        stamps += reading.stamped_s[rows].tolist()
        buses += [bus] * len(rows)
        identifiers += [identifier & 0x1FFF_FFFF for identifier, _ in own]
        payloads += [payload for _, payload in own]
    if not payloads:
        return None
    frames = can.frames_of(times, buses, identifiers, payloads)
    return Reading(frames.time_s, np.array(stamps), {}), frames


class _Clock:
    """The speed's stamps if they run, and else the recorder's clock.

    A stamp says when a reading was made, and a simulator's may run slower than the recorder's.
    """

    def __init__(self, reading: Reading) -> None:
        order = np.argsort(reading.recorded_s, kind="stable")
        recorded_s, own_s = reading.recorded_s[order], reading.stamped_s[order]
        own_s = own_s if _runs(own_s) else recorded_s
        known = np.isfinite(own_s)
        self._recorded_s, self._lead_s = recorded_s[known], (own_s - recorded_s)[known]
        self._zero_s = own_s[known][0]
        dates = (at for at in (self._zero_s, recorded_s[0]) if DATES_S[0] < at < DATES_S[1])
        self.start = next((datetime.fromtimestamp(at, UTC) for at in dates), None)

    def of(self, reading: Reading) -> Floats:
        """The seconds of a topic's messages."""
        time_s = reading.recorded_s + np.interp(reading.recorded_s, self._recorded_s, self._lead_s)
        if _runs(stamped_s := reading.stamped_s):
            ahead_s = stamped_s - time_s
            offset_s = np.nanmedian(ahead_s)
            if np.nanmedian(np.abs(ahead_s - offset_s)) <= MAX_LATENCY_S:
                own_s = stamped_s - offset_s * (abs(offset_s) > MAX_LATENCY_S)
                time_s = np.where(np.isnan(own_s), time_s, own_s)
        return np.round(time_s - self._zero_s, 6)


def _runs(stamped_s: Floats) -> bool:
    return len(stamped_s) > 1 and bool((np.diff(stamped_s) > 0).mean() > 0.5)


def _why_not(bag: Bag, faults: dict[str, str]) -> str:
    topics = list(bag.topics.values())
    if not topics:
        return "it was cut short before any whole block." if bag.is_cut else "it holds no messages."
    unread = "".join(
        f" {name} is not read: {why.rstrip('.')}." for name, why in [*faults.items()][:3]
    )
    topics.sort(key=lambda topic: not topic.payloads)
    shown = ", ".join(f"{topic.name[:60]} ({topic.kind[:60]})" for topic in topics[:12])
    return (
        f"no topic has a measured speed or position.{unread} Name one with --column speed=TOPIC or "
        f"speed=TOPIC.FIELD. Its topics are {shown}{', ...' if len(topics) > 12 else '.'}"
    )
