"""File formats. Each has one reader that gives tables, and one row here that tells it by content.

A reader's module is imported only when a file needs it.
"""

import re
from codecs import BOM_UTF8
from functools import partial
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from drivestyle.errors import LogError
from drivestyle.logs.formats import csv, home_assistant, phone
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import NotALogError, RawTable
from drivestyle.logs.vocabulary import signals_in
from drivestyle.tables.grid import WORKBOOK_MAGIC
from drivestyle.tables.text import BlankError, as_utf8, encoding_of


class Format(NamedTuple):
    """One row of the table of formats.

    Attributes
    ----------
    reader : str
        A module of this package and its function, which turns a file's content into tables.
    sign : bytes
        A pattern that the start of such a file holds.
    binary, text : bool
        Whether the sign is looked for in the bytes as they are, and in their text as UTF-8.
    own_suffixes : str
        Only logs end so, and one that holds something else is damaged.
    table_suffixes : str
        A file in a folder that ends so is meant as a log, and it is a failure if it holds nothing.
    shared_suffixes : str
        Files that end so are looked into, but many are something else.
    """

    reader: str
    sign: bytes = b""
    binary: bool = False
    text: bool = True
    own_suffixes: str = ""
    table_suffixes: str = ""
    shared_suffixes: str = ""

    @property
    def suffixes(self) -> list[str]:
        """All that such a file may end with."""
        return f"{self.own_suffixes} {self.table_suffixes} {self.shared_suffixes}".split()

    def read(self, content: bytes, options: ReadOptions) -> list[RawTable]:
        """The tables of a file in this format."""
        module, function = self.reader.split(".")
        return getattr(import_module(f"{__name__}.{module}"), function)(content, options)


_binary = partial(Format, binary=True, text=False)
DELIMITED = Format("csv.read", table_suffixes=".csv .tsv .tab", shared_suffixes=".txt .log .dat")
WORKBOOK = _binary("csv.read", shared_suffixes=".xlsx .xlsm .xls .ods")
JSON = Format(
    "json.read",
    rb"""\A\s*(?:(?://|```).*\s+)?(?:\{\s*["}]|\[\s*[{\[\]])""",
    table_suffixes=".jsonl .ndjson",
    shared_suffixes=".json .geojson",
)
# Receivers mix their binary messages with NMEA, so that is looked for in bytes as well as in text.
NMEA = Format("nmea.read", rb"\$[A-Z]{2}(?:RMC|GGA|GSV|GSA),", binary=True, own_suffixes=".nmea")
KMZ = _binary("xml.read_kmz", shared_suffixes=".kmz")
FREEMATICS = Format(
    "freematics.read",
    rb"""\A(?:.*+\n){0,40}?"?(?:(?:#?\d[\d.,E+\xc2\xa0]{0,14}"?[,;\t|] ?"?)?"""
    rb"""(?:10[CD]|ACC|LAT|SPD|A(?=.-?\d+\.?\d{5}))"?[,;\t|] ?"?-?\d"""
    rb"""|(?:\w*+#)?0[:=]\d++[,;\t| "]++[0-9A-F]{1,3}[:=]-?\d)""",
)
CANDUMP = Format(
    "can.read_candump",
    rb"\A(?:(?:[^(]*+\()+?[\d :-]+\.\d+\)\s+\S+\s+(?:[RT]X \S \S\s+)?[0-9A-Fa-f]{3,8}(?:#|\s+\[)"
    rb"|\s*\w+ +(?:[RT]X \S \S +)?[0-9A-F]{3,8} +\[\d+\])",
)
BAG = _binary(
    "ros.read",
    rb"(?s)\A(?:\x89MCAP0\r\n|#ROSBAG V2\.0\n"
    rb"|SQLite format 3\0.*messages\s*\([^)]*topic_id[^)]*data BLOB)",
    own_suffixes=".mcap",
    shared_suffixes=".bag",
)
FORMATS = (
    _binary("parquet.read", rb"\APAR1", table_suffixes=".parquet .pq"),
    _binary("can.read_blf", rb"\ALOGG.\0", own_suffixes=".blf"),
    _binary("fit.read", rb"(?s)\A[\x0c\x0e].{7}\.FIT", own_suffixes=".fit"),
    BAG,
    _binary("sqlite.read", rb"\ASQLite format 3\0", shared_suffixes=".db .db3 .sqlite .sqlite3"),
    _binary("mdf.read", rb"\A(?:MDF {5}|UnFinMF )", own_suffixes=".mf4 .mdf"),
    Format(
        "xml.read",
        rb"\A\s*<[?!\w]",
        own_suffixes=".gpx .tcx .hlptr .hlptrl",
        shared_suffixes=".xml .kml",
    ),
    JSON,
    Format("json.read_recorder", rb"\A\s*\d{4}-\S++\t.*\t\{", shared_suffixes=".rec"),
    NMEA,
    CANDUMP,
    Format(
        "can.read_asc",
        rb"\A\s*(?:(?:date|//).*+\s++)*+base\s+(?:hex|dec)",
        shared_suffixes=".asc",
    ),
    Format("can.read_trc", rb"\A\s*;(?:\$FILEVERSION|#{10})", own_suffixes=".trc"),
    FREEMATICS,
    WORKBOOK,
    KMZ,
    DELIMITED,
)
"""The first whose sign fits reads a file. Text with no sign is delimited."""
HEAD_BYTES = 16_384
COLOUR = re.compile(rb"\x1b\[[\d;]*m")
"""candump may colour its lines for a terminal."""

