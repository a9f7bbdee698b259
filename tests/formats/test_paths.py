"""What users pass for a model, when it is not quite the model's file."""

import shutil
import zipfile

import pytest

import kiln
from tests.formats.case import Case
from tests.formats.replay import expect_close
from tests.support.command import succeed


@pytest.mark.parametrize("suite", ["paddle", "paddle2"])
def test_paddles_prefix_stands_for_its_program(saved, suite):
    folder = saved(suite) / "activations"
    program = folder / Case.load(folder).model
    assert kiln.read(program.with_suffix("")).outputs == kiln.read(program).outputs
    succeed("inspect", program.with_suffix(""), "--target", "reference")


def test_a_folder_of_versions_lists_them(saved, tmp_path):
    shutil.copytree(saved("tensorflow-graphs") / "saved_default_signature/model", tmp_path / "1")
    with pytest.raises(kiln.Error, match=r"a folder inside it: .*/1/saved_model\.pb"):
        kiln.read(tmp_path)


def test_a_folder_of_weights_gets_the_advice_for_them(saved):
    with pytest.raises(kiln.Error, match=r"(?s)no model in it, only .*safetensors.*torch\.export"):
        kiln.read(saved("pytorch") / "safetensors")


def test_a_zipped_folder_is_to_be_unpacked(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "model.zip", "w") as members:
        members.writestr("model/saved_model.pb", b"")
    with pytest.raises(kiln.Error, match="unpack it"):
        kiln.read(archive)


@pytest.mark.parametrize("name", ["saved_named_signature", "saved_weights_moved"])
def test_compile_takes_a_signature_and_weights(saved, name, monkeypatch):
    monkeypatch.chdir(folder := saved("tensorflow-graphs") / name)
    case = Case.load(folder)
    inputs, expected = case.runs[0]
    for output, found in kiln.compile(case.model, **case.options).run(inputs).items():
        expect_close(output, found, expected[output], 0)
    succeed("inspect", case.model, *(f"--{option}={value}" for option, value in case.options.items()))
    with pytest.raises(kiln.Error, match="already read"):
        kiln.compile(kiln.read(case.model, **case.options), **case.options)


def test_a_live_model_is_to_be_saved():
    base = type("Model", (), {"__module__": "keras.src.models"})
    with pytest.raises(kiln.Error, match=r"not as Mine\n  save it with model\.save"):
        kiln.compile(type("Mine", (base,), {})())
