"""Small traced networks, each with inputs, that between them have every kind of sharding rule."""

import numpy as np

import kiln
from bench.accuracy import error
from kiln import Spec, ops

# So quick that the search splits whatever it can.
FREE_LINK = (1e15, 1e-12)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def traced(function, inputs, **weights):
    specs = {name: Spec(array.shape, array.dtype) for name, array in inputs.items()}
    return kiln.trace(function, **specs, **weights), inputs


def mlp(batch=24):
    def function(x, first, second):
        return {"y": ops.relu(x @ first) @ second}

    return traced(function, {"x": normal(batch, 24)}, first=normal(24, 48), second=normal(48, 24))


def images():
    """Convolutions, pooling and a resize, all of which need halos."""

    def function(x, first, second):
        y = ops.max_pool(ops.relu(ops.conv(x, first, padding=1)), 3, stride=2, padding=1)
        y = ops.conv(y, second, padding=2, dilation=2)
        return {"y": ops.resize(ops.avg_pool(y, 3, stride=1, padding=1), (24, 48))}

    return traced(function, {"x": normal(1, 3, 48, 48)}, first=normal(8, 3, 3, 3), second=normal(5, 8, 3, 3))


def classes():
    """Reductions along a class axis."""

    def function(x, label, w):
        logits = x @ w
        loss = ops.softmax_cross_entropy(logits, label)
        return {"y": ops.softmax(logits), "best": logits.argmax(1), "loss": loss}

    return traced(function, {"x": normal(7, 10), "label": np.arange(7) * 6}, w=normal(10, 48))


def tables():
    def function(ids, segments, table):
        return {"y": ops.segment_sum(table[ids], segments, 24)}

    random = np.random.default_rng(0)
    inputs = {"ids": random.integers(-96, 96, 48), "segments": random.integers(0, 24, 48)}
    return traced(function, inputs, table=normal(96, 6))


def assert_right(actual, expected):
    assert list(actual) == list(expected)
    assert error(actual, expected) <= 1
