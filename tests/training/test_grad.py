"""kiln.grad: its interface, its refusals, and the places where a formula's own gradient would be wrong."""

import numpy as np
import pytest

import kiln
from kiln import Spec, ops
from tests.training.differences import check, gradient_graph, normal, traced_loss


def gradient_at(function, *inputs):
    graph = kiln.trace(lambda *x: {"loss": function(*x)}, *[Spec(x.shape, x.dtype) for x in inputs])
    return kiln.compile(kiln.grad(graph, "loss", "x.0"))(*inputs)[1]


def linear_model():
    def model(x, labels, w, unused):
        return {"y": x @ w, "loss": ((x @ w) ** 2).sum(), "count": labels.sum()}

    return kiln.trace(model, Spec(("n", 3), "float64"), Spec(("n",), "int64"), normal(3, 2), normal(4))


def test_it_gives_the_loss_and_then_a_gradient_for_each_input_or_weight():
    graph = kiln.grad(linear_model(), of="loss", wrt=["w", "x", "unused"])
    assert [(port.name, port.shape) for port in graph.outputs] == [
        ("loss", ()),
        ("grad.w", (3, 2)),
        ("grad.x", ("n", 3)),
        ("grad.unused", (4,)),
    ]
    model, w = kiln.compile(graph), normal(3, 2)
    for rows in (0, 1, 5):
        x = normal(rows, 3)
        _, of_w, of_x, of_unused = model(x, np.zeros(rows, np.int64))
        np.testing.assert_allclose(of_w, 2 * x.T @ x @ w)
        np.testing.assert_allclose(of_x, 2 * x @ w @ w.T)
        assert not of_unused.any()


def test_a_graph_lists_its_weights():
    assert [(port.name, port.shape) for port in linear_model().weights] == [("w", (3, 2)), ("unused", (4,))]


def test_shapes_can_be_fixed_afterwards():
    model = kiln.compile(kiln.grad(linear_model(), "y", "x"), shapes={"x": (2, 3), "labels": (2,)})
    assert model.outputs[1].shape == (2, 3)
    np.testing.assert_allclose(model(normal(2, 3), np.zeros(2, np.int64))[1], [normal(3, 2).sum(1)] * 2)


def test_it_can_be_applied_twice():
    graph = kiln.trace(lambda x: {"loss": ((ops.exp(x) - 1) ** 2).sum()}, Spec((2,)))
    twice = kiln.grad(kiln.grad(graph, "loss", "x"), "grad.x", "x")
    outputs = kiln.compile(twice).run({"x": np.float32([0, 1])})
    assert list(outputs) == ["grad.x", "grad.grad.x"]
    np.testing.assert_allclose(outputs["grad.grad.x"], [2, 4 * np.e**2 - 2 * np.e], rtol=1e-5)


