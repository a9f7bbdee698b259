"""The operators that a traced function can call."""

# Written by scripts/write_ops.py from src/trace/library.
# mypy: disable-error-code="no-any-return"
# ruff: noqa: N803, RUF022

from __future__ import annotations

import typing as _typing

from kiln._tracing import apply as _apply

if _typing.TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from numpy.typing import DTypeLike

    from kiln._tensor import Floats, Ints, Size, Sizes, Tensor, TensorLike

__all__ = [
    "abs",
    "absolute",
    "adaptive_avg_pool",
    "adaptive_max_pool",
    "add",
    "affine_grid",
    "all",
    "all_class_nms",
    "any",
    "arange",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "asarray",
    "astype",
    "attention",
    "avg_pool",
    "batch_norm",
    "batch_to_space",
    "binary_cross_entropy_with_logits",
    "bincount",
    "bitcast",
    "bitpack",
    "bitserial_conv2d",
    "bitserial_dense",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "box_iou",
    "broadcast_to",
    "ceil",
    "celu",
    "cholesky",
    "clip",
    "concat",
    "concatenate",
    "cond",
    "conv",
    "conv_transpose",
    "copysign",
    "correlation",
    "cos",
    "cosh",
    "count_nonzero",
    "crop_and_resize",
    "cross",
    "cross_entropy",
    "ctc_loss",
    "cumprod",
    "cumsum",
    "deform_conv",
    "depth_to_space",
    "dequantize",
    "det",
    "diag",
    "diagonal",
    "diff",
    "digamma",
    "dilate",
    "dilation2d",
    "divide",
    "dot",
    "dropout",
    "einsum",
    "elu",
    "embedding",
    "equal",
    "erf",
    "erfc",
    "erfinv",
    "exp",
    "exp2",
    "expand_dims",
    "expm1",
    "eye",
    "fft_pairs",
    "flip",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "fold",
    "full",
    "full_like",
    "gammaln",
    "gather_nd",
    "gelu",
    "get_valid_counts",
    "glu",
    "greater",
    "greater_equal",
    "grid_sample",
    "group_norm",
    "gru",
    "hard_shrink",
    "hard_sigmoid",
    "hard_swish",
    "hstack",
    "hypot",
    "ifft_pairs",
    "instance_norm",
    "inv",
    "invert",
    "invert_permutation",
    "irfft_pairs",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "kron",
    "l2_normalize",
    "layer_norm",
    "leaky_relu",
    "left_shift",
    "less",
    "less_equal",
    "linear",
    "linspace",
    "local_response_norm",
    "log",
    "log10",
    "log1p",
    "log2",
    "log_sigmoid",
    "log_softmax",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "lstm",
    "matmul",
    "matrix_set_diag",
    "max",
    "max_pool",
    "maximum",
    "mean",
    "median",
    "meshgrid",
    "min",
    "minimum",
    "mirror_pad",
    "mish",
    "mod",
    "moveaxis",
    "mse_loss",
    "multibox_prior",
    "multibox_transform_loc",
    "multinomial",
    "multiply",
    "nan_to_num",
    "negative",
    "nll_loss",
    "nms",
    "nonzero",
    "norm",
    "normal",
    "not_equal",
    "one_hot",
    "onehot_cross_entropy",
    "ones",
    "ones_like",
    "outer",
    "pad",
    "per_class_nms",
    "positive",
    "power",
    "prelu",
    "prod",
    "proposal",
    "quantize",
    "randint",
    "ravel",
    "reciprocal",
    "relu",
    "remainder",
    "repeat",
    "reshape",
    "resize",
    "reverse_sequence",
    "rfft_pairs",
    "right_shift",
    "rint",
    "rms_norm",
    "rnn",
    "roi_align",
    "roi_pool",
    "roll",
    "rotary_embedding",
    "round",
    "rsqrt",
    "scan",
    "scatter_nd",
    "searchsorted",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_sum",
    "selu",
    "sequence_mask",
    "sigmoid",
    "sign",
    "signbit",
    "silu",
    "sin",
    "sinh",
    "sliding_window",
    "soft_shrink",
    "softmax",
    "softmax_cross_entropy",
    "softplus",
    "softsign",
    "solve",
    "sort",
    "space_to_batch",
    "space_to_depth",
    "sparse_add",
    "sparse_conv2d",
    "sparse_dense",
    "sparse_fill_empty_rows",
    "sparse_reshape",
    "sparse_to_dense",
    "sparse_transpose",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "stft",
    "stop_gradient",
    "strided_set",
    "subtract",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "threefry",
    "threefry_generate",
    "threefry_key",
    "threefry_split",
    "tile",
    "time_distributed",
    "top_k",
    "trace",
    "transpose",
    "tril",
    "triu",
    "trunc",
    "unfold",
    "uniform",
    "unique",
    "unravel_index",
    "unstack",
    "var",
    "vstack",
    "where",
    "while_loop",
    "yolo_reorg",
    "zeros",
    "zeros_like",
]


def add(a: TensorLike, b: TensorLike) -> Tensor:
    """`a + b`."""
    return _apply("add", a=a, b=b)


def subtract(a: TensorLike, b: TensorLike) -> Tensor:
    """`a - b`."""
    return _apply("subtract", a=a, b=b)


def multiply(a: TensorLike, b: TensorLike) -> Tensor:
    """`a * b`."""
    return _apply("multiply", a=a, b=b)


def divide(a: TensorLike, b: TensorLike) -> Tensor:
    """`a / b`, as floats."""
    return _apply("divide", a=a, b=b)


def floor_divide(a: TensorLike, b: TensorLike) -> Tensor:
    """`a // b`: the quotient, rounded down."""
    return _apply("floor_divide", a=a, b=b)


def remainder(a: TensorLike, b: TensorLike) -> Tensor:
    """`a % b`, which has the sign of `b`."""
    return _apply("remainder", a=a, b=b)


def mod(a: TensorLike, b: TensorLike) -> Tensor:
    """Another name for `remainder`."""
    return _apply("mod", a=a, b=b)


def fmod(a: TensorLike, b: TensorLike) -> Tensor:
    """The remainder that has the sign of `a`."""
    return _apply("fmod", a=a, b=b)


def power(a: TensorLike, b: TensorLike) -> Tensor:
    """`a ** b`. An integer to a negative power is truncated."""
    return _apply("power", a=a, b=b)


def negative(x: TensorLike) -> Tensor:
    """`-x`."""
    return _apply("negative", x=x)


def positive(x: TensorLike) -> Tensor:
    """`+x`."""
    return _apply("positive", x=x)


def abs(x: TensorLike) -> Tensor:
    """The magnitude."""
    return _apply("abs", x=x)


def absolute(x: TensorLike) -> Tensor:
    """Another name for `abs`."""
    return _apply("absolute", x=x)


def sign(x: TensorLike) -> Tensor:
    """-1, 0 or 1. A NaN stays."""
    return _apply("sign", x=x)


def copysign(a: TensorLike, b: TensorLike) -> Tensor:
    """The magnitude of `a`, with the sign of `b`."""
    return _apply("copysign", a=a, b=b)


def square(x: TensorLike) -> Tensor:
    """`x * x`."""
    return _apply("square", x=x)


def reciprocal(x: TensorLike) -> Tensor:
    """`1 / x`. An integer's is truncated."""
    return _apply("reciprocal", x=x)


def maximum(a: TensorLike, b: TensorLike) -> Tensor:
    """The greater, or NaN if either is."""
    return _apply("maximum", a=a, b=b)


def minimum(a: TensorLike, b: TensorLike) -> Tensor:
    """The lesser, or NaN if either is."""
    return _apply("minimum", a=a, b=b)


def fmax(a: TensorLike, b: TensorLike) -> Tensor:
    """The greater, or the one that is not NaN."""
    return _apply("fmax", a=a, b=b)


def fmin(a: TensorLike, b: TensorLike) -> Tensor:
    """The lesser, or the one that is not NaN."""
    return _apply("fmin", a=a, b=b)


def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    """`x`, kept from `min` to `max`."""
    return _apply("clip", x=x, min=min, max=max)


def floor(x: TensorLike) -> Tensor:
    """Rounds down."""
    return _apply("floor", x=x)


def ceil(x: TensorLike) -> Tensor:
    """Rounds up."""
    return _apply("ceil", x=x)


def trunc(x: TensorLike) -> Tensor:
    """Rounds towards zero."""
    return _apply("trunc", x=x)


def rint(x: TensorLike) -> Tensor:
    """Rounds to the nearest whole float. Halves go to the even one."""
    return _apply("rint", x=x)


def round(x: TensorLike, decimals: int = 0) -> Tensor:
    """Rounds to that many digits after the point. Halves go to the even one."""
    return _apply("round", x=x, decimals=decimals)


def stop_gradient(x: TensorLike) -> Tensor:
    """`x` itself, as a constant to [`kiln.grad`](training.md)."""
    return _apply("stop_gradient", x=x)


