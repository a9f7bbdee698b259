"""The 8-bit floats and the types of fewer bits, against ml_dtypes."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import helper, numpy_helper

import kiln
from tests.support.onnx_cases import every_target, i64, make_model, node

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOAT8 = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
FLOATS = [*FLOAT8, "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"]
INTEGERS = ["int4", "uint4", "int2", "uint2"]
POWER = "float8_e8m0fnu"
every_type = pytest.mark.parametrize("name", [*FLOATS, POWER, *INTEGERS])


def code_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def all_codes(name):
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(name).bits
    return np.arange(2**bits, dtype=np.uint8).view(name)


def boundaries(name, dtype):
    """Each value, each tie and the first overflow, with their neighbours in `dtype`; and the extremes of `dtype`."""
    values = np.unique(np.abs(all_codes(name).astype(np.float64)))
    values = values[np.isfinite(values)]
    values = np.append(values, 2 * values[-1] - values[-2])
    info = np.finfo(dtype)
    x = np.concatenate([values, (values[1:] + values[:-1]) / 2, [info.max, info.tiny, np.inf, np.nan]]).astype(dtype)
    x = np.concatenate([x, np.nextafter(x, dtype(0)), np.nextafter(x, dtype(np.inf))])
    return np.concatenate([x, -x])


def run(target, nodes, inputs, outputs=("y",), weights=None, opset=28):
    model = make_model(nodes, inputs, outputs, weights, opset=opset)
    return list(kiln.compile(model.SerializeToString(), target=target).run(inputs).values())


def cast(target, x, to, opset=28, **attributes):
    return run(target, [node("Cast", "x", "y", to=code_of(to), **attributes)], {"x": x}, opset=opset)[0]


def assert_same(actual, expected):
    """Bit for bit, but any NaN is as good as another."""
    assert actual.dtype == expected.dtype
    is_nan = np.isnan(expected.astype(np.float64))
    assert_array_equal(np.isnan(actual.astype(np.float64)), is_nan)
    bits = f"u{actual.itemsize}"
    assert_array_equal(actual.view(bits)[~is_nan], expected.view(bits)[~is_nan])


@every_target
@every_type
def test_every_code_casts_to_the_wider_types(target, name):
    x = all_codes(name)
    types = ["float32", "float64", "float16", "bfloat16", "bool", "int64"]
    *results, integers = run(target, [node("Cast", "x", to, to=code_of(to)) for to in types], {"x": x}, types)
    exact = x.astype(np.float64)
    for result, to in zip(results, types, strict=False):
        assert_same(result, exact.astype(to))
    fits = np.abs(exact) < 2**63
    assert_array_equal(integers[fits], exact[fits].astype(np.int64))


@every_target
@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize("saturate", [0, 1])
def test_floats_round_to_even_and_overflow_as_asked(target, name, saturate):
    every_half = np.arange(2**16, dtype=np.uint16).view(np.float16)
    for x in boundaries(name, np.float32), every_half:
        if name not in FLOAT8:
            x = x[~np.isnan(x)]
        largest = float(ml_dtypes.finfo(name).max)
        expected = (np.clip(x, -largest, largest) if saturate else x).astype(name)
        assert_same(cast(target, x, name, saturate=saturate), expected)


@every_target
@pytest.mark.parametrize("name", FLOATS)
def test_a_float64_is_rounded_once(target, name):
    values = np.unique(all_codes(name).astype(np.float64))
    values = values[np.isfinite(values)]
    ties = (values[1:] + values[:-1]) / 2
    result = cast(target, np.nextafter(ties, [[-np.inf], [np.inf]]), name)
    assert_array_equal(result.astype(np.float64), [values[:-1], values[1:]])


@every_target
def test_special_values(target):
    infinities = np.array([np.inf, -np.inf, 1e9], np.float32)
    assert_array_equal(cast(target, infinities, "float8_e4m3fnuz", opset=23).astype(float), [np.nan, np.nan, 240])
    assert_array_equal(cast(target, infinities, "float8_e4m3fnuz", opset=24).astype(float), [240, -240, 240])
    assert_array_equal(cast(target, infinities, "float8_e4m3fn", opset=19).astype(float), [448, -448, 448])
    assert cast(target, np.array([np.nan], np.float32), "float4_e2m1fn").view(np.uint8) == 8


@every_target
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
@pytest.mark.parametrize("saturate", [0, 1])
def test_powers_of_two_round_as_asked(target, dtype, mode, saturate):
    x = np.append(boundaries(POWER, dtype), dtype(0))
    magnitude = np.abs(x.astype(np.float64))
    held = np.clip(magnitude, 2.0**-127, 2.0**127)
    fraction, exponent = np.frexp(held)
    goes_up = {"up": fraction > 0.5, "down": False, "nearest": fraction >= 0.75}[mode]
    is_valid = ~np.isnan(x) if saturate else held == magnitude
    expected = np.where(is_valid, exponent + 126 + goes_up, 255)
    assert_array_equal(cast(target, x, POWER, round_mode=mode, saturate=saturate).view(np.uint8), expected)


@every_target
@pytest.mark.parametrize("name", INTEGERS)
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint64"])
def test_integers_wrap_and_floats_out_of_range_give_zero(target, name, dtype):
    x = np.arange(0 if dtype == "uint64" else -40, 40, 0.75).astype(dtype)
    assert_same(cast(target, x, name), np.trunc(x).astype(name))


@every_target
def test_a_cast_through_a_small_type_is_not_skipped(target):
    for x, middle, to, expected in [
        (np.array([False, True]), POWER, "float32", [2.0**-127, 1]),
        (np.array([2.0**20, 2.0**-40]).astype(POWER), "float16", "float32", [np.inf, 0]),
        (np.array([9, -9], np.int8), "int4", "int32", [-7, 7]),
        (np.array([-1, 7]).astype("int4"), "uint4", "int32", [15, 7]),
    ]:
        nodes = [node("Cast", "x", "m", to=code_of(middle)), node("Cast", "m", "y", to=code_of(to))]
        assert_array_equal(run(target, nodes, {"x": x})[0], expected)


@every_type
@pytest.mark.parametrize("storage", ["raw", "listed", "external"])
def test_weights_are_unpacked(name, storage, tmp_path):
    codes = all_codes(name)
    weights = np.resize(codes[np.isfinite(codes.astype(np.float32))][::-1], (3, 87))
    model = make_model([node("Identity", "w", "y")], {}, weights={"w": weights}, opset=28)
    if storage == "listed":
        model.graph.initializer[0].CopyFrom(helper.make_tensor("w", code_of(name), weights.shape, weights))
        weights = numpy_helper.to_array(model.graph.initializer[0])
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=storage == "external", size_threshold=0)
    assert_same(kiln.compile(tmp_path / "m.onnx", target="reference")(), weights)


def test_packed_weights_of_the_wrong_length_are_refused():
    model = make_model([node("Identity", "w", "y")], {}, weights={"w": np.zeros(5, "int4")})
    model.graph.initializer[0].raw_data = bytes(5)
    with pytest.raises(kiln.Error, match=r"int4\[5\] packs into 3 bytes, but there are 5"):
        kiln.read(model.SerializeToString())


@every_target
@every_type
def test_elements_move_unchanged(target, name):
    x = np.resize(all_codes(name), (19, 21))
    fill = all_codes(name)[-1:]
    nodes = [
        node("Transpose", "x", "t"),
        node("Pad", "t pads fill", "p"),
        node("Concat", "p p", "c", axis=1),
        node("Gather", "c rows", "y"),
    ]
    rows = i64(0, 21, 3, 7)
    [y] = run(target, nodes, {"x": x, "rows": rows}, weights={"pads": i64(1, 2, 0, 1), "fill": fill.reshape(())})
    padded = np.pad(x.view(np.uint8).T, [(1, 0), (2, 1)], constant_values=fill.view(np.uint8)[0])
    assert_same(y, np.tile(padded, 2)[rows].view(name))


@every_target
@pytest.mark.parametrize(
    ("name", "to"),
    [("int4", "float4_e2m1fn"), ("uint2", "int2"), ("float8_e5m2", "int8"), ("bool", "uint8"), ("int8", "bool")],
)
def test_bitcast_keeps_the_bits(target, name, to):
    x = np.array([0, 1, 1], name) if "bool" in (name, to) else all_codes(name)
    assert_same(run(target, [node("BitCast", "x", "y", to=code_of(to))], {"x": x})[0], x.view(to))


def test_bitcast_needs_equal_widths():
    with pytest.raises(kiln.Error, match="cannot bitcast int4 to int8"):
        run("reference", [node("BitCast", "x", "y", to=code_of("int8"))], {"x": all_codes("int4")})


@every_target
@pytest.mark.parametrize("name", FLOAT8)
def test_nans_and_infinities_are_found(target, name):
    x = all_codes(name)
    results = run(target, [node("IsNaN", "x", "n"), node("IsInf", "x", "i")], {"x": x}, ["n", "i"])
    assert_array_equal(results, [np.isnan(x), np.isinf(x)])


@pytest.mark.parametrize("name", ["float8_e4m3fn", "int4"])
@pytest.mark.parametrize(("operator", "inputs"), [("Add", "x x"), ("MatMul", "x x"), ("Relu", "x"), ("ReduceSum", "x")])
def test_arithmetic_is_an_error(name, operator, inputs):
    with pytest.raises(kiln.Error, match=f"not defined on {name}, which has no arithmetic"):
        run("reference", [node(operator, inputs, "y")], {"x": np.zeros((2, 2), name)})
