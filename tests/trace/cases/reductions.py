import numpy as np

from kiln import ops
from tests.trace.case import Case, bools, given, integers, normal, uniform
from tests.trace.like_numpy import SPECIAL, like_numpy

X = [uniform(-2, 2, "n=4", 3, "m=5")]
BYTES = [integers(0, 256, "n=4", 3, dtype="uint8")]
WITH_NAN = [given([[1, np.nan, 3, np.nan], [2, 7, 7, 2]], "float32")]
SPARSE = [integers(0, 2, "n=4", 3, 2)]
SEGMENTED = [normal("n=6", 3), given([3, 0, -1, 3, 1, 0], "int32", "n=6")]


def along_axes(name, inputs, **named):
    return [
        like_numpy(name, inputs, **named),
        like_numpy(name, inputs, -1, **named),
        like_numpy(name, inputs, (2, 0), keepdims=True, **named),
    ]


def segments(name):
    return Case(
        f"segment_{name}",
        lambda x, ids: getattr(ops, f"segment_{name}")(x, ids, 5),
        SEGMENTED,
        tensorflow=lambda tf, x, ids: getattr(tf.math, f"unsorted_segment_{name}")(x, ids, 5),
    )


def running(name):
    return Case(
        name,
        lambda x: getattr(ops, name)(x, 0, exclusive=True, reverse=True),
        X,
        tensorflow=lambda tf, x: getattr(tf.math, name)(x, 0, exclusive=True, reverse=True),
    )


CASES = [
    *(case for name in ("sum", "prod", "mean", "var", "std", "max", "min") for case in along_axes(name, X)),
    *(case for name in ("all", "any", "count_nonzero") for case in along_axes(name, SPARSE)),
    *along_axes("logsumexp", [uniform(500, 505, "n=4", 3, 5)], module=SPECIAL),
    *(like_numpy(name, BYTES, 0) for name in ("sum", "prod", "max", "argmin", "cumsum")),
    *(like_numpy(name, [bools("n=4", 3)], 0) for name in ("sum", "max", "min", "argmax")),
    *(like_numpy(name, WITH_NAN, 1) for name in ("max", "min", "argmax", "argmin")),
    *(like_numpy(name, [normal("n=0", 3)], 0) for name in ("sum", "prod", "all")),
    like_numpy("sum", X, ()),
    like_numpy("sum", BYTES, 0, "uint8"),
    *(like_numpy("median", inputs, axis) for inputs in (X, WITH_NAN) for axis in (None, 0, -1)),
    like_numpy("sum", [given([1] * 5000, "float16")]),
    like_numpy("var", [given([80000, 80001, 80002, 80003], "float32")], ddof=1),
    like_numpy("argmax", X),
    like_numpy("argmax", X, keepdims=True),
    like_numpy("argmin", X, 1, keepdims=True),
    like_numpy("norm", X, module=np.linalg),
    *(like_numpy("norm", X, order, -1, module=np.linalg) for order in (0, 1, 3, np.inf, -np.inf)),
    *(like_numpy(name, X, axis) for name in ("cumsum", "cumprod") for axis in (None, 1)),
    *map(running, ("cumsum", "cumprod")),
    *map(segments, ("sum", "prod", "mean", "min", "max")),
    Case(
        "segment_sum",
        ops.segment_sum,
        [normal("n=4", 2), given([0, 0, 2, 3], "int64", "n=4")],
        tensorflow=lambda tf, x, ids: tf.math.segment_sum(x, ids),
    ),
]
