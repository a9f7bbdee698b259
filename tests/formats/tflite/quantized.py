"""Quantised operators, which have to match LiteRT's reference kernels to the bit, and weights in compact forms."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.formats.tflite.builder import Codes
from tests.formats.tflite.floats import SAME, VALID, pools, resizes, strides
from tests.formats.tflite.oracle import USUAL, table

TYPES = ("uint8", "int8", "int16")
BYTES, SIGNED = TYPES[:2], TYPES[1:]


def codes(dtype, reach, zero=0):
    """For reals of about that magnitude. `zero` moves the zero point of bytes from the middle."""
    if dtype == "int16":
        return Codes(dtype, reach / 32767)
    return Codes(dtype, reach / 127, zero + (128 if dtype == "uint8" else 0))


def unit(dtype):
    """From 0 to 1."""
    return Codes(dtype, 2.0**-15) if dtype == "int16" else Codes(dtype, 1 / 256, np.iinfo(dtype).min)


def signed_unit(dtype):
    return Codes(dtype, 2.0**-15) if dtype == "int16" else Codes(dtype, 1 / 128, np.iinfo(dtype).min + 128)


def for_each(types, build, name):
    return {f"{name}_{dtype}": lambda g, dtype=dtype: build(g, dtype) for dtype in types}


def unary(name, types=TYPES, out=lambda dtype: codes(dtype, 3.7, -20), **fields):
    def build(g, dtype):
        inputs = (g.every(codes(dtype, reach, 9)) for reach in (2.9, 11.3))
        return [getattr(g, name)(x, out=out(dtype), **fields) for x in inputs]

    return for_each(types, build, name.lower())


def of_positive(name):
    def build(g, dtype):
        positive = Codes(dtype, 0.03, -128) if dtype == "int8" else Codes(dtype, 2e-4)
        return getattr(g, name)(
            g.x(300, type=positive, span=(-128, 127) if dtype == "int8" else (0, 32767)), out=codes(dtype, 3.3)
        )

    return for_each(SIGNED, build, name.lower())


def binary(name, types=TYPES, out=lambda dtype: codes(dtype, 4.1, 11), **fields):
    def build(g, dtype):
        a, b = g.x(20, 1, type=codes(dtype, 2.3, -7)), g.x(3, 1, 9, type=codes(dtype, 1.7, 30))
        return getattr(g, name)(a, b, out=out(dtype), **fields)

    return for_each(types, build, name.lower())


def powers_of_two(g):
    coarse, fine = Codes("int16", 2.0**-12), Codes("int16", 2.0**-14)
    return [getattr(g, name)(g.x(99, type=coarse), g.x(99, type=fine)) for name in ("ADD", "SUB")]


def parameters(g, x, shape, axis, dtype=None, bias_type=None):
    """Weights with a scale for each output where the type allows that, and their bias."""
    outputs = shape[axis or 0]
    if x.type.dtype == "uint8":
        weights = Codes("uint8", 0.0071, 119)
    else:
        scales = g.random.uniform(0.003, 0.008, 1 if axis is None else outputs) * (16 if dtype else 1)
        weights = Codes(dtype or "int8", list(scales), 0, axis or 0)
    is_wide = x.type.dtype == "int16"
    bias = Codes(
        bias_type or ("int64" if is_wide else "int32"),
        list(np.float32(weights.scale).reshape(-1) * np.float32(x.type.scale)),
    )
    return g.w(*shape, type=weights), g.w(
        outputs, type=bias, span=np.array([-5000, 5000]).dot(200 if is_wide else 1).tolist()
    )


def conv(g, dtype, weights=None, **fields):
    x, bias_type = g.x(2, 7, 6, 4, type=codes(dtype, 2, 5)), "int32" if fields else None
    return [
        g.CONV_2D(
            x,
            *parameters(g, x, (5, 3, 2, 4), 0, weights, bias_type),
            out=codes(dtype, 7, -30),
            activation=activation,
            padding=padding,
            **strides(2, 1),
            **fields,
        )
        for padding, activation in ((SAME, None), (VALID, "RELU6"))
    ]


def depthwise_conv(g, dtype):
    x = g.x(1, 7, 6, 3, type=codes(dtype, 2, 5))
    weights = parameters(g, x, (1, 3, 3, 6), 3)
    return g.DEPTHWISE_CONV_2D(
        x, *weights, out=codes(dtype, 5, -9), depthMultiplier=2, dilationHFactor=2, **strides(1, 1)
    )


def transposed_conv(g, dtype):
    x = g.x(1, 4, 5, 3, type=codes(dtype, 2, 5))
    weights, bias = parameters(g, x, (4, 3, 3, 3), 0)
    return g.TRANSPOSE_CONV([1, 8, 10, 4], weights, x, bias, out=codes(dtype, 5, -9), **strides(2, 2))


def fully_connected(g, dtype, weights=None):
    x = g.x(100, 6, type=codes(dtype, 2, 5))
    return [
        g.FULLY_CONNECTED(
            x, *parameters(g, x, (16, 6), axis, weights), out=codes(dtype, 2.5, -9), activation=activation
        )
        for axis, activation in ((None, None), (0, "RELU"))
    ]


def batch_matmul(g, dtype):
    a, b = g.x(2, 30, 5, type=codes(dtype, 2, 5)), g.x(20, 5, type=codes(dtype, 1.1, -3))
    return g.BATCH_MATMUL(a, b, out=codes(dtype, 3, 8), adjY=True)


def softmax(g, dtype):
    inputs = (g.x(30, 11, type=codes(dtype, reach, 5)) for reach in (1.5, 6, 40))
    return [g.SOFTMAX(x, out=unit(dtype), beta=0.9) for x in inputs]


def reductions(g, dtype):
    x = g.x(3, 5, 7, 30, type=codes(dtype, 2, 5))
    return [
        g.MEAN(x, [1, 2], out=codes(dtype, 0.7, -4), keepDims=True),
        g.MEAN(x, [-2]),
        g.SUM(x, [1], out=codes(dtype, 6, 3)),
        g.REDUCE_MAX(x, [0, 3]),
        g.ARG_MAX(x, 1, out="int32", outputType=2) if dtype != "int16" else g.REDUCE_MIN(x, [3]),
    ]


def quantize(g, dtype):
    halves = g.given(np.arange(-300, 300) / 8, type="float32")
    x = g.every(codes(dtype, 2, 5))
    others = {"uint8": BYTES, "int8": TYPES, "int16": SIGNED}[dtype]
    changed = [g.QUANTIZE(x, out=codes(other, 1.7, -9)) for other in others]
    return [g.QUANTIZE(halves, out=Codes(dtype, 0.25)), g.DEQUANTIZE(x, out="float32"), *changed]


def per_channel(g):
    channels = Codes("int8", [0.02, 0.05, 0.011], [3, -8, 0], 1)
    y = g.QUANTIZE(g.x(4, 3, 5), out=channels, shapes=[(4, 3, 5)])
    return [y, g.DEQUANTIZE(y, out="float32")]


def moves(g, dtype):
    x = g.x(1, 3, 4, 2, type=codes(dtype, 2, 5))
    return [
        g.PAD(x, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        g.SPACE_TO_BATCH_ND(x, [2, 2], [[1, 0], [1, 1]]),
        g.MAXIMUM(x, g.x(2, type=codes(dtype, 1.5))),
        g.CONCATENATION(x, g.x(1, 3, 4, 9, type=codes(dtype, 3.1, -6) if dtype == "uint8" else x.type), axis=3),
    ]


def with_type(build):
    """A case of floats.py, on codes."""

    def typed(g, dtype):
        draw = g.x
        g.x = lambda *shape, type=None: draw(*shape, type=codes(dtype, 2, 5))
        return build(g)

    return typed


def levels_of(blocks, compressed):
    """The levels of a sparse tree, in the order of the axes of `blocks`, and its leaves."""
    levels, nodes = [], [blocks]
    for axis, extent in enumerate(blocks.shape):
        level = schema.DimensionMetadataT()
        children = [[i for i in range(extent) if axis not in compressed or node[i].any()] for node in nodes]
        if axis in compressed:
            level.format, level.arraySegmentsType, level.arrayIndicesType = 1, 2, 3
            level.arraySegments, level.arrayIndices = schema.Uint16VectorT(), schema.Uint8VectorT()
            level.arraySegments.values = np.cumsum([0, *map(len, children)], dtype=np.uint16)
            level.arrayIndices.values = np.uint8([i for each in children for i in each])
        else:
            level.denseSize = extent
        levels.append(level)
        nodes = [node[i] for node, each in zip(nodes, children, strict=True) for i in each]
    return levels, np.array(nodes)


def sparse(g, rows, columns, block=None, order=(0, 1)):
    height, width = block or (1, 1)
    kept = g.random.random((rows // height, columns // width, 1, 1)) < 0.4
    blocks = g.draw((*kept.shape[:2], height, width), "float32", None) * kept
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap = ([*order, 2, 3], [0, 1]) if block else (list(order), None)
    tree = (blocks if block else blocks[..., 0, 0]).transpose(sparsity.traversalOrder)
    sparsity.dimMetadata, leaves = levels_of(tree, compressed=[1])
    return g.constant(leaves, shape=(rows, columns), sparsity=sparsity)


def sparse_weights(g):
    dense = (g.DENSIFY(sparse(g, 6, 8, *form)) for form in ((), ((2, 4),), ((3, 2), (1, 0))))
    return [*(g.ADD(it, g.x(8)) for it in dense), g.FULLY_CONNECTED(g.x(2, 8), sparse(g, 5, 8), g.w(5))]


def blockwise(g):
    g.model.is_hybrid = True
    values, scales = g.random.integers(-7, 8, (4, 64)), np.float16(g.random.uniform(0.02, 0.1, (4, 2)))
    stored_scales = g.constant(scales, "float16")
    if g.model.as_floats:
        weights = g.constant(values * np.float32(scales).repeat(32, 1))
    else:
        blocks = schema.QuantizationParametersT()
        blocks.detailsType, blocks.details = 2, schema.BlockwiseQuantizationT()
        blocks.details.scales, blocks.details.zeroPoints, blocks.details.blockSize = stored_scales.index, -1, 32
        weights = g.constant(values, "int4", quantization=blocks)
    return g.FULLY_CONNECTED(g.x(3, 64), weights, g.w(4))


EXACT = {
    **unary("ABS", SIGNED),
    **unary("ELU", ["int8"]),
    **unary("EXP", SIGNED),
    **unary("GELU"),
    **unary("HARD_SWISH", BYTES),
    **unary("LEAKY_RELU", alpha=0.23),
    **unary("LOGISTIC", out=unit),
    **unary("RELU"),
    **unary("RELU6"),
    **unary("RELU_N1_TO_1", BYTES),
    **unary("TANH", out=signed_unit),
    **of_positive("LOG"),
    **of_positive("RSQRT"),
    **of_positive("SQRT"),
    **binary("ADD", activation="RELU"),
    **binary("SUB"),
    **binary("MUL"),
    **binary("SQUARED_DIFFERENCE", ["int8"]),
    **binary("LESS_EQUAL", BYTES, out=lambda _: "bool"),
    **for_each(
        BYTES,
        lambda g, it: g.PRELU(g.x(30, 9, type=codes(it, 2, 5)), g.w(9, type=codes(it, 0.9, 3)), out=codes(it, 1.6)),
        "prelu",
    ),
    **for_each(
        BYTES,
        lambda g, it: g.L2_NORMALIZATION(g.x(40, 7, type=codes(it, 2, 5)), out=signed_unit(it)),
        "l2_normalization",
    ),
    **for_each(SIGNED, batch_matmul, "batch_matmul"),
    **for_each(TYPES, conv, "conv_2d"),
    **for_each(TYPES, depthwise_conv, "depthwise_conv_2d"),
    **for_each(TYPES, fully_connected, "fully_connected"),
    **for_each(TYPES, moves, "moves"),
    **for_each(TYPES, quantize, "quantize"),
    **for_each(TYPES, reductions, "reductions"),
    **for_each(TYPES, softmax, "softmax"),
    **for_each(TYPES, transposed_conv, "transpose_conv"),
    **for_each(TYPES, with_type(pools("AVERAGE_POOL_2D")), "average_pool_2d"),
    **for_each(TYPES, with_type(pools("MAX_POOL_2D")), "max_pool_2d"),
    **for_each(TYPES, with_type(resizes("RESIZE_BILINEAR")), "resize_bilinear"),
    "add_powers_of_two": powers_of_two,
    "conv_2d_int16_narrow_bias": lambda g: conv(g, "int16", quantizedBiasType=schema.TensorType.INT32),
    "conv_2d_int4": lambda g: conv(g, "int8", "int4"),
    "fully_connected_int4": lambda g: fully_connected(g, "int8", "int4"),
    "quantize_per_channel": per_channel,
    "softmax_int8_to_int16": lambda g: g.SOFTMAX(
        g.x(30, 11, type=codes("int8", 6)), out=Codes("int16", 2.0**-16, -32768), beta=1.0
    ),
}

# Kiln computes these in floats, and rounds once.
WITHIN_A_STEP = {
    **for_each(
        BYTES,
        lambda g, it: g.LOG_SOFTMAX(g.x(9, 11, type=codes(it, 5)), out=Codes(it, 1 / 16, np.iinfo(it).max)),
        "log_softmax",
    ),
    "div_uint8": lambda g: g.DIV(g.x(99, type=codes("uint8", 2)), g.x(99, type=codes("uint8", 2), span=(160, 255))),
    "reduce_prod_int8": lambda g: g.REDUCE_PROD(g.x(40, 2, type=codes("int8", 2)), [1], out=codes("int8", 4)),
}

WEIGHTS = {
    "densify": sparse_weights,
    "hybrid_batch_matmul": lambda g: g.BATCH_MATMUL(g.x(2, 3, 8), g.hybrid(8, 5), asymmetricQuantizeInputs=True),
    "hybrid_conv_2d": lambda g: g.CONV_2D(g.x(1, 5, 5, 4), g.hybrid(6, 3, 3, 4, axis=0), g.w(6), **strides(1, 2)),
    "hybrid_depthwise_conv_2d": lambda g: g.DEPTHWISE_CONV_2D(
        g.x(1, 5, 5, 4), g.hybrid(1, 3, 3, 4, axis=3), g.w(4), depthMultiplier=1, **strides(1, 2)
    ),
    "hybrid_embedding_lookup": lambda g: g.EMBEDDING_LOOKUP(g.given([3, 0, 3]), g.hybrid(4, 6, axis=0), out="float32"),
    "hybrid_fully_connected": lambda g: [
        g.FULLY_CONNECTED(g.x(3, 8), g.hybrid(5, 8), g.w(5)),
        g.FULLY_CONNECTED(g.x(3, 8), g.hybrid(6, 8, axis=0, dtype="int4"), g.w(6), asymmetricQuantizeInputs=True),
    ],
    "hybrid_declared_unsigned": lambda g: [
        g.FULLY_CONNECTED(g.x(3, 8), g.hybrid(5, 8, dtype="uint8"), g.w(5)),
        g.CONV_2D(g.x(1, 5, 5, 4), g.hybrid(6, 3, 3, 4, dtype="uint8"), g.w(6), **strides(1, 2)),
        g.EMBEDDING_LOOKUP(g.given([3, 0, 3]), g.hybrid(4, 6, dtype="uint8"), out="float32"),
    ],
    "int4_odd_count": lambda g: g.ADD(g.x(5), g.DEQUANTIZE(g.w(3, 5, type=Codes("int4", 0.5, 1)), out="float32")),
}


def cases():
    yield from table(EXACT | WEIGHTS)
    yield from table(WITHIN_A_STEP, steps=1)
    yield from table({"hybrid_blockwise": blockwise}, kernels=USUAL)
