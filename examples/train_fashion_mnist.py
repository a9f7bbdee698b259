"""Trains the demo's model, and writes it beside this script with one test image of each class.

Needs the `export` dependency group, and Fashion-MNIST as Debian's dataset-fashion-mnist installs it.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import nn

HERE = Path(__file__).resolve().parent
SIDE = 28
CLASSES = 10
EPOCHS = 4
BATCH = 128

Bytes = NDArray[np.uint8]


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    def read(name: str, header_bytes: int) -> Bytes:
        content = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 1, SIDE, SIDE), read("labels-idx1", 8)


def scaled(images: Bytes) -> torch.Tensor:
    return torch.tensor(images) / 255


def make_network() -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(
        *block(1, 16),
        nn.MaxPool2d(2),
        *block(16, 32),
        nn.MaxPool2d(2),
        *block(32, 32),
        nn.Flatten(),
        nn.Linear(32 * (SIDE // 4) ** 2, CLASSES),
    )


def train(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(images)).split(BATCH)]
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=5e-3, total_steps=len(batches))
    for batch in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()


def accuracy(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> float:
    with torch.no_grad():
        predictions = torch.cat([network(batch).argmax(1) for batch in images.split(BATCH)])
    return float((predictions == labels).float().mean())


def export(network: nn.Module, path: Path) -> None:
    program = torch.onnx.export(
        nn.Sequential(network, nn.Softmax(1)).eval(),
        (torch.zeros(2, 1, SIDE, SIDE),),
        input_names=["images"],
        output_names=["probabilities"],
        dynamic_shapes=({0: "batch"},),
        opset_version=18,
        verbose=False,
    )
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Stack traces, with the paths of whoever ran this.
    onnx.save(model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    folder = parser.parse_args().data
    train_images, train_labels = read_split(folder, "train")
    test_images, test_labels = read_split(folder, "t10k")

    torch.manual_seed(0)
    network = make_network()
    train(network, scaled(train_images), torch.tensor(train_labels).long())
    print(f"test accuracy: {accuracy(network.eval(), scaled(test_images), torch.tensor(test_labels)):.1%}")

    export(network, HERE / "fashion_mnist.onnx")
    _, first_of_each_class = np.unique(test_labels, return_index=True)
    np.savez_compressed(HERE / "fashion_mnist.npz", images=scaled(test_images[first_of_each_class]).numpy())


if __name__ == "__main__":
    main()
