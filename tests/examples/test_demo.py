import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench.oracle import load_oracle
from examples.demo import CLASSES

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_demo_prints_what_the_model_predicts(tmp_path):
    oracle = load_oracle(EXAMPLES / "fashion_mnist.onnx")
    expected = oracle(dict(np.load(EXAMPLES / "fashion_mnist.npz")))["probabilities"]

    output = subprocess.check_output([sys.executable, EXAMPLES / "demo.py"], cwd=tmp_path, text=True)

    labels, predictions, percentages = zip(*re.findall(r"^(.+?)  +(.+?)  +([\d.]+)%$", output, re.M), strict=True)
    assert labels == CLASSES
    assert list(predictions) == [CLASSES[best] for best in expected.argmax(axis=1)]
    assert list(map(float, percentages)) == pytest.approx(100 * expected.max(axis=1), abs=0.06)
    assert "9 of 10 right" in output
    assert re.search(r"Latency for one image: [\d.]+ ms", output)
