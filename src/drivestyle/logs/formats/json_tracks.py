"""The tracks in a JSON document, however deep they lie, and whose each one is."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import compress, zip_longest
from typing import Any, NamedTuple

from drivestyle.errors import LogError
from drivestyle.logs.raw_table import NotALogError, with_unit
from drivestyle.logs.vocabulary import listed, meaning, meanings
from drivestyle.tables.words import plain, words_of

Record = dict[str, Any]
OWNERS = ("vehicle", "driver", "vehicle_type")
SAMPLE_RECORDS = 20
MIN_BARE_ROWS = 20
"""So many lists of bare numbers are readings, and no setting."""
MIN_SIBLING_SHARE = 0.2
"""A shorter list with other fields, beside a track, holds its events or its stops."""


class Track(NamedTuple):
    """Some records, or the ``fault`` that keeps them from being read.

    ``path`` has the keys that lead to them, with a number for each place in a list. ``names`` is
    the same with what the records on the way call themselves. ``owners`` is what those say of
    the vehicle and the driver.
    """

    path: tuple[str | int, ...] = ()
    names: tuple[str, ...] = ()
    owners: Mapping[str, str] = {}
    records: list[Record] = []  # noqa: RUF012 - it is never changed
    fault: LogError | None = None

    def below(self, key: str | int, name: str | None = None) -> "Track":
        """The place under a key."""
        return self._replace(path=(*self.path, key), names=(*self.names, name or str(key)))

    @property
    def kind(self) -> tuple[str | None, ...]:
        """Its path, whichever place it has in any list."""
        return tuple(key if isinstance(key, str) else None for key in self.path)


def cells_of(record: Record) -> Record:
    """One record's values by their headers. Nested ones are named ``outer.inner``."""
    cells = {}

    def add(prefix: str, fields: Record) -> None:
        for name, value in fields.items():
            if type(value) is dict:
                if "value" not in value:
                    add(prefix if name == "phenomenons" else f"{prefix}{name}.", value)
                    continue
                name, value = with_unit(name, str(value.get("unit") or "")), value["value"]
            cells[prefix + name] = value

    match record:
        case {"geometry": {"coordinates": [east, north, *_]}, "properties": dict(fields)}:
            add("", {"longitude": east, "latitude": north, **fields})
        case _:
            add("", record)
    return cells


def find_tracks(document: Any) -> list[tuple[str | None, Track]]:
    """Each track, with the name that tells it from the others.

    Where no list is plainly a log, the longest stands for one, with any that are like it.
    """
    found = list(_lists(document, Track()))
    headers = {one.path: _headers(one.records) for one in found}
    logs = [one for one in found if _is_log(headers[one.path])]
    if not (are_logs := bool(logs)):
        if fault := next((one.fault for one in found if one.fault), None):
            raise fault
        if not found:
            raise NotALogError("it is not a log: its JSON holds no list of records")
        logs = [max(found, key=lambda one: len(one.records))]
    kinds, fields = {one.kind for one in logs}, {headers[one.path] for one in logs}
    tracks = [one for one in found if one.fault or one.kind in kinds or headers[one.path] in fields]
    longest = {one.path[:-1]: one for one in sorted(tracks, key=lambda one: len(one.records))}
    for at, one in enumerate(tracks):
        main = longest[one.path[:-1]]
        own, others = set(headers[one.path]), set(headers[main.path])
        is_short = len(one.records) < MIN_SIBLING_SHARE * len(main.records)
        differs = not (own <= others or others <= own)
        # Keys such as "Van 1" and "Van 2" are of one kind, whatever their trackers send.
        is_short &= _without_digits(one.names[-1:]) != _without_digits(main.names[-1:])
        if one.records and differs and (is_short or _is_a_sensor(one.names[-1])):
            cause = f'it is another list beside the track "{main.names[-1][:40]}"'
            tracks[at] = one._replace(records=[], fault=NotALogError(cause))
        elif are_logs and not (one.fault or _is_log(headers[one.path])):
            cause = "its records lack the time, and the speed or position, that the others have."
            tracks[at] = one._replace(fault=LogError(cause))
    return _named(tracks)


