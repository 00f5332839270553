"""A signal's real readings, told apart from the rows that only repeat them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from drivestyle.filters import within
from drivestyle.trip import Flags, Floats

MAX_BRIDGE_S = 3.5
GAP_IN_STEPS = 3
MIN_LEAPS = 5
MAX_HEARTBEAT_S = 35
MIN_HEARTBEATS = 4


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

    @cached_property
    def steps_s(self) -> Floats:
        """The time that each change between readings really took."""
        return np.maximum(np.diff(self.time_s), self.refresh_s[1:])

    def without_holds(self) -> "Readings":
        """Drop the rows that repeat a value until the sensor is next asked.

        A fresh value that is merely rounded moves one notch at a time; a held one leaps several.
        So the time between leaps is the refresh period, which may drift during a trip. A value
        that stays for several periods was really measured again, and keeps a reading for each.
        """
        time, values = self.time_s, self.values
        changes = np.flatnonzero(np.diff(values)) + 1
        if not MIN_LEAPS < len(changes) < 0.9 * len(values):
            return self
        sizes = np.abs(values[changes] - values[changes - 1])[1:]
        waits = np.diff(time[changes])
        leaps = sizes > 1.5 * np.quantile(sizes, 0.05)
        if leaps.sum() < max(MIN_LEAPS, 0.05 * len(leaps)):
            return self
        # A tracker that waits between rows asks the sensor afresh for each.
        if (np.diff(changes)[leaps] == 1).mean() > 0.6 and self.heartbeat_s():
            return self
        period = pl.Series(waits[leaps]).rolling_quantile(
            0.4, window_size=21, center=True, min_samples=1
        )
        starts = np.concatenate([[0], changes])
        began = time[starts]
        refresh = np.interp(began, time[changes[1:][leaps]], period.to_numpy())
        lasted = np.diff(began, append=time[-1] + refresh[-1])
        count = np.clip(np.rint(lasted / refresh), 1, np.diff(starts, append=len(time))).astype(int)
        run = np.repeat(np.arange(len(starts)), count)
        nth = np.arange(len(run)) - np.repeat(np.cumsum(count) - count, count)
        keep = np.zeros(len(time), dtype=bool)
        wanted = began[run] + nth * (lasted / count)[run]
        keep[np.searchsorted(time, wanted + 1e-6) - 1] = True
        keep[-1] |= values[-1] == 0
        rows = np.flatnonzero(keep)
        refresh = refresh[np.searchsorted(starts, rows, "right") - 1]
        return Readings(time[rows], values[rows], refresh, self.bridge_s)

    def gaps(self) -> Flags:
        """Which steps are too long to bridge. A coarse logger's usual step is not a gap."""
        steps = self.steps_s
        long = np.flatnonzero(steps > self.bridge_s)
        around = np.clip(long[:, None] + np.arange(-5, 6), 0, len(steps) - 1)
        gap = np.zeros(len(steps), dtype=bool)
        if len(long):
            usual = np.median(np.where(around == long[:, None], np.median(steps), steps[around]), 1)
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
        return min(GAP_IN_STEPS * float(np.quantile(waits, 0.9)), MAX_HEARTBEAT_S)

    def resampled(self, grid_s: Floats, breaks: Flags | None = None) -> Floats:
        """Values on an even clock: NaN in gaps and in steps flagged as ``breaks``.

        Readings much finer than the clock are averaged over each tick, so noise does not alias.
        """
        time, values = self.time_s, self.values
        if not len(time):
            return np.full(len(grid_s), np.nan)
        result = np.interp(grid_s, time, values)
        if len(time) > 2 * len(grid_s) > 2:
            tick = np.clip(np.rint(time / grid_s[1]).astype(int), 0, len(grid_s) - 1)
            count = np.bincount(tick, minlength=len(grid_s))
            np.divide(np.bincount(tick, values, len(grid_s)), count, out=result, where=count > 1)
        cut = np.flatnonzero(self.gaps() if breaks is None else self.gaps() | breaks)
        starts = np.searchsorted(grid_s, time[cut], side="right")
        stops = np.maximum(np.searchsorted(grid_s, time[cut + 1]), starts + 1)
        if len(cut):
            result[within(starts, np.minimum(stops, len(grid_s)), len(grid_s))] = np.nan
        result[: np.searchsorted(grid_s, time[0] - 0.5)] = np.nan
        result[np.searchsorted(grid_s, time[-1] + 0.5, side="right") :] = np.nan
        return result
