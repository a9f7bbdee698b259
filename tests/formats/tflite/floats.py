"""Operators on floats and plain integers."""

import struct

import numpy as np
from flatbuffers import flexbuffers

from tests.formats.tflite.oracle import USUAL, table

SAME, VALID = 0, 1
POSITIVE = (0.25, 3)


def unary(name, span=(-4, 4), **fields):
    return lambda g: getattr(g, name)(g.x(3, 11, span=span), **fields)


def binary(name, *types, span=None, out=None):
    def build(g):
        return [getattr(g, name)(g.x(2, 1, 5, type=it), g.x(3, 1, type=it, span=span), out=out) for it in types]

    return build


def by_either_sign(name):
    def build(g):
        floats = getattr(g, name)(g.x(4, 4, span=(-9, 9)), [1.5, -1.5, 0.75, -4.0])
        return [floats, getattr(g, name)(g.x(8, 4, type="int32"), [2, -2, 5, -3])]

    return build


def strides(h, w):
    return {"strideH": h, "strideW": w}


def pools(name):
    def build(g):
        x, pool = g.x(2, 7, 8, 3), getattr(g, name)
        return [
            pool(x, padding=SAME, filterHeight=3, filterWidth=2, **strides(2, 3)),
            pool(x, padding=VALID, filterHeight=2, filterWidth=4, activation="RELU_N1_TO_1", **strides(1, 2)),
        ]

    return build


def reductions(name, *types):
    def build(g):
        reduce, inputs = getattr(g, name), [g.x(2, 3, 4, type=it) for it in types]
        return [reduce(x, axes, keepDims=keep) for x in inputs for axes, keep in (([0, -1, 2], False), (1, True))]

    return build


def resizes(name, type="float32"):
    def build(g):
        x = g.x(1, 4, 5, 2, type=type)
        grids = ({}, {"alignCorners": True}, {"halfPixelCenters": True})
        return [getattr(g, name)(x, size, **grid) for grid in grids for size in ([8, 15], [3, 7], [1, 2])]

    return build


def transposed_conv(g):
    x, weights = g.x(2, 3, 4, 3), g.w(5, 3, 2, 3)
    return [
        g.TRANSPOSE_CONV([2, 6, 11, 5], weights, x, out="float32", padding=SAME, **strides(2, 3)),
        g.TRANSPOSE_CONV(
            [2, 8, 5, 5], weights, x, g.w(5), out="float32", padding=VALID, activation="RELU", **strides(2, 1)
        ),
    ]


def mediapipe_transposed_conv(g):
    x, name = g.x(1, 3, 4, 3), "Convolution2DTransposeBias"
    return [
        g.custom(name, struct.pack("3i", 1, 2, 2), x, g.w(5, 2, 2, 3), g.w(5), shapes=[(1, 6, 8, 5)]),
        g.custom(name, struct.pack("3i", 2, 1, 2), x, g.w(5, 3, 2, 3), g.w(5), shapes=[(1, 7, 5, 5)]),
    ]


def spectrum(g):
    z = g.RFFT2D(g.x(2, 3, 10), [4, 8], out="complex64")
    row = g.SQUEEZE(g.RFFT2D(g.x(3, 1, 12), [1, 16], out="complex64"), squeezeDims=[1])
    product = g.MUL(z, g.CAST(g.x(5), out="complex64"))
    parts = [getattr(g, name)(it, out="float32") for name in ("REAL", "IMAG", "COMPLEX_ABS") for it in (z, row)]
    return [*parts, g.IMAG(g.MUL(product, z), out="float32"), g.CAST(z, out="float32")]


def speech(g):
    window = flexbuffers.Dumps({"window_size": 100, "stride": 70, "magnitude_squared": True})
    limits = {"lower_frequency_limit": 60, "upper_frequency_limit": 3500}
    bands = flexbuffers.Dumps(limits | {"filterbank_channel_count": 12, "dct_coefficient_count": 5})
    spectrogram = g.custom("AudioSpectrogram", window, g.x(250, 2))
    return [spectrogram, g.custom("Mfcc", bands, spectrogram, [8000])]


