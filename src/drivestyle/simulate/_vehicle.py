"""A compact car or a laden van, with a stepless gearbox and no brake pedal, on a level road."""

from typing import NamedTuple

import numpy as np

STEP_S = 0.1

WHEELBASE_M = 2.7
STEERING_RATIO = 16.0
UNDERSTEER_RAD_PER_MPS2 = 0.003
GRIP_MPS2 = 0.8 * 9.81
_CLUTCH_MPS = 8.0


class Build(NamedTuple):
    """What sets one kind of vehicle apart. Power and forces are at the wheels."""

    mass_kg: float
    power_w: float
    traction_n: float
    engine_braking_n: float
    drag_area_m2: float

    def limits_mps2(self, speed_mps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the accelerations with the pedal released and floored."""
        drag_n = 0.5 * 1.2 * self.drag_area_m2 * (speed_mps * speed_mps)
        resistance_n = 0.012 * self.mass_kg * 9.81 + drag_n
        braking_n = self.engine_braking_n * np.minimum(speed_mps / _CLUTCH_MPS, 1.0)
        drive_n = self.power_w / np.maximum(speed_mps, self.power_w / self.traction_n)
        return (braking_n + resistance_n) / -self.mass_kg, (drive_n - resistance_n) / self.mass_kg


CAR = Build(1400.0, 75_000.0, 6000.0, 1700.0, 0.68)
VEHICLES = {"car": CAR, "van": Build(3500.0, 70_000.0, 8000.0, 4250.0, 1.8)}


def lag(time_constant_s: float) -> float:
    """Return the share of the way to its input that a first-order lag covers in one step."""
    return 1 - float(np.exp(-STEP_S / time_constant_s))


_ENGINE_LAG, _YAW_LAG = lag(0.3), lag(0.12)


class Cars:
    """Identical cars that move in lockstep; every attribute has one entry per car.

    With pedal ``u`` from 0 to 1 and steering wheel angle ``δ``, each through a first-order lag::

        acceleration = coasting + (1 - (1 - u)²) (full - coasting)
        curvature = δ / (ratio (wheelbase + understeer v²)),   |curvature| v² <= grip

    ``coasting`` and ``full`` are the accelerations with the pedal released and floored. The
    second line is the single-track (bicycle) model in steady state.
    """

    def __init__(self, speed_mps: np.ndarray, build: Build = CAR) -> None:
        self.build = build
        self.load = np.zeros_like(speed_mps)
        self.curvature = np.zeros_like(speed_mps)
        self.acceleration_mps2 = np.zeros_like(speed_mps)
        self._reach(speed_mps)

    def _reach(self, speed_mps: np.ndarray) -> None:
        self.speed_mps = speed_mps
        squared = speed_mps * speed_mps
        self.coasting_mps2, self.full_mps2 = self.build.limits_mps2(speed_mps)
        self.steering_per_curvature = STEERING_RATIO * (
            WHEELBASE_M + UNDERSTEER_RAD_PER_MPS2 * squared
        )
        self._tightest = GRIP_MPS2 / np.maximum(squared, 1.0)

    def pedal_for(self, acceleration_mps2: np.ndarray) -> np.ndarray:
        """Return the pedal that gives an acceleration; below 0 if the car cannot slow that fast."""
        spare = (self.full_mps2 - acceleration_mps2) / (self.full_mps2 - self.coasting_mps2)
        return 1 - np.sqrt(np.maximum(spare, 0.0))

    def step(self, pedal: np.ndarray, steering_rad: np.ndarray) -> np.ndarray:
        """Advance by ``STEP_S`` and return the metres covered."""
        self.load += _ENGINE_LAG * (pedal * (2 - pedal) - self.load)
        asked = steering_rad / self.steering_per_curvature
        held = np.maximum(np.minimum(asked, self._tightest), -self._tightest)
        self.curvature += _YAW_LAG * (held - self.curvature)
        before = self.speed_mps
        pull = self.coasting_mps2 + self.load * (self.full_mps2 - self.coasting_mps2)
        self._reach(np.maximum(before + pull * STEP_S, 0.0))
        self.acceleration_mps2 = (self.speed_mps - before) / STEP_S
        return (before + self.speed_mps) * (STEP_S / 2)
