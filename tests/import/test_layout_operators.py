"""Operators that make, move and pick elements, and compute nothing."""

import numpy as np
from onnx import TensorProto, numpy_helper

from tests.support.onnx_cases import Case, Fixed, every_case, f32, fixed, floats, i64

X = floats(2, 3, 4)
MATRIX = floats(3, 4)
DIGITS = np.arange(10, dtype=np.float32)
LARGEST, LEAST = 2**63 - 1, -(2**63)


@every_case(
    Case("Reshape", X, i64(4, -1)),
    Case("Reshape", X, i64(0, -1, 2)),
    Case("Reshape", floats(0, 3), i64(3, 0), allowzero=1),
    Case("Reshape", floats(1, 1), i64()),
    *(Case("Flatten", X, axis=axis) for axis in [0, 2, 3, -1]),
    Case("Squeeze", floats(1, 3, 1), fixed(-1)),
    Case("Squeeze", floats(1, 3, 1), axes=[0], opset=11),
    Case("Squeeze", Fixed(floats(1, 3, 1))),
    Case("Unsqueeze", X, fixed(-1, 0)),
    Case("Unsqueeze", X, axes=[1], opset=11),
    Case("Transpose", X),
    Case("Transpose", X, perm=[1, 2, 0]),
    Case("Expand", floats(3, 1), i64(2, 1, 4)),
    Case("Tile", X, i64(2, 1, 3)),
    *(Case("DepthToSpace", floats(2, 8, 2, 3), blocksize=2, mode=mode) for mode in ["DCR", "CRD"]),
    Case("SpaceToDepth", floats(2, 3, 4, 6), blocksize=2),
)
def test_rearranging(case, target, form):
    case.check(target, form)


@every_case(
    Case("Slice", DIGITS, i64(9), i64(0), None, fixed(-3), expected=f32(9, 6, 3)),
    Case("Slice", DIGITS, i64(-1), i64(LEAST), None, fixed(-1)),
    Case("Slice", DIGITS, i64(LARGEST), i64(-4), None, fixed(-2)),
    Case("Slice", DIGITS, i64(LEAST), i64(LARGEST), None, fixed(4)),
    Case("Slice", DIGITS, i64(2), i64(2**31 - 1)),
    Case("Slice", DIGITS, i64(7), i64(3)),
    Case("Slice", DIGITS, i64(100), i64(200)),
    Case("Slice", X, i64(1, -100), i64(-1, 1), fixed(-1, 0)),
    Case("Slice", X, starts=[1], ends=[1000], axes=[1], opset=9),
    Case("Split", X, i64(1, 3), axis=-1, outputs=2),
    Case("Split", DIGITS, num_outputs=3, outputs=3),
    Case("Split", DIGITS, outputs=2, opset=13),
    Case("Split", X, split=[2, 1], axis=1, outputs=2, opset=11),
    Case("Concat", X, floats(2, 0, 4), floats(2, 1, 4), axis=-2),
    Case("Trilu", X),
    Case("Trilu", X, np.int64(-1), upper=0),
)
def test_cutting_and_joining(case, target, form):
    case.check(target, form)


@every_case(
    Case("Pad", MATRIX, i64(1, 0, 2, 3), np.float32(1.5)),
    Case("Pad", MATRIX, i64(-1, 2, 1, -3)),
    Case("Pad", DIGITS[:3], i64(-4, 2), np.float32(7), expected=f32(7)),
    Case("Pad", floats(1, 3, 4, 5), i64(0, 0, 1, 1, 0, 1, 2, 0), mode="edge"),
    Case("Pad", X, i64(1, 2), None, fixed(-1)),
    Case("Pad", MATRIX, pads=[0, 1, 2, 0], value=3.0, opset=10),
    *(Case("Pad", MATRIX, i64(2, 1, 1, 3), mode=mode) for mode in ["edge", "reflect", "wrap"]),
    Case("Pad", DIGITS[:3], i64(7, 6), mode="reflect", expected=np.pad(DIGITS[:3], (7, 6), "reflect")),
)
def test_padding(case, target, form):
    case.check(target, form)


@every_case(
    Case("Gather", DIGITS, i64(-1, 0), expected=f32(9, 0)),
    Case("Gather", X, np.int64(-1), axis=1),
    Case("Gather", X, np.array([[0, 3], [-2, 1]], np.int32), axis=2),
    Case("GatherElements", MATRIX, i64([0, -1], [2, 1]), axis=1),
    Case("GatherND", X, i64([1, -1], [0, 1])),
    Case("GatherND", X, i64([[2], [0]], [[1], [-1]]), batch_dims=1),
    Case("ScatterElements", MATRIX, i64([0, -1], [2, 1]), floats(2, 2), axis=1),
    Case("Scatter", MATRIX, i64([0, 2], [2, 1]), floats(2, 2), opset=9),
    Case("ScatterND", X, i64([1, -1], [0, 1]), floats(2, 4)),
    *(Case("ScatterND", MATRIX, i64([1], [1]), floats(2, 4), reduction=name) for name in ["add", "mul", "min", "max"]),
    *(
        Case("ScatterND", table, i64([0], [-3], [1]), updates, reduction="mean", opset=29, expected=expected)
        for table, updates, expected in [
            np.float16([[60000, 1, 5], [60000, 30000, 2], [50000, 1.5, 5]]),
            np.int8([[-100, 100, 5], [-100, -101, 103], [-101, 101, 5]]),
            np.int64([[2**63 - 1, 7, 5], [2**63 - 1, 2**63 - 2, -8], [2**63 - 2, -1, 5]]),
            np.uint64([[2**64 - 1, 7, 5], [2**64 - 1, 2**64 - 2, 8], [2**64 - 2, 7, 5]]),
        ]
    ),
    Case("Compress", MATRIX, np.array([False, True, True]), axis=1),
    Case("Compress", MATRIX, np.array([False, True, True])),
    Case("NonZero", np.floor(X)),
)
def test_indexing(case, target, form):
    case.check(target, form)


@every_case(
    Case("Constant", value=numpy_helper.from_array(X)),
    Case("Constant", value_float=1.5),
    Case("Constant", value_floats=[1.5, 2.0]),
    Case("Constant", value_int=2**62 + 1),
    Case("Constant", value_ints=[3, -4]),
    Case("ConstantOfShape", fixed(2, 3)),
    Case("ConstantOfShape", fixed(0, 3), value=numpy_helper.from_array(i64(7))),
    Case("Shape", X),
    Case("Shape", X, start=-2, end=10),
    Case("Shape", X, start=2, end=1),
    Case("Size", X),
    Case("Range", np.int64(1), np.int64(11), np.int64(3)),
    Case("Range", np.int32(10), np.int32(3), np.int32(-3)),
    Case("Range", np.int64(5), np.int64(4), np.int64(2)),
    Case("Range", np.float32(0.5), np.float32(2), np.float32(0.4)),
    Case("EyeLike", MATRIX, k=1, dtype=TensorProto.INT32),
    Case("OneHot", i64([0, -1], [2, 7]), np.int64(4), f32(-1, 5), axis=1),
)
def test_sources(case, target, form):
    case.check(target, form)
