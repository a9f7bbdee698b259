"""Operators, attributes and files that Paddle 1 wrote, and simulated quantisation. Paddle 2 still runs them."""

import numpy as np
import paddle
from paddle.base.proto import framework_pb2

from tests.formats.paddle.detection import boxes
from tests.formats.paddle.saving import LEGACY, PROGRAM, case, floats, integers, old, tensor, weight


@case(only=LEGACY, x=floats((2, 3), 3, 4, 2))
def broadcasting_from_an_axis(x):
    return [
        old("elementwise_add", {"X": x, "Y": weight(3)}, axis=1),
        old("elementwise_mul", {"X": x, "Y": x[:, :, 0, 0]}, axis=0),
        old("elementwise_sub", {"X": weight(3, 4), "Y": x}, axis=1),
        old("elementwise_div", {"X": x, "Y": weight(4, 1)}, axis=2),
    ]


@case(only=LEGACY, x=floats((2, 3), 4, 3, 2), ids=integers(4, 1))
def first_versions(x, ids):
    shaped = ("Out", "XShape")
    return [
        old("mul", {"X": x, "Y": weight(6, 2)}, x_num_col_dims=2),
        old("matmul", {"X": x, "Y": x}, transpose_X=True, alpha=0.5),
        old("fc", {"Input": x, "W": weight(24, 3), "Bias": weight(3)}, activation_type="relu"),
        old("flatten2", {"X": x}, shaped, axis=2),
        old("reshape", {"X": x}, shape=[0, -1]),
        old("expand", {"X": x}, expand_times=[1, 1, 1, 2]),
        old("top_k", {"X": x}, {"Out": "float32", "Indices": "int64"}, k=1),
        old("lookup_table", {"W": weight(3, 2), "Ids": ids}, padding_idx=1),
        old("fill_constant_batch_size_like", {"Input": x}, shape=[2, -1], value=1.5, dtype=5, output_dim_idx=1),
        old("fill_zeros_like", {"X": x}),
        old("mean", {"X": x}),
        old("reverse", {"X": x}, axis=[1]),
        old("norm", {"X": x}, ("Out", "Norm"), axis=1, epsilon=0.1),
        old("dropout", {"X": x}, {"Out": "float32", "Mask": "uint8"}, dropout_prob=0.3, is_test=True),
        old("prelu", {"X": x, "Alpha": weight(1, 4, 3, 2)}, mode="element"),
        old("fill_any", {"X": x + 1}, value=2.5),
        old("share_data", {"X": x + 1}) * 2,
    ]


@case(only=LEGACY, x=floats(1, 4, (3, 5), 4))
def first_versions_on_images(x):
    resized = {"X": x[:, :1]}
    return [
        old("affine_channel", {"X": x, "Scale": weight(4), "Bias": weight(4)}, data_layout="NCHW"),
        old("lrn", {"X": x}, ("Out", "MidOut"), n=3, k=1.5, alpha=0.3, beta=0.6),
        old("pool2d", {"X": x}, pooling_type="max", ksize=[2, 2], global_pooling=True),
        old("shuffle_channel", {"X": x}, group=2),
        old("bilinear_interp", resized, scale=1.7, align_corners=False, align_mode=0),
        old("bilinear_interp", resized | {"OutSize": paddle.concat([tensor(4), tensor(6)])}),
        old("bicubic_interp", resized, out_h=4, out_w=3, align_corners=False, interp_method="bicubic"),
        old("linear_interp", {"X": x[0]}, out_w=5, interp_method="linear"),
        old("trilinear_interp", {"X": x[None]}, out_d=2, out_h=2, out_w=3, interp_method="trilinear"),
        old("nearest_interp", resized, scale=1.7, align_corners=False, interp_method="nearest"),
        old("nearest_interp", resized, out_h=5, out_w=7, interp_method="nearest"),
    ]


@case(only=LEGACY, corners=boxes(1, (9, 8)), scores=floats(1, 2, (9, 8), low=0, high=1))
def first_suppression(corners, scores):
    inputs, settings = {"BBoxes": corners, "Scores": scores}, {"nms_top_k": 9, "keep_top_k": 4}
    return [
        old("multiclass_nms", inputs, score_threshold=0.1, **settings),
        old("multiclass_nms", inputs, score_threshold=2.0, **settings),
        old("multiclass_nms2", inputs, {"Out": "float32", "Index": "int32"}, score_threshold=0.1, **settings),
    ]


@case(only=LEGACY, x=floats(3, 4))
def simulated_quantization(x):
    def linear(type, y, scale, **settings):
        return old(type, {"X": y, "Scale": scale, "ZeroPoint": paddle.zeros_like(scale)}, ("Y",), **settings)

    scale, scales, scaled = tensor(1.5, "float32"), weight(4, low=1, high=2), ("Out", "OutScale")
    codes = linear("quantize_linear", x, scales, quant_axis=1)
    return [
        codes,
        linear("dequantize_linear", codes, scales, quant_axis=1),
        linear("quantize_linear", x, scale, quant_axis=-1, bit_length=4, round_type=1),
        linear("quantize_linear", x, scale, quant_axis=-1, only_observer=True),
        old("fake_quantize_dequantize_abs_max", {"X": x}, scaled, bit_length=5),
        old("fake_channel_wise_quantize_dequantize_abs_max", {"X": x}, scaled, bit_length=4, quant_axis=1),
        old("fake_quantize_dequantize_moving_average_abs_max", {"X": x, "InScale": scale}, scaled, is_test=True),
        old("fake_quantize_moving_average_abs_max", {"X": x, "InScale": scale}, scaled, is_test=True),
        old("fake_quantize_range_abs_max", {"X": x, "InScale": scale}, scaled, is_test=True, bit_length=6),
        old("fake_dequantize_max_abs", {"X": codes, "Scale": scale}, max_range=100.0),
        old("fake_channel_wise_dequantize_max_abs", {"X": codes.T, "Scales": [scales]}, quant_bits=[8]),
        old("fake_channel_wise_dequantize_max_abs", {"X": codes, "Scales": [scales, scale]}, quant_bits=[8, 4]),
        old("moving_average_abs_max_scale", {"X": x}, scaled, is_test=True),
    ]


