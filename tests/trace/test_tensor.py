"""A traced tensor behaves as an array does."""

import itertools
import operator

import ml_dtypes
import numpy as np
import pytest

import kiln
from kiln import ops
from tests.trace.running import assert_same, run

X = np.arange(1, 13, dtype=np.int32).reshape(3, 4)
FLOATS = X.astype(np.float32)
TYPES = ["bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "float16", "float32", "float64"]
OPERATORS = [
    "add",
    "sub",
    "mul",
    "floordiv",
    "mod",
    "pow",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
]


def type_of(function, *dtypes):
    return kiln.trace(function, *(kiln.Spec((2,), dtype) for dtype in dtypes)).outputs[0].dtype


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_is_numpys_from_either_side(name):
    function, row = getattr(operator, name), X[0]
    actual = run(lambda x: [function(x, 3), function(3, x), function(row, x), function(x, x[0])], X)
    for got, wanted in zip(actual, [function(X, 3), function(3, X), function(row, X), function(X, row)], strict=True):
        assert_same(got, wanted)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: -x + abs(-x) * +x / 2,
        lambda x: ~(x > 5),
        lambda x: x.T @ x + FLOATS.mT @ x,
        lambda x: x.reshape(2, -1).transpose(1, 0).reshape((3, 4)).swapaxes(0, 1).flatten(),
        lambda x: x.sum(0) + x.max() + x.mean(axis=1, keepdims=True).clip(3, 9),
        lambda x: x.astype(np.uint8).cumsum(1).argmax(0),
        lambda x: sum(row * len(x) for row in x) + x.size + x.ndim,
        lambda x: np.maximum(np.sqrt(x * x), 4).sum(axis=0),
        lambda x: np.concatenate([np.sum(x, axis=1), np.where(x > 3, x, 0)[0]]),
        lambda x: np.linalg.norm(x, 1, axis=0),
        lambda x: np.float32(2) * x,
        lambda x: np.clip(x.copy(), a_min=2, a_max=5).astype("i4").sum(dtype="u1") + np.uint8(np.shape(x)[0]),
        lambda x: np.where(np.argsort(-x, kind="stable") > np.ndim(x))[1],
        lambda x: np.amax(np.add.accumulate(divmod(x, 5)[1]), axis=0),
    ],
)
def test_code_that_was_written_for_numpy_traces(function):
    assert_same(run(function, FLOATS), function(FLOATS))


def test_types_meet_as_numpys_do_but_that_float64_is_never_made_up():
    for a, b in itertools.product(TYPES, TYPES):
        expected = np.result_type(a, b)
        if expected == np.float64 and "float64" not in (a, b):
            expected = np.float32
        assert type_of(ops.maximum, a, b) == expected, (a, b)


@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (lambda x: x + 1, "uint8", "uint8"),
        (lambda x: x + 1, "bool", "int64"),
        (lambda x: x * 0.5, "uint8", "float32"),
        (lambda x: x * 0.5, "float16", "float16"),
        (lambda x: x / x, "int64", "float32"),
        (lambda x: x / x.shape[0], "bfloat16", ml_dtypes.bfloat16),
        (lambda x: x - [123, 117], "uint8", "int64"),
        (lambda x: x - [0.5, 0.25], "float16", "float16"),
        (lambda x: x + np.float64(1), "float32", "float64"),
        (lambda x: x * ops.sqrt(2), "float16", "float16"),
        (lambda x: ops.sqrt(2), "float16", "float32"),
    ],
)
def test_pythons_numbers_take_the_type_of_what_they_meet(function, given, expected):
    assert type_of(function, given) == expected


def test_a_number_keeps_all_its_digits_until_it_meets_a_type():
    assert_same(run(lambda x: x * ops.sqrt(2) + 0.1, np.float64([1])), np.sqrt([2.0]) + 0.1)
    assert_same(run(lambda x: x + (2**60 + 1), np.int64([0])), [2**60 + 1])


def test_a_float_made_of_wide_integers_is_rounded_last():
    times = np.int64([1_700_000_001_123, 1_700_000_002_123, 1_700_000_003_123])
    seconds, spread, place = run(lambda t: (t / 1000 % 60, t.std(), np.searchsorted(t, times[1].item() + 0.5)), times)
    assert_same(seconds, np.float32(times / 1000 % 60))
    assert_same(spread, np.float32(times.std()))
    assert place == 2
    assert_same(run(lambda x: ops.where(x > 0, 0.1, 0.2) * x, np.float64([1])), [0.1])


def test_a_power_of_sizes_is_pythons():
    powers = run(lambda x: (x.shape[1] ** -1, 2 ** -x.shape[0], x.shape[1] ** 2, 2 ** x.shape[0]), X, symbolic=True)
    assert powers == (0.25, 0.125, 16, 8)


def test_a_number_that_does_not_fit_is_refused():
    with pytest.raises(kiln.Error, match="300 does not fit in uint8"):
        type_of(lambda x: x + 300, "uint8")
    with pytest.raises(kiln.Error, match="300 does not fit in uint8"):
        run(lambda x: x + x.shape[0], np.zeros(300, np.uint8), symbolic=True)


def test_a_comparison_is_exact_whatever_the_types():
    bytes_, large = np.uint8([0, 255]), np.uint64([2**63, 5])
    assert_same(
        run(lambda x: ops.stack([x > -1, x == 256 + 255, x < 300]), bytes_), [[True] * 2, [False] * 2, [True] * 2]
    )
    assert_same(run(lambda x, y: x > y, large, np.int64([-1, 5])), [True, False])


def test_a_symbolic_size_is_a_number_to_compute_with():
    def function(x):
        rows, columns = x.shape
        halves = x.reshape(rows, 2, columns // 2)[:, 1, : rows % 2 + 1]
        return halves / ops.sqrt(columns), rows * columns

    model = kiln.compile(kiln.trace(function, kiln.Spec(("rows", "columns"))))
    for x in (FLOATS, np.ones((2, 16), np.float32)):
        rows, columns = x.shape
        halves, size = model(x)
        assert_same(halves, x[:, columns // 2 :][:, : rows % 2 + 1] / columns**0.5)
        assert_same(size, np.int64(x.size))


def test_a_tensor_says_what_it_is():
    def function(x):
        assert isinstance(x, kiln.Tensor)
        assert (x.ndim, x.dtype, x.shape[1]) == (2, np.float32, 3)
        assert repr(x) == "kiln.Tensor(float32[batch, 3])"
        assert repr(x.shape[0]) == "kiln.Tensor(batch)"
        return x

    kiln.trace(function, kiln.Spec(("batch", 3)))
