"""Arithmetic, logic, activations, reductions and rounding to codes."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import bools, floats, graph_case, integers

ops = tf.raw_ops

CORNERS = np.array([0, -0.0, 1, -1, 2.5, -3, np.inf, -np.inf, np.nan], np.float32)


def each(names, keys="x"):
    """The operators that `names` lists, on the same inputs."""
    return lambda *inputs: [
        getattr(ops, name)(**dict(zip(keys.split(), inputs, strict=True))) for name in names.split()
    ]


def arithmetic():
    anywhere = "Abs Asinh Atan Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Neg Rint Round Sigmoid Sign Sin Sinh Square Tanh"
    yield "unary", graph_case(each(anywhere), floats("n", 7), sizes=[{"n": 3}, {"n": 1}])
    yield "unary_within_one", graph_case(each("Acos Asin Atanh Erfinv Tan Log1p"), floats(19, low=-0.95, high=0.95))
    positive = "Acosh Digamma Inv Lgamma Log Reciprocal Rsqrt Sqrt"
    yield "unary_positive", graph_case(each(positive), floats(19, low=1, high=20))
    yield "unary_integers", graph_case(each("Abs Neg Round Sign Square Invert PopulationCount"), integers(11))
    yield "unary_corners", graph_case(each("IsFinite IsInf IsNan Sign Erfc Lgamma Erfinv"), CORNERS)
    yield "gamma_reflected", graph_case(each("Digamma Lgamma"), np.linspace(-5.3, 0.9, 11))
    tails = np.array([-3, 0.1, 1, 3, 6, 9])
    yield (
        "erfc_tail",
        graph_case(lambda x, y: [tf.math.log(tf.math.erfc(it)) for it in (x, y)], tails * 2, np.float32(tails)),
    )
    yield "quantile", graph_case(each("Ndtri"), np.array([0, 1e-6, 0.01, 0.3, 0.5, 0.999, 1], np.float32))

    both = "Add AddV2 Sub Mul Maximum Minimum SquaredDifference Div FloorDiv FloorMod Mod TruncateDiv TruncateMod"
    divisors = np.array([-3, 2, 7, -1, 5])
    yield (
        "binary",
        graph_case(each(both + " RealDiv", "x y"), floats(3, 1, 5, low=-9, high=9), np.float32(divisors) / 2),
    )
    yield "binary_integers", graph_case(each(both, "x y"), integers(4, 5, dtype=np.int64), divisors)
    yield "binary_halves", graph_case(each("AddV2 Mul", "x y"), floats(4, dtype=np.float16), floats(dtype=np.float16))
    yield (
        "binary_narrow",
        graph_case(
            each("AddV2 Sub Mul Minimum FloorDiv", "x y"), integers(6, low=0, high=256, dtype=np.uint8), np.uint8(77)
        ),
    )
    guarded = each("DivNoNan MulNoNan Xdivy Xlogy Xlog1py", "x y")
    yield "guarded", graph_case(guarded, np.float32([[0], [2], [-1.5]]), np.float32([0, 1, 3, 0.5]))
    yield "atan2", graph_case(each("Atan2", "y x"), CORNERS[:, None], CORNERS)
    yield "power", graph_case(each("Pow", "x y"), np.float32([[-2], [0], [1.5]]), np.float32([-1, 0, 0.5, 2, 3]))
    yield "power_integers", graph_case(each("Pow", "x y"), integers(4, 1), integers(5, low=0, high=6))
    yield (
        "sums",
        graph_case(lambda *x: [ops.AddN(inputs=x), ops.AccumulateNV2(inputs=x, shape=[2, 3])], *[floats(2, 3)] * 3),
    )
    yield (
        "clip",
        graph_case(each("ClipByValue", "t clip_value_min clip_value_max"), floats(9), np.float32(-1), np.float32(0.5)),
    )


def logic():
    comparisons = each("Equal NotEqual Less LessEqual Greater GreaterEqual", "x y")
    yield "comparisons", graph_case(comparisons, CORNERS[:, None], CORNERS)
    yield (
        "incomparable",
        graph_case(
            lambda x, y: [op(x=x, y=y, incompatible_shape_error=False) for op in (ops.Equal, ops.NotEqual)],
            floats(2),
            floats(3),
        ),
    )
    yield "close", graph_case(lambda x, y: ops.ApproximateEqual(x=x, y=y, tolerance=1.0), floats(12), floats(12))
    yield (
        "logic",
        graph_case(lambda x, y: [x & y, x | y, ~x, ops.ToBool(input=x), ops.ToBool(input=y[0])], bools(3, 1), bools(4)),
    )
    bitwise = each("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", "x y")
    yield "bits", graph_case(bitwise, integers(6, 1, low=-99, high=99, dtype=np.int16), np.int16([-1, 0, 3, 15, 40]))
    yield (
        "select",
        graph_case(
            lambda c, x, y: [
                ops.Select(condition=c, x=x, y=y),
                ops.SelectV2(condition=c, t=x, e=y[0]),
                ops.Select(condition=x > 0, x=x, y=y),
            ],
            np.array([True, False, True]),
            floats(3, 3),
            floats(3, 3),
        ),
    )
    types = [tf.bool, tf.int32, tf.int64, tf.float16, tf.bfloat16, tf.float64]
    yield "casts", graph_case(lambda x: [tf.cast(x, it) for it in types], floats(9, low=-9, high=9))
    yield "bitcasts", graph_case(lambda x: [tf.bitcast(x, it) for it in (tf.int32, tf.int8, tf.int64)], floats(3, 2))

    def checked(x):
        return [op(tensor=x, message="in the logits") for op in (ops.CheckNumerics, ops.CheckNumericsV2)]

    yield "checked", graph_case(checked, floats(3))
    yield "checked_nan", graph_case(checked, CORNERS, refusal="in the logits")
    yield (
        "truncating_cast",
        graph_case(lambda x: ops.Cast(x=x, DstT=tf.bfloat16, Truncate=True), floats(2), refusal="truncates"),
    )


def activations():
    yield (
        "activations",
        graph_case(each("Elu Relu Relu6 Selu Softplus Softsign LeakyRelu", "features"), floats(3, 7, low=-9, high=9)),
    )
    yield "leaky", graph_case(lambda x: tf.nn.leaky_relu(x, 1.5), floats(7))
    yield (
        "softmax",
        graph_case(
            lambda x: [*each("Softmax LogSoftmax", "logits")(x), tf.nn.softmax(x, 0), tf.nn.l2_loss(x)], floats(2, 3, 5)
        ),
    )
    yield "gelu", graph_case(lambda x: [tf.nn.gelu(x), tf.nn.gelu(x, True), tf.nn.silu(x)], floats(21, low=-5, high=5))
    yield (
        "cross_entropy",
        graph_case(each("SoftmaxCrossEntropyWithLogits", "features labels"), floats(3, 5), floats(3, 5, low=0)),
    )
    sparse = each("SparseSoftmaxCrossEntropyWithLogits", "features labels")
    yield "sparse_cross_entropy", graph_case(sparse, floats(3, 5), integers(3, low=0, high=5))


def reductions():
    def reduce(names, axis, keep=False):
        return lambda x: [getattr(ops, name)(input=x, axis=axis, keep_dims=keep) for name in names.split()]

    numbers = "Sum Mean Prod Min Max EuclideanNorm"
    yield "reduce", graph_case(reduce(numbers, [-1, 0]), floats("n", 3, 2), sizes=[{"n": 2}, {"n": 3}])
    yield "reduce_keeping", graph_case(reduce(numbers, 1, True), integers(2, 3, 4))
    yield "reduce_no_axes", graph_case(reduce("Sum Mean", np.zeros(0, np.int32)), floats(2, 3))
    yield "reduce_nothing", graph_case(reduce("Sum Prod Max", 0), floats(0, 3))
    yield "reduce_bools", graph_case(reduce("All Any", [1]), bools(8, 2))
    yield "extremes", graph_case(lambda x: [tf.argmax(x, -1), tf.argmin(x, 0, tf.int32)], integers(4, 5, low=0, high=3))
    for exclusive, reverse in [(False, False), (True, False), (True, True)]:

        def totals(x, e=exclusive, r=reverse):
            return [
                op(x=x, axis=-2, exclusive=e, reverse=r) for op in (ops.Cumsum, ops.Cumprod, ops.CumulativeLogsumexp)
            ]

        yield f"totals_{exclusive:d}{reverse:d}", graph_case(totals, floats(2, 4, 3))


def rounding():
    yield (
        "fake_quantize",
        graph_case(
            lambda x: [
                ops.FakeQuantWithMinMaxArgs(inputs=x),
                ops.FakeQuantWithMinMaxArgs(inputs=x, min=0.3, max=1.7, num_bits=3),
                ops.FakeQuantWithMinMaxVars(inputs=x, min=-1.1, max=0.8, num_bits=4, narrow_range=True),
                ops.FakeQuantWithMinMaxVars(inputs=x, min=0.0, max=0.0),
                ops.FakeQuantWithMinMaxVarsPerChannel(inputs=x, min=[-1, -0.3, -2], max=[0.7, 1.9, -0.1], num_bits=5),
            ],
            floats(7, 3),
        ),
    )
    low, high = [-1, -0.3, -1.7], [0.7, 1.9, 0.1]
    yield (
        "round_to_codes",
        graph_case(
            lambda x: [
                ops.QuantizeAndDequantizeV2(input=x, input_min=0.0, input_max=0.0, num_bits=4),
                ops.QuantizeAndDequantizeV2(
                    input=x, input_min=0.0, input_max=1.3, num_bits=3, signed_input=False, range_given=True
                ),
                ops.QuantizeAndDequantizeV3(
                    input=x, input_min=low, input_max=high, num_bits=5, axis=0, narrow_range=True
                ),
                ops.QuantizeAndDequantizeV4(
                    input=x, input_min=low, input_max=high, num_bits=4, axis=0, round_mode="HALF_UP"
                ),
            ],
            floats(3, 7),
        ),
    )

    def dequantize():
        results = []
        for stored, dtype in [(np.uint8, tf.quint8), (np.int8, tf.qint8)]:
            codes = tf.constant(integers(3, 4, low=0, high=256, dtype=stored)(), dtype)
            for mode in ["MIN_COMBINED", "MIN_FIRST", "SCALED"]:
                results.append(ops.Dequantize(input=codes, min_range=-1.3, max_range=0.9, mode=mode))
            results.append(
                ops.Dequantize(input=codes, min_range=low, max_range=high, mode="SCALED", axis=0, narrow_range=True)
            )
        return results

    yield "dequantize", graph_case(dequantize)


def cases():
    for family in (arithmetic, logic, activations, reductions, rounding):
        yield from family()
