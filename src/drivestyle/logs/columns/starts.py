"""When trips began: by their clock or their file's name, under each order of day and month."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from drivestyle.logs.columns.clock import EPOCH, Clock
from drivestyle.tables.dates import DAY_S, DateOrders, day_in_name, midnight, reordered

MAX_ELAPSED_START_S = 60
"""A time of day that begins so soon after midnight is a stopwatch's."""


class Start(NamedTuple):
    """A trip's ``start_time`` and its ``possible_starts``."""

    time: datetime | None
    possible: dict[str, datetime]


def trip_starts(clock: Clock, rows: Sequence[int], path: str, order: str | None) -> list[Start]:
    """The starts of one vehicle's trips, from their first rows in time order.

    ``order`` only relabels the days. No reading moves, so it cannot change a score.
    """
    seconds = clock.seconds[list(rows)]
    is_time_of_day = clock.period_s == DAY_S and MAX_ELAPSED_START_S < seconds[0] <= DAY_S
    if not clock.zero and is_time_of_day and (day := day_in_name(path.rpartition("/")[2])):
        seconds = seconds + DAY_S * np.cumsum(np.diff(seconds, prepend=0) < 0)
        orders = DateOrders.of([day])
        zero = EPOCH + timedelta(seconds=midnight(day, (*orders.possible, "dmy")[0]))
        first = _start(replace(clock, zero=zero, orders=orders), 0, order)
        return [_later(first, timedelta(seconds=round(own, 3))) for own in seconds.tolist()]
    return [_start(clock, own, order) for own in seconds.tolist()]


def _start(clock: Clock, seconds: float, order: str | None) -> Start:
    moment, (possible, certain) = clock.moment(seconds), clock.orders
    if not moment:
        return Start(None, {})
    starts = {own: start for own in possible if (start := reordered(moment, possible[0], own))}
    time = starts.get(order or "", moment if certain else None)
    return Start(time, {own: at for own, at in starts.items() if at == moment or not certain})


def _later(start: Start, wait: timedelta) -> Start:
    possible = {order: time + wait for order, time in start.possible.items()}
    return Start(start.time and start.time + wait, possible)
