"""A trip's signals besides speed. Each is used only if it agrees with how the vehicle moved."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from drivestyle.filters import quantile
from drivestyle.logs.clean.agreement import (
    MIN_CORRELATION,
    agreement,
    blurred,
    blurred_acceleration,
)
from drivestyle.logs.clean.channels import Axes, Channels
from drivestyle.logs.clean.gps import FIX_STEP_S, Fixes, lateral_from, real_bearings
from drivestyle.logs.clean.imu import along_vehicle
from drivestyle.logs.clean.inertial import sensed_signals
from drivestyle.logs.clean.resample import Readings
from drivestyle.logs.clean.speed import COARSE_RATE_HZ, TOP_SPEED_MPS
from drivestyle.logs.clean.speed_source import ChosenSpeed
from drivestyle.logs.columns.table import Column
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.physics import road_load_mps2
from drivestyle.signals import TRIP_SIGNALS
from drivestyle.trip import KMH, METRES_PER_DEGREE, Floats

MAX_LOCK_DEG = 1080
MAX_LOCK_RAD = 12
MAX_HEADWAY_S = 90
MAX_SPACING_M = 900
MIN_PEDAL_CORRELATION = 0.25
CRUISE_CONTROL_MPS = 60 * KMH
MAX_PEDAL_REST = 0.25
BEYOND_ANY_TYRE_MPS2 = 20.0
PER_CENT = Unit("%", 0.01)


class Accepted(NamedTuple):
    """A signal in the unit that trips hold, its logged unit if known, and how it was read."""

    values: Floats
    unit: Unit | None
    how: str


Checked = Accepted | str
"""A signal, or the cause why it cannot be used."""


def _share_unit(values: Floats, column: Column) -> Unit | None:
    """A pedal with no unit is in per cent if it ever passes 1."""
    return column.unit or (PER_CENT if np.fmax.reduce(values) > 1.01 else None)


def _as_share(values: Floats, unit: Unit | None) -> Floats:
    """A pedal's travel from 0 to 1."""
    share = values * _size(unit)
    share[(share < -0.05) | (share > 1.05)] = np.nan
    return share


def _follows_effort(pedal: Floats, speed: Floats, effort: Floats, low: float) -> bool:
    cruise_control = (pedal < low + 0.005) & (speed > CRUISE_CONTROL_MPS)
    found = agreement(pedal, np.where(cruise_control & (effort > 0), np.nan, effort))
    return found is not None and found.correlation >= MIN_PEDAL_CORRELATION


def _size(unit: Unit | None) -> float:
    return unit.size if unit else 1


def _between(values: Floats, most: float) -> Floats:
    return np.where((values > 0) & (values < most), values, np.nan)


