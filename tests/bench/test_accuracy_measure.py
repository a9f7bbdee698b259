import math

import ml_dtypes
import numpy as np
import pytest

from bench.accuracy import error, tensor_error


def floats(*values):
    return np.array(values, np.float32)


def test_the_tolerance_follows_the_largest_magnitude():
    assert tensor_error(floats(-100, 0.02), floats(-100, 0)) == pytest.approx(2, rel=1e-3)
    assert tensor_error(floats(3e-6), floats(0)) == pytest.approx(3)


@pytest.mark.parametrize(("dtype", "tolerances"), [(np.float16, 25), (ml_dtypes.bfloat16, 5)])
def test_narrow_floats_have_wider_tolerances(dtype, tolerances):
    assert tensor_error(np.array([1.25], dtype), np.array([1], dtype)) == pytest.approx(tolerances, rel=1e-3)


def test_a_mask_value_does_not_widen_the_tolerance():
    assert tensor_error(floats(-3e38, 2), floats(-3e38, 1)) > 1000


def test_nans_and_infinities_in_the_same_places_are_right():
    assert tensor_error(floats(np.nan, np.inf, 1), floats(np.nan, np.inf, 1)) == 0


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (floats(np.nan), floats(1)),
        (floats(1), floats(np.nan)),
        (floats(-np.inf), floats(np.inf)),
        (floats(1), floats(1, 1)),
        (np.array([1], np.float64), floats(1)),
        (np.array([2**40 + 1]), np.array([2**40])),
    ],
)
def test_some_differences_are_beyond_any_tolerance(actual, expected):
    assert tensor_error(actual, expected) == math.inf


def test_every_output_counts_and_so_does_their_order():
    expected = {"a": floats(1), "b": floats(1)}
    assert error(expected, expected) == 0
    assert error({"a": floats(1), "b": floats(2)}, expected) > 1
    assert error({"b": floats(1), "a": floats(1)}, expected) == math.inf
