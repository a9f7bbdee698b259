"""The target that the tests of GPUs run on. With PoCL, that is the CPU."""

import json
import os
import subprocess
import sys

GPU = os.environ.get("KILN_TEST_GPU", "opencl")


def command(*words, **environment):
    """The package's command, since a bundle has no other."""
    words = [sys.executable, "-m", "kiln", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)


def kernels_of(model, folder):
    model.save(folder / "model.kiln")
    return json.loads(command("inspect", folder / "model.kiln", "--json").stdout)["variants"][0]["kernels"]


def strategies_of(model, folder):
    return [kernel["strategy"] for kernel in kernels_of(model, folder)]
