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


@case(only=LEGACY, rewrite=with_one_file_of_weights, x=floats(2, 3))
def model_and_params(x):
    return [x @ weight(3, 2) + weight(2)]


@case(only=LEGACY, rewrite=with_a_file_for_each_weight, x=floats(2, 3))
def a_file_for_each_weight(x):
    return [x @ weight(3, 3) @ weight(3, 3)]


@case(only=LEGACY, x=floats(2, 3))
def scalars_of_one_element(x):
    """Before 2.5 a whole sum had the shape [1], so a model could join it as it is."""
    total = x.sum()
    total.desc.set_shape([1])
    return [paddle.expand(total, [2]) + x[:, 0]]


def with_a_fused_relu(folder):
    program = framework_pb2.ProgramDesc.FromString((folder / PROGRAM).read_bytes())
    program.blocks[0].ops[1].attrs.add(name="fuse_relu", type=framework_pb2.BOOLEAN, b=True)
    (folder / PROGRAM).write_bytes(program.SerializeToString())
    return PROGRAM


@case(
    only=LEGACY, rewrite=with_a_fused_relu, x=floats(1, 1, 3, 3), refusal='the attribute "fuse_relu" is not supported'
)
def fused_by_the_optimizer(x):
    return [paddle.nn.functional.conv2d(x, weight(1, 1, 2, 2))]


def as_pad2d(folder):
    """Paddle 2.6 has no kernel for it, so the oracle is a pad3d of an image with a depth of one."""
    program = framework_pb2.ProgramDesc.FromString((folder / PROGRAM).read_bytes())
    for operation in program.blocks[0].ops:
        attributes = {attribute.name: attribute for attribute in operation.attrs}
        if operation.type in ("squeeze2", "unsqueeze2"):
            operation.type = "assign"
            del operation.attrs[:]
        elif operation.type == "pad3d":
            left, right, top, bottom, _, _ = attributes["paddings"].ints
            operation.type, attributes["paddings"].ints[:] = "pad2d", [top, bottom, left, right]
            attributes["data_format"].s = attributes["data_format"].s.replace("D", "")
            attributes["mode"].s = attributes["mode"].s.replace("replicate", "edge")
            attributes["value"].name = "pad_value"
    (folder / PROGRAM).write_bytes(program.SerializeToString())
    return PROGRAM


@case(only=LEGACY, rewrite=as_pad2d, x=floats(1, 2, 3, 2))
def padding_in_two_dimensions(x):
    pad = paddle.nn.functional.pad
    return [pad(x, [1, 0, 2, 1], "replicate"), pad(x, [1, 0, 0, 2], value=2.0, data_format="NHWC")]
