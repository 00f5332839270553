"""The path that a car can have driven through some fixes, and its speed along that path."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from drivestyle.filters import bell_sum, expanded, quantile, runs, within
from drivestyle.logs.clean.gps import FIX_STEP_S, Fixes, Vectors
from drivestyle.logs.clean.resample import (
    GAP_IN_STEPS,
    MAX_BRIDGE_S,
    Readings,
    Stretches,
    firsts_of_every,
)
from drivestyle.logs.clean.speed import (
    BRISK_MPS2,
    MAX_GRIP_MPS2,
    SENSOR_NOISE_MPS,
    TOP_SPEED_MPS,
    EvenSpeed,
    abrupt_steps,
)
from drivestyle.trip import Flags, Floats, Indices

MAX_WANDER_M = 30
"""How far the fixes of a standing receiver may lie apart."""
MAX_SPEED_NOISE_MPS2 = 0.2
MAX_WANDER_MPS2 = 0.1
"""The noise that may be left in the accelerations once the fixes are averaged."""
MAX_SPAN_S = 16
MIN_QUIET_SPANS = 5
DEVIATION_PER_QUARTILE = 1.7
"""From the lower quartile of the sizes of third differences to the deviation of second ones."""
BLUR = 0.25
"""The width of the bell over which noisy fixes are averaged, as a share of their span."""
MAX_MEAN_S = 60
"""Receivers skip fixes while little changes. The mean speed over such a step is still true."""
DRIFT_MOVES = 10
NEIGHBOURS = np.arange(-2, 3)


@dataclass(frozen=True)
class Track:
    """Moves from fix to fix, each of about a second or more.

    A move is ``sound`` if a car can have made it between its neighbours. It is ``blind`` if the
    logger went on writing rows during it, and the receiver gave no fresh fix. It is ``mended``
    if it stands for fixes that wobbled or strayed.
    """

    time_s: Floats
    velocity: Vectors
    sound: Flags
    blind: Flags
    mended: Flags
    step_s: float
    noise_m: float

    @classmethod
    def of(cls, fixes: Fixes, row_times_s: Floats) -> "Track | None":
        """The track through a trip's fixes; None if they span no second."""
        apart_s = max(_quiet_span_s(fixes.rounding_m / np.sqrt(12)), FIX_STEP_S)
        if len(some := fixes.thinned(apart_s)) < 2:
            return None
        time, moves = some.time_s, some.moves_m
        step = float(np.median(np.diff(time)))
        time, moves = _with_standstills(time, some.left_s, moves, step)
        logged, moves = moves, _without_wobble(np.diff(time), moves)
        mended = moves != logged
        noise = _noise_m(np.diff(time), moves, step)
        off, allowed = _surprise(np.diff(time), moves, noise)
        if len(strays := _strays(np.diff(time), off, allowed)):
            time = np.delete(time, strays)
            kept = np.delete(np.arange(len(moves)), strays)
            mended[strays - 1] = True
            moves, mended = np.add.reduceat(moves, kept), mended[kept]
            noise = _noise_m(np.diff(time), moves, step)
            off, allowed = _surprise(np.diff(time), moves, noise)
        took = np.diff(time)
        velocity, blind = moves / took, took > max(MAX_BRIDGE_S, GAP_IN_STEPS * step) + FIX_STEP_S
        at = np.flatnonzero(blind)
        rows = np.searchsorted(row_times_s, time[at + 1]) - np.searchsorted(row_times_s, time[at])
        blind[at] = rows > GAP_IN_STEPS
        # A fix that stops dead in mid-drive has been lost.
        first, stop = runs(velocity == 0)
        lost = (first > 0) & (np.abs(velocity[first - 1]) > 2 * allowed[first - 1])
        blind |= within(first[lost], stop[lost], len(took))
        sound = (np.abs(off) <= allowed) & (np.abs(velocity) < TOP_SPEED_MPS)
        # Fixes that alternate between two places outvote the median, but no tyres could follow.
        skids = np.abs(np.diff(velocity)) > MAX_GRIP_MPS2 * (took[1:] + took[:-1]) / 2 + allowed[1:]
        sound[1:-1] &= ~(skids[1:] & skids[:-1])
        return cls(time, velocity, sound, blind, mended, step, noise)

    @cached_property
    def took_s(self) -> Floats:
        """How long each move lasted."""
        return np.diff(self.time_s)

    def span_starts(self, span_s: float) -> Indices:
        """The first move of each span of about so many seconds."""
        return np.flatnonzero(firsts_of_every(self.time_s[:-1] - self.time_s[0] + 0.25, span_s))

    def speeds(self, min_span_s: float = 0) -> tuple[Readings, Stretches, float]:
        """Distance over time in m/s, where it is unknown, and the span that it is taken over."""
        seen, time, step = self.sound & ~self.blind, self.time_s, self.step_s
        took, velocity = self.took_s * seen, self.velocity
        span = max(self._averaging_s or step, step * np.ceil(min_span_s / step - 0.1))
        starts = self.span_starts(span) if span > step else self._calm_starts()
        if self._averaging_s:
            velocity = self._blurred(span)
        lasted = np.add.reduceat(took, starts)
        known = lasted > 0
        middle = np.add.reduceat(took * (time[1:] - took / 2), starts)[known] / lasted[known]
        pace = np.abs(np.add.reduceat(took * velocity, starts))[known] / lasted[known]
        readings = Readings.of(middle, _keeping_distance(pace, lasted[known]))
        lost_from, lost_to = (time[edges] for edges in runs(~seen))
        long = lost_to - lost_from > max(MAX_BRIDGE_S, 1.5 * step)
        unknown = Stretches(lost_from[long], lost_to[long])
        return replace(readings, bridge_s=MAX_MEAN_S), unknown, float(span)

    @cached_property
    def _averaging_s(self) -> float:
        """The shortest span over which the fixes' errors no longer look like driving; 0 if none.

        White noise gives the least that is needed. An error that drifts needs more.
        """
        step, needed = self.step_s, _quiet_span_s(self.noise_m)
        if step > MAX_BRIDGE_S or max(needed, step) <= 1.1:
            return 0.0
        moves = int(max(np.ceil(min(needed, MAX_SPAN_S) / step - 0.1), 2))
        wander = shown = self._wander_mps2(moves)
        # Errors fade as the span grows, a random walk's most slowly. The rest is a winding road.
        while wander > MAX_WANDER_MPS2 and moves * step < MAX_SPAN_S:
            before, shown = shown, self._wander_mps2(moves + 1)
            if shown > before:
                break
            wander, moves = min(wander * (moves / (moves + 1)) ** 1.5, shown), moves + 1
        return moves * step

    def _blurred(self, span_s: float) -> Vectors:
        """The fixes around each end of a span, taken together, lie nearer the truth than one."""
        short = self.took_s * (self.sound & ~self.blind & (self.took_s <= MAX_BRIDGE_S))
        sigma = BLUR * span_s / self.step_s
        mean = bell_sum(short * self.velocity, sigma) / np.maximum(bell_sum(short, sigma), 1e-9)
        return np.where(short > 0, mean, self.velocity)

    def _wander_mps2(self, moves: int) -> float:
        """The noise in accelerations that are taken over spans of so many moves.

        It is as large across the road as along it, and never stops, while bends and changes of
        speed do. So the calmest quarter of the spans shows it, in the calmer direction.
        """
        places = np.append(0, np.cumsum(self._blurred(moves * self.step_s) * self.took_s))
        took = self.time_s[moves:] - self.time_s[:-moves]
        mean = (places[moves:] - places[:-moves]) / took
        before, now, after = mean[: -2 * moves], mean[moves:-moves], mean[2 * moves :]
        driven = np.abs(now) > 2 * SENSOR_NOISE_MPS
        if np.count_nonzero(driven) < MIN_QUIET_SPANS * moves:
            return 0.0
        bend = (before - 2 * now + after)[driven] * np.exp(-1j * np.angle(now[driven]))
        calmest = min(quantile(np.abs(part), 0.25) for part in (bend.real, bend.imag))
        return calmest * DEVIATION_PER_QUARTILE / (moves * self.step_s)

    def _calm_starts(self) -> Indices:
        """Every move, but only every other around a flaw, which must not pass for an event."""
        every = np.arange(len(self.sound))
        if self.step_s > MAX_BRIDGE_S / 2:
            return every
        pace = Readings.of(self.time_s[1:] - self.took_s / 2, np.abs(self.velocity))
        rate = np.diff(pace.values) / pace.steps_s
        flawed = ~self.sound | self.mended | (self.took_s > 1.5 * self.step_s)
        flawed[1:] |= abrupt_steps(pace)
        flawed[1:-1] |= (rate[1:] * rate[:-1] < 0) & (np.abs(np.diff(rate)) > 2 * BRISK_MPS2)
        near = np.convolve(flawed, np.ones(len(NEIGHBOURS) + 2))[3:-3] > 0
        long = self.took_s > MAX_BRIDGE_S
        return every[~near | (every % 2 == 0) | long | np.roll(long, 1)]

    def headings(self, speed: EvenSpeed) -> Readings:
        """The direction of travel in degrees, from the sound moves that agree with the speed."""
        time = self.time_s[1:] - self.took_s / 2
        pace, expected = np.abs(self.velocity), np.interp(time, speed.grid_s, speed.mps)
        agrees = self.sound & (pace > 0.6 * expected) & (pace < 1.5 * expected)
        degrees = np.degrees(np.arctan2(self.velocity.real, self.velocity.imag))
        return Readings.of(time, np.where(agrees, degrees, np.nan))


