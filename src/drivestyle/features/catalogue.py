"""Every window feature by name. Model files refer to these names, so their meanings are fixed."""

from collections.abc import Collection

from drivestyle.features import habits, phone, statistics
from drivestyle.features.reference import Reference
from drivestyle.features.windows import Windows
from drivestyle.signals import TRIP_SIGNALS
from drivestyle.trip import Flags, Floats, Trip

HABITS = (*habits.SPEED_HABITS, *habits.OTHER_HABITS)
PAPER = (*statistics.SPEED_FEATURES, *statistics.PEDAL_FEATURES)
NAMES = (*(name + suffix for suffix in habits.CONTEXTS_S for name in HABITS), *PAPER)

STATISTICS = tuple(name for signal in statistics.OF_SIGNALS for name in statistics.names_of(signal))
PHONE_TAG_FEATURES = tuple(name for name in STATISTICS if name.startswith("phone"))
TAG_FEATURES = tuple(
    name for name in STATISTICS if not name.startswith(("phone", "accelerometer", "lane_offset"))
)
PHONE_HABITS = tuple(
    f"phone_{name}{statistics.AROUND}"
    for name in ("force:mean", "force:std", "force:max", "vertical:std", "turn:std", "turn:peak")
)
PHONE = "phone "
"""How the word for a phone's sensor starts."""
BOTH_SENSORS = "phone accelerometer and gyroscope"

_PHONE_SENSORS = {
    **dict.fromkeys(("phone_force", "phone_vertical"), PHONE + "accelerometer"),
    "phone_turn": PHONE + "gyroscope",
}


def signal_of(feature: str) -> str:
    """The signal that a feature needs, in words."""
    source = statistics.source_of(feature)
    if feature.startswith(statistics.COLUMN):
        return f'column "{source.removeprefix(statistics.COLUMN)}"'
    if feature.startswith("phone"):
        return _PHONE_SENSORS.get(source, BOTH_SENSORS)
    if source in statistics.LOGGED:
        return statistics.LOGGED[source].word
    if feature in statistics.PEDAL_FEATURES:
        return TRIP_SIGNALS["pedal"].word
    needed = (name for habit, name in habits.OTHER_HABITS.items() if feature.startswith(habit))
    return next((TRIP_SIGNALS[name].word for name in needed), "speed")


def sensors_in(signal: str) -> set[str]:
    """The single signals that one of :func:`signal_of`'s answers stands for."""
    return {PHONE + "accelerometer", PHONE + "gyroscope"} if signal == BOTH_SENSORS else {signal}


def is_feature(name: str) -> bool:
    """Whether some log could have a feature of this name."""
    return name in NAMES or name in statistics.names_of(statistics.source_of(name))


def needs_other_signals(features: Collection[str]) -> bool:
    """Whether logs must be read with their other columns to give these features."""
    return any(name.startswith(statistics.COLUMN) for name in features)


def all_names(trip: Trip) -> list[str]:
    """Every feature that a trip might have, those of its other columns included."""
    columns = statistics.logged_columns(trip)
    return [*NAMES, *STATISTICS, *(name for c in columns for name in statistics.names_of(c))]


def driving(trip: Trip, windows: Windows) -> Flags:
    """The windows that a model can judge: by the speed or, without one, by a phone's sensors."""
    return phone.in_motion(trip) if phone.phone_only(trip) else windows.scorable


def window_features(
    trip: Trip, windows: Windows, reference: Reference, wanted: Collection[str] = NAMES
) -> dict[str, Floats]:
    """The wanted features that the trip has the signals for, with NaN where one drops out."""
    found = {}
    if plain := [name for name in wanted if statistics.source_of(name)]:
        found = statistics.statistic_features(
            trip, windows, reference, plain, driving(trip, windows)
        )
    has_speed = not phone.phone_only(trip)
    if has_speed and set(wanted) & set(PAPER):
        found |= statistics.paper_features(trip)
    contexts = [s for s in habits.CONTEXTS_S if any(name + s in wanted for name in HABITS)]
    if has_speed and contexts:
        found |= habits.habit_features(trip, windows, reference, contexts)
    return {name: found[name] for name in wanted if name in found}
