"""The vehicle's motion, from its logged speed and its positions held against each other.

The track is cut into spans of a few seconds. Where the two agree on the distance of each, the
logged speed stands as it is. Where they do not, the one that no car can have made gives way:

- a speed that keeps a steady ratio of two units to the track is converted;
- a speed that stays put while the track says otherwise is missing;
- a track that leaps or stays put says nothing;
- if both look like driving, neither is believed, and the stretch is a gap.

Last, the track fills the gaps in the speed wherever it is sound.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from drivestyle.filters import runs, sliding_quantile
from drivestyle.logs.clean.resample import Readings, Stretches
from drivestyle.logs.clean.speed import (
    BRISK_MPS2,
    SENSOR_NOISE_MPS,
    EvenSpeed,
    abrupt_steps,
    mixed_vehicles,
    on_even_clock,
    real_readings,
    within_range,
    without_codes,
)
from drivestyle.logs.clean.timeline import Segment
from drivestyle.logs.clean.track import MAX_WANDER_M, Track
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.trip import KMH, Flags, Floats, Gap, Provenance

SPAN_S = 5
MIN_SPANS = 4
"""So many spans in a row make a stretch. Fewer may be a bend, or a bad patch of reception."""
MAX_LAG_S = 3
"""By how much a receiver's positions may trail the vehicle's own speed."""
MAX_SCALE_ERROR = 0.25
"""How far a speedometer and the way between fixes may differ with no fault in either."""
MAX_UNIT_ERROR = 0.08
CUT_PER_S = 0.003
"""The share of the road that a straight line between two fixes may miss, a second of its span."""
UNSEEN_MPS2 = 0.25
"""By how much the mean speed between two readings may differ from theirs, a second of the step."""
METRES_A_SECOND = Unit("m/s", 1.0)


class Ratio(NamedTuple):
    """A measured ratio of the true speed to the logged one, and the range that it may lie in."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, logs: Floats, took_s: Floats) -> "Ratio":
        """From the logarithms of some spans' ratios. The longer a span, the more bends it cuts."""
        middle = float(np.median(logs))
        cut = CUT_PER_S * float(np.median(took_s))
        # Long spans hide stops too, so a few of them may agree by chance.
        error = (
            4
            * max(np.median(np.abs(logs - middle)), min(2 * cut, 2 * MAX_UNIT_ERROR))
            / np.sqrt(len(logs))
        )
        return cls(np.exp(middle), np.exp(middle - error), np.exp(middle + error + cut))

    def singles_out(self, factor: float, others: Iterable[float]) -> bool:
        """Whether the range, with a speedometer's error, holds no clearly different factor."""
        low, high = self.low / (1 + MAX_UNIT_ERROR / 2), self.high * (1 + MAX_UNIT_ERROR / 2)
        return not any(
            low < other < high and abs(np.log(other / factor)) > MAX_UNIT_ERROR for other in others
        )


