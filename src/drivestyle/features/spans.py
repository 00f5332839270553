"""A coarse log as spans from one reading to a later one, over which the speed's change is known."""

from dataclasses import dataclass, replace

import numpy as np

from drivestyle.filters import bell_sum, bridged, smooth
from drivestyle.trip import Floats, Indices

USUAL_STEP_CONTEXT_S = 30
SHORTEST_SHARE = 0.7
"""Readings closer together than this share of the usual step are joined into one span."""
SHORTEST_MEAN_S = 10
"""Over less time, the few metres by which a position errs look like brisk driving."""


def usual_step_s(step_s: Floats, speed_mps: Floats, interval_s: float) -> Floats:
    """The logger's step around each moment, averaged over the time in which the vehicle moves."""
    weight = np.clip(np.nan_to_num(speed_mps), 1e-3, 1) * np.isfinite(step_s)
    sigma = USUAL_STEP_CONTEXT_S / interval_s
    total = bell_sum(weight * np.nan_to_num(step_s, posinf=0), sigma)
    return total / (bell_sum(weight, sigma) + 1e-12)


@dataclass(frozen=True)
class Spans:
    """Spans that follow one another through a trip. One that touches a gap has no acceleration.

    Attributes
    ----------
    edges : ndarray
        The samples at which they begin and end.
    length_s, speed_mps, acceleration_mps2 : ndarray
        For each, its length and its means.
    step_s : ndarray
        The step of a steady logger that would blur the speed as much.
    """

    edges: Indices
    length_s: Floats
    step_s: Floats
    speed_mps: Floats
    acceleration_mps2: Floats

    @classmethod
    def of(cls, speed: Floats, step_s: Floats, usual_s: Floats, rate_hz: int) -> "Spans":
        """Cut an evenly sampled speed at its readings, into spans of about the usual step.

        Many trackers report sooner when something happens. Their short steps would then show only
        brisk driving and their long ones only calm, so the clock chooses the cuts, not the tracker.
        """
        due = np.cumsum(1 / np.maximum(SHORTEST_SHARE * usual_s * rate_hz, 1))
        wanted = np.flatnonzero(np.diff(due.astype(np.intp), prepend=0))
        readings = _readings(speed)
        nearest = readings[np.searchsorted((readings[1:] + readings[:-1]) / 2, wanted)]
        # A reading that changes nothing leaves no trace, and then any place is as good.
        found = np.abs(nearest - wanted) <= step_s[wanted] * rate_hz / 2 + 1
        known = np.isfinite(speed)
        beside_gaps = np.flatnonzero(known & ~(np.roll(known, 1) & np.roll(known, -1)))
        edges = np.unique(
            np.concatenate([[0, len(speed) - 1], beside_gaps, np.where(found, nearest, wanted)])
        )
        length = np.diff(edges) / rate_hz
        whole = _means(known.astype(float), edges) == 1
        return cls(
            edges,
            length,
            np.maximum(length, _means(step_s, edges)),
            (speed[edges[1:]] + speed[edges[:-1]]) / 2,
            np.where(whole, np.diff(speed[edges]) / length, np.nan),
        )

    @classmethod
    def of_means(cls, speed: Floats, step_s: Floats, usual_s: Floats, rate_hz: int) -> "Spans":
        """The same for a speed from positions, each reading of which is a mean over its step.

        That doubles the variance of the blur, as a step √2 times as long would.
        """
        step = np.median(step_s[np.isfinite(speed)])
        if step < 0.95 * SHORTEST_MEAN_S:
            speed = smooth(speed, rate_hz * np.sqrt((SHORTEST_MEAN_S**2 - step**2) / 12))
            usual_s = np.maximum(usual_s, SHORTEST_MEAN_S / SHORTEST_SHARE)
        spans = cls.of(speed, step_s, usual_s, rate_hz)
        return replace(spans, step_s=np.sqrt(2) * spans.step_s)

    def __len__(self) -> int:
        return len(self.length_s)

    def at_ends(self, values: Floats) -> Floats:
        """The mean of a signal's values at each span's two ends."""
        return (values[self.edges[1:]] + values[self.edges[:-1]]) / 2

    def nearest_edges(self) -> Indices:
        """For each sample, the nearest at which a span begins or ends."""
        halves = (self.edges[1:] + self.edges[:-1] + 1) // 2
        return np.repeat(self.edges, np.diff(halves, prepend=0, append=self.edges[-1] + 1))

    def shared_out(self, amounts: np.ndarray, borders: Indices) -> Floats:
        """Spread each span's amount evenly over its samples, and sum between other borders."""
        return np.diff(np.interp(borders, self.edges, np.append(0, np.cumsum(amounts))))


def _readings(speed: Floats) -> Indices:
    """The samples nearest to the logger's readings: the corners of the lines that join them."""
    bend = np.pad(np.abs(np.diff(bridged(speed), 2)), 2)
    here = bend[1:-1]
    corner = (here > 1e-6) & ((here > bend[:-2]) & (here >= bend[2:]))
    corner[[0, -1]] = True
    return np.flatnonzero(corner)


def _means(values: Floats, edges: Indices) -> Floats:
    return np.add.reduceat(values[: edges[-1]], edges[:-1]) / np.diff(edges)
