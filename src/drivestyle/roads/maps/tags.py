"""What the tags of an OpenStreetMap way say: its class, its directions and its speed limits."""

import math
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from drivestyle.trip import KM_PER_MILE

Tags = Mapping[str, str]

CLASSES = (
    *("motorway", "motorway_link", "trunk", "trunk_link", "primary", "primary_link"),
    *("secondary", "secondary_link", "tertiary", "tertiary_link", "unclassified", "road"),
    *("busway", "residential", "living_street", "service", "track"),
)
"""The values of ``highway`` that vehicles drive on, from the fastest down."""
VEHICLE_KEYS = {"car": ("motorcar",), "van": ("goods",), "truck": ("hgv",), "bus": ("bus", "coach")}
DIRECTIONS = ("forward", "backward")
ZONE_KEYS = ("maxspeed:type", "source:maxspeed", "zone:maxspeed")
"""Not ``zone:traffic``, which says that a road is in town whether or not a sign allows more."""
KEY_STARTS = ("highway", "oneway", "junction", "lanes", "motorroad", "maxspeed", *ZONE_KEYS)
"""No tag is read whose key starts otherwise."""
MIN_LIMIT_KMH, MAX_LIMIT_KMH = 5, 160
MAX_SIGN_MPH = 75
_NUMBER = re.compile(r"(\d{1,3}(?:\.\d+)?) ?(mph|km/h|kmh|kph)?")
_ZONE = re.compile(r"([A-Z]{2}(?:-[A-Z]{3})?):(?:(?:zone:?)?(\d{1,2})|(\w+))")
_CONDITION = re.compile(r"@ *(\([^)]*\)|[^;|,]*)")


def directions(tags: Tags) -> tuple[bool, bool]:
    """Whether a way may be driven in the order of its nodes, and against it."""
    implied = tags["highway"] == "motorway" or tags.get("junction") in ("roundabout", "circular")
    oneway = tags.get("oneway", "yes" if implied else "no")
    return oneway != "-1", oneway not in ("yes", "true", "1")


def is_signed(tags: Tags) -> bool:
    """Whether a way has a limit of its own, be it "none" or one that changes."""
    return any(key.startswith("maxspeed") and "advisory" not in key for key in tags)


def limit_kmh(tags: Tags, direction: str, vehicle: str, *, mph_signs: bool = False) -> float:
    """The highest limit that may hold, in any lane and at any time. NaN if that is not known.

    Where most limits are in mph, a bare "35" is as likely to lack its unit as to mean km/h.

    >>> limit_kmh({"maxspeed": "100", "maxspeed:hgv": "80"}, "forward", "truck")
    80.0
    >>> limit_kmh({"maxspeed": "100", "maxspeed:conditional": "130 @ (19-06)"}, "forward", "car")
    nan
    """

    def stated(*stems: str, end: str = "") -> list[float]:
        """For each stem, the value of its most specific key."""
        found = []
        for stem in stems:
            keys = (f"{stem}{lanes}{way}{end}" for way in ways for lanes in (":lanes", ""))
            values = [_highest(tags[key], tags, mph_signs) for key in keys if key in tags]
            found += values[:1]
        return found

    ways, own = (f":{direction}", ""), [f"maxspeed:{key}" for key in VEHICLE_KEYS[vehicle]]
    zones = [_of_zone(tags[key], tags) for key in ZONE_KEYS if key in tags]
    limit = max(
        stated(*own) or stated("maxspeed") or [kmh for kmh in zones if kmh < math.inf] or [math.inf]
    )
    at_times = stated(*own, end=":conditional")
    if not stated(*own):
        at_times += stated("maxspeed", end=":conditional")
    if max(at_times, default=0) > limit or tags.get("maxspeed:variable", "no") != "no":
        return math.nan
    return limit if MIN_LIMIT_KMH <= limit <= MAX_LIMIT_KMH else math.nan


def _highest(value: str, tags: Tags, mph_signs: bool) -> float:
    """The highest of a list of limits. Infinite if one is "none", a blank lane, or unreadable."""
    parts = re.split(r"[;|]", _CONDITION.sub("", value))
    return max(_one(part.strip(), tags, mph_signs) for part in parts)


def _one(text: str, tags: Tags, mph_signs: bool) -> float:
    if not (number := _NUMBER.fullmatch(text.lower())):
        return _of_zone(text, tags)
    value = float(number[1])
    if number[2] == "mph":
        return value * KM_PER_MILE
    doubtful = mph_signs and not number[2] and value % 5 == 0 and value <= MAX_SIGN_MPH
    return math.inf if doubtful else value


def _of_zone(text: str, tags: Tags) -> float:
    if not (zone := _ZONE.fullmatch(text)):
        return math.inf
    country, number, kind = zone.groups()
    if number:
        return float(number) * (KM_PER_MILE if country in ("GB", "UK", "US") else 1)
    # On fast roads and wide ones most countries allow more than in the area around them.
    fast = tags["highway"].startswith(("motorway", "trunk")) or tags.get("motorroad") == "yes"
    wide = not all(directions(tags)) or tags.get("lanes", "2") not in ("1", "2", "3")
    if (kind == "urban" and fast) or (kind == "rural" and (fast or wide)):
        return math.inf
    return _one(_defaults().get(country, {}).get(kind, ""), tags, False)


@cache
def _defaults() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("defaults.toml").read_text(encoding="utf-8"))
