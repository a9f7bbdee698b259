"""Kiln and the frameworks each bring a protobuf of their own, and must work in one process in either order."""

import os
import subprocess
from pathlib import Path

import pytest

import kiln
from tests.formats.suites import SUITES, unpack

READ = "import kiln, sys; [kiln.read(path) for path in sys.argv[1:]]"
USES = {
    "tensorflow": "import tensorflow as tf; assert tf.function(lambda x: x + 1)(tf.constant(1)) == 2",
    "pytorch": "import onnx, torch; onnx.checker.check_tensor(onnx.numpy_helper.from_array(torch.ones(1).numpy()))",
}


@pytest.mark.parametrize("suite", USES)
@pytest.mark.parametrize("kiln_first", [False, True])
def test_models_are_read_beside_a_framework(tmp_path, suite, kiln_first):
    cases = unpack("tensorflow-graphs", tmp_path)
    program = "\n".join([READ] * kiln_first + [USES[suite], READ])
    command = [SUITES[suite].python, "-c", program, cases / "text" / "graph", cases / "saved_state" / "model"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(Path(kiln.__file__).parent.parent)})
