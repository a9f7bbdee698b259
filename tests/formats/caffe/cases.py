"""Caffe 1.0 runs its own layers, and OpenCV's reader those of the forks."""

import functools
import os
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np

from tests.formats.case import Case, normal
from tests.formats.suites import CACHE

IMAGE = {"x": normal(0, 2, 4, 7, 9)}
PAIR = IMAGE | {"z": normal(1, 2, 4, 7, 9)}
STEPS = {"x": normal(0, 5, 2, 3), "goes_on": np.float32([[0, 0], [1, 1], [1, 0], [0, 1], [1, 1]])}
PARAMETERS = {"Deconvolution": "convolution", "LSTM": "recurrent", "RNN": "recurrent", "Normalize": "norm"}
PARAMETERS |= {"InnerProduct": "inner_product", "BatchNorm": "batch_norm", "PriorBox": "prior_box"}
PARAMETERS |= {"DetectionOutput": "detection_output", "ROIPooling": "roi_pooling"}


def layer(kind, settings="", bottoms="x", tops=None):
    """Its name is that of its last top, or for a layer that works in place its kind too."""
    tops = (tops or "y").split()
    name = f"{kind}_{tops[-1]}" if tops[-1] in bottoms.split() else tops[-1]
    ports = [f'bottom: "{it}"' for it in bottoms.split()] + [f'top: "{it}"' for it in tops]
    settings = settings and f"{PARAMETERS.get(kind, kind.lower())}_param {{ {settings} }}"
    return "\n  ".join(["layer {", f'name: "{name}"', f'type: "{kind}"', *ports, settings]) + "\n}\n"


def each(kind, *settings, bottoms="x"):
    return [layer(kind, it, bottoms, f"{kind}{i}") for i, it in enumerate(settings)]


def declare(inputs):
    shapes = {name: " ".join(f"dim: {size}" for size in x.shape) for name, x in inputs.items()}
    return "".join(layer("Input", f"shape {{ {shape} }}", "", name) for name, shape in shapes.items())


def finish(text, inputs, outputs):
    in_order = sorted(outputs, key=lambda name: text.rindex(f'top: "{name}"'))
    kinds = set(re.findall(r'type: "(\w+)"', text)) - {"Input"}
    return Case("model.prototxt", [(inputs, {name: outputs[name] for name in in_order})], list(kinds))


def in_caffe(inputs, layers, folder, layout="new"):
    text = (declare(inputs) if layout == "new" else "") + "".join(layers)
    (folder / "model.prototxt").write_text(text)
    np.savez(folder / "inputs.npz", **inputs)
    command = [CACHE / "caffe/bin/python", "-I", Path(__file__).with_name("run_caffe.py")]
    subprocess.run([*command, folder, layout], check=True, env=os.environ | {"GLOG_minloglevel": "2"})
    outputs = dict(np.load(folder / "outputs.npz"))
    for archive in folder.glob("*.npz"):
        archive.unlink()
    return finish(text, inputs, outputs)


def delimited(tag, content):
    assert len(content) < 128
    return tag + bytes([len(content)]) + content


def caffemodel(blobs):
    """Each layer has one short vector."""
    stored = b""
    for name, x in blobs.items():
        blob = delimited(b"\x2a", x.tobytes()) + delimited(b"\x3a", bytes([8, x.size]))
        stored += delimited(b"\xa2\x06", delimited(b"\x0a", name.encode()) + delimited(b"\x3a", blob))
    return stored


def in_opencv(inputs, layers, folder, blobs=None, adjust=lambda y: y):
    (folder / "model.prototxt").write_text(text := declare(inputs) + "".join(layers))
    (folder / "model.caffemodel").write_bytes(caffemodel(blobs or {"unused": normal(0, 1)}))
    net = cv2.dnn.readNetFromCaffe(str(folder / "model.prototxt"), str(folder / "model.caffemodel"))
    for name, x in inputs.items():
        net.setInput(x, name)
    names = net.getUnconnectedOutLayersNames()
    return finish(text, inputs, {name: adjust(net.forward(name)) for name in names})


OLD = """name: "old"
input: "x" input_dim: 2 input_dim: 4 input_dim: 7 input_dim: 9
layers { name: "c" type: CONVOLUTION bottom: "x" top: "c" blobs_lr: 1
  convolution_param { num_output: 3 kernel_size: 3 } }
layers { name: "r" type: RELU bottom: "c" top: "c" }
layers { name: "p" type: POOLING bottom: "c" top: "p" pooling_param { pool: MAX kernel_size: 2 stride: 2 } }
layers { name: "f" type: INNER_PRODUCT bottom: "p" top: "f" inner_product_param { num_output: 5 } }
layers { name: "t" type: RELU bottom: "f" top: "f" include { phase: TRAIN } }
layers { name: "y" type: SOFTMAX bottom: "f" top: "y" }
"""

