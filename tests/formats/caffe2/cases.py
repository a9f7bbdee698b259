"""What the Caffe2 of PyTorch 1.10 runs."""

import functools

import numpy as np
from caffe2.proto import caffe2_pb2
from caffe2.python import core, model_helper, workspace
from caffe2.python.models import resnet
from caffe2.python.predictor import mobile_exporter

from tests.formats.case import Case, normal

INPUTS = {
    "x": normal(0, 2, 4, 7, 6),
    "z": normal(1, 2, 4, 7, 6),
    "positive": abs(normal(2, 2, 4, 7, 6)) + 0.1,
    "line": normal(3, 2, 4, 9),
    "matrix": normal(4, 3, 4),
    "indices": np.int32([[2, 0], [1, 1]]),
    "boxes": np.float32([[0, 1, 2, 9, 11], [1, 4, 0, 10, 7]]),
}


def op(kind, *inputs, results=1, wanted=1, **arguments):
    """An input is a name, the shape of a seeded weight, or an array."""
    return kind, inputs, results, wanted, arguments


def filler(name, array):
    kind = {"float32": "GivenTensorFill", "int32": "GivenTensorIntFill", "int64": "GivenTensorInt64Fill"}
    return core.CreateOperator(kind[array.dtype.name], [], [name], shape=array.shape, values=array.ravel().tolist())


def make(operators, folder, suffix=".pb"):
    init, predict, inputs = caffe2_pb2.NetDef(name="init"), caffe2_pb2.NetDef(name="predict"), {}
    for i, (kind, given, results, wanted, arguments) in enumerate(operators):
        names = [it if isinstance(it, str) else f"w{i}_{j}" for j, it in enumerate(given)]
        for name, it in zip(names, given):  # noqa: B905 (Python 3.9)
            if not isinstance(it, str):
                init.op.append(filler(name, normal(len(init.op), *it) if isinstance(it, tuple) else it))
            elif it in INPUTS:
                inputs[it] = INPUTS[it]
        outputs = names[:1] if results == 0 else [f"y{i}" + "_" * j for j in range(results)]
        predict.op.append(core.CreateOperator(kind, names, outputs, **arguments))
        predict.external_output.extend(outputs[: wanted * (results > 0)])
    predict.external_input.extend([*inputs, *(each.output[0] for each in init.op)])
    init.op.extend(core.CreateOperator("ConstantFill", [], [name], shape=[1]) for name in list(inputs)[:1])
    for name, net in (("init_net", init), ("predict_net", predict)):
        (folder / (name + suffix)).write_bytes(net.SerializeToString() if suffix == ".pb" else str(net).encode())

    workspace.ResetWorkspace()
    workspace.RunNetOnce(init)
    for name, x in inputs.items():
        workspace.FeedBlob(name, x)
    workspace.RunNetOnce(predict)
    run = inputs, {name: workspace.FetchBlob(name) for name in predict.external_output}
    options = {"shapes": {name: x.shape for name, x in inputs.items()}}
    return Case("predict_net" + suffix, [run], [each.type for each in predict.op], options)


VARIANCE = np.float32([1, 2, 0.5, 3])
POOLS = [
    {"kernel": 2, "stride": 2},
    {"kernel": 3, "stride": 2, "pad": 1},
    {"kernels": [3, 2], "strides": [1, 2], "pads": [1, 0, 0, 1]},
    {"kernel": 2, "stride": 2, "legacy_pad": 3},
    {"kernel": 3, "stride": 2, "pad": 1, "legacy_pad": 3},
    {"kernel": 3, "stride": 2, "legacy_pad": 2},
    {"kernel": 2, "order": "NHWC"},
    {"global_pooling": 1},
]
UNARY = "Relu Sigmoid Tanh Exp Abs Negative Sqr Softplus Softsign Swish Copy Alias StopGradient NCHW2NHWC NHWC2NCHW"

