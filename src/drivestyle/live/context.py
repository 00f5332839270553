"""The last minutes of a trip, by which the windows that are due are judged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from drivestyle.features.events import Thresholds
from drivestyle.trip import Trip


@dataclass
class Context:
    """The ``duration_s`` seconds that begin ``offset_s`` into a trip.

    They are some ``samples`` of a ``whole`` that other contexts may share. ``due`` are the numbers
    of the windows in them that are to get their verdicts. ``for_model`` is as for ``judge_trip``.
    """

    whole: Trip
    samples: slice
    offset_s: float
    duration_s: float
    thresholds: Thresholds
    due: range = range(0)
    for_model: Trip | None = None

    def __len__(self) -> int:
        return self.samples.stop - self.samples.start

    @property
    def is_part(self) -> bool:
        """Whether it is less than its whole, and so was not cleaned by itself."""
        return len(self) < len(self.whole.speed_mps) or self.duration_s != self.whole.duration_s

    @cached_property
    def trip(self) -> Trip:
        """The context as a trip of its own."""
        if not self.is_part:
            return self.whole
        # The last sample of a log has the step before it, whatever has come since.
        step_s = self.whole.logged_step_s[self.samples]
        return replace(
            self.whole,
            duration_s=self.duration_s,
            speed_mps=self.whole.speed_mps[self.samples],
            logged_step_s=np.append(step_s[:-1], step_s[-2]),
        )
