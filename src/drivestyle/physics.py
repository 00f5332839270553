"""What it takes to move a road vehicle."""

from drivestyle.trip import Floats

ROLLING_MPS2 = 0.1
DRAG_PER_M = 3e-4


def road_load_mps2(speed_mps: Floats) -> Floats:
    """The deceleration that the tyres and the air cause in a typical vehicle on the level."""
    return ROLLING_MPS2 + DRAG_PER_M * speed_mps**2
