"""Real aarch64 artifacts, under emulation."""

import numpy as np
import pytest

import kiln
from bench import suite
from bench.accuracy import error
from bench.inputs import sample_inputs
from bench.oracle import load_oracle
from tests.full.emulation import build_runner, emulate, emulated
from tests.random_onnx.campaign import run_seeds
from tests.support import models
from tests.support.quantized import Builder, codes

RANDOM_GRAPHS = 300


@pytest.fixture(scope="module", autouse=True)
def runner():
    build_runner()


@pytest.mark.parametrize("guard_pages", [False, True], ids=["plain", "guarded"])
@pytest.mark.parametrize("page_bytes", [4096, 16384, 65536])
def test_the_example_is_right_with_any_size_of_page(page_bytes, guard_pages):
    inputs = dict(np.load(models.EXAMPLE_INPUTS))
    model = kiln.compile(models.EXAMPLE, target="aarch64", guard_pages=guard_pages)
    (outputs,) = emulate(model, [inputs], page_bytes=page_bytes)
    assert error(outputs, load_oracle(models.EXAMPLE)(inputs)) <= 1


@pytest.mark.parametrize("name", ["resnet18", "mobilenetv2", "efficientnet_b0"])
def test_vision_models_are_right(name):
    model = suite.find(name)
    inputs = sample_inputs(model)
    (outputs,) = emulate(kiln.compile(model.path, target="aarch64"), [inputs])
    assert error(outputs, load_oracle(model.path)(inputs)) <= 1


def test_one_minilm_artifact_serves_any_batch_and_length():
    path, random = suite.find("minilm").symbolic_path, np.random.default_rng(0)
    feeds = [
        {
            "input_ids": random.integers(1000, 20000, shape),
            "attention_mask": np.ones(shape, np.int64),
            "token_type_ids": random.integers(0, 2, shape),
        }
        for shape in [(1, 1), (2, 7), (1, 37)]
    ]
    oracle = load_oracle(path)
    for feed, outputs in zip(feeds, emulate(kiln.compile(path, target="aarch64"), feeds), strict=True):
        assert error(outputs, oracle(feed)) <= 1


def test_random_graphs_give_no_mismatch_and_no_crash():
    verdicts = run_seeds(range(RANDOM_GRAPHS), engines_for=lambda seed: [emulated])
    assert [verdict for verdict in verdicts if not verdict.passed] == []


def test_extrema_propagate_nan_and_a_selection_keeps_the_sign_of_zero(tmp_path):
    graph = """extrema (float[n] a, float[n] b) => (float[n] most, float[n] least, float[n] clipped, float[n] chosen)
      <float zero = {0}, float one = {1}, float six = {6}> {
      most = Max(a, b)
      least = Min(a, b)
      clipped = Clip(a, one, six)
      negative = Less(a, zero)
      chosen = Where(negative, zero, a)
    }"""
    edges = np.array([np.nan, -np.inf, -3, -0.0, 2, 7, np.inf], np.float32)
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    (outputs,) = emulate(kiln.compile(models.write_onnx(tmp_path, graph), target="aarch64"), [{"a": a, "b": b}])
    np.testing.assert_array_equal(outputs["most"], np.maximum(a, b))
    np.testing.assert_array_equal(outputs["least"], np.minimum(a, b))
    np.testing.assert_array_equal(outputs["clipped"], np.clip(a, 1, 6))
    assert np.signbit(outputs["chosen"][a == 0]).all()


def test_denormals_are_flushed_on_every_thread(tmp_path):
    x = np.full((100_000, 3), 1e-30, np.float32)
    (outputs,) = emulate(kiln.compile(models.scale(tmp_path, 1e-10), target="aarch64"), [{"x": x}])
    assert (x * np.float32(1e-10)).all()
    assert not outputs["y"].any()


def test_an_artifact_for_x86_is_refused(tmp_path):
    with pytest.raises(RuntimeError, match=r'(?s)exit code 3: .* on this aarch64 CPU.*architecture "x86_64"'):
        emulate(kiln.compile(models.scale(tmp_path), target="x86-64-v3"), [])


@pytest.mark.parametrize(("target", "cpu"), [("aarch64", "cortex-a53"), ("aarch64+dotprod", "cortex-a76")])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_integer_products_have_the_interpreters_bits(target, cpu, dtype):
    random, b = np.random.default_rng(0), Builder()
    inputs = {"x": codes(random, dtype, (2, 3, 9, 9))}
    x = b.input("x", dtype, ["n", 3, 9, 9])
    for shape, group in [((24, 3, 3, 3), 1), ((24, 1, 3, 3), 24), ((10, 24, 1, 1), 1)]:
        scale, zero, weights = np.float32(0.1), dtype(9), codes(random, np.int8, shape)
        x = b.QLinearConv(
            x, scale, zero, weights, np.float32(0.003), np.int8(0), scale, zero, group=group, pads=[1] * 4
        )
    model = b.finish(x).SerializeToString()
    (outputs,) = emulate(kiln.compile(model, target, guard_pages=True), [inputs], cpu=cpu)
    assert error(outputs, kiln.compile(model, "reference").run(inputs)) == 0


def test_a_cpu_without_dot_products_refuses_them(tmp_path):
    with pytest.raises(RuntimeError, match='needs "dotprod"'):
        emulate(kiln.compile(models.scale(tmp_path), target="aarch64+dotprod"), [])
