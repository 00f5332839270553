import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter1d

from drivestyle.filters import (
    SORTED_WINDOWS,
    bridged,
    correlated,
    quantile,
    reduce_runs,
    row_deviations,
    row_means,
    runs,
    sliding_quantile,
    slope,
    smooth,
    within,
)
from drivestyle.trip import median

signals = arrays(float, st.integers(1, 60), elements=st.floats(-50, 50) | st.just(np.nan))


@given(signals, st.integers(1, 4))
def test_slope_never_reaches_across_a_gap(values, reach):
    expected = np.full(len(values), np.nan)
    for at in range(reach, len(values) - reach):
        span = values[at - reach : at + reach + 1]
        if np.isfinite(span).all():
            expected[at] = (span[-1] - span[0]) / reach
    np.testing.assert_allclose(slope(values, 2, reach), expected, atol=1e-9)


@given(signals, st.floats(0.5, 8))
def test_smoothing_keeps_gaps_and_stays_in_range(values, sigma):
    result, known = smooth(values, sigma), np.isfinite(values)
    assert (np.isfinite(result) == known).all()
    assert (np.abs(result[known]) <= np.abs(values[known]).max(initial=0) + 1e-9).all()


@given(signals, st.integers(0, 30))
def test_correlation_in_pieces_is_numpys_in_one(values, reach):
    weights = np.cos(np.arange(2 * reach + 1))
    expected = np.correlate(np.pad(values, reach), weights)
    np.testing.assert_allclose(correlated(values, weights), expected, atol=1e-9)


@given(signals)
def test_bridges_and_medians_are_numpys(values):
    if (known := np.isfinite(values)).any():
        at = np.arange(len(values))
        np.testing.assert_allclose(bridged(values), np.interp(at, at[known], values[known]))
        assert median(values[known]) == np.median(values[known])


def test_smoothing_equals_scipys_away_from_the_ends():
    values = np.random.default_rng(0).normal(size=200)
    np.testing.assert_allclose(
        smooth(values, 3)[20:-20], gaussian_filter1d(values, 3)[20:-20], atol=1e-3
    )


@given(signals)
def test_runs_cover_exactly_the_flags(values):
    starts, stops = runs(values > 0)
    assert (within(starts, stops, len(values)) == (values > 0)).all()
    peaks = [values[start:stop].max() for start, stop in zip(starts, stops, strict=True)]
    assert reduce_runs(np.fmax, values, starts, stops).tolist() == peaks


def test_row_statistics_skip_gaps():
    blocks = np.array([[1, 3, np.nan], [np.nan] * 3])
    np.testing.assert_equal([row_means(blocks), row_deviations(blocks)], [[2, np.nan], [1, np.nan]])


@given(arrays(float, st.integers(1, 60), elements=st.floats(-50, 50)), st.floats(0, 1))
def test_quantile_agrees_with_numpy(values, share):
    np.testing.assert_allclose(quantile(values, share), np.quantile(values, share), atol=1e-12)


@given(
    st.integers(1, 60) | st.just(2 * SORTED_WINDOWS + 5),
    st.sampled_from([0, 0.4, 0.8, 1]),
    st.integers(0, 12),
)
def test_sliding_quantile_agrees_with_polars(count, share, reach):
    values = np.random.default_rng(count).normal(size=count).round(1)
    expected = pl.Series(values).rolling_quantile(
        share, "nearest", window_size=2 * reach + 1, center=True, min_samples=1
    )
    np.testing.assert_array_equal(sliding_quantile(values, share, reach), expected)
