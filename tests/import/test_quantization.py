"""Quantisation, and the products of quantised tensors."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto

import kiln
from tests.support.onnx_cases import Case, every_case, f32, floats, make_model, node, run_onnxruntime


def codes(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return np.random.default_rng([*shape, limits.bits]).integers(limits.min, limits.max + 1, shape).astype(dtype)


def scales(*shape):
    return floats(*shape, low=0.01, high=0.05)


def check_exactly(case, target, form):
    model, inputs = case.model(form)
    expected = run_onnxruntime(*case.model("values")) if case.expected is None else [case.expected]
    results = kiln.compile(model.SerializeToString(), target=target).run(inputs).values()
    for result, wanted in zip(results, expected, strict=True):
        assert_array_equal(result, wanted, strict=True)


ONE, HALF, TWO = np.float32(1), np.float32(0.5), np.float32(2)
TIES = f32(-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 1e10, -1e10, np.inf)


@every_case(
    Case("QuantizeLinear", floats(3, 37), np.float32(0.01), opset=10),
    Case("QuantizeLinear", TIES, ONE, np.int8(1), expected=np.int8([-1, -1, 1, 1, 3, 3, 127, -128, 127])),
    Case("QuantizeLinear", floats(2, 5, 19), scales(5), codes("uint8", 5), opset=13),
    Case("QuantizeLinear", floats(2, 5, 19), scales(19) / 1000, codes("int16", 19), axis=-1),
    Case("QuantizeLinear", floats(3, 10, 4), scales(3, 3, 4), codes("int8", 3, 3, 4), block_size=4),
    Case("QuantizeLinear", floats(3, 10), scales(3, 1), block_size=16, output_dtype=TensorProto.UINT16),
    Case(
        "QuantizeLinear",
        TIES,
        ONE,
        np.array(-1, "int4"),
        expected=np.array([-3, -3, -1, -1, 1, 1, 7, -8, 7], "int4"),
    ),
    Case("QuantizeLinear", TIES, ONE, np.array(1, "uint2"), expected=np.array([0, 0, 1, 1, 3, 3, 3, 0, 3], "uint2")),
    Case(
        "QuantizeLinear",
        f32(0.3, 1e6, -np.inf),
        HALF,
        output_dtype=TensorProto.FLOAT8E4M3FN,
        expected=np.array([0.625, 448, -448], "float8_e4m3fn"),
    ),
    Case(
        "QuantizeLinear",
        f32(0.3, 1e6),
        HALF,
        output_dtype=TensorProto.FLOAT8E5M2,
        saturate=0,
        expected=np.array([0.625, np.inf], "float8_e5m2"),
    ),
    Case("QuantizeLinear", f32(2049), np.float16(1), np.int16(0), opset=23, expected=np.int16([2048])),
    Case("QuantizeLinear", f32(2049), np.float16(1), np.int16(0), opset=23, precision=1, expected=np.int16([2049])),
    Case("QuantizeLinear", np.int32([7, 9]), np.int32(2), opset=23, expected=np.uint8([4, 4])),
    Case("QuantizeLinear", f32(7, 13), np.array(4, "float8_e8m0fnu"), opset=24, expected=np.uint8([2, 3])),
    Case("DynamicQuantizeLinear", floats(5, 21), outputs=3),
    Case("DynamicQuantizeLinear", floats(40, low=1), outputs=3),
    Case("DynamicQuantizeLinear", f32(0, 0), outputs=3),
)
def test_quantizing(case, target, form):
    check_exactly(case, target, form)


@every_case(
    Case("DequantizeLinear", codes("uint8", 3, 37), np.float32(0.1), np.uint8(200), opset=10),
    Case("DequantizeLinear", codes("int32", 9), scales(1)),
    Case("DequantizeLinear", codes("int8", 4, 9), scales(4), codes("int8", 4), axis=0),
    Case("DequantizeLinear", codes("uint16", 3, 10), scales(3, 3), codes("uint16", 3, 3), block_size=4),
    Case("DequantizeLinear", codes("int8", 3, 10), np.float16(0.1)),
    Case("DequantizeLinear", np.array([-8, 7], "int4"), TWO, np.array(7, "int4"), expected=f32(-30, 0)),
    Case(
        "DequantizeLinear",
        np.array([[0.5, -6, 3]], "float4_e2m1fn"),
        np.array([[4, 0.25]], "float8_e8m0fnu"),
        block_size=2,
        output_dtype=TensorProto.FLOAT16,
        opset=24,
        expected=np.float16([[2, -24, 0.75]]),
    ),
)
def test_dequantizing(case, target, form):
    check_exactly(case, target, form)


A, B = codes("uint8", 2, 7, 33), codes("int8", 33, 18)
ROWS = codes("uint8", 7)
IMAGE, FILTERS = codes("uint8", 2, 4, 7, 9), codes("uint8", 6, 2, 3, 3)
WINDOW = {"group": 2, "pads": [1, 2, 0, 1], "strides": [1, 2]}
EXTREME = np.full((3, 600), 255, np.uint8), np.full((600, 17), -128, np.int8)


@every_case(
    Case("MatMulInteger", *EXTREME, expected=np.full((3, 17), -255 * 128 * 600, np.int32)),
    Case("MatMulInteger", A, B.view(np.uint8), np.uint8(3), codes("uint8", 18)),
    Case("MatMulInteger", A[0], B, ROWS, expected=(A[0].astype(np.int32) - ROWS[:, None]) @ B),
    Case("MatMulInteger", A[0, 0], B, np.uint8([9]), expected=(A[0, 0].astype(np.int32) - 9) @ B),
    Case("QLinearMatMul", A, HALF, np.uint8(120), B.view(np.uint8), scales(18), codes("uint8", 18), TWO * 9, ROWS[0]),
    Case(
        "QLinearMatMul",
        *(np.int8([[1, 2], [3, 4]]), f32(1, 2), np.int8([0, 1])),
        *(np.int8([1, 2]), ONE, np.int8(0)),
        *(TWO, np.int8(1)),
        expected=np.int8([3, 9]),
    ),
    Case(
        "QLinearMatMul",
        *(np.array([[1.5, 448]], "float8_e4m3fn"), ONE, np.array(0, "float8_e4m3fn")),
        *(np.array([[2, 0], [0, 4]], "float8_e5m2"), ONE, np.array(0, "float8_e5m2")),
        *(TWO, np.array(0, "float8_e4m3fn")),
        expected=np.array([[1.5, 448]], "float8_e4m3fn"),
    ),
    Case("ConvInteger", IMAGE, FILTERS, np.uint8(100), np.uint8(7), **WINDOW),
    Case("ConvInteger", IMAGE[:, :2, 0], FILTERS[:, :, 0], auto_pad="SAME_LOWER"),
    Case(
        "QLinearConv",
        *(IMAGE, HALF, np.uint8(130)),
        *(FILTERS, scales(6), np.full(6, 120, np.uint8)),
        *(TWO * 3, np.uint8(128)),
        codes("int16", 6).astype(np.int32),
        **WINDOW,
    ),
)
def test_products(case, target, form):
    check_exactly(case, target, form)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("QuantizeLinear", floats(2, 8), scales(2, 3), block_size=4), r"needs \[2, 2\] scales and zero points"),
        (Case("QuantizeLinear", floats(2, 8), scales(2, 2)), "need a block size"),
        (Case("QuantizeLinear", floats(2, 8), scales(3)), r"cannot broadcast \[3\] to \[8\]"),
        (Case("QuantizeLinear", floats(2), ONE, np.int8(0), output_dtype=2), "uint8 cannot have a zero point of int8"),
        (Case("DequantizeLinear", B.astype(np.int64), ONE), "int64 is not a quantised type"),
        (Case("DequantizeLinear", B, ONE, np.uint8(0)), "int8 cannot have a zero point of uint8"),
        (Case("DequantizeLinear", B, np.array(1, "float8_e8m0fnu"), opset=24), "output_dtype must name a wider float"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(case, message):
    with pytest.raises(kiln.Error, match=message):
        kiln.read(case.model("values")[0].SerializeToString())


def test_a_vector_takes_one_scale_of_open_length():
    inputs = {"x": f32(1, 2, 3), "scale": f32(0.5)}
    model = make_model([node("QuantizeLinear", "x scale", "y")], inputs, shapes={"scale": ["n"]})
    compiled = kiln.compile(model.SerializeToString())
    assert_array_equal(compiled(*inputs.values()), np.uint8([2, 4, 6]), strict=True)
    with pytest.raises(kiln.Error, match="reshape"):
        compiled(inputs["x"], inputs["x"])
