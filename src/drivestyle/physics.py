"""What it takes to move a road vehicle."""

from drivestyle.trip import Floats

ROLLING_MPS2 = 0.1
DRAG_PER_M = 3e-4


def road_load_mps2(
    speed_mps: Floats, rolling_mps2: float = ROLLING_MPS2, drag_per_m: float = DRAG_PER_M
) -> Floats:
    """The deceleration that the tyres and the air cause on the level, by default in a car."""
    return rolling_mps2 + drag_per_m * speed_mps**2
