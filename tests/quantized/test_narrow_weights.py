"""Weights of few bits stay so in the artifact, and give what their floats would."""

import ml_dtypes
import numpy as np
import pytest

import kiln
from bench.accuracy import tensor_error
from kiln import ops
from tests.support.onnx_cases import run_onnxruntime
from tests.support.quantized import TARGETS, Builder, codes, inspected

F = np.float32


def check(model, x, expected, bytes_at_most, folder):
    for target in TARGETS:
        compiled = kiln.compile(model, target, guard_pages=target == "host")
        for rows in (x[:1], x):
            assert tensor_error(compiled(rows), expected[: len(rows)]) <= 1, target
    assert inspected(compiled, folder)["weight_bytes"] <= bytes_at_most


@pytest.mark.parametrize("bits", [4, 8, 2])
@pytest.mark.parametrize("zeros", [None, "packed", "float"])
@pytest.mark.parametrize(("depth", "block"), [(256, 32), (208, 64), (255, 32)])
def test_matmul_with_bits_is_onnx_runtimes(bits, zeros, depth, block, tmp_path):
    if zeros == "float" and bits != 4:
        return
    random, b, columns, blocks = np.random.default_rng(0), Builder(), 75, -(-depth // block)
    given = {
        None: None,
        "packed": codes(random, np.uint8, (columns, -(-blocks * bits // 8))),
        "float": random.random((columns, blocks), F) * 15,
    }
    y = b.MatMulNBits(
        b.input("x", F, ["m", depth]),
        codes(random, np.uint8, (columns, blocks, block * bits // 8)),
        random.random(columns * blocks, F),
        given[zeros],
        None,
        random.random(columns, F),
        domain="com.microsoft",
        K=depth,
        N=columns,
        bits=bits,
        block_size=block,
    )
    model, x = b.finish(y), random.standard_normal((13, depth), F)
    limit = depth * 80 * (max(bits, 4) / 8 + 0.55)
    check(model.SerializeToString(), x, run_onnxruntime(model, {"x": x})[0], limit, tmp_path)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize("layout", ["tensor", "column", "block"])
@pytest.mark.parametrize("rows", [1, "m"])
def test_dequantised_weights_stay_codes(dtype, layout, rows, tmp_path):
    random, b, limits = np.random.default_rng(1), Builder(), ml_dtypes.iinfo(dtype)
    shape, settings = {
        "tensor": ((), {}),
        "column": ((64,), {"axis": 1}),
        "block": ((4, 64), {"axis": 0, "block_size": 32}),
    }[layout]
    weights, zeros = (random.integers(limits.min, limits.max + 1, each).astype(dtype) for each in ((128, 64), shape))
    scales, x = np.asarray(random.random(shape), F), random.standard_normal((1 if rows == 1 else 5, 128), F)
    model = b.finish(b.MatMul(b.input("x", F, [rows, 128]), b.DequantizeLinear(weights, scales, zeros, **settings)))
    zeros, scales = (np.repeat(each, 32, 0) if layout == "block" else each for each in (zeros.astype(F), scales))
    check(
        model.SerializeToString(),
        x,
        x @ ((weights.astype(F) - zeros) * scales),
        weights.size * (limits.bits / 8 + 0.3),
        tmp_path,
    )


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
@pytest.mark.parametrize("use", ["product", "convolution", "table"])
def test_narrow_floats_stay_narrow(dtype, use, tmp_path):
    random = np.random.default_rng(2)
    weights = random.standard_normal((64, 96)).astype(dtype)
    x, function = {
        "product": (random.standard_normal((7, 64), F), lambda x, w: x @ w * 3),
        "convolution": (random.standard_normal((2, 24, 5, 5), F), lambda x, w: ops.conv(x, w.reshape(64, 24, 2, 2))),
        "table": (np.int64([5, 63, -64]), lambda x, w: w[x]),
    }[use]
    spec = kiln.Spec(("n", *x.shape[1:]), x.dtype)
    expected = kiln.compile(kiln.trace(function, spec, weights.astype(F)), "reference")(x)
    check(kiln.trace(lambda x, w: function(x, w.astype(F)), spec, weights), x, expected, weights.nbytes + 64, tmp_path)
