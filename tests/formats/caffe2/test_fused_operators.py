"""Operators that Caffe2's optimiser writes for engines that its CPU build lacks, against the pair that they replace."""

import re
import shutil

from tests.formats.replay import replay


def test_conv_relu_is_conv_and_then_relu(saved, tmp_path):
    folder = shutil.copytree(saved("caffe2") / "text", tmp_path / "text")
    net = folder / "predict_net.pbtxt"
    text, removed = re.subn(r'op \{[^{}]*"Relu"\s*\}', "", net.read_text())
    assert removed == 1
    net.write_text(text.replace('"Conv"', '"ConvRelu"'))
    replay(folder)