def test_every_bad_name_is_listed_at_once():
    with pytest.raises(kiln.Error) as raised:
        kiln.grad(linear_model(), "count", ["labels", "v", "x", "x"])
    for words in ['"count" is int64', '"labels" is int64', '"x" is named twice', 'is named "v"', '"w", "unused"']:
        assert words in str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("model.onnx", "loss", "x"), "kiln.read or kiln.trace"),
        ((None, "cost", "x"), 'no output "cost"; the graph has "y", "loss"'),
        ((None, "loss", []), "no input or weight is named"),
        ((None, "loss", [0]), "wrt must be a name or a list of names"),
        ((None, ["loss"], "x"), "of must be the name"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(kiln.Error, match=words):
        kiln.grad(arguments[0] or linear_model(), *arguments[1:])


def test_all_that_has_no_gradient_is_listed_at_once():
    def function(x, y):
        distinct = ops.unique(x).sum()
        doubled = ops.bitcast(ops.bitcast(x, "int32") + 2**23, "float32").sum()
        return {"loss": distinct + doubled + ops.dequantize(ops.quantize(y, 0.1), 0.1).sum()}

    with pytest.raises(kiln.Error, match="cannot be differentiated") as raised:
        kiln.grad(kiln.trace(function, Spec((4,)), Spec((4,))), "loss", ["x", "y"])
    for name in ("unique", "bitcast", "quantize"):
        assert f'"{name} at test_grad.py' in str(raised.value)


def test_stop_gradient_lets_nothing_through():
    x = np.float32([1, 2, 3])
    np.testing.assert_array_equal(
        gradient_at(lambda x: x * ops.stop_gradient(x) + ops.unique(ops.stop_gradient(x)).sum(), x), x
    )


def test_two_weights_of_one_name_are_refused():
    first, second = (kiln.trace(lambda x, w: x * w, Spec((2,)), np.float32([value] * 2)) for value in (1, 2))
    both = kiln.trace(lambda x: {"loss": first(x) + second(x)}, Spec((2,)))
    with pytest.raises(kiln.Error, match='two different weights have the name "w"'):
        kiln.grad(both, "loss", "w")


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (ops.relu, [0, -1, 2], [0, 0, 1]),
        (ops.softplus, [0, 200, -200], [0.5, 1, 0]),
        (ops.sigmoid, [0, 200, -200], [0.25, 0, 0]),
        (ops.elu, [200, -200], [1, 0]),
        (ops.erfc, [0], [-2 / np.sqrt(np.pi)]),
        (lambda x: ops.arctan2(x, 2.0), [0, 2], [0.5, 0.25]),
        (ops.leaky_relu, [0, 1], [0.01, 1]),
        (lambda x: ops.clip(x, 0, 6), [0, 3, 6], [0, 1, 0]),
        (lambda x: ops.where(x > 0, ops.sigmoid(ops.log(x)) + ops.gelu(ops.log(x)), 0), [-1, 1], [0, 0.75]),
        (lambda x: ops.where(x > 0, ops.softmax(x - np.inf, 0) + ops.layer_norm(ops.log(x)), 0), [-1, -2], [0, 0]),
        (ops.sign, [0, 1], [0, 0]),
        (ops.max, [3, 3, 1], [0.5, 0.5, 0]),
        (ops.prod, [2, 0, 3], [0, 6, 0]),
        (ops.cumprod, [2, 0, 3, 0], [1, 8, 0, 0]),
        (ops.std, [1, 1], [0, 0]),
        (lambda x: x**0.0 + x**2, [0, -3], [0, -6]),
        (lambda x: ops.where(x > 0, ops.sqrt(x) + ops.log(x), 0), [0, -1, 1], [0, 0, 1.5]),
        (lambda x: ops.l2_normalize(x[None]) * 1e-12, [0, 0], [1, 1]),
        (lambda x: ops.max_pool(x[None, None], 2), [5, 5, 1, 2], [1, 0, 0, 1]),
        (lambda x: ops.softmax_cross_entropy(x[None], np.int64([1])), [0, 0, 0, 0], [0.25, -0.75, 0.25, 0.25]),
        (lambda x: ops.softmax_cross_entropy(x[None], np.int64([1])), [1e4, -1e4, -np.inf], [1, -1, 0]),
        (lambda x: ops.softmax_cross_entropy(x[None], np.float32([[0, 1, 0]])), [1e4, 0, -np.inf], [1, -1, 0]),
        (lambda x: ops.cross_entropy(x[None], np.float32([[0, 1]])), [0, 0.5], [0, -2]),
        (lambda x: ops.onehot_cross_entropy(x[None], np.int64([1])), [0, 0.25], [0, -4]),
        (
            lambda x: ops.binary_cross_entropy_with_logits(x, np.float32([1, 0, 1]), reduction="sum"),
            [0, 300, -300],
            [-0.5, 1, -1],
        ),
        (lambda x: ops.ctc_loss(x.reshape(2, 1, 2), np.int64([[1]])), [900, 0, 900, 0], [0.5, -0.5, 0.5, -0.5]),
    ],
)
def test_kinks_ties_and_extremes(function, x, expected):
    np.testing.assert_allclose(gradient_at(function, np.float32(x)), expected, atol=1e-4)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_narrow_float_has_a_gradient_of_its_type(dtype):
    x = normal(4, 8).astype(Spec((), dtype).dtype)
    actual = gradient_at(lambda x: ops.softmax(ops.gelu(x) @ x.T, 1)[:, 0], x)
    expected = gradient_at(lambda x: ops.softmax(ops.gelu(x) @ x.T, 1)[:, 0], x.astype("float64"))
    assert actual.dtype == x.dtype
    np.testing.assert_allclose(actual.astype("float64"), expected, atol=0.05 * np.abs(expected).max())


@pytest.mark.parametrize("sizes", [(1, 4), (4, 1), (4, 4)])
def test_a_broadcast_that_only_a_run_decides(sizes):
    check(lambda a, b: ops.tanh(a * b), normal(sizes[0], 3), normal(sizes[1], 3), shapes=[("m", 3), ("n", 3)])


@pytest.mark.parametrize("recompute", [False, True])
def test_the_backward_pass_sees_the_mask_that_the_forward_pass_drew(recompute):
    def function(x):
        y, _ = ops.scan(lambda y, _: (ops.dropout(y, 0.1), None), ops.dropout(x, 0.1), length=3)
        return {"y": y}

    model = kiln.compile(kiln.grad(kiln.trace(function, Spec((4000,))), "y", "x", recompute=recompute))
    (y, gradient), (again, _) = (model(np.ones(4000, np.float32)) for _ in range(2))
    np.testing.assert_allclose(gradient, y, rtol=1e-6)
    assert abs((y != 0).mean() - 0.9**4) < 0.04
    assert (y != again).any()


def test_recomputation_gives_the_same_gradients():
    def function(x, w):
        for layer in range(12):
            x = x + ops.layer_norm(ops.gelu(x @ w[layer % 3]))[np.int64([1, 0, 2, 2])]
        return x

    inputs = [normal(4, 5), normal(3, 5, 5)]
    graph = traced_loss(function, inputs, [("n", 5), (3, 5, 5)])
    kept, recomputed = (kiln.compile(gradient_graph(graph, recompute=choice))(*inputs) for choice in (False, True))
    for pair in zip(kept, recomputed, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-7)


@pytest.mark.parametrize("matrix", ["csr", "bsr", "coo"])
def test_the_values_and_the_dense_operand_of_a_sparse_product(matrix):
    structure, shape = {
        "csr": ({"indices": np.int32([3, 0, 1, 1, 2]), "indptr": np.int32([0, 2, 2, 5, 5])}, (5,)),
        "bsr": ({"indices": np.int32([1, 0, 1]), "indptr": np.int32([0, 2, 3])}, (3, 2, 2)),
        "coo": ({"coords": (np.int64([2, 0, 2, 1]), np.int64([1, 3, 1, 0]))}, (4,)),
    }[matrix]
    check(
        lambda x, data: ops.tanh(ops.sparse_dense(x, {"data": data, "shape": (4, 4), **structure})),
        normal(3, 4),
        normal(*shape),
        shapes=[("n", 4), shape],
        twice=True,
    )
