"""The choices that a run's results depend on."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle.errors import UsageError
from drivestyle.features.events import ThresholdRules
from drivestyle.fingerprint import code_digest
from drivestyle.fleet.options import TableOptions
from drivestyle.fleet.roster import Roster
from drivestyle.fleet.roster.shifts import zone_named
from drivestyle.logs import ReadOptions
from drivestyle.roads import Roads
from drivestyle.style.builtin.reference import Reference
from drivestyle.style.model import StyleModel
from drivestyle.style.model_file import to_plain
from drivestyle.style.units import METRIC, MILES, Units
from drivestyle.style.verdicts import STYLES


@dataclass(frozen=True)
class AnalysisSettings:
    """How trips are judged, and whose they are."""

    thresholds: ThresholdRules = field(default_factory=lambda: ThresholdRules.of({}))
    model: StyleModel | None = None
    roster: Roster = field(default_factory=Roster)
    report: bool = True
    show_locations: bool = False
    reference: Reference | None = None
    """The ordinary driving of the built-in scorer, in place of the shipped one."""
    roads: Roads | None = None
    """Applied once the roster has said what type of vehicle drove."""
    time_zone: tzinfo | None = None
    miles: bool = False
    tables: TableOptions = field(default_factory=TableOptions)

    def __post_init__(self) -> None:
        if self.model:
            self.model.check_reference(given=bool(self.roads and self.roads.reference))

    @property
    def local_zone(self) -> tzinfo | None:
        """The zone into which the times of logs that have one are put."""
        return self.time_zone or self.roster.local_zone

    @property
    def units(self) -> Units:
        """Those of the pages, and of sentences in the tables."""
        return MILES if self.miles else METRIC

    @property
    def styles(self) -> tuple[str, ...]:
        """The styles that a window's code counts among."""
        return tuple(self.model.styles) if self.model else STYLES

    @property
    def learnt_styles(self) -> tuple[str, ...]:
        """The styles that have probabilities."""
        return self.styles if self.model and self.model.classifiers else ()

    @property
    def ordered(self) -> bool:
        """Whether a model's styles run from gentlest to most aggressive."""
        return self.model is not None and self.model.ordered

    @property
    def tags(self) -> tuple[str, ...]:
        """The behaviours that windows are tagged with."""
        return tuple(self.model.tags) if self.model else ()

    def digest(self, options: ReadOptions) -> str:
        """Changes with all that can change one log's results, but for the log and the roster.

        The code itself stands for the version, so an edited checkout is never served old results.
        """
        return digest_of(
            code_digest(),
            [np.__version__, pl.__version__],
            [repr(self.thresholds), self.report, self.show_locations, repr(self.local_zone)],
            {kind: own.as_data() for kind, own in (self.reference or {}).items()},
            [repr(self.roads), self.miles],
            self.model and to_plain(vars(self.model)),
            [repr(options), options.dbc and digest_of(Path(options.dbc).read_bytes())],
        )


def read_zone(name: str | None) -> tzinfo | None:
    """The time zone that the user names."""
    if name and not zone_named(name):
        raise UsageError(f'--time-zone: "{name}" is no time zone. Use one such as Europe/Berlin.')
    return zone_named(name) if name else None


def digest_of(*things: object) -> str:
    """A short hash of some bytes, or of plain data."""
    data = things[0] if isinstance(things[0], bytes) else json.dumps(things).encode()
    return hashlib.blake2b(data, digest_size=12).hexdigest()
