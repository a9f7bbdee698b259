"""No command writes over a file that it reads."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.support import models
from tests.support.command import refusal, succeed


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(models.write_onnx(tmp_path, "g (float[3] x) => (float[3] y) { y = Add(x, w) }"))
    x = np.float32([1, 2, 3])
    model.graph.initializer.append(onnx.numpy_helper.from_array(x, "w"))
    onnx.save(model, "model.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    np.save("x.npy", x)
    np.savez("in.npz", x=x)
    Path("link.npz").symlink_to("in.npz")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "victim"),
    [
        ("compile -o weights.bin", "a file of the model"),
        ("compile --const x=x.npy -o x.npy", 'the file of --const "x"'),
        ("run --input x=x.npy -o ./x.npy", 'the file of --input "x"'),
        ("run --inputs in.npz -o link.npz", "the file of --inputs"),
        ("profile --inputs in.npz --trace in.npz", "the file of --inputs"),
        ("tune --inputs in.npz -o in.npz", "the file of --inputs"),
    ],
)
def test_an_output_never_replaces_an_input(words, victim):
    before = contents()
    assert f"would overwrite {victim}" in refusal(*words.split(), "model.onnx")
    assert contents() == before


def test_a_dump_never_replaces_the_model():
    path = models.scale(Path())
    succeed("inspect", path, "--dump", ".")
    succeed("inspect", path, "--dump", ".")  # but it does replace an earlier dump
    assert "would overwrite the model" in refusal("inspect", "00-imported.kir", "--dump", ".")


def test_any_other_file_is_replaced():
    succeed("run", "model.onnx", "--inputs", "in.npz", "-o", "x.npy")
    assert np.load("x.npy").tolist() == [2, 4, 6]
