"""What each earlier format stored still opens, whole."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import kiln
from bench.accuracy import error
from bench.oracle import load_oracle
from tests.stored.make import BATCH, TARGET, trainer
from tests.support import models
from tests.support.command import succeed

INPUTS = {"images": BATCH["images"]}
pytestmark = pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)


def expected():
    return load_oracle(models.EXAMPLE)(INPUTS)


def test_an_artifact_runs(folder):
    assert error(kiln.load(folder / "model.kiln").run(INPUTS), expected()) <= 1
    assert json.loads(succeed("verify", folder / "model.kiln", "--json").stdout)["weights_checked"]


def test_a_checkpoint_goes_on_as_it_did(folder):
    """The second loss depends on the optimizer's state."""
    resumed = trainer()
    resumed.load(folder / "checkpoint.safetensors")
    assert [resumed.step(BATCH) for _ in range(2)] == pytest.approx(np.load(folder / "next_losses.npy"), rel=1e-3)


def test_a_recipe_quantises(folder):
    found = kiln.compile(models.EXAMPLE, quantization=folder / "recipe.json").run(INPUTS)
    assert error(found, expected()) > 1
    np.testing.assert_allclose(found["probabilities"], expected()["probabilities"], atol=0.05)


def test_tuning_records_are_followed(folder):
    assert json.loads((folder / "tuning.json").read_text())["records"]
    with warnings.catch_warnings(action="error"):  # that no record applies
        model = kiln.compile(models.EXAMPLE, TARGET, {"images": (1, 1, 28, 28)}, tuning=folder / "tuning.json")
    first = {"images": INPUTS["images"][:1]}
    assert error(model.run(first), load_oracle(models.EXAMPLE)(first)) <= 1