@dataclass(frozen=True)
class Spans:
    """A few seconds of track each, with the mean speeds that the two sources give for them.

    ``direct`` is as the crow flies and ``along`` by way of every fix; the truth lies between.
    """

    speed: Readings
    unit_mps: float
    start_s: Floats
    end_s: Floats
    logged: Floats
    direct: Floats
    along: Floats
    unseen: Floats
    change_mps2: Floats
    blind: Flags
    repeated: Flags

    @classmethod
    def of(cls, speed: Readings, unit_mps: float, track: Track) -> "Spans":
        """Compare over the sound moves that lie within the speed's readings."""
        time, mps, steps = speed.time_s, speed.values * unit_mps, np.diff(speed.time_s)
        starts = track.span_starts(SPAN_S)
        edges = track.time_s[np.append(starts, -1)]
        counted = track.sound & (track.time_s[:-1] >= time[0]) & (track.time_s[1:] <= time[-1])
        took = track.took_s * counted
        lasted = np.add.reduceat(took, starts)
        kept = lasted > np.diff(edges) / 2

        def mean(per_move: np.ndarray) -> np.ndarray:
            return np.add.reduceat(per_move, starts)[kept] / lasted[kept]

        def rate(per_step: Floats) -> Floats:
            return (np.diff(_running(per_step, time, edges)) / np.diff(edges))[kept]

        driven = np.diff(_running(steps * (mps[1:] + mps[:-1]) / 2, time, track.time_s))
        return cls(
            speed,
            unit_mps,
            edges[:-1][kept],
            edges[1:][kept],
            logged=mean(driven * counted),
            direct=np.abs(mean(track.velocity * took)),
            along=mean(np.abs(track.velocity) * took),
            unseen=UNSEEN_MPS2 * rate(steps**2),
            change_mps2=rate(np.abs(np.diff(mps))),
            blind=mean(took * track.blind) > 0.5,
            repeated=mean((track.velocity != 0) | track.mended) == 0,
        )

    @property
    def stretches(self) -> Stretches:
        """When each span is."""
        return Stretches(self.start_s, self.end_s)

    @property
    def lively(self) -> Flags:
        """Where the logged speed changes."""
        return self.change_mps2 > 0

    def differ(self, share: float, slack_mps: Floats | float) -> Flags:
        """Where the two differ by more than a share of the track's speed and some slack."""
        too_slow = self.logged + slack_mps < (1 - share) * self.direct
        return too_slow | (self.logged - slack_mps > (1 + share) * self.along)

    @cached_property
    def denied(self) -> Flags:
        """Where the speed stays put and the track differs. No lag can explain that."""
        return self.differ(MAX_UNIT_ERROR, np.maximum(SENSOR_NOISE_MPS, self.unseen)) & ~self.lively

    @cached_property
    def parked(self) -> Flags:
        """Where the speed stays put, however low, and a live track gets next to nowhere."""
        return ~self.lively & ~self.blind & (self.direct < MAX_SCALE_ERROR * self.logged)

    @cached_property
    def contested(self) -> Flags:
        """Where the two differ by more than their errors allow."""
        lag = MAX_LAG_S * np.minimum(self.change_mps2, BRISK_MPS2)
        return self.differ(MAX_SCALE_ERROR, SENSOR_NOISE_MPS + self.unseen + lag)

    @property
    def both_alive(self) -> Flags:
        """Where the speed changes and fresh fixes come."""
        return self.lively & ~self.blind & ~self.repeated

    @property
    def telling(self) -> Flags:
        """Where both move, so that their ratio shows the speed's unit."""
        return self.both_alive & (self.logged > 0) & (self.direct > 2 * SENSOR_NOISE_MPS)

    def total(self, values: Floats | Flags, stretches: Stretches) -> Floats:
        """The integral of a value for each span over some stretches. Flags give seconds."""
        return self.stretches.overlap_s(stretches, values)


def _running(per_step: Floats, time: Floats, at: Floats) -> Floats:
    return np.interp(at, time, np.append(0, np.cumsum(per_step)))


def speed_from_track(track: Track, trip: Segment) -> EvenSpeed:
    """The speed of a trip that logs only positions."""
    readings, unknown, span_s = track.speeds()
    trip.provenance.used["speed"] = f"the positions, over spans of {span_s:.2g} s"
    origin = "the speed between its positions"
    flawed = np.count_nonzero(~track.sound)
    if flawed > max(2 * MIN_SPANS, len(track.sound) / 2):
        raise mixed_vehicles(origin)
    trip.provenance.repaired(flawed, "moves between fixes that no car can make left out")
    trip.provenance.repaired(np.count_nonzero(track.mended), "wobbling or stray fixes mended")
    speed, error = real_readings(readings, origin, METRES_A_SECOND, trip.provenance)
    even = on_even_clock(speed, origin, trip, unknown, reach_s=span_s / 2)
    return replace(even, curve_error_mps=error, fix_step_s=track.step_s)


