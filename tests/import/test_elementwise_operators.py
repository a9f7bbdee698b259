"""Arithmetic, logic, casts and activations."""

import numpy as np
from onnx import TensorProto

from tests.support.onnx_cases import Case, Fixed, every_case, f32, floats, i64

X = floats(3, 5)
ROW = floats(5)
POSITIVE = floats(3, 5, low=1.1, high=4)
FRACTIONS = floats(3, 5, low=-0.9, high=0.9)
EXTREMES = f32(-100, -20, -1e-3, 0, 1e-3, 20, 100)
SPECIAL = f32(np.nan, np.inf, -np.inf, 0, -1)
A, B = np.array([True, True, False, False]), np.array([True, False, True, False])
NAN = np.nan


@every_case(
    *(Case(name, X) for name in ["Abs", "Asinh", "Atan", "Ceil", "Cos", "Cosh", "Erf", "Exp", "Floor", "Neg"]),
    *(Case(name, X) for name in ["Reciprocal", "Sign", "Sin", "Sinh", "Tanh", "Identity"]),
    *(Case(name, FRACTIONS) for name in ["Acos", "Asin", "Atanh", "Tan"]),
    *(Case(name, POSITIVE) for name in ["Acosh", "Log", "Sqrt"]),
    Case("Expm1", X, opset=29, expected=np.expm1(X)),
    Case("Log1p", POSITIVE, opset=29, expected=np.log1p(POSITIVE)),
    Case("Round", f32(0.5, 1.5, 2.5, -0.5, -1.5, 0.7)),
    Case("Sign", i64(-4, 0, 9)),
    Case("IsNaN", SPECIAL),
    Case("IsInf", SPECIAL),
    Case("IsInf", SPECIAL, detect_negative=0),
    Case("IsInf", SPECIAL, detect_positive=0),
    Case("Not", A),
    Case("BitwiseNot", i64(0, -1, 5)),
)
def test_functions_of_one_operand(case, target, form):
    case.check(target, form)


@every_case(
    *(Case(name, X, ROW) for name in ["Add", "Sub", "Mul", "Div"]),
    *(Case(name, i64(1, 2, 3), i64(2)) for name in ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]),
    *(Case(name, A, B) for name in ["And", "Or", "Xor"]),
    *(Case(name, i64(12, -3), i64(10, 6)) for name in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]),
    *(Case(name, X, ROW, floats(3, 1)) for name in ["Min", "Max", "Sum", "Mean"]),
    Case("Add", floats(3, 1), floats(2, 1, 4)),
    Case("Add", floats(0, 5), ROW),
    Case("Mul", X.astype(np.float16), ROW.astype(np.float16)),
    Case("Div", i64(8, -7), i64(-3, 2), expected=i64(-2, -3)),
    Case("Mod", i64(-5, 5, -6, 5), i64(3, -3, 3, 3), expected=i64(1, -1, 0, 2)),
    Case("Mod", f32(-5.5), f32(3), fmod=1, expected=f32(-2.5)),
    Case("Pow", POSITIVE, ROW),
    Case("Pow", X, i64(3)),
    Case("Pow", i64(2, -3, 7), i64(10, 3, 0)),
    Case("Pow", i64(3, -7, 3, 2), i64(39, 21, 1 << 40, 64), expected=i64(3, -7, 3, 2) ** i64(39, 21, 1 << 40, 64)),
    Case("Pow", np.int32([3, -5]), Fixed(i64(21)), expected=np.int32([3, -5]) ** 21),
    Case("Pow", i64(1, -1, -1, 2), i64(-3, -3, -2, -1), expected=i64(1, -1, 1, 0)),
    Case("BitShift", np.array([1, 200], np.uint8), np.array([3, 1], np.uint8), direction="LEFT"),
    Case("BitShift", np.array([1, 200], np.uint8), np.array([3, 1], np.uint8), direction="RIGHT"),
    Case("Where", A, floats(4), floats(2, 1)),
)
def test_operands_broadcast(case, target, form):
    case.check(target, form)


@every_case(
    Case("Cast", f32(-1.7, 0.2, 3.9), to=TensorProto.INT32),
    Case("Cast", f32(-0.2, 0, NAN), to=TensorProto.BOOL),
    Case("Cast", i64(300, -1), to=TensorProto.UINT8),
    Case("Cast", X, to=TensorProto.FLOAT16, saturate=1),
    Case("CastLike", A, X),
    Case("BitCast", X, to=TensorProto.INT32, opset=26, expected=X.view(np.int32)),
)
def test_casts(case, target, form):
    case.check(target, form)


@every_case(
    *(Case(name, EXTREMES) for name in ["Celu", "Elu", "Gelu", "Mish", "Sigmoid", "Softplus"]),
    *(Case(name, X) for name in ["Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Relu", "Selu", "Shrink"]),
    *(Case(name, X) for name in ["Softplus", "Softsign", "ThresholdedRelu"]),
    *(Case(name, X, alpha=0.3) for name in ["Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "ThresholdedRelu"]),
    Case("Gelu", X, approximate="tanh"),
    Case("Swish", X, alpha=0.5, opset=24, expected=X / (1 + np.exp(-0.5 * X))),
    Case("Shrink", X, bias=0.25, lambd=1.0),
    Case("PRelu", floats(2, 3, 4), floats(3, 1)),
    Case("Clip", X, np.float32(-1), np.float32(0.5)),
    Case("Clip", X, None, np.float32(0.5)),
    Case("Clip", X, np.float32(1), np.float32(-1)),
    Case("Clip", X, min=-1.0, opset=9),
    Case("Dropout", X, ratio=0.5, opset=10),
    Case("Dropout", X, np.float32(0.5), Fixed(np.False_), outputs=2),
)
def test_activations(case, target, form):
    case.check(target, form)


@every_case(
    Case("Relu", f32(NAN, -1), expected=f32(NAN, 0)),
    Case("Max", f32(NAN, 1, 2), f32(1, NAN, 3), expected=f32(NAN, NAN, 3)),
    Case("Min", f32(NAN, 1, 2), f32(1, NAN, 3), expected=f32(NAN, NAN, 2)),
    Case("Clip", f32(NAN, 9), np.float32(0), np.float32(6), expected=f32(NAN, 6)),
    *(Case(name, f32(NAN), expected=f32(NAN)) for name in ["Elu", "HardSigmoid", "LeakyRelu", "Sign", "Softplus"]),
)
def test_nan_propagates(case, target, form):
    case.check(target, form)
