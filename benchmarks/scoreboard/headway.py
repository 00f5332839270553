"""Does close following count? No public drive logs the headway, so this is simulated."""

import numpy as np
import polars as pl

from benchmarks.scoreboard.board import print_table

TIME_GAPS_S = (2.0, 1.5, 1.0, 0.8, 0.6)


def following(leader_kmh, time_gap_s):
    """The log of a car behind a 1 Hz leader, by the intelligent driver model (Treiber et al.)."""
    leader = np.interp(np.arange(0, len(leader_kmh) - 1, 0.1), range(len(leader_kmh)), leader_kmh)
    speed, gap, rows = 0.0, 2.0, []
    for ahead in leader / 3.6:
        wanted = 2 + max(speed * time_gap_s + speed * (speed - ahead) / (2 * (1.5 * 2) ** 0.5), 0)
        speed = max(speed + 0.15 * (1 - (speed / 50) ** 4 - (wanted / gap) ** 2), 0)
        gap += 0.1 * (ahead - speed)
        rows.append((3.6 * speed, gap / speed if speed > 1 else None))
    log = pl.DataFrame(rows[::10], {"speed_kmh": float, "headway_s": float}, orient="row")
    return log.with_columns(time_s=pl.int_range(pl.len()))


def report(board):
    rows = []
    for name in "udds", "hwfet":
        leader = pl.read_csv(board.drives / "cycles" / f"{name}.csv")["speed_kmh"]
        logs = {str(gap): following(leader, gap) for gap in TIME_GAPS_S}
        bare = {gap: log.drop("headway_s") for gap, log in logs.items()}
        rows += [[name, *board.scores(logs)], [f"{name}, headway not logged", *board.scores(bare)]]
    print_table(["Leader", *(f"{gap} s" for gap in TIME_GAPS_S)], rows)
