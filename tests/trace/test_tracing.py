"""kiln.trace: what becomes an input, a weight and an output, and what is refused."""

import collections
import inspect
import threading

import numpy as np
import pytest

import kiln
from kiln import Spec, ops
from tests.trace.running import assert_same

X = np.float32([[1, -2, 3], [-4, 5, 6]])
ROWS = Spec(("batch", 3))


def names(ports):
    return [port.name for port in ports]


def test_a_traced_network_is_saved_and_serves_any_batch(tmp_path):
    random = np.random.default_rng(0)
    layers = [{"w": random.standard_normal((3, 3), np.float32), "b": np.ones(3, np.float32)} for _ in range(2)]

    def network(x, layers, xp=ops):
        for layer in layers:
            x = xp.tanh(x @ layer["w"] + layer["b"])
        return {"y": x}

    graph = kiln.trace(network, x=ROWS, layers=layers)
    assert [(port.name, port.shape) for port in graph.inputs + graph.outputs] == [("x", ROWS.shape), ("y", ROWS.shape)]
    kiln.compile(graph, dump=tmp_path / "stages").save(tmp_path / "network.kiln")
    assert 'name="layers.1.w"' in min((tmp_path / "stages").iterdir()).read_text().replace(" = ", "=")
    model = kiln.load(tmp_path / "network.kiln")
    for x in (X, X[:1], X[:0]):
        np.testing.assert_allclose(model(x), network(x, layers, np)["y"], atol=1e-6)


def test_inputs_are_named_after_the_parameters_and_in_their_order():
    def function(a, pair, *rest, scale, **more):
        return (a + pair["left"] + rest[0] + more["z"]) * scale

    graph = kiln.trace(function, ROWS, {"left": ROWS, "right": None}, ROWS, z=ROWS, scale=2)
    assert names(graph.inputs) == ["a", "pair.left", "rest.0", "z"]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x, ["output"]),
        (lambda x: (x, [x, 1.5]), ["output.0", "output.1.0", "output.1.1"]),
        (lambda x: {"z": x, "a": (x, None)}, ["z", "a.0"]),
        (lambda x: collections.namedtuple("Pair", "low high")(x, x), ["low", "high"]),
    ],
)
def test_outputs_are_named_after_what_holds_them(function, expected):
    assert list(kiln.compile(kiln.trace(function, ROWS)).run({"x": X})) == expected


def test_arrays_are_copied_as_they_are_when_they_are_used():
    weight, closed_over = np.ones(3, np.float32), np.ones(3, np.float32)

    def function(x, weight):
        y = x * closed_over
        closed_over[:] = 2
        return y * closed_over * weight

    graph = kiln.trace(function, ROWS, weight)
    weight[:] = closed_over[:] = 0
    assert_same(kiln.compile(graph)(X), X * 2)
    assert_same(kiln.compile(graph, shapes={"x": (2, 3)})(X), X * 2)


def test_shapes_fix_the_symbols_of_a_traced_graph():
    graph = kiln.trace(lambda x: x.sum(1), ROWS)
    assert kiln.compile(graph, shapes={"x": (5, 3)}).outputs[0].shape == (5,)
    with pytest.raises(kiln.Error, match=r"\[5, 4\].*\[batch, 3\]"):
        kiln.compile(graph, shapes={"x": (5, 4)})
    with pytest.raises(kiln.Error, match="no input named 'y'"):
        kiln.compile(graph, shapes={"y": (5, 3)})


def test_a_traced_graph_can_keep_state():
    graph = kiln.trace(lambda x, total: {"y": x + total, "next": x + total}, Spec((2, 3)), Spec((2, 3)))
    model = kiln.compile(graph, state={"next": "total"})
    model(X)
    assert_same(model(X), X * 2)


