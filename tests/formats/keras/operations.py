"""keras.ops, TensorFlow's functions and Python's operators among the layers of a model."""

import numpy as np
import tensorflow as tf
from keras import ops
from tf_keras.src.engine.base_layer import TensorFlowOpLayer

from tests.formats.keras.saving import H5, NEW, OLD, OLD_KERAS, Input, case

INTEGERS = Input((3, 4), 9, "int32")


def applied(module, names, *arguments, **keywords):
    return [getattr(module, name)(*arguments, **keywords) for name in names.split()]


@case((3, 4), (4,), INTEGERS, flavours=[H5, *OLD])
def operators(k, layers, x, vector, ids):
    row = vector[:, None]
    outputs = [
        x + 3,
        2 - x,
        x * row,
        1 / x,
        -x,
        abs(x) ** 0.5,
        x // 0.7,
        x % -1.5,
        x * np.array([1, 2, 3, 4], "float32"),
    ]
    return [
        *outputs,
        (x > 0) & (x <= row),
        (x < 1) | ~(x >= row),
        (ids - 4) // 3,
        (ids - 4) % 3,
        ids / 2,
        layers.Dense(2)(x + 1),
    ]


@case((None, 4, 3))
def indexing(k, layers, x):
    return [x[:, 0], x[:, -1, 1:3], x[..., ::2], x[:, ::-1], x[:, None, -2:0:-2, ..., None], x[0], x[:, :100, :-1]]


@case((3, 4), (3, 4), INTEGERS, flavours=NEW)
def elementwise_ops(k, layers, x, y, ids):
    outputs = applied(ops, "abs absolute arctan ceil copy cos cosh erf exp expm1 floor isnan negative reciprocal", x)
    outputs += applied(ops, "round sign sin sinh square stop_gradient tan tanh ones_like zeros_like", x)
    outputs += applied(ops, "log log10 log1p log2 rsqrt sqrt", abs(x)) + applied(ops, "arccos arcsin", ops.tanh(x) / 2)
    outputs += applied(ops, "arctan2 divide maximum minimum logical_xor", x, y) + applied(
        ops, "equal not_equal", ids, 3
    )
    outputs += [ops.clip(x, -1, 0.5), ops.where(x > 0, y, 2), ops.cast(x, "int32"), ops.divide_no_nan(x, ops.floor(y))]
    return [
        *outputs,
        ids * 0.5,
        ids + x,
        ops.sqrt(ids),
        ops.convert_to_tensor(ids, "float32"),
        ops.zeros_like(x, "bool"),
    ]


@case((3, 4), (4, 2), flavours=NEW)
def reducing_ops(k, layers, x, y):
    outputs = applied(ops, "amax amin max min mean sum prod std var logsumexp argmax argmin", x, axis=-1)
    outputs += applied(ops, "sum mean argmax", x, keepdims=True) + applied(ops, "all any sum", x > 0, axis=(0, 2))
    return [*outputs, ops.cumsum(x, 1), ops.norm(x, axis=1), ops.matmul(x, y), ops.einsum("bij,bjk->bki", x, y)]


@case((None, 4), Input((2,), 4, "int32"), flavours=NEW)
def moving_ops(k, layers, x, ids):
    outputs = [
        ops.reshape(x, (-1, 2)),
        ops.expand_dims(x, -2),
        ops.squeeze(x[..., :1], 2),
        ops.transpose(x),
        ops.ravel(x),
    ]
    outputs += [ops.transpose(x, (0, 2, 1)), ops.swapaxes(x, 0, -1), ops.moveaxis(x, 2, 0), ops.concatenate([x, -x], 1)]
    outputs += [ops.stack([x, -x], -1), ops.tile(x, (2, 1)), ops.repeat(x, 2, 2), ops.flip(x, 1), ops.roll(x, 1, 2)]
    outputs += [
        ops.pad(x, ((0, 0), (1, 2), (0, 1)), constant_values=3),
        ops.pad(x, ((0, 0), (1, 2), (0, 1)), "reflect"),
    ]
    outputs += [*ops.split(x, 2, -1), *ops.split(x, [1, 3], 2), *ops.unstack(x, axis=2), ops.take(x, [2, 0], 2)]
    outputs += [ops.take_along_axis(x, ids[:, None], 2), ops.one_hot(ids, 4), ops.broadcast_to(x[0, 0], (3, 4))]
    return [*outputs, ops.slice(x, (1, 1, 0), (1, 2, 3))]


@case((4, 2, 4), flavours=[H5])
def network_ops(k, layers, x):
    outputs = applied(ops, "hard_sigmoid hard_silu hard_tanh log_sigmoid relu relu6 selu sigmoid silu softplus", x)
    outputs += applied(ops, "softsign sparse_plus sparse_sigmoid tanh_shrink gelu normalize", x)
    outputs += applied(ops, "celu elu hard_shrink leaky_relu soft_shrink squareplus", x, 0.7)
    outputs += applied(ops, "glu softmax log_softmax sparsemax", x, 1) + applied(
        ops, "depth_to_space space_to_depth", x, 2
    )
    return [*outputs, k.activations.relu(x, 0.1, 2), ops.gelu(x, False), ops.image.resize(x, (3, 5))]