def with_one_file_of_weights(folder):
    (folder / PROGRAM).rename(folder / "__model__")
    (folder / "model.pdiparams").rename(folder / "__params__")
    return "."


def with_a_file_for_each_weight(folder):
    program = framework_pb2.ProgramDesc.FromString((folder / PROGRAM).read_bytes())
    names = sorted(it.name for it in program.blocks[0].vars if it.persistable and it.type.HasField("lod_tensor"))
    # The weights have one shape, so they take equal parts of the file.
    for name, part in zip(names, np.split(np.fromfile(folder / "model.pdiparams", "uint8"), len(names)), strict=True):
        part.tofile(folder / name)
    (folder / "model.pdiparams").unlink()
    (folder / PROGRAM).rename(folder / "__model__")
    return "__model__"


@case(only=LEGACY, move=with_one_file_of_weights, x=floats(2, 3))
def model_and_params(x):
    return [x @ weight(3, 2) + weight(2)]


@case(only=LEGACY, move=with_a_file_for_each_weight, x=floats(2, 3))
def a_file_for_each_weight(x):
    return [x @ weight(3, 3) @ weight(3, 3)]


def with_a_fused_relu(operation):
    operation.attrs.add(name="fuse_relu", type=framework_pb2.BOOLEAN, b=True)


@case(only=LEGACY, edit=with_a_fused_relu, x=floats(1, 1, 3, 3), refusal='the attribute "fuse_relu" is not supported')
def fused_by_the_optimizer(x):
    return [paddle.nn.functional.conv2d(x, weight(1, 1, 2, 2))]


def with_first_names(operation):
    """Paddle 2.6 has no kernel for these on a CPU, but only their names differ."""
    names = {name: name[:-1] for name in ("flatten2", "squeeze2", "transpose2", "unsqueeze2")}
    operation.type = (names | {"batch_norm": "sync_batch_norm"}).get(operation.type, operation.type)


@case(only=LEGACY, edit=with_first_names, x=floats(2, 3, 1, 2))
def first_names(x):
    normalized = paddle.nn.functional.batch_norm(x, weight(3), weight(3, low=0.5), weight(3), weight(3))
    return [normalized, old("flatten2", {"X": x}, ("Out", "XShape")), x.squeeze(2).transpose([2, 0, 1]).unsqueeze(1)]


def without_axes_of_one(operation):
    """Paddle 2.6 needs those to compute what pad2d and the first one_hot did, and to join whole sums."""
    attributes = {attribute.name: attribute for attribute in operation.attrs}
    if operation.type in ("squeeze2", "unsqueeze2"):
        operation.type = "assign"
        del operation.attrs[:]
    elif operation.type == "one_hot_v2":
        operation.type = "one_hot"
    elif operation.type == "pad3d":
        left, right, top, bottom, _, _ = attributes["paddings"].ints
        operation.type, attributes["paddings"].ints[:] = "pad2d", [top, bottom, left, right]
        attributes["data_format"].s = attributes["data_format"].s.replace("D", "")
        attributes["mode"].s = attributes["mode"].s.replace("replicate", "edge")
        attributes["value"].name = "pad_value"


@case(only=LEGACY, edit=without_axes_of_one, x=floats(1, 2, 3, 2), ids=integers(4, 1))
def first_ranks(x, ids):
    return [
        paddle.nn.functional.pad(x, [1, 0, 2, 1], "replicate"),
        paddle.nn.functional.pad(x, [1, 0, 0, 2], value=2.0, data_format="NHWC"),
        paddle.nn.functional.one_hot(ids.squeeze(1), 3),
        paddle.concat([x.sum().unsqueeze(0), x.flatten()]),
    ]


@case(only=not LEGACY, x=floats(2, 4, 3, 2))
def first_versions_in_paddle_3(x):
    ops = paddle._C_ops
    return [
        ops.affine_channel(x, weight(4), weight(4), "NCHW"),
        ops.shuffle_channel(x, 2),
        ops.norm(x, 1, 0.1, True)[0],
        ops.increment(tensor(1.5, "float32"), 2.0),
        ops.linear_v2(x, weight(2, 3), weight(3), False),
        ops.full_batch_size_like(x, [2, -1], paddle.float32, 1.5, 0, 1, paddle.CPUPlace()),
        ops.memcpy(x, 0),
        paddle.shape(ops.empty_like(x, paddle.float32, paddle.CPUPlace())),
        ops.fake_quantize_dequantize_abs_max(x, 5, 1)[0],
        ops.fake_channel_wise_quantize_dequantize_abs_max(x, 4, 0, 1)[0],
    ]
