"""Runs the tests that need PyTorch in Kiln's process. Its environment has no pytest, so they use unittest."""

import os
import subprocess
from pathlib import Path

import pytest

import kiln
from tests.formats.suites import SUITES


@pytest.mark.parametrize("module", ["torch_fronts", "torch_networks", "torch_training"])
def test_with_pytorch(module):
    path = os.pathsep.join(map(str, [Path(kiln.__file__).parent.parent, Path(__file__).parents[2]]))
    command = [SUITES["pytorch"].python, "-m", "unittest", f"tests.full.{module}"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)
