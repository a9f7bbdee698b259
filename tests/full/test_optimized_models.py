"""Models that ONNX Runtime's optimisers have rewritten give its answers, each from one artifact."""

import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest

import kiln
from bench import suite
from bench.accuracy import error
from bench.oracle import load_oracle


def optimize_transformer(source, destination):
    python = suite.CACHE / "bench-venv/bin/python"
    arguments = ["--input", source, "--output", destination, "--num_heads", "12", "--hidden_size", "384"]
    subprocess.run([python, "-m", "onnxruntime.transformers.optimizer", *arguments], check=True)


def optimize_extended(source, destination):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(destination)
    onnxruntime.InferenceSession(source, options)


def text(random, batch, length):
    shape = batch, length
    return {
        "input_ids": random.integers(1000, 20000, shape),
        "attention_mask": (np.arange(length) < random.integers(1, length + 1, (batch, 1))).astype(np.int64),
        "token_type_ids": random.integers(0, 2, shape),
    }


def images(random, batch, _):
    return {"x": random.standard_normal((batch, 3, 224, 224), dtype=np.float32)}


@pytest.mark.parametrize(
    ("name", "optimize", "fused", "sample"),
    [
        ("minilm", optimize_transformer, {"Attention", "BiasGelu", "SkipLayerNormalization"}, text),
        ("minilm", optimize_extended, {"BiasGelu", "FusedMatMul"}, text),
        ("mobilenetv2", optimize_extended, {"FusedConv"}, images),
    ],
)
def test_an_optimized_model_is_right_at_any_size(name, optimize, fused, sample, tmp_path):
    path = tmp_path / "optimized.onnx"
    optimize(suite.find(name).symbolic_path, path)
    assert fused <= {node.op_type for node in onnx.load(path).graph.node if node.domain == "com.microsoft"}
    compiled, oracle = kiln.compile(path), load_oracle(path)
    random = np.random.default_rng(0)
    for batch, length in [(1, 128), (3, 17)]:
        inputs = sample(random, batch, length)
        assert error(compiled.run(inputs), oracle(inputs)) <= 1, (batch, length)