IN_CAFFE = {
    "convolution": (
        IMAGE,
        each(
            "Convolution",
            "num_output: 6 kernel_size: 3 pad: 1 stride: 2 group: 2",
            "num_output: 3 kernel_h: 1 kernel_w: 3 pad_w: 2 stride_h: 2 stride_w: 1 bias_term: false",
            "num_output: 3 kernel_size: 2 kernel_size: 3 dilation: 2",
        ),
    ),
    "convolution_3d": ({"x": normal(0, 1, 2, 4, 5, 6)}, each("Convolution", "num_output: 3 kernel_size: 3 pad: 1")),
    "deconvolution": (
        IMAGE,
        each("Deconvolution", "num_output: 6 kernel_size: 4 pad: 1 stride: 2 group: 2", "num_output: 2 kernel_size: 3"),
    ),
    "pooling": (
        IMAGE,
        each(
            "Pooling",
            *(
                f"pool: {kind} {windows}"
                for kind in ("MAX", "AVE")
                for windows in (
                    "kernel_size: 2 stride: 2",
                    "kernel_size: 3 stride: 2 pad: 1",
                    "kernel_size: 2 stride: 2 pad: 1",
                    "kernel_h: 2 kernel_w: 3 stride: 3",
                    "kernel_size: 4 stride: 3 pad: 2",
                    "global_pooling: true",
                )
            ),
            "pool: MAX kernel_size: 1 stride: 5",
        ),
    ),
    "inner_product": (
        IMAGE,
        each("InnerProduct", "num_output: 3", "num_output: 2 axis: -1 transpose: true bias_term: false"),
    ),
    "in_place": (
        IMAGE,
        [
            layer("Convolution", "num_output: 4 kernel_size: 1", "x", "c"),
            layer("BatchNorm", "eps: 0.01", "c", "c"),
            layer("Scale", "bias_term: true", "c", "c"),
            layer("ReLU", "", "c", "c"),
            layer("Dropout", "dropout_ratio: 0.3", "c", "c"),
            layer("Eltwise", "", "c x"),
        ],
    ),
    "norms": (
        IMAGE,
        each("BatchNorm", "", "use_global_stats: false")
        + each("LRN", "local_size: 3 alpha: 0.5 k: 2", "local_size: 3 norm_region: WITHIN_CHANNEL beta: 0.6")
        + each("MVN", "", "across_channels: true", "normalize_variance: false")
        + each("Softmax", "", "axis: -1"),
    ),
    "scales": (
        IMAGE | {"z": normal(1, 4, 7)},
        each("Scale", "axis: 2 num_axes: -1", "num_axes: 0")
        + each("Bias", "", "axis: 0 num_axes: 2")
        + each("PReLU", "", "channel_shared: true")
        + [layer("Scale", "bias_term: true", "x z", "s"), layer("Bias", "", "x z", "b")],
    ),
    "activations": (
        IMAGE,
        [layer(kind, "", "x", kind) for kind in ("Sigmoid", "TanH", "AbsVal", "BNLL")]
        + each("ReLU", "negative_slope: 0.2")
        + each("ELU", "alpha: 0.5")
        + each("Threshold", "threshold: 0.3")
        + each("Power", "power: 2 scale: 0.5 shift: 1", "scale: -1")
        + each("Exp", "", "base: 2 scale: 0.5 shift: 1")
        + each("Log", "shift: 9", "base: 10 scale: 2 shift: 19"),
    ),
    "eltwise": (
        PAIR,
        each("Eltwise", "operation: PROD", "operation: MAX coeff: 2 coeff: 1", "coeff: 2 coeff: -1", bottoms="x z")
        + each("Concat", "", "axis: -1", "concat_dim: 0", bottoms="x z"),
    ),
    "reductions": (
        IMAGE,
        each("Reduction", "axis: 1", "operation: ASUM axis: 2", "operation: SUMSQ axis: -1 coeff: 2", "operation: MEAN")
        + each("ArgMax", "", "top_k: 2 out_max_val: true", "axis: 1 top_k: 2", "axis: -1 out_max_val: true"),
    ),
    "shapes": (
        IMAGE | {"small": normal(1, 2, 2, 3, 4), "order": np.float32([1, 0, 1])},
        each("Flatten", "", "axis: 0 end_axis: 2")
        + each("Reshape", "shape { dim: 0 dim: -1 dim: 3 }", "axis: 1 num_axes: 1 shape { dim: 2 dim: 2 }")
        + each("Crop", "offset: 1", "axis: 1 offset: 1 offset: 2 offset: 3", bottoms="x small")
        + each("Tile", "axis: 2 tiles: 2")
        + [
            layer("BatchReindex", "", "x order", "r"),
            layer("Slice", "", "x", "a b"),
            layer("Slice", "axis: 3 slice_point: 2 slice_point: 3", "x", "c d e"),
            layer("Split", "", "small", "f g"),
        ],
    ),
    "embed": ({"x": np.float32([[0, 4], [2, 2]])}, each("Embed", "num_output: 3 input_dim: 5")),
    "recurrent": (STEPS, [layer(kind, "num_output: 4", "x goes_on", kind) for kind in ("LSTM", "RNN")]),
}

PRIORS = "min_size: 10 max_size: 20 aspect_ratio: 2 variance: 0.1 variance: 0.1 variance: 0.2 variance: 0.2"
FEATURES = {"x": normal(0, 1, 4, 3, 4), "image": normal(1, 1, 3, 30, 48)}

