"""The verdict on a trip, or on several pooled, from its figures."""

import math
from collections.abc import Mapping
from typing import Any

from drivestyle.features.events import KINDS
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.style import reasons
from drivestyle.style.builtin import CAUSES, points_of, score_of
from drivestyle.style.uncertainty import Estimate
from drivestyle.style.verdicts import style_of

Figures = Mapping[str, Any]
"""A row of the ledger, or of ``pooling.pooled``."""


def event_rates(figures: Figures, min_count: int = 0) -> dict[str, float]:
    """Events of each kind per 100 km of the distance on which that kind could be seen."""
    return {
        kind: 100 * (figures.get(kind) or 0) / seen_km
        for kind in KINDS
        if (seen_km := figures[f"{kind}_km"]) and (figures.get(kind) or 0) >= min_count
    }


def estimate_of(figures: Figures, settings: AnalysisSettings) -> Estimate | None:
    """A model's mean score, or the built-in score of the pooled causes. None if there is none."""
    if figures.get("mean_score") is None:
        return None
    score = figures["mean_score"] if settings.ordered else score_of(_excess(figures))
    return Estimate(score, figures["error"], figures["bias"])


def verdict_columns(
    figures: Figures, settings: AnalysisSettings, *, shrink: bool = False
) -> dict[str, Any]:
    """Style, score, interval and reasons. A driver's built-in score is to ``shrink``."""
    estimate, excess = estimate_of(figures, settings), _excess(figures)
    if estimate and shrink and not settings.ordered:
        estimate = estimate.shrunk()
    score = estimate.score if estimate else math.nan
    probabilities = {style: figures[f"p_{style}"] for style in settings.learnt_styles}
    columns = {
        "style": style_of(score, probabilities, ordered=settings.ordered),
        **(estimate.columns() if estimate else {}),
    }
    if not excess:
        return columns
    points = points_of(excess, score if estimate and not settings.ordered else score_of(excess))
    said = reasons.explain(
        points,
        event_rates(figures, min_count=2),
        aggressive_share=figures["aggressive_share"],
        top_kmh=figures["max_speed_kmh"] or 0,
        by_model=bool(probabilities),
        units=settings.units,
    )
    return columns | said._asdict() | {f"{cause}_points": each for cause, each in points.items()}


def _excess(figures: Figures) -> dict[str, float]:
    return {cause: part for cause in CAUSES if (part := figures.get(f"{cause}_excess")) is not None}
