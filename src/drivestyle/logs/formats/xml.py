"""XML logs: GPX, KML, TCX, LapTimer and SUMO's floating car data. No entity is ever expanded."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from lzma import LZMAError
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers import expat

import polars as pl

from drivestyle.errors import LogError
from drivestyle.files.xml import DoctypeError, start_tags
from drivestyle.logs.formats import kml
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import CUT_SHORT, NotALogError, RawTable
from drivestyle.tables.text import as_utf8, damage_explained, open_zip
from drivestyle.trip import Provenance

CHUNK_BYTES = 1 << 16
UNFINISHED = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)
Elements = Iterator[Element]
Rows = list[tuple[str | None, ...]]


def read(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The table of an XML log in UTF-8, by its root element."""
    text = text.removeprefix(BOM_UTF8).lstrip()
    if text.startswith(b"<?xml"):
        # The declaration may name the encoding that the text had on disk.
        text = text[text.find(b"?>") + 2 :]
    record = Provenance()
    with damage_explained(ParseError, expat.ExpatError):
        root = _root_name(text)
        if root == "kml":
            tables = kml.tables(_closed_elements(text, record))
            return [replace(table, provenance=record.copy()) for table in tables]
        if root not in DIALECTS:
            raise NotALogError(
                f"it is XML with the root <{root[:40]}>; logs are GPX, KML, TCX, LapTimer or FCD"
            )
        frame = DIALECTS[root](_closed_elements(text, record))
    if b'<fcd-output.geo value="true"' in text[:CHUNK_BYTES]:
        frame = frame.rename({"x [m]": "longitude", "y [m]": "latitude"}, strict=False)
    table = RawTable.of(frame)
    table.provenance = record
    if root == "gpx" and frame["time"].has_nulls():
        return [table, *_untimed_tracks(_closed_elements(text, Provenance()))]
    return [table]


def read_kmz(content: bytes, options: ReadOptions) -> list[RawTable]:
    """The tracks of a zipped KML file."""
    with damage_explained(RuntimeError, ValueError, LZMAError), open_zip(content) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(".kml")]
        texts = [as_utf8(archive.read(name)) for name in names]
    if not texts:
        raise NotALogError("it holds no KML file")
    return [table for text in texts for table in read(text, options)]


def _root_name(text: bytes) -> str:
    try:
        return next(start_tags(text))[0]
    except DoctypeError as error:
        kind = LogError if error.root in (*DIALECTS, "kml") else NotALogError
        raise kind(
            "its XML has a DOCTYPE, which no logger writes. Remove that declaration."
        ) from None
    except expat.ExpatError as error:
        if expat.errors.messages[error.code] in UNFINISHED:
            raise NotALogError("its XML has no elements") from None
        raise


def _closed_elements(text: bytes, record: Provenance) -> Elements:
    parser: XMLPullParser = XMLPullParser(["end"])
    for start in range(0, len(text), CHUNK_BYTES):
        parser.feed(text[start : start + CHUNK_BYTES])
        yield from [element for _, element in parser.read_events()]  # type: ignore[misc]
    try:
        parser.close()
    except ParseError:
        record.repairs.append(CUT_SHORT)


def _frame(rows: Rows, *headers: str) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * len(headers)
    return pl.DataFrame(dict(zip(headers, columns, strict=True)), dict.fromkeys(headers, pl.String))


def _gpx(elements: Elements) -> pl.DataFrame:
    rows: Rows = []
    track, names = 1, dict[str, str]()
    for element in elements:
        tag = element.tag
        name = names.get(tag) or names.setdefault(tag, tag.rpartition("}")[2].lower())
        if name == "trkpt":
            point = {names[child.tag]: child.text for child in element.iter()}
            heading = point.get("course") or point.get("bearing")
            place = element.get("lat"), element.get("lon")
            rows.append(
                (
                    point.get("time"),
                    *place,
                    point.get("speed"),
                    heading,
                    point.get("fix"),
                    point.get("src"),
                    str(track),
                )
            )
            element.clear()
        elif name == "trk":
            track += 1
    frame = _frame(
        rows, "time", "latitude", "longitude", "speed [m/s]", "course [deg]", "fix", "src", "run"
    )
    if not frame["time"].count():
        raise LogError("its GPX has no track points with times, so it is a route and not a drive.")
    # Tracks that follow each other are one log; those that overlap in time are not.
    overlap = any(a[-1] != b[-1] and (b[0] or "") < (a[0] or "") for a, b in pairwise(rows))
    return frame if overlap else frame.drop("run")


def _untimed_tracks(elements: Elements) -> Iterator[RawTable]:
    cause = LogError("its points have no times, so it is a route and not a drive.")
    tracks = (element for element in elements if element.tag.rpartition("}")[2] == "trk")
    for number, track in enumerate(tracks, start=1):
        if track.find(".//{*}trkpt") is not None and track.find(".//{*}trkpt/{*}time") is None:
            yield RawTable.failed(track.findtext("{*}name") or f"track {number}", cause)
        track.clear()


def _tcx(elements: Elements) -> pl.DataFrame:
    rows: Rows = []
    for element in elements:
        if element.tag.endswith("Trackpoint"):
            point = {child.tag.rpartition("}")[2]: child.text for child in element.iter()}
            rows.append(
                (*map(point.get, ("Time", "LatitudeDegrees", "LongitudeDegrees", "Speed")),)
            )
            element.clear()
    return _frame(rows, "time", "latitude", "longitude", "speed [m/s]")


def _laptimer(elements: Elements) -> pl.DataFrame:
    rows: Rows = []
    for fix in elements:
        if fix.tag == "fix":
            latitude, longitude, *_ = f"{fix.findtext('coordinate', '')},".split(",")
            forces = fix.find("acceleration")
            forces = fix if forces is None else forces
            rows.append(
                (
                    *map(fix.findtext, ("date", "speed", "direction")),
                    *map(forces.findtext, ("lineal", "lateral")),
                    latitude,
                    longitude,
                )
            )
            fix.clear()
    motion = "speed [km/h]", "direction [deg]", "lineal g", "lateral g"
    return _frame(rows, "time", *motion, "latitude", "longitude")


FCD = {
    "id": "vehicle",
    "speed": "speed [m/s]",
    "x": "x [m]",
    "y": "y [m]",
    "angle": "heading [deg]",
    "lane": "lane",
    "acceleration": "acceleration [m/s2]",
    "leaderGap": "leader gap [m]",
}


def _fcd(elements: Elements) -> pl.DataFrame:
    vehicles: list[dict[str, str]] = []
    times: list[str | None] = []
    for step in elements:
        if step.tag == "timestep":
            vehicles += [vehicle.attrib for vehicle in step.findall("vehicle")]
            times += [step.get("time")] * (len(vehicles) - len(times))
            step.clear()
    frame = pl.DataFrame(vehicles, dict.fromkeys(FCD, pl.String)).rename(FCD)
    return frame.with_columns(pl.Series("time [s]", times, pl.String))


DIALECTS: dict[str, Callable[[Elements], pl.DataFrame]] = {
    "gpx": _gpx,
    "TrainingCenterDatabase": _tcx,
    "LapTimerDB": _laptimer,
    "fcd-export": _fcd,
}
