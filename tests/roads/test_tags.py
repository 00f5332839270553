"""Limits from tags, against what the signs and the law say."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivestyle.roads.maps.tags import MAX_LIMIT_KMH, MIN_LIMIT_KMH, limit_kmh

NONE = math.nan


@pytest.mark.parametrize(
    ("tags", "kmh"),
    [
        ("maxspeed=50", 50),
        ("maxspeed=55 mph", 88.5),
        ("maxspeed=80; 50", 80),
        ("maxspeed=100&maxspeed:lanes=120|100|60", 120),
        ("maxspeed:lanes=|80", NONE),
        ("maxspeed=50&maxspeed:forward=70&maxspeed:backward=30", 70),
        ("maxspeed:backward=30", NONE),
        ("maxspeed=none", NONE),
        ("maxspeed=signals&maxspeed:type=DE:urban", NONE),
        ("maxspeed=100&maxspeed:variable=yes", NONE),
        ("maxspeed=50&maxspeed:conditional=30 @ (Mo-Fr 07:00-17:00; Sa 08:00-12:00)", 50),
        ("maxspeed=100&maxspeed:conditional=80 @ wet; 130 @ (19:00-06:00)", NONE),
        ("maxspeed=120&maxspeed:conditional=none @ (20:00-06:00)", NONE),
        ("maxspeed=100&maxspeed:forward:conditional=120 @ dry", NONE),
        ("maxspeed=DE:rural", 100),
        ("source:maxspeed=DE:zone:30", 30),
        ("maxspeed:type=GB:nsl_single", 96.6),
        ("maxspeed:type=GB:zone20", 32.2),
        ("maxspeed=70&source:maxspeed=DE:urban", 70),
        ("maxspeed=DE:rural&oneway=yes", NONE),
        ("maxspeed=DE:rural&lanes=4", NONE),
        ("maxspeed=NL:rural&motorroad=yes", NONE),
        ("maxspeed=DE:urban&highway=motorway", NONE),
        ("zone:traffic=DE:urban", NONE),
        ("maxspeed=50&maxspeed:conditional=30 @ wet, 70 @ (22:00-06:00)", NONE),
        ("maxspeed=XX:urban", NONE),
        ("maxspeed=0", NONE),
        ("highway=residential", NONE),
    ],
)
def test_a_cars_limit(tags, kmh):
    tags = {"highway": "primary"} | dict(pair.split("=") for pair in tags.split("&"))
    assert limit_kmh(tags, "forward", "car") == pytest.approx(kmh, abs=0.1, nan_ok=True)


def test_a_type_has_its_own_limit_only_where_one_is_tagged():
    tags = {"highway": "trunk", "maxspeed": "100", "maxspeed:hgv:backward": "60"}
    found = [limit_kmh(tags, way, "truck") for way in ("forward", "backward")]
    assert [*found, limit_kmh(tags, "backward", "bus")] == [100, 60, 100]


def test_among_signs_in_mph_a_bare_round_number_is_in_doubt():
    found = [limit_kmh({"maxspeed": n}, "forward", "car", mph_signs=True) for n in ("35", "89")]
    assert found == pytest.approx([NONE, 89], nan_ok=True)


VALUES = st.lists(st.sampled_from([*"0159;|@(). ", "mph", "DE:", "zone", "urban", "٣"])).map(
    "".join
)
KEYS = st.sampled_from(["maxspeed", "maxspeed:conditional", "maxspeed:hgv", "zone:maxspeed"])


@given(st.dictionaries(KEYS, VALUES))
def test_any_tags_give_a_real_limit_or_none(tags):
    kmh = limit_kmh({"highway": "primary", **tags}, "forward", "truck")
    assert math.isnan(kmh) or MIN_LIMIT_KMH <= kmh <= MAX_LIMIT_KMH
