"""Layers that only the builder of neural networks writes, against their definitions in NumPy and PyTorch."""

import functools

import coremltools as ct
import numpy as np
import torch
from coremltools.models import datatypes
from coremltools.models.neural_network import NeuralNetworkBuilder, quantization_utils
from torch.nn import functional as f

from tests.formats.case import normal
from tests.formats.coreml.saving import save

X, Z, W = normal(0, 4, 4, 6), normal(1, 4, 4, 6), normal(2, 4)
STEPS = normal(3, 5, 2, 3)


def layer(kind, expected, inputs="x", **arguments):
    return kind, np.float32(expected), inputs.split(), arguments


def build(inputs, layers, is_exact):
    features = [(name, datatypes.Array(*x.shape)) for name, x in inputs.items()]
    outputs = [(f"y{i}", None if is_exact else datatypes.Array(*it[1].shape)) for i, it in enumerate(layers)]
    builder = NeuralNetworkBuilder(features, outputs, disable_rank5_shape_mapping=is_exact, use_float_arraytype=True)
    for (kind, _, names, arguments), (output, _) in zip(layers, outputs, strict=True):
        add = getattr(builder, f"add_{kind}")
        parameters = add.__code__.co_varnames[: add.__code__.co_argcount]
        ports = {"input_name": names[0], "input_names": names, "output_name": output, "output_names": [output]}
        add(name=output, **({key: value for key, value in ports.items() if key in parameters} | arguments))
    return builder.spec


def make(inputs, layers, folder, is_exact=False):
    model = ct.models.MLModel(build(inputs, layers, is_exact), skip_model_load=True)
    return save(model, folder, [(inputs, [it[1] for it in layers])])


def in_torch(function, *arguments, **options):
    return function(torch.from_numpy(X)[None], *arguments, **options)[0].numpy()


def pooling(kind, expected, **arguments):
    windows = {"height": 3, "width": 3, "stride_height": 2, "stride_width": 2, "padding_type": "VALID"}
    return layer("pooling", expected, layer_type=kind, **(windows | arguments))


CHANNELS = W[:, None, None]
CENTERED = X - X.mean((1, 2), keepdims=True)
OF_FIVE_AXES = [
    layer(
        "inner_product",
        normal(4, 3, 96) @ X.ravel() + W[:3],
        W=normal(4, 3, 96),
        b=W[:3],
        input_channels=96,
        output_channels=3,
        has_bias=True,
    ),
    layer("scale", X * CHANNELS + Z, W=W, b=Z, has_bias=True, shape_scale=[4], shape_bias=Z.shape),
    layer("bias", X + CHANNELS, b=W, shape_bias=[4]),
    layer("mvn", CENTERED / np.sqrt(X.var((1, 2), keepdims=True) + 0.1), across_channels=False, epsilon=0.1),
    layer("l2_normalize", X / np.sqrt((X * X).sum() + 1e-5)),
    layer("lrn", in_torch(f.local_response_norm, 3, 0.5, 0.75, 2), alpha=0.5, beta=0.75, local_size=3, k=2),
    layer("softmax", in_torch(f.softmax, 1)),
    layer("crop", X[:, 1:, 2:-1], left=2, right=1, top=1, bottom=0, offset=[0, 0]),
    layer("flatten", X.transpose(1, 2, 0).ravel(), mode=1),
    layer("reshape", X.reshape(2, 8, 6), target_shape=(1, 2, 8, 6), mode=0),
    layer("permute", X.transpose(2, 0, 1), dim=(0, 3, 1, 2)),
    layer("slice", X[:, :, 1:-1:2], axis="width", start_index=1, end_index=-1, stride=2),
    layer("reorganize_data", X.reshape(4, 2, 2, 3, 2).transpose(2, 4, 0, 1, 3).reshape(16, 2, 3), block_size=2),
    layer(
        "resize_bilinear",
        in_torch(f.interpolate, (5, 9), mode="bilinear", align_corners=True),
        target_height=5,
        target_width=9,
        mode="STRICT_ALIGN_ENDPOINTS_MODE",
    ),
    layer("reduce", X.mean((1, 2), keepdims=True), axis="HW", mode="avg"),
    layer("reduce", (X * X).sum(0, keepdims=True), axis="C", mode="sumsquare"),
    layer("reduce", X.argmax(2, keepdims=True), axis="W", mode="argmax"),
    layer("unary", np.abs(X * 2 + 1), mode="abs", scale=2, shift=1),
    layer("activation", 2 * np.tanh(0.5 * X), non_linearity="SCALED_TANH", params=[2, 0.5]),
    layer("activation", CHANNELS * np.log1p(np.exp(CHANNELS * X)), non_linearity="PARAMETRICSOFTPLUS", params=[W, W]),
    layer("elementwise", (X + Z) / 2, "x z", mode="AVE"),
    layer("elementwise", np.maximum(X, Z), "x z", mode="MAX"),
    layer("elementwise", np.minimum(X, Z), "x z", mode="MIN"),
    layer("elementwise", np.concatenate([X, Z]), "x z", mode="CONCAT"),
    layer("elementwise", (X * Z).sum(0, keepdims=True), "x z", mode="DOT"),
    layer("load_constant", Z, constant_value=Z, shape=Z.shape),
    pooling("MAX", in_torch(f.max_pool2d, 3, 2, ceil_mode=True), padding_type="INCLUDE_LAST_PIXEL"),
    pooling("MAX", f.max_pool2d(f.pad(torch.from_numpy(X), (0, 1, 0, 1), value=-99), 3, 2), padding_type="SAME"),
    pooling("L2", in_torch(f.lp_pool2d, 2, 3, 2)),
    pooling("AVERAGE", X.mean((1, 2), keepdims=True), is_global=True),
]

