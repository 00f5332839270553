"""Facts about a trip are fields, and a signal is one row of one table."""

import os
import shutil
import subprocess
import sys

import polars as pl
import pytest

from drivestyle.fingerprint import PACKAGE, code_digest
from drivestyle.logs.vocabulary import SIGNALS, unit_named
from drivestyle.signals import TRIP_SIGNALS
from tests.logs.drives import Drive, one_trip

TORQUE_ROW = """
TRIP_SIGNALS["torque"] = Signal("torque_nm", "Nm", "torque", feature="torque", statistics=PLAIN)
"""
TORQUE_WORDS = """
[units.torque]
Nm = { size = 1.0, spellings = "" }
"lb ft" = { size = 1.356, spellings = "ft lb" }

[signals.torque]
quantity = "torque"
names = "torque, engine torque"
"""
TORQUE_USER = """
import polars as pl
from drivestyle import read_trips
from drivestyle.features.catalogue import signal_of, window_features
from drivestyle.features.reference import builtin_reference
from drivestyle.features.windows import Windows

log = pl.DataFrame({"time_s": range(61), "speed_kmh": 60, "Engine torque (lb ft)": 2})
(trip,) = read_trips(log)
found = window_features(trip, Windows.of(trip), builtin_reference(), ["torque:mean"])
print(trip.signals["torque_nm"][0], found["torque:mean"][0].round(2), signal_of(*found))
"""


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "drivestyle", ignore=lambda *_: ["__pycache__"])


def add(path, text):
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


def test_a_new_signal_needs_only_its_row_and_its_words(copy):
    add(copy / "signals.py", TORQUE_ROW)
    add(copy / "logs" / "vocabulary.toml", TORQUE_WORDS)
    own = os.environ | {"PYTHONPATH": str(copy.parent)}
    said = subprocess.check_output([sys.executable, "-c", TORQUE_USER], env=own, text=True)
    assert said.strip() == "2.712 2.71 torque"


def test_the_hash_of_the_code_covers_the_vocabulary(copy):
    assert code_digest.__wrapped__(copy) == code_digest()
    add(copy / "logs" / "vocabulary.toml", TORQUE_WORDS)
    assert code_digest.__wrapped__(copy) != code_digest()


@pytest.mark.parametrize("name", TRIP_SIGNALS)
def test_the_vocabulary_converts_to_the_unit_in_the_table(name):
    assert name in SIGNALS
    if (unit := TRIP_SIGNALS[name].unit) and name != "spacing":
        assert unit_named(unit, name).size == 1


def test_a_trip_says_where_its_speed_came_from():
    drive = Drive()
    log = drive.frame(latitude=drive.latitude, longitude=drive.longitude)
    settled = one_trip(log.with_columns(v=pl.col("speed_kmh") / 1.609344).drop("speed_kmh"))
    assert (settled.provenance.origins["speed"], settled.speed_from_positions) == (
        ("v", "mph"),
        False,
    )
    derived = one_trip(log.drop("speed_kmh"))
    assert derived.speed_from_positions
    assert "speed" not in derived.provenance.origins