def nan_to_num(x: TensorLike, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Tensor:
    """Replaces NaNs and infinities. By default an infinity becomes the greatest finite number of its sign."""
    return _apply("nan_to_num", x=x, nan=nan, posinf=posinf, neginf=neginf)


def sqrt(x: TensorLike) -> Tensor:
    """The square root."""
    return _apply("sqrt", x=x)


def rsqrt(x: TensorLike) -> Tensor:
    """One over the square root."""
    return _apply("rsqrt", x=x)


def exp(x: TensorLike) -> Tensor:
    """The exponential."""
    return _apply("exp", x=x)


def exp2(x: TensorLike) -> Tensor:
    """`2 ** x`."""
    return _apply("exp2", x=x)


def expm1(x: TensorLike) -> Tensor:
    """`exp(x) - 1`, exact near zero."""
    return _apply("expm1", x=x)


def log(x: TensorLike) -> Tensor:
    """The natural logarithm."""
    return _apply("log", x=x)


def log2(x: TensorLike) -> Tensor:
    """The logarithm to base 2."""
    return _apply("log2", x=x)


def log10(x: TensorLike) -> Tensor:
    """The logarithm to base 10."""
    return _apply("log10", x=x)


def log1p(x: TensorLike) -> Tensor:
    """`log(1 + x)`, exact near zero."""
    return _apply("log1p", x=x)


def logaddexp(a: TensorLike, b: TensorLike) -> Tensor:
    """`log(exp(a) + exp(b))`, without overflow."""
    return _apply("logaddexp", a=a, b=b)


def hypot(a: TensorLike, b: TensorLike) -> Tensor:
    """`sqrt(a * a + b * b)`."""
    return _apply("hypot", a=a, b=b)


def sin(x: TensorLike) -> Tensor:
    """The sine."""
    return _apply("sin", x=x)


def cos(x: TensorLike) -> Tensor:
    """The cosine."""
    return _apply("cos", x=x)


def tan(x: TensorLike) -> Tensor:
    """The tangent."""
    return _apply("tan", x=x)


def arcsin(x: TensorLike) -> Tensor:
    """The inverse of `sin`."""
    return _apply("arcsin", x=x)


def arccos(x: TensorLike) -> Tensor:
    """The inverse of `cos`."""
    return _apply("arccos", x=x)


def arctan(x: TensorLike) -> Tensor:
    """The inverse of `tan`."""
    return _apply("arctan", x=x)


def arctan2(y: TensorLike, x: TensorLike) -> Tensor:
    """The angle of the point (x, y), from -pi to pi."""
    return _apply("arctan2", y=y, x=x)


def sinh(x: TensorLike) -> Tensor:
    """The hyperbolic sine."""
    return _apply("sinh", x=x)


def cosh(x: TensorLike) -> Tensor:
    """The hyperbolic cosine."""
    return _apply("cosh", x=x)


def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent."""
    return _apply("tanh", x=x)


def arcsinh(x: TensorLike) -> Tensor:
    """The inverse of `sinh`."""
    return _apply("arcsinh", x=x)


def arccosh(x: TensorLike) -> Tensor:
    """The inverse of `cosh`."""
    return _apply("arccosh", x=x)


def arctanh(x: TensorLike) -> Tensor:
    """The inverse of `tanh`."""
    return _apply("arctanh", x=x)


def erf(x: TensorLike) -> Tensor:
    """The error function."""
    return _apply("erf", x=x)


def erfc(x: TensorLike) -> Tensor:
    """`1 - erf(x)`, without the cancellation."""
    return _apply("erfc", x=x)


def erfinv(x: TensorLike) -> Tensor:
    """The inverse of `erf`."""
    return _apply("erfinv", x=x)


def gammaln(x: TensorLike) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return _apply("gammaln", x=x)


def digamma(x: TensorLike) -> Tensor:
    """The derivative of `gammaln`."""
    return _apply("digamma", x=x)


def equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a == b`."""
    return _apply("equal", a=a, b=b)


def not_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a != b`."""
    return _apply("not_equal", a=a, b=b)


def less(a: TensorLike, b: TensorLike) -> Tensor:
    """`a < b`."""
    return _apply("less", a=a, b=b)


def less_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a <= b`."""
    return _apply("less_equal", a=a, b=b)


def greater(a: TensorLike, b: TensorLike) -> Tensor:
    """`a > b`."""
    return _apply("greater", a=a, b=b)


def greater_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """`a >= b`."""
    return _apply("greater_equal", a=a, b=b)


def isclose(a: TensorLike, b: TensorLike, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`."""
    return _apply("isclose", a=a, b=b, rtol=rtol, atol=atol, equal_nan=equal_nan)


def isnan(x: TensorLike) -> Tensor:
    """Whether it is NaN."""
    return _apply("isnan", x=x)


def isinf(x: TensorLike) -> Tensor:
    """Whether it is infinite."""
    return _apply("isinf", x=x)


def isfinite(x: TensorLike) -> Tensor:
    """Whether it is neither infinite nor NaN."""
    return _apply("isfinite", x=x)


def signbit(x: TensorLike) -> Tensor:
    """Whether it is negative, or -0."""
    return _apply("signbit", x=x)


def where(condition: TensorLike, a: TensorLike, b: TensorLike) -> Tensor:
    """`a` where `condition` is not zero, and `b` elsewhere."""
    return _apply("where", condition=condition, a=a, b=b)


def logical_and(a: TensorLike, b: TensorLike) -> Tensor:
    """Whether neither is zero."""
    return _apply("logical_and", a=a, b=b)


def logical_or(a: TensorLike, b: TensorLike) -> Tensor:
    """Whether either is not zero."""
    return _apply("logical_or", a=a, b=b)


def logical_xor(a: TensorLike, b: TensorLike) -> Tensor:
    """Whether just one is zero."""
    return _apply("logical_xor", a=a, b=b)


def logical_not(x: TensorLike) -> Tensor:
    """Whether it is zero."""
    return _apply("logical_not", x=x)


def bitwise_and(a: TensorLike, b: TensorLike) -> Tensor:
    """`a & b`."""
    return _apply("bitwise_and", a=a, b=b)


def bitwise_or(a: TensorLike, b: TensorLike) -> Tensor:
    """`a | b`."""
    return _apply("bitwise_or", a=a, b=b)


def bitwise_xor(a: TensorLike, b: TensorLike) -> Tensor:
    """`a ^ b`."""
    return _apply("bitwise_xor", a=a, b=b)


def invert(x: TensorLike) -> Tensor:
    """`~x`."""
    return _apply("invert", x=x)


def left_shift(a: TensorLike, b: TensorLike) -> Tensor:
    """`a << b`."""
    return _apply("left_shift", a=a, b=b)


def right_shift(a: TensorLike, b: TensorLike) -> Tensor:
    """`a >> b`, which keeps the sign."""
    return _apply("right_shift", a=a, b=b)


def asarray(x: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor of a number, an array, or nested lists of those and of tensors."""
    return _apply("asarray", x=x, dtype=dtype)


def astype(x: TensorLike, dtype: DTypeLike) -> Tensor:
    """Converts. A float becomes an integer by truncation; it saturates, and NaN gives 0."""
    return _apply("astype", x=x, dtype=dtype)


def bitcast(x: TensorLike, dtype: DTypeLike) -> Tensor:
    """The same bits as another type. A narrower one adds a last axis, low bytes first, and a wider one takes it."""
    return _apply("bitcast", x=x, dtype=dtype)


def zeros(shape: Sizes, dtype: DTypeLike = "float32") -> Tensor:
    """Zeros."""
    return _apply("zeros", shape=shape, dtype=dtype)


def ones(shape: Sizes, dtype: DTypeLike = "float32") -> Tensor:
    """Ones."""
    return _apply("ones", shape=shape, dtype=dtype)


def full(shape: Sizes, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """`fill_value`, broadcast to `shape`."""
    return _apply("full", shape=shape, fill_value=fill_value, dtype=dtype)


def zeros_like(x: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Zeros in the shape of `x`."""
    return _apply("zeros_like", x=x, dtype=dtype)


def ones_like(x: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Ones in the shape of `x`."""
    return _apply("ones_like", x=x, dtype=dtype)


def full_like(x: TensorLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """`fill_value`, broadcast to the shape of `x`."""
    return _apply("full_like", x=x, fill_value=fill_value, dtype=dtype)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None) -> Tensor:
    """From `start` up to but not including `stop`; or without `stop`, from 0 up to `start`."""
    return _apply("arange", start=start, stop=stop, step=step, dtype=dtype)


def linspace(start: Any, stop: Any, num: Size = 50, endpoint: bool = True, *, dtype: DTypeLike | None = None) -> Tensor:
    """`num` evenly spaced points, along a new first axis."""
    return _apply("linspace", start=start, stop=stop, num=num, endpoint=endpoint, dtype=dtype)


def eye(N: Size, M: Size | None = None, k: Size = 0, dtype: DTypeLike = "float32") -> Tensor:
    """An `N` by `M` matrix with ones on diagonal `k`."""
    return _apply("eye", N=N, M=M, k=k, dtype=dtype)


def meshgrid(*vectors: TensorLike, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Each vector along its own axis of one grid. With 'xy' the first two change places, and with 'ij' not."""
    return _apply("meshgrid", vectors=vectors, indexing=indexing)


def one_hot(indices: TensorLike, depth: Size, axis: int = -1, dtype: DTypeLike = "float32") -> Tensor:
    """A new axis of `depth`, with a one at each index. An index outside it gives only zeros."""
    return _apply("one_hot", indices=indices, depth=depth, axis=axis, dtype=dtype)


def sequence_mask(x: TensorLike, lengths: TensorLike, value: TensorLike = 0, axis: int = 0) -> Tensor:
    """`x`, but `value` past the length of each sequence. Time is `axis`, 0 or 1, and the batch is the other."""
    return _apply("sequence_mask", x=x, lengths=lengths, value=value, axis=axis)


def reshape(x: TensorLike, shape: Sizes) -> Tensor:
    """The same elements in another shape. One size may be -1, for what is left."""
    return _apply("reshape", x=x, shape=shape)


def ravel(x: TensorLike) -> Tensor:
    """All the elements, as a vector."""
    return _apply("ravel", x=x)


def transpose(x: TensorLike, axes: Ints | None = None) -> Tensor:
    """Puts the axes in that order, or reverses them."""
    return _apply("transpose", x=x, axes=axes)


def swapaxes(x: TensorLike, axis1: int, axis2: int) -> Tensor:
    """Exchanges two axes."""
    return _apply("swapaxes", x=x, axis1=axis1, axis2=axis2)


def moveaxis(x: TensorLike, source: Ints, destination: Ints) -> Tensor:
    """Moves axes, and keeps the order of the others."""
    return _apply("moveaxis", x=x, source=source, destination=destination)


def expand_dims(x: TensorLike, axis: Ints) -> Tensor:
    """Inserts axes of one, at these positions of the result."""
    return _apply("expand_dims", x=x, axis=axis)


def squeeze(x: TensorLike, axis: Ints | None = None) -> Tensor:
    """Drops axes of one. Without `axis` it drops all, and a symbolic size that turns out to be one is an error."""
    return _apply("squeeze", x=x, axis=axis)


def broadcast_to(x: TensorLike, shape: Sizes) -> Tensor:
    """Stretches axes of one, and adds leading axes."""
    return _apply("broadcast_to", x=x, shape=shape)


def flip(x: TensorLike, axis: Ints | None = None) -> Tensor:
    """Reverses those axes, or all."""
    return _apply("flip", x=x, axis=axis)


def roll(x: TensorLike, shift: Sizes, axis: Ints | None = None) -> Tensor:
    """Moves elements up an axis. Those that leave it come back at its start."""
    return _apply("roll", x=x, shift=shift, axis=axis)


def reverse_sequence(x: TensorLike, lengths: TensorLike, time_axis: int = 1, batch_axis: int = 0) -> Tensor:
    """Reverses the first `lengths[b]` elements of each sequence `b`."""
    return _apply("reverse_sequence", x=x, lengths=lengths, time_axis=time_axis, batch_axis=batch_axis)


def sliding_window(x: TensorLike, axis: int, window_shape: Sizes, strides: Ints = 1) -> Tensor:
    """Every window over the axes from `axis` on. Those axes come to count the windows, and new last ones run within
    a window.
    """
    return _apply("sliding_window", x=x, axis=axis, window_shape=window_shape, strides=strides)


def diagonal(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A diagonal of two axes, as a new last one."""
    return _apply("diagonal", x=x, offset=offset, axis1=axis1, axis2=axis2)


def diag(x: TensorLike, k: int = 0) -> Tensor:
    """Diagonal `k` of a matrix, or the matrix that has a vector there."""
    return _apply("diag", x=x, k=k)


def matrix_set_diag(x: TensorLike, diagonal: TensorLike, k: Ints = 0, align: str = "right_left") -> Tensor:
    """`x` with new values on diagonal `k` of its last two axes. For a band `k=(low, high)` they are [..., diagonal,
    element], the highest first, and `align` says at which end of its row a short one lies, above and below the main
    diagonal.
    """
    return _apply("matrix_set_diag", x=x, diagonal=diagonal, k=k, align=align)


def tril(x: TensorLike, k: Size = 0) -> Tensor:
    """Zeroes what is above diagonal `k` of the last two axes."""
    return _apply("tril", x=x, k=k)


def triu(x: TensorLike, k: Size = 0) -> Tensor:
    """Zeroes what is below diagonal `k` of the last two axes."""
    return _apply("triu", x=x, k=k)


def space_to_batch(x: TensorLike, block_shape: Ints, paddings: Any = 0) -> Tensor:
    """Pads the axes that follow the batch with zeros, as `pad` does, and moves each place in a block to the batch,
    where it varies slowest.
    """
    return _apply("space_to_batch", x=x, block_shape=block_shape, paddings=paddings)


def batch_to_space(x: TensorLike, block_shape: Ints, crops: Any = 0) -> Tensor:
    """The inverse of `space_to_batch`."""
    return _apply("batch_to_space", x=x, block_shape=block_shape, crops=crops)


def space_to_depth(x: TensorLike, block_size: int, channel_first: bool = True) -> Tensor:
    """Moves square blocks of [batch, channels, height, width] to the channels. The old channel varies slowest, as
    in PyTorch, or else the place in the block, as in TensorFlow.
    """
    return _apply("space_to_depth", x=x, block_size=block_size, channel_first=channel_first)


def depth_to_space(x: TensorLike, block_size: int, channel_first: bool = True) -> Tensor:
    """The inverse of `space_to_depth`."""
    return _apply("depth_to_space", x=x, block_size=block_size, channel_first=channel_first)


def concatenate(tensors: Sequence[TensorLike], axis: int | None = 0) -> Tensor:
    """Joins along an axis, or with None all the elements."""
    return _apply("concatenate", tensors=tensors, axis=axis)


def concat(tensors: Sequence[TensorLike], axis: int | None = 0) -> Tensor:
    """Another name for `concatenate`."""
    return _apply("concat", tensors=tensors, axis=axis)


def stack(tensors: Sequence[TensorLike], axis: int = 0) -> Tensor:
    """Joins along a new axis."""
    return _apply("stack", tensors=tensors, axis=axis)


def hstack(tensors: Sequence[TensorLike]) -> Tensor:
    """Joins along axis 1, or vectors end to end."""
    return _apply("hstack", tensors=tensors)


def vstack(tensors: Sequence[TensorLike]) -> Tensor:
    """Joins along axis 0. A vector is a row."""
    return _apply("vstack", tensors=tensors)


def split(x: TensorLike, indices_or_sections: Any, axis: int = 0) -> tuple[Tensor, ...]:
    """Cuts into that many equal parts, or at a list of positions."""
    return _apply("split", x=x, indices_or_sections=indices_or_sections, axis=axis)


def unstack(x: TensorLike, *, axis: int = 0) -> tuple[Tensor, ...]:
    """The slices along an axis of fixed size, which each drops."""
    return _apply("unstack", x=x, axis=axis)


def tile(x: TensorLike, reps: Sizes) -> Tensor:
    """Copies of the whole, that many along each of the last axes."""
    return _apply("tile", x=x, reps=reps)


def repeat(x: TensorLike, repeats: TensorLike, axis: int | None = None) -> Tensor:
    """Each element that many times. There is one count, or one for each."""
    return _apply("repeat", x=x, repeats=repeats, axis=axis)


def pad(x: TensorLike, pad_width: Any, mode: str = "constant", constant_values: TensorLike = 0) -> Tensor:
    """Adds margins. `pad_width` is a size, a pair (before, after), or a pair for each axis. The modes are
    'constant', with one value, 'edge', 'reflect', 'symmetric' and 'wrap'.
    """
    return _apply("pad", x=x, pad_width=pad_width, mode=mode, constant_values=constant_values)


def mirror_pad(x: TensorLike, pad_width: Any, mode: str = "symmetric") -> Tensor:
    """`pad` with one mirror image at most, 'symmetric' or 'reflect'. A wider margin is an error."""
    return _apply("mirror_pad", x=x, pad_width=pad_width, mode=mode)


def dilate(x: TensorLike, strides: Ints, value: TensorLike = 0) -> Tensor:
    """Spreads the elements `strides` apart along each axis, with `value` between them."""
    return _apply("dilate", x=x, strides=strides, value=value)


def diff(x: TensorLike, n: int = 1, axis: int = -1) -> Tensor:
    """Each element less the one before it, `n` times over."""
    return _apply("diff", x=x, n=n, axis=axis)


def take(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor:
    """The slices at `indices` along an axis, or those of all the elements."""
    return _apply("take", x=x, indices=indices, axis=axis)


def take_along_axis(x: TensorLike, indices: TensorLike, axis: int = -1) -> Tensor:
    """Picks along `axis`, with other indices at each place of the others."""
    return _apply("take_along_axis", x=x, indices=indices, axis=axis)


def embedding(table: TensorLike, indices: TensorLike) -> Tensor:
    """The rows of `table` at `indices`. Here a negative index is an error."""
    return _apply("embedding", table=table, indices=indices)


def gather_nd(x: TensorLike, indices: TensorLike, batch_dims: int = 0) -> Tensor:
    """The slices whose leading coordinates are in the last axis of `indices`. The first `batch_dims` axes of both
    go together.
    """
    return _apply("gather_nd", x=x, indices=indices, batch_dims=batch_dims)


def scatter_nd(x: TensorLike, indices: TensorLike, values: TensorLike, combine: str | None = None) -> Tensor:
    """`x` with `values` where `gather_nd` would read. The last of several stays, unless `combine` is 'add',
    'multiply', 'min' or 'max'.
    """
    return _apply("scatter_nd", x=x, indices=indices, values=values, combine=combine)


def strided_set(x: TensorLike, values: TensorLike, begin: Sizes, end: Sizes, strides: Ints | None = None) -> Tensor:
    """`x` with `values` in the slice `begin:end:strides` of each leading axis."""
    return _apply("strided_set", x=x, values=values, begin=begin, end=end, strides=strides)


def nonzero(x: TensorLike) -> tuple[Tensor, ...]:
    """The int64 places of the elements that are not zero: a vector for each axis."""
    return _apply("nonzero", x=x)


def argwhere(x: TensorLike) -> Tensor:
    """The same places, as a row for each element."""
    return _apply("argwhere", x=x)


def unravel_index(indices: TensorLike, shape: Sizes) -> tuple[Tensor, ...]:
    """The int64 coordinates of row-major positions in `shape`: one for each axis."""
    return _apply("unravel_index", indices=indices, shape=shape)


def invert_permutation(x: TensorLike) -> Tensor:
    """The vector `y` for which `y[x[i]]` is `i`. What is no permutation is an error."""
    return _apply("invert_permutation", x=x)


def sum(x: TensorLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The sum."""
    return _apply("sum", x=x, axis=axis, dtype=dtype, keepdims=keepdims)


def prod(x: TensorLike, axis: Ints | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The product."""
    return _apply("prod", x=x, axis=axis, dtype=dtype, keepdims=keepdims)


def mean(x: TensorLike, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """The mean."""
    return _apply("mean", x=x, axis=axis, keepdims=keepdims)


def var(x: TensorLike, axis: Ints | None = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The variance. It divides by the count less `ddof`."""
    return _apply("var", x=x, axis=axis, ddof=ddof, keepdims=keepdims)


def std(x: TensorLike, axis: Ints | None = None, *, ddof: int = 0, keepdims: bool = False) -> Tensor:
    """The square root of `var`."""
    return _apply("std", x=x, axis=axis, ddof=ddof, keepdims=keepdims)


def median(x: TensorLike, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The middle element along one axis, or the mean of the two. NaN if there is one."""
    return _apply("median", x=x, axis=axis, keepdims=keepdims)


def max(x: TensorLike, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """The greatest element, or NaN if there is one."""
    return _apply("max", x=x, axis=axis, keepdims=keepdims)


def min(x: TensorLike, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """The least element, or NaN if there is one."""
    return _apply("min", x=x, axis=axis, keepdims=keepdims)


def argmax(x: TensorLike, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The int64 position of the first greatest element along one axis."""
    return _apply("argmax", x=x, axis=axis, keepdims=keepdims)


def argmin(x: TensorLike, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The int64 position of the first least element along one axis."""
    return _apply("argmin", x=x, axis=axis, keepdims=keepdims)


def all(x: TensorLike, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether no element is zero."""
    return _apply("all", x=x, axis=axis, keepdims=keepdims)


def any(x: TensorLike, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether some element is not zero."""
    return _apply("any", x=x, axis=axis, keepdims=keepdims)


def count_nonzero(x: TensorLike, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """How many elements are not zero."""
    return _apply("count_nonzero", x=x, axis=axis, keepdims=keepdims)


def logsumexp(x: TensorLike, axis: Ints | None = None, *, keepdims: bool = False) -> Tensor:
    """`log(sum(exp(x)))`, without overflow."""
    return _apply("logsumexp", x=x, axis=axis, keepdims=keepdims)


def norm(x: TensorLike, ord: float | None = None, axis: Ints | None = None, keepdims: bool = False) -> Tensor:
    """The root of the sum of the squares, or along one axis the norm of order `ord`, which may be 0 or infinite."""
    return _apply("norm", x=x, ord=ord, axis=axis, keepdims=keepdims)


def cumsum(x: TensorLike, axis: int | None = None, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """Running sums along one axis. `exclusive` leaves each element out of its own."""
    return _apply("cumsum", x=x, axis=axis, exclusive=exclusive, reverse=reverse)


def cumprod(x: TensorLike, axis: int | None = None, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """Running products, as for `cumsum`."""
    return _apply("cumprod", x=x, axis=axis, exclusive=exclusive, reverse=reverse)


def matmul(a: TensorLike, b: TensorLike) -> Tensor:
    """`a @ b`. The batch axes broadcast."""
    return _apply("matmul", a=a, b=b)


def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """Sums over the last axis of `a`, and the last but one of `b`."""
    return _apply("dot", a=a, b=b)


def tensordot(a: TensorLike, b: TensorLike, axes: Any = 2) -> Tensor:
    """Sums over the last `axes` axes of `a` and the first of `b`, or over a pair of lists of axes."""
    return _apply("tensordot", a=a, b=b, axes=axes)


def einsum(subscripts: str, *operands: TensorLike) -> Tensor:
    """Einstein summation. Operands are contracted from the left."""
    return _apply("einsum", subscripts=subscripts, operands=operands)


def outer(a: TensorLike, b: TensorLike) -> Tensor:
    """Each element of `a` times each of `b`, as a matrix."""
    return _apply("outer", a=a, b=b)


def kron(a: TensorLike, b: TensorLike) -> Tensor:
    """The Kronecker product."""
    return _apply("kron", a=a, b=b)


def cross(a: TensorLike, b: TensorLike) -> Tensor:
    """The cross product of the vectors of three along the last axis."""
    return _apply("cross", a=a, b=b)


def trace(x: TensorLike, offset: int = 0) -> Tensor:
    """The sum of a diagonal of one matrix."""
    return _apply("trace", x=x, offset=offset)


def solve(a: TensorLike, b: TensorLike) -> Tensor:
    """The `x` for which `a @ x` is `b`."""
    return _apply("solve", a=a, b=b)


def inv(x: TensorLike) -> Tensor:
    """The inverse."""
    return _apply("inv", x=x)


def det(x: TensorLike) -> Tensor:
    """The determinant."""
    return _apply("det", x=x)


def cholesky(x: TensorLike) -> Tensor:
    """The lower triangle `l` for which `l @ l.mT` is `x`."""
    return _apply("cholesky", x=x)


def sort(x: TensorLike, axis: int | None = -1, *, descending: bool = False) -> Tensor:
    """The elements in order along an axis, or with None all."""
    return _apply("sort", x=x, axis=axis, descending=descending)


def argsort(x: TensorLike, axis: int | None = -1, *, descending: bool = False) -> Tensor:
    """The positions that `sort` takes them from."""
    return _apply("argsort", x=x, axis=axis, descending=descending)


def top_k(x: TensorLike, k: Size, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The `k` greatest or least elements along an axis, best first, and their positions."""
    return _apply("top_k", x=x, k=k, axis=axis, largest=largest)


def searchsorted(a: TensorLike, v: TensorLike, side: str = "left") -> Tensor:
    """Where each of `v` would go in the ascending last axis of `a`: before equal elements, or with 'right' after
    them. Unless `a` is a vector, the two share their other axes.
    """
    return _apply("searchsorted", a=a, v=v, side=side)


def unique(x: TensorLike, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False) -> Any:
    """The distinct elements, sorted. If asked, a tuple that also has where each first is, which one each element
    is, and how many there are of each.
    """
    return _apply("unique", x=x, return_index=return_index, return_inverse=return_inverse, return_counts=return_counts)


def bincount(x: TensorLike, weights: TensorLike | None = None, minlength: Size = 0) -> Tensor:
    """How often each of 0, 1, 2... is in a vector, or the sum of the weights at its places."""
    return _apply("bincount", x=x, weights=weights, minlength=minlength)


def segment_sum(x: TensorLike, segment_ids: TensorLike, num_segments: Size | None = None) -> Tensor:
    """The sum of each segment."""
    return _apply("segment_sum", x=x, segment_ids=segment_ids, num_segments=num_segments)


def segment_prod(x: TensorLike, segment_ids: TensorLike, num_segments: Size | None = None) -> Tensor:
    """The product of each segment."""
    return _apply("segment_prod", x=x, segment_ids=segment_ids, num_segments=num_segments)


def segment_mean(x: TensorLike, segment_ids: TensorLike, num_segments: Size | None = None) -> Tensor:
    """The mean of each segment, or 0 for an empty one."""
    return _apply("segment_mean", x=x, segment_ids=segment_ids, num_segments=num_segments)


def segment_min(x: TensorLike, segment_ids: TensorLike, num_segments: Size | None = None) -> Tensor:
    """The least of each segment, or the type's greatest finite number for an empty one."""
    return _apply("segment_min", x=x, segment_ids=segment_ids, num_segments=num_segments)


def segment_max(x: TensorLike, segment_ids: TensorLike, num_segments: Size | None = None) -> Tensor:
    """The greatest of each segment, or the type's least finite number for an empty one."""
    return _apply("segment_max", x=x, segment_ids=segment_ids, num_segments=num_segments)


def threefry_key(seed: TensorLike) -> Tensor:
    """The key of an integer: its low 32 bits, and then its high ones."""
    return _apply("threefry_key", seed=seed)


def threefry_split(key: TensorLike, num: Size = 2) -> Tensor:
    """New keys, as [num, 2]."""
    return _apply("threefry_split", key=key, num=num)


def threefry_generate(key: TensorLike, shape: Sizes) -> Tensor:
    """Random uint64: `threefry` of each row-major position, low word first."""
    return _apply("threefry_generate", key=key, shape=shape)


def threefry(key: TensorLike, counter: TensorLike) -> Tensor:
    """Threefry-2x32 with 20 rounds, the generator itself, of each pair of uint32 in the last axis of `counter`."""
    return _apply("threefry", key=key, counter=counter)


def uniform(
    key: TensorLike, shape: Sizes = (), low: TensorLike = 0.0, high: TensorLike = 1.0, dtype: DTypeLike = "float32"
) -> Tensor:
    """From `low` up to but not including `high`, which broadcast to `shape`."""
    return _apply("uniform", key=key, shape=shape, low=low, high=high, dtype=dtype)


def normal(
    key: TensorLike, shape: Sizes = (), loc: TensorLike = 0.0, scale: TensorLike = 1.0, dtype: DTypeLike = "float32"
) -> Tensor:
    """With the mean `loc` and the standard deviation `scale`, which broadcast to `shape`."""
    return _apply("normal", key=key, shape=shape, loc=loc, scale=scale, dtype=dtype)


def randint(key: TensorLike, shape: Sizes, low: TensorLike, high: TensorLike) -> Tensor:
    """int64 from `low` up to but not including `high`, which broadcast to `shape`."""
    return _apply("randint", key=key, shape=shape, low=low, high=high)


def multinomial(key: TensorLike, probabilities: TensorLike, num_samples: Size = 1) -> Tensor:
    """Draws int64 positions in the last axis, with replacement and as PyTorch does, as [..., num_samples]. The
    probabilities need not sum to one.
    """
    return _apply("multinomial", key=key, probabilities=probabilities, num_samples=num_samples)


def dropout(x: TensorLike, rate: float, key: TensorLike | None = None) -> Tensor:
    """Makes zero of each element with the probability `rate`, and divides the others by `1 - rate`. Without a key
    each run draws a new one, and a [Trainer](training.md) draws it from its seed.
    """
    return _apply("dropout", x=x, rate=rate, key=key)


def cond(
    condition: TensorLike, true_function: Callable[..., Any], false_function: Callable[..., Any], *operands: Any
) -> Any:
    """Runs one of two functions on `operands`, as one bool decides. Their results must agree in all but sizes."""
    return _apply(
        "cond", condition=condition, true_function=true_function, false_function=false_function, operands=operands
    )


def while_loop(condition: Callable[..., Any], body: Callable[..., Any], initial: Any) -> Any:
    """Starts from `initial`, and repeats `carry = body(carry)` while `condition(carry)`. Sizes may change."""
    return _apply("while_loop", condition=condition, body=body, initial=initial)


def scan(
    body: Callable[..., Any], initial: Any, xs: Any = None, length: Size | None = None, reverse: bool = False
) -> Any:
    """Runs `carry, y = body(carry, x)` for each `x` along the first axis of `xs`, or `length` times. Gives the last
    carry, and the `y` stacked in the order of `xs`.
    """
    return _apply("scan", body=body, initial=initial, xs=xs, length=length, reverse=reverse)


def time_distributed(function: Callable[..., Any], x: TensorLike, axis: int = 1) -> Any:
    """Applies a function of a batch to `x` at each step of a time axis. It is called once, on all steps as one
    batch.
    """
    return _apply("time_distributed", function=function, x=x, axis=axis)


def relu(x: TensorLike) -> Tensor:
    """`maximum(x, 0)`."""
    return _apply("relu", x=x)


def leaky_relu(x: TensorLike, negative_slope: float = 0.01) -> Tensor:
    """`x`, times `negative_slope` where it is negative."""
    return _apply("leaky_relu", x=x, negative_slope=negative_slope)


def prelu(x: TensorLike, weight: TensorLike) -> Tensor:
    """`x`, times `weight` where it is negative. `weight` has one element, or is `[C]` for an `x` of `[N, C, ...]`."""
    return _apply("prelu", x=x, weight=weight)


def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x`, but `alpha * (exp(x) - 1)` where it is negative."""
    return _apply("elu", x=x, alpha=alpha)


def selu(x: TensorLike) -> Tensor:
    """About `1.0507 * elu(x, 1.6733)`, which keeps a mean of 0 and a variance of 1."""
    return _apply("selu", x=x)


def celu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x`, but `alpha * (exp(x / alpha) - 1)` where it is negative."""
    return _apply("celu", x=x, alpha=alpha)


def gelu(x: TensorLike, approximate: str = "none") -> Tensor:
    """`x` times the standard normal distribution function of `x`. With `approximate="tanh"` that is `(1 +
    tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2`.
    """
    return _apply("gelu", x=x, approximate=approximate)


def silu(x: TensorLike) -> Tensor:
    """`x * sigmoid(x)`, also called swish."""
    return _apply("silu", x=x)


def mish(x: TensorLike) -> Tensor:
    """`x * tanh(softplus(x))`."""
    return _apply("mish", x=x)


def sigmoid(x: TensorLike) -> Tensor:
    """`1 / (1 + exp(-x))`."""
    return _apply("sigmoid", x=x)


def log_sigmoid(x: TensorLike) -> Tensor:
    """`log(sigmoid(x))`, without underflow."""
    return _apply("log_sigmoid", x=x)


def softplus(x: TensorLike, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * x)) / beta`, but `x` itself where `beta * x` exceeds `threshold`."""
    return _apply("softplus", x=x, beta=beta, threshold=threshold)


def softsign(x: TensorLike) -> Tensor:
    """`x / (1 + abs(x))`."""
    return _apply("softsign", x=x)


def hard_sigmoid(x: TensorLike) -> Tensor:
    """`clip(x / 6 + 0.5, 0, 1)`."""
    return _apply("hard_sigmoid", x=x)


def hard_swish(x: TensorLike) -> Tensor:
    """`x * hard_sigmoid(x)`."""
    return _apply("hard_swish", x=x)


def glu(x: TensorLike, axis: int = -1) -> Tensor:
    """The first half of `x` along `axis`, times the sigmoid of the second half."""
    return _apply("glu", x=x, axis=axis)


def hard_shrink(x: TensorLike, limit: float = 0.5) -> Tensor:
    """0 where `abs(x) <= limit`, and otherwise `x`."""
    return _apply("hard_shrink", x=x, limit=limit)


def soft_shrink(x: TensorLike, limit: float = 0.5) -> Tensor:
    """`x - clip(x, -limit, limit)`."""
    return _apply("soft_shrink", x=x, limit=limit)


def softmax(x: TensorLike, axis: Ints = -1) -> Tensor:
    """`exp(x)`, scaled to sum to one along `axis`, which may be several."""
    return _apply("softmax", x=x, axis=axis)


def log_softmax(x: TensorLike, axis: Ints = -1) -> Tensor:
    """`log(softmax(x, axis))`, without underflow."""
    return _apply("log_softmax", x=x, axis=axis)


def l2_normalize(x: TensorLike, axis: Ints = 1, eps: float = 1e-12) -> Tensor:
    """`x / maximum(norm, eps)`, with the Euclidean norm along `axis`."""
    return _apply("l2_normalize", x=x, axis=axis, eps=eps)


def layer_norm(
    x: TensorLike, weight: TensorLike | None = None, bias: TensorLike | None = None, axis: Ints = -1, eps: float = 1e-05
) -> Tensor:
    """`(x - mean) / sqrt(var + eps) * weight + bias`, with the statistics along `axis`. `weight` and `bias` have
    the extents of those axes.
    """
    return _apply("layer_norm", x=x, weight=weight, bias=bias, axis=axis, eps=eps)


def rms_norm(x: TensorLike, weight: TensorLike | None = None, axis: Ints = -1, eps: float | None = None) -> Tensor:
    """`x / sqrt(mean(x * x) + eps) * weight`, with the mean along `axis`. `weight` has the extents of those axes.
    `eps` defaults to the machine epsilon of float32, or for float64 to its own.
    """
    return _apply("rms_norm", x=x, weight=weight, axis=axis, eps=eps)


def batch_norm(
    x: TensorLike,
    mean: TensorLike,
    var: TensorLike,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: float = 1e-05,
    training: bool = False,
    momentum: float = 0.1,
) -> Tensor:
    """`(x - mean) / sqrt(var + eps) * weight + bias`, with stored statistics. `x` is `[N, C, ...]`, and the others
    are `[C]`. With `training` it takes the statistics of the batch, and a [Trainer](training.md) moves `mean` and
    `var` towards those by `momentum`.
    """
    return _apply(
        "batch_norm", x=x, mean=mean, var=var, weight=weight, bias=bias, eps=eps, training=training, momentum=momentum
    )


def group_norm(
    x: TensorLike, groups: int, weight: TensorLike | None = None, bias: TensorLike | None = None, eps: float = 1e-05
) -> Tensor:
    """Standardises each of `groups` runs of channels in each sample. `x` is `[N, C, ...]`, and `weight` and `bias`
    are `[C]`.
    """
    return _apply("group_norm", x=x, groups=groups, weight=weight, bias=bias, eps=eps)


def instance_norm(
    x: TensorLike, weight: TensorLike | None = None, bias: TensorLike | None = None, eps: float = 1e-05
) -> Tensor:
    """Standardises each channel of each sample. `x` is `[N, C, spatial...]`, and `weight` and `bias` are `[C]`."""
    return _apply("instance_norm", x=x, weight=weight, bias=bias, eps=eps)


def local_response_norm(x: TensorLike, size: int, alpha: float = 0.0001, beta: float = 0.75, k: float = 1.0) -> Tensor:
    """`x / (k + alpha / size * s) ** beta`, where `s` sums the squares of `size` neighbouring channels. They start
    `size // 2` before the channel itself. `x` is `[N, C, ...]`.
    """
    return _apply("local_response_norm", x=x, size=size, alpha=alpha, beta=beta, k=k)


def linear(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
    """`x @ weight.T + bias`. `x` is `[..., I]`, `weight` `[O, I]`, `bias` `[O]` and the result `[..., O]`."""
    return _apply("linear", x=x, weight=weight, bias=bias)


def conv(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Ints = 1,
    padding: Any = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    """Convolution as networks have it: the kernel is not flipped. `weight` is `[O, C / groups, kernel...]`, `bias`
    `[O]` and the result `[N, O, positions...]`.
    """
    return _apply(
        "conv", x=x, weight=weight, bias=bias, stride=stride, padding=padding, dilation=dilation, groups=groups
    )


def conv_transpose(
    x: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Ints = 1,
    padding: Any = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    """The adjoint of `conv`. `weight` is `[C, O / groups, kernel...]` and `bias` `[O]`. The result has `O`
    channels, and extents of `(extent - 1) * stride + (kernel - 1) * dilation + 1`, less the padding, plus
    `output_padding`. `"same"` padding leaves `extent * stride`.
    """
    return _apply(
        "conv_transpose",
        x=x,
        weight=weight,
        bias=bias,
        stride=stride,
        padding=padding,
        output_padding=output_padding,
        groups=groups,
        dilation=dilation,
    )


def deform_conv(
    x: TensorLike,
    offset: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Ints = 1,
    padding: Any = 0,
    dilation: Ints = 1,
    mask: TensorLike | None = None,
) -> Tensor:
    """`conv`, with each tap moved by `offset`, read by linear interpolation, and multiplied by `mask`. For `G`
    groups of channels that move alike, `K` taps and `D` spatial axes, `offset` is `[N, G * K * D, positions...]`
    and `mask` `[N, G * K, positions...]`. The shapes decide `G` and the groups of `weight`.
    """
    return _apply(
        "deform_conv",
        x=x,
        offset=offset,
        weight=weight,
        bias=bias,
        stride=stride,
        padding=padding,
        dilation=dilation,
        mask=mask,
    )


def unfold(x: TensorLike, kernel_size: Sizes, dilation: Ints = 1, padding: Any = 0, stride: Ints = 1) -> Tensor:
    """Each window of an image as a column. The result is `[N, C * prod(kernel_size), windows]`."""
    return _apply("unfold", x=x, kernel_size=kernel_size, dilation=dilation, padding=padding, stride=stride)


def fold(
    x: TensorLike, output_size: Sizes, kernel_size: Sizes, dilation: Ints = 1, padding: Any = 0, stride: Ints = 1
) -> Tensor:
    """Sums columns into an image: the adjoint of `unfold`. `output_size` lists every spatial extent, and the result
    is `[N, C, output_size...]`.
    """
    return _apply(
        "fold", x=x, output_size=output_size, kernel_size=kernel_size, dilation=dilation, padding=padding, stride=stride
    )


def correlation(
    a: TensorLike,
    b: TensorLike,
    kernel_size: int = 1,
    max_displacement: int = 1,
    stride1: int = 1,
    stride2: int = 1,
    padding: Any = 0,
    is_multiply: bool = True,
) -> Tensor:
    """FlowNet's comparison of each patch of `a` with displaced patches of `b`, an image of the same shape. It is
    the mean, over channels and a patch of the odd `kernel_size`, of `a * b`, or without `is_multiply` of `abs(a -
    b)`. Patches are `stride1` apart, and keep `max_displacement` from the padded edge. Displacements are the
    multiples of `stride2` up to that, either way along each axis, in row-major order. The result is `[N,
    displacements, positions...]`.
    """
    return _apply(
        "correlation",
        a=a,
        b=b,
        kernel_size=kernel_size,
        max_displacement=max_displacement,
        stride1=stride1,
        stride2=stride2,
        padding=padding,
        is_multiply=is_multiply,
    )


def max_pool(
    x: TensorLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Any = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """The greatest element of each window. Padding takes no part."""
    return _apply(
        "max_pool", x=x, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation, ceil_mode=ceil_mode
    )


def avg_pool(
    x: TensorLike,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window. The zeros of the padding count if `count_include_pad`; what hangs over it never
    does.
    """
    return _apply(
        "avg_pool",
        x=x,
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
    )


def adaptive_avg_pool(x: TensorLike, output_size: Sizes) -> Tensor:
    """The mean of each of `output_size` bins. Of `m` bins along an extent `n`, bin `i` runs from `floor(i * n / m)`
    up to `ceil((i + 1) * n / m)`.
    """
    return _apply("adaptive_avg_pool", x=x, output_size=output_size)


def adaptive_max_pool(x: TensorLike, output_size: Sizes) -> Tensor:
    """The greatest element of each bin of `adaptive_avg_pool`."""
    return _apply("adaptive_max_pool", x=x, output_size=output_size)


def attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    mask: TensorLike | None = None,
    causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """`softmax(query @ key.T * scale) @ value`, for each head. `query` is `[..., H, L, E]`, `key` `[..., G, S, E]`,
    `value` `[..., G, S, V]` and the result `[..., H, L, V]`. Neighbouring query heads share a head if `G` is less
    than `H`. `mask` broadcasts to `[..., H, L, S]`: bools are true where a key is seen, and floats are added to the
    scores. A query that sees no key gives zeros. With `causal`, query `i` sees no key after `i`. `scale` defaults
    to `1 / sqrt(E)`.
    """
    return _apply("attention", query=query, key=key, value=value, mask=mask, causal=causal, scale=scale)


def rotary_embedding(x: TensorLike, cos: TensorLike, sin: TensorLike, interleaved: bool = False) -> Tensor:
    """Turns pairs of features by angles that depend on the position. `x` and the result are `[N, H, L, E]`, and
    `cos` and `sin` are `[L, P]` or `[N, L, P]`. Pair `i` is the features `i` and `P + i`, or if `interleaved` `2 *
    i` and `2 * i + 1`. Features from `2 * P` on stay as they are.
    """
    return _apply("rotary_embedding", x=x, cos=cos, sin=sin, interleaved=interleaved)


def rnn(
    x: TensorLike,
    weights: Any,
    h: TensorLike | None = None,
    lengths: TensorLike | None = None,
    bidirectional: bool = False,
    batch_first: bool = False,
    nonlinearity: str = "tanh",
) -> tuple[Tensor, Tensor]:
    """Elman's network, with `"tanh"` or `"relu"`. Gives the output and the last `h`."""
    return _apply(
        "rnn",
        x=x,
        weights=weights,
        h=h,
        lengths=lengths,
        bidirectional=bidirectional,
        batch_first=batch_first,
        nonlinearity=nonlinearity,
    )


def gru(
    x: TensorLike,
    weights: Any,
    h: TensorLike | None = None,
    lengths: TensorLike | None = None,
    bidirectional: bool = False,
    batch_first: bool = False,
) -> tuple[Tensor, Tensor]:
    """Gated recurrent units. The gates are reset, update and candidate, and the reset applies after `w_hh` and
    `b_hh`. Gives the output and the last `h`.
    """
    return _apply(
        "gru", x=x, weights=weights, h=h, lengths=lengths, bidirectional=bidirectional, batch_first=batch_first
    )


def lstm(
    x: TensorLike,
    weights: Any,
    h: TensorLike | None = None,
    c: TensorLike | None = None,
    lengths: TensorLike | None = None,
    bidirectional: bool = False,
    batch_first: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """Long short-term memory. The gates are input, forget, candidate and output. Each tuple of `weights` may end in
    a projection `w_hr` `[P, H]`, which narrows `h` and the output to `P`. Gives the output, the last `h` and the
    last `c`.
    """
    return _apply(
        "lstm", x=x, weights=weights, h=h, c=c, lengths=lengths, bidirectional=bidirectional, batch_first=batch_first
    )


def fft_pairs(x: TensorLike, n: Size | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
    """The discrete Fourier transform, from complex to complex."""
    return _apply("fft_pairs", x=x, n=n, axis=axis, norm=norm)


def ifft_pairs(x: TensorLike, n: Size | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
    """The inverse of `fft_pairs`."""
    return _apply("ifft_pairs", x=x, n=n, axis=axis, norm=norm)


def rfft_pairs(x: TensorLike, n: Size | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
    """The first `n // 2 + 1` complex bins of the transform of a real `x`."""
    return _apply("rfft_pairs", x=x, n=n, axis=axis, norm=norm)


def irfft_pairs(x: TensorLike, n: Size | None = None, axis: int = -1, norm: str = "backward") -> Tensor:
    """The inverse of `rfft_pairs`, from complex to real. `n` defaults to `2 * (bins - 1)`."""
    return _apply("irfft_pairs", x=x, n=n, axis=axis, norm=norm)


def stft(
    x: TensorLike,
    n_fft: int,
    hop_length: int | None = None,
    window: TensorLike | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool = True,
) -> Tensor:
    """The transforms of frames of a real signal `[..., T]`, as `[..., bins, frames, 2]`. Frames have `n_fft`
    samples and are `hop_length` apart, by default `n_fft // 4`. Each is multiplied by `window`, which is centred
    among zeros if it is shorter. `center` first pads both ends by `n_fft // 2`, with `"reflect"` or `"constant"`.
    `normalized` divides by `sqrt(n_fft)`, and `onesided` keeps `n_fft // 2 + 1` bins.
    """
    return _apply(
        "stft",
        x=x,
        n_fft=n_fft,
        hop_length=hop_length,
        window=window,
        center=center,
        pad_mode=pad_mode,
        normalized=normalized,
        onesided=onesided,
    )


def quantize(
    x: TensorLike,
    scale: TensorLike,
    zero_point: TensorLike | None = None,
    dtype: DTypeLike = "int8",
    axis: int | None = None,
) -> Tensor:
    """The codes `round(x / scale) + zero_point`, saturated to `dtype`. Ties round to even. For a float of at most 8
    bits, only the conversion rounds.
    """
    return _apply("quantize", x=x, scale=scale, zero_point=zero_point, dtype=dtype, axis=axis)


def dequantize(
    x: TensorLike,
    scale: TensorLike,
    zero_point: TensorLike | None = None,
    dtype: DTypeLike = "float32",
    axis: int | None = None,
) -> Tensor:
    """The numbers `(x - zero_point) * scale` that codes stand for, multiplied in float32."""
    return _apply("dequantize", x=x, scale=scale, zero_point=zero_point, dtype=dtype, axis=axis)


def sparse_dense(dense: Any, sparse: Any, sparse_lhs: bool = False) -> Tensor:
    """`dense @ sparse.T`, or with `sparse_lhs` `sparse @ dense.mT`, where the operands may come in either order."""
    return _apply("sparse_dense", dense=dense, sparse=sparse, sparse_lhs=sparse_lhs)


def sparse_transpose(sparse: Any) -> Any:
    """The transpose, in the same format."""
    return _apply("sparse_transpose", sparse=sparse)


def sparse_add(dense: TensorLike, sparse: Any) -> Tensor:
    """The sum, which is dense."""
    return _apply("sparse_add", dense=dense, sparse=sparse)


def sparse_conv2d(x: TensorLike, weight: Any, kernel_size: int = 1, layout: str = "NCHW") -> Tensor:
    """A convolution with a stride of one that keeps the image's size. Each row of `weight` is an output channel:
    [channels, height, width] flattened, or for 'NHWC' [height, width, channels].
    """
    return _apply("sparse_conv2d", x=x, weight=weight, kernel_size=kernel_size, layout=layout)


def sparse_to_dense(sparse: Any, default_value: TensorLike = 0) -> Tensor:
    """The dense tensor, with `default_value` where there is no entry."""
    return _apply("sparse_to_dense", sparse=sparse, default_value=default_value)


def sparse_reshape(sparse: Any, shape: Sizes) -> Any:
    """The same elements in another shape, as COO. One size may be -1."""
    return _apply("sparse_reshape", sparse=sparse, shape=shape)


def sparse_fill_empty_rows(sparse: Any, default_value: TensorLike = 0) -> Any:
    """COO in the order of its rows, with an entry at the start of each that had none; and which those were."""
    return _apply("sparse_fill_empty_rows", sparse=sparse, default_value=default_value)


def bitpack(
    x: TensorLike, bits: int = 1, pack_axis: int = 1, bit_axis: int = 2, pack_type: DTypeLike = "uint32"
) -> Tensor:
    """Packs `pack_axis` into words, the first element in the top bit and the last word filled with zeros. A new
    axis, `bit_axis` of the result, has a plane for each bit, the least first.
    """
    return _apply("bitpack", x=x, bits=bits, pack_axis=pack_axis, bit_axis=bit_axis, pack_type=pack_type)


def bitserial_dense(
    x: TensorLike, weight: TensorLike, data_bits: int = 1, weight_bits: int = 1, mode: str = "unsigned"
) -> Tensor:
    """`x @ weight.T`."""
    return _apply("bitserial_dense", x=x, weight=weight, data_bits=data_bits, weight_bits=weight_bits, mode=mode)


def bitserial_conv2d(
    x: TensorLike,
    weight: TensorLike,
    data_bits: int = 1,
    weight_bits: int = 1,
    mode: str = "unsigned",
    stride: Ints = 1,
    padding: Any = 0,
) -> Tensor:
    """`conv` of [batch, channels, height, width]. Padding counts as 0 in every mode."""
    return _apply(
        "bitserial_conv2d",
        x=x,
        weight=weight,
        data_bits=data_bits,
        weight_bits=weight_bits,
        mode=mode,
        stride=stride,
        padding=padding,
    )


def cross_entropy(p: TensorLike, labels: TensorLike) -> Tensor:
    """The scalar `-sum(labels * log(p)) / N`, for probabilities `p` and dense `labels`, both `[N, C]`. For logits
    there is `softmax_cross_entropy`.
    """
    return _apply("cross_entropy", p=p, labels=labels)


def onehot_cross_entropy(p: TensorLike, labels: TensorLike) -> Tensor:
    """The `[N]` values `-log(p[i, labels[i]])`, for probabilities `p` `[N, C]` and integer `labels` `[N]`."""
    return _apply("onehot_cross_entropy", p=p, labels=labels)


def softmax_cross_entropy(
    logits: TensorLike,
    labels: TensorLike,
    weight: TensorLike | None = None,
    ignore_index: int | None = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`nll_loss` of `log_softmax(logits, axis=1)`. `label_smoothing` is the share of each label that is spread
    evenly over the classes.
    """
    return _apply(
        "softmax_cross_entropy",
        logits=logits,
        labels=labels,
        weight=weight,
        ignore_index=ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    )


def nll_loss(
    log_p: TensorLike,
    labels: TensorLike,
    weight: TensorLike | None = None,
    ignore_index: int | None = -100,
    reduction: str = "mean",
) -> Tensor:
    """The negative log-likelihood of `labels`, given log-probabilities `[N, C, ...]`. Labels are integers `[N,
    ...]`, or dense floats `[N, C, ...]`. `weight` `[C]` multiplies each class's term. For integers, a label of
    `ignore_index` counts for nothing, and the mean divides by the sum of the labels' weights.
    """
    return _apply("nll_loss", log_p=log_p, labels=labels, weight=weight, ignore_index=ignore_index, reduction=reduction)


def ctc_loss(
    logits: TensorLike,
    labels: TensorLike,
    input_lengths: TensorLike | None = None,
    label_lengths: TensorLike | None = None,
    blank: int = 0,
) -> Tensor:
    """The `[N]` losses of connectionist temporal classification. `logits` `[T, N, C]` go through `log_softmax`, so
    log-probabilities serve as well. `labels` `[N, S]` are classes other than `blank`. The lengths are `[N]`, by
    default `T` and `S`, and what lies beyond them is ignored. A sequence too short for its labels gives infinity.
    """
    return _apply(
        "ctc_loss", logits=logits, labels=labels, input_lengths=input_lengths, label_lengths=label_lengths, blank=blank
    )


def mse_loss(x: TensorLike, labels: TensorLike, reduction: str = "mean") -> Tensor:
    """The squares of the differences of two tensors of one shape."""
    return _apply("mse_loss", x=x, labels=labels, reduction=reduction)


def binary_cross_entropy_with_logits(
    logits: TensorLike,
    labels: TensorLike,
    weight: TensorLike | None = None,
    reduction: str = "mean",
    pos_weight: TensorLike | None = None,
) -> Tensor:
    """`-weight * (pos_weight * labels * log(p) + (1 - labels) * log(1 - p))`, where `p` is `sigmoid(logits)`.
    `labels` are from 0 to 1 and have the shape of `logits`, to which the weights broadcast.
    """
    return _apply(
        "binary_cross_entropy_with_logits",
        logits=logits,
        labels=labels,
        weight=weight,
        reduction=reduction,
        pos_weight=pos_weight,
    )


def resize(
    x: TensorLike,
    size: Sizes,
    method: str = "linear",
    align_corners: bool = False,
    antialias: bool = False,
    axes: Ints | None = None,
) -> Tensor:
    """Gives `axes`, by default the last `len(size)`, the extents `size`, as PyTorch's `interpolate` does. A
    photograph `[height, width, channel]` takes `axes=(0, 1)`. `method` is `'nearest'`, `'linear'`, `'cubic'` or
    `'area'`; all but the first turn integers into float32. `antialias` widens a linear or cubic filter where the
    image shrinks, as Pillow does, and cannot be combined with `align_corners`.
    """
    return _apply("resize", x=x, size=size, method=method, align_corners=align_corners, antialias=antialias, axes=axes)


def grid_sample(
    x: TensorLike, grid: TensorLike, method: str = "linear", padding: str = "zeros", align_corners: bool = False
) -> Tensor:
    """Reads `x` at the points of `grid` `[batch, rows, columns, 2]`, and gives `[batch, channel, rows, columns]`. A
    point is x and then y, each from -1 to 1 across the image: between its outer edges, or with `align_corners`
    between the middles of its outermost pixels. `method` is `'nearest'`, `'linear'` or `'cubic'`, and `padding` is
    `'zeros'`, `'border'` or `'reflection'`. Other numbers of spatial axes work alike.
    """
    return _apply("grid_sample", x=x, grid=grid, method=method, padding=padding, align_corners=align_corners)


def affine_grid(theta: TensorLike, size: Sizes, align_corners: bool = False) -> Tensor:
    """The grid `[batch, rows, columns, 2]` for `grid_sample` that applies the matrices `theta` `[batch, 2, 3]`.
    `size` is `(rows, columns)`. Three sizes go with `[batch, 3, 4]`.
    """
    return _apply("affine_grid", theta=theta, size=size, align_corners=align_corners)


def crop_and_resize(
    x: TensorLike, boxes: TensorLike, batch_indices: TensorLike, size: Sizes, method: str = "linear", fill: float = 0.0
) -> Tensor:
    """Cuts `boxes` `[box, 4]` from the images that `batch_indices` `[box]` name, and gives `[box, channel, *size]`.
    As in TensorFlow, a box is top, left, bottom and right, from 0 at the first pixel to 1 at the last. `method` is
    `'linear'` or `'nearest'`. Beyond the image lies `fill`.
    """
    return _apply("crop_and_resize", x=x, boxes=boxes, batch_indices=batch_indices, size=size, method=method, fill=fill)


def dilation2d(x: TensorLike, weight: TensorLike, stride: Ints = 1, padding: Any = 0, dilation: Ints = 1) -> Tensor:
    """Grey-scale dilation: the greatest sum of an element of each window and its `weight` `[channel, rows,
    columns]`. The window moves as that of `conv` does, and padding takes no part.
    """
    return _apply("dilation2d", x=x, weight=weight, stride=stride, padding=padding, dilation=dilation)


def box_iou(a: TensorLike, b: TensorLike) -> Tensor:
    """The intersection over the union of each of the boxes `a` `[..., m, 4]` with each of `b` `[..., n, 4]`, as
    `[..., m, n]`. It is 0 for boxes that share no area.
    """
    return _apply("box_iou", a=a, b=b)


def nms(
    boxes: TensorLike,
    scores: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike | None = None,
    max_boxes: Size | None = None,
) -> Tensor:
    """The int64 positions of those `boxes` `[box, 4]` that non-maximum suppression keeps, best first. Going down
    `scores` `[box]`, and of equal ones the earlier first, it drops a box whose `box_iou` with one that stays is
    over `iou_threshold`, or whose score is not over `score_threshold`, until it has `max_boxes`. It works in
    float32.
    """
    return _apply(
        "nms",
        boxes=boxes,
        scores=scores,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        max_boxes=max_boxes,
    )


def per_class_nms(
    boxes: TensorLike,
    scores: TensorLike,
    classes: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike | None = None,
    max_boxes: Size | None = None,
) -> Tensor:
    """`nms`, where a box drops only those that have the same integer in `classes` `[box]`. This is torchvision's
    `batched_nms`. `max_boxes` counts all classes together.
    """
    return _apply(
        "per_class_nms",
        boxes=boxes,
        scores=scores,
        classes=classes,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        max_boxes=max_boxes,
    )


def all_class_nms(
    boxes: TensorLike,
    scores: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike | None = None,
    max_boxes: Size | None = None,
) -> Tensor:
    """`nms` of `boxes` `[batch, box, 4]` for each image and class of `scores` `[batch, class, box]`, as in ONNX. It
    gives int64 `[kept, 3]`: the image, class and position of each, by image, then class, then best first.
    `max_boxes` is for each class of each image.
    """
    return _apply(
        "all_class_nms",
        boxes=boxes,
        scores=scores,
        iou_threshold=iou_threshold,
        score_threshold=score_threshold,
        max_boxes=max_boxes,
    )


def get_valid_counts(
    detections: TensorLike, score_threshold: TensorLike = 0.0, class_index: int | None = 0, score_index: int = 1
) -> tuple[Tensor, Tensor, Tensor]:
    """Moves the valid rows of `detections` `[batch, box, field]` to the front of each image, in their order. A row
    is valid if field `score_index` is over `score_threshold`, and field `class_index`, unless that is None, is not
    negative. It gives their int64 counts `[batch]`, the rows, and their former int64 positions `[batch, box]`; the
    last two are filled up with -1.
    """
    return _apply(
        "get_valid_counts",
        detections=detections,
        score_threshold=score_threshold,
        class_index=class_index,
        score_index=score_index,
    )


def multibox_prior(
    features: TensorLike,
    sizes: Floats = (1.0,),
    ratios: Floats = (1.0,),
    steps: Floats | None = None,
    offsets: Floats = (0.5, 0.5),
    clip: bool = False,
) -> Tensor:
    """The anchors of an SSD for the cells of `features`, row by row, as float32 `[box, 4]` from 0 to 1. A cell has
    each of `sizes` at the first of `ratios`, and then each other ratio at the first size. A size is a share of the
    height, and a ratio is width over height. The centre of a cell is its row and column plus `offsets`, times
    `steps`, which by default are one over the height and the width. `clip` keeps anchors within 0 and 1.
    """
    return _apply(
        "multibox_prior", features=features, sizes=sizes, ratios=ratios, steps=steps, offsets=offsets, clip=clip
    )


def multibox_transform_loc(
    probabilities: TensorLike,
    deltas: TensorLike,
    anchors: TensorLike,
    clip: bool = True,
    threshold: TensorLike = 0.01,
    variances: Floats = (0.1, 0.1, 0.2, 0.2),
) -> tuple[Tensor, Tensor]:
    """Decodes the head of an SSD into detections `[batch, box, 6]` and their int64 counts `[batch]`.
    `probabilities` is `[batch, class, box]`, with the background as class 0. `deltas`, `[batch, box, 4]` or
    `[batch, box * 4]`, are multiplied by `variances`; then two move each of `anchors` `[box, 4]` by shares of its
    sides, and the exponentials of two scale it. A row is the likeliest other class less one, its probability, and
    the box, which `clip` keeps within 0 and 1. Rows under `threshold` are left out, and -1 fills the end.
    """
    return _apply(
        "multibox_transform_loc",
        probabilities=probabilities,
        deltas=deltas,
        anchors=anchors,
        clip=clip,
        threshold=threshold,
        variances=variances,
    )


def proposal(
    scores: TensorLike,
    deltas: TensorLike,
    image_info: TensorLike,
    scales: Floats = (4.0, 8.0, 16.0, 32.0),
    ratios: Floats = (0.5, 1.0, 2.0),
    stride: int = 16,
    iou_threshold: float = 0.7,
    candidates: int | None = 6000,
    count: int = 300,
    min_size: float = 16.0,
    corner_deltas: bool = False,
) -> tuple[Tensor, Tensor]:
    """The region proposals of Faster R-CNN, `[batch * count, 5]` for `roi_pool`, and their scores `[batch *
    count]`. As in MXNet, a box includes its last pixel. Cells are `stride` pixels apart, and have an anchor for
    each of `scales` within each of `ratios`, which are height over width. `scores` is `[batch, 2 * anchor, height,
    width]`, with those of objects in the second half, and `deltas` is `[batch, anchor * 4, height, width]`. The
    deltas move and scale the anchors, or with `corner_deltas` are added to them. `image_info` `[batch, 3]` has each
    image's height, width and scale. A box is clipped to its image, and scores -1 if its cell lies outside, or if a
    side is under `min_size` times the scale, by which it then grows. The best `candidates`, or if that is None all,
    go through `nms`. An image with fewer than `count` left repeats them.
    """
    return _apply(
        "proposal",
        scores=scores,
        deltas=deltas,
        image_info=image_info,
        scales=scales,
        ratios=ratios,
        stride=stride,
        iou_threshold=iou_threshold,
        candidates=candidates,
        count=count,
        min_size=min_size,
        corner_deltas=corner_deltas,
    )


def roi_pool(x: TensorLike, regions: TensorLike, size: Ints, spatial_scale: float = 1.0) -> Tensor:
    """The greatest element in each of `size` bins of each region, as `[region, channel, *size]`. A row of `regions`
    `[region, 5]` is the number of an image and a box, which is multiplied by `spatial_scale` and rounded, and
    includes its last pixel. A bin that is empty gives 0.
    """
    return _apply("roi_pool", x=x, regions=regions, size=size, spatial_scale=spatial_scale)


def roi_align(
    x: TensorLike,
    regions: TensorLike,
    size: Ints,
    spatial_scale: float = 1.0,
    sampling_ratio: int | None = None,
    aligned: bool = False,
) -> Tensor:
    """The mean of bilinear samples in each of `size` bins of each region, as `[region, channel, *size]`. It is
    torchvision's, with `regions` as for `roi_pool`, but not rounded. A bin has `sampling_ratio` samples along each
    side, or by default one for each pixel that it spans. `aligned` moves the boxes back by half a pixel; without it
    they are at least one pixel wide and high.
    """
    return _apply(
        "roi_align",
        x=x,
        regions=regions,
        size=size,
        spatial_scale=spatial_scale,
        sampling_ratio=sampling_ratio,
        aligned=aligned,
    )


def yolo_reorg(x: TensorLike, stride: int = 2) -> Tensor:
    """The `reorg` layer of YOLOv2, which gives `[batch, channel * stride**2, height / stride, width / stride]`. The
    order is Darknet's, which is not that of `space_to_depth`. `stride**2` must divide the channels.
    """
    return _apply("yolo_reorg", x=x, stride=stride)
