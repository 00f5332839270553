"""Whether shifts with no time zone can be laid over logs in UTC."""

import numpy as np
import polars as pl

from drivestyle.errors import UsageError
from drivestyle.fleet.roster.roster import Roster
from drivestyle.tables.dates import DAY_S

OFFSETS_H = np.array(sorted([*range(-12, 15), -3.5, -2.5, 3.5, 4.5, 5.5, 6.5, 9.5, 10.5], key=abs))
"""Those of the world's clocks, from UTC outwards."""
MIN_STRAYS, MIN_STRAY_SHARE = 3, 0.01
"""Fewer may be overtime."""
MAX_STRAY_RATIO = 0.25


def check_zone(ledger: pl.DataFrame, roster: Roster) -> None:
    """Refuse a roster whose shifts fit the trips far better on another clock than on UTC.

    People drive in their shifts. A stray is a trip outside them, which another offset brings in.
    Only a spell of less than a day shows a clock. Before a longer one, the roster has not begun.
    """
    if not roster.needs_zone:
        return
    start_s = pl.col("start_time").str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S").dt.epoch("s")
    trips = ledger.filter("zone_unknown").select(
        "vehicle", middle_s=start_s + pl.col("duration_s") / 2
    )
    strays, count = np.zeros(len(OFFSETS_H), dtype=int), 0
    for (vehicle,), own in trips.group_by("vehicle"):
        spell_s = roster.staffed_s(vehicle, own["middle_s"].to_numpy()[:, None] + 3600 * OFFSETS_H)
        spell_s = spell_s[((spell_s > 0) & (spell_s < DAY_S)).any(axis=1)]
        strays, count = strays + (spell_s == 0).sum(axis=0), count + len(spell_s)
    best = strays.argmin()
    are_many = strays[0] >= max(MIN_STRAYS, MIN_STRAY_SHARE * count)
    if are_many and strays[best] <= MAX_STRAY_RATIO * strays[0]:
        raise UsageError(
            "The logs are in UTC, and the roster has no time zone. Its shifts seem to be in local "
            f"time: {strays[0] - strays[best]:,} more trips fall inside them at "
            f"UTC{OFFSETS_H[best]:+g}. Name their zone, as in --time-zone Europe/Berlin or "
            '--time-zone UTC, or give the roster a column "time zone".'
        )
