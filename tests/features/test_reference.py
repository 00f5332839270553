import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.interpolate import interpn

from drivestyle import read_trips
from drivestyle.features.measures import Observations, measure
from drivestyle.features.reference import LEVELS, Scale, builtin_reference, fit_reference
from drivestyle.features.windows import Windows


def seen(speed, value):
    speed, value = np.broadcast_arrays(np.atleast_1d(speed), value)
    return Observations(np.zeros(len(value), int), speed, value, np.ones(len(value)))


def test_ranks_are_the_distribution_at_that_speed():
    rng = np.random.default_rng(0)
    slow, fast = stats.lognorm(0.4, scale=1.0), stats.lognorm(0.4, scale=0.5)
    samples = [(seen(v, d.rvs(20_000, rng)), 1.0) for v, d in ((25 / 3.6, slow), (100 / 3.6, fast))]
    scale, values = Scale.fit(samples, LEVELS["acceleration"]), np.linspace(0.3, 2, 20)
    np.testing.assert_allclose(scale.rank(seen(25 / 3.6, values)), slow.cdf(values), atol=0.025)
    np.testing.assert_allclose(scale.rank(seen(100 / 3.6, values)), fast.cdf(values), atol=0.025)
    assert scale.level(0.5, np.array([25 / 3.6])) == pytest.approx(1, abs=0.03)


@given(st.sampled_from(list(LEVELS)), st.floats(0, 100))
def test_more_is_never_ranked_lower(name, speed):
    ranks = builtin_reference()[name].rank(seen(speed, np.linspace(0, 10, 200)))
    assert (np.diff(ranks) >= -1e-12).all()
    assert 0 <= ranks[0] < ranks[-1] <= 1 + 1e-12


def test_the_shipped_reference_is_what_the_public_logs_give(data):
    sources = [read_trips(data / "drives" / name) for name in ("kit", "polidriving")]
    fresh = fit_reference([[measure(Windows.of(trip)) for trip in trips] for trips in sources])
    for name, scale in builtin_reference().items():
        np.testing.assert_allclose(scale.ranks, fresh[name].ranks, atol=0.02)


@given(st.sampled_from(list(LEVELS)), st.floats(0, 60), st.floats(0, 9))
def test_a_rank_is_the_bilinear_reading_of_its_table(name, speed, value):
    scale = builtin_reference()[name]
    axes = scale.speeds_mps, scale.levels
    inside = [np.clip(at, axis[0], axis[-1]) for at, axis in zip((speed, value), axes, strict=True)]
    expected = interpn(axes, scale.ranks, inside)
    np.testing.assert_allclose(scale.rank(seen(speed, np.array([value]))), expected, atol=1e-12)
