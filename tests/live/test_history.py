"""What a watcher remembers of a drive beyond its last minutes."""

from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivestyle.live import judging
from drivestyle.live.history import MAX_SAMPLES, History
from tests.drives import log_of, stop_and_go
from tests.live.streams import fed


@given(steps=st.lists(st.integers(0, 1200), min_size=1, max_size=30))
def test_a_history_is_an_even_sample_of_all_that_it_took(steps):
    history = History()
    for first in np.cumsum([0, *steps]):
        (found,) = history.extended(first, first + np.arange(1200.0)[None])
    np.testing.assert_array_equal(found, np.arange(0, first + 1200, found[1]))
    assert min(first + 1200, MAX_SAMPLES / 2) <= len(found) <= MAX_SAMPLES


def test_a_pedal_keeps_its_zero_and_its_say_on_a_long_hill(monkeypatch):
    town, climb = stop_and_go(1.5, 300), 40 + 3 * np.sin(np.arange(200) / 7)
    kmh = np.concatenate([town, np.linspace(town[-1], 40, 20), climb])
    pedal = 14 + np.clip(10 * np.gradient(kmh), 0, None) + 0.1 * kmh * (np.gradient(kmh) >= 0)
    pedal[320:] = 35 + np.sin(np.arange(200) / 2)
    monkeypatch.setattr(judging, "judge_trip", judge := Mock(wraps=judging.judge_trip))
    fed(log_of(kmh).with_columns(pedal_pct=pedal), context_s=150)
    assert np.nanmean(judge.call_args.args[0].signals["pedal"]) == pytest.approx(
        (35 - 14) / 86, abs=0.01
    )
