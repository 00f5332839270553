"""GPS fixes: which are valid and fresh, and the sideways acceleration that headings show."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from drivestyle.filters import runs, smooth, within
from drivestyle.logs.clean.resample import Readings, firsts_of_every
from drivestyle.logs.clean.speed import MAX_GRIP_MPS2, TOP_SPEED_MPS, EvenSpeed
from drivestyle.trip import KMH, METRES_PER_DEGREE, Flags, Floats

MIN_HEADING_MPS = 12 * KMH
MAX_HEADING_STEP_S = 2.5
MAX_HEADING_NOISE_MPS2 = 0.6
MIN_LEAP_DEG = 3
FIX_STEP_S = 0.95
"""Fixes are used about a second apart: over less, their noise is all that their moves show."""

Vectors = NDArray[np.complex128]
"""Metres, or metres a second, to the east and to the north as real and imaginary parts."""


@dataclass(frozen=True)
class Fixes:
    """Fresh, valid positions at rising times. Each was last repeated at ``left_s``."""

    time_s: Floats
    left_s: Floats
    latitude: Floats
    longitude: Floats
    planar: bool = False
    from_radians: bool = False

    @classmethod
    def of(cls, time_s: Floats, latitude: Floats, longitude: Floats) -> "Fixes":
        """Leave out missing fixes, the 0, 0 of a receiver with no lock, and repeats."""
        valid = (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180)
        valid &= (latitude != 0) | (longitude != 0)
        fixes = cls(time_s, time_s, latitude, longitude)._fresh(valid)
        if not fixes._are_radians():
            return fixes
        north, east = np.degrees(fixes.latitude), _wrapped(np.degrees(fixes.longitude))
        return replace(fixes, latitude=north, longitude=east, from_radians=True)

    def _are_radians(self) -> bool:
        """As degrees, radians lie in the sea off West Africa and move no faster than a walk.

        A made-up track that starts from 0, 0 is at sea either way, and stays in degrees.
        """
        north, east = np.abs(self.latitude), np.abs(self.longitude)
        if len(self) < 2 or north.max() > np.pi / 2 or not (north + east).min() > 0.05:
            return False
        some = self.thinned(FIX_STEP_S)
        if east.max() > 2 * np.pi or len(some) < 2:
            return False
        pace = np.abs(some.moves_m) / np.diff(some.time_s)
        return bool(np.degrees(np.quantile(pace, 0.9)) < TOP_SPEED_MPS)

    @classmethod
    def on_plane(cls, time_s: Floats, x_m: Floats, y_m: Floats) -> "Fixes":
        """A simulator's positions, laid out at the equator so that the same sums serve."""
        fixes = cls(time_s, time_s, y_m / METRES_PER_DEGREE, x_m / METRES_PER_DEGREE, planar=True)
        return fixes._fresh((np.abs(x_m) < 1e7) & (np.abs(y_m) < 1e7))

    def _fresh(self, valid: Flags) -> "Fixes":
        fixes = self.only(valid)
        fixes = fixes.only(np.append(fixes.time_s[1:] > fixes.time_s[:-1], True)[: len(fixes)])
        north, east = fixes.latitude, fixes.longitude
        moved = (north[1:] != north[:-1]) | (east[1:] != east[:-1])
        return fixes._merged(np.append(True, moved)[: len(fixes)])

    def _merged(self, firsts: Flags) -> "Fixes":
        """Some of the fixes, each of which lasts for those left out after it."""
        if firsts.all():
            return self
        return replace(self.only(firsts), left_s=self.left_s[np.roll(firsts, -1)])

    def __len__(self) -> int:
        return len(self.time_s)

    def only(self, keep: Flags) -> "Fixes":
        """Some of the fixes."""
        if keep.all():
            return self
        time, north, east = self.time_s[keep], self.latitude[keep], self.longitude[keep]
        return Fixes(time, self.left_s[keep], north, east, self.planar, self.from_radians)

    def thinned(self, step_s: float) -> "Fixes":
        """The first fix of every ``step_s`` seconds."""
        return self._merged(firsts_of_every(self.time_s, step_s))

    @cached_property
    def moves_m(self) -> Vectors:
        """The way from each fix to the next."""
        east = np.diff(self.longitude)
        if not self.planar:
            east = _wrapped(east) * np.cos(np.radians(self.latitude[1:]))
        return (east + 1j * np.diff(self.latitude)) * METRES_PER_DEGREE

    @property
    def rounding_m(self) -> float:
        """The grid of positions that were cut to two or three decimals, as for privacy; else 0."""
        some = slice(None, None, len(self) // 100 + 1)
        degrees = np.append(self.latitude[some], self.longitude[some])
        # Single precision moves a rounded longitude by up to this much.
        fits = (d for d in (2, 3) if np.abs(degrees - degrees.round(d)).max() < 1e-5)
        return next((METRES_PER_DEGREE / 10**decimals for decimals in fits), 0.0)

    def zigzag(self) -> bool:
        """Whether most moves are beyond any car, and go back and forth over the same ground."""
        moves = self.moves_m[:5000]
        moved = np.abs(moves)
        leaps = moved > TOP_SPEED_MPS * np.diff(self.time_s[: len(moves) + 1]) + 200
        if len(moved) <= 20 or np.count_nonzero(leaps) <= 0.4 * len(leaps):
            return False
        places = np.cumsum(moves)
        return bool(moved.sum() > 8 * np.hypot(np.ptp(places.real), np.ptp(places.imag)))

    def on_clock(self, speed: EvenSpeed) -> Floats:
        """1 at the samples that are nearest to a fix, and 0 at those that lie between fixes."""
        found = np.zeros(len(speed.grid_s))
        found.put(np.rint(self.time_s * speed.rate_hz).astype(int), 1, mode="clip")
        return found

    def jumps(self, speed: EvenSpeed) -> Flags:
        """Which moves are far longer than the speed allows."""
        pace = np.nan_to_num(np.interp(self.time_s[1:], speed.grid_s, speed.mps), nan=70)
        return np.abs(self.moves_m) > 3 * (pace + 3) * np.diff(self.time_s) + 20


def _wrapped(degrees: Floats) -> Floats:
    return degrees - 360 * np.rint(degrees / 360)


def real_bearings(bearings: Readings) -> Readings:
    """Leave out what loggers write for no bearing: -1, or a 0 or a code out of nowhere."""
    # On a scale from -180 to 180, -1 is a bearing like any other.
    if not (bearings.values < -1).any():
        bearings = bearings.only(bearings.values != -1)
    degrees = bearings.values
    first, stop = runs((degrees == 0) | (degrees >= 360))
    inner = (first > 1) & (stop < len(degrees) - 1)
    if not inner.any():
        return bearings
    first, stop, turns = first[inner], stop[inner], np.abs(_wrapped(np.diff(degrees)))
    # A real turn builds up and dies away.
    sudden = (turns[first - 1] > 3 * turns[first - 2]) & (turns[stop - 1] > 3 * turns[stop])
    sudden &= np.minimum(turns[first - 1], turns[stop - 1]) > MIN_LEAP_DEG
    return bearings.only(~within(first[sudden], stop[sudden], len(degrees)))


def lateral_from(headings: Readings, speed: EvenSpeed) -> Floats | str:
    """Speed times the rate of turn, positive to the left; or the cause why it cannot be known."""
    headings = headings.only(firsts_of_every(headings.time_s, FIX_STEP_S))
    took = np.diff(headings.time_s)
    time = headings.time_s[1:] - took / 2
    pace = np.interp(time, speed.grid_s, speed.mps)
    lateral = -pace * np.radians(_wrapped(np.diff(headings.values))) / took
    usable = (took <= MAX_HEADING_STEP_S) & (pace > MIN_HEADING_MPS)
    if took[usable].sum() * speed.rate_hz <= 0.5 * (speed.mps > MIN_HEADING_MPS).sum():
        return "GPS headings are missing or too far apart for most of the trip"
    lateral = np.where(usable, lateral, np.nan)
    jitter = np.abs(np.diff(lateral, 2)) / 2
    # On a race track the bends themselves change that fast.
    if not np.isfinite(jitter).any() or np.nanmedian(jitter) > max(
        MAX_HEADING_NOISE_MPS2, 0.4 * np.nanmedian(np.abs(lateral))
    ):
        return "GPS headings are too noisy to show bends"
    # A stray fix swings the heading one way and straight back, which no car does.
    swings = (lateral[1:] * lateral[:-1] < 0) & (np.abs(np.diff(lateral)) > 4)
    stray = np.abs(lateral) > MAX_GRIP_MPS2
    stray[1:] |= swings
    stray[:-1] |= swings
    lateral[stray] = np.nan
    even = np.interp(speed.grid_s, time, lateral, left=np.nan, right=np.nan)
    even[speed.mps <= MIN_HEADING_MPS] = 0
    return smooth(even, 0.6 * speed.rate_hz)
