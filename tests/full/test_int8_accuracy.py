"""The example model, quantised with 500 training images, on Fashion-MNIST's test set."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
import pytest

import kiln
from tests.support import models
from tests.support.command import succeed

DATA = Path("/usr/share/datasets/fashion-mnist")


def read(name, header_bytes):
    return np.frombuffer(gzip.decompress((DATA / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header_bytes)


def images(split):
    return read(f"{split}-images-idx3", 16).reshape(-1, 1, 28, 28) / np.float32(255)


@pytest.mark.parametrize("words", [[], ["--reduce-range"]])
def test_it_loses_under_one_point(words, tmp_path):
    subprocess.run([models.ROOT / "scripts/install_system_packages.sh", "dataset-fashion-mnist"], check=True)
    np.savez(tmp_path / "samples.npz", images=images("train")[:500])
    succeed("quantize", models.EXAMPLE, "--inputs", tmp_path / "samples.npz", "-o", tmp_path / "recipe.json", *words)
    original, quantized = (
        np.mean(
            kiln.compile(models.EXAMPLE, quantization=recipe)(images("t10k")).argmax(1) == read("t10k-labels-idx1", 8)
        )
        for recipe in (None, tmp_path / "recipe.json")
    )
    print(f"float32: {original:.2%}, int8: {quantized:.2%}")
    assert quantized > original - 0.01 > 0.9
