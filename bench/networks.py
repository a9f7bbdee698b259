"""The benchmark's networks, in PyTorch."""

from itertools import pairwise
from typing import Any

import timm
import torch
import torchvision
import transformers

IMAGE_SHAPE = (3, 224, 224)


class Gpt2Step(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache(config=self.model.config)
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(input_ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(half for layer in cache.layers for half in (layer.keys, layer.values))


class Gpt2(torch.nn.Module):
    """A whole prompt at once."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids, attention_mask=mask, use_cache=False).logits


class FirstOutput(torch.nn.Module):
    """A Transformers model as a function from tensors to one tensor."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(*inputs)[0]


def pretrained(name: str) -> torch.nn.Module:
    return timm.create_model(name, pretrained=True)


def calibrated(name: str, **options: Any) -> torch.nn.Module:
    return calibrate(timm.create_model(name, **options))


def calibrate(network: torch.nn.Module) -> torch.nn.Module:
    """Shows an untrained network's batch norms some data, which keeps the signal alive down to the last layer."""
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0  # The one batch below decides the statistics.
            norm.weight.data.uniform_(0.5, 1.0)
            norm.bias.data.uniform_(-0.1, 0.5)
    with torch.no_grad():
        network.train()(torch.randn(4, *IMAGE_SHAPE))
    return network


def vit() -> torch.nn.Module:
    return FirstOutput(transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224"))


def distilbert() -> torch.nn.Module:
    return FirstOutput(transformers.AutoModel.from_pretrained("distilbert/distilbert-base-uncased"))


def deeplabv3() -> torch.nn.Module:
    """Dilated convolutions, and bilinear resizing."""
    return calibrate(torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None))


def whisper_encoder() -> torch.nn.Module:
    return FirstOutput(transformers.AutoModel.from_pretrained("openai/whisper-tiny").encoder)


def shufflenet_v2() -> torch.nn.Module:
    """Splits, concats and shuffles of channels."""
    return calibrate(torchvision.models.shufflenet_v2_x1_0())


def wav2vec2() -> torch.nn.Module:
    """Strided and grouped convolutions along one axis, before four layers of the base model's twelve."""
    return FirstOutput(transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(num_hidden_layers=4)))


def llama() -> torch.nn.Module:
    """Rotary positions, shared keys and gated layers, in eight layers as wide as SmolLM2-135M's."""
    sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
    config = transformers.LlamaConfig(num_hidden_layers=8, use_cache=False, **sizes)
    return FirstOutput(transformers.LlamaModel(config))


class UNet(torch.nn.Module):
    """Transposed convolutions, group norms, and concats with earlier layers."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256)) -> None:
        super().__init__()
        self.down = torch.nn.ModuleList(self.block(*pair) for pair in pairwise((IMAGE_SHAPE[0], *widths)))
        shrinking = list(pairwise(reversed(widths)))
        self.widen = torch.nn.ModuleList(torch.nn.ConvTranspose2d(*pair, 4, 2, 1) for pair in shrinking)
        self.up = torch.nn.ModuleList(self.block(2 * width, width) for _, width in shrinking)
        self.head = torch.nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> torch.nn.Module:
        convolution = torch.nn.Conv2d(inputs, outputs, 3, padding=1)
        return torch.nn.Sequential(convolution, torch.nn.GroupNorm(8, outputs), torch.nn.SiLU())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        levels = [self.down[0](x)]
        for block in self.down[1:]:
            levels.append(block(torch.nn.functional.max_pool2d(levels[-1], 2)))
        x = levels.pop()
        for widen, block in zip(self.widen, self.up, strict=True):
            x = block(torch.cat([levels.pop(), widen(x)], 1))
        return self.head(x)
