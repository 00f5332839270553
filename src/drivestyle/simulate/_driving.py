"""The closed loop of driver, car and road, stepped for many recordings at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivestyle.simulate._course import LANE_WIDTH_M, Road
from drivestyle.simulate._drivers import Habits, plan_speed
from drivestyle.simulate._vehicle import CAR, STEP_S, Build, Cars, lag

_BLOCK_STEPS = 100
_FOOT_LAG, _HAND_LAG = lag(0.25), lag(0.15)
# Two kinds of drift: the hands' quick one, and the slow one of where the lane's centre seems to be.
_DRIFT_LAG = np.array([[lag(0.8)], [lag(8.0)]])
_DRIFT_GAIN = np.sqrt(2 / _DRIFT_LAG - 1)  # gives lagged white noise a variance of 1

_PEDAL_HOLD_S = 1.5
_PEDAL_TOLERANCE = 0.07
_LIFT_OFF_BELOW = 0.03
_PULL_AWAY_S = 0.5
_TURN_IN_S = 0.3
_AIM_S, _MIN_AIM_M = 1.6, 16.0
_STEERING_ERROR_SHARE = 0.06
_STRAY_M_PER_DEG = 0.17


class Trace(NamedTuple):
    """One recording, in SI units. Row ``k`` covers the step that ends at its speed and place."""

    along_m: np.ndarray
    offset_m: np.ndarray
    speed_mps: np.ndarray
    acceleration_mps2: np.ndarray
    curvature: np.ndarray
    pedal: np.ndarray
    steering_rad: np.ndarray

    def left_road(self) -> bool:
        """Tell whether the middle of the car ever crossed the edge of its lane."""
        return bool(np.abs(self.offset_m).max() > LANE_WIDTH_M / 2)


class Drives:
    """Cars that start from rest, each on its own road and with its own random numbers."""

    def __init__(
        self, roads: Sequence[Road], rngs: Sequence[np.random.Generator], build: Build = CAR
    ) -> None:
        self._roads, self._rngs = roads, rngs
        self._length_m = np.array([len(road) for road in roads])
        # The roads' tables lie end to end, so that one look-up serves every car.
        self._first = np.cumsum(self._length_m) - self._length_m
        self._last = self._first + self._length_m - 1
        self._road_heading = np.concatenate([road.heading_rad for road in roads])
        self._road_curvature = np.concatenate([road.curvature for road in roads])
        self._cars = Cars(np.zeros(len(roads)), build)
        self._along_m, self._offset_m, self._heading_rad = np.zeros((3, len(roads)))
        self._pedal, self._held_pedal, self._meant_pedal = np.zeros((3, len(roads)))
        self._steering_rad, self._drift = np.zeros(len(roads)), np.zeros((2, len(roads)))
        self._blocks = [np.zeros((1, len(Trace._fields), len(roads)))]

    def drive(self, habits: Sequence[Habits], duration_s: float) -> None:
        """Drive on for a multiple of 10 s, or until every car has passed the end of its road."""
        plan = np.concatenate(list(map(plan_speed, self._roads, habits, self._rngs)))
        everyone = Habits(*np.array(habits).T.copy())
        for _ in range(round(duration_s / STEP_S / _BLOCK_STEPS)):
            if (self._along_m >= self._length_m).all():
                break
            self._blocks.append(self._drive_block(everyone, plan))

    def traces(self) -> Iterator[Trace]:
        """Yield each car's recording, up to the end of its road."""
        for car, length_m in enumerate(self._length_m):
            rows = np.concatenate([block[:, :, car] for block in self._blocks])
            yield Trace(*rows[np.maximum.accumulate(rows[:, 0]) < length_m].T)

    def _drive_block(self, habits: Habits, plan: np.ndarray) -> np.ndarray:
        cars = self._cars
        chance = np.stack([rng.random(_BLOCK_STEPS) for rng in self._rngs], axis=-1)
        noise = np.stack([rng.normal(size=(_BLOCK_STEPS, 3)) for rng in self._rngs], axis=-1)
        fidgets = chance < STEP_S / _PEDAL_HOLD_S
        foot, hand = noise[:, 0] * habits.restlessness, noise[:, 1:] * _DRIFT_GAIN
        block = np.empty((_BLOCK_STEPS, len(Trace._fields), len(self._roads)))
        for k in range(_BLOCK_STEPS):
            here = self._entry(0.0)
            bend = self._road_curvature[here]
            askew_rad = self._heading_rad - self._road_heading[here] - bend * (self._along_m % 1)
            self._work_pedal(habits, plan, fidgets[k], foot[k])
            self._steer(habits, askew_rad, hand[k])
            self._move(cars.step(self._pedal, self._steering_rad), askew_rad, bend)
            block[k] = (
                self._along_m,
                self._offset_m,
                cars.speed_mps,
                cars.acceleration_mps2,
                cars.curvature,
                self._pedal,
                self._steering_rad,
            )
        return block

    def _entry(self, ahead_s: float | np.ndarray) -> np.ndarray:
        metre = (self._along_m + self._cars.speed_mps * ahead_s).astype(np.intp)
        return np.minimum(self._first + metre, self._last)

    def _work_pedal(
        self, habits: Habits, plan: np.ndarray, fidgets: np.ndarray, error: np.ndarray
    ) -> None:
        """Hold the pedal, and reset it inexactly now and then or when it is clearly wrong."""
        cars = self._cars
        wanted = np.minimum(
            plan[self._entry(_PULL_AWAY_S)], plan[self._entry(habits.anticipation_s)]
        )
        # A driver wants the same pull in any vehicle, and presses a weak one's pedal further.
        in_a_car = cars.full_mps2 if cars.build is CAR else CAR.limits_mps2(cars.speed_mps)[1]
        needed = cars.pedal_for(
            np.minimum(
                (wanted - cars.speed_mps) / habits.anticipation_s,
                habits.throttle_depth * in_a_car,
            )
        )
        resets = fidgets | (np.abs(needed - self._meant_pedal) > _PEDAL_TOLERANCE)
        np.copyto(self._meant_pedal, needed, where=resets)
        pressed = np.minimum(needed + error, 1.0)
        np.copyto(self._held_pedal, pressed * (pressed > _LIFT_OFF_BELOW), where=resets)
        self._pedal += _FOOT_LAG * (self._held_pedal - self._pedal)

    def _steer(self, habits: Habits, askew_rad: np.ndarray, noise: np.ndarray) -> None:
        """Steer for the bend just ahead, and on an arc back to the lane's centre further on."""
        cars = self._cars
        self._drift += _DRIFT_LAG * (noise - self._drift)
        tremor, stray = self._drift
        seen_offset_m = self._offset_m + _STRAY_M_PER_DEG * habits.steering_noise_deg * stray
        aim_m = np.maximum(cars.speed_mps * _AIM_S, _MIN_AIM_M)
        correction = 2 * (seen_offset_m / aim_m + askew_rad) / aim_m
        bend = self._road_curvature[self._entry(_TURN_IN_S)]
        wanted = (bend - correction) * cars.steering_per_curvature
        spread = np.hypot(np.radians(habits.steering_noise_deg), _STEERING_ERROR_SHARE * wanted)
        self._steering_rad += _HAND_LAG * (wanted + spread * tremor - self._steering_rad)

    def _move(self, metres: np.ndarray, askew_rad: np.ndarray, bend: np.ndarray) -> None:
        """Advance in the road's own coordinates, by the midpoint rule."""
        turn = self._cars.curvature * metres
        midway = askew_rad + (turn - bend * metres) / 2
        self._along_m += metres * np.cos(midway) / (1 - bend * self._offset_m)
        self._offset_m += metres * np.sin(midway)
        self._heading_rad += turn
