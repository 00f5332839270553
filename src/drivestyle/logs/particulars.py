"""What a table says of one owner's trips: the type of vehicle, and which have a driver."""

from collections.abc import Sequence

import numpy as np

from drivestyle.logs.cells import as_names
from drivestyle.logs.identities import Identity
from drivestyle.logs.table import Table
from drivestyle.logs.timeline import Stretch


def stated_type(table: Table, parts: Sequence[Stretch]) -> str | None:
    """The first type of vehicle that any of the rows gives."""
    for column in table.filled("vehicle_type"):
        cells = table.cells[column.position].gather(np.concatenate([part.rows for part in parts]))
        if name := as_names(cells.unique(maintain_order=True)).first(ignore_nulls=True):
            for part in parts:
                part.provenance.used["vehicle_type"] = str(column)
            return str(name)
    return None


def drivers_of(table: Table, who: Identity, parts: Sequence[Stretch]) -> list[str | None]:
    """Each trip's driver. Where others name theirs row after row, a trip with no name has none.

    Someone drove without their key, and it need not be who drove the day before.
    """
    drivers = [who.driver] * len(parts)
    if who.driver and len(parts) > 1 and not (who.trip or who.run):
        used = table.provenance.used.get("driver")
        for column in table.columns.get("driver", ()):
            if str(column) == used and (cells := table.cells[column.position]).has_nulls():
                shares = [cells.gather(part.rows).count() / len(part.rows) for part in parts]
                if max(shares) > 0.5:
                    drivers = [who.driver if share else None for share in shares]
    for part, driver in zip(parts, drivers, strict=True):
        if not driver:
            part.provenance.used.pop("driver", None)
    return drivers
