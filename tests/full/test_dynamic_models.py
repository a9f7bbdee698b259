"""Models with caches, control flow and sizes that depend on data match ONNX Runtime, each from one artifact."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime import InferenceSession

import kiln
from bench.accuracy import error
from bench.oracle import load_oracle
from bench.suite import CACHE
from tests.support.onnx_cases import assert_right, run_onnxruntime

RANDOM = np.random.default_rng(0)


def model_path(name):
    path = CACHE / "models" / f"{name}.onnx"
    if not path.exists():
        exporter = Path(__file__).with_name("export_dynamic_models.py")
        subprocess.run([CACHE / "bench-venv/bin/python", exporter, name, path], check=True)
    return path


@pytest.fixture
def check(request, tmp_path):
    """For the model that the test is parametrised with: compares a run with the oracle's, and gives its outputs."""
    name, guard_pages = request.param
    kiln.compile(model_path(name), guard_pages=guard_pages).save(tmp_path / "model.kiln")
    artifact, oracle = kiln.load(tmp_path / "model.kiln"), load_oracle(model_path(name))

    def run(inputs):
        outputs = artifact.run(inputs)
        assert error(outputs, oracle(inputs)) <= 1
        return outputs

    return run


def on_model(name):
    return pytest.mark.parametrize("check", [(name, False), (name, True)], ids=["plain", "guarded"], indirect=True)


@on_model("gpt2_step_symbolic")
def test_gpt2_goes_on_from_its_cache(check):
    halves = [f"{layer}.{half}" for layer in range(12) for half in ("key", "value")]
    for batch, lengths in [(1, [9, 1, 1]), (3, [20, 5])]:
        past = {f"past.{half}": np.zeros((batch, 12, 0, 64), np.float32) for half in halves}
        for length, total in zip(lengths, np.cumsum(lengths), strict=True):
            tokens = RANDOM.integers(0, 50000, (batch, length))
            outputs = check({"input_ids": tokens, "attention_mask": np.ones((batch, total), np.int64), **past})
            past = {f"past.{half}": outputs[f"present.{half}"] for half in halves}


@on_model("whisper_decoder")
def test_whisper_decodes_any_length(check):
    for batch, length, frames in [(1, 4, 1500), (2, 19, 77)]:
        audio = RANDOM.standard_normal((batch, frames, 384), np.float32)
        check({"input_ids": RANDOM.integers(0, 50000, (batch, length)), "audio": audio})


def phonemes(length):
    text = np.random.default_rng(length).integers(3, 60, (1, length))
    return {"input": text, "input_lengths": np.array([length]), "scales": np.float32([0, 1, 0])}


@pytest.mark.parametrize("guard_pages", [False, True], ids=["plain", "guarded"])
def test_piper_matches_up_to_its_vocoder(guard_pages):
    model = onnx.load(model_path("piper"))
    (latent,) = (node.output[0] for node in model.graph.node if node.name == "/dec/conv_pre/Conv")
    model.graph.output[0].CopyFrom(onnx.ValueInfoProto(name=latent))
    compiled = kiln.compile(model.SerializeToString(), guard_pages=guard_pages)
    for length in [11, 40]:
        assert_right(compiled.run(phonemes(length)), run_onnxruntime(model, phonemes(length)))


@pytest.mark.parametrize("guard_pages", [False, True], ids=["plain", "guarded"])
def test_piper_speaks_as_near_to_onnxruntime_as_that_is_to_itself(guard_pages):
    """The vocoder magnifies rounding: ONNX Runtime with and without its optimisations can be 3 tolerances apart."""
    path = model_path("piper")
    compiled, oracle, optimized = kiln.compile(path, guard_pages=guard_pages), load_oracle(path), InferenceSession(path)
    own, peers = [], []
    for length in range(11, 60, 4):
        expected = oracle(phonemes(length))
        assert np.abs(expected["output"]).max() > 0.01
        own.append(error(compiled.run(phonemes(length)), expected))
        peers.append(error({"output": optimized.run(None, phonemes(length))[0]}, expected))
    assert np.mean(own) <= max(1, 1.5 * np.mean(peers)), (own, peers)


@on_model("faster_rcnn")
def test_a_detector_finds_the_same_boxes(check):
    for shape in [(3, 300, 400), (3, 333, 251)]:
        assert len(check({"image": RANDOM.random(shape, np.float32)})["boxes"]) > 0
