"""Which networks there are, and where their files are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.oracle import Sample
from bench.suite import CACHE

# The name of each format's file or folder, in a network's folder.
FILES = {
    "onnx": "model.onnx",
    "pt2": "model.pt2",
    "keras": "model.keras",
    "savedmodel": "saved_model",
    "tflite": "model.tflite",
    "pdmodel": "old/model.pdmodel",
    "pir": "new/model.json",
    "mxnet": "model-symbol.json",
}


def missing_shapes(file: Path) -> dict[str, tuple[int, ...]]:
    """Only MXNet's files do not have them."""
    return {"data": (1, 3, 224, 224)} if file.name == FILES["mxnet"] else {}


@dataclass(frozen=True)
class Framework:
    name: str  # bench/formats/export_NAME.py saves its networks
    environment: str
    formats: tuple[str, ...]


PYTORCH = Framework("pytorch", "bench-venv", ("onnx", "pt2"))
KERAS = Framework("keras", "tensorflow-venv", ("keras", "savedmodel", "tflite"))
PADDLE = Framework("paddle", "paddle-venv", ("pdmodel", "pir"))
MXNET = Framework("mxnet", "legacy-venv", ("onnx", "mxnet"))


@dataclass(frozen=True)
class Network:
    """It has one output. Its inputs go by position, since each format has its own names."""

    name: str
    # In the order in which they export it. Paddle takes PyTorch's weights, so that one network is compared.
    frameworks: tuple[Framework, ...]

    @property
    def folder(self) -> Path:
        return CACHE / "models" / "formats" / self.name

    def file(self, format: str) -> Path:
        return self.folder / FILES[format]

    def samples_file(self, framework: Framework) -> Path:
        """It is written last, and so marks the framework's export as whole."""
        return self.folder / f"{framework.name}.npz"

    def save_samples(self, framework: Framework, samples: list[Sample]) -> None:
        arrays: dict[str, Any] = {
            f"{i}.{name}": x for i, it in enumerate(samples) for name, x in {**it.inputs, **it.expected}.items()
        }
        np.savez(self.samples_file(framework), **arrays)

    def samples(self, framework: Framework) -> list[Sample]:
        """With that framework's outputs. The first two have the sizes that are timed; any others have other lengths."""
        tensors: dict[str, dict[str, np.ndarray]] = {}
        for key, array in np.load(self.samples_file(framework)).items():
            index, _, name = key.partition(".")
            tensors.setdefault(index, {})[name] = array
        return [Sample(expected={"output": each.pop("output")}, inputs=each) for each in tensors.values()]


NETWORKS = {
    network.name: network
    for network in (
        Network("resnet50", (PYTORCH,)),
        Network("efficientnet_b0", (PYTORCH,)),
        Network("vit", (PYTORCH,)),
        Network("distilbert", (PYTORCH,)),
        Network("gpt2", (PYTORCH,)),
        Network("resnet18", (PYTORCH, PADDLE)),
        Network("mobilenetv3", (PYTORCH, PADDLE)),
        Network("keras_mobilenetv3", (KERAS,)),
        Network("keras_efficientnet", (KERAS,)),
        Network("keras_densenet", (KERAS,)),
        Network("keras_bilstm", (KERAS,)),
        Network("mxnet_resnet50_v1", (MXNET,)),
        Network("mxnet_resnet18_v2", (MXNET,)),
        Network("mxnet_mobilenet1.0", (MXNET,)),
        Network("mxnet_mobilenetv2_1.0", (MXNET,)),
    )
}
