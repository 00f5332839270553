"""Drives whose true motion is known, and ways to save and read them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from drivestyle import read_trips
from drivestyle.features.events import Thresholds, find_events

START = datetime(2026, 3, 25, 12, 58, 30)


@dataclass
class Drive:
    """Smooth stop-and-go driving along a winding road, with no harsh event."""

    seconds: int = 240
    rate_hz: float = 1
    phase: float = 0

    def __post_init__(self):
        fine = np.arange(self.seconds * 100 + 1) / 100
        mps = 13 + 8 * np.sin(fine / 7 + self.phase) + 4 * np.sin(fine / 19)
        turn = 0.07 * np.sin(fine / 5)
        heading = np.cumsum(turn) / 100
        place = np.cumsum(mps * np.exp(1j * heading)) / 100
        some = slice(None, None, round(100 / self.rate_hz))
        self.time_s, self.mps, self.kmh = fine[some], mps[some], mps[some] * 3.6
        self.forward, self.left = np.gradient(mps)[some] * 100, (mps * turn)[some]
        self.x, self.y = place.real[some], place.imag[some]
        self.latitude = 48 + self.y / 111_195
        self.longitude = 9 + self.x / 111_195 / np.cos(np.radians(48))
        self.pedal = 15 + 25 * np.maximum(self.forward + 0.2, 0)

    def moments(self, start=START):
        return [start + timedelta(seconds=seconds) for seconds in self.time_s]

    def frame(self, **more):
        return pl.DataFrame({"time_s": self.time_s, "speed_kmh": self.kmh, **more})

    def check(self, trip, within_mps=0.05, known=0.97):
        """Assert that a trip is this drive."""
        assert trip.duration_s == pytest.approx(self.seconds, abs=0.11)
        error = trip.speed_mps - np.interp(trip.time_s, self.time_s, self.mps)
        assert np.isfinite(error).mean() >= known
        assert np.nanmax(np.abs(error)) <= within_mps


def lines(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def one_trip(logs, **options):
    (trip,) = read_trips(logs, **options)
    return trip


def events(trip):
    found = find_events(trip, Thresholds())
    return [event.kind for seen in found.values() for event in seen.events or ()]


def correlation(a, b):
    both = np.isfinite(a + b)
    return np.corrcoef(a[both], b[both])[0, 1]
