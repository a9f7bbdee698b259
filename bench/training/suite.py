"""The networks that are trained, and their batches. All are in training mode, with AdamW."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.accuracy import Tensors
from bench.suite import CACHE

FOLDER = CACHE / "training"
RATE = 1e-4


def images(random: np.random.Generator, shape: tuple[int, ...], classes: int) -> Tensors:
    return {"x": random.standard_normal(shape, dtype=np.float32), "label": random.integers(0, classes, shape[0])}


def sentences(random: np.random.Generator) -> Tensors:
    mask = np.ones((8, 128), np.int64)
    mask[:, -5:] = 0
    return {
        "input_ids": random.integers(1000, 20000, mask.shape),
        "attention_mask": mask,
        "label": random.integers(0, 2, len(mask)),
    }


BATCHES: dict[str, Callable[[np.random.Generator], Tensors]] = {
    "cnn": lambda random: images(random, (128, 1, 28, 28), 10),
    "resnet18": lambda random: images(random, (16, 3, 224, 224), 1000),
    "minilm": sentences,
}


def program_of(name: str) -> Path:
    return FOLDER / f"{name}.pt2"