def moments(draw):
    """LiteRT's numbers are not Kiln's, so this compares their first two moments, in steps far above their noise."""

    def build(g):
        x = g.CAST(draw(g), out="float32")
        means = (g.MEAN(it, [0, 1]) for it in (x, g.SQUARE(x)))
        return [g.CAST(g.ROUND(g.MUL(it, g.given(6.0, type="float32"))), out="int32") for it in means]

    return build


def sparse_lookup(g):
    places = [[0, 0, 0], [0, 0, 1], [0, 2, 0], [1, 1, 0], [1, 1, 1], [1, 1, 3]]
    inputs = [g.x(6, type="int32", span=(0, 4)), places, [2, 3, 4], g.x(6, span=POSITIVE), g.w(5, 3, 2)]
    return [g.EMBEDDING_LOOKUP_SPARSE(*inputs, out="float32", combiner=combiner) for combiner in range(3)]


def segments(name):
    return lambda g: getattr(g, name)(g.x(2, 3, 4), g.given([[0, 3, -1], [3, 1, 0]]), 5)


def with_body(name, type="float32"):
    return lambda g: g.model.subgraph(lambda h, a, b: getattr(h, name)(a, b) if name else b, (type,), (type,))


def scatter_windows(combiner):
    def build(g):
        return g.STABLEHLO_SCATTER(
            g.x(3, 4, 2),
            g.given(
                [[[0, 2], [1, 0], [2, 1]], [[0, 1], [2, 0], [0, 9]]] if combiner else [[[0, 2], [1, 0], [2, 1]]],
                type="int64",
            ),
            g.x(2 if combiner else 1, 3, 2, 2),
            updateWindowDims=[2, 3],
            insertedWindowDims=[0],
            scatterDimsToOperandDims=[1, 0],
            indexVectorDim=2,
            updateComputationSubgraphIndex=with_body(combiner)(g),
        )

    return build


