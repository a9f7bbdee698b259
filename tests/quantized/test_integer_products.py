"""Products of 8-bit codes are exact, on every target, whatever their signs, zero points and shapes."""

import itertools

import numpy as np
import pytest
import scipy.signal

import kiln
from tests.support.quantized import Builder, codes, on_every_target

SIGNS = list(itertools.product([np.uint8, np.int8], repeat=2))


def centered(x, zero):
    return x.astype(np.int64) - zero


@pytest.mark.parametrize(("left", "right"), SIGNS)
@pytest.mark.parametrize("is_weight", [True, False])
@pytest.mark.parametrize("shape", [(1, 64, 40), (7, 33, 17), (13, 3, 1), (5, 1030, 3)])
def test_a_matrix_product_is_exact(left, right, is_weight, shape):
    random, (m, k, n) = np.random.default_rng(0), shape
    a, b = codes(random, left, (2, m, k)), codes(random, right, (k, n))
    a_zero, b_zero = codes(random, left, ()), codes(random, right, n if m % 2 else ())
    builder, inputs = Builder(), {"a": a, "a_zero": a_zero} | ({} if is_weight else {"b": b})
    names = {
        name: builder.input(name, x.dtype, ["batch", *x.shape[1:]] if name == "a" else x.shape)
        for name, x in inputs.items()
    }
    (y,) = on_every_target(builder.finish(builder.MatMulInteger("a", names.get("b", b), "a_zero", b_zero)), inputs)
    np.testing.assert_array_equal(y, centered(a, a_zero) @ centered(b, b_zero))


@pytest.mark.parametrize("weight", [-128, -65, -64, 64, 65, 127])
def test_no_sum_saturates(weight):
    builder = Builder()
    y = builder.MatMulInteger(builder.input("a", np.uint8, (3, 256)), np.full((256, 32), weight, np.int8))
    (y,) = on_every_target(builder.finish(y), {"a": np.full((3, 256), 255, np.uint8)})
    assert (y == 256 * 255 * weight).all()


CONVOLUTIONS = [
    (3, 8, (3, 3), {"strides": [2, 2], "pads": [1, 1, 0, 2]}),
    (1, 20, (5, 4), {}),
    (3, 4, (2, 3), {"dilations": [2, 2], "pads": [2, 2, 2, 2]}),
    (16, 24, (1, 1), {}),
    (10, 6, (3, 3), {"pads": [1, 1, 1, 1], "group": 2}),
    (19, 19, (3, 3), {"pads": [1, 1, 1, 1], "group": 19}),
    (4, 8, (3, 3), {"strides": [2, 1], "group": 4}),
]


def convolved(x, w, strides=(1, 1), pads=(0, 0, 0, 0), dilations=(1, 1), group=1):
    x = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]])
    spread = np.zeros([*w.shape[:2], *((np.array(w.shape[2:]) - 1) * dilations + 1)], np.int64)
    spread[..., :: dilations[0], :: dilations[1]] = w
    groups = np.split(x, group, 1)
    planes = [
        scipy.signal.correlate(groups[i * group // len(w)], each[None], "valid", "direct")
        for i, each in enumerate(spread)
    ]
    return np.concatenate(planes, 1)[..., :: strides[0], :: strides[1]]


@pytest.mark.parametrize(("left", "right"), SIGNS)
@pytest.mark.parametrize(("channels", "outputs", "size", "settings"), CONVOLUTIONS)
def test_a_convolution_is_exact(left, right, channels, outputs, size, settings):
    random = np.random.default_rng(1)
    x, w = (
        codes(random, left, (2, channels, 9, 11)),
        codes(random, right, (outputs, channels // settings.get("group", 1), *size)),
    )
    x_zero, w_zero = codes(random, left, ()), codes(random, right, ())
    builder = Builder()
    shape = ["n", channels, "h", "w"] if left == right else x.shape
    y = builder.ConvInteger(builder.input("x", left, shape), w, x_zero, w_zero, **settings)
    (y,) = on_every_target(builder.finish(y), {"x": x})
    np.testing.assert_array_equal(y, convolved(centered(x, x_zero), centered(w, w_zero), **settings))


@pytest.mark.parametrize("depth", [6, 700])
@pytest.mark.parametrize("target", ["host", "reference"])
def test_shorts_by_bytes_sum_in_64_bits(depth, target):
    random = np.random.default_rng(2)
    x, w = codes(random, np.int16, (3, depth)), codes(random, np.int8, (depth, 20))
    x[0], w[:, 0] = -32768, -128
    product = kiln.jit(lambda x: x.astype(np.int64) @ kiln.ops.astype(w, np.int64), target=target)
    np.testing.assert_array_equal(product(x), centered(x, 0) @ w, strict=True)


@pytest.mark.parametrize(
    ("target", "weight", "instruction", "absent"),
    [
        ("x86-64-v4+vnni", 127, "vpdpbusd", "vpmaddwd"),
        ("x86-64-v3+vnni", 127, "vpdpbusd", "zmm"),
        ("x86-64-v3", 64, "vpmaddubsw", "vpdp"),
        ("x86-64-v3", 65, "vpmaddwd", "vpmaddubsw"),
        ("aarch64+dotprod", 127, "sdot", "mla"),
        ("aarch64", 127, "mla", "sdot"),
    ],
)
def test_the_targets_instruction_is_used(target, weight, instruction, absent, tmp_path):
    builder = Builder()
    weights = np.random.default_rng(3).integers(0, weight + 1, (64, 64), np.int8)
    model = builder.finish(builder.MatMulInteger(builder.input("a", np.uint8, (16, 64)), weights))
    kiln.compile(model.SerializeToString(), target, dump=tmp_path)
    assembly = next(tmp_path.glob("*.s")).read_text()
    assert instruction in assembly
    assert absent not in assembly
