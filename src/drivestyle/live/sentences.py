"""NMEA sentences to samples, as they come."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import xor

from drivestyle.errors import LogError
from drivestyle.live.spellings import Sample, samples_in
from drivestyle.logs.formats import nmea
from drivestyle.logs.options import ReadOptions
from drivestyle.tables.text import damage_explained


class Sentences:
    """Fixes from NMEA sentences: from RMC or, until there is one, from GGA and its VTG."""

    def __init__(self, skip: Callable[[str], None]) -> None:
        self._skip = skip
        self._has_rmc = self._has_checksums = False
        self._waiting: list[bytes] = []
        self._ggas = 0

    def samples(self, lines: Sequence[bytes]) -> list[Sample]:
        """The fixes that some lines complete."""
        ready: dict[bool, list[bytes]] = {False: [], True: []}
        for found in nmea.SENTENCE.finditer(b"\n".join(lines)):
            body, checksum = found.groups()
            sound = bool(checksum) and reduce(xor, body) == int(checksum, 16)
            self._has_checksums |= sound
            if self._has_checksums and not sound:
                self._skip("sentences with a wrong checksum")
            elif body[2:5] == b"RMC":
                self._has_rmc = True
                ready[True].append(b"$" + body)
            elif not self._has_rmc:
                self._ggas += body[2:5] == b"GGA"
                if body[2:5] == b"GGA" and self._ggas > 3:
                    ready[False] += self._waiting
                    self._waiting = []
                self._waiting = [*self._waiting[-20:], b"$" + body]
        return [sample for part in ready.values() if part for sample in _fixes(part)]


def _fixes(sentences: list[bytes]) -> list[Sample]:
    try:
        with damage_explained():
            (raw,) = nmea.read(b"\n".join(sentences), ReadOptions())
    except LogError:
        return []
    return list(samples_in(raw))
