"""Gradients against central differences in float64."""

import numpy as np

import kiln
from kiln import ops
from tests.trace.case import flatten

STEP = 1e-6
DIRECTIONS = 2


def is_float(x):
    return "float" in x.dtype.name


def weighted_total(tensors):
    """Each element counts differently, so that a gradient in the wrong place shows."""
    total = np.float64(0)
    for index, x in enumerate(filter(is_float, tensors)):
        x = ops.reshape(x, (-1,)).astype("float64")
        x = ops.where(ops.isfinite(x), x, 0)
        total = total + ops.sum(x * ops.cos(ops.arange(x.shape[0]).astype("float64") * 1.7 + index))
    return total


def traced_loss(function, inputs, shapes=None):
    specs = [kiln.Spec(shape, x.dtype) for x, shape in zip(inputs, shapes or [x.shape for x in inputs], strict=True)]
    return kiln.trace(lambda *x: {"loss": weighted_total(flatten(function(*x)))}, *specs)


def gradient_graph(graph, **options):
    return kiln.grad(graph, "loss", [port.name for port in graph.inputs if is_float(port)], **options)


def loss_of_gradients(graph, inputs):
    """A loss whose gradient is a second derivative of `graph`."""
    first = gradient_graph(graph)
    return traced_loss(lambda *x: first(*x)[1:], inputs)


def check_gradients(graph, inputs, target="host", step=STEP, tolerance=1e-5, **options):
    forward = kiln.compile(graph, "reference")
    loss, *gradients = kiln.compile(gradient_graph(graph, **options), target, threads=1)(*inputs)
    np.testing.assert_allclose(loss, forward(*inputs), rtol=1e-6, atol=1e-9)
    random = np.random.default_rng(0)
    for index, gradient in zip([i for i, x in enumerate(inputs) if is_float(x)], gradients, strict=True):
        assert (gradient.shape, gradient.dtype) == (inputs[index].shape, inputs[index].dtype)
        for _ in range(DIRECTIONS):
            direction = random.standard_normal(gradient.shape)
            above, below = (
                forward(*inputs[:index], np.asarray(inputs[index] + sign * step * direction), *inputs[index + 1 :])
                for sign in (1, -1)
            )
            slope = (above - below) / (2 * step)
            scale = np.abs(gradient * direction).sum() + abs(loss) * 1e-2 + 1e-2
            assert abs((gradient * direction).sum() - slope) <= tolerance * scale, (index, gradient, slope)


def check(function, *inputs, shapes=None, twice=False):
    graph = traced_loss(function, inputs, shapes)
    for target in ("reference", "host"):
        check_gradients(graph, inputs, target)
    if twice:
        check_gradients(loss_of_gradients(graph, inputs), inputs)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)
