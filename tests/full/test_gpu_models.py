"""The benchmark's models on the GPU target, and their CUDA code."""

import numpy as np
import onnx
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

import kiln
from bench import suite
from bench.accuracy import error
from bench.inputs import sample_inputs
from bench.oracle import load_oracle
from tests.gpu.cuda_builds import build
from tests.gpu.target import GPU, strategies_of


def test_resnet18_is_right():
    model = suite.find("resnet18")
    inputs = sample_inputs(model)
    assert error(kiln.compile(model.path, GPU).run(inputs), load_oracle(model.path)(inputs)) <= 1


def test_minilm_is_right_at_two_lengths():
    path, random = suite.find("minilm").symbolic_path, np.random.default_rng(0)
    model, oracle = kiln.compile(path, GPU), load_oracle(path)
    for shape in [(1, 128), (3, 17)]:
        mask = (np.arange(shape[1]) < random.integers(1, shape[1], (shape[0], 1))).astype(np.int64)
        inputs = {"input_ids": random.integers(1000, 20000, shape), "attention_mask": mask, "token_type_ids": 0 * mask}
        assert error(model.run(inputs), oracle(inputs)) <= 1


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize("form", ["static", "symbolic", "float16"])
@pytest.mark.parametrize("name", suite.SUITE)
def test_the_cuda_code_builds_with_no_spills(name, form, architecture, tmp_path):
    model = suite.find(name)
    source, shapes = model.path, {name: x.shape for name, x in sample_inputs(model).items()}
    if form == "symbolic":
        source, shapes = model.symbolic_path, None
    if form == "float16":
        source = convert_float_to_float16(onnx.load(source), keep_io_types=True).SerializeToString()
    compiled, ptx = build(source, f"cuda+{architecture}", tmp_path, shapes=shapes)
    assert ("mma.sync" in ptx) == (form == "float16" and name != "gpt2_step")  # which has only vectors to multiply
    assert form != "float16" or not any("tiles" in strategy for strategy in strategies_of(compiled, tmp_path))
