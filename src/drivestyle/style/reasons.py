"""In plain words, what made a score and what to change."""

from collections.abc import Mapping
from typing import NamedTuple

from drivestyle.style.builtin import ORDINARY
from drivestyle.style.builtin.settings import SETTINGS
from drivestyle.style.units import METRIC, Units
from drivestyle.style.verdicts import CUT_OFFS

NOTABLE_POINTS = 1.5
NOTABLE_EVENTS_PER_100KM = 10
NOTABLE_KMH = 160
"""A top speed from here up is named, however briefly it was held."""
NOTABLE_SHARE = 0.2
"""Ordinary drivers are aggressive for about a seventh of the time."""
EVENTS = {
    "harsh_braking": ("braking", "Frequent harsh braking."),
    "harsh_acceleration": ("acceleration", "Frequent harsh acceleration."),
    "harsh_cornering": ("bends", "Frequent harsh cornering."),
    "speeding": ("speed", "Frequent speeding."),
}
"""The cause that each kind of event belongs to, and what is said if it is frequent."""

# For each cause: what it means when it raises the score, when it lowers it, and the advice.
WORDS = {
    "acceleration": (
        "brisk acceleration",
        "gentle acceleration",
        "Build up speed more gradually, above all when pulling away.",
    ),
    "braking": (
        "firm braking",
        "gentle braking",
        "Look further ahead and leave a longer gap, so that braking can start earlier.",
    ),
    "unsteadiness": (
        "restless speed",
        "steady speed",
        "Hold a steadier speed, with fewer switches between accelerating and slowing.",
    ),
    "pedal": ("deep use of the pedal", "light use of the pedal", "Press the accelerator less far."),
    "manoeuvres": (
        "abrupt manoeuvres",
        "smooth manoeuvres",
        "Brake, accelerate and steer more gradually.",
    ),
    "speed": (
        "high speed",
        "",
        "Slow down: keep to the limit, and to {limit} where there is none.",
    ),
    "bends": ("fast bends", "", "Slow down before bends, not in them."),
    "headway": ("close following", "", "Stay at least two seconds behind the vehicle ahead."),
}


class Reasons(NamedTuple):
    """What made a score, and the one thing to change.

    ``coaching`` is the advice for someone who is picked out although no one cause stands out.
    """

    why: str
    advice: str
    coaching: str


def explain(
    points: Mapping[str, float],
    events_per_100km: Mapping[str, float],
    *,
    aggressive_share: float = 0.0,
    top_kmh: float = 0.0,
    by_model: bool = False,
    units: Units = METRIC,
) -> Reasons:
    """What moved the built-in score from 50, what its mean may hide, and the advice that follows.

    The largest causes come first. Beside a model, it says that they are not the model's.

    >>> explain({"braking": 6.2, "unsteadiness": -2.0, "speed": 0.3}, {}).why
    'Firm braking (+6), steady speed (-2).'
    >>> explain({"braking": 0.4}, {}, aggressive_share=0.1, top_kmh=184).why
    'Close to ordinary driving overall. Aggressive for 10% of the time. Top speed 184 km/h.'
    """
    total = sum(points.values())
    in_order = sorted(points, key=lambda cause: -abs(points[cause]))
    causes = ", ".join(
        f"{WORDS[cause][points[cause] < 0]} ({points[cause]:+.0f})"
        for cause in in_order
        if abs(points[cause]) >= NOTABLE_POINTS
    )
    if by_model:
        sentences = [f"Against ordinary driving: {causes or 'no one cause stands out'}."]
    else:
        sentences = [f"{causes.capitalize() or 'Close to ordinary driving overall'}."]
        if aggressive_share and ORDINARY + total <= CUT_OFFS[1]:
            share = f"{aggressive_share:.0%}" if aggressive_share >= 0.01 else "under 1%"
            sentences.append(f"Aggressive for {share} of the time.")

    worst = max(points, key=points.__getitem__)
    to_change = worst if points[worst] >= NOTABLE_POINTS else None
    if top_kmh >= NOTABLE_KMH:
        sentences.append(f"Top speed {units.fast(top_kmh)}.")
        to_change = to_change or "speed"
    kind = max(events_per_100km, key=events_per_100km.__getitem__, default=None)
    if not to_change and kind and events_per_100km[kind] >= NOTABLE_EVENTS_PER_100KM:
        to_change, frequent = EVENTS[kind]
        sentences.append(frequent)
    if not to_change and aggressive_share >= NOTABLE_SHARE and points[worst] > 0:
        to_change = worst
    coaching = WORDS[to_change or worst][2].format(limit=units.fast(SETTINGS.default_limit_kmh))
    advice = coaching if to_change else "Nothing stands out to change."
    return Reasons(" ".join(sentences), advice, coaching)
