"""Samples that are not one cell a signal, brought to that shape one at a time."""

from drivestyle.live.spellings import Sample, as_text
from drivestyle.logs.columns.match import assign_columns
from drivestyle.logs.columns.reshape import unit_columns
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import with_unit
from drivestyle.logs.vocabulary import trailing_unit, unit_named

MAX_SHAPES = 200


class Reshaper:
    """Widens the rows of a long table, and joins a column of units to the speeds beside it."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._roles: dict[tuple[str, ...], dict[str, str]] = {}

    def __call__(self, sample: Sample) -> Sample:
        """The sample with a header for each signal that it holds."""
        if (roles := self._roles.get(headers := tuple(sample))) is None:
            if len(self._roles) >= MAX_SHAPES:
                self._roles.clear()
            roles = self._roles[headers] = self._roles_of(headers)
        if not roles:
            return sample
        cells = dict(sample)
        unit = as_text(cells.get(roles.get("units", "")))
        if "channel" in roles:
            cells.pop(roles.get("units", ""), None)
            name, value = as_text(cells.pop(roles["channel"])), cells.pop(roles["value"])
            return cells | {with_unit(name, unit): value} if name else cells
        if unit and unit_named(unit, "speed"):
            del cells[roles["units"]]
            if speed := as_text(cells[roles["speed"]]):
                cells[roles["speed"]] = f"{speed} {unit}"
        return cells

    def _roles_of(self, headers: tuple[str, ...]) -> dict[str, str]:
        columns = assign_columns(headers, self._options)
        found = {signal: sources[0].header for signal, sources in columns.items()}
        units = unit_columns(columns)
        roles = {"units": units[0].header} if units else {}
        if "speed" not in found and {"channel", "value"} <= found.keys():
            return roles | {"channel": found["channel"], "value": found["value"]}
        if roles and "speed" in found and not trailing_unit(found["speed"], "speed"):
            return roles | {"speed": found["speed"]}
        return {}
