"""GPS fixes: which to believe, and the speed and sideways acceleration that they show."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from drivestyle.filters import smooth, within
from drivestyle.logs.clean.resample import MAX_BRIDGE_S, Readings
from drivestyle.logs.clean.speed import MAX_GRIP_MPS2, TOP_SPEED_MPS, EvenSpeed
from drivestyle.trip import KMH, METRES_PER_DEGREE, Flags, Floats

MIN_HEADING_MPS = 12 * KMH
MAX_HEADING_STEP_S = 2.5
MAX_HEADING_NOISE_MPS2 = 0.6
MAX_SPEED_NOISE_MPS2 = 0.4
MIN_OUTAGE_S = 4.5
MIN_SLIP_MPS = 2


@dataclass(frozen=True)
class Fixes:
    """Fresh, valid positions at rising times."""

    time_s: Floats
    latitude: Floats
    longitude: Floats
    planar: bool = False
    from_radians: bool = False

    @classmethod
    def of(cls, time_s: Floats, latitude: Floats, longitude: Floats) -> "Fixes":
        """Leave out missing fixes, the 0, 0 of a receiver with no lock, and repeats."""
        valid = (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180)
        valid &= (latitude != 0) | (longitude != 0)
        fixes = cls(time_s, latitude, longitude)._fresh(valid)
        if not fixes._are_radians():
            return fixes
        north, east = np.degrees(fixes.latitude), _wrapped(np.degrees(fixes.longitude))
        return cls(fixes.time_s, north, east, from_radians=True)

    def _are_radians(self) -> bool:
        """As degrees, radians lie in the sea off West Africa and move no faster than a walk.

        A made-up track that starts from 0, 0 is at sea either way, and stays in degrees.
        """
        north, east = np.abs(self.latitude), np.abs(self.longitude)
        if len(self) < 2 or north.max() > np.pi / 2 or not (north + east).min() > 0.05:
            return False
        some = self.thinned(0.95)
        if east.max() > 2 * np.pi or len(some) < 2:
            return False
        pace = np.hypot(*some.moves_m()) / np.diff(some.time_s)
        return bool(np.degrees(np.quantile(pace, 0.9)) < TOP_SPEED_MPS)

    @classmethod
    def on_plane(cls, time_s: Floats, x_m: Floats, y_m: Floats) -> "Fixes":
        """A simulator's positions, laid out at the equator so that the same sums serve."""
        fixes = cls(time_s, y_m / METRES_PER_DEGREE, x_m / METRES_PER_DEGREE, planar=True)
        return fixes._fresh((np.abs(x_m) < 1e7) & (np.abs(y_m) < 1e7))

    def _fresh(self, valid: Flags) -> "Fixes":
        fixes = self.only(valid)
        fixes = fixes.only(np.append(fixes.time_s[1:] > fixes.time_s[:-1], True)[: len(fixes)])
        north, east = fixes.latitude, fixes.longitude
        return fixes.only(
            np.append(True, (north[1:] != north[:-1]) | (east[1:] != east[:-1]))[: len(fixes)]
        )

    def __len__(self) -> int:
        return len(self.time_s)

    def only(self, keep: Flags) -> "Fixes":
        """Some of the fixes."""
        if keep.all():
            return self
        time, north, east = self.time_s[keep], self.latitude[keep], self.longitude[keep]
        return Fixes(time, north, east, self.planar, self.from_radians)

    def thinned(self, step_s: float) -> "Fixes":
        """The first fix of every ``step_s`` seconds."""
        return self.only(np.diff(np.floor(self.time_s / step_s), prepend=-np.inf) > 0)

    def moves_m(self) -> tuple[Floats, Floats]:
        """Metres east and north from each fix to the next."""
        east = np.diff(self.longitude)
        if not self.planar:
            east = _wrapped(east) * np.cos(np.radians(self.latitude[1:]))
        return east * METRES_PER_DEGREE, np.diff(self.latitude) * METRES_PER_DEGREE

    def without_strays(self) -> "Fixes":
        """Drop the fixes that no car could reach or leave, unless that is how the log moves."""
        leaps = np.hypot(*self.moves_m()) > TOP_SPEED_MPS * np.diff(self.time_s)
        if not 0 < leaps.sum() < len(leaps) / 2:
            return self
        return self.only(~np.pad(leaps[1:] & leaps[:-1], 1))

    def zigzag(self) -> bool:
        """Whether most moves are beyond any car, and go back and forth over the same ground."""
        some = self.only(np.arange(len(self)) < 5000)
        east, north = some.moves_m()
        moved = np.hypot(east, north)
        leaps = moved > TOP_SPEED_MPS * np.diff(some.time_s) + 200
        extent = np.hypot(np.ptp(np.cumsum(east)), np.ptp(np.cumsum(north)))
        return bool(len(moved) > 20 and leaps.mean() > 0.4 and moved.sum() > 8 * extent)

    def on_clock(self, speed: EvenSpeed) -> Floats:
        """1 at the samples that are nearest to a fix, and 0 at those that lie between fixes."""
        found = np.zeros(len(speed.grid_s))
        found.put(np.rint(self.time_s * speed.rate_hz).astype(int), 1, mode="clip")
        return found

    def jumps(self, speed: EvenSpeed) -> Flags:
        """Which moves are far longer than the speed allows."""
        pace = np.nan_to_num(np.interp(self.time_s[1:], speed.grid_s, speed.mps), nan=70)
        return np.hypot(*self.moves_m()) > 3 * (pace + 3) * np.diff(self.time_s) + 20


def _wrapped(degrees: Floats) -> Floats:
    return degrees - 360 * np.rint(degrees / 360)