def estimate_speed(
    logged: Readings, origin: str, unit: Unit, track: Track | None, trip: Segment
) -> tuple[EvenSpeed, Unit]:
    """One trip's logged speeds as m/s on an even clock, and the unit that they proved to be in."""
    record, speed = trip.provenance, without_codes(logged, unit, trip.provenance)
    spans = _doubts(speed, unit, track)
    if spans:
        speed, unit = _in_one_unit(speed, unit, spans, record)
    speed = within_range(speed, origin, unit, record)
    stale = unknown = disputed = filled = Stretches.none()
    if spans and (speed is not spans.speed or unit.size != spans.unit_mps):
        spans = _doubts(speed, unit, track)
    if spans and len(stale := _stale(speed, unit.size, spans)):
        dead = stale.hold(speed.time_s)
        record.repaired(dead.sum(), "speeds that stayed put against the positions left out")
        speed = speed.only(~dead)
    speed, error = real_readings(speed, origin, unit, record)
    wrong = stale
    if track and len(speed) > 1:
        jumps = _unconfirmed_jumps(speed, track)
        record.repaired(len(jumps), "jumps in speed that the positions do not show")
        if spans:
            off, beside_jump = _legs_that_disagree(speed, jumps, wrong, spans)
            wrong |= off.only(beside_jump)
            speed = speed.only(~wrong.hold(speed.time_s))
            disputed = off.only(~beside_jump) | _disputed(spans, wrong | jumps)
            record.repaired(disputed.total_s, "seconds of gap where speed and positions disagree")
        wrong |= jumps
    if track and len(holes := _holes(speed, wrong, trip)):
        speed, filled, unknown = _filled(speed, holes, track)
        record.repaired(filled.total_s, "seconds with no speed taken from the positions")
    even = on_even_clock(speed, origin, trip, unknown | disputed)
    causes = {Gap.DISPUTED: disputed, Gap.STUCK: stale}
    causes = {cause: stretches for cause, stretches in causes.items() if len(stretches)}
    return replace(even, curve_error_mps=error, from_track=filled, disbelieved=causes), unit


def _doubts(speed: Readings, unit: Unit, track: Track | None) -> Spans | None:
    """The two sources compared, unless they agree so well that there is nothing to decide."""
    if not track or len(speed) < 2:
        return None
    spans = Spans.of(speed, unit.size, track)
    doubted = spans.differ(MAX_SCALE_ERROR, SENSOR_NOISE_MPS / 2 + spans.unseen / 2)
    unmoved_m = (spans.logged * spans.parked) @ (spans.end_s - spans.start_s)
    lasting = (doubted[1:] & doubted[:-1]).any() or unmoved_m > 2 * MAX_WANDER_M
    return spans if lasting or (spans.contested | spans.denied | spans.blind).any() else None


def _in_one_unit(
    speed: Readings, unit: Unit, spans: Spans, record: Provenance
) -> tuple[Readings, Unit]:
    """Convert the stretches that are in another unit, or name the unit if that is all of them."""
    if (factors := _unit_factors(speed, spans)) is None:
        return speed, unit
    record.repaired(np.count_nonzero(factors != 1), "speeds in another unit than stated")
    for other in units_of("speed"):
        if np.allclose(factors, other.size / unit.size):
            return speed, other
    return Readings.of(speed.time_s, speed.values * factors), unit


@cache
def _conversions() -> Floats:
    """The factors by which a logger's speed can be off: between units, done twice, or decimal."""
    between = [a.size / b.size for a, b in permutations(units_of("speed"), 2)]
    slips = np.array([KMH**2, 0.1, 0.01])
    return np.concatenate([between, slips, 1 / slips])


def _unit_factors(speed: Readings, spans: Spans) -> Floats | None:
    """What each reading must be multiplied by, if some stretch is in another unit.

    The factor is NaN where the unit is wrong and the track cannot tell which of two it is.
    """
    at = np.flatnonzero(spans.telling)
    misfit = np.log(spans.direct[at] / spans.logged[at])
    if np.count_nonzero(np.abs(misfit) > MAX_SCALE_ERROR) < MIN_SPANS:
        return None
    mirrored = np.pad(misfit, MIN_SPANS, "reflect")
    usual = sliding_quantile(mirrored, 0.5, MIN_SPANS)[MIN_SPANS:-MIN_SPANS]
    factors = np.ones(len(speed))
    middles = (spans.start_s + spans.end_s)[at] / 2
    for sign in 1, -1:
        for first, stop in zip(*runs(sign * usual > MAX_SCALE_ERROR), strict=True):
            took = (spans.end_s - spans.start_s)[at[first:stop]]
            ratio = Ratio.of(misfit[first:stop], took)
            factor = _conversions()[np.abs(np.log(_conversions() / ratio.value)).argmin()]
            errors = np.abs(misfit[first:stop] - np.log(factor)) - CUT_PER_S * (took - SPAN_S)
            if stop - first < MIN_SPANS or np.median(errors) > MAX_UNIT_ERROR:
                continue
            begins = _switch(spans, middles, first, (1, factor)) if first else 0
            last = stop == len(at)
            ends = len(speed) if last else _switch(spans, middles, stop, (factor, 1))
            if begins is not None and ends is not None:
                factors[begins:ends] = (
                    factor if ratio.singles_out(factor, _conversions()) else np.nan
                )
    return factors if (factors != 1).any() else None