def test_threads_trace_apart():
    both_tracing, graphs = threading.Barrier(2), {}

    def trace(factor):
        graphs[factor] = kiln.trace(lambda x: (both_tracing.wait(), x * factor)[1], ROWS)

    threads = [threading.Thread(target=trace, args=[factor]) for factor in (2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for factor in (2, 3):
        assert_same(kiln.compile(graphs[factor], "reference")(X), X * factor)


def test_an_error_has_the_line_the_operator_and_both_shapes():
    def function(x):
        return x @ np.ones((4, 2), np.float32)

    line = inspect.getsourcelines(function)[1] + 1
    with pytest.raises(kiln.Error) as refusal:
        kiln.trace(function, ROWS)
    assert str(refusal.value).startswith(f"test_tracing.py:{line}: matmul(a=float32[batch, 3], b=float32[4, 2]): ")
    assert any(entry.lineno + 1 == line for entry in refusal.traceback)


def test_an_error_of_a_saved_model_has_the_line_too(tmp_path):
    def function(x, y):
        return x + y

    line = inspect.getsourcelines(function)[1] + 1
    kiln.compile(kiln.trace(function, ROWS, Spec(("other", 3)))).save(tmp_path / "sum.kiln")
    with pytest.raises(kiln.Error, match=f"add at test_tracing.py:{line}"):
        kiln.load(tmp_path / "sum.kiln")(X, np.ones((5, 3), np.float32))


def assign(x):
    x[0] = 1


def add_into_array(x):
    total = np.zeros(3, np.float32)
    total += x


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (
            lambda x: x if x.sum() > 0 else -x,
            "Python cannot branch on .* use kiln.ops.where, minimum, cond or while_loop",
        ),
        (lambda x: list(range(x.shape[0])), "Python needs an int for batch"),
        (lambda x: float(x[0, 0]), "Python needs a float"),
        (lambda x: np.asarray(x), "NumPy needs the values"),
        (np.fft.fft, "NumPy's fft.fft cannot take a traced tensor"),
        (assign, r"write x = x.at\[index\].set"),
        (add_into_array, "cannot write a traced tensor into an array"),
        (lambda x: x + "one", 'expected a tensor, an array or a number, not "one"'),
        (lambda x: x + object(), "expected a tensor, an array or a number, not <object"),
        (lambda x: np.sum(x, where=x > 0), "NumPy's sum .* 'where'"),
        (lambda x: x + np.ma.array([1, 2, 3], mask=[0, 1, 0]), "masked array"),
        (lambda x: x + 1j, "a number, not 1j"),
        (lambda x: ops.sum(x, 2), "axis 2"),
        (lambda x: ops.sum(x, 0.5), "axis: expected an integer, not 0.5"),
        (lambda x: ops.sum(x, x.argmax()), "must be known while tracing"),
        (lambda x: ops.astype(x, "text"), "expected an element type such as 'float32', not 'text'"),
        (lambda x: ops.pad(x, 1, "mirror"), 'must be one of .*, not "mirror"'),
        (lambda x: ops.zeros(-1), "the size -1 is negative"),
        (lambda x: None, "must return a tensor"),
        (lambda x: "x", 'output "output": expected a tensor'),
        (lambda x: {"a.0": x, "a": [x]}, "two tensors have the name 'a.0'"),
        (lambda x, y: x, "missing a required argument: 'y'"),
    ],
)
def test_what_cannot_be_traced_is_refused(function, cause):
    with pytest.raises(kiln.Error, match=cause):
        kiln.trace(function, ROWS)


@pytest.mark.parametrize(("shape", "dtype"), [(3, "float32"), ((-1,), "float32"), ((2,), "text"), ((2,), "complex64")])
def test_a_malformed_spec_is_refused(shape, dtype):
    with pytest.raises(kiln.Error, match=r"Spec|element type|no model takes"):
        kiln.trace(lambda x: x, Spec(shape, dtype))


def test_a_tensor_cannot_outlive_its_function():
    kept = []
    kiln.trace(lambda x: kept.append(x) or x, ROWS)
    with pytest.raises(kiln.Error, match=r"add works only inside a function that kiln.trace or kiln.jit is tracing"):
        kept[0] + 1
    with pytest.raises(kiln.Error, match="is used after the function that made it has returned"):
        kiln.trace(lambda x: x + kept[0], ROWS)
    with pytest.raises(kiln.Error, match="belongs to another trace"):
        kiln.trace(lambda x: kiln.trace(lambda y: x + y, ROWS), ROWS)


def test_the_users_own_exception_passes_through():
    with pytest.raises(ZeroDivisionError):
        kiln.trace(lambda x: ops.cond(x.sum() > 0, lambda: 1 / 0, lambda: x), ROWS)
