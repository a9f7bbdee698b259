"""Signs times weights of 1 and -1 are counted as bits."""

import numpy as np
import pytest

import kiln
from bench.accuracy import tensor_error
from tests.support.onnx_cases import run_onnxruntime
from tests.support.quantized import Builder, compiled_text, on_every_target

F = np.float32


def signs(shape):
    return np.random.default_rng(0).choice(F([-1, 1]), shape)


def with_zeros(shape):
    return np.random.default_rng(1).integers(-2, 3, shape).astype(F)


@pytest.mark.parametrize("depth", [16, 70, 544])
def test_a_sign_of_zero_counts_as_zero_and_nan_stays(depth, tmp_path):
    b, weights, x = Builder(), signs((depth, 21)), with_zeros((9, depth))
    x[3, -1], x[4, 0], x[5] = np.nan, -np.inf, -0.0
    model = b.finish(b.MatMul(b.Sign(b.input("x", F, ["n", depth])), weights))
    assert "multiply_add" not in compiled_text(model.SerializeToString(), tmp_path)[1]
    np.testing.assert_array_equal(on_every_target(model, {"x": x})[0], np.sign(x) @ weights)


@pytest.mark.parametrize("settings", [{}, {"pads": [1, 0, 2, 1], "strides": [2, 1]}])
def test_a_convolution_of_signs_with_a_batch_norm(settings, tmp_path):
    b, x, statistics = Builder(), with_zeros((2, 40, 7, 6)), np.random.default_rng(2).random((4, 10), F)
    y = b.Conv(b.Sign(b.input("x", F, x.shape)), b.Sign(signs((10, 40, 3, 3)) * 0.3), **settings)
    model = b.finish(b.BatchNormalization(y, *statistics))
    compiled, loops = compiled_text(model.SerializeToString(), tmp_path)
    assert " dot " in loops
    assert tensor_error(compiled(x), run_onnxruntime(model, {"x": x})[0]) <= 1


@pytest.mark.parametrize("stray", [0, 0.5, 2])
def test_one_other_weight_keeps_it_float(stray):
    b, weights, x = Builder(), signs((64, 300)), with_zeros((3, 64))
    weights[17, 201] = stray
    model = b.finish(b.MatMul(b.Sign(b.input("x", F, x.shape)), weights))
    np.testing.assert_array_equal(kiln.compile(model.SerializeToString())(x), np.sign(x) @ weights)


def test_what_only_looks_like_a_sign_stays_float():
    weights, x = signs((64, 8)), with_zeros((3, 64))
    product = kiln.jit(lambda x: kiln.ops.where(x > 0, F(1), x) @ weights)
    np.testing.assert_array_equal(product(x), np.where(x > 0, 1, x) @ weights)


def test_bits_are_counted_by_vectors(tmp_path):
    graph = kiln.trace(kiln.ops.bitserial_dense, kiln.Spec((8, 256), "uint8"), signs((32, 256)) > 0)
    kiln.compile(graph, "x86-64-v4+vpopcnt", dump=tmp_path)
    assert "vpopcntd" in next(tmp_path.glob("*.s")).read_text()
