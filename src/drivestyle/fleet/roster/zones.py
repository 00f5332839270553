"""Whether shifts with no time zone can be laid over logs in UTC."""

import numpy as np
import polars as pl

from drivestyle.errors import UsageError
from drivestyle.fleet.roster.roster import Roster

OFFSETS_H = np.array(sorted(np.arange(-12, 14.5, 0.5), key=abs))
"""Those of the world's clocks, from UTC outwards."""
MIN_STRAYS = 3
MAX_STRAY_RATIO = 0.25


def check_zone(ledger: pl.DataFrame, roster: Roster) -> None:
    """Refuse a roster whose shifts fit the trips far better on another clock than on UTC.

    People drive in their shifts. A stray is a trip outside them, which another offset brings in.
    """
    if not roster.needs_zone:
        return
    start_s = pl.col("start_time").str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S").dt.epoch("s")
    trips = ledger.filter("zone_unknown").select(
        "vehicle", middle_s=start_s + pl.col("duration_s") / 2
    )
    strays = np.zeros(len(OFFSETS_H), dtype=int)
    for (vehicle,), own in trips.group_by("vehicle"):
        staffed = roster.staffed(vehicle, own["middle_s"].to_numpy()[:, None] + 3600 * OFFSETS_H)
        strays += (~staffed[staffed.any(axis=1)]).sum(axis=0)
    best = strays.argmin()
    if strays[0] >= MIN_STRAYS and strays[best] <= MAX_STRAY_RATIO * strays[0]:
        raise UsageError(
            "The logs are in UTC, and the roster has no time zone. Its shifts seem to be in local "
            f"time: {strays[0] - strays[best]:,} more trips fall inside them at "
            f"UTC{OFFSETS_H[best]:+g}. Name their zone, as in --time-zone Europe/Berlin or "
            '--time-zone UTC, or give the roster a column "time zone".'
        )