def _quiet_span_s(noise_m: float) -> float:
    """Position noise of σ metres makes an acceleration noise of σ√6/T² over spans of T."""
    return float(np.sqrt(noise_m * np.sqrt(6) / MAX_SPEED_NOISE_MPS2))


def _noise_m(took: Floats, moves: Vectors, step_s: float) -> float:
    """The standard deviation of the fixes. Over long steps it cannot be told from the driving."""
    pace, even = np.abs(moves) / took, np.abs(took - step_s) < 0.3 * step_s
    counted = even[2:] & even[1:-1] & even[:-2] & (pace[1:-1] > SENSOR_NOISE_MPS)
    if step_s > MAX_BRIDGE_S or counted.sum() <= len(NEIGHBOURS):
        return 0.0
    return float(1.48 * np.median(np.abs(np.diff(pace, 2))[counted]) * step_s / np.sqrt(20))


def _with_standstills(
    time: Floats, left_s: Floats, moves: Vectors, step_s: float
) -> tuple[Floats, Vectors]:
    """A repeated fix is a standstill, if a car can then get to the next one. Else it is stale."""
    at = np.flatnonzero(left_s - time >= FIX_STEP_S * step_s)
    following, moved = np.append(time[1:], np.inf)[at], np.abs(np.append(moves, 0)[at])
    until = np.minimum(left_s[at], following - FIX_STEP_S * step_s)
    reach = BRISK_MPS2 * (following - until) ** 2 / 2
    stood = moved <= np.maximum(reach, np.minimum(until - time[at], MAX_WANDER_M))
    counts = np.maximum(np.rint((until - time[at]) / step_s), 0).astype(np.intp) * stood
    if not counts.any():
        return time, moves
    stop, nth = expanded(counts)
    rows = at[stop]
    added = time[rows] + (nth + 1) * ((until - time[at]) / np.maximum(counts, 1))[stop]
    return np.insert(time, rows + 1, added), np.insert(moves, rows, 0)


