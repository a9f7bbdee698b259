"""Trains a CNN on Fashion-MNIST with Kiln alone. If it is stopped, the same command goes on from its checkpoint."""

import argparse
import gzip
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kiln
from kiln import Tensor, ops

SIDE = 28
CLASSES = 10
CHANNELS = (16, 32, 32)
BATCH = 128
PEAK_RATE = 5e-3

Arrays = dict[str, NDArray[Any]]


def read_split(folder: Path, split: str) -> Arrays:
    def read(name: str, header_bytes: int) -> NDArray[np.uint8]:
        content = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return {"images": read("images-idx3", 16).reshape(-1, 1, SIDE, SIDE), "labels": read("labels-idx1", 8)}


def network(images: Tensor, blocks: list[dict[str, Tensor]], head: dict[str, Tensor]) -> dict[str, Tensor]:
    x = images.astype("float32") / 255
    for block in blocks:
        x = ops.conv(x, block["filters"], padding=1)
        x = ops.relu(ops.batch_norm(x, block["mean"], block["var"], block["gain"], block["bias"], training=True))
        x = x if block is blocks[-1] else ops.max_pool(x, 2)
    features = ops.dropout(x.reshape(x.shape[0], head["weight"].shape[1]), 0.2)
    return {"logits": ops.linear(features, head["weight"], head["bias"])}


def untrained() -> kiln.Graph:
    random = np.random.default_rng(0)

    def drawn(*shape: int) -> NDArray[np.float32]:
        return random.standard_normal(shape, np.float32) / math.sqrt(3 * math.prod(shape[1:]))

    def block(inputs: int, outputs: int) -> Arrays:
        zeros, ones = np.zeros(outputs, np.float32), np.ones(outputs, np.float32)
        return {"filters": drawn(outputs, inputs, 3, 3), "mean": zeros, "var": ones, "gain": ones, "bias": zeros}

    head = {"weight": drawn(CLASSES, CHANNELS[-1] * (SIDE // 4) ** 2), "bias": np.zeros(CLASSES, np.float32)}
    blocks = list(map(block, (1, *CHANNELS), CHANNELS))
    return kiln.trace(network, kiln.Spec(("batch", 1, SIDE, SIDE), "uint8"), blocks, head)


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    return ops.softmax_cross_entropy(outputs["logits"], batch["labels"])


def epoch_of(trainer: kiln.Trainer, data: Arrays, epoch: int, epochs: int) -> Iterator[Arrays]:
    """The order and the rate follow from the epoch alone, so a resumed run is the same as an unbroken one."""
    order = np.random.default_rng(epoch).permutation(len(data["labels"]))
    for first in range(0, len(order), BATCH):
        done = (epoch + first / len(order)) / epochs
        trainer.lr = PEAK_RATE * min(0.05 + done * 10, 1 - done)
        yield {name: array[order[first : first + BATCH]] for name, array in data.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for checkpoint.safetensors and cnn.kiln")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    train, test = read_split(arguments.data, "train"), read_split(arguments.data, "t10k")
    arguments.folder.mkdir(parents=True, exist_ok=True)

    trainer = kiln.Trainer(untrained(), loss, kiln.optim.AdamW())
    checkpoint = arguments.folder / "checkpoint.safetensors"
    if checkpoint.exists():
        trainer.load(checkpoint)
    for epoch in range(trainer.steps // math.ceil(len(train["labels"]) / BATCH), arguments.epochs):
        losses = trainer.fit(epoch_of(trainer, train, epoch, arguments.epochs))
        trainer.save(checkpoint)
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)

    model = kiln.compile(trainer.graph)
    model.save(arguments.folder / "cnn.kiln")
    print(f"test accuracy: {np.mean(model(test['images']).argmax(1) == test['labels']):.2%}")


if __name__ == "__main__":
    main()
