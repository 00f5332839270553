"""The verdict on a trip, or on several pooled, from its figures."""

import math
from collections.abc import Mapping
from typing import Any

from drivestyle.features.events import KINDS
from drivestyle.fleet.method import Method
from drivestyle.style import reasons
from drivestyle.style.builtin import CAUSES
from drivestyle.style.verdicts import Estimate, style_of

Figures = Mapping[str, Any]
"""A row of the ledger, or of ``pooling.pooled``."""


def event_rates(figures: Figures) -> dict[str, float]:
    """Events of each kind per 100 km of the distance on which that kind could be seen."""
    return {
        kind: 100 * (figures.get(kind) or 0) / seen_km
        for kind in KINDS
        if (seen_km := figures[f"{kind}_km"])
    }


def score_columns(figures: Figures) -> dict[str, float]:
    """The score and its interval, if there is one."""
    if figures.get("mean_score") is None:
        return {}
    return Estimate(figures["mean_score"], figures["error"], figures["bias"]).columns()


def verdict_columns(figures: Figures, method: Method) -> dict[str, Any]:
    """Style, score, interval and reasons."""
    points = {c: p for c in CAUSES if (p := figures.get(f"{c}_points")) is not None}
    probabilities = {style: figures[f"p_{style}"] for style in method.learnt_styles}
    score = score_columns(figures)
    return {
        "style": style_of(score.get("score", math.nan), probabilities, ordered=method.ordered),
        **score,
        "why": reasons.why(points, by_model=bool(probabilities)) if points else None,
        "advice": reasons.advice(points, event_rates(figures)) if points else None,
    }
