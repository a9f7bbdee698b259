"""Saves the named networks as .pt2 and as ONNX."""

import sys
from collections.abc import Callable

import numpy as np
import torch
import torchvision

from bench import networks
from bench.accuracy import Tensors
from bench.export import TEXT_LENGTH, images, sentences
from bench.formats.suite import NETWORKS, PYTORCH, Network
from bench.oracle import Sample

SOURCES: dict[str, Callable[[], torch.nn.Module]] = {
    "resnet50": lambda: networks.pretrained("resnet50.a1_in1k"),
    "efficientnet_b0": lambda: networks.calibrated("efficientnet_b0"),
    "vit": networks.vit,
    "distilbert": networks.distilbert,
    "gpt2": networks.Gpt2,
    "resnet18": lambda: networks.pretrained("resnet18.a1_in1k"),
    "mobilenetv3": lambda: networks.calibrate(torchvision.models.mobilenet_v3_large()),
}
TEXT_NETWORKS = ("distilbert", "gpt2")
TEXT_LENGTHS = (TEXT_LENGTH, TEXT_LENGTH, 7, 301)
LONGEST_TEXT = 512


def export(network: Network) -> None:
    torch.manual_seed(0)
    random, module, is_text = np.random.default_rng(0), SOURCES[network.name]().eval(), network.name in TEXT_NETWORKS
    inputs = [sentences(random, 1, length) for length in TEXT_LENGTHS] if is_text else [images(random, 1) for _ in "ab"]

    def arguments(given: Tensors) -> tuple[torch.Tensor, ...]:
        return tuple(map(torch.from_numpy, given.values()))

    example, shapes = arguments(inputs[0]), torch.export.ShapesCollection()
    for argument in example if is_text else ():
        shapes[argument] = {1: torch.export.Dim("length", max=LONGEST_TEXT)}
    program = torch.export.export(module, example, dynamic_shapes=shapes.dynamic_shapes(module, example))
    torch.export.save(program, network.file("pt2"))
    torch.onnx.export(program, opset_version=18, verbose=False).save(network.file("onnx"), external_data=False)
    if len(network.frameworks) > 1:
        weights = {name: weight.numpy() for name, weight in module.state_dict().items() if weight.ndim > 0}
        np.savez(network.folder / "weights.npz", allow_pickle=False, **weights)
    with torch.no_grad():
        network.save_samples(PYTORCH, [Sample(it, {"output": module(*arguments(it)).numpy()}) for it in inputs])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        export(NETWORKS[name])