def _switch(spans: Spans, middles_s: Floats, near: int, factors: tuple[float, float]) -> int | None:
    """The reading near some span at which a change of factor leaves the smoothest speed.

    None if it leaves a jump wherever it is put: then it is the positions that are off.
    """
    speed, unit_mps = spans.speed, spans.unit_mps
    around = middles_s[[max(near - MIN_SPANS, 0), min(near + MIN_SPANS, len(middles_s) - 1)]]
    first, stop = np.searchsorted(speed.time_s, around + np.array([-SPAN_S, SPAN_S]))
    mps, steps = speed.values[first:stop] * unit_mps, np.diff(speed.time_s[first:stop])
    if not len(steps):
        return None
    before, after = factors
    # On a logarithmic scale, so that the smaller unit is not the smoother for being smaller.
    old, new = (np.log(mps * factor + SENSOR_NOISE_MPS) for factor in factors)
    gain = np.minimum(np.abs(np.diff(old)), np.abs(np.diff(new))) - np.abs(new[1:] - old[:-1])
    best = int(gain.argmax())
    smoother = gain[best] >= 0
    if np.median(steps) >= SPAN_S:
        # Long steps are never smooth, so there the track tells which unit each reading is in.
        pace = np.interp(speed.time_s[first:stop], (spans.start_s + spans.end_s) / 2, spans.direct)
        seen = np.log(pace + SENSOR_NOISE_MPS)
        best = int(np.cumsum(np.abs(old - seen) - np.abs(new - seen))[:-1].argmin())
    jump = abs(mps[best + 1] * after - mps[best] * before)
    possible = jump <= SENSOR_NOISE_MPS + BRISK_MPS2 * steps[best]
    return int(first) + best + 1 if smoother and possible else None


def _stale(speed: Readings, unit_mps: float, spans: Spans) -> Stretches:
    """Where the speed repeats one value, and the track or the loss of the fix speaks against it.

    A stuck speed also shows in how it ends, with a jump. Cruise control and a real stop do not.
    """
    time, values = speed.time_s, speed.values
    first, last = runs(np.diff(values) == 0)
    long = (time[last] - time[first] >= SPAN_S) & (last - first > 1)
    first, last = first[long], last[long]
    if not (len(first) and (spans.denied | spans.contested | spans.blind | spans.parked).any()):
        return Stretches.none()
    held, value = Stretches(time[first], time[last]), values[first]
    change = np.abs(np.diff(values)) * unit_mps
    jumps = np.pad(change > SENSOR_NOISE_MPS + BRISK_MPS2 / 2 * np.diff(time), 1)
    jumped, lasted = jumps[first] | jumps[last + 1], time[last] - time[first]
    # A vehicle's own speed comes in whole numbers, and may really be steady through a tunnel.
    frozen = jumped | (value % 1 != 0)
    against = spans.total(spans.denied | spans.contested, held)
    against += frozen * spans.total(spans.blind, held)
    wrong = against >= np.where(jumped, SPAN_S / 2, np.maximum(lasted / MIN_SPANS, 2 * SPAN_S))
    wrong |= spans.total(spans.logged * spans.parked, held) > np.maximum(
        2 * MAX_WANDER_M, spans.total(spans.logged, held) / 2
    )
    # A standing receiver wanders, but it gets nowhere.
    driven = spans.total(spans.direct * (spans.direct > SENSOR_NOISE_MPS), held)
    wrong &= (value > 0) | (driven > MAX_WANDER_M * (2 - jumped))
    edges = np.pad(time, 1, constant_values=(time[0] - 1, time[-1] + 1))
    return Stretches(edges[first + (value > 0)][wrong], edges[last + 2][wrong])