def _named(tracks: list[Track]) -> list[tuple[str | None, Track]]:
    """Tracks under keys that are no common words, as in ``{"Van 2": [...]}``, are vehicles."""
    telling = [len(set(keys)) > 1 for keys in zip_longest(*(one.names for one in tracks))]
    several = sum(not one.fault for one in tracks) > 1
    named = []
    for one in tracks:
        keys = [
            (at, key)
            for at, key in compress(enumerate(one.path), telling)
            if several and isinstance(key, str) and _is_a_name(key)
        ]
        if keys and (signal := _holds(one.path[: keys[0][0]])):
            one = one._replace(owners={signal: keys[0][1], **one.owners})
        named.append(("/".join(compress(one.names, telling)) or None, one))
    return named


def _without_digits(names: tuple[str, ...]) -> list[str]:
    return [re.sub(r"\d+", "", name) for name in names]


def _is_a_sensor(key: str) -> bool:
    """Lists under "gps" and "obd" are one drive twice."""
    return plain(key) in listed("fillers") | listed("second_hand") or _is_a_speed(key)


def _is_a_speed(key: str | int) -> bool:
    return bool((found := meaning(str(key))) and found.signal == "speed")


def _is_a_time(key: str) -> bool:
    found = meaning(key) or meaning(key.removesuffix("s"))
    return bool(found and found.signal == "time")


def _is_a_name(key: str) -> bool:
    words = [word.removesuffix("s") for word in words_of(key)]
    is_date = re.search(r"\d{4}-\d\d|^\d{8}$", key)
    return not (is_date or _is_a_sensor(key) or listed("track_words") & set(words))


def _holds(path: tuple[str | int, ...]) -> str | None:
    """Whom the entries under a key stand for: vehicles, unless the key says otherwise."""
    key = next((key for key in path[::-1] if isinstance(key, str)), "").removesuffix("s")
    if (found := meaning(key)) and found.signal in ("vehicle", "driver"):
        return found.signal
    return None if plain(key) in listed("track_words") else "vehicle"


def _lists(node: Any, place: Track) -> Iterator[Track]:
    """Each list of records. One whose records hold tracks is a list of vehicles or trips."""
    match node:
        case {"geometry": {"type": "LineString" | "MultiLineString"} as line} if _is_line(node):
            yield _line(line, _properties(node), place)
        case {"type": "LineString" | "MultiLineString"}:
            yield _line(node, node, place)
        case {"columns": [str(), *_] as names, "data": [list(), *_] as rows}:
            rows = [row for row in rows if type(row) is list]
            records = [dict(zip(map(str, names), row, strict=False)) for row in rows]
            yield place._replace(records=records)
        case dict():
            place = place._replace(owners={**place.owners, **_owners(node)})
            columns = {k: v for k, v in node.items() if type(v) is list and _are_cells(v)}
            if _is_log(tuple(columns)):
                yield _by_column(columns, place)
            for key, value in node.items():
                if type(value) in (dict, list):
                    yield from _lists(value, place.below(key))
        case list() if records := [item for item in node if type(item) is dict]:
            if place.path and _is_a_speed(key := place.path[-1]) and "value" in records[0]:
                records = [one | {str(key): one.get("value")} for one in records]
            are_rows = _is_log(tuple(cells_of(records[0]))) and not _is_line(records[0])
            if not any(map(_holds_a_track, records[:SAMPLE_RECORDS] if are_rows else records)):
                yield place._replace(records=records)
                return
            rows = [one for one in records if "geometry" in one and not _is_line(one)]
            if len(rows) > 2 and _is_log(_headers(rows)):
                yield place._replace(records=rows)
            for number, (record, name) in enumerate(zip(records, _names(records), strict=True), 1):
                inner = place.below(number, name)
                if name and "geometry" not in record and (signal := _holds(place.path)):
                    inner = inner._replace(owners={**place.owners, signal: name})
                yield from _lists(record, inner)
        case [[dict(), *_], *_]:
            records = [item for own in node if type(own) is list for item in own]
            if "entity_id" in records[0]:
                yield from _lists(records, place)
                return
            for number, own in enumerate(node, start=1):
                yield from _lists(own, place.below(number))
        case [[int() | float() | str(), int() | float(), *_], *_] if (
            len(node) >= MIN_BARE_ROWS and "geometry" not in place.path
        ):
            if not place.path or plain(str(place.path[-1])).removesuffix("s") in listed(
                "row_words"
            ):
                cause = "its rows name no fields. Save it as CSV, with a header for each column."
                yield place._replace(fault=LogError(cause))


