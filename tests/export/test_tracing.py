"""Traced NumPy code gives NumPy's numbers, in ONNX and in C."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, PackageLoader

from drivestyle import filters
from drivestyle.export.c_writer import write_c
from drivestyle.export.functions import trace
from drivestyle.export.memory import lay_out
from drivestyle.export.onnx_writer import write_onnx
from drivestyle.export.tracing import UntraceableError
from drivestyle.features.context import stretched_time_s, sums_around
from drivestyle.trip import median
from tests.export.builds import SANITIZERS, STRICT, run, session_of

LENGTH = 48
MAIN = """
#include <stdio.h>
#include "drivestyle_math.h"
{% for c in source.constants %}
static const {{ c.kind }} {{ c.name }}[] = { {{ c.values | join(", ") }} };
{% endfor %}
static float x[48], w[{{ source.work_floats }}];
int main(void) {
    for (int at = 0; at < 48; at++) if (scanf("%f", x + at) != 1) return 1;
    {% for lines in source.loops %}{{ lines | join("\n") }}{% endfor %}
    {% for values in source.results.values() %}{% for value in values %}
    printf("%.9g ", (double){{ value }});
    {% endfor %}{% endfor %}
    return 0;
}
"""


def everything(inputs):
    x = inputs["x"]
    known, filled = np.isfinite(x), filters.or_zero(x)
    stacked = np.array([filled, filled * filled, np.abs(filled)], like=x)
    changed = filled.copy()
    changed[3:9][::2] *= 2
    return {
        "smooth": filters.smooth(x, 2.0)[5:40],
        "slope": filters.slope(x, 2, 2),
        "bridged": filters.bridged(x),
        "shifted": filters.shifted(x, -3)[-6:],
        "sliding": filters.sliding_max(x, 3),
        "deviations": filters.row_deviations(x.reshape(-1, 4)),
        "median": median(x[known]),
        "extremes": np.array([x.max(), filled.min(), np.fmax.reduce(x)], like=x),
        "even": np.interp(x, (-5, 0, 5), (1, 7, 2)),
        "uneven": np.interp(x, (-8, -1, 0, 6), (1, 7, 2, 3)),
        "product": stacked.T @ np.array([[1.0, 2], [0, -1], [3, 1]]),
        "argmax": stacked.argmax(axis=0),
        "whole": filled.astype(np.intp),
        "view": changed,
        "time": stretched_time_s(stacked.T, np.ones((LENGTH, 3))),
        "sums": sums_around(stacked, np.cumsum(6 + np.abs(filled)), 20)[1:, -2:],
    }


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    program, folder = trace(everything, {"x": LENGTH}), tmp_path_factory.mktemp("traced")
    templates = Environment(loader=PackageLoader("drivestyle.export"))
    (folder / "drivestyle_math.h").write_text(templates.get_template("drivestyle_math.h").render())
    source = write_c(program, {"x": "x[{}]"})
    (folder / "main.c").write_text(templates.from_string(MAIN).render(source=source) + "\n")
    run(folder, "gcc", *STRICT, *SANITIZERS, "main.c", "-lm", "-o", "main")
    return folder, session_of(write_onnx(program, {}, {}))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(seed=st.integers(0, 2**32), missing=st.sampled_from([0, 0.1, 0.5, 0.95, 1]))
def test_both_give_numpys_numbers(written, seed, missing):
    (folder, session), rng = written, np.random.default_rng(seed)
    x = np.where(rng.random(LENGTH) < missing, np.nan, rng.integers(-80, 80, LENGTH) / 8)
    expected = np.concatenate([np.ravel(value) for value in everything({"x": x}).values()])
    in_c = np.array(run(folder, "./main", text=" ".join(map(str, x))).stdout.split(), float)
    in_onnx = np.concatenate(session.run(None, {"x": x.astype(np.float32)}))
    np.testing.assert_allclose(in_c, expected, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(in_onnx, expected, rtol=1e-3, atol=1e-3)


def test_only_what_a_result_needs_is_computed():
    program = trace(lambda inputs: {"y": np.exp(inputs["x"] + 1)[-1]}, {"x": 1000})
    assert [node.size for node in program.nodes if node.reads] == [1, 1]


def test_memory_is_used_again():
    def chain(inputs):
        x = inputs["x"]
        for _ in range(30):
            x = np.cumsum(x)
        return {"y": x}

    assert lay_out(trace(chain, {"x": 100})).size == 2 * 400


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x if x.sum() > 0 else -x, "A branch depends on a value"),
        (lambda x: np.array([x, x]), "has no values"),
        (np.unique, "np.unique cannot be traced"),
        (lambda x: np.cumsum(x[x > 0]), "no fixed shape"),
    ],
)
def test_code_whose_course_depends_on_values_is_refused(function, cause):
    with pytest.raises(UntraceableError, match=cause):
        trace(lambda inputs: {"y": function(inputs["x"])}, {"x": 5})
