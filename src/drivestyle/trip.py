"""A trip: SI units, one even clock, and what was repaired on the way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from enum import Enum
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drivestyle.errors import UsageError
from drivestyle.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

STYLES = ("cautious", "normal", "aggressive")
KMH = 1 / 3.6
"""One km/h in m/s."""
KM_PER_MILE = 1.609344
METRES_PER_DEGREE = 111_195
MAX_FINE_STEP_S = 3.2
"""Up to this step a log is fine: it shows the driving's detail, and its noise can be measured."""
USUAL_NOISE_MPS = 0.2
"""Rounding and the driving itself give up to this much in a good log."""
MIN_NOISE_SAMPLES = 12
THIRDS_PER_NOISE = 0.6745 * 18**0.5
"""What white noise of deviation 1 adds to the median third difference, beyond the first."""
SENSORS = "motion sensors"
"""The key under which a trip's provenance speaks of an accelerometer's three axes."""
SETTINGS = ("condition", "scene")
"""What a study says of where and how a run was driven."""


def possibly(condition: Any) -> bool:
    """Whether a condition holds, or may: while the scorer is traced for export, no value is known.

    Exported code may branch on a value only through this or :func:`certainly`, and only to skip
    work that would change nothing.
    """
    return condition is not np.False_ and condition is not False


def certainly(condition: Any) -> bool:
    """Whether a condition is known to hold. See :func:`possibly`."""
    return condition is np.True_ or condition is True


