"""In plain words, what made a score and what to change."""

from collections.abc import Mapping

from drivestyle.style.builtin import ORDINARY
from drivestyle.style.verdicts import CUT_OFFS

NOTABLE_POINTS = 1.5
NOTABLE_EVENTS_PER_100KM = 10
NOTABLE_KMH = 160
"""A top speed from here up is named, however briefly it was held."""
CAUSE_OF_EVENT = {
    "harsh_braking": "braking",
    "harsh_acceleration": "acceleration",
    "harsh_cornering": "bends",
    "speeding": "speed",
}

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
    "speed": (
        "high speed",
        "",
        "Slow down: keep to the limit, and to 130 km/h where there is none.",
    ),
    "bends": ("fast bends", "", "Slow down before bends, not in them."),
    "headway": ("close following", "", "Stay at least two seconds behind the vehicle ahead."),
}


def why(
    points: Mapping[str, float],
    *,
    aggressive_share: float = 0.0,
    top_kmh: float = 0.0,
    by_model: bool = False,
) -> str:
    """What moved the built-in score from 50, and what its mean may hide.

    The causes that point the same way as the score come first. Beside a model, it says so.

    >>> why({"braking": 6.2, "unsteadiness": -2.0, "speed": 0.3})
    'Firm braking (+6), steady speed (-2).'
    >>> why({"braking": 0.4}, aggressive_share=0.2, top_kmh=184)
    'Close to ordinary driving overall. Aggressive for 20% of the time. Top speed 184 km/h.'
    """
    total = sum(points.values())
    notable = sorted(points, key=lambda cause: (points[cause] * total < 0, -abs(points[cause])))
    parts = [
        f"{WORDS[cause][points[cause] < 0]} ({points[cause]:+.0f})"
        for cause in notable
        if abs(points[cause]) >= NOTABLE_POINTS
    ]
    causes = ", ".join(parts)
    if by_model:
        sentences = [f"Against ordinary driving: {causes or 'no one cause stands out'}."]
    else:
        sentences = [f"{causes.capitalize() or 'Close to ordinary driving overall'}."]
        if aggressive_share and ORDINARY + total <= CUT_OFFS[1]:
            share = f"{aggressive_share:.0%}" if aggressive_share >= 0.01 else "under 1%"
            sentences.append(f"Aggressive for {share} of the time.")
    if top_kmh >= NOTABLE_KMH:
        sentences.append(f"Top speed {top_kmh:.0f} km/h.")
    return " ".join(sentences)


def advice(
    points: Mapping[str, float], events_per_100km: Mapping[str, float], top_kmh: float = 0.0
) -> str:
    """The one change that would lower a score most or, failing that, end what stands out."""
    worst = max(points, key=points.__getitem__)
    if points[worst] >= NOTABLE_POINTS:
        return WORDS[worst][2]
    if top_kmh >= NOTABLE_KMH:
        return WORDS["speed"][2]
    kind = max(events_per_100km, key=events_per_100km.__getitem__, default=None)
    if kind and events_per_100km[kind] >= NOTABLE_EVENTS_PER_100KM:
        return WORDS[CAUSE_OF_EVENT[kind]][2]
    return "Nothing stands out to change."
