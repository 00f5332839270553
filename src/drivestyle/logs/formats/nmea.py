"""NMEA 0183 sentences, among whatever else a logger printed."""

import re

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.trip import Provenance

SENTENCE = re.compile(rb"\$([A-Z]{2}(?:RMC|GGA|VTG),[ -#%-)+-~]*)(?:\*([0-9A-Fa-f]{2}))?")


def read(text: bytes, options: ReadOptions) -> list[RawTable]:
    """Fixes from RMC sentences; failing those, from GGA with the speed of the VTG that follows."""
    record = Provenance()
    sentences = pl.DataFrame({"text": _sound_sentences(text, record)}, {"text": pl.String})
    fields = sentences.select(kind=pl.col("text").str.slice(2, 3), at=pl.col("text").str.split(","))

    def field(number: int) -> pl.Expr:
        return pl.col("at").list.get(number, null_on_oob=True)

    def degrees(number: int) -> pl.Expr:
        packed = field(number).cast(pl.Float64, strict=False)
        sign = 1 - 2 * field(number + 1).is_in(["S", "W"]).cast(pl.Int8)
        return sign * (packed // 100 + packed % 100 / 60)

    def fixes(first: int, **more: pl.Expr) -> dict[str, pl.Expr]:
        time = field(1).str.replace(r"^(\d\d)(\d\d)(\d\d)", "$1:$2:$3")
        return {"time": time, "latitude": degrees(first), "longitude": degrees(first + 2), **more}

    kind = pl.col("kind")
    # A receiver may be switched to GGA after its first few sentences.
    if 20 * (fields["kind"] == "RMC").sum() > (fields["kind"] == "GGA").sum():
        fields = fields.filter(kind == "RMC")
        day = field(9).str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1.$2.$3")
        columns = fixes(3, speed_knots=field(7), course_deg=field(8))
        columns["time"] = pl.concat_str(day, pl.lit(" "), columns["time"], pl.lit("Z"))
        is_fix, held = kind == "RMC", (field(2) == "A") & (field(12) != "N").fill_null(True)
    else:
        knots = pl.when(kind == "VTG").then(field(5)).shift(-1)
        columns = fixes(2, speed_knots=knots)
        is_fix, held = kind == "GGA", ~field(6).is_in(["0", ""])
    frame = fields.select(**columns, is_fix=is_fix, held=held).filter("is_fix")
    record.repaired(len(frame) - int(frame["held"].sum()), "sentences with no fix left out")
    frame = frame.filter("held").drop("is_fix", "held")
    if frame.is_empty():
        raise LogError("its receiver never had a fix: no RMC or GGA sentence is valid.")
    table = RawTable.of(frame)
    table.provenance = record
    return [table]


def _sound_sentences(text: bytes, record: Provenance) -> list[str]:
    """Sentences whose checksum holds. Where the logger keeps no checksums, all of them."""
    found = SENTENCE.findall(text)
    if not found:
        return []
    bodies = [body for body, _ in found]
    stated = np.array([int(checksum or b"-1", 16) for _, checksum in found])
    sizes = np.array(list(map(len, bodies)))
    joined = np.frombuffer(b"".join(bodies), np.uint8)
    sound = np.bitwise_xor.reduceat(joined, np.cumsum(sizes) - sizes) == stated
    if sound.mean() < 0.5:
        record.repairs.append("checksums are missing or wrong throughout, and were not checked")
        sound[:] = True
    record.repaired((~sound).sum(), "sentences with a wrong checksum left out")
    return [body.decode() for body, keep in zip(bodies, sound, strict=True) if keep]
