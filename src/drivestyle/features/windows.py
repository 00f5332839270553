"""A trip at one common bandwidth, cut into 6 s windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drivestyle.features.noise import excess_noise_mps
from drivestyle.features.spans import Spans, usual_step_s
from drivestyle.features.vehicles import vehicle_type
from drivestyle.filters import bridged, row_means, slope, smooth
from drivestyle.trip import KMH, Flags, Floats, Trip

WINDOW_S = 6
RATE_HZ = 2
SAMPLES = WINDOW_S * RATE_HZ
MOVING_MPS = 5 * KMH
LONGEST_FINE_STEP_S = 3.2
"""Up to this step a log is fine: it has the common bandwidth, which trained models rely on."""
COARSEST_MEAN_STEP_S = 25.5
"""Beyond this a brisk town drive looks ordinary, and an ordinary motorway drive brisk."""
COARSEST_SPAN_S = 35
LEAST_COARSE_SHARE = 0.1
"""A log with less of its driving in long steps is a fine one that faltered."""
BANDWIDTH_S = 1.4
SHARPEST_S = 0.5


@dataclass(frozen=True)
class Windows:
    """Signals with one row of samples for each whole window of a trip.

    ``acceleration_mps2`` always comes from the speed, so that a score does not depend on which
    sensors a logger has. A window is ``complete`` if under a third of it lies in gaps, and
    ``hidden`` if it is not and the vehicle seems to have moved in it. ``driven_km`` includes
    what the gaps hide. A window is ``coarse`` if the readings in or around it lie too far apart
    for that bandwidth; a log with many such windows has ``spans``. ``power_w_per_kg`` is that of
    a weak type of vehicle.
    """

    speed_mps: Floats
    acceleration_mps2: Floats
    signals: dict[str, Floats]
    mean_speed_mps: Floats
    step_s: Floats
    complete: Flags
    hidden: Flags
    coarse: Flags
    spans: Spans | None
    driven_km: float
    noise_mps: float
    power_w_per_kg: float | None

    @classmethod
    def of(cls, trip: Trip) -> "Windows":
        """Cut a trip into windows. Up to 6 s at its end belong to none."""
        count = _window_count(trip)

        def cut(values: Floats) -> Floats:
            return values[: count * SAMPLES].reshape(count, SAMPLES)

        speed = at_common_rate(trip.speed_mps, trip)
        step = trip.logged_step_s[:: trip.rate_hz // RATE_HZ]
        acceleration = cut(_acceleration(speed, step))
        signals: dict[str, Floats] = {
            name: cut(at_common_rate(trip.signals[name], trip))
            for name in ("pedal", "lateral_mps2", "speed_limit_mps")
            if name in trip.signals
        }
        complete = np.isfinite(acceleration).sum(axis=1) > 2 * SAMPLES / 3
        mean_speed, likely = row_means(cut(speed)), row_means(cut(bridged(speed)))
        step_s = row_means(cut(np.where(np.isfinite(speed), step, np.nan)))
        coarse, spans, moving = step_s > LONGEST_FINE_STEP_S, None, complete & (likely > MOVING_MPS)
        if (coarse & moving).sum() > LEAST_COARSE_SHARE * moving.sum():
            usual = usual_step_s(step_s, likely, WINDOW_S)
            coarse |= usual > LONGEST_FINE_STEP_S
            by_reading = 1 / np.mean(1 / step_s[coarse & moving])
            if min(by_reading, step_s[moving].mean()) <= COARSEST_MEAN_STEP_S:
                spans = _spans(trip, cut(speed).ravel(), cut(step).ravel(), usual)
        return cls(
            speed_mps=cut(speed),
            acceleration_mps2=acceleration,
            signals=signals,
            mean_speed_mps=mean_speed,
            step_s=step_s,
            complete=complete,
            hidden=~complete & (likely > MOVING_MPS),
            coarse=coarse,
            spans=spans,
            driven_km=float(np.nansum(likely)) * WINDOW_S / 1000,
            noise_mps=excess_noise_mps(trip),
            power_w_per_kg=vehicle_type(trip.vehicle_type).power_w_per_kg,
        )

    def __len__(self) -> int:
        return len(self.speed_mps)

    @property
    def start_s(self) -> Floats:
        """Seconds from the trip's first sample."""
        return np.arange(len(self), dtype=float) * WINDOW_S

    @cached_property
    def moving(self) -> Flags:
        """Whether the mean speed is above 5 km/h."""
        return self.mean_speed_mps > MOVING_MPS

    @cached_property
    def scorable(self) -> Flags:
        """Whether a window shows driving at the common bandwidth."""
        return self.moving & self.complete & ~self.coarse

    @cached_property
    def spanned(self) -> Flags:
        """Whether a window shows driving through ``spans``, which no trained model reads."""
        readable = self.coarse & (self.step_s <= COARSEST_SPAN_S) & (self.spans is not None)
        return self.moving & self.complete & readable


def _spans(trip: Trip, speed: Floats, step_s: Floats, usual_s: Floats) -> Spans:
    cut = Spans.of_means if trip.speed_from_positions else Spans.of
    return cut(speed, step_s, usual_s.repeat(SAMPLES), RATE_HZ)


def per_window(values: Floats, trip: Trip) -> Floats:
    """One of a trip's signals at the trip's own rate, with a row for each whole window."""
    count, samples = _window_count(trip), WINDOW_S * trip.rate_hz
    return values[: count * samples].reshape(count, samples)


def _window_count(trip: Trip) -> int:
    return int(trip.duration_s / WINDOW_S + 1e-9)


def at_common_rate(values: Floats, trip: Trip) -> Floats:
    """One of a trip's signals at 2 Hz, each sample the mean of those around it."""
    stride = trip.rate_hz // RATE_HZ
    if stride == 1:
        return values
    padded = np.pad(values, stride // 2, mode="edge")
    return np.convolve(padded, np.full(stride, 1 / stride), mode="valid")[::stride]


def _acceleration(speed: Floats, step_s: Floats) -> Floats:
    """The speed's slope, blurred equally whatever the logger's step.

    Joining readings h apart by straight lines has already blurred them with variance h^2 / 6,
    so a coarser log gets that much less of our own blur.
    """
    raw = slope(speed, RATE_HZ)
    wide, sharp = smooth(raw, BANDWIDTH_S * RATE_HZ), smooth(raw, SHARPEST_S * RATE_HZ)
    had = np.minimum(step_s, LONGEST_FINE_STEP_S) ** 2 / 6
    return wide + (sharp - wide) * had / (BANDWIDTH_S**2 - SHARPEST_S**2)
