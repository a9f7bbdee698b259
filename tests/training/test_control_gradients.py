"""Gradients through branches and loops."""

import numpy as np
import pytest

import kiln
from kiln import Spec, ops
from tests.training.differences import check, normal


@pytest.mark.parametrize("sign", [1, -1])
def test_a_branch(sign):
    def function(x, w):
        y, z = ops.cond(x.sum() > 0, lambda: (ops.sin(x) * w, x), lambda: (ops.concatenate([x, x]) ** 2, w * 0))
        return y, z * x

    check(function, sign * np.abs(normal(3)), normal(3, seed=1), shapes=[("n",), ("n",)], twice=True)


@pytest.mark.parametrize("length", [0, 1, 5])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_of_any_length(length, reverse):
    def function(first, xs, w):
        def step(carry, x):
            h, delayed, count = carry
            return (ops.tanh(h @ w + x) + delayed, h, count + 1), h * x

        return ops.scan(step, (first, ops.zeros(3, "float64"), 0), xs, reverse=reverse)

    check(function, normal(3), normal(length, 3), normal(3, 3, seed=1), shapes=[(3,), ("t", 3), (3, 3)])


@pytest.mark.parametrize("start", [0.3, 2.0, 50.0])
def test_a_loop_that_its_data_stops(start):
    def function(x, rate):
        return ops.while_loop(lambda x: x.sum() < 20, lambda x: x * rate + ops.sqrt(x), x)

    check(function, np.array([start, 0.5]), np.array(1.1))


def test_a_loop_whose_value_grows():
    def function(x, w):
        return ops.while_loop(lambda x: x.shape[0] < 9, lambda x: ops.concatenate([ops.sin(x) * w, x[:2] ** 2]), x)

    check(function, normal(2), np.array(0.7))


def test_loops_and_branches_within_a_loop():
    def function(xs, w):
        def outer(total, row):
            inner, _ = ops.scan(lambda h, x: (ops.cond(x > 0, lambda: h * w + x, lambda: ops.cos(h)), None), total, row)
            return inner, inner * w

        return ops.scan(outer, w, xs)

    check(function, normal(3, 4), np.array(0.8), twice=True)


def test_a_weight_that_only_a_region_uses():
    def function(xs, w):
        return {"loss": ops.scan(lambda h, x: (ops.cond(x > 0, lambda: h * w, lambda: h), None), 1.0, xs)[0]}

    model = kiln.compile(kiln.grad(kiln.trace(function, Spec(("t",)), np.array(3, np.float32)), "loss", "w"))
    assert model(np.float32([1, -1, 1, 1])) == (27, 27)
