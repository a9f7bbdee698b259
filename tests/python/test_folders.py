"""A folder stands for the one model in it."""

import shutil

import numpy as np
import pytest

import kiln
from tests.support import models
from tests.support.command import refusal, succeed

DOUBLING = "g (float[2] x) => (float[2] y) { y = Add(x, x) }"


@pytest.fixture
def model(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "README.md").write_text("A model.")
    (tmp_path / "empty").touch()
    return models.write_onnx(tmp_path, DOUBLING)


def test_other_files_in_the_folder_are_passed_over(model):
    assert kiln.compile(model.parent)(np.float32([1, 2])).tolist() == [2, 4]
    succeed("run", model.parent)


def test_several_models_are_listed(model):
    other = shutil.copy(model, model.parent / "other.bin")
    with pytest.raises(kiln.Error, match="several models") as raised:
        kiln.read(model.parent)
    assert str(model) in str(raised.value) and str(other) in str(raised.value)


def test_the_model_in_a_folder_is_not_overwritten(model):
    assert "would overwrite a file of the model" in refusal("compile", model.parent, "-o", model)


def test_a_signature_is_refused_where_the_format_has_none(model):
    with pytest.raises(kiln.Error, match="ONNX has none"):
        kiln.read(model, signature="serving_default")
    assert "ONNX has none" in refusal("run", model, "--signature", "serving_default")
