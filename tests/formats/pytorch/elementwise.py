"""Arithmetic, logic, activations, reductions and the promotion of types."""

import math

import torch
from torch.nn import functional

from tests.formats.pytorch.exporting import bools, exported, floats, integers, positive

aten = torch.ops.aten
SPECIAL = torch.tensor([0.0, -0.0, 1.5, -2.5, 0.5, math.inf, -math.inf, math.nan])
HALF, BRAIN, DOUBLE = torch.float16, torch.bfloat16, torch.float64


def each(names, *arguments, **keywords):
    return {name: getattr(aten, name)(*arguments, **keywords) for name in names.split()}


def unary(x, unit, large, n):
    return (
        each("abs absolute asinh atan arctan ceil cos cosh erf erfc exp exp2 expm1 floor frac neg negative round", x),
        each("sgn sign sin sinc sinh square tan tanh trunc deg2rad rad2deg special_erf special_expit special_expm1", x),
        each("acos arccos asin arcsin atanh erfinv logit log1p", unit),
        each("acosh digamma lgamma log log10 log2 reciprocal rsqrt sqrt", large),
        each("abs ceil floor neg round sign sin square trunc sigmoid", n),
        [torch.round(x * 100, decimals=1), torch.round(x * 100, decimals=-1), torch.logit(unit, 0.3)],
    )


def special_values(x, n):
    return (
        each("isnan isinf isfinite isposinf isneginf signbit sign round trunc relu nan_to_num logical_not", x),
        each("isnan isinf isfinite signbit nan_to_num", n),
        [(n * 0.0).digamma(), (n / 4).logit(0.6)],
        each("maximum minimum fmax fmin eq ne lt ge atan2 logaddexp xlogy isclose", x[:, None], x),
        [x.nan_to_num(1, 2, 3), x.half().nan_to_num(), x.clamp(-1, 1), x.isclose(x, equal_nan=True), x.argmax()],
        [x[:5].nansum(), x[[2, 3, 7]].nanmean(), x.median(), x.sort()[1], x.cummax(0), torch.copysign(n[:1], x[:7])],
    )