def _holds_a_track(record: Record) -> bool:
    return any(type(value) in (dict, list) for value in record.values()) and any(
        one.fault or _is_log(_headers(one.records)) for one in _lists(record, Track())
    )


def _names(records: list[Record]) -> list[str | None]:
    """What each record calls itself, with its id where two share a name."""
    cells = [cells_of(_properties(one) if "geometry" in one else one) for one in records]
    ids = [_text(one.get("id")) for one in cells]
    names = [
        _owners(one).get("vehicle") or _text(one.get("name") or one.get("label")) or number
        for one, number in zip(cells, ids, strict=True)
    ]
    counts = Counter(name for name, _ in set(zip(names, ids, strict=True)))
    return [
        f"{name} ({number})" if counts[name] > 1 and number else name
        for name, number in zip(names, ids, strict=True)
    ]


def _text(value: Any) -> str | None:
    return str(value).strip() or None if type(value) in (str, int) else None


def _owners(record: Record) -> dict[str, str]:
    """What the fields of a record say of the vehicle or the driver of the rows that it holds."""
    owners: dict[str, str] = {}
    for key, value in record.items():
        if type(value) is dict:
            value = value.get("name", value.get("id"))
        if (name := _text(value)) and plain(key) not in ("id", "unit", "device"):
            found = meaning(key)
            if found and found.signal in OWNERS:
                owners.setdefault(found.signal, name)
    return owners


def _headers(records: list[Record]) -> tuple[str, ...]:
    """The fields of records from all through a list."""
    some = records[:: len(records) // SAMPLE_RECORDS + 1]
    return tuple(sorted({header for record in some for header in cells_of(record)}))


@lru_cache(maxsize=1024)
def _is_log(headers: tuple[str, ...]) -> bool:
    signals = {found.signal for found in meanings(headers) if found}
    return bool(signals & {"time", "date"}) and bool(signals & {"speed", "latitude"})


def _are_cells(values: list[Any]) -> bool:
    return bool(values) and not isinstance(values[0], dict | list)


def _by_column(columns: Mapping[str, list[Any]], place: Track) -> Track:
    lengths = {len(values) for name, values in columns.items() if meaning(name)}
    if len(lengths) != 1:
        return place._replace(fault=LogError("its lists of readings differ in length."))
    columns = {name: values for name, values in columns.items() if len(values) in lengths}
    rows = zip(*columns.values(), strict=True)
    return place._replace(records=[dict(zip(columns, row, strict=True)) for row in rows])


def _properties(feature: Record) -> Record:
    return own if type(own := feature.get("properties")) is dict else {}


def _is_line(feature: Record) -> bool:
    """A line with one time and one speed is a step of a track, and so a row."""
    match feature:
        case {"geometry": {"type": "LineString" | "MultiLineString"}}:
            cells = cells_of(_properties(feature))
            lists = {key for key, value in cells.items() if type(value) is list}
            is_timed = any(_is_a_time(key.rpartition(".")[2]) for key in lists)
            return is_timed or not _is_log(tuple(sorted(cells.keys() - lists)))
    return False


def _line(line: Record, properties: Record, place: Track) -> Track:
    """A GeoJSON line, whose times are a list among its properties or a fourth coordinate."""

    def joined(values: Any) -> list[Any]:
        if type(values) is not list:
            return []
        in_parts = line["type"] == "MultiLineString" and all(type(v) is list for v in values)
        return [value for part in values for value in part] if in_parts else values

    points = [one if type(one) is list else [] for one in joined(line.get("coordinates"))]
    columns: dict[str, list[Any]] = {}
    for header, values in cells_of(properties).items():
        if len(values := joined(values)) == len(points) and _are_cells(values):
            name = header.rpartition(".")[2]
            columns[name if meaning(name) else name.removesuffix("s")] = values
    is_timed = any(found and found.signal == "time" for found in meanings(list(columns)))
    for at, header in (0, "longitude"), (1, "latitude"), (3, "time"):
        if at < 2 or (not is_timed and points and len(points[0]) > at):
            columns[header] = [point[at] if len(point) > at else None for point in points]
    if not (is_timed or "time" in columns):
        cause = "its line has no time for each point, so it is a route. Export it with times."
        if lists := [name for name in columns if name not in ("longitude", "latitude")]:
            cause += f' If "{lists[0][:40]}" or another of its lists has them, rename that "times".'
        return place._replace(fault=LogError(cause))
    return _by_column(columns, place._replace(owners={**place.owners, **_owners(properties)}))
