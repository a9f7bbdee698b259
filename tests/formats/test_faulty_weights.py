"""Weights that do not suit their model are refused, and the error says whose they are."""

import re
import shutil

import pytest

import kiln
from tests.formats.case import Case
from tests.formats.replay import replay

PROGRAM = "model.mlpackage/Data/com.apple.CoreML/weights/weight.bin"
VARIABLE = "model/model.own.0.0.weight/out"


def remove(path):
    path.unlink()


def shorten(path):
    path.write_bytes(path.read_bytes()[:-8])


def lengthen(path):
    path.write_bytes(path.read_bytes() + bytes(8))


def replacing(old, new):
    def replace(path):
        content, count = re.subn(old.encode(), new.encode(), path.read_bytes(), count=1)
        assert count == 1
        path.write_bytes(content)

    return replace


FAULTS = [
    ("caffe", "in_place", "model.caffemodel", remove, '"c".*missing'),
    ("caffe", "in_place", "model.prototxt", replacing('name: "c"', 'name: "other"'), '"other".*missing'),
    ("caffe", "old_layers", "model.caffemodel", shorten, '"f".*truncated'),
    ("caffe", "old_layers", "model.prototxt", replacing("num_output: 5", "num_output: 6"), '"f".*180 elements'),
    ("caffe", "old_layers", "model.prototxt", replacing("num_output: 5", "num_output: 4"), '"f".*180 elements'),
    ("caffe2", "network", "init_net.pb", remove, '"y0".*"w0_1" is missing'),
    ("caffe2", "text", "init_net.pbtxt", replacing("floats: .*\n", ""), '"w0_1".*576 bytes.*572'),
    ("caffe2", "text", "init_net.pbtxt", replacing("floats:", "floats: 1 floats:"), '"w0_1".*576 bytes.*580'),
    ("coreml", "mlprogram-convolutions", PROGRAM, remove, 'operation ".*weight.*missing'),
    ("coreml", "mlprogram-convolutions", PROGRAM, shorten, 'operation ".*too soon'),
    (
        "coreml",
        "quantized-linear-16",
        "model.mlmodel",
        replacing("\x08`\x10\x03", "\x08`\x10\x04"),
        '"y0".*288 elements',
    ),
    (
        "coreml",
        "quantized-linear-16",
        "model.mlmodel",
        replacing("\x08`\x10\x03", "\x08`\x10\x02"),
        '"y0".*288 elements',
    ),
    ("darknet", "yolo_v3", "model.weights", remove, '"convolutional_0".*missing'),
    ("darknet", "yolo_v3", "model.weights", shorten, '"convolutional_4".*too short'),
    ("darknet", "yolo_v3", "model.weights", lengthen, 'too long.*"convolutional_4"'),
    ("mxnet", "network", "model-0012.params", remove, '"conv".*"conv_weight" is missing'),
    ("mxnet", "gluon_image", "model-0000.params", remove, '"net_conv0_weight" is missing'),
    ("mxnet", "network", "model-0012.params", lengthen, 'too long.*"norm_moving_var"'),
    (
        "mxnet",
        "network",
        "model-symbol.json",
        replacing('(?s)(FullyConnected.*?num_hidden": ")5', r"\g<1>6"),
        '"dense".*needs',
    ),
    ("oneflow", "network-pb", VARIABLE, remove, '"model.own.0.0.weight".*missing'),
    ("oneflow", "network-mlir", VARIABLE, shorten, '"model.own.0.0.weight".*too soon'),
    ("oneflow", "network-pb", VARIABLE, lengthen, '"model.own.0.0.weight".*too long'),
]


@pytest.mark.parametrize(("suite", "name", "file", "damage", "message"), FAULTS)
def test_the_error_names_the_layer(saved, tmp_path, suite, name, file, damage, message):
    folder = shutil.copytree(saved(suite) / name, tmp_path / name)
    damage(folder / file)
    with pytest.raises(kiln.Error, match=f"(?s){message}"):
        replay(folder)


@pytest.mark.parametrize(
    ("suite", "name", "file"),
    [
        ("caffe", "in_place", "model.caffemodel"),
        ("caffe2", "network", "init_net.pb"),
        ("darknet", "yolo_v3", "model.weights"),
        ("mxnet", "network", "model-0012.params"),
    ],
)
def test_weights_are_no_model_but_may_lie_elsewhere(saved, tmp_path, suite, name, file):
    folder = shutil.copytree(saved(suite) / name, tmp_path / name)
    with pytest.raises(kiln.Error, match=r"pass (the|its) "):
        kiln.read(folder / file)
    (tmp_path / "damaged").write_bytes((folder / file).read_bytes()[:-5])
    with pytest.raises(kiln.Error, match=r"truncated|too short|too soon"):
        kiln.read(folder / Case.load(folder).model, weights=tmp_path / "damaged")
    (folder / file).rename(tmp_path / "moved")
    case = Case.load(folder)
    case.options["weights"] = "../moved"
    case.save(folder)
    replay(folder, "reference")


def test_a_symbol_does_not_take_the_weights_of_another(saved, tmp_path):
    folder = shutil.copytree(saved("mxnet") / "network", tmp_path / "network")
    (folder / "model-0012.params").rename(folder / "other-0012.params")
    with pytest.raises(kiln.Error, match="is missing"):
        replay(folder)