def frozen(logged: Readings, unit_mps: float, fixes: Fixes) -> Flags:
    """Which speeds only repeat, or read 0, while the car moves with no fresh fix."""
    took = np.diff(fixes.time_s)
    lost = np.flatnonzero(took > MIN_OUTAGE_S)
    if len(lost):
        lost = lost[took[lost] > 3 * np.median(took)]
    starts = np.searchsorted(logged.time_s, fixes.time_s[lost] + 1e-6)
    stops = np.searchsorted(logged.time_s, fixes.time_s[lost + 1] - 1e-6)
    inside = stops - starts >= 3
    lost, starts, stops = lost[inside], starts[inside], stops[inside]
    if not len(lost):
        return np.zeros(len(logged), dtype=bool)
    # The speed may outlive the fix by a row or two: take the run that the outage ends with.
    changes = np.flatnonzero(np.diff(logged.values, prepend=np.inf))
    began = np.maximum(changes[np.searchsorted(changes, stops - 1, "right") - 1], starts)
    whole = logged.time_s[began] - logged.time_s[starts] <= 0.25 * took[lost]
    pace = np.hypot(*fixes.moves_m())[lost] / took[lost]
    moving = np.maximum(logged.values[began] * unit_mps, pace) > 2
    # A vehicle's own speed comes in whole numbers, and may really be steady through a tunnel.
    held = logged.values[began]
    caught_up = np.abs(logged.values[np.minimum(stops, len(logged) - 1)] - held) * unit_mps > 2
    stale = whole & moving & (caught_up | (held % 1 != 0))
    return within(began[stale], stops[stale], len(logged))


def speed_between(fixes: Fixes, row_times_s: Floats) -> tuple[Readings, float]:
    """Distance over time from fix to fix, in m/s, and the span in seconds that it is taken over.

    Position noise of σ metres makes an acceleration noise of σ√6/T² over spans of T, so noisy
    fixes take longer spans. A long wait for a fresh fix is standing if it led nowhere, else a gap.
    """
    fixes = fixes.thinned(0.95).without_strays()
    took = np.diff(fixes.time_s)
    step = float(np.median(took)) if len(took) else 1.0
    pace = np.hypot(*fixes.moves_m()) / took
    even = np.abs(took - step) < 0.3 * step
    jitter = np.abs(np.diff(pace, 2))[even[2:] & even[1:-1] & even[:-2] & (pace[1:-1] > 2)]
    noise_m = 1.48 * np.median(jitter) * step / np.sqrt(20) if len(jitter) > 5 else 0
    span = float(np.sqrt(noise_m * np.sqrt(6) / MAX_SPEED_NOISE_MPS2))
    if span > 1.1 * step and step < 4:
        step *= np.ceil(min(span, 8) / step)
        fixes = fixes.only(np.diff(np.floor(fixes.time_s / step + 0.25), prepend=-np.inf) > 0)
        took = np.diff(fixes.time_s)
        pace = np.hypot(*fixes.moves_m()) / took
    pace = _without_slips(pace, took)
    time = fixes.time_s[1:] - took / 2
    waited = took > max(MIN_OUTAGE_S, 3 * step)
    move = np.searchsorted(fixes.time_s, row_times_s)
    repeats = np.bincount(move, minlength=len(fixes) + 1)[1:-1] > 3
    standing = np.concatenate([[False], waited & repeats & (pace <= 1), [False]])[move]
    pace[waited & repeats] = np.nan
    rests = row_times_s[standing & (row_times_s < fixes.time_s[np.minimum(move, len(fixes) - 1)])]
    order = np.argsort(time := np.append(time, rests), kind="stable")
    readings = Readings.of(time[order], np.append(pace, np.zeros(len(rests)))[order])
    # Receivers skip fixes while little changes. The mean speed over such a step is still true.
    return replace(readings, bridge_s=MAX_BRIDGE_S if (waited & repeats).any() else 60), step


def _without_slips(pace: Floats, took_s: Floats) -> Floats:
    """Correct the moves that really took a second more or less than their times say.

    A logger that stamps the receiver's latest fix now and then catches the same one, or skips one.
    """
    usual = pl.Series(pace).rolling_median(5, center=True, min_samples=1).to_numpy()
    slip = took_s * (pace / np.maximum(usual, MIN_SLIP_MPS) - 1)
    slipped = (np.abs(np.abs(slip) - 1) < 0.3) & (usual > MIN_SLIP_MPS)
    slipped &= (took_s <= MAX_BRIDGE_S) & (took_s + slip > 0.5)
    return pace * took_s / np.where(slipped, np.maximum(took_s + np.sign(slip), 0.5), took_s)


def headings_of(fixes: Fixes, speed: EvenSpeed) -> Readings:
    """The direction of travel, from moves of about a second that agree with the speed."""
    fixes = fixes.thinned(0.95)
    east, north = fixes.moves_m()
    took = np.diff(fixes.time_s)
    time = fixes.time_s[1:] - took / 2
    expected = np.interp(time, speed.grid_s, speed.mps) * took
    moved = np.hypot(east, north)
    agrees = (moved > 0.6 * expected) & (moved < 1.5 * expected)
    return Readings.of(time, np.where(agrees, np.degrees(np.arctan2(east, north)), np.nan))


def lateral_from(headings: Readings, speed: EvenSpeed) -> Floats | str:
    """Speed times the rate of turn, positive to the left; or the cause why it cannot be known."""
    headings = headings.only(np.diff(np.floor(headings.time_s / 0.95), prepend=-np.inf) > 0)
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
