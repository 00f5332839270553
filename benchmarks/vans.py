"""Drives as a weak engine would allow them, at 1 Hz."""

import numpy as np
import polars as pl


def redriven(wanted_kmh, w_per_kg, *, governor_kmh=np.inf, drag=True, pedal=False):
    """Follow wanted speeds as closely as the power, 2.5 m/s2 of traction and a governor allow."""
    speed, load = [min(wanted_kmh[0], governor_kmh) / 3.6], [0.0]
    for wanted in np.asarray(wanted_kmh[1:]) / 3.6:
        now = speed[-1]
        resistance = (0.12 + 3e-4 * now**2) * drag
        full = min(2.5, w_per_kg / max(now, 1))
        speed.append(min(wanted, governor_kmh / 3.6, now + full - resistance))
        load.append(np.clip((wanted - now + resistance) / full, 0, 1) * (wanted > 0))
    log = pl.DataFrame({"time_s": np.arange(len(speed)), "speed_kmh": np.round(speed, 3) * 3.6})
    return log.with_columns(pedal_pct=100 * np.array(load)) if pedal else log


def legs(top_kmh, leg_s, *, up_mps2=9.0, down_mps2=1.0, seconds=1800, seed=0):
    """Wanted speeds: away from rest to about ``top_kmh``, and to a halt after about ``leg_s``."""
    rng, wanted = np.random.default_rng(seed), []
    while len(wanted) < seconds:
        top = top_kmh * rng.uniform(0.95, 1.05)
        away = np.minimum(np.arange(leg_s * rng.uniform(0.8, 1.2)) * 3.6 * up_mps2, top)
        wanted += [*away, *np.arange(away[-1], 0, -3.6 * down_mps2), 0, 0, 0, 0]
    return np.array(wanted[:seconds])