INDICES = np.float32([[3, 1], [0, 2]])
OF_ANY_RANK = [
    layer(
        "embedding_nd",
        normal(4, 3, 4).T[INDICES.astype(int).ravel()],
        "column",
        vocab_size=4,
        embedding_size=3,
        W=normal(4, 3, 4),
    ),
    layer("gather_nd", X[[3, 0], [1, 2]], "x indices"),
    layer("clamped_relu", np.minimum(np.where(X > 0, X, X * 0.1), 1), alpha=0.1, beta=1),
    layer("flatten_to_2d", X.reshape(16, 6), axis=2),
    layer("rank_preserving_reshape", X.reshape(4, 8, 3), output_shape=[0, -1, 3]),
    layer("reshape_like", INDICES.reshape(4, 1), "indices column"),
    layer("broadcast_to_like", np.broadcast_to(INDICES.reshape(4, 1), X.shape), "column x"),
    layer("broadcast_to_static", np.broadcast_to(INDICES, (3, 2, 2)), "indices", output_shape=(3, 2, 2)),
    layer("fill_like", np.full_like(X, 2), value=2),
    layer("fill_static", np.full((2, 3), 2), output_shape=(2, 3), value=2),
    layer("fill_dynamic", np.full((2, 3), 2), "sizes", value=2),
    layer("reshape_dynamic", np.arange(6).reshape(2, 3), "six sizes"),
    layer("get_shape", X.shape),
    layer("asinh", np.arcsinh(X)),
    layer("acosh", np.arccosh([2, 3]), "sizes"),
    layer("copy", X),
    layer(
        "layer_normalization",
        in_torch(f.layer_norm, (4, 6)) * Z[0] + Z[1],
        normalized_shape=(4, 6),
        gamma=Z[0],
        beta=Z[1],
    ),
    layer(
        "embedding",
        Z[0].T[[2, 3], :, None, None],
        "codes",
        W=Z[0],
        b=None,
        input_dim=6,
        output_channels=4,
        has_bias=False,
    ),
    layer("sequence_repeat", np.tile(np.reshape([2, 3], (1, 2, 1, 1, 1)), (3, 1, 1, 1, 1)), "step", nrep=3),
    layer("range_static", [1, 1.5, 2], start=1, end=2.5, step=0.5, input_names=[]),
    layer(
        "concat_nd",
        np.dstack([X, X]).reshape(4, 4, 2, 6).swapaxes(2, 3).reshape(4, 4, 12),
        "x x",
        axis=2,
        interleave=True,
    ),
]


def recurrent():
    """Core ML's GRU resets the state before it multiplies, unlike PyTorch's."""
    w, r, b = normal(0, 3, 4, 3), normal(1, 3, 4, 4) / 2, normal(2, 3, 4)
    simple, gated = [np.zeros((2, 4))], [np.zeros((2, 4))]
    for x in STEPS:
        simple.append(np.tanh(x @ w[0].T + simple[-1] @ r[0].T + b[0]))
        update, reset = (1 / (1 + np.exp(-(x @ w[i].T + gated[-1] @ r[i].T + b[i]))) for i in (0, 1))
        gated.append(update * gated[-1] + (1 - update) * np.tanh(x @ w[2].T + (reset * gated[-1]) @ r[2].T + b[2]))
    sizes = {"hidden_size": 4, "input_size": 3, "output_all": True}
    return [
        layer(
            "simple_rnn", np.array(simple[1:])[..., None, None], W_h=r[0], W_x=w[0], b=b[0], activation="TANH", **sizes
        ),
        layer("gru", np.array(gated[1:])[..., None, None], W_h=r, W_x=w, b=b, inner_activation="SIGMOID", **sizes),
    ]


def quantized(bits, mode, folder):
    """The oracle gets the weights that coremltools itself unpacks."""
    spec = quantization_utils._quantize_spec_weights(
        build({"x": X}, OF_FIVE_AXES[:1], False),
        bits,
        ct.models._QUANTIZATION_MODE_LINEAR_QUANTIZATION
        if mode == "linear"
        else ct.models._QUANTIZATION_MODE_LOOKUP_TABLE_LINEAR,
    )
    plain = type(spec)()
    plain.CopyFrom(spec)
    if bits < 16:
        quantization_utils._dequantize_nn_spec(plain.neuralNetwork)
    stored = plain.neuralNetwork.layers[0].innerProduct
    w, b = (
        np.frombuffer(it.float16Value, np.float16) if bits == 16 else np.array(it.floatValue)
        for it in (stored.weights, stored.bias)
    )
    return save(
        ct.models.MLModel(spec, skip_model_load=True),
        folder,
        [({"x": X}, [np.float32(w.reshape(3, -1) @ X.ravel() + b)])],
    )


def cases():
    yield "five_axes", functools.partial(make, {"x": X, "z": Z}, OF_FIVE_AXES)
    inputs = {
        "x": X,
        "indices": INDICES,
        "column": INDICES.reshape(4, 1),
        "sizes": np.float32([2, 3]),
        "six": np.arange(6, dtype=np.float32),
    }
    inputs |= {"codes": inputs["sizes"].reshape(2, 1, 1, 1), "step": inputs["sizes"].reshape(1, 2, 1, 1, 1)}
    yield "any_rank", functools.partial(make, inputs, OF_ANY_RANK, is_exact=True)
    yield "recurrent", functools.partial(make, {"x": STEPS[..., None, None]}, recurrent(), is_exact=True)
    for bits, mode in ((16, "linear"), (8, "linear"), (3, "linear"), (4, "linear_lut")):
        yield f"quantized-{mode}-{bits}", functools.partial(quantized, bits, mode)
