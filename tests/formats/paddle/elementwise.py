"""Functions of elements, reductions and products."""

import numpy as np
import paddle
from paddle.nn import functional as fn

from tests.formats.paddle.saving import LEGACY, bools, case, floats, given, integers, tensor, weight

SPECIAL = [np.nan, np.inf, -np.inf, 0, -0.0, 1.5, -1.5]


def each(names, *operands, of=paddle):
    return [getattr(of, name)(*operands) for name in names.split()]


@case(x=floats(3, 5))
def functions_of_any_number(x):
    return each("abs asinh atan ceil cos cosh erf exp expm1 floor reciprocal sign sin sinh square tan tanh trunc", x)


@case(x=floats(3, 5, low=0.05, high=0.95))
def functions_of_fractions(x):
    names = "acos asin atanh digamma erfinv lgamma log log10 log1p log2 logit rsqrt sqrt"
    return [*each(names, x), paddle.acosh(x + 1), paddle.logit(x, 0.2)]


@case(x=given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49999997, 1.26, -137.0]))
def rounding(x):
    return [paddle.round(x)] + ([] if LEGACY else [paddle.round(x, 1), paddle.round(x, -1)])


@case(x=given(SPECIAL), y=given([1, np.inf, np.nan, 1e-9, 2, 1.50001, -1.6]))
def special_values(x, y):
    close = [paddle.isclose(x, y), paddle.isclose(x, x, equal_nan=True), paddle.isclose(x, y, rtol=0.1, atol=0.0)]
    whole = [paddle.allclose(x, y), paddle.allclose(y, y, equal_nan=True), paddle.equal_all(x, y)]
    return [*each("isfinite isinf isnan", x), *each("fmax fmin", x, y), *close, *whole]


@case(x=floats((2, 3), 5), n=integers(4, low=-9, high=9, dtype="int32"))
def scaling_and_clipping(x, n):
    return [
        paddle.scale(x, 2.5, 1.0),
        paddle.scale(x, 2.5, 1.0, bias_after_scale=False),
        paddle.scale(x, tensor(3.0, "float32")),
        n * 3 - 2,
        paddle.clip(x, -0.5, 1.0),
        paddle.clip(x, min=0.25),
        paddle.clip(x, max=x.mean()),
        paddle.clip(n, -3),
        paddle.pow(x, 3),
        paddle.pow(x.abs(), 0.7),
        paddle.pow(n, 2),
        paddle.increment(x.sum().reshape([1]), 2.0),
        *(x.cast(dtype) for dtype in ("int32", "int64", "bool", "float64", "float16")),
    ]


@case(x=floats((2, 3), 1, 4), y=floats(3, 1))
def arithmetic(x, y):
    names = "add subtract multiply divide maximum minimum remainder heaviside"
    return [
        *each(names, x, y),
        paddle.pow(x.abs(), y),
        paddle.atan2(x, x.cos()),
        paddle.lerp(x, y, 0.3),
        paddle.add_n([x, x * x, x]),
        paddle.where(x > y, x, y),
    ]


@case(a=given([7, -7, 7, -7, 6, 0], dtype="int64"), b=given([2, 2, -2, -2, 3, 5], dtype="int64"))
def integer_arithmetic(a, b):
    names = "add subtract multiply divide floor_divide remainder maximum bitwise_and bitwise_or bitwise_xor"
    return [*each(names, a, b), paddle.bitwise_not(a), paddle.pow(a, b.abs()), a.sign(), paddle.equal_all(a, a)]


@case(a=integers(2, 5), b=integers(5), p=bools(2, 5), q=bools(5))
def comparisons(a, b, p, q):
    names = "equal not_equal less_than less_equal greater_than greater_equal"
    return [*each(names, a, b), *each("logical_and logical_or logical_xor", p, q), paddle.logical_not(p)]


@case(only=not LEGACY, x=floats(2, 4), a=integers(4, low=-99, high=99), b=integers(4))
def functions_of_paddle_3(x, a, b):
    return [
        paddle.copysign(x, x.flip(1)),
        paddle.bitwise_left_shift(a, b),
        paddle.bitwise_right_shift(a, b),
        paddle.masked_fill(x, x > 0, -3.0),
        paddle._C_ops.swiglu(x, None),
        paddle._C_ops.swiglu(x, x + 1),
        fn.thresholded_relu(x, 0.5, -1.0),
        paddle.baddbmm(x[None, :, :2], x[None], x.T[None], 0.5, 2.0),
        paddle.cumprod(x, 1),
    ]


@case(x=floats(2, 4, 3, low=-8, high=8))
def activations(x):
    names = "celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid log_softmax mish relu relu6"
    more = "selu sigmoid silu softmax softplus softshrink softsign swish tanhshrink thresholded_relu"
    return each(f"{names} {more}", x, of=fn)