def _around(at: Indices, count: int) -> Indices:
    """Each index with its neighbours, which are mirrored at the ends."""
    return np.clip(count - 1 - np.abs(count - 1 - np.abs(at[:, None] + NEIGHBOURS)), 0, None)


def _without_wobble(took: Floats, moves: Vectors) -> Vectors:
    """Only a standing car's fixes turn back again and again. Their mean move is all that counts."""
    turned = np.append((moves[1:] * moves[:-1].conj()).real < 0, False)
    if np.count_nonzero(turned) < 2:
        return moves
    at = np.flatnonzero(np.convolve(turned, np.ones(len(NEIGHBOURS)))[2:-2] >= 2)
    around = _around(at, len(moves))
    net = moves[around].sum(axis=1)
    mean = net / took[around].sum(axis=1)
    mean[np.abs(mean) < SENSOR_NOISE_MPS] = 0
    mended = moves.copy()
    mended[at] = np.where(np.abs(net) < MAX_WANDER_M, mean * took[at], moves[at])
    # A slower drift turns back less often, and shows only over a longer time.
    places, turns = (np.append(0, np.cumsum(each)) for each in (moves, turned))
    now = np.arange(len(moves))
    past, future = np.maximum(now - DRIFT_MOVES, 0), np.minimum(now + DRIFT_MOVES, len(moves))
    reach = np.maximum(np.abs(places[now] - places[past]), np.abs(places[future] - places[now]))
    mended[(reach < MAX_WANDER_M / 2) & (turns[future] - turns[past] > DRIFT_MOVES / 2)] = 0
    return mended


