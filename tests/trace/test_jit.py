"""kiln.jit compiles a function when it is first called with arrays of some shapes and types."""

import dataclasses

import numpy as np
import pytest

import kiln
from kiln import _jit, ops
from tests.trace.running import assert_same

X = np.float32([[1, -2, 3], [-4, 5, 6]])


class Foreign:
    """Offers nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def counting(function):
    traces = []

    def counted(*arguments, **named):
        traces.append(None)
        return function(*arguments, **named)

    return kiln.jit(counted, target="reference"), traces


def test_it_is_a_decorator_with_or_without_settings():
    @kiln.jit
    def halved(x):
        """Halves."""
        return x / 2

    @kiln.jit(threads=1, target="reference")
    def quartered(x):
        return halved(halved(x))

    assert (halved.__name__, halved.__doc__) == ("halved", "Halves.")
    assert_same(halved(X), X / 2)
    assert_same(quartered(X), X / 4)


def test_it_takes_dlpack_and_any_layout():
    doubled, traces = counting(lambda x: x * 2)
    for given in (X, Foreign(X), np.asfortranarray(X), Foreign(np.asfortranarray(X))):
        assert_same(doubled(given), X * 2)
    assert len(traces) == 1


def test_it_compiles_again_only_for_other_shapes_types_and_settings():
    scaled, traces = counting(lambda x, by: x * by)
    calls = [(X, 2), (X[:1], 2), (X.astype(np.int32), 2), (X.astype(np.int32), 2.0), (X, 0.0), (X, -0.0)]
    for x, by in calls * 2:
        expected = x * by if isinstance(by, int) else np.float32(x) * by
        assert scaled(x, by).tobytes() == expected.tobytes()
    assert len(traces) == len(calls)


def test_a_numpy_scalar_is_an_input():
    scaled, traces = counting(lambda x, by: x * by)
    for by in np.float32([2, 3]):
        assert_same(scaled(X, by), X * by)
    assert len(traces) == 1


def test_arrays_reach_their_parameters_in_any_order():
    @kiln.jit
    def function(a, tree, *, b):
        return {"difference": a - b, "rest": [tree["p"] - tree["q"][0], None]}

    for results in (
        function(X, {"p": X * 5, "q": [X]}, b=X * 3),
        function(b=X * 3, tree={"q": [X], "p": X * 5}, a=X),
    ):
        assert_same(results["difference"], X * -2)
        assert_same(results["rest"][0], X * 4)
        assert results["rest"][1] is None


def test_a_dataclass_is_looked_into():
    @dataclasses.dataclass
    class Layer:
        weight: np.ndarray
        gain: float

        @kiln.jit
        def apply(self, x):
            return Layer(x * self.weight * self.gain, 1.0)

    layer = Layer(X, 2.0)
    layer.apply(X)
    layer.weight, layer.gain = -X, 3.0
    assert_same(layer.apply(X).weight, X * X * -3)


def test_inside_a_trace_its_arrays_are_tensors_too():
    row_of = kiln.jit(lambda table, i: table[i])
    assert_same(kiln.jit(lambda i: row_of(X, i))(np.int64(1)), X[1])


def test_a_result_is_the_callers_own():
    given = X.copy()
    (result,) = kiln.jit(lambda x: (x,))(given)
    result[:] = 0
    assert_same(given, X)


def test_it_forgets_its_oldest_variants(monkeypatch):
    monkeypatch.setattr(_jit, "VARIANT_LIMIT", 2)
    scaled, traces = counting(ops.multiply)
    for by in (1, 2, 3, 3, 2, 1):
        scaled(X, by)
    assert len(traces) == 4


def test_a_failure_leaves_it_usable():
    product = kiln.jit(lambda a, b: a @ b)
    with pytest.raises(kiln.Error, match="matmul"):
        product(X, X)
    assert_same(product(X, X.T), X @ X.T)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: kiln.jit(3), "takes a function, not int"),
        (lambda: kiln.jit(threads="two"), "threads"),
        (lambda: kiln.jit(lambda x: x)({1}), "cannot tell when a set has changed"),
        (lambda: kiln.jit(lambda x: x)(object()), "cannot tell when a object has changed"),
        (lambda: kiln.jit(lambda x: x)(np.array(["text"])), "no model takes"),
        (lambda: kiln.jit(lambda x: x)(X, X), "too many positional arguments"),
    ],
)
def test_a_mistake_is_refused(call, cause):
    with pytest.raises(kiln.Error, match=cause):
        call()
