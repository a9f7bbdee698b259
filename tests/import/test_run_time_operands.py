"""One artifact serves every value of the operands that decide a shape."""

import itertools

import numpy as np
import pytest
from onnx import helper

import kiln
from tests.support.onnx_cases import assert_matches, every_target, f32, floats, i64, make_model, node

X = floats(2, 3, 4)
IMAGE = floats(1, 2, 5, 6)
FAR = 2**63 - 1
PADS = [i64(0, 0, 0, 0, 0, 0), i64(1, 2, 0, 0, 1, 3), i64(0, 1, 2, 1, 0, 1)]
SCALES = [f32(1, 1, 2, 2), f32(1, 1, 0.5, 1.7), f32(1, 1, 0.3, 0.4)]
SIZES = [i64(1, 2, 10, 12), i64(1, 2, 3, 7), i64(1, 2, 5, 1)]

# Each has a node, and the values that its operands take in turn.
CASES = {
    "reshape": (node("Reshape", "x a", "y"), X, [i64(6, 2, 2), i64(0, -1, 1), i64(-1, 0, 8)]),
    "expand": (node("Expand", "x a", "y"), X[:, :1], [i64(1, 1, 1, 1), i64(3, 2, 5, 4), i64(2, 1, 7, 1)]),
    "tile": (node("Tile", "x a", "y"), X, [i64(1, 1, 1), i64(2, 1, 3), i64(1, 0, 2)]),
    "slice": (
        node("Slice", "x a b", "y"),
        X,
        [i64(0, 1), i64(-1, -9), i64(1, 2)],
        [i64(2, 2), i64(FAR, -1), i64(0, 9)],
    ),
    "slice_with_steps": (
        node("Slice", "x a b axes c", "y"),
        X,
        [i64(0, 0), i64(-1, FAR), i64(1, 0), i64(3, -9)],
        [i64(FAR, 3), i64(-FAR, 0), i64(3, 2), i64(0, -9)],
        [i64(3, 1), i64(-1, -2), i64(-1, 1), i64(-2, -1)],
    ),
    **{
        f"pad_{mode}": (node("Pad", "x a", "y", mode=mode), X, PADS) for mode in ["constant", "edge", "reflect", "wrap"]
    },
    "crop": (node("Pad", "x a", "y"), X, [i64(0, -1, 2, 1, 0, -3), i64(-1, 0, 0, 0, 2, 0)]),
    **{
        f"scale_{m}": (helper.make_node("Resize", ["x", "", "a"], ["y"], mode=m), IMAGE, SCALES)
        for m in ["nearest", "linear", "cubic"]
    },
    "resize": (helper.make_node("Resize", ["x", "", "", "a"], ["y"], mode="linear"), IMAGE, SIZES),
    "resize_antialiased": (
        helper.make_node("Resize", ["x", "", "", "a"], ["y"], mode="linear", antialias=1),
        IMAGE,
        SIZES,
    ),
    "top_k": (node("TopK", "x a", "y positions"), X, [i64(1), i64(4), i64(2)]),
}


@every_target
@pytest.mark.parametrize("name", CASES)
def test_one_artifact_serves_every_value(name, target):
    operator, x, *operands = CASES[name]
    inputs = [{"x": x, **dict(zip("abc", values, strict=False))} for values in zip(*operands, strict=True)]
    weights = {"axes": i64(2, 1)} if "axes" in operator.input else None
    assert_matches(make_model([operator], inputs[0], operator.output, weights), target, *inputs)


def test_one_artifact_slices_as_numpy_does():
    inputs = {"x": X[0, 0], "start": i64(0), "end": i64(0), "step": i64(1)}
    nodes = [helper.make_node("Slice", ["x", "start", "end", "", "step"], ["y"])]
    sliced = kiln.compile(make_model(nodes, inputs, shapes={"x": ["n"]}).SerializeToString())
    steps = [-FAR - 1, -3, -1, 1, 2, FAR]
    for length, start, end, step in itertools.product([0, 1, 5], [-1, 0, 2, 7], [-FAR - 1, -2, 0, 4, FAR], steps):
        x = floats(length)
        np.testing.assert_array_equal(sliced(x, i64(start), i64(end), i64(step)), x[start:end:step])
    with pytest.raises(kiln.Error, match="a step of a slice cannot be 0"):
        sliced(X[0, 0], i64(0), i64(1), i64(0))
