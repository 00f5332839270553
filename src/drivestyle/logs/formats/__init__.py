"""File formats. Each has one reader that gives tables, and one row here that tells it by content.

A reader's module is imported only when a file needs it.
"""

import re
from functools import partial
from importlib import import_module
from pathlib import PurePath

from drivestyle.errors import LogError
from drivestyle.logs.formats import csv, phone
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import NotALogError, RawTable
from drivestyle.logs.vocabulary import signals_in
from drivestyle.tables.grid import WORKBOOK_MAGIC
from drivestyle.tables.text import BlankError, as_utf8

NMEA = rb"\$[A-Z]{2}(?:RMC|GGA|GSV|GSA),"
# Receivers mix their binary messages with NMEA, so that is looked for in bytes as well as in text.
BINARY = {
    rb"\APAR1": "parquet.read",
    rb"\ALOGG.\0": "can.read_blf",
    rb"\A(?:MDF {5}|UnFinMF )": "mdf.read",
    NMEA: "nmea.read",
}
TEXT = {
    rb"\A\s*<[?!\w]": "xml.read",
    rb"""\A\s*(?:(?://|```).*\s+)?(?:\{\s*["}]|\[\s*[{\]])""": "json.read",
    NMEA: "nmea.read",
    rb"\(\d+\.\d+\)\s+\S+\s+[0-9A-Fa-f]{3,8}(?:#|\s+\[)": "can.read_candump",
    rb"\A\s*(?:(?:date|//).*+\s++)*+base\s+(?:hex|dec)": "can.read_asc",
    rb"\A\s*;(?:\$FILEVERSION|#{10})": "can.read_trc",
}
HEAD_BYTES = 16_384

LOGGER_SUFFIXES = ".gpx .nmea .hlptr .hlptrl .mf4 .mdf .blf .trc"
"""Only logs end so, and one that holds something else is damaged."""
UNREAD_SUFFIXES = ".vbo .fit .tcx .rcz .xrk .xrz .drk .hpl .fsl .ibt"
"""Loggers' own formats that are not read. Their drives must not go missing with no failure."""
LOG_SUFFIXES = f".csv .tsv .tab .parquet .pq .jsonl .ndjson {LOGGER_SUFFIXES}"
"""A file in a folder that ends so is meant as a log, and it is a failure if it holds nothing."""
SHARED_SUFFIXES = ".txt .log .dat .asc .json .geojson .xml .xlsx .xlsm .xls .ods .zip"
"""Files that end so are looked into, but many are something else."""
_SUFFIXES = frozenset(f"{LOG_SUFFIXES} {SHARED_SUFFIXES}".split())


def last_suffix(path: str) -> str:
    """As ``Path.suffix``, which is too slow for a fleet's folder."""
    name = path.rpartition("/")[2]
    return name[dot:] if 0 < (dot := name.rfind(".")) < len(name) - 1 else ""


def suffix_of(path: PurePath | str) -> str | None:
    """The ending that marks a file as a possible log, whatever other dots its name has."""
    name = (path if isinstance(path, str) else path.name).lower()
    packed = ".gz" if name.endswith(".gz") else ""
    suffix = last_suffix(name.removesuffix(packed))
    return suffix + packed if suffix in _SUFFIXES else None


def read_tables(content: bytes, path: PurePath, options: ReadOptions) -> list[RawTable]:
    """Read a file by what it holds, whatever its name."""
    try:
        return _tables(content, options)
    except (BlankError, NotALogError) as error:
        if (suffix_of(path) or "").removesuffix(".gz") in LOG_SUFFIXES.split():
            raise LogError(str(error)) from error
        raise NotALogError(str(error)) from error


def _tables(content: bytes, options: ReadOptions) -> list[RawTable]:
    if content.startswith(WORKBOOK_MAGIC):
        return _joined_sheets(csv.read(content, options), options)
    reader = _reader(BINARY, content)
    if reader is None:
        # A logger that loses power leaves the rest of its last block as zeros.
        content = as_utf8(content.rstrip(b"\0") if content.endswith(b"\0" * 8) else content)
        reader = _reader(TEXT, content)
    if reader is None:
        return csv.read(content, options, decoded=True)
    if reader == "nmea.read" and _begins_with_header(content):
        return csv.read(content, options)
    module, function = reader.split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)(content, options)


def reader_of_rows(start: bytes) -> str | None:
    """The reader of a file that starts so, in UTF-8, if it has a row to each line."""
    if start.startswith(WORKBOOK_MAGIC):
        return None
    reader = _reader(BINARY, start) or _reader(TEXT, start)
    if reader == "json.read":
        from drivestyle.logs.formats.json import TWO_LINES

        return reader if TWO_LINES.match(start.removeprefix(b"\xef\xbb\xbf").lstrip()) else None
    is_table = reader is None or (reader == "nmea.read" and _begins_with_header(start))
    return "csv.read" if is_table else None


def _reader(signs: dict[bytes, str], content: bytes) -> str | None:
    head = content[:HEAD_BYTES].removeprefix(b"\xef\xbb\xbf")
    return next((name for sign, name in signs.items() if re.search(sign, head)), None)


def _begins_with_header(content: bytes) -> bool:
    """A tracker's table may keep each raw sentence in a column."""
    first, _, rest = content[:HEAD_BYTES].decode(errors="replace").partition("\n")
    return {"time", "speed"} <= signals_in(re.split(r"[,;\t|]", first)) and rest[:1] != "$"


def _joined_sheets(sheets: list[RawTable], options: ReadOptions) -> list[RawTable]:
    parts = {
        sheet.name: partial(lambda table: table, sheet)
        for sheet in sheets
        if sheet.name and phone.role_of(sheet.name)
    }
    if not phone.is_recording(list(parts)):
        return sheets
    return [phone.read(parts, options), *(s for s in sheets if s.name not in parts)]