@case(x=floats(2, 4, 3, 2, low=-4, high=4))
def activations_with_settings(x):
    return [
        fn.celu(x, 0.5),
        fn.elu(x, 0.3),
        fn.gelu(x, approximate=True),
        fn.hardshrink(x, 1.5),
        fn.hardsigmoid(x, 0.3, 0.4),
        fn.hardtanh(x, -2, 0.5),
        fn.leaky_relu(x, 0.3),
        fn.log_softmax(x, 1),
        fn.selu(x, 1.5, 0.7),
        fn.softmax(x, -3),
        fn.softplus(x, 2, 3),
        fn.softshrink(x, 1.25),
        paddle.stanh(x, 0.5, 2.0),
        fn.maxout(x, 2),
        fn.maxout(x, 2, axis=-1),
        *([] if LEGACY else [fn.rrelu(x, 0.1, 0.5, training=False)]),
        fn.prelu(x, weight(1)),
        fn.prelu(x, weight(4)),
        fn.prelu(x, weight(2), "NHWC"),
        fn.dropout(x, 0.3, training=False),
        fn.dropout(x, 0.3, training=False, mode="downscale_in_infer"),
    ]


@case(x=floats((2, 3), 3, 4))
def reductions(x):
    return [
        *each("sum mean max min prod logsumexp", x),
        *each("sum mean max min amax amin prod logsumexp", x, [0, -1]),
        paddle.sum(x, 1, keepdim=True),
        paddle.sum(x, tensor(2, "int64")),
        paddle.sum(x, 0, dtype="float64"),
        paddle.mean(x, keepdim=True),
        paddle.max(x, -2, keepdim=True),
        paddle.var(x, 1),
        paddle.std(x, 2, unbiased=False),
    ]


@case(p=bools(3, 4), n=integers(3, 4, low=-5, high=9, dtype="int32"))
def reductions_of_integers(p, n):
    totals = [p.sum(1), n.sum(), n.max(0), n.prod(1), n.cumsum(1), n.cumsum(0, dtype="int64")]
    return [paddle.all(p, 1), paddle.any(p, 0, keepdim=True), paddle.any(p), *totals]


@case(x=floats(2, 3, 4))
def norms_and_running_totals(x):
    return [
        *(paddle.norm(x, order, 1) for order in (0, 1, 2, 3, np.inf, -np.inf)),
        paddle.norm(x, 2, -1, keepdim=True),
        paddle.norm(x, "fro", [1, 2]),
        paddle.norm(x),
        paddle.dist(x, x.sin(), 3),
        fn.normalize(x, axis=2),
        fn.cosine_similarity(x, x.cos()),
        paddle.cumsum(x),
        paddle.cumsum(x, -2),
        paddle.cumprod(x, 1),
    ]


@case(fixed=LEGACY, x=floats((2, 3), 3, 5), edges=given([-1, 0, 0, 1]), n=integers(3, 4, high=4))
def ordering(x, edges, n):
    return [
        paddle.argmax(x),
        paddle.argmax(x, 1, keepdim=True),
        paddle.argmin(x, -1, dtype="int32"),
        paddle.argmin(x, keepdim=True),
        *paddle.topk(x, 2),
        *paddle.topk(x, tensor(2), axis=1, largest=False),
        paddle.argsort(x, 1, descending=True),
        paddle.sort(x),
        *paddle.kthvalue(x, 2),
        *paddle.kthvalue(x, 3, 1, keepdim=True),
        paddle.searchsorted(edges, x.floor()),
        paddle.searchsorted(edges, x.floor(), out_int32=True, right=True),
        *paddle.unique(n, True, True, True),
        *paddle.unique(n // 3, return_inverse=True, axis=1, dtype="int32"),
    ]


@case(a=floats((2, 1), 3, 4), b=floats(4, 3), v=floats(4))
def products(a, b, v):
    return [
        paddle.matmul(a, b),
        paddle.matmul(a, b, True, True),
        paddle.matmul(a, v, transpose_y=True),
        paddle.matmul(v, v),
        paddle.bmm(a, a.transpose([0, 2, 1])),
        paddle.mv(b.T, v),
        paddle.dot(b, b),
        paddle.addmm(weight(1, 3), b.T, b, 0.5, 2.0),
        fn.linear(a, weight(4, 2), weight(2)),
        fn.bilinear(b, b[:, :2], weight(5, 3, 2), weight(1, 5)),
        paddle.einsum("bij,jk->bki", a, b),
        paddle.cross(b, b.cos()),
        paddle.kron(b, v),
        paddle.linalg.det(b[:3]),
        paddle.inverse(b[:3]),
    ]


@case(x=floats(2, 3, 4), v=floats(3))
def diagonals(x, v):
    return [
        paddle.tril(x),
        paddle.triu(x, 1),
        paddle.tril(x, -1),
        paddle.diagonal(x, 1, 1, 2),
        paddle.diagonal(x, -1, 2, 0),
        paddle.trace(x, 1, -2, -1),
        paddle.diag(v, -1, 7),
        paddle.diag(x[0], 2),
        paddle.diag_embed(x[0], 1, 2, 0),
    ]
