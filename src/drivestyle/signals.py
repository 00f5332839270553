"""The signals that a trip may hold besides its speed and its positions."""

from typing import NamedTuple

PLAIN = ("mean", "std", "min", "max")
TWO_SIDED = (*PLAIN, "peak")


class Signal(NamedTuple):
    """One row of the table of signals.

    Attributes
    ----------
    key : str
        Its name in :attr:`Trip.signals <drivestyle.trip.Trip>`.
    unit : str
        The unit that a trip holds it in. A bare number, such as a lane's, has none.
    word : str
        What messages call it.
    held : bool
        Whether a value holds until the next one. Otherwise the values are samples, and are joined.
    feature : str
        What stands before the colon in the names of its window statistics.
    statistics : tuple of str
    unit_assumed : bool
        Whether a column that states no unit is taken to be in ``unit``.
    built_in : bool
        Whether the built-in score or the events use it. Only trained models use the others.
    among_others : bool
        Whether its column is also among ``Trip.others``, where models know it by its header.
    """

    key: str
    unit: str
    word: str
    held: bool = False
    feature: str = ""
    statistics: tuple[str, ...] = ()
    unit_assumed: bool = False
    built_in: bool = False
    among_others: bool = False


TRIP_SIGNALS = {
    "pedal": Signal(
        "pedal",
        "fraction",
        "pedal",
        feature="pedal",
        statistics=(*PLAIN, "slow_energy", "fast_energy"),
        built_in=True,
    ),
    "brake": Signal("brake", "fraction", "brake", feature="brake", statistics=PLAIN),
    "steering": Signal("steering_deg", "deg", "steering", feature="steering", statistics=TWO_SIDED),
    "lane": Signal("lane", "", "lane", held=True),
    "lane_offset": Signal(
        "lane_offset_m",
        "m",
        "lane position",
        feature="lane_offset",
        statistics=TWO_SIDED,
        unit_assumed=True,
    ),
    "lateral_acceleration": Signal(
        "lateral_mps2",
        "m/s2",
        "lateral acceleration",
        feature="lateral",
        statistics=TWO_SIDED,
        built_in=True,
    ),
    "acceleration": Signal(
        "acceleration_mps2",
        "m/s2",
        "accelerometer",
        feature="accelerometer",
        statistics=TWO_SIDED,
        built_in=True,
    ),
    "speed_limit": Signal("speed_limit_mps", "m/s", "speed limit", held=True, built_in=True),
    "headway": Signal("headway_s", "s", "headway", held=True),
    # A distance to the vehicle ahead serves, over the speed, where the log has no time.
    "spacing": Signal("headway_s", "s", "headway", held=True),
    "fuel_rate": Signal("fuel_rate_lph", "l/h", "fuel rate", among_others=True),
    "air_flow": Signal("air_flow_gps", "g/s", "air flow", among_others=True),
    "battery_power": Signal("battery_kw", "kW", "battery power", among_others=True),
    "engine_speed": Signal(
        "engine_rpm", "rpm", "engine speed", unit_assumed=True, among_others=True
    ),
}
"""Each signal by its name in ``logs/vocabulary.toml``, which is also its name in ``--column``."""
