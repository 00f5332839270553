"""A signal's real readings, told apart from the rows that only repeat them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from drivestyle.filters import expanded, quantile, runs, sliding_quantile, within
from drivestyle.trip import Flags, Floats

MAX_BRIDGE_S = 3.5
GAP_IN_STEPS = 3
MIN_LEAPS = 5
HOLD_WINDOW = 21
MAX_HEARTBEAT_S = 35
MIN_HEARTBEATS = 4


def firsts_of_every(time_s: Floats, step_s: float) -> Flags:
    """Flag the first of some rising times in every ``step_s`` seconds."""
    spans = np.floor(time_s / step_s)
    return np.concatenate([np.ones(min(len(spans), 1), dtype=bool), spans[1:] > spans[:-1]])


@dataclass(frozen=True)
class Stretches:
    """Stretches of time in order, none of which overlaps the next."""

    start_s: Floats
    end_s: Floats

    @classmethod
    def none(cls) -> "Stretches":
        """No time at all."""
        return cls(np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.start_s)

    def __or__(self, other: "Stretches") -> "Stretches":
        return self._covered(other, 1) if len(other) else self

    def __and__(self, other: "Stretches") -> "Stretches":
        return self._covered(other, 2)

    def _covered(self, other: "Stretches", depth: int) -> "Stretches":
        time = np.concatenate([self.end_s, other.end_s, self.start_s, other.start_s])
        order = np.argsort(time, kind="stable")
        first, last = runs(np.cumsum(np.where(order < len(time) / 2, -1, 1)) >= depth)
        return Stretches(time[order[first]], time[order[last]])

    def only(self, keep: Flags) -> "Stretches":
        """Some of the stretches."""
        return Stretches(self.start_s[keep], self.end_s[keep])

    def widened(self, by_s: float) -> "Stretches":
        """Each stretch begun earlier and ended later."""
        return Stretches(self.start_s - by_s, self.end_s + by_s)

    @property
    def total_s(self) -> int:
        """Their whole length, to the second."""
        return round((self.end_s - self.start_s).sum())

    def hold(self, time_s: Floats) -> Flags:
        """Which of some rising times lie inside a stretch, its two ends apart."""
        if not len(self):
            return np.zeros(len(time_s), dtype=bool)
        first = np.searchsorted(time_s, self.start_s, "right")
        return within(first, np.maximum(np.searchsorted(time_s, self.end_s), first), len(time_s))

    def overlap_s(self, others: "Stretches", weights: Floats | Flags | float = 1) -> Floats:
        """How much of each of the others these cover, each with its weight."""
        if not len(self):
            return np.zeros(len(others))
        edges = np.column_stack([self.start_s, self.end_s]).ravel()
        so_far = np.append(0, np.cumsum((self.end_s - self.start_s) * weights)).repeat(2)[1:-1]
        return np.interp(others.end_s, edges, so_far) - np.interp(others.start_s, edges, so_far)


@dataclass(frozen=True)
class Readings:
    """Known values at rising times. ``refresh_s`` is how long the logger holds each one.

    Steps of up to ``bridge_s`` are never gaps.
    """

    time_s: Floats
    values: Floats
    refresh_s: Floats
    bridge_s: float = MAX_BRIDGE_S

    @classmethod
    def of(cls, time_s: Floats, values: Floats) -> "Readings":
        """The rows that have a value; of rows with one time, the last."""
        known = np.isfinite(values)
        readings = cls(time_s, values, np.zeros(len(values))).only(known)
        return readings.only(
            np.append(readings.time_s[1:] > readings.time_s[:-1], True)[: len(readings)]
        )

    def __len__(self) -> int:
        return len(self.time_s)

    def only(self, keep: Flags) -> "Readings":
        """Some of the readings."""
        if keep.all():
            return self
        return Readings(self.time_s[keep], self.values[keep], self.refresh_s[keep], self.bridge_s)

    def merged(self, others: "Readings") -> "Readings":
        """These readings and some at other times, with the others' ``bridge_s``."""
        at = np.searchsorted(self.time_s, others.time_s)
        return Readings(
            np.insert(self.time_s, at, others.time_s),
            np.insert(self.values, at, others.values),
            np.insert(self.refresh_s, at, others.refresh_s),
            others.bridge_s,
        )

    @cached_property
    def changes(self) -> Floats:
        """From each reading to the next."""
        return self.values[1:] - self.values[:-1]

    @cached_property
    def steps_s(self) -> Floats:
        """The time that each change between readings really took."""
        steps = self.time_s[1:] - self.time_s[:-1]
        return np.maximum(steps, self.refresh_s[1:], out=steps)

    def without_holds(self) -> "Readings":
        """Drop the rows that repeat a value until the sensor is next asked.

        A fresh value that is merely rounded moves one notch at a time; a held one leaps several.
        So the time between leaps is the refresh period, which may drift during a trip. A value
        that stays for several periods was really measured again, and keeps a reading for each.
        """
        time, values = self.time_s, self.values
        changes = (self.changes != 0).nonzero()[0] + 1
        if not MIN_LEAPS < len(changes) < 0.9 * len(values):
            return self
        sizes = np.abs(self.changes[changes[1:] - 1])
        waits = np.diff(time[changes])
        leaps = sizes > 1.5 * quantile(sizes, 0.05)
        if leaps.sum() < max(MIN_LEAPS, 0.05 * len(leaps)):
            return self
        # A tracker that waits between rows asks the sensor afresh for each.
        at_once = np.diff(changes)[leaps] == 1
        if at_once.mean() > 0.6 and self.heartbeat_s():
            return self
        # So does a steady logger whose leaps nearly all come a row after the last change.
        late = np.flatnonzero(~at_once)
        steady = np.ptp(np.diff(time)) < 1e-9 and len(at_once) > HOLD_WINDOW
        if steady and not (late[5:] - late[:-5] < HOLD_WINDOW).any():
            return self
        period = sliding_quantile(waits[leaps], 0.4, HOLD_WINDOW // 2)
        starts = np.concatenate([[0], changes])
        began = time[starts]
        refresh = np.interp(began, time[changes[1:][leaps]], period)
        lasted = np.diff(began, append=time[-1] + refresh[-1])
        count = np.clip(np.rint(lasted / refresh), 1, np.diff(starts, append=len(time))).astype(int)
        run, nth = expanded(count)
        keep = np.zeros(len(time), dtype=bool)
        wanted = began[run] + nth * (lasted / count)[run]
        keep[np.searchsorted(time, wanted + 1e-6) - 1] = True
        keep[-1] |= values[-1] == 0
        rows = np.flatnonzero(keep)
        refresh = refresh[np.searchsorted(starts, rows, "right") - 1]
        return Readings(time[rows], values[rows], refresh, self.bridge_s)

    def without_blends(self) -> "Readings":
        """Give a row that lies between two held values the nearer one, if the log is full of such.

        An export that averages over each row mixes the old value and the new where one changes.
        """
        first, last = runs(self.changes != 0)
        first, sizes = first[last - first == 2], np.abs(self.changes)
        leap, enough = sizes[first] + sizes[first + 1], sizes.sum() / 3
        if len(first) < MIN_LEAPS or leap.sum() < enough:
            return self
        before, blend, after = (self.values[first + row] for row in range(3))
        between = (blend - before) * (after - blend) > 0
        blended = between & (leap > 4 * quantile(sizes[sizes > 0], 0.05))
        if blended.sum() < MIN_LEAPS or leap[blended].sum() < enough:
            return self
        values = self.values.copy()
        nearer = np.where(np.abs(blend - before) < leap / 2, before, after)
        values[first[between] + 1] = nearer[between]
        return replace(self, values=values)

    def gaps(self) -> Flags:
        """Which steps are too long to bridge. A coarse logger's usual step is not a gap."""
        steps = self.steps_s
        long = np.flatnonzero(steps > self.bridge_s)
        gap = np.zeros(len(steps), dtype=bool)
        # A logger's every step may be long; most often none stands out from the shortest.
        if len(long) and len(long := long[steps[long] > GAP_IN_STEPS * steps.min()]):
            around = np.clip(long[:, None] + np.arange(-5, 6), 0, len(steps) - 1)
            others = np.where(around == long[:, None], quantile(steps, 0.5), steps[around])
            usual = np.sort(others)[:, 5]
            gap[long] = steps[long] > np.maximum(GAP_IN_STEPS * usual, self.heartbeat_s())
        return gap

    def heartbeat_s(self) -> float:
        """The longest step of a tracker that often waits between readings; 0 for any other logger.

        Such a tracker may report in bursts, in turns or when the speed changes. A fine logger that
        drops out now and then has far fewer long steps, and seldom two in a row. Waits at a
        standstill say nothing.
        """
        steps = self.steps_s
        if np.count_nonzero(steps > MAX_BRIDGE_S) < MIN_HEARTBEATS:
            return 0.0
        active = (self.values[1:] != 0) | (self.values[:-1] != 0)
        steps = steps[active & (steps <= MAX_HEARTBEAT_S)]
        long = steps > MAX_BRIDGE_S
        waits = steps[long]
        habitual = len(waits) >= 0.05 * len(steps) or (long[1:] & long[:-1]).sum() >= len(waits) / 2
        if len(waits) < MIN_HEARTBEATS or not habitual or waits.sum() < steps.sum() / 4:
            return 0.0
        return min(GAP_IN_STEPS * quantile(waits, 0.9), MAX_HEARTBEAT_S)

    def resampled(
        self, grid_s: Floats, breaks: Flags | None = None, reach_s: float = 0.5
    ) -> Floats:
        """Values on an even clock: NaN in gaps and in steps flagged as ``breaks``.

        Readings much finer than the clock are averaged over each tick, so noise does not alias.
        The first and the last reading each serve for ``reach_s`` beyond them.
        """
        time, values = self.time_s, self.values
        if not len(time):
            return np.full(len(grid_s), np.nan)
        fine = len(time) > 2 * len(grid_s) > 2
        result = self._averaged(grid_s) if fine else np.interp(grid_s, time, values)
        cut = np.flatnonzero(self.gaps() if breaks is None else self.gaps() | breaks)
        if len(cut):
            starts = grid_s.searchsorted(time[cut], side="right")
            stops = np.maximum(grid_s.searchsorted(time[cut + 1]), starts + 1)
            result[within(starts, np.minimum(stops, len(grid_s)), len(grid_s))] = np.nan
        result[: grid_s.searchsorted(time[0] - reach_s)] = np.nan
        result[grid_s.searchsorted(time[-1] + reach_s, side="right") :] = np.nan
        return result

    def _averaged(self, grid_s: Floats) -> Floats:
        """The mean of the readings nearest to each tick; where there are not two, interpolated."""
        ticks = self.time_s / grid_s[1]
        starts = np.append(0, np.rint(ticks, out=ticks).searchsorted(np.arange(1.0, len(grid_s))))
        count = np.diff(starts, append=len(self))
        means, held, few = np.empty(len(grid_s)), count > 0, count < 2
        means[held] = np.add.reduceat(self.values, starts[held]) / count[held]
        if few.any():
            means[few] = np.interp(grid_s[few], self.time_s, self.values)
        return means