IN_OPENCV = {
    "permute": (IMAGE, each("Permute", "order: 0 order: 2 order: 3 order: 1", "order: 2 order: 0 order: 1 order: 3")),
    "prior_box": (
        FEATURES,
        each(
            "PriorBox",
            f"{PRIORS} clip: false",
            f"{PRIORS} flip: false clip: true step: 8 offset: 0.25",
            "min_size: 8 min_size: 12 variance: 0.1 clip: false",
            bottoms="x image",
        ),
    ),
    "roi_pooling": (
        {"x": normal(0, 2, 3, 8, 9), "boxes": np.float32([[0, 1, 2, 13, 11], [1, 4, 0, 16, 7], [1, 6, 6, 6, 6]])},
        each("ROIPooling", "pooled_h: 2 pooled_w: 3 spatial_scale: 0.5", bottoms="x boxes"),
    ),
    "interp": (IMAGE, each("Interp", "height: 10 width: 12")),
    "forks": (
        IMAGE,
        [
            layer("ReLU6", "", "x", "relu6"),
            layer("Swish", "", "x", "swish"),
            layer("ShuffleChannel", "group: 2", "x", "shuffled").replace("shufflechannel_", "shuffle_channel_"),
        ],
    ),
}


def normalize(folder):
    layers = each("Normalize", "across_spatial: false channel_shared: false", "across_spatial: true")
    return in_opencv(IMAGE, layers, folder, {"Normalize0": normal(0, 4), "Normalize1": normal(1, 1)})


def detection(code, shares, folder):
    """The fork gives its rows by class and then by score, and OpenCV by score alone."""
    scores = np.random.default_rng(2).dirichlet([0.4] * 3, 48).astype(np.float32).reshape(1, -1)
    inputs = FEATURES | {"deltas": normal(3, 1, 48 * (4 if shares else 12)) / 2, "scores": scores}
    settings = f"num_classes: 3 share_location: {str(shares).lower()} background_label_id: 0 code_type: {code}"
    settings += f" clip: {int(code == 'CORNER')}"
    settings += " keep_top_k: 15 confidence_threshold: 0.2 nms_param { nms_threshold: 0.45 top_k: 20 }"
    layers = [
        layer("PriorBox", f"{PRIORS} clip: false", "x image", "p"),
        layer("DetectionOutput", settings, "deltas scores p"),
    ]
    return in_opencv(inputs, layers, folder, adjust=lambda y: y[:, :, np.lexsort((-y[0, 0, :, 2], y[0, 0, :, 1]))])


def proposal(folder):
    """OpenCV pads its result with rows of zeros, and keeps small boxes."""
    scores = np.random.default_rng(0).random((1, 8, 5, 6), np.float32)
    inputs = {"scores": scores, "deltas": normal(1, 1, 16, 5, 6) / 5, "image": np.float32([[80, 96, 1]])}
    settings = "feat_stride: 16 base_size: 16 min_size: 0 ratio: 1 ratio: 2 scale: 2 scale: 3"
    layers = [
        layer("Proposal", f"{settings} pre_nms_topn: 60 post_nms_topn: 12 nms_thresh: 0.5", "scores deltas image")
    ]
    return in_opencv(inputs, layers, folder)


def depthwise(kind, folder):
    """Forks have faster kernels for this convolution, under names of their own."""
    case = in_caffe(IMAGE, [layer("Convolution", "num_output: 4 kernel_size: 3 group: 4")], folder)
    (folder / case.model).write_text((folder / case.model).read_text().replace('"Convolution"', f'"{kind}"'))
    case.operators = [kind]
    return case


def by_definition(folder):
    """Neither oracle runs these layers of forks. Upsample is what Darknet's converters write, and Axpy is SENet's."""
    inputs = PAIR | {"a": normal(2, 2, 4, 1, 1)}
    layers = [
        layer("Upsample", "scale: 3", "x", "u"),
        layer("Clip", "min: -1 max: 0.5", "x", "c"),
        layer("Axpy", "", "a x z"),
    ]
    (folder / "model.prototxt").write_text(text := declare(inputs) + "".join(layers))
    x, z, a = inputs.values()
    return finish(text, inputs, {"u": x.repeat(3, 2).repeat(3, 3), "c": x.clip(-1, 0.5), "y": a * x + z})


def cases():
    for oracle, table in ((in_caffe, IN_CAFFE), (in_opencv, IN_OPENCV)):
        for name, (inputs, layers) in table.items():
            yield name, functools.partial(oracle, inputs, layers)
    yield "old_layers", functools.partial(in_caffe, IMAGE, [OLD], layout="old")
    for code, shares in (("CENTER_SIZE", True), ("CORNER", True), ("CENTER_SIZE", False)):
        yield f"detection-{code}-{shares}".lower(), functools.partial(detection, code, shares)
    for kind in ("ConvolutionDepthwise", "DepthwiseConvolution"):
        yield kind, functools.partial(depthwise, kind)
    for make in (normalize, proposal, by_definition):
        yield make.__name__, make