@case((3, 4), (3, 4), flavours=OLD)
def elementwise_functions(k, layers, x, y):
    outputs = applied(
        tf.math, "abs atan ceil cos erf exp floor is_nan reciprocal round sign sin square tanh sigmoid", x
    )
    outputs += applied(tf.math, "log log1p rsqrt sqrt", abs(x)) + applied(
        tf, "identity stop_gradient ones_like zeros_like", x
    )
    outputs += applied(tf.math, "add divide maximum minimum squared_difference equal not_equal", x, y)
    outputs += applied(tf.nn, "relu relu6 elu selu gelu silu softplus softsign softmax log_softmax leaky_relu", x)
    outputs += [tf.clip_by_value(x, -1, 0.5), tf.where(x > 0, y, 2.0), tf.cast(x, tf.int32), tf.add_n([x, y, x])]
    return [
        *outputs,
        tf.nn.bias_add(x, [1.0, 2, 3, 4]),
        tf.nn.leaky_relu(x, 0.4),
        tf.nn.gelu(x, True),
        tf.nn.l2_normalize(x, 1),
    ]


@case((3, 4), flavours=OLD)
def reducing_functions(k, layers, x):
    outputs = applied(
        tf.math, "reduce_max reduce_min reduce_sum reduce_prod reduce_std reduce_variance argmax argmin", x, -1
    )
    outputs += applied(tf, "reduce_mean reduce_logsumexp", x, [1, 2], True) + applied(
        tf, "reduce_all reduce_any", x > 0, 1
    )
    outputs += [tf.cumsum(x, 1, exclusive=True, reverse=True), tf.norm(x, axis=1), tf.matmul(x, x, transpose_b=True)]
    return [*outputs, tf.argmax(x, output_type=tf.int32), k.backend.mean(x, axis=1), k.backend.sum(x, 1)]


@case((None, 4), (2, 4, 4), flavours=[OLD_KERAS])
def moving_functions(k, layers, x, image):
    shape = tf.shape(x)
    outputs = [
        tf.reshape(x, (shape[0], shape[1] * 2, -1)),
        tf.expand_dims(x, -2),
        tf.squeeze(x[:, :1], [1]),
        tf.transpose(x),
    ]
    outputs += [tf.transpose(x, [0, 2, 1]), tf.concat([x, -x], 1), tf.stack([x, -x], -1), tf.tile(x, [1, 2, 1])]
    outputs += [
        tf.repeat(x, 2, 2),
        tf.reverse(x, [1]),
        tf.roll(x, 1, 2),
        tf.pad(x, [[0, 0], [1, 2], [0, 1]], "REFLECT"),
    ]
    outputs += [*tf.split(x, 2, -1), *tf.split(x, [1, -1, 2], 2), *tf.unstack(x, axis=2), tf.gather(x, [2, 0], axis=2)]
    outputs += [tf.one_hot(tf.range(shape[1]), 4), tf.broadcast_to(x[:, :1], shape), tf.slice(x, [0, 1, 0], [-1, 2, 3])]
    return [*outputs, x[:, : shape[1] - 1], tf.image.resize(image, (3, 5)), tf.nn.depth_to_space(image, 2)]


@case((3, 4), (3, 4), flavours=OLD)
def graph_nodes_of_tensorflow_2_0(k, layers, x, y):
    def node(op, *inputs, **attributes):
        constants = {i: value for i, value in enumerate(inputs) if isinstance(value, np.ndarray)}
        definition = {"name": op, "op": op, "input": list("abcd"[: len(inputs)])}
        definition["attr"] = {"T": {"type": "DT_FLOAT"}} | attributes
        return TensorFlowOpLayer(definition, op, constants)(
            [value for i, value in enumerate(inputs) if i not in constants]
        )

    def ints(*values):
        return np.array(values, "int32")

    last, positive = np.array(-1, "int32"), abs(x)
    outputs = [
        node(op, x)
        for op in ["Abs", "Exp", "Identity", "Neg", "Relu", "Relu6", "Sigmoid", "Softplus", "Square", "Tanh"]
    ]
    outputs += [node(op, positive) for op in ("Log", "Rsqrt", "Sqrt")] + [node("Sub", np.array(2, "float32"), x)]
    outputs += [node(op, positive, y) for op in ["Add", "AddV2", "Maximum", "Minimum", "Mul", "Pow", "RealDiv"]]
    outputs += [node(op, x, ints(1, 2), keep_dims={"b": op == "Max"}) for op in ("Max", "Mean", "Sum")]
    outputs += [node("ConcatV2", x, y, last, N={"i": 2}), node("ExpandDims", x, last), node("Reshape", x, ints(-1, 2))]
    outputs += [node("Pad", x, ints([0, 0], [1, 2], [0, 1])), node("Transpose", x, ints(0, 2, 1))]
    masks = {"Index": {"type": "DT_INT32"}, "end_mask": {"i": 1}, "shrink_axis_mask": {"i": 2}}
    return [*outputs, node("StridedSlice", x, ints(0, 1, 1), ints(0, 2, 4), ints(1, 1, 2), **masks)]
