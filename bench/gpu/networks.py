"""Networks with seeded weights, which need no download."""

from collections.abc import Callable

import torch
import torchvision
import transformers

from bench.networks import IMAGE_SHAPE, FirstOutput, calibrate

TEXT_LENGTH = 128
Example = tuple[torch.nn.Module, torch.Tensor]


def vision(name: str) -> Example:
    return calibrate(torchvision.models.get_model(name)), torch.randn(1, *IMAGE_SHAPE)


def vit() -> Example:
    return FirstOutput(transformers.ViTModel(transformers.ViTConfig())), torch.randn(1, *IMAGE_SHAPE)


def bert(layers: int, width: int) -> Example:
    config = transformers.BertConfig(num_hidden_layers=layers, hidden_size=width, intermediate_size=4 * width)
    return FirstOutput(transformers.BertModel(config)), torch.randint(1000, 20000, (1, TEXT_LENGTH))


NETWORKS: dict[str, Callable[[], Example]] = {
    "resnet18": lambda: vision("resnet18"),
    "resnet50": lambda: vision("resnet50"),
    "mobilenetv2": lambda: vision("mobilenet_v2"),
    "vit": vit,
    "minilm": lambda: bert(6, 384),
    "bert": lambda: bert(12, 768),
}


def make(name: str, dtype: str, device: str) -> Example:
    """The network, and an input at batch 1."""
    torch.manual_seed(0)
    network, x = NETWORKS[name]()
    element = getattr(torch, dtype)
    return network.eval().to(device, element), x.to(device, element if x.is_floating_point() else x.dtype)
