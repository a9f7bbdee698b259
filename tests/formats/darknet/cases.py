"""Darknet's own library runs its sections, and OpenCV's reader those that came with YOLO v4."""

import ctypes
import functools
import re
import struct

import cv2
import numpy as np

from tests.formats.case import Case, normal

LIBRARY = "/usr/lib/darknet/libdarknet.so"
RANDOM = np.random.default_rng


def unit(inputs, outputs, size=None, norm=False):
    """How many numbers of each kind a convolution, or without a size a connected layer, stores."""
    weights, statistics = [("any", inputs * outputs * (size or 1) ** 2)], [("any", 2 * outputs), ("variance", outputs)]
    statistics = statistics if norm else []
    return [("any", outputs), *(statistics + weights if size else weights + statistics)]


def save(folder, shape, sections, units, version):
    """A section is one line here, with its options after it."""
    sizes = f"inputs={shape[1]} time_steps=1" if len(shape) == 2 else "channels={1} height={2} width={3}".format(*shape)
    text = "\n\n".join("\n".join(section.split()) for section in [f"[net] batch=1 subdivisions=1 {sizes}", *sections])
    (folder / "model.cfg").write_text(text + "\n")
    random, stored = RANDOM(0), struct.pack("<3iq" if version == 2 else "<4i", 0, version, 0, 9)
    for kind, count in (part for each in units for part in each):
        stored += np.float32(random.normal(0, 0.4, count) if kind == "any" else random.uniform(1, 2, count)).tobytes()
    (folder / "model.weights").write_bytes(stored)
    kinds = re.findall(r"\[(\w+)]", text)[1:]
    return f"{kinds[-1]}_{len(kinds) - 1}", kinds


def in_darknet(shape, sections, units, result, folder, version=2):
    """It takes one image, or one step, at a time, and a recurrent section keeps its state between them.

    It ignores the stride of a convolution of size 1, which later versions put right, so no case has one.
    """
    name, kinds = save(folder, shape, sections, units, version)
    darknet, floats = ctypes.CDLL(LIBRARY), ctypes.POINTER(ctypes.c_float)
    darknet.load_network.restype, darknet.network_predict.restype = ctypes.c_void_p, floats
    net = ctypes.c_void_p(darknet.load_network(bytes(folder / "model.cfg"), bytes(folder / "model.weights"), 0))
    x = normal(1, *shape)
    y = [
        np.ctypeslib.as_array(darknet.network_predict(net, it.ctypes.data_as(floats)), result).copy() for it in x.copy()
    ]
    return Case("model.cfg", [({"input": x}, {name: np.stack(y)})], kinds)


def in_opencv(shape, sections, units, folder, decode=None):
    name, kinds = save(folder, shape, sections, units, 2)
    net = cv2.dnn.readNetFromDarknet(str(folder / "model.cfg"), str(folder / "model.weights"))
    net.setInput(x := normal(1, *shape))
    y = net.forward()
    return Case("model.cfg", [({"input": x}, {name: decode(y) if decode else y})], kinds)


def conv(filters, size=1, activation="linear", more=""):
    return f"[convolutional] filters={filters} size={size} pad=1 activation={activation} {more}"


def yolo_fields(rows):
    """OpenCV gives boxes, from which the fields of the one anchor of 4x6 on a grid of 8x10 follow."""
    x, y, width, height, score, chance = rows.reshape(8, 10, 6).transpose(2, 0, 1)
    fields = [x * 10 - np.arange(10), y * 8 - np.arange(8)[:, None], np.log(width * 10 / 4), np.log(height * 8 / 6)]
    return np.float32([[*fields, score, chance / score]])


IMAGE, STEPS, NORM = (2, 4, 8, 10), (5, 3), "batch_normalize=1"
ANCHORS = "anchors=1,2,3,4,5,6 num=3 classes=2 jitter=.3"
ACTIVATIONS = ["logistic", "loggy", "relu", "relie", "ramp", "elu", "tanh", "hardtan", "lhtan", "plse", "leaky"]

