"""`kiln quantize`, and compiling with its recipe."""

import json

import numpy as np
import onnx
import pytest

import kiln
from tests.support import models
from tests.support.command import UNSUPPORTED, refusal, succeed
from tests.support.quantized import TARGETS, Builder, compiled_text, inspected

F = np.float32
EXAMPLE, IMAGES = (models.ROOT / "examples" / f"fashion_mnist.{suffix}" for suffix in ("onnx", "npz"))
X = np.random.default_rng(1).standard_normal((20, 64), F)


@pytest.fixture
def model(tmp_path):
    """The layer "touchy" has one huge weight in each column, on an input that is always zero."""
    random, b = np.random.default_rng(0), Builder()
    first, touchy, last = random.standard_normal((3, 64, 64), F) / 8
    first[:, 0], touchy[0] = 0, 30
    x = b.Relu(b.MatMul(b.input("x", F, ["n", 64]), first, name="first"))
    x = b.MatMul(b.Relu(b.MatMul(x, touchy, name="touchy")), last, name="last")
    onnx.save(b.finish(x, b.MatMul(x, b.Transpose(x), name="scores")), tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", x=X)
    return tmp_path / "model.onnx"


def quantize(model, *words):
    recipe = model.with_suffix(".json")
    return json.loads(succeed("quantize", model, "-o", recipe, "--json", *words).stdout), recipe


def relative(a, b):
    return np.linalg.norm(a - b) / np.linalg.norm(b)


def test_the_report_is_true_and_blames_the_right_layer(model):
    report, recipe = quantize(model, "--inputs", model.parent / "data.npz")
    actual, expected = kiln.compile(model, quantization=recipe)(X)[0], kiln.compile(model)(X)[0]
    assert report["outputs"][0]["relative_error"] == pytest.approx(relative(actual, expected), rel=1e-3)
    assert report["outputs"][0]["largest_error"] == pytest.approx(np.abs(actual - expected).max(), rel=1e-3)
    assert [layer["name"] for layer in report["layers"]][:1] == ["touchy"]
    assert report["float_layers"] == [{"name": "scores", "reason": "it has no weight"}]
    text = succeed("quantize", model, "-o", recipe, "--inputs", model.parent / "data.npz").stdout
    assert text.index("hurt most") < text.index('"touchy"') < text.index('it has no weight: "scores"')

    saved = json.loads(recipe.read_text())
    saved["layers"] = [layer for layer in saved["layers"] if layer["name"] != "touchy"]
    recipe.write_text(json.dumps(saved))
    again = json.loads(
        succeed("quantize", model, "--quantization", recipe, "--inputs", model.parent / "data.npz", "--json").stdout
    )
    assert again["outputs"][0]["relative_error"] < report["outputs"][0]["relative_error"] / 5
    assert json.loads(recipe.read_text()) == saved


@pytest.mark.parametrize(
    ("words", "bytes_for_each", "error"),
    [
        (["--mode", "int8-weights"], 1.1, 0.6),
        (["--mode", "int8-weights", "--block-size", "16"], 1.3, 0.4),
        (["--mode", "int4-weights"], 0.65, 0.9),
        (["--mode", "float16"], 2, 1e-3),
        (["--mode", "bfloat16"], 2, 1e-2),
    ],
)
def test_weights_alone_need_no_data(model, words, bytes_for_each, error, tmp_path):
    report, recipe = quantize(model, *words)
    assert report["random_inputs"]
    compiled = kiln.compile(model, quantization=recipe)
    assert 0 < relative(compiled(X)[0], kiln.compile(model)(X)[0]) < error
    assert relative(compiled(X)[0], kiln.compile(model, "reference", quantization=recipe)(X)[0]) < 1e-5
    assert inspected(compiled, tmp_path)["weight_bytes"] <= 3 * 64 * 64 * bytes_for_each


@pytest.mark.parametrize("words", [[], ["--reduce-range"]])
def test_the_example_keeps_its_answers_at_int8(words, tmp_path):
    recipe, images = tmp_path / "recipe.json", np.load(IMAGES)["images"]
    succeed("quantize", EXAMPLE, "--inputs", IMAGES, "-o", recipe, *words)
    succeed("compile", EXAMPLE, "--quantization", recipe, "-o", tmp_path / "model.kiln")
    y = kiln.load(tmp_path / "model.kiln")(images)
    assert relative(y, kiln.compile(EXAMPLE)(images)) < 0.05
    assert " dot " in compiled_text(EXAMPLE, tmp_path, "x86-64-v3", quantization=recipe)[1]
    for target in [*TARGETS, "reference"]:
        assert relative(kiln.compile(EXAMPLE, target, quantization=recipe)(images), y) < 1e-6


def test_a_recipe_of_the_first_version_keeps_its_meaning(tmp_path):
    b = Builder()
    y = b.MatMul(b.input("x", F, (1, 2)), F([[1.27, 0.004], [-0.5, 0.127]]), name="layer")
    layer = {"name": "layer", "elements": 4, "weights": "int8", "input": {"scale": 0.5, "zero_point": 2}}
    (tmp_path / "recipe.json").write_text(json.dumps({"format": "kiln quantization", "version": 1, "layers": [layer]}))
    model = kiln.compile(b.finish(y).SerializeToString(), quantization=tmp_path / "recipe.json")
    np.testing.assert_allclose(model(F([[-9, 1.2]])), [[-1.27 - 0.5, -0.004 + 0.127]], rtol=1e-6)


def test_a_layer_is_calibrated_on_the_slice_that_it_reads(tmp_path):
    b, x = Builder(), np.hstack([X, np.full((20, 1), 1000, F)])
    features = b.Slice(b.input("switches", F, ["n", 65]), np.int64([0]), np.int64([64]), np.int64([1]))
    onnx.save(b.finish(b.MatMul(features, X.T.copy())), tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", switches=x)
    report, _ = quantize(tmp_path / "model.onnx", "--inputs", tmp_path / "data.npz")
    assert report["outputs"][0]["relative_error"] < 0.02


def test_a_layer_that_stays_float_reads_floats(tmp_path):
    b, identity = Builder(), np.eye(2, dtype=F)
    x = b.MatMul(b.input("x", F, (1, 2)), identity, name="first")
    model = b.finish(b.MatMul(x, identity, name="narrow"), b.MatMul(x, identity, name="float"))
    scales = {"first": 1, "narrow": 0.01}
    layers = [
        {"name": name, "elements": 4, "weights": "int8", "input": {"scale": scale, "zero_point": 0}}
        for name, scale in scales.items()
    ]
    (tmp_path / "recipe.json").write_text(json.dumps({"format": "kiln quantization", "version": 1, "layers": layers}))
    results = kiln.compile(model.SerializeToString(), quantization=tmp_path / "recipe.json")(F([[1, 9]]))
    np.testing.assert_allclose(results, [[[1, 2.55]], [[1, 9]]], rtol=1e-6)


def test_a_fixed_batch_takes_the_samples_in_turn(model):
    report, _ = quantize(model, "--inputs", model.parent / "data.npz", "--dim", "n=4")
    assert report["runs"] == 5
    assert "20 samples, which are no whole batches" in refusal(
        "quantize", model, "--inputs", model.parent / "data.npz", "--dim", "n=3"
    )


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({}, "it is empty"),
        ({"x": X[:0]}, '"x" is empty'),
        ({"input": X}, '"input"'),
        ({"x": np.where(X[3, 1] == X, F("nan"), X)}, '"x" is not finite: its element 193 is nan'),
        ({"x": X * F("inf")}, "is not finite"),
        ({"x": X.astype(np.float64)}, "float64"),
        ({"x": X[:, :5]}, "[8, 5]"),
    ],
)
def test_bad_calibration_data_is_refused(model, arrays, cause, tmp_path):
    np.savez(tmp_path / "bad.npz", **arrays)
    assert cause in refusal("quantize", model, "--inputs", tmp_path / "bad.npz", "-o", tmp_path / "recipe.json")
    assert not (tmp_path / "recipe.json").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "needs samples"),
        (["--mode", "float16", "-o", "model.onnx"], "must end in .json"),
        (["--mode", "int3"], "the modes are"),
        (["--mode", "float16", "--block-size", "4"], "--block-size is for"),
        (["--mode", "float16", "--reduce-range"], "--reduce-range is for"),
    ],
)
def test_a_bad_option_is_refused(model, words, cause):
    assert cause in refusal("quantize", model, *words)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "other"}, 'another model: this one has no layer "other"'),
        ({"blocksize": 5}, 'there is no key "blocksize"'),
        ({"elements": 5}, "another model"),
        ({"weights": "int5"}, "weights are one of"),
        ({"block_size": -1}, '"block_size" cannot be -1'),
        ({"input": {"scale": 0, "zero_point": 0}}, "a scale must be positive"),
        ({"input": {"scale": 1, "zero_point": 256}}, '"zero_point" cannot be 256'),
        ({"input": {"scale": "one"}}, "damaged"),
    ],
)
def test_a_bad_recipe_is_refused(model, change, cause, tmp_path):
    layer = {"name": "first", "elements": 4096, "weights": "int8"} | change
    (tmp_path / "recipe.json").write_text(json.dumps({"format": "kiln quantization", "version": 1, "layers": [layer]}))
    with pytest.raises(kiln.Error, match=cause):
        kiln.compile(model, quantization=tmp_path / "recipe.json")


def test_a_newer_recipe_is_refused(model, tmp_path):
    (tmp_path / "recipe.json").write_text(json.dumps({"format": "kiln quantization", "version": 2}))
    assert "upgrade Kiln" in refusal("run", model, "--quantization", tmp_path / "recipe.json", code=UNSUPPORTED)
