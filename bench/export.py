"""Writes models of the suite into the cache, static and symbolic, with inputs. Needs the `export` dependency group."""

import argparse
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download

from bench import networks, suite
from bench.accuracy import Tensors
from bench.networks import IMAGE_SHAPE, calibrated, pretrained
from bench.oracle import LEAST_DISTANCE, sample_pair

TEXT_LENGTH = 128
CACHE_HALVES = [f"{layer}.{half}" for layer in range(12) for half in ("key", "value")]

Sampler = Callable[[np.random.Generator, int], Tensors]
Symbols = Callable[[str], dict[int, str]]  # the axes of an input that are left open


@dataclass(frozen=True)
class Recipe:
    source: Callable[[], torch.nn.Module | Path]  # a network, or an ONNX file with symbolic shapes
    sample: Sampler  # makes inputs for a batch size
    symbols: Symbols
    batch: int = 1
    outputs: tuple[str, ...] = ("output",)


def images(random: np.random.Generator, batch: int) -> Tensors:
    return {"x": random.standard_normal((batch, *IMAGE_SHAPE), dtype=np.float32)}


def sentences(random: np.random.Generator, batch: int, length: int = TEXT_LENGTH) -> Tensors:
    mask = np.ones((batch, length), np.int64)
    mask[:, -5:] = 0  # Some padding, so that the mask has an effect.
    return {"input_ids": random.integers(1000, 20000, mask.shape), "attention_mask": mask}


def typed_sentences(random: np.random.Generator, batch: int) -> Tensors:
    return {**sentences(random, batch), "token_type_ids": np.zeros((batch, TEXT_LENGTH), np.int64)}


def next_tokens(random: np.random.Generator, batch: int) -> Tensors:
    """One token for each of the batch, after TEXT_LENGTH others. With a larger batch there are as many tokens."""
    past = {f"past.{half}": random.standard_normal((batch, 12, TEXT_LENGTH, 64), np.float32) for half in CACHE_HALVES}
    tokens = random.integers(0, 50000, (batch, batch))
    return {"input_ids": tokens, "attention_mask": np.ones((batch, TEXT_LENGTH + batch), np.int64), **past}


def spectrograms(random: np.random.Generator, batch: int) -> Tensors:
    return {"x": random.standard_normal((batch, 80, 3000), dtype=np.float32) / 2}


def waveforms(random: np.random.Generator, batch: int) -> Tensors:
    return {"x": random.standard_normal((batch, 32000), dtype=np.float32)}


def any_batch(_name: str) -> dict[int, str]:
    return {0: "batch"}


def any_text(_name: str) -> dict[int, str]:
    return {0: "batch", 1: "length"}


def any_history(name: str) -> dict[int, str]:
    return {0: "batch"} | {"input_ids": {1: "length"}, "attention_mask": {1: "total"}}.get(name, {2: "past"})


def minilm() -> Path:
    """The file that people deploy. An older exporter wrote it, and spelled out the layer norms in small operators."""
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


RECIPES = {
    "resnet18": Recipe(lambda: pretrained("resnet18.a1_in1k"), images, any_batch),
    "resnet50": Recipe(lambda: pretrained("resnet50.a1_in1k"), images, any_batch),
    "mobilenetv2": Recipe(lambda: calibrated("mobilenetv2_100"), images, any_batch),
    "efficientnet_b0": Recipe(lambda: calibrated("efficientnet_b0"), images, any_batch),
    "vit": Recipe(networks.vit, images, any_batch),
    "minilm": Recipe(minilm, typed_sentences, any_text),
    "distilbert": Recipe(networks.distilbert, sentences, any_text),
    "gpt2_step": Recipe(
        networks.Gpt2Step, next_tokens, any_history, 1, ("logits", *(f"present.{half}" for half in CACHE_HALVES))
    ),
    "whisper_encoder": Recipe(networks.whisper_encoder, spectrograms, any_batch),
    "resnet50_batch8": Recipe(lambda: pretrained("resnet50.a1_in1k"), images, any_batch, 8),
    "distilbert_512": Recipe(networks.distilbert, partial(sentences, length=512), any_text),
    "densenet121": Recipe(lambda: calibrated("densenet121"), images, any_batch),
    "convnext_tiny": Recipe(lambda: calibrated("convnext_tiny", ls_init_value=0.5), images, any_batch),
    "swin_tiny": Recipe(lambda: calibrated("swin_tiny_patch4_window7_224"), images, any_batch),
    "regnety_016": Recipe(lambda: calibrated("regnety_016"), images, any_batch),
    "deeplabv3": Recipe(networks.deeplabv3, images, any_batch),
    "resnext50": Recipe(lambda: calibrated("resnext50_32x4d"), images, any_batch),
    "shufflenet_v2": Recipe(networks.shufflenet_v2, images, any_batch),
    "inception_v3": Recipe(lambda: calibrated("inception_v3"), images, any_batch),
    "unet": Recipe(networks.UNet, images, any_batch),
    "wav2vec2": Recipe(networks.wav2vec2, waveforms, any_batch),
    "mobilevit_s": Recipe(lambda: calibrated("mobilevit_s"), images, any_batch),
    "mixer_s16": Recipe(lambda: calibrated("mixer_s16_224", num_classes=0), images, any_batch),
    "llama": Recipe(networks.llama, sentences, any_text),
}


def write_network(network: torch.nn.Module, example: Tensors, recipe: Recipe, symbolic: bool, path: Path) -> None:
    arguments = tuple(map(torch.from_numpy, example.values()))
    symbols = [recipe.symbols(name) if symbolic else {} for name in example]
    shapes: Any = torch.export.ShapesCollection()
    for argument, axes in zip(arguments, symbols, strict=True):
        shapes[argument] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
    program = torch.onnx.export(
        network.eval(),
        arguments,
        input_names=list(example),
        output_names=recipe.outputs,
        dynamic_shapes=shapes.dynamic_shapes(network, arguments) if symbolic else None,
        opset_version=18,
        verbose=False,
    )
    inputs = zip(program.model.graph.inputs, symbols, strict=True)
    program.rename_axes({value.shape[axis]: symbol for value, axes in inputs for axis, symbol in axes.items()})
    program.save(path, external_data=False)


def export(name: str) -> None:
    recipe, model = RECIPES[name], suite.find(name)
    model.path.parent.mkdir(parents=True, exist_ok=True)
    model.inputs_path.unlink(missing_ok=True)
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    source, inputs = recipe.source(), recipe.sample(random, recipe.batch)
    if isinstance(source, Path):
        shutil.copyfile(source, model.path)
        shutil.copyfile(source, model.symbolic_path)
    else:
        write_network(source, inputs, recipe, False, model.path)
        # A batch of two, since torch.export takes a size of 1 for a constant.
        write_network(source, recipe.sample(random, 2), recipe, True, model.symbolic_path)

    distance = sample_pair(model.path, inputs).distance
    if not LEAST_DISTANCE <= distance < np.inf:
        raise SystemExit(f"error: {name}: the outputs for two inputs are {distance:.3g} tolerances apart")
    np.savez(model.inputs_path, allow_pickle=False, **inputs)
    print(f"{model.path}: the outputs for two inputs are {distance:.0f} tolerances apart", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=suite.NAMES, metavar="NAME")
    for name in parser.parse_args().names:
        export(name)


if __name__ == "__main__":
    main()
