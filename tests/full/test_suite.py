"""The benchmark's models give ONNX Runtime's answers."""

import numpy as np
import pytest

import kiln
from bench import suite
from bench.accuracy import error
from bench.inputs import sample_inputs
from bench.oracle import LEAST_DISTANCE, load_oracle, sample_pair

with_and_without_guard_pages = pytest.mark.parametrize("guard_pages", [False, True], ids=["plain", "guarded"])


def through_a_file(model, folder):
    model.save(folder / "model.kiln")
    return kiln.load(folder / "model.kiln")


@with_and_without_guard_pages
@pytest.mark.parametrize("symbolic", [False, True], ids=["static", "symbolic"])
@pytest.mark.parametrize("name", suite.SUITE)
def test_every_model_is_right(name, symbolic, guard_pages):
    model = suite.find(name)
    inputs = sample_inputs(model)
    samples = sample_pair(model.path, inputs)
    assert samples.distance >= LEAST_DISTANCE

    if symbolic:
        compiled = kiln.compile(model.symbolic_path, guard_pages=guard_pages)
    else:
        shapes = {name: tensor.shape for name, tensor in inputs.items()}
        compiled = kiln.compile(model.path, shapes=shapes, guard_pages=guard_pages)
    for sample in samples:
        assert error(compiled.run(sample.inputs), sample.expected) <= 1


@with_and_without_guard_pages
def test_one_minilm_artifact_serves_any_batch_and_length(guard_pages, tmp_path):
    path = suite.find("minilm").symbolic_path
    artifact, oracle = through_a_file(kiln.compile(path, guard_pages=guard_pages), tmp_path), load_oracle(path)
    random = np.random.default_rng(0)
    for shape in [(1, 128), (1, 1), (3, 17), (8, 33), (2, 512), (5, 7)]:
        batch, length = shape
        unpadded_lengths = random.integers(1, length + 1, (batch, 1))
        inputs = {
            "input_ids": random.integers(1000, 20000, shape),
            "attention_mask": (np.arange(length) < unpadded_lengths).astype(np.int64),
            "token_type_ids": random.integers(0, 2, shape),
        }
        assert error(artifact.run(inputs), oracle(inputs)) <= 1, shape


@with_and_without_guard_pages
def test_one_resnet18_artifact_serves_any_batch(guard_pages, tmp_path):
    path = suite.find("resnet18").symbolic_path
    artifact, oracle = through_a_file(kiln.compile(path, guard_pages=guard_pages), tmp_path), load_oracle(path)
    random = np.random.default_rng(0)
    for batch in [1, 7, 2, 16, 3]:
        inputs = {"x": random.standard_normal((batch, 3, 224, 224), dtype=np.float32)}
        assert error(artifact.run(inputs), oracle(inputs)) <= 1, batch
