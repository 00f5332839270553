"""A trip's signals besides speed. Each is used only if it agrees with how the vehicle moved."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from drivestyle.logs.clean.agreement import (
    MIN_CORRELATION,
    agreement,
    blurred,
    blurred_acceleration,
)
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.gps import Fixes, headings_of, lateral_from
from drivestyle.logs.clean.imu import along_vehicle
from drivestyle.logs.clean.resample import Readings
from drivestyle.logs.clean.speed import COARSE_RATE_HZ, TOP_SPEED_MPS, EvenSpeed
from drivestyle.logs.clean.timeline import Segment
from drivestyle.logs.columns.table import Column
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.trip import KMH, METRES_PER_DEGREE, Floats

MAX_LOCK_DEG = 1080
MAX_LOCK_RAD = 12
MAX_HEADWAY_S = 90
MAX_SPACING_M = 900

Checked = tuple[Floats, str] | str
"""A signal in SI units and a word on how it was read, or the cause why it cannot be used."""

MIN_PEDAL_CORRELATION = 0.25
CRUISE_CONTROL_MPS = 60 * KMH
MAX_PEDAL_REST = 0.25
BEYOND_ANY_TYRE_MPS2 = 20.0


def as_share(values: Floats, column: Column) -> Floats:
    """A pedal's travel from 0 to 1. With no unit, it is in per cent if it ever passes 1."""
    size = column.unit.size if column.unit else 0.01 if np.fmax.reduce(values) > 1.01 else 1
    share = values * size
    share[(share < -0.05) | (share > 1.05)] = np.nan
    return share


class Controls:
    """Puts one trip's controls on the clock of its speed."""

    def __init__(self, channels: Channels, trip: Segment, speed: EvenSpeed) -> None:
        self._channels, self._trip, self._speed = channels, trip, speed

    def checks(self) -> list[tuple[str, str, Callable[[Column], Checked]]]:
        """Each signal, its name in a trip, and what reads it from a column."""
        return [
            ("steering", "steering_deg", self._steering),
            ("brake", "brake", self._brake),
            ("headway", "headway_s", self._headway),
            ("spacing", "headway_s", self._spacing),
            ("lane", "lane", lambda column: (self._held(column), "")),
            ("lane_offset", "lane_offset_m", self._offset),
        ]

    def _even(self, column: Column) -> Floats:
        return self._channels.readings(column, self._trip).resampled(self._speed.grid_s)

    def _held(self, column: Column) -> Floats:
        return self._channels.held(column, self._trip, self._speed.grid_s)

    def _steering(self, column: Column) -> Checked:
        values = self._even(column) * (column.unit.size if column.unit else 1)
        values[np.abs(values) > MAX_LOCK_DEG] = np.nan
        if (
            column.unit is None
            and not (np.abs(self._channels.numbers(column)) > MAX_LOCK_RAD).any()
        ):
            return "states no unit; give it with --unit steering=deg (or rad)"
        return values, f"in {column.unit.name if column.unit else 'deg'}"

    def _brake(self, column: Column) -> Checked:
        values = self._even(column)
        if column.unit and column.unit.name not in ("%", "fraction"):
            share = values * column.unit.size
        else:
            share = as_share(values, column)
        if np.isfinite(share).sum() <= 0.9 * np.isfinite(values).sum():
            return "is often outside 0 to 100%"
        found = agreement(share, blurred_acceleration(self._speed.mps, self._speed.rate_hz))
        if found and found.correlation > 0.1:
            return "does not follow the driving"
        return np.clip(share, 0, 1), f"in {column.unit.name}" if column.unit else ""

    def _headway(self, column: Column) -> Checked:
        """With no vehicle ahead, simulators write a blank, 0, -1 or a huge number."""
        if column.unit is None:
            return (
                "states no unit; give it with --unit headway=s, or --column spacing=NAME for metres"
            )
        values = self._held(column) * column.unit.size
        return _between(values, MAX_HEADWAY_S), f"in {column.unit.name}"

    def _spacing(self, column: Column) -> Checked:
        metres = self._held(column) * (column.unit.size if column.unit else 1)
        moving = np.where(self._speed.mps > 1, self._speed.mps, np.nan)
        seconds = _between(metres, MAX_SPACING_M) / moving
        return _between(seconds, MAX_HEADWAY_S), "as a distance, over the speed"

    def _offset(self, column: Column) -> Checked:
        unit = column.unit
        return self._even(column) * (unit.size if unit else 1), f"in {unit.name if unit else 'm'}"


def _between(values: Floats, most: float) -> Floats:
    return np.where((values > 0) & (values < most), values, np.nan)


