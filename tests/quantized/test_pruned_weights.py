"""A weight that is mostly zeros is multiplied as a sparse matrix, with no flag."""

import numpy as np
import pytest

import kiln
from bench.accuracy import tensor_error
from kiln import ops
from tests.support.quantized import TARGETS, inspected

F = np.float32


def pruned(shape, density):
    random = np.random.default_rng(0)
    return random.standard_normal(shape, F) * (random.random(shape) < density)


def is_sparse(model, folder):
    return any("sparse" in kernel["strategy"] for kernel in inspected(model, folder)["kernels"])


def two_layers(x, w):
    return x + ops.gelu(x @ w + 1) @ w.T


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("function", "declared", "shapes", "weight"),
    [
        (two_layers, (2, 70, 256), [(2, 70, 256)], (256, 300)),
        (two_layers, ("n", "t", 256), [(1, 1, 256), (3, 43, 256), (0, 5, 256)], (256, 300)),
        (lambda x, w: w @ x, (256, 64), [(256, 64)], (300, 256)),
        (ops.conv, (1, 256, 9, 9), [(1, 256, 9, 9)], (200, 256, 1, 1)),
        (lambda x, w: ops.conv(x, w, stride=2, padding=1), ("n", 64, 15, 15), [(2, 64, 15, 15)], (512, 64, 3, 3)),
    ],
)
def test_it_gives_what_the_dense_product_does(function, declared, shapes, weight, target, tmp_path):
    graph = kiln.trace(function, kiln.Spec(declared), pruned(weight, 0.02))
    model, reference = kiln.compile(graph, target, guard_pages=True), kiln.compile(graph, "reference")
    assert is_sparse(model, tmp_path)
    for shape in shapes:
        x = np.random.default_rng(1).standard_normal(shape, F)
        assert tensor_error(model(x), reference(x)) <= 1


@pytest.mark.parametrize("density", [0.4, 1])
def test_a_weight_with_too_few_zeros_stays_dense(density, tmp_path):
    graph = kiln.trace(ops.matmul, kiln.Spec((128, 256)), pruned((256, 256), density))
    assert not is_sparse(kiln.compile(graph), tmp_path)


@pytest.mark.parametrize("density", [0, 0.02])
def test_what_is_not_finite_still_meets_the_zeros(density, tmp_path):
    weight, x = pruned((256, 256), density), np.ones((64, 256), F)
    x[1, 5], x[2, 9] = np.nan, np.inf
    model = kiln.compile(kiln.trace(ops.matmul, kiln.Spec(x.shape), weight))
    assert is_sparse(model, tmp_path)
    with np.errstate(invalid="ignore"):
        assert tensor_error(model(x), x @ weight) <= 1
