"""Fine logs as coarser trackers would have written them."""

import numpy as np
import polars as pl


def every(step_s):
    return lambda time, kmh, rng: np.arange(rng.integers(step_s), time[-1], step_s)


def at_random(time, kmh, rng):
    return np.cumsum(rng.integers(1, 31, len(time)))


def in_spells(time, kmh, rng):
    """Two minutes at 1 s, then two at 10 s."""
    seconds = np.arange(time[-1])
    return seconds[(seconds % 240 < 120) | (seconds % 10 == 0)]


def on_change(time, kmh, rng):
    """Whenever the speed has changed by 10 km/h, and at least every 30 s."""
    seconds = np.arange(int(time[-1]))
    speed, kept = np.interp(seconds, time, kmh), [0]
    for second in seconds:
        if second - kept[-1] >= 30 or abs(speed[second] - speed[kept[-1]]) >= 10:
            kept.append(second)
    return np.array(kept)


def in_bursts(time, kmh, rng):
    """Every 10 s, and each second while the speed changes by over 1 m/s2."""
    seconds = np.arange(int(time[-1]))
    brisk = np.abs(np.diff(np.interp(seconds, time, kmh), prepend=kmh[0])) > 3.6
    return seconds[brisk | (seconds % 10 == 0)]


TRACKERS = {
    **{f"{step} s": every(step) for step in (2, 5, 10, 20, 30)},
    "1 to 30 s": at_random,
    "spells": in_spells,
    "on change": on_change,
    "bursts": in_bursts,
}


def thinned(log, tracker, seed=0):
    """The rows of a log with ``time_s`` and ``speed_kmh`` that a tracker would have kept."""
    time, kmh = log["time_s"].to_numpy(), log["speed_kmh"].to_numpy()
    wanted = TRACKERS[tracker](time - time[0], kmh, np.random.default_rng(seed))
    rows = np.unique(np.searchsorted(time - time[0], wanted - 1e-6))
    return log[rows[rows < len(log)]]


def rows_of(path):
    """A KIT or POLIDriving file's own rows, under common headers."""
    table = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy")
    names = {
        "Vehicle Speed Sensor [km/h]": "speed_kmh",
        "Accelerator Pedal Position D [%]": "pedal_pct",
        "speed": "speed_kmh",
        "throttle_position": "throttle_pct",
        "latitude": "latitude",
        "longitude": "longitude",
    }
    clock = pl.nth(0).str.split(":").cast(pl.List(pl.Float64)).list
    return (
        table.select(
            (3600 * clock.get(0) + 60 * clock.get(1) + clock.get(2)).alias("time_s"),
            *(pl.col(old).cast(float).alias(new) for old, new in names.items() if old in table),
        )
        .drop_nulls("speed_kmh")
        .filter(pl.col("time_s") == pl.col("time_s").cum_max())
    )
