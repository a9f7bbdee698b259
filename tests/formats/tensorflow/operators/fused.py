"""Nodes that do the work of several: those that TensorFlow's optimiser makes, and recurrent cells."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case, weights

ops = tf.raw_ops
OPEN = [{"n": 1}, {"n": 2}]
IMAGE = floats(2, 7, 6, 4)


def fused(name, inputs, arguments, **attributes):
    """The nodes that the optimiser makes have no Python functions."""
    node = tf.compat.v1.NodeDef()
    for key, value in {"num_args": len(arguments), **attributes}.items():
        kind = {int: "i", float: "f", bytes: "s", bool: "b"}[type(value[0] if isinstance(value, list) else value)]
        getattr(node.attr[key].list, kind).extend(value) if isinstance(value, list) else setattr(
            node.attr[key], kind, value
        )
    node.attr["T"].type = tf.float32.as_datatype_enum
    if name == "_FusedConv2D":
        node.attr["num_host_args"].i = 0
        node.attr["TArgs"].list.type.extend([tf.float32.as_datatype_enum] * len(arguments))
    return inputs[0].graph.create_op(name, [*inputs, *arguments], name="fused", attrs=dict(node.attr)).outputs[0]


def fusions():
    steps = {"strides": [1, 2, 2, 1], "padding": b"SAME"}
    yield (
        "fused_conv",
        graph_case(
            lambda x: [
                fused(
                    "_FusedConv2D",
                    [x, weights(2, 2, 4, 3)],
                    [weights(3)],
                    fused_ops=[b"BiasAdd", b"LeakyRelu"],
                    leakyrelu_alpha=0.3,
                    **steps,
                ),
                fused(
                    "_FusedConv2D",
                    [x, weights(2, 2, 4, 3)],
                    [weights(3, low=0.5) for _ in range(4)],
                    fused_ops=[b"FusedBatchNorm", b"Relu6"],
                    epsilon=0.1,
                    **steps,
                ),
            ],
            IMAGE,
        ),
    )
    yield (
        "fused_depthwise",
        graph_case(
            lambda x: fused(
                "_FusedDepthwiseConv2dNative",
                [x, weights(2, 2, 4, 1)],
                [weights(4)],
                fused_ops=[b"BiasAdd", b"Relu"],
                **steps,
            ),
            IMAGE,
            oracle=lambda x: tf.nn.relu(
                tf.nn.depthwise_conv2d(x, weights(2, 2, 4, 1), steps["strides"], "SAME") + weights(4)
            ),
        ),
    )
    yield (
        "fused_matmul",
        graph_case(
            lambda x: [
                fused("_FusedMatMul", [x, weights(3, 5)], [weights(3)], fused_ops=[b"BiasAdd", it], transpose_b=True)
                for it in (b"Elu", b"Relu")
            ],
            floats(4, 5),
        ),
    )


def cells():
    def parameters():
        return {"w": weights(5, 8), "wci": weights(2), "wcf": weights(2), "wco": weights(2), "b": weights(8)}

    settings = {"cell_clip": 0.5, "use_peephole": True}
    state = [floats("n", 2)] * 2
    yield (
        "lstm_cell",
        graph_case(
            lambda x, c, h: [
                ops.LSTMBlockCell(x=x, cs_prev=c, h_prev=h, **parameters(), **it)
                for it in ({}, settings | {"forget_bias": 0.3})
            ],
            floats("n", 3),
            *state,
            sizes=OPEN,
        ),
    )
    yield (
        "lstm",
        graph_case(
            lambda x, c, h: [
                op(seq_len_max=4, x=x, cs_prev=c, h_prev=h, **parameters(), **it)
                for op, it in [(ops.BlockLSTM, settings), (ops.BlockLSTMV2, {})]
            ],
            floats(4, "n", 3),
            *state,
            sizes=OPEN,
        ),
    )
    yield (
        "lstm_cut_short",
        graph_case(
            lambda steps, x, c, h: ops.BlockLSTM(seq_len_max=steps, x=x, cs_prev=c, h_prev=h, **parameters()).h,
            np.int64(2),
            floats(4, "n", 3),
            *state,
            sizes=OPEN,
        ),
    )
    yield (
        "gru_cell",
        graph_case(
            lambda x, h: ops.GRUBlockCell(
                x=x, h_prev=h, w_ru=weights(5, 4), w_c=weights(5, 2), b_ru=weights(4), b_c=weights(2)
            ),
            floats(3, 3),
            floats(3, 2),
        ),
    )


def cases():
    for family in (fusions, cells):
        yield from family()