IN_DARKNET = {
    "convolutional": (
        IMAGE,
        [conv(6, 3, "leaky", f"{NORM} stride=2"), conv(4, 3, "relu", "groups=2"), "[conv] filters=3 size=2 padding=1"],
        [unit(4, 6, 3, True), unit(3, 4, 3), unit(4, 3, 2)],
        (3, 5, 6),
    ),
    "classifier": (
        IMAGE,
        [
            "[crop] crop_height=6 crop_width=7",
            "[maxpool] size=2 stride=2",
            f"[connected] output=6 activation=leaky {NORM}",
            "[dropout] probability=.5",
            "[connected] output=6 activation=linear",
            "[softmax] groups=2 temperature=2",
        ],
        [unit(48, 6, None, True), unit(6, 6)],
        (6,),
    ),
    "pools": (
        IMAGE,
        ["[maxpool] size=2 stride=1", "[maxpool] size=5 stride=1", "[maxpool] size=3 stride=2"],
        [],
        (4, 4, 5),
    ),
    "average": (IMAGE, ["[activation] activation=leaky", "[avgpool]"], [], (4, 1, 1)),
    "shortcuts": (
        IMAGE,
        [conv(4), conv(4), "[shortcut] from=-2 activation=leaky", conv(6, 3, more="stride=2"), "[shortcut] from=0"],
        [unit(4, 4, 1), unit(4, 4, 1), unit(4, 6, 3)],
        (6, 4, 5),
    ),
    "yolo_v2": (
        IMAGE,
        [
            conv(4),
            conv(3, 3, more="stride=2"),
            "[route] layers=-2",
            "[reorg] stride=2",
            "[route] layers=-1,1",
            conv(21),
            f"[region] {ANCHORS} coords=4 softmax=1 bias_match=1",
        ],
        [unit(4, 4, 1), unit(4, 3, 3), unit(19, 21, 1)],
        (21, 4, 5),
    ),
    "yolo_v3": (
        IMAGE,
        [
            conv(3),
            "[maxpool] size=2 stride=2",
            "[upsample] stride=2",
            "[route] layers=-1,0",
            conv(14),
            f"[yolo] mask=0,2 {ANCHORS}",
        ],
        [unit(4, 3, 1), unit(6, 14, 1)],
        (14, 8, 10),
    ),
    "activations": (
        (1, 4, 2, 3),
        [conv(4)]
        + [
            section
            for kind in ACTIVATIONS
            for section in ("[route] layers=0", "[upsample] stride=1 scale=4", conv(2, 1, kind))
        ]
        + [f"[route] layers={','.join(str(3 * i + 3) for i in range(len(ACTIVATIONS)))}"],
        [unit(4, 4, 1)] + [unit(4, 2, 1)] * len(ACTIVATIONS),
        (2 * len(ACTIVATIONS), 2, 3),
    ),
    "rnn": (
        STEPS,
        [f"[rnn] output=4 hidden=4 activation=leaky {NORM}"],
        [unit(3, 4, None, True), unit(4, 4, None, True), unit(4, 4, None, True)],
        (4,),
    ),
    "gru": (STEPS, ["[gru] output=4"], [unit(4, 4)] * 3 + [unit(3, 4)] * 3, (4,)),
    "lstm": (STEPS, ["[lstm] output=4"], [unit(4, 4)] * 4 + [unit(3, 4)] * 4, (4,)),
    "crnn": (
        (3, 2, 4, 4),  # Darknet mixes up its width and its height
        [conv(2, 3), "[crnn] output_filters=3 hidden_filters=2 activation=tanh"],
        [unit(2, 2, 3)] * 3 + [unit(2, 3, 3)],
        (3, 4, 4),
    ),
}

IN_OPENCV = {
    "route_groups": (
        IMAGE,
        [conv(6, 3, "mish", NORM), "[route] layers=-1 groups=2 group_id=1", conv(4, 1, "swish"), "[route] layers=-1,0"],
        [unit(4, 6, 3, True), unit(3, 4, 1)],
    ),
    "attention": (
        (1, 4, 8, 10),
        [
            conv(4),
            "[avgpool]",
            conv(4, 1, "logistic"),
            "[scale_channels] from=0",
            conv(4, 1, "logistic"),
            "[sam] from=-2",
        ],
        [unit(4, 4, 1)] * 3,
    ),
}


def cases():
    for oracle, table in ((in_darknet, IN_DARKNET), (in_opencv, IN_OPENCV)):
        for name, arguments in table.items():
            yield name, functools.partial(oracle, *arguments)
    yield "old_header", functools.partial(in_darknet, *IN_DARKNET["convolutional"], version=1)
    yield "no_header", functools.partial(in_darknet, *IN_DARKNET["classifier"], version=1063675494)
    head = [conv(6), "[yolo] mask=0 anchors=4,6 num=1 classes=1 scale_x_y=1.2 thresh=0 nms_threshold=0 iou_loss=ciou"]
    yield "yolo_v4", functools.partial(in_opencv, (1, 4, 8, 10), head, [unit(4, 6, 1)], decode=yolo_fields)
