"""A simulated driving study, with known styles, on the course of Li, Zhang, Song, Cao and Yi.

The paper's recordings are not public. The car, the drivers and whatever the paper leaves open
about the course are our reconstruction; docs/methods/simulator.md gives every figure.
"""

from drivestyle.simulate._study import Study, simulate_study, simulate_style_change
from drivestyle.simulate._study import study_parts as study_parts
from drivestyle.simulate._writing import write_parts as write_parts
from drivestyle.simulate._writing import write_study
from drivestyle.trip import STYLES

__all__ = ["STYLES", "Study", "simulate_study", "simulate_style_change", "write_study"]