NETS = {
    "network": [
        op("Conv", "x", (4, 4, 3, 3), (4,), kernel=3, pad=1, wanted=0),
        op("Relu", "y0", results=0),
        op("SpatialBN", "y0", (4,), (4,), (4,), VARIANCE, is_test=1, epsilon=0.01, wanted=0),
        op("MaxPool", "y2", kernel=3, stride=3, wanted=0),
        op("FC", "y3", (5, 16), (5,), wanted=0),
        op("Dropout", "y4", is_test=1, ratio=0.5, wanted=0),
        op("Softmax", "y5"),
    ],
    "convolutions": [
        op("Conv", "x", (6, 2, 3, 2), kernel_h=3, kernel_w=2, group=2, stride=2, pad_t=1, pad_l=0, pad_b=2, pad_r=1),
        op("Conv", "x", (3, 4, 3, 3), (3,), kernel=3, dilation=2, pad=2),
        op("Conv", "x", (3, 4, 2, 2), (3,), kernel=2, stride=2, legacy_pad=2),
        op("Conv", "x", (3, 2, 2, 6), (3,), kernel=2, order="NHWC"),
        op("Conv1D", "line", (3, 4, 3), (3,), kernels=[3], pads=[1, 0]),
        op("ConvTranspose", "x", (4, 3, 3, 3), (3,), kernel=3, stride=2, pad=1, adj=1),
        op("ConvTranspose", "x", (6, 2, 2, 3), (3,), kernel=2, stride=2, order="NHWC"),
    ],
    "pools": [op(kind, "x", **windows) for kind in ("MaxPool", "AveragePool") for windows in POOLS]
    + [op("AveragePool", "x", kernel=3, pad=1, count_include_pad=1)],
    "norms": [
        op("InstanceNorm", "x", (4,), (4,)),
        op("GroupNorm", "x", (4,), (4,), group=2, is_test=1),
        op("AffineChannel", "x", (6,), (6,), order="NHWC"),
        op("LRN", "x", size=3, alpha=0.5, beta=0.75, bias=2.0, results=2),
        op("LayerNorm", "x", axis=2, results=3),
        op("LayerNorm", "x", (6,), (6,), axis=3, elementwise_affine=1, results=3),
        op("Normalize", "x", axis=1),
        op("NormalizePlanarYUV", "x", (1, 4), VARIANCE[None]),
        op("Softmax", "x", axis=2),
    ],
    "images": [
        op("PRelu", "x", (4,)),
        op("PRelu", "x", (1,)),
        op("ChannelShuffle", "x", group=2, kernel=1),
        *(op("PadImage", "x", mode=mode, pads=[1, 2, 0, 3]) for mode in ("constant", "edge", "reflect")),
        op("ResizeNearest", "x", height_scale=2.0, width_scale=1.5),
        op("RoIAlign", "x", "boxes", spatial_scale=0.5, pooled_h=2, pooled_w=3, sampling_ratio=2),
        op("RoIAlign", "x", "boxes", spatial_scale=0.5, pooled_h=2, pooled_w=2, aligned=1),
    ],
    "elements": [
        *(op(kind, "x") for kind in UNARY.split()),
        *(op(kind, "positive") for kind in ("Log", "Sqrt")),
        *(op(kind, "x", "z", "positive") for kind in ("Sum", "Max", "Min", "Mean")),
        *(op(kind, "x", "positive") for kind in ("Add", "Sub", "Mul", "Div")),
        op("Add", "x", (4,), broadcast=1, axis=1),
        op("Mul", "x", (7, 6), broadcast=1),
        op("Pow", "positive", exponent=1.5),
        op("LeakyRelu", "x", alpha=0.2),
        op("Elu", "x", alpha=0.5),
        op("Clip", "x", min=-0.5, max=0.7),
        op("Scale", "x", scale=3.0),
        op("Cast", "x", to=2),
        op("ConstantFill", "x", value=2.0),
    ],
    "products": [
        op("FC", "x", (3, 6), (3,), axis=3),
        op("FCTransposed", "matrix", (4, 5), (5,)),
        op("MatMul", "matrix", (3, 2), trans_a=1),
        op("BatchMatMul", "x", "z", trans_b=1),
        op("ReduceSum", "x", axes=[1, 3]),
        op("ReduceMean", "x", axes=[2], keepdims=0),
    ],
    "shapes": [
        op("Concat", "x", "z", results=2),
        op("Concat", "x", "z", order="NHWC", results=2),
        op("Concat", "x", "z", axis=2, add_axis=1, results=2),
        op("Split", "x", results=2, wanted=2),
        op("Split", "x", axis=2, split=[3, 4], results=2, wanted=2),
        op("Reshape", "x", shape=[0, -1, 3], results=2),
        op("Reshape", "x", np.int64([-1, 6]), results=2),
        op("Transpose", "x"),
        op("Transpose", "x", axes=[0, 2, 1, 3]),
        op("Slice", "x", starts=[0, 1, 0, 0], ends=[-1, -2, -1, -1]),
        op("Flatten", "x", axis=2),
        op("ExpandDims", "matrix", dims=[0, 2]),
        op("Squeeze", (3, 1, 2), dims=[1]),
        op("Gather", "matrix", "indices"),
    ],
}


def exported(folder, with_shape=True):
    """Caffe2's own ResNet, through its own exporter."""
    workspace.ResetWorkspace()
    helper = model_helper.ModelHelper("net", arg_scope={"order": "NCHW", "use_cudnn": False})
    builder = resnet.ResNetBuilder(helper, "data", no_bias=True, is_test=True)
    builder.add_simple_block(4, 4)
    workspace.RunNetOnce(helper.param_init_net)
    for seed, name in enumerate(names := [*helper.params, *helper.GetComputedParams()]):
        workspace.FeedBlob(
            name,
            abs(normal(seed, *workspace.FetchBlob(name).shape)) / 4 + 0.01
            if "riv" in str(name)
            else normal(seed, *workspace.FetchBlob(name).shape),
        )
    workspace.FeedBlob("data", INPUTS["x"])
    workspace.RunNetOnce(helper.net)
    for name, net in zip(("init_net.pb", "predict_net.pb"), mobile_exporter.Export(workspace, helper.net, names)):  # noqa: B905
        (folder / name).write_bytes(net.SerializeToString())
    if not with_shape:
        return Case("predict_net.pb", [], refusal='input "data".*shape')
    run = {"data": INPUTS["x"]}, {str(builder.prev_blob): workspace.FetchBlob(builder.prev_blob)}
    return Case("predict_net.pb", [run], [each.type for each in net.op], {"shapes": {"data": INPUTS["x"].shape}})


def cases():
    yield "exported", exported
    yield "exported_without_shape", functools.partial(exported, with_shape=False)
    for name, operators in NETS.items():
        yield name, functools.partial(make, operators)
    yield "text", functools.partial(make, NETS["network"], suffix=".pbtxt")
