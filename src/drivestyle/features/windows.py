"""A trip at one common bandwidth, cut into 6 s windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drivestyle.filters import bell_sum, bridged, row_means, slope, smooth
from drivestyle.trip import KMH, MAX_FINE_STEP_S, Flags, Floats, Trip, possibly

WINDOW_S = 6
RATE_HZ = 2
SAMPLES = WINDOW_S * RATE_HZ
MOVING_MPS = 5 * KMH
USUAL_STEP_CONTEXT_S = 30
MIN_COARSE_SHARE = 0.1
"""A log with less of its driving in long steps is a fine one that faltered."""
BANDWIDTH_S = 1.4
SHARPEST_S = 0.5


@dataclass(frozen=True)
class Windows:
    """Signals with one row of samples for each whole window of a trip.

    A window is ``complete`` if under a third of it lies in gaps, and ``hidden`` if it is not and
    the vehicle seems to have moved in it. ``driven_km`` includes what the gaps hide. A window is
    ``coarse`` if the readings in or around it lie too far apart for that bandwidth. An exported
    scorer pads a young trip to a fixed length, and ``begun`` then flags the windows after the
    padding. ``slope_mps2`` and ``logged_step_s`` are not cut into rows.
    """

    speed_mps: Floats
    slope_mps2: Floats
    logged_step_s: Floats
    signals: dict[str, Floats]
    mean_speed_mps: Floats
    step_s: Floats
    complete: Flags
    hidden: Flags
    coarse: Flags
    driven_km: float
    noise_mps: float
    begun: Flags | None = None

    @classmethod
    def of(cls, trip: Trip, begun: Flags | None = None) -> "Windows":
        """Cut a trip into windows. Up to 6 s at its end belong to none."""
        count = window_count(trip.duration_s)

        def cut(values: Floats) -> Floats:
            return values[: count * SAMPLES].reshape(count, SAMPLES)

        speed = at_common_rate(trip.speed_mps, trip)
        step = sampled(trip.logged_step_s, trip)
        raw = slope(speed, RATE_HZ)
        signals: dict[str, Floats] = {
            name: cut(at_common_rate(trip.signals[name], trip))
            for name in ("pedal", "lateral_mps2", "speed_limit_mps")
            if name in trip.signals
        }
        complete = np.isfinite(cut(raw)).sum(axis=1) > 2 * SAMPLES / 3
        mean_speed = row_means(cut(speed))
        driven = at_common_rate(driven_speed(trip), trip) if trip.set_aside else speed
        likely = mean_speed if (whole := bridged(driven)) is speed else row_means(cut(whole))
        likely = likely if begun is None else np.where(begun, likely, np.nan)
        step_s = row_means(cut(np.where(np.isfinite(speed), step, np.nan)))
        coarse, moving = step_s > MAX_FINE_STEP_S, complete & (likely > MOVING_MPS)
        if possibly(often := (coarse & moving).sum() > MIN_COARSE_SHARE * moving.sum()):
            coarse |= often & (_usual_step_s(step_s, likely) > MAX_FINE_STEP_S)
        return cls(
            speed_mps=cut(speed),
            slope_mps2=raw,
            logged_step_s=step,
            signals=signals,
            mean_speed_mps=mean_speed,
            step_s=step_s,
            complete=complete,
            hidden=~complete & (likely > MOVING_MPS),
            coarse=coarse,
            driven_km=np.nansum(likely).item() * WINDOW_S / 1000,
            noise_mps=trip.excess_noise_mps,
            begun=begun,
        )

    def __len__(self) -> int:
        return len(self.speed_mps)

    @property
    def start_s(self) -> Floats:
        """Seconds from the trip's first sample."""
        return np.arange(len(self), dtype=float) * WINDOW_S

    @cached_property
    def acceleration_mps2(self) -> Floats:
        """The speed's slope, blurred equally whatever the logger's step.

        It always comes from the speed, so that a score does not depend on which sensors a logger
        has. Joining readings h apart by straight lines has already blurred them with variance
        h^2 / 6, so a coarser log gets that much less of our own blur.
        """
        wide, sharp = (smooth(self.slope_mps2, s * RATE_HZ) for s in (BANDWIDTH_S, SHARPEST_S))
        had = np.minimum(self.logged_step_s, MAX_FINE_STEP_S) ** 2 / 6
        blurred = wide + (sharp - wide) * had / (BANDWIDTH_S**2 - SHARPEST_S**2)
        return blurred[: len(self) * SAMPLES].reshape(len(self), SAMPLES)

    @cached_property
    def bridged_mps(self) -> Floats:
        """The speed in one row, with straight lines across its gaps."""
        return bridged(self.speed_mps.ravel())

    @cached_property
    def moving(self) -> Flags:
        """Whether the mean speed is above 5 km/h."""
        return self.mean_speed_mps > MOVING_MPS

    @cached_property
    def scorable(self) -> Flags:
        """Whether a window shows driving at the common bandwidth."""
        return self.moving & self.complete & ~self.coarse


def _usual_step_s(step_s: Floats, speed_mps: Floats) -> Floats:
    """The logger's step around each window, averaged over the time in which the vehicle moves."""
    weight = np.clip(np.nan_to_num(speed_mps), 1e-3, 1) * np.isfinite(step_s)
    sigma = USUAL_STEP_CONTEXT_S / WINDOW_S
    total = bell_sum(weight * np.nan_to_num(step_s, posinf=0), sigma)
    return total / (bell_sum(weight, sigma) + 1e-12)


def driven_speed(trip: Trip) -> Floats:
    """The speed with 0 for what is set aside, and a gap on each side: it hides no driving."""
    speed = trip.speed_mps
    for flags in trip.set_aside.values():
        inner = flags & np.append(flags[1:], True) & np.append(True, flags[:-1])
        speed = np.where(inner, 0, speed)
    return speed


def sampled(values: Floats, trip: Trip) -> Floats:
    """One of a trip's signals at 2 Hz with no smoothing, for values that go in steps."""
    return values[:: trip.rate_hz // RATE_HZ]


def per_window(values: Floats, trip: Trip) -> Floats:
    """One of a trip's signals at the trip's own rate, with a row for each whole window."""
    count, samples = window_count(trip.duration_s), WINDOW_S * trip.rate_hz
    return values[: count * samples].reshape(count, samples)


def window_count(duration_s: float) -> int:
    """How many whole windows a trip has."""
    return int(duration_s / WINDOW_S + 1e-9)


def at_common_rate(values: Floats, trip: Trip) -> Floats:
    """One of a trip's signals at 2 Hz, each sample the mean of those around it."""
    stride = trip.rate_hz // RATE_HZ
    if stride == 1:
        return values
    padded = np.pad(values, stride // 2, mode="edge")
    return np.convolve(padded, np.full(stride, 1 / stride), mode="valid")[::stride]