def _unconfirmed_jumps(speed: Readings, track: Track) -> Stretches:
    """The abrupt steps in the speed around which a sound track changes far less."""
    at = np.flatnonzero(abrupt_steps(speed))
    steps = Stretches(speed.time_s[at], speed.time_s[at + 1])
    if not len(at):
        return steps
    derived, unknown, span_s = track.speeds()
    if len(derived) < 2:
        return Stretches.none()
    change, reach = speed.values[at + 1] - speed.values[at], max(span_s, MAX_LAG_S / 2)
    ends = np.array([steps.start_s - reach, steps.end_s + reach])
    lags = np.arange(-1, MAX_LAG_S + 1)[:, None, None]
    before, after = np.interp(ends + lags, derived.time_s, derived.values).swapaxes(0, 1)
    shown = ((after - before) / change).max(axis=0)
    # Of braking between two bursts of speed, little is left in a mean over the track's span.
    driven = speed.steps_s * (speed.values[1:] + speed.values[:-1]) / 2
    before, after = (
        _running(driven, speed.time_s, ends + span_s / 2)
        - _running(driven, speed.time_s, ends - span_s / 2)
    ) / span_s
    expected = np.minimum((after - before) / change, 1)
    around = steps.widened(reach + MAX_LAG_S)
    inside = (around.start_s > derived.time_s[0]) & (around.end_s < derived.time_s[-1])
    denied = shown < expected - MAX_SCALE_ERROR
    return steps.only(denied & inside & (unknown.overlap_s(around) == 0))


def _legs_that_disagree(
    speed: Readings, jumps: Stretches, stale: Stretches, spans: Spans
) -> tuple[Stretches, Flags]:
    """The legs between standstills and jumps whose length the track denies; which have a jump."""
    time = speed.time_s
    jump = np.zeros(len(time) + 1, dtype=bool)
    jump[np.searchsorted(time, jumps.end_s)] = True
    joined = (speed.values[1:] > 0) & (speed.values[:-1] > 0) & ~jump[1:-1]
    if len(stale):
        joined &= stale.overlap_s(Stretches(time[:-1], time[1:])) == 0
    first, last = runs(joined)
    legs = Stretches(time[first], time[last])
    seen = spans.both_alive
    logged, direct, along, unseen = (
        spans.total(mps * seen, legs)
        for mps in (spans.logged, spans.direct, spans.along, spans.unseen)
    )
    beside_jump = jump[first] | jump[last + 1]
    slack = MAX_WANDER_M + unseen * ~beside_jump
    off = (logged + slack < (1 - MAX_SCALE_ERROR) * direct) | (
        logged - slack > (1 + MAX_SCALE_ERROR) * along
    )
    edges = np.pad(time, 1, constant_values=(time[0] - 1, time[-1] + 1))
    return Stretches(edges[first], edges[last + 2]).only(off), beside_jump[off]


def _disputed(spans: Spans, settled: Stretches) -> Stretches:
    """Where a lively speed and a sound track go on disagreeing."""
    open_ = settled.overlap_s(spans.stretches) == 0
    first, stop = runs(spans.contested & open_ & spans.both_alive)
    long = stop - first >= MIN_SPANS
    return Stretches(spans.start_s[first[long]], spans.end_s[stop[long] - 1])


def _holes(speed: Readings, stale: Stretches, trip: Segment) -> Stretches:
    """The gaps between the readings, and the time before the first and after the last."""
    time = np.concatenate([[0], speed.time_s, trip.time_s[-1:]])
    steps = Stretches(time[:-1], time[1:])
    hole = np.ones(len(steps), dtype=bool)
    hole[1:-1] = speed.gaps()
    hole[0], hole[-1] = time[1] > 2 * SPAN_S, time[-1] - time[-2] > 2 * SPAN_S
    if len(stale):
        hole |= stale.overlap_s(steps) > 0
    return steps.only(hole)


def _filled(
    speed: Readings, holes: Stretches, track: Track
) -> tuple[Readings, Stretches, Stretches]:
    """The readings with the track's in their holes, the holes so filled, and what stays unknown.

    The track's are taken over spans too long to show an event, and kept as far from the seams.
    Readings at the very edge of a fault are often part of it, and give way too.
    """
    derived, unknown, _ = track.speeds(MAX_LAG_S)
    # One move across a whole hole says nothing of the driving in it.
    inside = holes.widened(-1)
    used = np.ones(len(holes), dtype=bool)
    for time in derived.time_s, track.time_s:
        used &= np.searchsorted(time, inside.end_s) > np.searchsorted(time, inside.start_s)
    if not used.any():
        return speed, Stretches.none(), holes
    filled = Stretches.none() | holes.only(used).widened(MAX_LAG_S / 2)
    added = derived.only(filled.widened(-MAX_LAG_S + 1).hold(derived.time_s))
    kept = speed.only(~filled.hold(speed.time_s))
    return kept.merged(added), filled, holes.only(~used) | filled & unknown
