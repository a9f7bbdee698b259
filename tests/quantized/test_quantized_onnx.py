"""What ONNX Runtime's quantisers write runs on integers, alike on every target, and as accurately as there."""

import logging

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

import kiln
from bench.accuracy import tensor_error
from tests.support.onnx_cases import run_onnxruntime
from tests.support.quantized import Builder, codes, compiled_text, on_every_target

F = np.float32
MICROSOFT = {"domain": "com.microsoft"}
TYPES = {np.uint8: quantization.QuantType.QUInt8, np.int8: quantization.QuantType.QInt8}


def network():
    random, b = np.random.default_rng(0), Builder()

    def conv(x, outputs, inputs, size, **settings):
        weights = random.standard_normal((outputs, inputs, size, size), F) / F(size * inputs**0.5)
        return b.Conv(x, weights, random.standard_normal(outputs, F) / 4, pads=[size // 2] * 4, **settings)

    x = b.MaxPool(
        b.Relu(conv(b.input("x", F, ["n", 3, 16, 16]), 16, 3, 3)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
    )
    wide = b.Clip(conv(b.Relu(conv(x, 32, 16, 1)), 32, 1, 3, group=32), F(0), F(6))
    x = b.Add(x, conv(wide, 16, 32, 1))
    x = b.Concat(b.LeakyRelu(conv(x, 8, 16, 3)), b.Mul(x, b.Sigmoid(x)), axis=1)
    x = b.Flatten(b.GlobalAveragePool(b.AveragePool(x, kernel_shape=[2, 2])))
    x = b.Gemm(x, random.standard_normal((20, 24), F), random.standard_normal(20, F), transB=1)
    return b.finish(b.Softmax(b.MatMul(x, random.standard_normal((20, 10), F) / 8)))


class Samples:
    def __init__(self, inputs):
        self.get_next = lambda rest=iter([inputs]): next(rest, None)  # noqa: B008


def run_without_saturation(model, inputs):
    """Without VNNI, ONNX Runtime's sums of uint8 are exact only with this setting, which its optimiser applies."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def distance(a, b):
    return np.linalg.norm(a - b)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(("activations", "weights"), [(np.uint8, np.int8), (np.int8, np.int8), (np.uint8, np.uint8)])
def test_a_quantised_network(form, per_channel, activations, weights, tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    model, inputs = (
        onnx.shape_inference.infer_shapes(network()),
        {"x": np.random.default_rng(1).standard_normal((8, 3, 16, 16), F)},
    )
    settings = {"model_output": tmp_path / "model.onnx", "per_channel": per_channel, "weight_type": TYPES[weights]}
    (original,) = run_onnxruntime(model, inputs)
    if form == "dynamic":
        quantization.quantize_dynamic(model, op_types_to_quantize=["MatMul"], **settings)
    else:
        layout = quantization.QuantFormat[form]
        quantization.quantize_static(
            model,
            calibration_data_reader=Samples(inputs),
            quant_format=layout,
            activation_type=TYPES[activations],
            **settings,
        )
    quantized = onnx.load(tmp_path / "model.onnx")
    compiled, loops = compiled_text(tmp_path / "model.onnx", tmp_path, "x86-64-v4+vnni")
    assert " dot " in loops
    y = (
        kiln.compile(tmp_path / "model.onnx")(inputs["x"])
        if form == "dynamic"
        else on_every_target(quantized, inputs)[0]
    )
    peer = run_without_saturation if activations is np.uint8 else run_onnxruntime
    assert distance(y, original) <= 1.5 * distance(peer(quantized, inputs)[0], original)
    assert compiled.outputs[0].dtype == F


def qdq_layer(b, x, weights, bias_scale=None, **settings):
    x = b.DequantizeLinear(x, F(0.05), np.uint8(7))
    w = b.DequantizeLinear(weights, np.full(len(weights), 0.01, F), axis=0)
    scale = np.full(len(weights), bias_scale or F(0.05) * F(0.01))
    return b.Conv(x, w, b.DequantizeLinear(np.arange(len(weights), dtype=np.int32) * 999, scale, axis=0), **settings)


def test_codes_stay_bytes_from_layer_to_layer(tmp_path):
    random, b = np.random.default_rng(2), Builder()
    x = b.input("x", np.uint8, (1, 8, 12, 12))
    for _ in range(2):
        y = b.Relu(qdq_layer(b, x, codes(random, np.int8, (8, 8, 3, 3)), pads=[1] * 4))
        x = b.QuantizeLinear(b.MaxPool(y, kernel_shape=[2, 2], pads=[1, 1, 0, 0]), F(0.05), np.uint8(7))
    _, loops = compiled_text(b.finish(x).SerializeToString(), tmp_path)
    assert "multiply_add" not in loops
    assert " div " not in "".join(line for line in loops.splitlines() if "float32" in line)
    on_every_target(b.finish(x), {"x": codes(random, np.uint8, (1, 8, 12, 12))})


@pytest.mark.parametrize("bias_scale", [None, F(0.003)])
def test_a_float_result_is_that_of_the_float_layer(bias_scale):
    random, b = np.random.default_rng(3), Builder()
    y = qdq_layer(
        b, b.input("x", np.uint8, (1, 5, 6, 6)), codes(random, np.int8, (7, 5, 3, 3)), bias_scale, pads=[1] * 4
    )
    model, inputs = b.finish(y, b.QuantizeLinear(y, F(2), np.int8(-3))), {"x": codes(random, np.uint8, (1, 5, 6, 6))}
    (numbers, steps), expected = on_every_target(model, inputs), run_onnxruntime(model, inputs)
    assert tensor_error(numbers, expected[0]) <= 1
    assert np.abs(steps.astype(int) - expected[1]).max() <= 1


def test_scales_along_the_summed_axis_stay_in_the_sum():
    random, b = np.random.default_rng(4), Builder()
    x = b.DequantizeLinear(b.input("x", np.int8, (3, 16)), random.random(16, F), axis=1)
    model = b.finish(b.MatMul(x, b.DequantizeLinear(codes(random, np.int8, (16, 5)), F(0.1))))
    inputs = {"x": codes(random, np.int8, (3, 16))}
    assert tensor_error(kiln.compile(model.SerializeToString())(inputs["x"]), run_onnxruntime(model, inputs)[0]) <= 1


def test_a_sum_that_int32_could_not_hold_stays_float():
    b, depth = Builder(), 70_000
    x = b.DequantizeLinear(b.input("x", np.uint8, (1, depth)), F(1))
    model = b.finish(b.MatMul(x, b.DequantizeLinear(np.full((depth, 2), 127, np.int8), F(1))))
    y = kiln.compile(model.SerializeToString())(np.full((1, depth), 255, np.uint8))
    np.testing.assert_allclose(y, depth * 255 * 127, rtol=1e-3)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_quantising_rounds_halves_to_even_and_saturates(dtype):
    b, x = Builder(), F([-np.inf, -1e9, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 300, np.inf, np.nan])
    (y,) = on_every_target(b.finish(b.QuantizeLinear(b.input("x", F, x.shape), F(1), dtype(3))), {"x": x})
    limits = np.iinfo(dtype)
    assert y.tolist() == [limits.min] * 2 + [1, 1, 3, 3, 5, 5] + [limits.max] * 2 + [0]


def microsoft_cases():
    random = np.random.default_rng(5)
    a, weights, scales = codes(random, np.uint8, (4, 24)), codes(random, np.int8, (24, 6)) // 2, random.random(6, F)
    bias, s, z = random.random(6, F), F(0.02), np.uint8(100)
    yield "MatMulIntegerToFloat", a, (weights, s, scales, z, np.zeros(6, np.int8), bias), {}
    yield "DynamicQuantizeMatMul", random.standard_normal((4, 24), F), (weights, scales, None, bias), {}
    yield (
        "QGemm",
        a,
        (s, z, weights.T.copy(), scales, np.zeros(6, np.int8), np.arange(6, dtype=np.int32)),
        {"transB": 1, "alpha": 0.5},
    )
    yield "QLinearWhere", a > 9, (a, s, z, a[::-1].copy(), s, z, s, z), {}
    yield "DequantizeLinear", a.astype(np.int16), (s, np.int16(-3)), {}
    table, rows = codes(random, np.uint8, (9, 32)), np.int64([[8, 0], [3, -1]])
    yield "GatherBlockQuantized", rows, (table, random.random((9, 2), F)), {"block_size": 32}
    signed = random.integers(-8, 8, (40, 64)).astype(ml_dtypes.int4)
    yield "GatherBlockQuantized", rows, (signed, random.random((40, 4), F), signed[:, :4].copy()), {"block_size": 16}


@pytest.mark.parametrize(
    ("operator", "x", "weights", "settings"),
    list(microsoft_cases()),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_operator_of_onnx_runtimes(operator, x, weights, settings):
    b = Builder()
    operands = [b.input("x", x.dtype, x.shape), *weights]
    if operator == "GatherBlockQuantized":
        operands[:2] = operands[1::-1]
    model = b.finish(getattr(b, operator)(*operands, **settings, **MICROSOFT))
    assert tensor_error(kiln.compile(model.SerializeToString())(x), run_onnxruntime(model, {"x": x})[0]) <= 1


def test_sums_of_the_models_own_take_no_integer_bias():
    b = Builder()
    sums = b.DequantizeLinear(b.MatMul(b.input("x", np.int32, (1, 2)), np.int32([[1], [1]])), F(1))
    model = b.finish(b.Add(sums, b.DequantizeLinear(np.int32([10**9]), F(1))))
    assert kiln.compile(model.SerializeToString())(np.int32([[10**9, 10**9]])) == F(3e9)


def test_a_shared_operand_is_quantised_once():
    b = Builder()
    y = b.DequantizeLinear(b.input("x", np.uint8, (3,)), F(0.5))
    for _ in range(60):
        y = b.Max(y, y)
    assert on_every_target(b.finish(b.QuantizeLinear(y, F(0.5))), {"x": np.uint8([0, 7, 255])})[0].tolist() == [
        0,
        7,
        255,
    ]


def test_weights_of_four_bits_meet_bytes():
    random, b = np.random.default_rng(6), Builder()
    weights, zeros = (random.integers(0, 16, shape).astype(ml_dtypes.uint4) for shape in ((40, 6), 6))
    x = b.DequantizeLinear(b.input("x", np.uint8, (3, 40)), F(0.5), np.uint8(9))
    model = b.finish(b.MatMul(x, b.DequantizeLinear(weights, np.ones(6, F), zeros)))
    inputs = {"x": codes(random, np.uint8, (3, 40))}
    np.testing.assert_array_equal(on_every_target(model, inputs), run_onnxruntime(model, inputs))


def test_a_sum_of_codes_breaks_ties_as_onnx_runtime_does():
    b, inputs, step = Builder(), {"x": np.arange(256, dtype=np.uint8)}, F(1 / 255)
    operands = b.input("x", np.uint8, (256,)), 2 * step, np.uint8(128), np.uint8([255]), step, np.uint8(0)
    model = b.finish(b.QLinearAdd(*operands, 2 * step, np.uint8(0), **MICROSOFT))
    np.testing.assert_array_equal(on_every_target(model, inputs), run_onnxruntime(model, inputs))
