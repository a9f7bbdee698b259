"""Writes what Kiln stores, from the example: `python -m tests.stored.make FOLDER`.

Run it once for each new version of a format, into a new folder. The files in an old folder never change.
"""

import sys
from pathlib import Path

import numpy as np

import kiln
from tests.support import models
from tests.support.command import succeed

TARGET = "x86-64-v3"
BATCH = dict(np.load(models.EXAMPLE_INPUTS)) | {"labels": np.arange(10)}


def loss(outputs, batch):
    return kiln.ops.softmax_cross_entropy(kiln.ops.log(outputs["probabilities"]), batch["labels"])


def trainer():
    return kiln.Trainer(kiln.read(models.EXAMPLE), loss, kiln.optim.Adam(1e-3))


def main(folder):
    folder.mkdir(exist_ok=True)
    succeed("compile", models.EXAMPLE, "--target", f"{TARGET},aarch64", "-o", folder / "model.kiln")
    succeed("quantize", models.EXAMPLE, "--inputs", models.EXAMPLE_INPUTS, "-o", folder / "recipe.json")
    succeed(
        "tune", models.EXAMPLE, "--target", TARGET, "--dim", "batch=1", "--threads", "1", "-o", folder / "tuning.json"
    )
    trained = trainer()
    for _ in range(3):
        trained.step(BATCH)
    trained.save(folder / "checkpoint.safetensors")
    np.save(folder / "next_losses.npy", [trained.step(BATCH) for _ in range(2)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