class SignalReader:
    """Puts one trip's other signals on the clock of its speed, and records where they came from."""

    def __init__(self, channels: Channels, trip: Segment, speed: EvenSpeed, speed_unit: Unit):
        self._channels, self._trip, self._speed = channels, trip, speed
        self._speed_unit = speed_unit
        self._record = trip.provenance
        self.columns_used: set[int] = set()
        self._accelerometer_unit: Unit | None = None
        self._accelerometer_misscaled = False
        self._lateral_from_gps: Floats | None = None
        self._lateral_readings: Readings | None = None

    def read(self) -> dict[str, Floats]:
        """The signals that hold up, under their names in :class:`~drivestyle.trip.Trip`."""
        signals = self._positions()
        for signal, name, check in (
            ("acceleration", "acceleration_mps2", self._longitudinal),
            ("lateral_acceleration", "lateral_mps2", self._lateral),
            ("pedal", "pedal", self._pedal),
            ("speed_limit", "speed_limit_mps", self._limit),
            *Controls(self._channels, self._trip, self._speed).checks(),
        ):
            if name not in signals and (values := self._first_sound(signal, check)) is not None:
                signals[name] = values
        if not {"acceleration_mps2", "lateral_mps2"} <= signals.keys():
            signals = self._from_axes(signals.keys()) | signals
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

    def _from_axes(self, known: Collection[str]) -> dict[str, Floats]:
        """The vehicle's accelerations from a sensor that may be mounted any way round."""
        sensor = self._channels.axes("accel", self._trip, self._speed.grid_s)
        if sensor is None:
            return {}
        gravity = self._channels.axes("gravity", self._trip, self._speed.grid_s)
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
        return signals

    def _first_sound(self, signal: str, check: Callable[[Column], Checked]) -> Floats | None:
        for column in self._channels.sources(signal):
            checked = check(column)
            if not isinstance(checked, str):
                self._record.used[signal] = f"{column}, {checked[1]}".removesuffix(", ")
                self.columns_used.add(column.position)
                return checked[0]
            self._record.unused.setdefault(signal, f"{column} {checked}")
        return None

    def _even(self, column: Column) -> Floats:
        return self._channels.readings(column, self._trip).resampled(self._speed.grid_s)

    def _mostly_missing(self, values: Floats) -> bool:
        return np.isfinite(values).sum() <= 0.5 * np.isfinite(self._speed.mps).sum()

    @cached_property
    def _acceleration(self) -> Floats:
        return blurred_acceleration(self._speed.mps, self._speed.rate_hz)

    def _positions(self) -> dict[str, Floats]:
        signals, speed = {}, self._speed
        headings: list[tuple[str, Readings]] = []
        for column in self._channels.sources("heading"):
            found = self._channels.readings(column, self._trip).without_holds()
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
            for signal in () if fixes.planar else ("latitude", "longitude"):
                self._record.used[signal] = str(next(self._channels.sources(signal)))
            headings.append(("the positions", headings_of(fixes, speed)))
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
            some = fixes.thinned(0.95)
            took = np.diff(some.time_s)
            pace = np.interp(some.time_s[1:] - took / 2, speed.grid_s, speed.mps)
            ratios = (np.hypot(*some.moves_m()) / took)[pace > 2] / pace[pace > 2]
            fit = (np.abs(ratios - 1) < 0.1).mean() if len(ratios) else 0
            if fit > (best[0] + 0.02 if best else 0.5):
                best = fit, columns, fixes
            self._record.unused["x"] = f"{columns[0]} is no position in metres that fits the speed"
        if best is None:
            return None
        del self._record.unused["x"]
        self._record.used |= {axis: str(column) for axis, column in zip("xy", best[1], strict=True)}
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

    def _longitudinal(self, column: Column) -> Checked:
        values = self._even(column)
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
        return values, f"in {unit.name}{', sign reversed' if sign < 0 else ''}"

    def _lateral(self, column: Column) -> Checked:
        values = self._even(column)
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
        return _possible(values), f"in {unit.name}"

    def _pedal(self, column: Column) -> Checked:
        values = self._even(column)
        if self._mostly_missing(values):
            return "is mostly missing"
        share = as_share(values, column)
        if self._mostly_missing(share):
            return "is mostly outside 0 to 100%"
        some = slice(None, None, self._speed.rate_hz // COARSE_RATE_HZ)
        speed = self._speed.mps[some]
        acceleration = blurred_acceleration(speed, COARSE_RATE_HZ)
        effort = np.maximum(acceleration + 0.1 + 3e-4 * speed**2, 0) * np.sqrt(speed)
        known = share[np.isfinite(share)]
        low = np.quantile(known, 0.02)
        cruise_control = (share[some] < low + 0.005) & (speed > CRUISE_CONTROL_MPS)
        found = agreement(share[some], np.where(cruise_control & (effort > 0), np.nan, effort))
        if found is None or found.correlation < MIN_PEDAL_CORRELATION:
            return "does not follow the driving"
        # A pedal dwells at rest. If this one is never let go, its low end is only light pressure.
        dwells = (known < low + 0.005).mean() > 0.05
        rest = float(np.clip(low if dwells else known.min(), 0, MAX_PEDAL_REST))
        return np.clip((share - rest) / (1 - rest), 0, 1), f"at rest at {rest:.0%}"

    def _limit(self, column: Column) -> Checked:
        """A limit holds from its row to the next. Blank, 0 and 999 mean that none is known."""
        unit = column.unit or self._speed_unit
        limit = self._channels.held(column, self._trip, self._speed.grid_s) * unit.size
        limit[(limit < 4 * KMH) | (limit > TOP_SPEED_MPS / 2)] = np.nan
        if np.isnan(limit).all():
            return "holds no limit"
        return limit, f"in {unit.name}" + ("" if column.unit else ", as the speed")


def _possible(acceleration: Floats) -> Floats:
    return np.where(np.abs(acceleration) > BEYOND_ANY_TYRE_MPS2, np.nan, acceleration)