def _surprise(took: Floats, moves: Vectors, noise_m: float) -> tuple[Vectors, Floats]:
    """How far each move's velocity lies from the median around it, and how far a car's may.

    Braking, however hard, runs through its own median. A fix that lags or leaps does not.
    """
    velocity, beside = moves / took, np.concatenate([[0], took, [0]])
    longest = np.maximum(took, np.maximum(beside[:-2], beside[2:]))
    allowed = BRISK_MPS2 * longest * 0.75 + 1 + 7 * noise_m / took
    change = np.concatenate([[0], np.abs(np.diff(velocity)), [0]])
    off = np.zeros(len(took), dtype=complex)
    if not len(at := np.flatnonzero(np.maximum(change[1:], change[:-1]) > allowed / 2)):
        return off, allowed
    around = velocity[_around(at, len(took))]
    middle = len(NEIGHBOURS) // 2
    usual = np.sort(around.real)[:, middle] + 1j * np.sort(around.imag)[:, middle]
    off[at] = velocity[at] - usual
    return off, allowed


def _strays(took: Floats, off: Vectors, allowed: Floats) -> Indices:
    """The fixes that lie off the path: the move away from each undoes the move to it."""
    at = np.flatnonzero((off[1:] != 0) & (off[:-1] != 0))
    there, back = off[at] * took[at], off[at + 1] * took[at + 1]
    undone = np.abs(there + back) < np.abs(there - back) / 2
    return at[undone & (np.abs(off[at] - off[at + 1]) > allowed[at])] + 1


def _keeping_distance(pace: Floats, took: Floats) -> Floats:
    """Speeds at the middles of long moves, such that the lines between them cover those moves."""
    if len(pace) < 2 or not (long := took > MAX_MEAN_S / 4).any():
        return pace
    speed, share = pace, took[1:] / (took[1:] + took[:-1])
    for _ in NEIGHBOURS:
        at_fixes = np.concatenate(
            [speed[:1], share * speed[:-1] + (1 - share) * speed[1:], speed[-1:]]
        )
        covered = speed / 2 + (at_fixes[1:] + at_fixes[:-1]) / 4
        speed = np.where(long, np.clip(speed + pace - covered, 0, TOP_SPEED_MPS), pace)
    return speed
