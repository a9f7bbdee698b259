"""The networks in PyTorch. Run as a module, it exports those that the cache lacks."""

from collections.abc import Callable

import numpy as np
import torch

from bench.training.suite import BATCHES, FOLDER, program_of


def cnn() -> torch.nn.Module:
    """That of examples/train_cnn.py."""
    nn = torch.nn

    def block(inputs: int, outputs: int) -> list[torch.nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]

    layers = [*block(1, 16), nn.MaxPool2d(2), *block(16, 32), nn.MaxPool2d(2), *block(32, 32), nn.Flatten()]
    return nn.Sequential(*layers, nn.Dropout(0.2), nn.Linear(32 * 7 * 7, 10))


def resnet18() -> torch.nn.Module:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True)


def minilm() -> torch.nn.Module:
    import transformers

    name = "sentence-transformers/all-MiniLM-L6-v2"
    return transformers.AutoModelForSequenceClassification.from_pretrained(name, num_labels=2)


class Classifier(torch.nn.Module):
    """From a batch's inputs to logits."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, **inputs: torch.Tensor) -> torch.Tensor:
        return self.model(inputs["x"]) if "x" in inputs else self.model(**inputs).logits


NETWORKS: dict[str, Callable[[], torch.nn.Module]] = {"cnn": cnn, "resnet18": resnet18, "minilm": minilm}


def classifier(name: str) -> torch.nn.Module:
    torch.manual_seed(0)
    return Classifier(NETWORKS[name]()).train()


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, batch in BATCHES.items():
        if not program_of(name).exists():
            inputs = {key: torch.from_numpy(x) for key, x in batch(np.random.default_rng(0)).items() if key != "label"}
            unfinished = program_of(f"{name}.unfinished")
            torch.export.save(torch.export.export(classifier(name), (), inputs), unfinished)
            unfinished.rename(program_of(name))


if __name__ == "__main__":
    main()
