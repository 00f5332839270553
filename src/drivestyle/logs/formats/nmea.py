"""NMEA 0183 sentences, among whatever else a logger printed."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.trip import Provenance

SENTENCE = re.compile(rb"\$([A-Z]{2}(?:RMC|GGA|VTG),[ -#%-)+-~]*)(?:\*([0-9A-Fa-f]{2}))?")
WHOLE = re.compile(rb"..(?:RMC(?:,[^,]*){8},(?:\d{6}|\d*,)|GGA(?:,[^,]*){5},.|VTG(?:,[^,]*){5},)")
"""A sentence up to the end of the last field that is needed."""
CLEARLY_BETTER = 0.6

Sentence = tuple[bytes, bool | None]
"""A sentence between its "$" and its "*", and whether its checksum holds, if it has one."""


class Receiver:
    """What the sentences so far show of a receiver: which give its fixes, and which are sound."""

    def __init__(self) -> None:
        self._rmc = self._gga = self.right = self.wrong = 0
        self._first: bytes | None = None

    def see(self, sentences: Sequence[Sentence]) -> None:
        """Take more sentences into account."""
        kinds, checks = [body[2:5] for body, _ in sentences], [own for _, own in sentences]
        self._first = self._first or next((kind for kind in kinds if kind != b"RMC"), None)
        self._rmc, self._gga = self._rmc + kinds.count(b"RMC"), self._gga + kinds.count(b"GGA")
        self.right, self.wrong = self.right + checks.count(True), self.wrong + checks.count(False)

    @property
    def sends_rmc(self) -> bool:
        """Whether its fixes come as RMC. It may be switched to GGA after its first few."""
        return 20 * self._rmc > self._gga

    @property
    def speed_first(self) -> bool:
        """Whether each VTG comes before the GGA of its fix, as the start of the log shows."""
        return self._first == b"VTG"

    def is_sound(self, sentence: Sentence) -> bool:
        """A sentence with no checksum must be whole. Where most are wrong, they tell nothing."""
        body, checks = sentence
        if checks is None:
            return bool(WHOLE.match(body))
        return checks or self.wrong > self.right


def sentences_in(text: bytes) -> list[Sentence]:
    """The sentences that tell of fixes and speeds."""
    if not (found := SENTENCE.findall(text)):
        return []
    bodies = [body for body, _ in found]
    sizes = np.array(list(map(len, bodies)))
    joined = np.frombuffer(b"".join(bodies), np.uint8)
    sums = np.bitwise_xor.reduceat(joined, np.cumsum(sizes) - sizes)
    stated = [checksum for _, checksum in found]
    digits = b"".join([checksum or b"00" for checksum in stated]).decode()
    holds = (sums == np.frombuffer(bytes.fromhex(digits), np.uint8)).tolist()
    if not all(stated):
        holds = [own if checksum else None for own, checksum in zip(holds, stated, strict=True)]
    return list(zip(bodies, holds, strict=True))


def read(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The fixes of a receiver's log."""
    receiver, record = Receiver(), Provenance()
    receiver.see(sentences := sentences_in(text))
    sound = [one[0] for one in sentences if one[1] or receiver.is_sound(one)]
    if sentences and (not receiver.right or receiver.wrong > receiver.right):
        record.repairs.append("checksums are missing or wrong throughout, and were not checked")
    record.repaired(len(sentences) - len(sound), "sentences with a wrong checksum left out")
    frame = fixes(sound, receiver.sends_rmc, receiver.speed_first, record)
    if not receiver.sends_rmc:
        # A log that begins between the two sentences of a fix shows the wrong order.
        other = frame.with_columns(pl.col("speed_knots").shift(-1 if receiver.speed_first else 1))
        if _misfit(other) < CLEARLY_BETTER * _misfit(frame):
            frame = fixes(sound, False, not receiver.speed_first, Provenance())
    if frame.is_empty():
        raise LogError("its receiver never had a fix: no RMC or GGA sentence is valid.")
    table = RawTable.of(frame)
    table.provenance = record
    return [table]


def _misfit(frame: pl.DataFrame) -> float:
    """How far the speeds usually are from the distance between the fixes on either side."""
    north, east = frame["latitude"].to_numpy(), frame["longitude"].to_numpy()
    knots = frame["speed_knots"].cast(pl.Float64, strict=False).to_numpy()[1:-1]
    with np.errstate(all="ignore"):
        moved = np.hypot(
            north[2:] - north[:-2], (east[2:] - east[:-2]) * np.cos(np.radians(north[2:]))
        )
        ratios = np.log(moved / knots)
    ratios = ratios[np.isfinite(ratios)]
    return float(np.median(np.abs(ratios - np.median(ratios)))) if len(ratios) > 30 else np.inf


def fixes(
    bodies: list[bytes], from_rmc: bool, speed_first: bool, record: Provenance
) -> pl.DataFrame:
    """Fixes from RMC sentences, or from GGA with the speed of the VTG before or after it."""
    sentences = pl.DataFrame({"text": pl.Series(bodies, dtype=pl.Binary).cast(pl.String)})
    fields = sentences.select(kind=pl.col("text").str.slice(2, 3), at=pl.col("text").str.split(","))

    def field(number: int) -> pl.Expr:
        return pl.col("at").list.get(number, null_on_oob=True)

    def degrees(number: int) -> pl.Expr:
        packed = field(number).cast(pl.Float64, strict=False)
        sign = 1 - 2 * field(number + 1).is_in(["S", "W"]).cast(pl.Int8)
        return sign * (packed // 100 + packed % 100 / 60)

    def fix(first: int, **more: pl.Expr) -> dict[str, pl.Expr]:
        time = field(1).str.replace(r"^(\d\d)(\d\d)(\d\d)", "$1:$2:$3")
        return {"time": time, "latitude": degrees(first), "longitude": degrees(first + 2), **more}

    kind = pl.col("kind")
    if from_rmc:
        fields = fields.filter(kind == "RMC")
        day = field(9).str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1.$2.$3")
        columns = fix(3, speed_knots=field(7), course_deg=field(8))
        columns["time"] = pl.concat_str(day, pl.lit(" "), columns["time"], pl.lit("Z"))
        is_fix, held = kind == "RMC", (field(2) == "A") & (field(12) != "N").fill_null(True)
    else:
        knots = pl.when(kind == "VTG").then(field(5)).shift(1 if speed_first else -1)
        columns = fix(2, speed_knots=knots)
        is_fix, held = kind == "GGA", ~field(6).is_in(["0", ""])
    frame = fields.select(**columns, is_fix=is_fix, held=held).filter("is_fix")
    record.repaired(len(frame) - int(frame["held"].sum()), "sentences with no fix left out")
    return frame.filter("held").drop("is_fix", "held")
