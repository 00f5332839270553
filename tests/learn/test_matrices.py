import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drivestyle.learn.matrices import smallest


@pytest.mark.parametrize(("width", "count"), [(6, 6), (53, 6), (54, 6), (1000, 20), (997, 1)])
@pytest.mark.parametrize("levels", [5, 10**9])
def test_the_smallest_values_of_a_row_are_those_that_sorting_puts_first(width, count, levels):
    values = np.random.default_rng(0).integers(levels, size=(200, width))
    columns = smallest(values, count)
    assert (np.diff(np.sort(columns)) > 0).all()
    assert_array_equal(np.sort(np.take_along_axis(values, columns, 1)), np.sort(values)[:, :count])
