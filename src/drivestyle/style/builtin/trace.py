"""A trip to the trace that the scorer reads: short gaps bridged, and the pedal on its own scale."""

from dataclasses import replace

import numpy as np

from drivestyle.features.events import COARSEST_STEP_S, Thresholds, speed_limits
from drivestyle.features.windows import MOVING_MPS, RATE_HZ, Windows, at_common_rate, sampled
from drivestyle.filters import bridged, nearest, smooth
from drivestyle.physics import road_load_mps2
from drivestyle.style.builtin.scoring import WEIGHTS, Trace
from drivestyle.style.builtin.settings import SETTINGS
from drivestyle.trip import Flags, Floats, Trip, possibly

MAX_BRIDGED_MPS2 = 5.0
"""A steeper line across a gap is a fault of the log."""
STEP_CONTEXT_S = 8
"""A tracker that hurries when something happens hides less in the waits beside its bursts."""
MAX_AVERAGED_STEP_S = 3.5
"""The reader averages the noise out of finer fixes. In coarser ones it looks like driving."""
MEAN_BLUR = 1.1
"""A mean over a step loses as much as a reading at a step so many times as long."""
DROPPED_PER_CURVE_ERROR = 0.2
"""A curve logger's lines lack as much as white noise of this share of its tolerance would add."""
MIN_PULL_MPS2 = 0.15
"""A slower gain of speed is within the drift of a cruise."""
FLOORED = 0.9
"""The share of its travel from which a pedal asks for all the power."""
END_STOP_BAND, END_STOP_S = 0.02, 3
"""A pedal that stays so close to its highest reading for so long in all is against its stop."""


def trace_of(
    trip: Trip, windows: Windows, thresholds: Thresholds, power_w_per_kg: float | None
) -> Trace:
    """``power_w_per_kg`` is that of a vehicle weaker than those which it is compared with."""
    speed = windows.speed_mps.ravel()
    count, gaps = len(speed), _short_gaps(speed)
    speed = speed if gaps is None else np.where(gaps, windows.bridged_mps, speed)
    step = np.where(
        np.isfinite(windows.speed_mps.ravel()), sampled(trip.logged_step_s, trip)[:count], 1
    )
    if trip.fix_step_s > MAX_AVERAGED_STEP_S and count:
        speed, step = _over_longer_spans(speed, step)
    elif trip.speed_from_positions:
        step = np.where(step > COARSEST_STEP_S, MEAN_BLUR * step, step)
    if possibly((step > 1).any()):
        step = np.minimum(
            step, np.exp(smooth(np.log(np.maximum(step, 1)), STEP_CONTEXT_S * RATE_HZ))
        )
    signals = {name: values.ravel() for name, values in windows.signals.items()}
    if (route := trip.signals.get("route_lateral_mps2")) is not None:
        # A score is the same whether or not the logger has motion sensors.
        signals["lateral_mps2"] = at_common_rate(route, trip)[:count]
    headway = trip.signals.get("headway_s")
    pedal, flat_out = _pedal(windows, power_w_per_kg)
    trace = Trace(
        speed_mps=speed,
        bridged=gaps,
        step_s=step if possibly((step > 1).any()) else None,
        limit_mps=speed_limits(trip, thresholds)[:count],
        lateral_mps2=signals.get("lateral_mps2"),
        headway_s=None if headway is None else sampled(headway, trip)[:count],
        pedal=pedal,
        flat_out=flat_out,
        dropped_mps=DROPPED_PER_CURVE_ERROR * trip.curve_error_mps,
        begun=windows.begun,
    )
    return _with_reference(trace, trip) if trip.reference else trace


def _with_reference(trace: Trace, trip: Trip) -> Trace:
    """Add what a fleet's reference says. The pace of others counts only where no limit is known."""
    own = {name: sampled(v, trip)[: len(trace.speed_mps)] for name, v in trip.signals.items()}
    pace, stated = own.get("relative_pace"), np.isfinite(own.get("speed_limit_mps", np.nan))
    return replace(
        trace,
        factors={m: own[f"{m}_factor"] for m in (*WEIGHTS, "pedal") if f"{m}_factor" in own},
        pace=None if pace is None else np.where(stated, np.nan, pace),
        hard_braking=own.get("harsh_braking_share"),
        hard_cornering=own.get("harsh_cornering_share"),
    )


def _over_longer_spans(speed: Floats, step_s: Floats) -> tuple[Floats, Floats]:
    """A coarse speed from positions, as the readings of a tracker that is as blurred."""
    usual = float(np.median(step_s[speed > MOVING_MPS].tolist() or [1]))
    if usual < 0.9 * SETTINGS.min_mean_s:
        blurred = smooth(speed, RATE_HZ * np.sqrt((SETTINGS.min_mean_s**2 - usual**2) / 12))
        samples = np.arange(len(speed))
        readings = samples[:: int(SETTINGS.min_mean_s * RATE_HZ)]
        lines = np.interp(samples, readings, bridged(blurred)[readings])
        speed = np.where(np.isnan(speed), np.nan, lines)
    return speed, MEAN_BLUR * np.maximum(step_s, SETTINGS.min_mean_s)


def _short_gaps(speed: Floats) -> Flags | None:
    if not possibly(np.isnan(speed).any()):
        return None
    before, after = nearest(known := np.isfinite(speed))
    lasted_s = (after - before) / RATE_HZ
    plausible = np.abs(speed[after] - speed[before]) <= MAX_BRIDGED_MPS2 * lasted_s
    return ~known & plausible & (lasted_s <= SETTINGS.max_span_s)


def _pedal(windows: Windows, power_w_per_kg: float | None) -> tuple[Floats | None, Flags | None]:
    """The pedal as a share of its travel, and where the engine had no more to give.

    The same driving takes more pedal in a weak type of vehicle, so there only flat out counts.
    """
    logged = windows.signals.get("pedal")
    if logged is None and not power_w_per_kg:
        return None, None
    speed, acceleration = windows.speed_mps.ravel(), windows.acceleration_mps2.ravel()
    power = speed * (acceleration + road_load_mps2(speed))
    if logged is not None:
        pedal = np.minimum(logged.ravel() / _travel(logged.ravel()), 1)
        if not power_w_per_kg:
            return pedal, (pedal >= FLOORED) & (power < SETTINGS.weak_w_per_kg)
    full_power = SETTINGS.full_power_share * (power_w_per_kg or 0)
    flat_out = (power >= full_power) & (acceleration > MIN_PULL_MPS2)
    if logged is not None:
        flat_out = np.where(np.isnan(pedal).all(), flat_out, pedal >= FLOORED)
    return np.where(flat_out, 1, np.nan), flat_out


def _travel(pedal: Floats) -> Floats:
    top = np.fmax.reduce(pedal, initial=0)
    stays = np.count_nonzero(pedal > top - END_STOP_BAND) >= END_STOP_S * RATE_HZ
    return np.maximum(top, SETTINGS.usual_travel * ~(stays & (top >= SETTINGS.min_travel)))