@singledispatch
def median(values: Floats) -> Any:
    """As ``np.median`` of known values, which takes three times as long on a trip's few."""
    ordered, count = np.sort(values), len(values)
    return (ordered[(count - 1) // 2] + ordered[count // 2]) / 2 if count else np.float64("nan")


def unix_s(moment: datetime) -> float:
    """Seconds from 1970. A moment with no zone counts as UTC, wherever this runs."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Origin(NamedTuple):
    """The header of the column that a signal was read from, and the unit that it was read in."""

    header: str
    unit: str | None = None


class SetAside(Enum):
    """Why a stretch of a log is not driving, with the words for it."""

    STUCK = "a stuck speed"
    INVALID = "readings marked as invalid"
    TRANSIT = "a train or a plane"
    WALK = "walking pace"
    HANDLING = "handling of the phone"


class Gap(Enum):
    """Why a stretch that has readings has no speed, though it may be driving."""

    DISPUTED = "speed and positions disagree"
    STUCK = "the speed is stuck"


@dataclass
class Provenance:
    """What was read from a log, what was not, and what was changed.

    Attributes
    ----------
    used : dict
        For each signal, a sentence on where it came from.
    unused : dict
        For each signal that the log seems to hold but that cannot be trusted, the cause.
    repairs : list of str
        Each change to the logged values, with its extent.
    origins : dict of Origin
        For each signal or name that one column gave, that column and its unit. Programs read
        this; the other three are for people, and their wording may change.
    headers : mapping
        Every header of the log, with the signal of which it is the first choice, if any.
    """

    used: dict[str, str] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)
    repairs: list[str] = field(default_factory=list)
    origins: dict[str, Origin] = field(default_factory=dict)
    headers: Mapping[str, str | None] = field(default_factory=dict, repr=False, compare=False)

    def copy(self) -> "Provenance":
        """Start one trip's record from what holds for its whole file."""
        return Provenance(
            dict(self.used), dict(self.unused), list(self.repairs), dict(self.origins), self.headers
        )

    def unused_columns(self) -> list[str]:
        """The headers that gave no signal, and were not consulted as a flag or an axis is."""
        read = {origin.header for origin in self.origins.values()}
        settled = {None, *self.origins, *self.unused}
        return [h for h, signal in self.headers.items() if h not in read and signal in settled]

    def read_from(self, signal: str, header: str, unit: str | None = None, how: str = "") -> None:
        """Record the column that a signal was read from. ``how`` ends the sentence on it."""
        self.origins[signal] = Origin(header, unit)
        self.used[signal] = f'column "{header}"{how and ", "}{how}'

    def forget(self, signal: str) -> None:
        """Take back what was recorded of a signal's source."""
        self.origins.pop(signal, None)
        self.used.pop(signal, None)

    def repaired(self, count: int | np.integer, what: str) -> None:
        """Record a repair, if it touched anything."""
        if count:
            self.repairs.append(f"{what}: {count:,}")


@dataclass(frozen=True, repr=False)
class Trip:
    """One drive by one driver in one vehicle. Arrays share the clock and hold NaN in gaps.

    Attributes
    ----------
    name, source, driver, vehicle : str
        Identity. ``driver`` and ``vehicle`` are None where the log does not say.
    start_time : datetime or None
        When the first row was logged, if the log has dates.
    duration_s : float
        From the first row to the last, gaps included.
    rate_hz : int
        Samples a second: 10 where the logger measures that finely, else 2.
    speed_mps : ndarray
    logged_step_s : ndarray
        How far apart the logger's real speed readings are around each sample.
    signals : dict of ndarray
        Those that the log has of :data:`drivestyle.signals.TRIP_SIGNALS`, such as ``pedal`` (0 at
        rest to 1); ``latitude_deg`` and ``longitude_deg``, or a simulator's ``x_m`` and ``y_m``,
        with ``position_fix``, which is 1 where they were measured and 0 where interpolated;
        and, in a trip with no speed, ``accel_x`` to ``accel_z`` (m/s²) and ``gyro_x`` to
        ``gyro_z`` (rad/s) along the sensor's own axes. Three axes of an accelerometer also give
        the level acceleration ``sensed_x_mps2`` and ``sensed_y_mps2``, which are forward and
        sideways where ``sensed_aligned`` is 1; ``sensed_straight`` and ``sensed_handling``, which
        are 1 while a gyroscope shows no turning and while the sensor moves in the vehicle; and
        ``sensed_speed_mps``, the speed without its lag behind them.
        They also give ``sensed_z_mps2``; ``sensed_gravity_out``, which is 1 if the logger took
        gravity out; and, with a gyroscope, ``sensed_yaw_radps``.
        Where they gave ``lateral_mps2``, ``route_lateral_mps2`` is what it is without them.
        The ``legacy_`` signals are for models of formats 1 and 2.
    provenance : Provenance
    others : dict of ndarray
        Every other measured column by its header, in its logged unit, if they were asked for.
    others_read : bool
        Whether they were.
    settings : dict of ndarray
        The ``condition`` and ``scene`` of a study at each sample, as text or None.
    vehicle_type : str or None
        Such as ``van``, where the log or a roster says.
    logged_type : str or None
        What the log itself says, whatever a roster has made of it.
    curve_error_mps : float
        How far the true speed may stray from this one, if the log kept only its corners.
    rounding_mps : float
        The notch of a speed that was logged in whole m/s or coarser; else 0.
    set_aside : dict of ndarray
        The samples that have no speed because they are provably not driving, by cause.
    gaps : dict of ndarray
        The samples that have no speed because their readings cannot be believed, by cause.
    possible_starts : dict of datetime
        Where a log's dates can be spelt in several orders, such as ``dmy`` and ``mdy``: the start
        under each order that this log alone leaves likely.
    legacy_axes : bool
        Whether the ``legacy_`` signals have taken the place of the accelerations.
    reference : str or None
        The digest of a fleet's own reference, if the score is to heed the signals that it added.
    speed_from_positions : bool
        Whether the speed is distance over time between positions, and so a mean over each step.
    fix_step_s : float
        How far apart those positions usually are. Fine ones are averaged over a longer step.
    """

    name: str
    source: str
    driver: str | None
    vehicle: str | None
    start_time: datetime | None
    duration_s: float
    rate_hz: int
    speed_mps: Floats
    logged_step_s: Floats
    signals: dict[str, Floats]
    provenance: Provenance
    others: dict[str, Floats] = field(default_factory=dict)
    settings: dict[str, NDArray[np.object_]] = field(default_factory=dict)
    vehicle_type: str | None = None
    speed_from_positions: bool = False
    fix_step_s: float = 0.0
    curve_error_mps: float = 0.0
    reference: str | None = None
    set_aside: dict[SetAside, Flags] = field(default_factory=dict)
    possible_starts: dict[str, datetime] = field(default_factory=dict)
    gaps: dict[Gap, Flags] = field(default_factory=dict)
    rounding_mps: float = 0.0
    others_read: bool = False
    legacy_axes: bool = False
    logged_type: str | None = None

    def with_legacy_axes(self) -> "Trip":
        """The trip with the accelerations that models of formats 1 and 2 were trained on.

        :meta private:
        """
        signals = dict(self.signals)
        for name in "acceleration_mps2", "lateral_mps2":
            if (values := signals.pop(f"legacy_{name}", None)) is not None:
                del signals[name]
                signals |= {name: values} if np.isfinite(values).any() else {}
        return replace(self, signals=signals, legacy_axes=True)

    def part(self, start_s: float, end_s: float) -> "Trip":
        """The stretch between two times, as a trip of its own."""
        first, last = round(start_s * self.rate_hz), round(end_s * self.rate_hz)
        at, start_s = slice(first, last + 1), first / self.rate_hz
        return replace(
            self,
            start_time=self.start_time and self.start_time + timedelta(seconds=start_s),
            possible_starts={
                order: start + timedelta(seconds=start_s)
                for order, start in self.possible_starts.items()
            },
            duration_s=min(end_s, self.duration_s) - start_s,
            speed_mps=self.speed_mps[at],
            logged_step_s=self.logged_step_s[at],
            signals={name: values[at] for name, values in self.signals.items()},
            others={name: values[at] for name, values in self.others.items()},
            settings={name: values[at] for name, values in self.settings.items()},
            set_aside={cause: flags[at] for cause, flags in self.set_aside.items()},
            gaps={cause: flags[at] for cause, flags in self.gaps.items()},
        )

    @property
    def possible_starts_s(self) -> dict[str, float]:
        """``possible_starts`` in seconds from 1970.

        :meta private:
        """
        return {order: unix_s(start) for order, start in self.possible_starts.items()}

    @property
    def time_s(self) -> Floats:
        """Seconds from the first sample."""
        return np.arange(len(self.speed_mps)) / self.rate_hz

    @cached_property
    def distance_km(self) -> float:
        """Distance driven outside gaps."""
        return np.nansum(self.speed_mps[1:] + self.speed_mps[:-1]).item() / self.rate_hz / 2000

    def distance_share(self, samples: Flags) -> float:
        """The share of the distance that was driven in some of the samples.

        :meta private:
        """
        return float(np.nansum(self.speed_mps[samples]) / (np.nansum(self.speed_mps) + 1e-9))

    @cached_property
    def max_speed_kmh(self) -> float:
        """Top speed, or NaN for a trip with no valid reading."""
        return float(np.fmax.reduce(self.speed_mps)) / KMH

    @cached_property
    def excess_noise_mps(self) -> float:
        """The standard deviation of white noise in the speed, beyond what good logs have.

        Third differences a second apart multiply the noise's variance by 20, and first differences
        by 2. Taking the one from the other cancels the driving, even on a race track.

        :meta private:
        """
        speed = self.speed_mps[:: self.rate_hz]
        third = np.abs(np.diff(speed, 3))
        counted = (speed[3:] > 10 * KMH) & np.isfinite(third)
        counted &= self.logged_step_s[:: self.rate_hz][1:-2] <= MAX_FINE_STEP_S
        if not possibly(enough := np.count_nonzero(counted) >= MIN_NOISE_SAMPLES):
            return 0.0
        rough = counted & (third > USUAL_NOISE_MPS * THIRDS_PER_NOISE)
        if not possibly(2 * np.count_nonzero(rough) >= np.count_nonzero(counted)):
            return 0.0
        first = np.abs(np.diff(speed[2:]))
        excess = median(third[counted]) ** 2 - median(first[counted]) ** 2
        variance = np.maximum(excess / THIRDS_PER_NOISE**2 - USUAL_NOISE_MPS**2, 0)
        return np.where(enough, np.sqrt(variance), 0).item()

    def describe(self) -> dict[str, Any]:
        """The trip's identity, extent and provenance, as plain data."""
        seen = int(np.count_nonzero(known := np.isfinite(self.speed_mps)))
        # A parked tracker sends only a heartbeat, however often it reports on the road.
        driven = moving if (moving := self.speed_mps > 5 * KMH).any() else known
        steps = self.logged_step_s[driven & np.isfinite(self.logged_step_s)]
        return {
            "trip": self.name,
            "source": self.source,
            "driver": self.driver,
            "vehicle": self.vehicle,
            "start_time": self.start_time and self.start_time.isoformat(timespec="seconds"),
            "duration_s": round(self.duration_s, 3),
            "distance_km": round(self.distance_km, 3) if seen else None,
            "max_speed_kmh": round(self.max_speed_kmh, 1) if seen else None,
            "logged_step_s": round(float(median(steps)), 3) if len(steps) else None,
            "gaps_s": (len(known) - seen) / self.rate_hz,
            "used": self.provenance.used,
            "unused": self.provenance.unused,
            "repairs": self.provenance.repairs,
        }

    def plot(self, signal: str = "speed", *, ax: "Axes | None" = None) -> "Axes":
        """Draw a signal against time, with what was set aside shaded. Needs the extra ``plot``.

        Parameters
        ----------
        signal : str, default="speed"
            ``"speed"``, or a key of ``signals`` or ``others``. A trip with no speed shows the size
            of its level acceleration in its place.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from drivestyle.plotting import plot_signal

        known = {"speed": self.speed_mps / KMH} | self.others | self.signals
        if signal not in known:
            raise UsageError(f'This trip has no signal "{signal}". It has: {", ".join(known)}.')
        values, label = known[signal], "km/h" if signal == "speed" else signal
        if signal == "speed" and np.isnan(values).all() and "sensed_x_mps2" in known:
            values = np.hypot(known["sensed_x_mps2"], known["sensed_y_mps2"])
            label = "Level acceleration, m/s²"
        causes = [*self.set_aside.items(), *self.gaps.items()]
        shaded = {cause.value: flags for cause, flags in causes if flags.any()}
        return plot_signal(self.time_s / 60, values, label, shaded, self.name, ax)

    def _summary(self) -> Summary:
        facts, repairs = self.describe(), len(self.provenance.repairs)
        far = "no speed" if facts["distance_km"] is None else f"{self.distance_km:,.1f} km"
        return Summary(
            f"Trip {self.name}: {self.duration_s / 60:,.1f} min, {far}",
            {
                **{key: facts[key] for key in ("source", "driver", "vehicle", "start_time")},
                "top speed": facts["max_speed_kmh"] and f"{self.max_speed_kmh:.0f} km/h",
                "speed logged every": facts["logged_step_s"] and f"{facts['logged_step_s']:g} s",
                "signals": ", ".join([*self.signals, *self.others]),
                "repairs": f"{repairs}, listed in .provenance.repairs" if repairs else None,
            },
        )

    def __repr__(self) -> str:
        return self._summary().line()

    def _repr_html_(self) -> str:
        return self._summary().html()