class SignalReader:
    """Puts one trip's other signals on the clock of its speed, and records where they came from."""

    def __init__(self, channels: Channels, chosen: ChosenSpeed):
        self._channels, self._trip, self._speed = channels, chosen.trip, chosen.speed
        self._chosen, self._speed_unit = chosen, chosen.unit
        self._record = chosen.trip.provenance
        self.columns_used: set[int] = set()
        self._accelerometer_unit: Unit | None = None
        self._accelerometer_misscaled = False
        self._lateral_from_gps: Floats | None = None
        self._lateral_readings: Readings | None = None

    def read(self) -> dict[str, Floats]:
        """The signals that hold up, under their names in :class:`~drivestyle.trip.Trip`."""
        signals = self._positions()
        # In this order, since the lateral acceleration may take the longitudinal one's unit.
        checks: dict[str, Callable[[Floats, Column], Checked]] = {
            "acceleration": self._longitudinal,
            "lateral_acceleration": self._lateral,
            "pedal": self._pedal,
            "speed_limit": self._limit,
            "steering": self._steering,
            "brake": self._brake,
            "headway": self._headway,
            "spacing": self._spacing,
        }
        checks |= {name: partial(_as_stated, name) for name in TRIP_SIGNALS if name not in checks}
        for signal, check in checks.items():
            key = TRIP_SIGNALS[signal].key
            if key not in signals and (values := self._first_sound(signal, check)) is not None:
                signals[key] = values
        complete = {"acceleration_mps2", "lateral_mps2"} <= signals.keys()
        if not complete and any(self._channels.first(f"accel_{axis}") for axis in "xyz"):
            sensors = self._channels.motion_sensors(self._trip, self._speed.grid_s)
            fitted = self._from_axes(sensors, signals.keys())
            sensed = sensed_signals(self._channels, self._chosen, sensors, self._lateral_from_gps)
            signals |= fitted | sensed | self._from_sensed(sensors, sensed, fitted, signals.keys())
        if "lateral_mps2" not in signals and self._lateral_from_gps is not None:
            signals["lateral_mps2"] = self._lateral_from_gps
        if "lateral_mps2" in signals:
            signals |= self._lateral_step()
        return signals | self._channels.reports.signals(self._trip, self._speed.grid_s)

    def _lateral_step(self) -> dict[str, Floats]:
        """How far apart its readings usually are, where the speed's step would mislead."""
        readings, speed = self._lateral_readings, self._speed
        if readings is None or len(readings) < 2:
            return {}
        own = max(np.median(readings.steps_s), 1)
        # Where both come in the same rows, the speed's step tells more: it is known at each sample.
        speeds = speed.logged_step_s[
            np.searchsorted(speed.grid_s, readings.time_s[:-1], "right") - 1
        ]
        if abs(own - max(np.median(speeds), 1)) < 0.2 * own:
            return {}
        return {"lateral_step_s": np.broadcast_to(float(own), len(speed.grid_s))}

    def _from_axes(
        self, sensors: Mapping[str, Axes | None], known: Collection[str]
    ) -> dict[str, Floats]:
        """The vehicle's accelerations from a sensor that may be mounted any way round."""
        sensor, gravity = sensors["accel"], sensors["gravity"]
        if sensor is None:
            return {}
        gps, rate = self._lateral_from_gps, self._speed.rate_hz
        found = along_vehicle(sensor, gravity, self._acceleration, gps, rate)
        origin = f"{sensor.origin}, turned to the vehicle's axes"
        if isinstance(found, str):
            self._record.unused.setdefault("acceleration", f"{sensor.origin}: {found}")
            return {}
        signals = {}
        for signal, name, values in (
            ("acceleration", "acceleration_mps2", found[0]),
            ("lateral_acceleration", "lateral_mps2", found[1]),
        ):
            if name not in known and not self._mostly_missing(values):
                signals[name], self._record.used[signal] = _possible(values), origin
                self._record.unused.pop(signal, None)
                if name == "lateral_mps2" and (
                    axis := self._channels.first(f"accel_{sensor.names[0]}")
                ):
                    self._lateral_readings = self._channels.readings(axis, self._trip)
                    signals["route_lateral_mps2"] = values * np.nan if gps is None else gps
        return signals

    def _from_sensed(
        self,
        sensors: Mapping[str, Axes | None],
        sensed: Mapping[str, Floats],
        fitted: Mapping[str, Floats],
        known: Collection[str],
    ) -> dict[str, Floats]:
        """The same from three axes fused with the speed. The plain fit stays for older models."""
        if not (sensed and (sensor := sensors["accel"])):
            return {}
        aligned, unknown = sensed["sensed_aligned"] > 0, self._speed.mps * np.nan
        if self._mostly_missing(np.where(aligned, 0, np.nan)):
            return {}
        route = unknown if self._lateral_from_gps is None else self._lateral_from_gps
        signals = {} if "lateral_mps2" in known else {"route_lateral_mps2": route}
        for signal, name, felt, unfelt, before in (
            ("acceleration", "acceleration_mps2", "sensed_x_mps2", self._acceleration, unknown),
            ("lateral_acceleration", "lateral_mps2", "sensed_y_mps2", route, route),
        ):
            if name not in known:
                signals[name] = np.where(aligned, sensed[felt], unfelt)
                signals[f"legacy_{name}"] = fitted.get(name, before)
                self._record.used[signal] = f"{sensor.origin}, turned to the vehicle's axes"
                self._record.unused.pop(signal, None)
        return signals

    def _first_sound(
        self, signal: str, check: Callable[[Floats, Column], Checked]
    ) -> Floats | None:
        channels, grid_s = self._channels, self._speed.grid_s
        for column in channels.sources(signal):
            if TRIP_SIGNALS[signal].held:
                values = channels.held(column, self._trip, grid_s)
            else:
                values = channels.readings(column, self._trip).resampled(grid_s)
            if not isinstance(found := check(values, column), str):
                self._record.read_from(
                    signal, column.header, found.unit and found.unit.name, found.how
                )
                if not TRIP_SIGNALS[signal].among_others:
                    self.columns_used.add(column.position)
                return found.values
            self._record.unused.setdefault(signal, f"{column} {found}")
        return None

    def _mostly_missing(self, values: Floats) -> bool:
        return np.isfinite(values).sum() <= 0.5 * np.isfinite(self._speed.mps).sum()

    @cached_property
    def _acceleration(self) -> Floats:
        return blurred_acceleration(self._speed.mps, self._speed.rate_hz)

    def _positions(self) -> dict[str, Floats]:
        signals, speed = {}, self._speed
        headings: list[tuple[str, Readings]] = []
        for column in self._channels.sources("heading"):
            found = real_bearings(self._channels.readings(column, self._trip)).without_holds()
            size = column.unit.size if column.unit else 1
            if len(found) and (column.unit or found.values.max() > 2 * np.pi):
                headings.append((str(column), Readings.of(found.time_s, found.values * size)))
        if fixes := self._channels.fixes(self._trip) or self._on_plane():
            jumps = fixes.jumps(speed)
            self._record.repaired(jumps.sum(), "jumps in position treated as gaps")
            names = ("y_m", "x_m") if fixes.planar else ("latitude_deg", "longitude_deg")
            for name, degrees in zip(names, (fixes.latitude, fixes.longitude), strict=True):
                if np.ptp(degrees) > 180:
                    degrees = np.unwrap(degrees, period=360)
                track = Readings.of(fixes.time_s, degrees).resampled(speed.grid_s, jumps)
                signals[name] = track * METRES_PER_DEGREE if fixes.planar else track
            signals["position_fix"] = fixes.on_clock(speed)
            for signal in () if fixes.planar else ("latitude", "longitude"):
                self._record.read_from(signal, next(self._channels.sources(signal)).header)
            if path := self._channels.track(fixes, self._trip):
                headings.append(("the positions", path.headings(speed)))
        for origin, heading in headings:
            lateral = lateral_from(heading, speed)
            if not isinstance(lateral, str):
                self._lateral_from_gps, self._lateral_readings = lateral, heading
                self._record.used["lateral_acceleration"] = f"speed and the heading from {origin}"
                self._record.unused.pop("lateral_acceleration", None)
                break
            self._record.unused["lateral_acceleration"] = lateral
        return signals

    def _on_plane(self) -> Fixes | None:
        """The two of x, y and z that move as far as the speed says: a simulator's ground."""
        speed, best = self._speed, None
        for columns, fixes in self._channels.planes(self._trip):
            some = fixes.thinned(FIX_STEP_S)
            took = np.diff(some.time_s)
            pace = np.interp(some.time_s[1:] - took / 2, speed.grid_s, speed.mps)
            ratios = (np.abs(some.moves_m) / took)[pace > 2] / pace[pace > 2]
            fit = (np.abs(ratios - 1) < 0.1).mean() if len(ratios) else 0
            if fit > (best[0] + 0.02 if best else 0.5):
                best = fit, columns, fixes
            self._record.unused["x"] = f"{columns[0]} is no position in metres that fits the speed"
        if best is None:
            return None
        del self._record.unused["x"]
        for axis, column in zip("xy", best[1], strict=True):
            self._record.read_from(axis, column.header)
        return best[2]

    def _scaled(
        self, column: Column, values: Floats, reference: Floats, what: str
    ) -> tuple[Unit, float] | str:
        """The unit and sign under which an acceleration column equals the reference."""
        found = agreement(blurred(values, self._speed.rate_hz), reference)
        if found is None or abs(found.correlation) < MIN_CORRELATION:
            return f"does not follow {what}"
        for unit in [column.unit] if column.unit else units_of("acceleration"):
            if found.fits(unit.size):
                return unit, float(np.sign(found.correlation))
        self._accelerometer_misscaled = True
        return f"is on another scale than {what}: one unit of it is {found.scale:.2g} m/s2"

    def _longitudinal(self, values: Floats, column: Column) -> Checked:
        if self._mostly_missing(values):
            return "is mostly missing"
        found = self._scaled(column, values, self._acceleration, "the change in speed")
        if isinstance(found, str):
            return found
        unit, sign = found
        self._accelerometer_unit = unit
        values = _possible(values * sign * unit.size)
        bias = values - self._acceleration
        values -= np.median(bias[np.isfinite(bias)]) if np.isfinite(bias).any() else 0
        return Accepted(values, unit, f"in {unit.name}{', sign reversed' if sign < 0 else ''}")

    def _lateral(self, values: Floats, column: Column) -> Checked:
        if self._mostly_missing(values):
            return "is mostly missing"
        unit, sign, gps = column.unit or self._accelerometer_unit, 1.0, self._lateral_from_gps
        if gps is not None and np.isfinite(gps).any() and np.nanstd(gps) > 0.3:
            reference = blurred(gps, self._speed.rate_hz)
            found = self._scaled(column, values, reference, "the bends in the route")
            if isinstance(found, str):
                return found
            unit, sign = found
        elif unit is None:
            return "states no unit; give it with --unit lateral_acceleration=m/s2 (or g)"
        elif self._accelerometer_misscaled:
            return "comes from an accelerometer whose scale does not agree with the speed"
        values = values * sign * unit.size
        if np.nanquantile(np.abs(values), 0.99) > BEYOND_ANY_TYRE_MPS2:
            return f"is beyond what tyres can do if it is in {unit.name}"
        standing = values[(self._speed.mps < 0.1) & np.isfinite(values)]
        if len(standing) > 5 * self._speed.rate_hz:
            values -= np.median(standing)
        self._lateral_readings = self._channels.readings(column, self._trip)
        return Accepted(_possible(values), unit, f"in {unit.name}")

    def _pedal(self, values: Floats, column: Column) -> Checked:
        if self._mostly_missing(values):
            return "is mostly missing"
        share = _as_share(values, unit := _share_unit(values, column))
        if self._mostly_missing(share):
            return "is mostly outside 0 to 100%"
        some = slice(None, None, self._speed.rate_hz // COARSE_RATE_HZ)
        speed = self._speed.mps[some]
        acceleration = blurred_acceleration(speed, COARSE_RATE_HZ)
        effort = np.maximum(acceleration + road_load_mps2(speed), 0) * np.sqrt(speed)
        known, views = share, [(share[some], speed, effort)]
        # A few minutes on a hill, or with no lift, show neither that a pedal works nor its rest.
        recall = self._channels.recall
        whole = recall(column, np.array([values[some], speed, effort])) if recall else None
        if whole is not None:
            views.append((_as_share(whole[0], unit), whole[1], whole[2]))
            known = np.append(views[-1][0], np.nanmin(share))
        known = known[np.isfinite(known)]
        low = quantile(known, 0.02)
        if not any(_follows_effort(*view, low) for view in views):
            return "does not follow the driving"
        # A pedal dwells at rest. If this one is never let go, its low end is only light pressure.
        dwells = (known < low + 0.005).mean() > 0.05
        rest = float(np.clip(low if dwells else known.min(), 0, MAX_PEDAL_REST))
        return Accepted(np.clip((share - rest) / (1 - rest), 0, 1), unit, f"at rest at {rest:.0%}")

    def _limit(self, values: Floats, column: Column) -> Checked:
        """A limit holds from its row to the next. Blank, 0 and 999 mean that none is known."""
        unit = column.unit or self._speed_unit
        limit = values * unit.size
        limit[(limit < 4 * KMH) | (limit > TOP_SPEED_MPS / 2)] = np.nan
        if np.isnan(limit).all():
            return "holds no limit"
        return Accepted(limit, unit, f"in {unit.name}" + ("" if column.unit else ", as the speed"))

    def _steering(self, values: Floats, column: Column) -> Checked:
        unit = column.unit
        if unit is None and not (np.abs(self._channels.numbers(column)) > MAX_LOCK_RAD).any():
            return "states no unit; give it with --unit steering=deg (or rad)"
        degrees = values * _size(unit)
        degrees[np.abs(degrees) > MAX_LOCK_DEG] = np.nan
        return Accepted(degrees, unit, f"in {unit.name if unit else 'deg'}")

    def _brake(self, values: Floats, column: Column) -> Checked:
        unit = _share_unit(values, column)
        is_pressure = unit and unit.name not in ("%", "fraction")
        share = values * _size(unit) if is_pressure else _as_share(values, unit)
        if np.isfinite(share).sum() <= 0.9 * np.isfinite(values).sum():
            return "is often outside 0 to 100%"
        found = agreement(share, self._acceleration)
        if found and found.correlation > 0.1:
            return "does not follow the driving"
        return Accepted(np.clip(share, 0, 1), unit, f"in {column.unit.name}" if column.unit else "")

    def _headway(self, values: Floats, column: Column) -> Checked:
        """With no vehicle ahead, simulators write a blank, 0, -1 or a huge number."""
        if (unit := column.unit) is None:
            return (
                "states no unit; give it with --unit headway=s, or --column spacing=NAME for metres"
            )
        return Accepted(_between(values * unit.size, MAX_HEADWAY_S), unit, f"in {unit.name}")

    def _spacing(self, values: Floats, column: Column) -> Checked:
        moving = np.where(self._speed.mps > 1, self._speed.mps, np.nan)
        seconds = _between(values * _size(column.unit), MAX_SPACING_M) / moving
        how = "as a distance, over the speed"
        return Accepted(_between(seconds, MAX_HEADWAY_S), column.unit, how)


def _as_stated(name: str, values: Floats, column: Column) -> Checked:
    """A signal that has no check of its own."""
    signal, unit = TRIP_SIGNALS[name], column.unit
    if not signal.unit:
        return Accepted(values, None, "")
    if not (unit or signal.unit_assumed):
        return f"states no unit; give it with --unit {name}={signal.unit}"
    return Accepted(values * _size(unit), unit, f"in {unit.name if unit else signal.unit}")


def _possible(acceleration: Floats) -> Floats:
    return np.where(np.abs(acceleration) > BEYOND_ANY_TYRE_MPS2, np.nan, acceleration)
