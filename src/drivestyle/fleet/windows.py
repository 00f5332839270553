"""A trip's windows as packed records, and many trips' records as the table of windows."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from drivestyle.features.phone import phone_only
from drivestyle.features.windows import WINDOW_S
from drivestyle.filters import expanded
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.style.judging import Judged
from drivestyle.style.model import STRANGE, TAG_SCORE
from drivestyle.style.verdicts import UNKNOWN
from drivestyle.trip import KMH, Trip

NOTES = (
    None,
    STRANGE,
    "no speed",
    "gap",
    "standing",
    "too coarsely sampled",
    "the trip has no style",
)
"""What the codes in a window's ``note`` stand for: the first that applies to it."""
BEHAVIOURS = "behaviours"


def packed_windows(
    trip: Trip, judged: Judged, settings: AnalysisSettings
) -> tuple[bytes, str | None]:
    """The numbers as records and, if there is any text, that as JSON."""
    windows, judgement, shown, styles = (
        judged.windows,
        judged.judgement,
        judged.shown,
        judged.styles,
    )
    records = np.empty(len(windows), _record(settings))
    conditions: list[Any] = [
        styles >= 0,
        shown,
        phone_only(trip),
        ~windows.complete,
        ~windows.moving,
        ~windows.scorable | (windows.coarse & bool(settings.model)),
    ]
    records["speed_kmh"] = windows.mean_speed_mps / KMH
    records["style"] = styles
    note = records["note"]
    note[:] = len(conditions)
    for code in reversed(range(len(conditions))):
        note[conditions[code]] = code
    records["score"] = np.where(shown, judgement.score, np.nan)
    for style in settings.learnt_styles:
        records[f"p_{style}"] = np.where(shown, judgement.probabilities.get(style, np.nan), np.nan)
    for tag in settings.tags:
        records[TAG_SCORE + tag] = judgement.extras.get(TAG_SCORE + tag, np.nan)
    middles = ((windows.start_s + WINDOW_S / 2) * trip.rate_hz).astype(int)
    text = {key: names[middles].tolist() for key, names in trip.settings.items()}
    if BEHAVIOURS in judgement.extras:
        text[BEHAVIOURS] = judgement.extras[BEHAVIOURS].tolist()
    return records.tobytes(), json.dumps(text) if text else None


def window_table(
    trips: Sequence[str],
    packed: Sequence[tuple[bytes, str | None]],
    settings: AnalysisSettings,
    study: Sequence[str],
) -> pl.DataFrame:
    """One row a window, with a column for each of the settings of a ``study``."""
    record = _record(settings)
    counts = np.array([len(numbers) // record.itemsize for numbers, _ in packed])
    records = np.frombuffer(b"".join(numbers for numbers, _ in packed), record)
    start_s = expanded(counts)[1] * WINDOW_S
    texts = [json.loads(text or "{}") for _, text in packed]

    def text_column(key: str, missing: str | None) -> pl.Series:
        each = zip(texts, counts.tolist(), strict=True)
        cells = [cell for text, count in each for cell in text.get(key, [missing] * count)]
        return pl.Series(cells, dtype=pl.String)

    table = pl.DataFrame(
        {
            "trip": pl.Series(trips).gather(np.repeat(np.arange(len(trips)), counts)),
            "start_s": start_s.astype(float),
            "end_s": start_s + float(WINDOW_S),
            **{name: np.ascontiguousarray(records[name]) for name in record.names or ()},
            **({BEHAVIOURS: text_column(BEHAVIOURS, UNKNOWN)} if settings.tags else {}),
            **{key: text_column(key, None) for key in study},
        }
    )
    return table.with_columns(
        pl.col(pl.Float64).fill_nan(None),
        style=pl.Series([*settings.styles, UNKNOWN]).gather(table["style"].cast(pl.Int64)),
        note=pl.Series(NOTES).gather(table["note"]),
    )


def _record(settings: AnalysisSettings) -> np.dtype:
    learnt = [f"p_{style}" for style in settings.learnt_styles]
    learnt += [TAG_SCORE + tag for tag in settings.tags]
    usual = [("speed_kmh", "<f8"), ("style", "<i2"), ("score", "<f8"), ("note", "u1")]
    return np.dtype(usual + [(name, "<f8") for name in learnt])
