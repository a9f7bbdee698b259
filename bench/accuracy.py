"""The measure by which an output is right."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = Mapping[str, NDArray[Any]]

# The error allowed, as a share of the largest magnitude in the tensor. Types that are not here must match exactly.
RELATIVE_TOLERANCE = {"float64": 1e-4, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}
ABSOLUTE_TOLERANCE = 1e-6
# Attention masks use the largest floats to mean "never". They would make any error look small.
LARGEST_ORDINARY = 1e30


def tensor_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """How many tolerances `actual` is from `expected`: up to 1 is right."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return math.inf
    if expected.dtype.name not in RELATIVE_TOLERANCE:
        return 0.0 if np.array_equal(actual, expected) else math.inf

    relative = RELATIVE_TOLERANCE[expected.dtype.name]
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(expected) & np.isfinite(actual)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    magnitudes = np.abs(expected[finite])
    scale = magnitudes[magnitudes < LARGEST_ORDINARY].max(initial=0)
    difference = np.abs(actual[finite] - expected[finite]).max(initial=0)
    return float(difference / (relative * scale + ABSOLUTE_TOLERANCE))


def error(actual: Tensors, expected: Tensors) -> float:
    """The largest error among a model's outputs, in tolerances."""
    if list(actual) != list(expected):
        return math.inf
    return max(tensor_error(actual[name], expected[name]) for name in expected)
