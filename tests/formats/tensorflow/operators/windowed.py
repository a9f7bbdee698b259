"""Convolutions, pools and normalisations."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case, weights

ops = tf.raw_ops

OPEN = [{"n": 1, "h": 7}, {"n": 2, "h": 6}]
IMAGE = floats(2, 7, 6, 4)


def channels_first_case(function, *inputs):
    """`function` takes a data format, and a function that orders a list for it. A CPU has few kernels for NCHW."""
    rank = len(inputs[0].shape)
    spatial = "DHW"[5 - rank :]

    def oracle(x, *others):
        results = function(tf.transpose(x, [0, *range(2, rank), 1]), f"N{spatial}C", lambda it: it, *others)
        return [
            tf.transpose(y, [0, rank - 1, *range(1, rank - 1)]) if y.shape.rank == rank else y
            for y in tf.nest.flatten(results)
        ]

    return graph_case(
        lambda x, *others: function(x, f"NC{spatial}", lambda it: [it[0], it[-1], *it[1:-1]], *others),
        *inputs,
        oracle=oracle,
    )


def in_both_layouts(name, function, shape):
    spatial = "DHW"[5 - len(shape) :]
    yield name, graph_case(lambda x: function(x, f"N{spatial}C", lambda it: it), floats(*shape))
    yield f"{name}_channels_first", channels_first_case(function, floats(shape[0], shape[-1], *shape[1:-1]))


def explicit(order):
    return {"padding": "EXPLICIT", "explicit_paddings": np.ravel(order([[0, 0], [1, 0], [1, 2], [0, 0]])).tolist()}


def convolve(x, layout, order):
    def conv(op, kernel, strides=(1, 1), dilations=(1, 1), **padding):
        return op(
            input=x,
            filter=weights(*kernel),
            strides=order([1, *strides, 1]),
            dilations=order([1, *dilations, 1]),
            data_format=layout,
            **padding,
        )

    return [
        conv(ops.Conv2D, (3, 2, 4, 3), (2, 3), padding="SAME"),
        conv(ops.Conv2D, (2, 2, 4, 2), dilations=(3, 2), padding="VALID"),
        conv(ops.Conv2D, (2, 3, 2, 4), (2, 2), **explicit(order)),
        conv(ops.DepthwiseConv2dNative, (3, 3, 4, 2), (2, 2), padding="SAME"),
        conv(ops.DepthwiseConv2dNative, (2, 3, 4, 1), (3, 3), **explicit(order)),
    ]


def transpose_convolve(x, layout, order):
    def conv(op, sizes, kernel, strides, **padding):
        steps = {"strides": order([1, *strides, 1])}
        return op(input_sizes=sizes, filter=weights(*kernel), out_backprop=x, data_format=layout, **steps, **padding)

    return [
        conv(ops.Conv2DBackpropInput, order([1, 6, 7, 3]), (3, 3, 3, 4), (2, 2), padding="SAME"),
        conv(ops.Conv2DBackpropInput, [9, 8], (1, 2, 1, 4), (3, 2), padding="SAME"),
        conv(ops.Conv2DBackpropInput, order([1, 8, 5, 2]), (3, 2, 2, 4), (2, 1), padding="VALID"),
        conv(ops.Conv2DBackpropInput, order([1, 5, 3, 2]), (2, 3, 2, 4), (2, 1), **explicit(order)),
        conv(ops.DepthwiseConv2dNativeBackpropInput, order([1, 5, 8, 2]), (3, 3, 2, 2), (2, 2), padding="SAME"),
    ]


def pool(x, layout, order):
    window = {"ksize": order([1, 3, 3, 1]), "strides": order([1, 2, 3, 1]), "data_format": layout}
    return [
        ops.MaxPool(input=x, padding="SAME", **window),
        ops.MaxPool(input=x, **window, **explicit(order)),
        ops.MaxPoolV2(input=x, padding="VALID", **window),
        ops.AvgPool(value=x, padding="SAME", **window),
        ops.AvgPool(value=x, padding="VALID", **window),
    ]


def volumes(x, layout, order):
    steps = {"strides": order([1, 2, 1, 2, 1]), "padding": "SAME", "data_format": layout}
    return [
        ops.Conv3D(input=x, filter=weights(2, 3, 2, 2, 3), **steps),
        ops.Conv3DBackpropInputV2(
            input_sizes=order([1, 5, 4, 6, 1]), filter=weights(3, 2, 2, 1, 2), out_backprop=x, **steps
        ),
        [op(input=x, ksize=order([1, 2, 3, 2, 1]), **steps) for op in (ops.MaxPool3D, ops.AvgPool3D)],
        normalize_with(ops.FusedBatchNormV3, x, 2, data_format=layout, is_training=False)[0],
    ]


def normalize_with(op, x, channels, **attributes):
    scale, offset, mean = (weights(channels) for _ in range(3))
    return op(x=x, scale=scale, offset=offset, mean=mean, variance=weights(channels, low=0.5), **attributes)


def normalize(x, layout, _):
    return [
        ops.BiasAdd(value=x, bias=weights(4), data_format=layout),
        normalize_with(ops.FusedBatchNorm, x, 4, data_format=layout, is_training=False)[:3],
        normalize_with(ops.FusedBatchNormV2, x, 4, data_format=layout, epsilon=0.1)[:5],
        normalize_with(ops.FusedBatchNormV3, x, 4, data_format=layout, exponential_avg_factor=0.25)[:3],
    ]


def cases():
    yield from in_both_layouts("conv", convolve, (2, 7, 6, 4))
    yield from in_both_layouts("transposed", transpose_convolve, (1, 3, 4, 4))
    yield from in_both_layouts("pool", pool, (2, 7, 5, 3))
    yield from in_both_layouts("volumes", volumes, (1, 3, 4, 3, 2))
    yield from in_both_layouts("normalize", normalize, (2, 3, 2, 4))

    def open_sizes(x):
        shape = tf.shape(x) * [1, 2, 2, 1]
        return [
            tf.nn.conv2d(x, weights(3, 3, 2, 2), 2, "SAME"),
            tf.nn.avg_pool2d(x, 3, 2, "SAME"),
            tf.nn.atrous_conv2d(x, weights(2, 2, 2, 2), 2, "SAME"),
            tf.nn.conv2d_transpose(x, weights(3, 3, 2, 2), shape, 2),
        ]

    yield "open_sizes", graph_case(open_sizes, floats("n", "h", 4, 2), sizes=OPEN)
    yield (
        "any_rank",
        graph_case(
            lambda x: ops.Conv(input=x, filter=weights(2, 2, 4, 2), strides=[1, 2, 1, 1], padding="SAME"), IMAGE
        ),
    )
    yield (
        "halves",
        graph_case(
            lambda x: [
                tf.nn.conv2d(x, weights(3, 3, 4, 2, dtype=np.float16), 1, "SAME"),
                tf.nn.avg_pool2d(x, 2, 1, "SAME"),
                tf.nn.softmax(x),
                [normalize_with(ops.FusedBatchNormV3, x, 4, is_training=it).y for it in (False, True)],
            ],
            floats(1, 3, 3, 4, dtype=np.float16),
        ),
    )
    yield "fed_weights", graph_case(lambda x, w: tf.nn.conv1d(x, w, 2, "SAME"), floats(2, 7, 3), floats(3, 3, 2))
    yield (
        "stride_in_batch",
        graph_case(
            lambda x: tf.nn.conv2d(x, weights(1, 1, 4, 1), 1, "SAME", name="conv"),
            IMAGE,
            edit=lambda graph: set_stride(graph, 2),
            refusal="batch",
        ),
    )
    mirrored = {"paddings": [[0, 0], [1, 2], [2, 0], [0, 0]], "strides": [1, 2, 2, 1], "padding": "VALID"}
    yield (
        "pad_and_convolve",
        graph_case(
            lambda x: [
                ops.FusedPadConv2D(input=x, filter=weights(3, 3, 4, 2), mode="REFLECT", **mirrored),
                ops.FusedResizeAndPadConv2D(
                    input=x,
                    size=[5, 8],
                    filter=weights(3, 3, 4, 2),
                    mode="SYMMETRIC",
                    resize_align_corners=True,
                    **mirrored,
                ),
            ],
            floats(1, 7, 6, 4),  # TensorFlow's kernels give every image of a batch the result of the first.
        ),
    )
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    yield (
        "pool_places",
        graph_case(
            lambda x: [ops.MaxPoolWithArgmax(input=x, include_batch_in_index=it, **window) for it in (False, True)],
            IMAGE,
        ),
    )
    yield (
        "pool_channels",
        graph_case(
            lambda x: ops.MaxPool(input=x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
            floats(1, 2, 3, 6),
        ),
    )
    yield (
        "patches",
        graph_case(
            lambda x: [
                tf.image.extract_patches(x, [1, 2, 3, 1], [1, 3, 2, 1], [1, 2, 1, 1], "SAME"),
                tf.extract_volume_patches(x[..., None], [1, 2, 2, 2, 1], [1, 3, 2, 1, 1], "VALID"),
                ops.Dilation2D(
                    input=x, filter=weights(2, 3, 2), strides=[1, 2, 1, 1], rates=[1, 1, 2, 1], padding="SAME"
                ),
            ],
            floats(1, 5, 4, 2),
        ),
    )
    yield (
        "local_response",
        graph_case(
            lambda x: [ops.LRN(input=x), tf.nn.lrn(x, 2, 0.5, 0.3, 0.75), ops.BiasAddV1(value=x, bias=weights(9))],
            floats(1, 2, 2, 9),
        ),
    )

    yield (
        "transposed_dilated",
        graph_case(
            lambda x: tf.nn.conv2d_transpose(x, weights(3, 2, 2, 4), [2, 7, 6, 2], 1, dilations=2),
            IMAGE,
            oracle=lambda x: tf.nn.atrous_conv2d_transpose(x, weights(3, 2, 2, 4), [2, 7, 6, 2], 2, "SAME"),
        ),
    )
    yield (
        "global_norm",
        graph_case(
            lambda x: normalize_with(ops.FusedBatchNorm, x, 4, epsilon=0.25, is_training=False).y,
            IMAGE,
            edit=to_global_norm,
        ),
    )


def to_global_norm(graph):
    """TensorFlow no longer makes this operator, which early frozen graphs have."""
    node = next(node for node in graph.node if node.op == "FusedBatchNorm")
    node.op = "BatchNormWithGlobalNormalization"
    node.input[:] = [node.input[i] for i in (0, 3, 4, 2, 1)]
    node.ClearField("attr")
    node.attr["variance_epsilon"].f, node.attr["scale_after_normalization"].b = 0.25, True


def set_stride(graph, stride):
    next(node for node in graph.node if node.name == "conv").attr["strides"].list.i[0] = stride
