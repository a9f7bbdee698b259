"""Reductions, products and normalisations."""

import numpy as np

from tests.support.onnx_cases import Case, Fixed, every_case, f32, fixed, floats, i64

X = floats(2, 3, 4)
IMAGE = floats(2, 6, 3, 4)
POSITIVE = floats(2, 3, 4, low=0.5, high=2)
SCALE, BIAS, MEAN, VARIANCE = floats(6), floats(6, low=-1), floats(6, high=1), floats(6, low=0.5)
TIES = f32([1, 3, 3, 1], [2, 0, 0, 2])
REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]


@every_case(
    *(Case(f"Reduce{name}", POSITIVE, fixed(-1, 0), keepdims=0) for name in REDUCTIONS),
    Case("ReduceL1", X),
    Case("ReduceMean", X, axes=[1], opset=17),
    Case("ReduceSum", X, axes=[1], opset=12),
    Case("ReduceSum", X, fixed(1), opset=13),
    Case("ReduceSum", X, fixed(), noop_with_empty_axes=1),
    Case("ReduceSum", floats(2, 0), fixed(1)),
    Case("ReduceMax", X > 1, fixed(1)),
    Case("ReduceMin", i64([4, -7], [2, 9]), fixed(0)),
    Case("ReduceLogSumExp", f32([1000, 1000], [-np.inf, -np.inf]), fixed(1), expected=f32([1000.6931], [-np.inf])),
    *(Case(name, TIES, axis=-1, select_last_index=last) for name in ["ArgMax", "ArgMin"] for last in [0, 1]),
    Case("ArgMax", X, keepdims=0),
    *(Case("CumSum", X, Fixed(np.int64(1)), exclusive=a, reverse=b) for a in [0, 1] for b in [0, 1]),
    Case("CumProd", X, Fixed(np.int64(-1)), opset=26, expected=np.cumprod(X, -1)),
)
def test_reductions(case, target, form):
    case.check(target, form)


@every_case(
    Case("MatMul", X, floats(4, 5)),
    Case("MatMul", floats(2, 1, 3, 4), floats(5, 4, 2)),
    Case("MatMul", floats(3), X),
    Case("MatMul", X, floats(4)),
    Case("MatMul", floats(4, 0), floats(0, 4), expected=np.zeros((4, 4), np.float32)),
    Case("Gemm", floats(3, 4), floats(4, 5)),
    Case("Gemm", floats(4, 3), floats(5, 4), floats(5), transA=1, transB=1, alpha=0.5, beta=-2.0),
    Case("Gemm", floats(3, 4), floats(4, 5), floats(3, 1), opset=9),
    Case("Gemm", X, floats(3, 5), transA=1, opset=29, expected=X.swapaxes(1, 2) @ floats(3, 5)),
    Case("Einsum", X, floats(2, 5, 4), equation="bqd, bkd -> bqk"),
    Case("Einsum", X, floats(1, 4, 5), equation="...ij,...jk"),
    Case("Einsum", X, equation="ijk->ki"),
    Case("Einsum", floats(3, 3), equation="ii->i"),
    Case("Einsum", floats(3), floats(4), equation="j,i"),
    Case("Einsum", floats(2, 3), floats(3, 4), floats(4, 5), equation="ij,jk,kl->li"),
)
def test_products(case, target, form):
    case.check(target, form)


@every_case(
    *(Case(name, X, axis=1, opset=opset) for name in ["Softmax", "LogSoftmax", "Hardmax"] for opset in [11, 13]),
    Case("Softmax", X, opset=11),
    Case("Softmax", X * 1000),
    Case("LogSoftmax", X * 1000),
    Case("BatchNormalization", IMAGE, SCALE, BIAS, MEAN, VARIANCE, epsilon=0.1, momentum=0.8),
    Case("BatchNormalization", floats(2, 6), SCALE, BIAS, MEAN, VARIANCE, spatial=1, opset=7),
    Case("InstanceNormalization", IMAGE, SCALE, BIAS),
    Case("GroupNormalization", IMAGE, SCALE, BIAS, num_groups=2),
    Case("LayerNormalization", X, floats(4)),
    Case("LayerNormalization", X, floats(3, 4), floats(3, 4, low=0), axis=1, epsilon=0.1, outputs=3),
    Case(
        "LayerNormalization",
        f32(80000, 80001, 80002, 80003),
        f32(1, 1, 1, 1),
        expected=f32(-1.341635, -0.447212, 0.447212, 1.341635),
    ),
    Case("RMSNormalization", X, floats(4), opset=23),
    Case("MeanVarianceNormalization", IMAGE),
    Case("LpNormalization", X, p=1, axis=1),
    Case("LpNormalization", f32([3, 4], [0, 0])),
    Case("LRN", IMAGE, size=3, alpha=0.5, beta=0.6, bias=2.0),
)
def test_normalizations(case, target, form):
    case.check(target, form)