LOGGER_SUFFIXES = " ".join(row.own_suffixes for row in FORMATS)
LOG_SUFFIXES = " ".join([LOGGER_SUFFIXES, *(row.table_suffixes for row in FORMATS)])
UNREAD_SUFFIXES = ".vbo .rcz .xrk .xrz .drk .hpl .fsl .ibt"
"""Loggers' own formats that are not read. Their drives must not go missing with no failure."""
_SUFFIXES = {".zip", *(suffix for row in FORMATS for suffix in row.suffixes)}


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
        if content.startswith(WORKBOOK_MAGIC) and suffix_of(path) == ".kmz":
            return KMZ.read(content, options)
        tables = _tables(content, options)
        if tables and home_assistant.is_history(tables[0]):
            return home_assistant.vehicles(tables[0], options)
        return tables
    except (BlankError, NotALogError) as error:
        if (suffix_of(path) or "").removesuffix(".gz") in LOG_SUFFIXES.split():
            raise LogError(str(error)) from error
        raise NotALogError(str(error)) from error


def _tables(content: bytes, options: ReadOptions) -> list[RawTable]:
    if content.startswith(WORKBOOK_MAGIC):
        return _joined_sheets(csv.read(content, options), options)
    if found := _format_of(content, binary=True):
        is_table = found is NMEA and _begins_with_header(content)
        return (DELIMITED if is_table else found).read(content, options)
    if COLOUR.search(content[:80]):
        content = COLOUR.sub(b"", content)
    # A logger that loses power leaves the rest of its last block as zeros.
    content = content.rstrip(b"\0") if content.endswith(b"\0" * 8) else content
    text = as_utf8(content, encoding := encoding_of(content))
    if b"\n" not in text:
        text = text.replace(b"\r", b"\n")
    found = _format_of(text, binary=False)
    if found is None or (found is NMEA and _begins_with_header(text)):
        return csv.read_text(text, encoding, options)
    return found.read(text, options)


def format_of_rows(start: bytes) -> Format | None:
    """The format of a file that starts so, in UTF-8, if it has a row to each line."""
    if start.startswith(WORKBOOK_MAGIC):
        return None
    found = _format_of(start, binary=True) or _format_of(start, binary=False)
    if found is JSON:
        from drivestyle.logs.formats.json import TWO_LINES

        return found if TWO_LINES.match(start.removeprefix(BOM_UTF8).lstrip()) else None
    return DELIMITED if found is None or (found is NMEA and _begins_with_header(start)) else None


def is_bag(start: bytes) -> bool:
    """Whether a file that starts so is a ROS bag's, or MCAP."""
    return bool(re.search(BAG.sign, start))


def is_candump(start: bytes) -> bool:
    """Whether text that starts so is candump's."""
    return _format_of(COLOUR.sub(b"", start[:HEAD_BYTES]), binary=False) is CANDUMP


def _format_of(content: bytes, *, binary: bool) -> Format | None:
    head = content[:HEAD_BYTES].removeprefix(BOM_UTF8)
    signed = (row for row in FORMATS if row.sign and (row.binary if binary else row.text))
    found = next((row for row in signed if re.search(row.sign, head)), None)
    if found is FREEMATICS:
        # It has no header, whereas a table may have channels that are named alike.
        lines = head.decode(errors="replace").splitlines()[:40]
        rows = (re.split(r"[,;\t|]", line) for line in lines if not line.startswith("#"))
        if any("time" in signals_in(cells) for cells in rows if len(cells) > 2):
            return None
    return found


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
