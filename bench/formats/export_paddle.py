"""Saves the named networks in both forms of Paddle's programs, with the weights that PyTorch's export left."""

import os
import subprocess
import sys

import numpy as np
import paddle

from bench.formats.suite import NETWORKS, PADDLE, PYTORCH, Network
from bench.oracle import Sample

SOURCES = {"resnet18": paddle.vision.models.resnet18, "mobilenetv3": paddle.vision.models.mobilenet_v3_large}
# Paddle reads it as it is imported, so the old form takes a process of its own.
NEW_FORM_FLAG = "FLAGS_enable_pir_api"


def build(network: Network) -> paddle.nn.Layer:
    """Both frameworks list these networks' weights in the same order. Paddle's matrices are transposed."""
    model, weights = SOURCES[network.name](), np.load(network.folder / "weights.npz")
    for parameter, weight in zip(model.state_dict().values(), weights.values(), strict=True):
        parameter.set_value(weight.T if weight.ndim == 2 else weight)
    model.eval()
    return model


def export(network: Network, format: str) -> None:
    model, inputs = build(network), [sample.inputs for sample in network.samples(PYTORCH)]
    samples = [Sample(given, {"output": model(paddle.to_tensor(given["x"])).numpy()}) for given in inputs]
    specification = paddle.static.InputSpec([None, *inputs[0]["x"].shape[1:]], "float32", "x")
    paddle.jit.save(model, str(network.file(format).with_suffix("")), input_spec=[specification])
    if format == "pir":
        network.save_samples(PADDLE, samples)


if __name__ == "__main__":
    is_old = os.environ.get(NEW_FORM_FLAG) == "0"
    if not is_old:
        subprocess.run(sys.orig_argv, env=os.environ | {NEW_FORM_FLAG: "0"}, check=True)
    for name in sys.argv[1:]:
        export(NETWORKS[name], "pdmodel" if is_old else "pir")
