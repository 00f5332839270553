"""The array code between a clean trace and its window scores."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter1d

from drivestyle.filters import quantile, sliding_max
from drivestyle.style.builtin import scoring
from drivestyle.style.builtin.reference import shipped_reference
from drivestyle.style.builtin.scoring import Trace

TIME_S = np.arange(2400) / 2


def scores_of(trace):
    measures = scoring.measure(trace)
    ratios = scoring.ratios(measures, shipped_reference()["car"])
    around = scoring.window_scores(scoring.excesses(trace, measures, ratios))
    return np.where(measures.driven, around, np.nan)


def wandering(seed):
    accelerations = np.convolve(
        np.random.default_rng(seed).normal(0, 0.2, 2400), np.ones(8), "same"
    )
    return np.abs(15 + np.cumsum(accelerations) / 2) % 45


def test_the_measures_of_a_sine_are_the_analytic_ones():
    amplitude, omega = 4, 2 * np.pi / 24
    values = scoring.measure(Trace(20 + amplitude * np.sin(omega * TIME_S))).values
    peak = amplitude * omega * np.exp(-0.5 * (1.4 * omega) ** 2)
    assert values["acceleration"][2:-2].max() == pytest.approx(peak, rel=0.01)
    assert values["braking"][2:-2].max() == pytest.approx(peak, rel=0.01)
    assert values["unsteadiness"][2:-2].mean() == pytest.approx(peak * omega * 2 / np.pi, rel=0.03)


@pytest.mark.parametrize("noise_mps", [0.1, 0.3, 0.8])
def test_white_noise_is_measured(noise_mps):
    readings = 20 + np.random.default_rng(0).normal(0, noise_mps, 1201)
    found = scoring.measure(Trace(np.interp(TIME_S, np.arange(1201), readings))).noise_mps
    assert np.median(found) == pytest.approx(noise_mps, rel=0.15)


@given(st.integers(0, 10_000))
def test_a_missing_signal_may_be_none_or_nan(seed):
    bare, nothing = Trace(wandering(seed)), np.full(2400, np.nan)
    signals = dict.fromkeys(("limit_mps", "lateral_mps2", "headway_s", "pedal"), nothing)
    never = np.zeros(2400, dtype=bool)
    full = replace(bare, **signals, step_s=np.ones(2400), bridged=never, flat_out=never)
    np.testing.assert_allclose(scores_of(full), scores_of(bare))


@given(st.integers(0, 10_000), st.integers(1, 50))
def test_padding_to_a_fixed_length_changes_nothing(seed, windows):
    speed = wandering(seed)
    padded = scores_of(Trace(np.append(np.full(12 * windows, np.nan), speed)))
    assert np.isnan(padded[:windows]).all()
    np.testing.assert_allclose(padded[windows:], scores_of(Trace(speed)))


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=40), st.integers(0, 9))
def test_the_sliding_maximum_is_scipys(values, reach):
    expected = maximum_filter1d(values, 2 * reach + 1, mode="nearest")
    np.testing.assert_array_equal(sliding_max(np.array(values), reach), expected)


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=40), st.floats(0, 1))
def test_the_quantile_is_numpys(values, share):
    assert quantile(np.array(values), share) == pytest.approx(np.quantile(values, share), abs=1e-9)