def binary(x, y, p, n, m):
    return (
        each("add sub mul div subtract multiply divide true_divide rsub fmod remainder floor_divide", x, y),
        each("atan2 arctan2 copysign hypot logaddexp maximum minimum max min", x, y),
        each("add sub mul div rsub fmod remainder floor_divide maximum", n, m * 2 + 1),
        [getattr(aten, name).Scalar(x, 1.5) for name in ("add", "sub", "mul", "div", "fmod", "remainder")],
        [torch.div(a, b, rounding_mode=mode) for a, b in ((x, y), (n, -3)) for mode in ("floor", "trunc", None)],
        [aten.div.Scalar_mode(x, 0.3, rounding_mode="floor"), torch.ones_like(x) // 0.1, n % -4, 2 - x, 3 / p],
        [x.add(y, alpha=2.5), n.sub(m, alpha=3), torch.rsub(x, 1, alpha=2), torch.xlogy(x, p)],
        [p**y, p**0.5, p**-0.5, x**2, x**3, 2**x, p**1.7, n**3, n ** m.abs(), 3 ** (m + 30), n**2.0],
        [x.addcmul(y, p, value=2), x.addcdiv(y, p), x.lerp(y, 0.3), x.lerp(y, p)],
        [x.clamp(min=0), x.clamp(y, p), x.clamp(max=y), x.clip(1, -1), x.clamp_min(0.2), n.clamp_max(2), n.clamp(0.5)],
    )


def logic(x, n, m, a, b):
    comparisons = "eq ne lt le gt ge greater greater_equal less less_equal not_equal"
    return (
        [each(comparisons, n, m), each(comparisons, n, 2), each("eq lt ge", n, 2.5), each("lt eq", a, b)],
        [each("bitwise_and bitwise_or bitwise_xor __and__ __or__ __xor__", *it) for it in ((n, m), (n, 6), (a, b))],
        each("bitwise_left_shift bitwise_right_shift __lshift__ __rshift__", n, m.abs()),
        [each("logical_and logical_or logical_xor", x, n), ~n, ~a, a + b, a * b, a.maximum(b), a * 2, a + 0.5],
        [torch.where(a, x, n), torch.where(a, 1, 2.5), torch.where(a, x, 0), torch.where(a, -1, n)],
        [x.masked_fill(b, -math.inf), n.masked_fill(a, m[0]), x.tril(), x.triu(1), a.tril(-1)],
        [torch.isin(n, m), torch.isin(n, 3, invert=True), x.isclose(x * 1.01, rtol=0.005, atol=0.004)],
    )


def promotion(h, b, f, d, u, i):
    tensors = (h, b, f, d, u, i, i.long(), u > 100)
    return (
        [[x + y for y in tensors] for x in tensors],
        [[x * 2, x * 0.5, x / 3, x + d[0], x + i[0], x < 0.3, x == i, x > d[0], x.sum()] for x in tensors],
        [f.to(DOUBLE), (f * 9).to(torch.int16), f.bool(), i.type_as(h), f.to(d), f.view(torch.int32), h * 1e5 / 1e5],
        [torch.cat([i, f]), (h / 1e3).mul_(f * 1e6), h / 1e3 * (f[0] * 1e6)],
    )


def activations(x, slopes):
    return (
        each("celu elu gelu glu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid mish relu", x),
        each("relu6 rrelu selu sigmoid silu softplus softshrink", x),
        [aten.elu(x, 0.5, 2, 3), aten.celu(x, 2), aten.gelu(x, approximate="tanh"), aten.glu(x, 0)],
        [aten.hardshrink(x, 2), aten.softshrink(x, 2), aten.hardtanh(x, -2, 0.5), aten.leaky_relu(x, 0.3)],
        [aten.softplus(x, 2, 1), aten.threshold(x, 1, -4), aten.prelu(x, slopes), aten.prelu(x, slopes[:1])],
        [functional.softsign(x), functional.tanhshrink(x), functional.softmin(x, 1), functional.normalize(x)],
    )


def reductions(x, n, a):
    return (
        each("sum mean prod amax amin max min argmax argmin var std var_mean std_mean aminmax median norm", x),
        each("sum mean prod amax amin max min argmax argmin logsumexp cumsum cumprod cummin median", x, -2),
        each("sum mean amax logsumexp", x, [0, -1], True),
        each("sum prod max argmin cumsum cummax count_nonzero", n, 1),
        [each("any all sum count_nonzero max", a), each("any all", a, 1, True), each("any all", n, [0, 1])],
        [x.argmax(keepdim=True), x.max(1, keepdim=True)[0], x.sum(1, dtype=DOUBLE), n.mean(dtype=torch.float32)],
        [x.var(1, unbiased=False), x.var((0, 2), correction=2, keepdim=True), aten.var.dim(x, [1]), x[0].trace()],
        [torch.linalg.vector_norm(x, order, (0, 2)) for order in (2, 1, 0, 3, math.inf, -math.inf)],
        [x.norm(dim=1, keepdim=True), torch.linalg.norm(x[0]), torch.linalg.norm(x, 1, -1), aten.norm(x, 3, [1])],
        [aten.frobenius_norm(x, [1, 2]), x[0, 0, 0].sum(0), x[:, :0].sum(1), aten.any.dims(a, [])],
    )


def ordering(x, n, edges):
    edges = edges.sort()[0]
    return (
        [x.sort(), x.sort(0, True), n.sort(stable=True, dim=1), n.argsort(stable=True, descending=True), x.argsort(0)],
        [x.topk(2), x.topk(3, 0, largest=False), x.kthvalue(2), x.kthvalue(3, 0, True)],
        [torch.bucketize(x, edges), torch.bucketize(n, torch.arange(-3, 4), right=True, out_int32=True)],
        [torch.searchsorted(n.sort()[0], n, side="right"), torch.searchsorted(x, x + 0.1, sorter=x.argsort())],
        [torch.unique(n, return_inverse=True, return_counts=True), torch.bincount(n.flatten().abs(), minlength=3)],
    )


def spectra(x, y, wave):
    fft, z = torch.fft, torch.complex(x, y)
    results = (
        [fft.fft(x), fft.ifft(z, norm="ortho"), fft.fft(z, 4, 1), fft.fft2(z), fft.ifft2(x), fft.fftn(x), fft.ifftn(z)],
        [fft.rfft(x, 8), fft.rfft2(x, norm="forward"), fft.rfftn(x, dim=(0, 2)), fft.irfft(z), fft.irfft(z, 7)],
        [fft.irfft2(z, norm="ortho"), fft.irfftn(z, (4, 5))],
        [aten._fft_r2c(x, [1, 2], 1, True), aten._fft_c2r(z, [1, 2], 2, 10), aten._fft_c2c(z, [0], 0, False)],
        [z * z.flip(0), z / (z + 3), z - x, z * 2j, z.exp(), z.conj() * z, z.abs(), z.angle(), z.real, z.imag],
        [torch.polar(x, y).transpose(0, 1)[1:].sum(0), torch.cat([z, -z]), torch.view_as_complex(x.view(2, 9, 2))],
        [
            torch.istft(z, 4, 2, window=x[0, 0, :4].exp()),
            torch.istft(z[0], 5, 1, center=False, normalized=True, length=8),
        ],
        torch.stft(wave, 16, 4, 12, torch.hann_window(12), return_complex=True),
        torch.stft(wave[0], 8, window=torch.hamming_window(8, False), normalized=True, return_complex=True).abs(),
    )
    return torch.utils._pytree.tree_map(lambda it: torch.view_as_real(it) if it.is_complex() else it, results)


def random_numbers(x):
    """Only what holds of any draw can be compared."""

    def near(value, wanted):
        return (value - wanted).abs() < 0.15

    x = x.expand(4000)
    dropped, kept = aten.native_dropout(x, 0.25, True)
    uniform = [torch.rand(4000), torch.rand_like(x), (x.clone().uniform_(2, 4) - 2) / 2]
    normal = [torch.randn(4000), torch.randn_like(x), (torch.normal(x, 2.0) - x) / 2, x.clone().normal_()]
    whole = [torch.randint(2, 5, (4000,)), torch.randint_like(x, 2, 5)]
    order = torch.randperm(50)
    return (
        [[near(it.mean(), 0.5), near(it.max(), 1), it.min() >= 0] for it in uniform],
        [[near(it.mean(), 0), near(it.std(), 1)] for it in normal],
        [[it.min(), it.max()] for it in whole],
        [order.sort()[0], (order == torch.arange(50)).all(), near(torch.bernoulli(x * 0 + 0.2).mean(), 0.2)],
        near(torch.multinomial(torch.tensor([1.0, 0, 3]), 4000, True).float().mean(), 1.5),
        near(torch.multinomial(torch.tensor([1.0, 0, 3]).expand(4000, 3), 2)[:, 1].float().mean(), 0.5),
        [near(kept.float().mean(), 0.75), (dropped - x * kept / 0.75).abs().max() < 1e-5],
        [near(functional.dropout(x, 0.8).ne(0).float().mean(), 0.2), aten.native_dropout(x[:3], 0.5, False)],
        each("dropout alpha_dropout feature_dropout feature_alpha_dropout", x[:4], 0.5, False),
    )


CASES = {
    "unary": exported(unary, floats(7), floats(7, low=0.05, high=0.95), floats(7, low=1.1, high=9), integers(7)),
    "special_values": exported(special_values, SPECIAL, integers(5)),
    "binary": exported(binary, floats(3, 5), floats(5), positive(3, 1), integers(3, 5), integers(5, low=-3, high=4)),
    "logic": exported(logic, floats(3, 5), integers(3, 5, low=-3, high=4), integers(5, high=4), bools(3, 5), bools(5)),
    "promotion": exported(
        promotion,
        *(floats(5, dtype=dtype, low=-0.6, high=0.6) for dtype in (HALF, BRAIN, torch.float32, DOUBLE)),
        integers(5, low=0, high=256, dtype=torch.uint8),
        integers(5, dtype=torch.int8),
    ),
    "activations": exported(activations, floats(2, 3, 4, low=-7, high=7), floats(3)),
    "reductions": exported(reductions, floats(2, 3, 5), integers(3, 4, low=-2, high=3), bools(3, 4)),
    "ordering": exported(ordering, floats(4, 5), integers(3, 6, low=-3, high=4), floats(70)),
    "spectra": exported(spectra, floats(2, 3, 6), floats(2, 3, 6), floats(2, 40)),
    "random_numbers": exported(random_numbers, positive(1)),
}