ELEMENTWISE = {
    **{
        name.lower(): unary(name)
        for name in ["ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "HARD_SWISH", "LOGISTIC", "NEG", "RELU"]
    },
    **{name.lower(): unary(name) for name in ["RELU_0_TO_1", "RELU_N1_TO_1", "SIN", "SQUARE", "TANH", "ZEROS_LIKE"]},
    **{name.lower(): unary(name, POSITIVE) for name in ["LOG", "RSQRT", "SQRT"]},
    **{name.lower(): binary(name, "float32", "int32", "int64") for name in ["ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM"]},
    **{
        name.lower(): binary(name, "float32", "int32", out="bool")
        for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    },
    **{name.lower(): binary(name, "bool") for name in ["LOGICAL_AND", "LOGICAL_OR"]},
    "add_n": lambda g: g.ADD_N(g.x(2, 3), g.x(2, 3), g.w(2, 3)),
    "atan2": lambda g: g.ATAN2(g.x(4, 5), g.x(4, 5)),
    "bitwise_xor": binary("BITWISE_XOR", "int32", "uint8"),
    "div": binary("DIV", "float32", "int32", span=(1, 4)),
    "floor_div": by_either_sign("FLOOR_DIV"),
    "floor_mod": by_either_sign("FLOOR_MOD"),
    "fused_activations": lambda g: [
        g.ADD(g.x(9, span=(-9, 9)), g.x(9), activation="RELU6"),
        g.SUB(g.x(9, type="int32"), 2, activation="RELU"),
        g.MUL(g.x(9), g.x(9), activation="RELU_N1_TO_1"),
        g.DIV(g.x(9), 0.3, activation="RELU6"),
    ],
    "gelu": lambda g: [g.GELU(g.x(33, span=(-4, 4)), approximate=it) for it in (False, True)],
    "leaky_relu": unary("LEAKY_RELU", alpha=1.5),
    "logical_not": lambda g: g.LOGICAL_NOT(g.x(9, type="bool")),
    "pow": lambda g: [g.POW(g.x(3, 4, span=POSITIVE), g.x(4)), g.POW(g.x(5, type="int32"), [0, 1, 2, 3, 4])],
    "prelu": lambda g: g.PRELU(g.x(2, 3, 3, 4), g.w(1, 1, 4)),
    "relu6": unary("RELU6", (-3, 9)),
    "right_shift": lambda g: g.RIGHT_SHIFT(g.x(6, type="int32", span=(-999, 999)), g.given([0, 1, 4, 31, 40, -1])),
    "round": lambda g: g.ROUND(g.given([-2.5, -1.5, -0.4, 0.5, 1.5, 2.5, 2.6], type="float32")),
    "select": lambda g: [g.SELECT(g.x(*it, type="bool"), g.x(3, 3), g.x(3, 3), out="float32") for it in ([3], [3, 3])],
    "select_v2": lambda g: g.SELECT_V2(g.x(3, type="bool"), g.x(3, 3), g.x(2, 1, 1), out="float32"),
    "sign": lambda g: [g.SIGN(g.given([-2, 0, 3], type=it)) for it in ("float32", "int32")],
    "squared_difference": binary("SQUARED_DIFFERENCE", "float32", "int32"),
}

CONVERSIONS = {
    "bitcast": lambda g: [
        g.BITCAST(g.x(3), out="int32"),
        g.BITCAST(g.x(3, type="int32"), out="uint8"),
        g.BITCAST(g.x(3, 2, type="int16"), out="uint32"),
    ],
    "cast": lambda g: [
        g.CAST(g.x(9, type=source, span=(0, 3) if to == "uint8" else None), out=to)
        for source, to in [("float32", "int32"), ("float32", "bool"), ("int64", "uint8"), ("bool", "float32")]
    ],
    "fake_quant": lambda g: [g.FAKE_QUANT(g.x(50), min=-1.3, max=1.7, numBits=bits) for bits in (4, 8)],
    "float16_weights": lambda g: g.FULLY_CONNECTED(
        g.x(2, 6), g.DEQUANTIZE(g.w(4, 6, type="float16"), out="float32"), None
    ),
    "rfft2d": spectrum,
    "speech": speech,
}

LAYERS = {
    "average_pool_2d": pools("AVERAGE_POOL_2D"),
    "batch_matmul": lambda g: [
        g.BATCH_MATMUL(g.x(2, 1, 3, 4), g.x(3, 4, 5)),
        g.BATCH_MATMUL(g.x(2, 4, 3), g.w(5, 4), adjX=True, adjY=True),
    ],
    "conv_2d": lambda g: [
        g.CONV_2D(g.x(2, 7, 8, 3), g.w(5, 3, 2, 3), g.w(5), padding=SAME, activation="RELU6", **strides(2, 3)),
        g.CONV_2D(
            g.x(1, 8, 8, 2),
            g.w(3, 2, 3, 2),
            g.w(3),
            padding=VALID,
            dilationHFactor=3,
            dilationWFactor=2,
            **strides(1, 1),
        ),
        g.CONV_2D(g.x(1, 4, 4, 6), g.x(4, 3, 3, 3), g.w(4), padding=SAME, **strides(1, 1)),
    ],
    "conv_3d": lambda g: g.CONV_3D(
        g.x(1, 5, 4, 6, 2), g.w(2, 3, 2, 2, 3), g.w(3), padding=SAME, strideD=2, dilationWFactor=2, **strides(3, 1)
    ),
    "conv_3d_transpose": lambda g: g.CONV_3D_TRANSPOSE(
        [1, 4, 5, 3, 3], g.w(2, 3, 2, 3, 2), g.x(1, 2, 2, 3, 2), g.w(3), out="float32", strideD=2, **strides(3, 1)
    ),
    "depthwise_conv_2d": lambda g: [
        g.DEPTHWISE_CONV_2D(g.x(2, 6, 7, 3), g.w(1, 3, 2, 6), g.w(6), depthMultiplier=2, **strides(2, 1)),
        g.DEPTHWISE_CONV_2D(
            g.x(1, 6, 7, 4),
            g.w(1, 2, 3, 4),
            g.w(4),
            depthMultiplier=1,
            padding=VALID,
            dilationHFactor=2,
            activation="RELU",
            **strides(1, 2),
        ),
    ],
    "fully_connected": lambda g: [
        g.FULLY_CONNECTED(g.x(2, 3, 4), g.w(5, 6), g.w(5), activation="RELU"),
        g.FULLY_CONNECTED(g.x(2, 3, 4), g.w(5, 4), None, keepNumDims=True),
    ],
    "l2_normalization": lambda g: g.L2_NORMALIZATION(g.given([[0, 0, 0], [1, -2, 3]], type="float32")),
    "l2_pool_2d": pools("L2_POOL_2D"),
    "log_softmax": unary("LOG_SOFTMAX"),
    "max_pool_2d": pools("MAX_POOL_2D"),
    "mediapipe_transposed_conv": mediapipe_transposed_conv,
    "resize_bilinear": resizes("RESIZE_BILINEAR"),
    "resize_nearest_neighbor": resizes("RESIZE_NEAREST_NEIGHBOR"),
    "softmax": unary("SOFTMAX", beta=0.7),
    "transpose_conv": transposed_conv,
}

REDUCTIONS = {
    **{
        name.lower(): reductions(name, "float32", "int32")
        for name in ["MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"]
    },
    **{name.lower(): reductions(name, "bool") for name in ["REDUCE_ALL", "REDUCE_ANY"]},
    **{f"unsorted_segment_{it.lower()}": segments(f"UNSORTED_SEGMENT_{it}") for it in ["MAX", "MIN", "PROD", "SUM"]},
    "arg_max": lambda g: g.ARG_MAX(g.x(3, 20, 2, type="int32"), [-2], out="int64", outputType=4),
    "arg_min": lambda g: g.ARG_MIN(g.x(3, 5), 1, out="int32", outputType=2),
    "cumsum": lambda g: [g.CUMSUM(g.x(3, 4), -1), g.CUMSUM(g.x(3, 4, type="int32"), 0, exclusive=True, reverse=True)],
    "segment_sum": lambda g: g.SEGMENT_SUM(g.x(5, 2), g.given([0, 0, 1, 2, 2])),
    "topk_v2": lambda g: g.TOPK_V2(g.x(2, 12, type="int32"), 5, out=["int32", "int32"]),
    "unique": lambda g: g.UNIQUE(g.x(20, type="int32"), out=["int32", "int64"], idxOutType=4),
}

MOVES = {
    "batch_to_space_nd": lambda g: g.BATCH_TO_SPACE_ND(g.x(6, 2, 2, 2), [2, 3], [[1, 0], [0, 2]]),
    "broadcast_args": lambda g: g.BROADCAST_ARGS(g.given([2, 1, 4]), g.given([3, 1])),
    "broadcast_to": lambda g: g.BROADCAST_TO(g.x(3, 1), [2, 3, 4]),
    "concatenation": lambda g: g.CONCATENATION(g.x(2, 3, 2), g.w(2, 1, 2), g.x(2, 2, 2), axis=-2),
    "depth_to_space": lambda g: g.DEPTH_TO_SPACE(g.x(1, 2, 3, 8), blockSize=2),
    "expand_dims": lambda g: g.EXPAND_DIMS(g.x(2, 3), -2),
    "fill": lambda g: g.FILL(g.given([2, 3]), g.x(), out="float32"),
    "mirror_pad": lambda g: [g.MIRROR_PAD(g.x(3, 4), [[2, 0], [1, 3]], mode=mode) for mode in (0, 1)],
    "pack": lambda g: g.PACK(g.x(2, 3), g.x(2, 3), valuesCount=2, axis=-2),
    "pad": lambda g: [g.PAD(g.x(2, 3), [[1, 0], [2, 3]]), g.PAD(g.x(2, 3), g.given([[0, 2], [1, 1]]))],
    "padv2": lambda g: g.PADV2(g.x(2, 3), [[1, 0], [2, 3]], g.x()),
    "range": lambda g: [g.RANGE(g.given(9), g.given(-1), -3), g.RANGE(0.5, g.given(2.0, type="float32"), 0.4)],
    "rank": lambda g: g.RANK(g.x(2, 1, 3), out="int32"),
    "reshape": lambda g: [
        g.RESHAPE(g.x(2, 6), [3, -1]),
        g.RESHAPE(g.x(2, 6), newShape=[-1, 2, 2]),
        g.RESHAPE(g.x(2, 6), g.given([-1, 3])),
        g.RESHAPE(g.x(1, 1), g.constant(np.zeros(0, int))),
    ],
    "reverse_sequence": lambda g: g.REVERSE_SEQUENCE(g.x(2, 3, 4), g.given([4, 1, 3]), seqDim=2, batchDim=1),
    "reverse_v2": lambda g: g.REVERSE_V2(g.x(2, 3, 4), [1, 2]),
    "shape": lambda g: g.SHAPE(g.x(2, 1, 3), out="int64", outType=4),
    "slice": lambda g: [g.SLICE(g.x(4, 5), [1, 2], [2, -1]), g.SLICE(g.x(4, 5), g.given([1, 2]), g.given([-1, 2]))],
    "space_to_batch_nd": lambda g: g.SPACE_TO_BATCH_ND(g.x(2, 3, 4, 2), [2, 3], [[1, 0], [0, 2]]),
    "space_to_depth": lambda g: g.SPACE_TO_DEPTH(g.x(1, 4, 6, 2), blockSize=2),
    "split": lambda g: g.SPLIT(-1, g.x(2, 6), out=["float32"] * 3, numSplits=3),
    "split_v": lambda g: g.SPLIT_V(g.x(7, 2), [2, -1, 1], 0, out=["float32"] * 3, numSplits=3),
    "squeeze": lambda g: [g.SQUEEZE(g.x(1, 2, 1)), g.SQUEEZE(g.x(1, 2, 1), squeezeDims=[-1])],
    "strided_slice": lambda g: [
        g.STRIDED_SLICE(g.x(4, 5, 3), [-1, 0, 1], [0, 4, 2], [-2, 3, 1], endMask=1, shrinkAxisMask=4),
        g.STRIDED_SLICE(g.x(2, 3, 4), [0, 0, 1], [0, 0, 3], [1, 1, 1], ellipsisMask=1, newAxisMask=2),
        g.STRIDED_SLICE(g.x(6, 5), g.given([2, 1]), [3, 2], [1, 1], offset=True),
    ],
    "tile": lambda g: g.TILE(g.x(2, 3), [3, 2]),
    "transpose": lambda g: g.TRANSPOSE(g.x(2, 3, 4), [-1, 0, 1]),
    "unpack": lambda g: g.UNPACK(g.x(2, 3, 2), out=["float32"] * 3, num=3, axis=-2),
}

INDEXING = {
    "bucketize": lambda g: [
        g.BUCKETIZE(g.x(20, type=it), out="int32", boundaries=[-1.0, 0.0, 1.5]) for it in ("float32", "int32")
    ],
    "dynamic_update_slice": lambda g: [
        g.DYNAMIC_UPDATE_SLICE(g.x(4, 5, 2), g.x(2, 2, 2), g.given(start)) for start in ([1, 2, 0], [9, -1, 3])
    ],
    "embedding_lookup": lambda g: g.EMBEDDING_LOOKUP(g.given([3, 0, 3]), g.w(4, 2, 3), out="float32"),
    "embedding_lookup_sparse": sparse_lookup,
    "gather": lambda g: [
        g.GATHER(g.x(2, 4, 3), g.x(2, 2, type="int64", span=(0, 3)), axis=-2),
        g.GATHER(g.x(2, 3, 4), g.x(2, 5, type="int32", span=(0, 3)), axis=2, batchDims=1),
        g.GATHER(g.x(3, 2), 1),
    ],
    "gather_nd": lambda g: g.GATHER_ND(g.x(3, 3, 2), g.x(2, 2, 2, type="int32", span=(0, 2))),
    "hashtable_lookup": lambda g: g.HASHTABLE_LOOKUP(
        g.given([7, -3, 4, 99]), [-3, 0, 7], g.w(3, 2), out=["float32", "uint8"]
    ),
    "matrix_diag": lambda g: g.MATRIX_DIAG(g.x(2, 3)),
    "matrix_set_diag": lambda g: g.MATRIX_SET_DIAG(g.x(2, 3, 4), g.x(2, 3)),
    "one_hot": lambda g: [
        g.ONE_HOT(g.given([[0, 3], [-1, 2]]), 3, 5.0, -1.0, out="float32", axis=it) for it in (-1, 1)
    ],
    "scatter_nd": lambda g: g.SCATTER_ND(g.given([[2], [0], [2]]), g.x(3, 2), [4, 2], out="float32"),
    "sparse_to_dense": lambda g: [
        g.SPARSE_TO_DENSE(g.given([[0, 1], [2, 0]]), [3, 2], g.x(2), 7.0, out="float32"),
        g.SPARSE_TO_DENSE(g.given([1, 3]), [5], g.x(), 0.0, out="float32"),
    ],
    "where": lambda g: g.WHERE(g.x(3, 4, type="bool"), out="int64"),
}

RANDOM = {
    "multinomial": moments(lambda g: g.MULTINOMIAL(np.log([[1.0, 3.0, 2.0]]), 99999, out="int64")),
    "random_standard_normal": moments(lambda g: g.RANDOM_STANDARD_NORMAL([300, 300], out="float32")),
    "random_uniform": moments(lambda g: g.RANDOM_UNIFORM([300, 300], out="float32", seed=1, seed2=2)),
}

STABLEHLO = {
    **{
        f"stablehlo_{name.lower()}": lambda g, name=name: getattr(g, f"STABLEHLO_{name}")(
            g.x(9, type="int32"), g.x(9, type="int32", span=(0, 7))
        )
        for name in ["ADD", "AND", "MAXIMUM", "MINIMUM", "MULTIPLY", "SHIFT_LEFT"]
    },
    "dilate": lambda g: g.DILATE(g.x(2, 3), [3, 2], 7.0),
    "reduce_window": lambda g: g.REDUCE_WINDOW(
        g.x(5, 7), 0.5, *(g.constant(it, "int64") for it in ([2, 3], [2, 1], [1, 2])), reduceFunction=1
    ),
    "stablehlo_gather": lambda g: g.STABLEHLO_GATHER(
        g.x(3, 4, 2),
        g.given([[[0, 0], [1, 0], [2, 1]], [[0, 1], [1, 1], [0, 9]]], type="int64"),
        offsetDims=[2, 3],
        collapsedSliceDims=[0],
        startIndexMap=[1, 0],
        indexVectorDim=2,
        sliceSizes=[1, 2, 2],
        shapes=[(2, 3, 2, 2)],
    ),
    "stablehlo_pad": lambda g: g.STABLEHLO_PAD(
        g.x(3, 4), 7.0, edgePaddingLow=[1, -1], edgePaddingHigh=[2, 1], interiorPadding=[0, 2]
    ),
    "stablehlo_reduce_window": lambda g: g.STABLEHLO_REDUCE_WINDOW(
        g.x(4, 6),
        -1.0,
        windowDimensions=[2, 3],
        windowStrides=[2, 1],
        baseDilations=[2, 1],
        windowDilations=[1, 2],
        padding=[1, 2, 0, 1],
        bodySubgraphIndex=with_body("STABLEHLO_MAXIMUM")(g),
    ),
    "stablehlo_scatter_add": scatter_windows("STABLEHLO_ADD"),
    "stablehlo_scatter_replace": scatter_windows(None),
}


def open_image(g):
    x = g.CONV_2D(g.x("n", "h", "w", 3), g.w(4, 3, 3, 3), g.w(4), padding=SAME, **strides(2, 2))
    x = g.AVERAGE_POOL_2D(x, padding=SAME, filterHeight=2, filterWidth=2, **strides(1, 1))
    shape = g.SHAPE(x, out="int32", outType=2)
    doubled = g.MUL(g.STRIDED_SLICE(shape, [1], [3], [1]), 2)
    rows = g.PACK(g.STRIDED_SLICE(shape, [0], [1], [1], shrinkAxisMask=1), -1, valuesCount=2)
    return [g.RESIZE_BILINEAR(x, doubled, halfPixelCenters=True), g.RESHAPE(x, rows), g.MEAN(x, [1, 2])]


def open_sequence(g):
    x = g.x("n", "w", 4)
    scores = g.SOFTMAX(g.BATCH_MATMUL(x, g.FULLY_CONNECTED(x, g.w(4, 4), None, keepNumDims=True), adjY=True), beta=1.0)
    return [scores, g.MIRROR_PAD(g.SLICE(x, [0, 1, 0], [-1, -1, 2]), [[0, 0], [2, 3], [0, 0]]), g.REVERSE_V2(x, [1])]


def local_response(g):
    """The reference kernel leaves out the last channel of each window, unlike the usual one and TensorFlow."""
    return g.LOCAL_RESPONSE_NORMALIZATION(g.x(1, 2, 2, 7), radius=2, bias=1.5, alpha=0.3, beta=0.6)


def cases():
    yield from table({"local_response_normalization": local_response}, kernels=USUAL)
    yield from table(ELEMENTWISE | CONVERSIONS | LAYERS | REDUCTIONS | MOVES | INDEXING | RANDOM | STABLEHLO)
    yield from table({"open_image": open_image, "open_sequence": open_sequence}, runs=3)
