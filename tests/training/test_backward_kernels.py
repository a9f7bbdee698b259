"""At sizes where the backward pass gets the fast kernels, against the interpreter and by the code that it becomes."""

import math
import re

import numpy as np
import pytest

import kiln
from bench.accuracy import error
from kiln import Spec, ops
from tests.training.differences import gradient_graph, normal, traced_loss


def compiled(function, shapes, symbolic=False, **options):
    inputs = [normal(*shape, seed=index).astype(np.float32) for index, shape in enumerate(shapes)]
    graph = gradient_graph(traced_loss(function, inputs, [("n", *shapes[0][1:]), *shapes[1:]] if symbolic else None))
    named = {port.name: x for port, x in zip(graph.inputs, inputs, strict=True)}
    assert error(kiln.compile(graph, **options).run(named), kiln.compile(graph, "reference").run(named)) <= 1


def last_graph(folder):
    return max(folder.glob("*.kir")).read_text()


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, w: ops.conv(x, w, padding=1), [(4, 32, 22, 22), (48, 32, 3, 3)]),
        (lambda x, w: ops.conv(x, w, stride=2, padding=1), [(3, 32, 15, 14), (40, 32, 3, 3)]),
        (lambda x, w: ops.conv(x, w, stride=2), [(3, 32, 15, 14), (20, 32, 1, 1)]),
        (lambda x, w: ops.conv(x, w, stride=2, padding=3), [(2, 3, 90, 90), (16, 3, 7, 7)]),
        (lambda x, w: ops.conv(x, w, padding=1, groups=16), [(4, 16, 30, 30), (16, 1, 3, 3)]),
        (lambda x, w: ops.linear(x, w), [(6, 400, 70), (100, 70)]),
        (lambda x, w: ops.linear(x, w), [(1, 60, 1700), (130, 1700)]),
    ],
)
@pytest.mark.parametrize("options", [{"guard_pages": True}, {"symbolic": True, "target": "x86-64-v3"}], ids=str)
def test_large_products_match_the_interpreter(function, shapes, options):
    compiled(function, shapes, **options)


def test_a_weight_that_is_an_input_is_transformed_and_packed_in_each_run(tmp_path):
    graph = kiln.trace(lambda x, w: ops.conv(x, w, padding=1), Spec((8, 128, 28, 28)), Spec((128, 128, 3, 3)))
    kiln.compile(kiln.grad(graph, "output", ["x", "w"]), dump=tmp_path)
    assert "packed(" in last_graph(tmp_path)
    assert "factor" in last_graph(tmp_path)


def test_no_tensor_of_a_convolutions_gradient_is_an_unfolded_image(tmp_path):
    graph = kiln.trace(lambda x, w: ops.max_pool(ops.conv(x, w), 3, 2), Spec((2, 8, 40, 40)), Spec((8, 8, 5, 5)))
    kiln.compile(kiln.grad(graph, "output", ["x", "w"]), dump=tmp_path)
    lines = last_graph(tmp_path).splitlines()
    assert not any("scatter(" in line for line in lines)
    for line in lines:
        if "contract(" in line:
            assert (
                math.prod(map(int, re.findall(r"\d+", re.findall(r"float32\[([^]]*)\]", line)[0]))) <= 2 * 8 * 40 * 40
            )


def layers(count, activation, rows):
    def network(x, weights):
        for w in weights:
            x = activation(x @ w)
        return {"loss": x.sum()}

    return kiln.trace(network, Spec((rows, 64)), [np.float32(normal(64, 64, seed=i) / 6) for i in range(count)])


@pytest.mark.parametrize("rows", [512, 509])
def test_a_relu_keeps_a_bit_for_each_element(rows, tmp_path):
    graph, x = kiln.grad(layers(6, ops.relu, rows), "loss", "x"), np.float32(normal(rows, 64))
    gradient = kiln.compile(graph, dump=tmp_path, guard_pages=True)(x)[1]
    assert len(re.findall(r"uint8\[64, 64\] = reduce", last_graph(tmp_path))) >= 4
    np.testing.assert_array_equal(gradient, kiln.compile(graph, disable_passes=["keep_masks"])(x)[1])


def test_recomputation_repeats_most_of_the_forward_pass(tmp_path):
    counts = []
    for recompute in (False, True):
        kiln.compile(
            kiln.grad(layers(16, ops.tanh, 64), "loss", "x", recompute=recompute), dump=tmp_path / str(recompute)
        )
        counts.append(last_graph(tmp_path / str(recompute)).count("tanh("))
    assert counts[0] == 16
    assert 24 <= counts[1] < 32
