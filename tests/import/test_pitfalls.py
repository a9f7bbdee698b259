"""Faults that users have reported against other compilers. Each has its own test, and then one of its whole kind."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import kiln
from tests.support.onnx_cases import assert_right, f32, floats, i64, make_model, node, run_onnxruntime

NAN, INF = np.nan, np.inf


@pytest.fixture(params=itertools.product(["reference", "host"], ["values", "constants"]), ids="-".join)
def check(request):
    """Checks a graph on one target, with `inputs` given at run time or as constants. `weights` are always constants.

    `expected` maps the outputs to their values, or lists them, and then ONNX Runtime gives the values.
    """
    target, form = request.param

    def run(nodes, inputs, expected=("y",), weights=None, opset=21):
        names, weights = list(expected), weights or {}
        model = make_model(nodes, inputs, names, weights, opset=opset)
        answers = expected.values() if isinstance(expected, dict) else run_onnxruntime(model, inputs)
        if form == "constants":
            model, inputs = make_model(nodes, {}, names, weights | inputs, opset=opset), {}
        outputs = kiln.compile(model.SerializeToString(), target=target).run(inputs)
        assert list(outputs) == names
        assert_right(outputs, answers)

    return run


def results(nodes):
    return [it.output[0] for it in nodes]


def cast(source, result, dtype):
    return node("Cast", source, result, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def test_zeros_padded_before_a_max_pool_take_part(check):
    nodes = [node("Pad", "x pads", "padded"), node("MaxPool", "padded", "y", kernel_shape=[2])]
    check(nodes, {"x": f32([[-3, -1, -2]])}, {"y": f32([[0, -1, -1, 0]])}, {"pads": i64(0, 0, 1, 0, 0, 1)})


@pytest.mark.parametrize(("mode", "fill"), [("constant", 0), ("constant", -9), ("constant", 1), ("reflect", 0)])
def test_a_pad_keeps_its_own_elements_before_any_window(check, mode, fill):
    windows = [
        node("MaxPool", "padded", "largest", kernel_shape=[3], pads=[1, 1]),
        node("AveragePool", "padded", "mean", kernel_shape=[3], pads=[1, 1]),
        node("AveragePool", "padded", "counted", kernel_shape=[3], pads=[1, 1], count_include_pad=1),
        node("Conv", "padded w", "convolved", pads=[1, 1]),
    ]
    weights = {"pads": i64(0, 0, 2, 0, 0, 1), "fill": np.float32(fill), "w": floats(2, 2, 3)}
    for window in windows:
        nodes = [node("Pad", "x pads fill", "padded", mode=mode), window]
        check(nodes, {"x": floats(1, 2, 5, high=-1)}, window.output, weights)


def test_a_pad_of_minus_infinity_takes_no_part_in_a_max_pool(check):
    nodes = [node("Pad", "x pads fill", "padded"), node("MaxPool", "padded", "y", kernel_shape=[2])]
    weights = {"pads": i64(0, 0, 1, 0, 0, 1), "fill": np.float32(-INF)}
    check(nodes, {"x": f32([[-3, -1, -2]])}, {"y": f32([[-3, -1, -1, -2]])}, weights)


def test_the_identity_permutation_before_a_matmul_transposes_nothing(check):
    a, b = floats(3, 3), floats(3, 3, low=0)
    check([node("Transpose", "a", "t", perm=[0, 1]), node("MatMul", "t b", "y")], {"a": a, "b": b}, {"y": a @ b})


@pytest.mark.parametrize("order", [None, *itertools.permutations(range(3))], ids=str)
def test_a_matmul_sees_each_permutation_on_each_side(check, order):
    a, b = floats(3, 3, 3), floats(3, 3, 3, low=0)
    nodes = [node("Transpose", "a", "t", perm=order), node("MatMul", "t b", "left"), node("MatMul", "b t", "right")]
    nodes += [node("MatMul", "a b", "product"), node("Transpose", "product", "after", perm=order)]
    expected = {"left": a.transpose(order) @ b, "right": b @ a.transpose(order), "after": (a @ b).transpose(order)}
    check(nodes, {"a": a, "b": b}, expected)


def test_a_cast_through_int32_to_bool_truncates_first(check):
    check([cast("x", "whole", "int32"), cast("whole", "y", bool)], {"x": f32(-0.2, 0.1)}, {"y": np.zeros(2, bool)})


@pytest.mark.parametrize(
    ("x", "middles"),
    [
        (np.array([0.2, 1e-9, 1.0001, 1 + 2**-30, 100.7]), ["float32", "float16", "int64", "uint8", "bool"]),
        (i64(-1, 256, 300, 2**24 + 1, 2**32), ["int32", "int8", "uint8", "uint32", "float32", "bool"]),
    ],
    ids=["floats", "integers"],
)
def test_a_chain_of_casts_loses_what_its_middle_type_cannot_hold(check, x, middles):
    nodes, expected = [], {}
    for middle in middles:
        nodes.append(cast("x", middle, middle))
        for last in (x.dtype.name, "bool"):
            # What rounding loses is too little for a tolerance to see, so the ends are compared exactly.
            nodes += [cast(middle, f"{middle}.{last}", last), cast("x", f"{middle}.direct.{last}", last)]
            nodes.append(node("Equal", f"{middle}.{last} {middle}.direct.{last}", f"{middle}.{last}.same"))
            expected[f"{middle}.{last}.same"] = x.astype(middle).astype(last) == x.astype(last)
    check(nodes, {"x": x}, expected)


SPELLED_OUT_NORM = [
    node("ReduceMean", "x last", "mean"),
    node("Sub", "x mean", "centred"),
    node("Pow", "centred two", "squares"),
    node("ReduceMean", "squares last", "variance"),
    node("Add", "variance epsilon", "sum"),
    node("Sqrt", "sum", "deviation"),
    node("Div", "centred deviation", "normal"),
    node("Mul", "normal scale", "y"),
]
NORM_WEIGHTS = {"last": i64(-1), "two": np.float32(2), "epsilon": np.float32(1e-5)}


def test_a_product_that_broadcasts_a_layer_norm_is_not_its_scale(check):
    check(SPELLED_OUT_NORM, {"x": f32([3]), "scale": f32(2, 5)}, {"y": f32([0, 0])}, NORM_WEIGHTS)


@pytest.mark.parametrize("shape", [(), (3,), (3, 1), (2, 1, 1), (2, 3, 3)], ids=str)
def test_a_factor_of_any_shape_follows_a_layer_norm_or_a_matmul(check, shape):
    nodes = [*SPELLED_OUT_NORM, node("MatMul", "x w", "product"), node("Mul", "product scale", "z")]
    check(nodes, {"x": floats(3, 3)}, ["y", "z"], NORM_WEIGHTS | {"scale": floats(*shape), "w": floats(3, 3, low=0)})


def statistics(name, scale):
    return {f"{name}{i}": value for i, value in enumerate([scale, f32(1, -1), scale + 1, f32(0.5, 2)])}


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("second", ["two", "one"], ids=["two convolutions", "one convolution"])
def test_convolutions_that_share_a_weight_keep_their_own_batch_norms(check, operator, second):
    nodes = [node(operator, "x w", "one"), node(operator, "other w", "two")]
    nodes += [
        node("BatchNormalization", "one a0 a1 a2 a3", "y"),
        node("BatchNormalization", f"{second} b0 b1 b2 b3", "z"),
    ]
    weights = {"w": floats(2, 2, 3, 3)} | statistics("a", f32(2, 0)) | statistics("b", f32(-1, 3))
    check(nodes, {"x": floats(1, 2, 4, 4), "other": floats(1, 2, 4, 4, low=0)}, ["y", "z", "w"], weights)


# Chains that invite a rewrite, from x through a and b to y. The weights are REWRITE_WEIGHTS.
CHAINS = {
    "transposes": [("Transpose", "x"), ("Transpose", "a"), ("MatMul", "b w")],
    "scale and bias": [("MatMul", "x w"), ("Mul", "a row"), ("Add", "b row")],
    "division": [("MatMul", "x w"), ("Div", "a two"), ("Div", "b row")],
    "transposed product": [("MatMul", "x w"), ("Transpose", "a"), ("Abs", "b")],
    "negations": [("Neg", "x"), ("Neg", "a"), ("Sub", "b x")],
    "neutral operands that broadcast": [("Abs", "x"), ("Mul", "a ones"), ("Add", "b zeros")],
    "pads": [("Pad", "x pads"), ("Pad", "a pads two"), ("Abs", "b")],
    "reshapes": [("Reshape", "x flat"), ("Abs", "a"), ("Reshape", "b rows")],
    "an activation whose input is read later": [("MatMul", "x w"), ("Abs", "a"), ("Add", "b a")],
}
REWRITE_WEIGHTS = {"w": [[1, -2, 3], [4, 5, -6], [7, 8, 9]], "row": [2, -3, 5], "two": 2}
REWRITE_WEIGHTS |= {"ones": [[[1]], [[1]]], "zeros": [[[[0]]], [[[0]]]]}


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("variant", ["plain", "shared", "outputs", "int32", "float64", "empty"])
def test_a_rewrite_checks_its_preconditions(check, chain, variant):
    dtype = variant if variant in ("int32", "float64") else "float32"
    nodes = [node(operator, inputs, result) for (operator, inputs), result in zip(CHAINS[chain], "aby", strict=True)]
    nodes += [node("Add", "a a", "from_a"), node("Neg", "b", "from_b")]
    outputs = {"shared": ["y", "from_a", "from_b"], "outputs": ["y", "a", "b"]}.get(variant, ["y"])
    weights = {name: np.array(value, dtype) for name, value in REWRITE_WEIGHTS.items()}
    weights |= {"pads": i64(1, 0, 0, 1), "flat": i64(-1), "rows": i64(-1, 3)}
    check(nodes, {"x": floats(0 if variant == "empty" else 3, 3, low=-9, high=9, dtype=dtype)}, outputs, weights)


def test_mod_has_the_divisors_sign_and_fmod_the_dividends(check):
    nodes = [node("Mod", "a b", "y"), node("Mod", "c d", "z", fmod=1)]
    check(nodes, {"a": i64(-5), "b": i64(3), "c": f32(-5.5), "d": f32(3)}, {"y": i64(1), "z": f32(-2.5)})


def test_integer_division_truncates(check):
    check([node("Div", "a b", "y")], {"a": i64(8, -7), "b": i64(-3, 2)}, {"y": i64(-2, -3)})


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("divisor", [-4, -3, -1, 3, 4])
def test_quotients_and_remainders_are_right_for_every_sign(check, dtype, divisor):
    a, b = np.array([-127, -8, -7, -1, 0, 1, 7, 8, 127], dtype), np.array(divisor, dtype)
    nodes = [node("Div", "a b", "quotient"), node("Mod", "a b", "floored"), node("Mod", "a b", "truncated", fmod=1)]
    expected = {"quotient": np.trunc(a / b).astype(dtype), "floored": a % b, "truncated": np.fmod(a, b)}
    check(nodes, {"a": a}, expected, {"b": b})


def test_folding_and_running_round_and_wrap_alike(check):
    x, n = f32(-2.5, -0.5, 0.5, 1.5, 2.5), np.array([2**31 - 1, -(2**31), 65536], np.int32)
    nodes = [
        node("Round", "x", "even"),
        cast("x", "whole", "int32"),
        node("Add", "n n", "sum"),
        node("Mul", "n n", "square"),
    ]
    check(nodes, {"x": x, "n": n}, {"even": x.round(), "whole": x.astype(np.int32), "sum": n + n, "square": n * n})


def test_an_input_may_be_an_output_and_a_value_may_be_two(check):
    x = floats(2, 3)
    check([node("Neg", "x", "y"), node("Identity", "y", "z")], {"x": x}, {"x": x, "y": -x, "z": -x})


def test_outputs_that_a_pass_finds_to_be_the_same_are_all_filled(check):
    x = floats(2, 3)
    nodes = [node("Neg", "x", "y"), node("Neg", "x", "again"), node("Neg", "y", "back"), node("Mul", "x one", "scaled")]
    nodes += [node("Concat", "y", "joined", axis=0), cast("x", "recast", "float32"), node("Dropout", "y", "kept")]
    expected = dict.fromkeys(["y", "again", "joined", "kept"], -x) | dict.fromkeys(["back", "scaled", "recast"], x)
    check(nodes, {"x": x}, expected, {"one": np.float32(1)})


def test_a_slice_steps_backwards(check):
    inputs = {"x": np.arange(10), "start": i64(9), "end": i64(0)}
    check([node("Slice", "x start end axis step", "y")], inputs, {"y": i64(9, 6, 3)}, {"axis": i64(0), "step": i64(-3)})


@pytest.mark.parametrize("step", [-(2**63) + 1, -3, -1, 1, 3, 2**63 - 1])
def test_a_slice_clamps_its_bounds_for_each_direction(check, step):
    x, inputs, nodes, expected = np.arange(10), {}, [], {}
    for i, (start, end) in enumerate([(9, -(2**63)), (2**63 - 1, -11), (-10, 2**63 - 1), (-2, 2), (2, -2), (4, 4)]):
        inputs |= {f"start{i}": i64(start), f"end{i}": i64(end)}
        nodes.append(node("Slice", f"x start{i} end{i} axis step", f"y{i}"))
        expected[f"y{i}"] = x[start:end:step]
    check(nodes, inputs | {"x": x}, expected, {"axis": i64(0), "step": i64(step)})


@pytest.mark.parametrize(("opset", "axes"), [(11, (1, 2)), (13, 1)])
def test_softmax_before_opset_13_spans_every_later_axis(check, opset, axes):
    x = floats(2, 3, 4)
    check(
        [node("Softmax", "x", "y", axis=1)],
        {"x": x},
        {"y": np.exp(x) / np.exp(x).sum(axes, keepdims=True)},
        opset=opset,
    )


@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("axis", [None, 0, -2])
def test_the_softmax_family_has_each_opsets_axes_and_default(check, opset, axis):
    nodes = [node(operator, "x", operator, axis=axis) for operator in ("Softmax", "LogSoftmax", "Hardmax")]
    check(nodes, {"x": floats(2, 3, 4)}, results(nodes), opset=opset)


def test_ceil_mode_drops_a_window_that_starts_in_the_padding(check):
    pool = node("AveragePool", "x", "y", kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4, ceil_mode=1)
    x = floats(1, 1, 17, 17)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (1, 0)], constant_values=NAN)
    check([pool], {"x": x}, {"y": np.nanmean(padded.reshape(1, 1, 9, 2, 9, 2), (3, 5))})


@pytest.mark.parametrize("size", [4, 5, 6])
@pytest.mark.parametrize(("kernel", "stride", "pads"), [(2, 2, [1, 1]), (3, 3, [1, 2]), (1, 3, [0, 0]), (3, 2, [0, 1])])
def test_every_pool_counts_its_windows_and_their_elements_in_ceil_mode(check, size, kernel, stride, pads):
    window = {"kernel_shape": [kernel], "strides": [stride], "pads": pads, "ceil_mode": 1}
    nodes = [node("MaxPool", "x", "largest", **window), node("AveragePool", "x", "mean", **window)]
    nodes.append(node("AveragePool", "x", "counted", count_include_pad=1, **window))
    check(nodes, {"x": floats(1, 2, size)}, results(nodes), opset=22)


def resize(result, **attributes):
    return helper.make_node("Resize", ["x", "", "scales"], [result], **attributes)


def test_resize_maps_with_its_scale_and_not_the_ratio_of_sizes(check):
    # With 7/3, the last five of the linear result would be 1.57, 2, 2.43, 2.86 and 3.
    expected = {"y": f32(1, 1, 1, 2, 2, 3, 3), "z": f32(1, 1.1, 1.5, 1.9, 2.3, 2.7, 3)}
    check([resize("y"), resize("z", mode="linear")], {"x": f32(1, 2, 3), "scales": f32(2.5)}, expected)


@pytest.mark.parametrize("scale", [0.55, 1.3])
@pytest.mark.parametrize("mapping", ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"])
def test_each_mapping_of_resize_uses_a_scale_that_gives_no_whole_size(check, scale, mapping):
    nodes = [resize(mode, mode=mode, coordinate_transformation_mode=mapping) for mode in ("nearest", "linear", "cubic")]
    check(nodes, {"x": floats(1, 7), "scales": f32(1, scale)}, results(nodes))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_relu_max_min_and_clip_keep_a_nan_in_either_operand(check, dtype):
    nodes = [node(operator, order, f"{operator}{order[0]}") for operator in ("Max", "Min") for order in ("x z", "z x")]
    nodes += [node("Relu", "x", "Relu"), node("Clip", "x low high", "Clip")]
    # Enough for whole vectors and a tail.
    x = np.full(37, NAN, dtype)
    inputs = {"x": x, "z": floats(37, dtype=dtype), "low": np.array(0, dtype), "high": np.array(6, dtype)}
    check(nodes, inputs, dict.fromkeys(results(nodes), x))


def test_every_activation_keeps_a_nan(check):
    operators = "Celu Elu Erf Exp Gelu HardSigmoid HardSwish LeakyRelu Log Mish Selu Sigmoid Softplus Softsign Tanh"
    nodes, x = [node(operator, "x", operator) for operator in operators.split()], f32(NAN, -NAN)
    check(nodes, {"x": x}, dict.fromkeys(results(nodes), x))


def test_a_nan_at_any_position_survives_a_reduction_and_a_zero_factor(check):
    x = np.where(np.eye(19), NAN, 1).astype(np.float32)
    nodes = [
        node(operator, f"x {axis}", operator + axis, keepdims=0)
        for operator in ("ReduceMax", "ReduceMin")
        for axis in "01"
    ]
    nodes += [node("MatMul", "x zeros", "product"), node("Mul", "product zeros", "scaled")]
    weights = {"0": i64(0), "1": i64(1), "zeros": np.zeros(19, np.float32)}
    check(nodes, {"x": x}, dict.fromkeys(results(nodes), x.diagonal()), weights)


def test_a_matmul_over_an_empty_axis_gives_zeros(check):
    check([node("MatMul", "a b", "y")], {"a": floats(4, 0), "b": floats(0, 4)}, {"y": np.zeros((4, 4), np.float32)})


def test_whatever_combines_no_elements_gives_its_identity(check):
    identities = {"Sum": 0, "L1": 0, "L2": 0, "SumSquare": 0, "Prod": 1, "Max": -INF, "Min": INF, "LogSumExp": -INF}
    nodes = [node(f"Reduce{kind}", "a axis", kind, keepdims=0) for kind in identities]
    nodes += [node("Gemm", "a b c", "Gemm", beta=2.0), node("Einsum", "a b", "Einsum", equation="ij,jk->i")]
    expected = {name: np.full(4, value, np.float32) for name, value in (identities | {"Einsum": 0}).items()}
    inputs = {"a": floats(4, 0), "b": floats(0, 4), "c": floats(4, 4)}
    check(nodes, inputs, expected | {"Gemm": 2 * inputs["c"]}, {"axis": i64(1)})


@pytest.mark.parametrize(("index", "position"), [(-1, 2), (-3, 0)])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_negative_index_counts_from_the_end_in_every_gather_and_scatter(check, index, position, dtype):
    x = f32(1, 2, 3)
    gathers = [node("Gather", "x i", "a"), node("GatherElements", "x i", "b"), node("GatherND", "x tuples", "c")]
    scatters = [node("ScatterElements", "x i u", "d"), node("ScatterND", "x tuples u", "e")]
    expected = dict.fromkeys("abc", x[[position]]) | dict.fromkeys("de", np.where(x == x[position], f32(9), x))
    check(gathers + scatters, {"x": x, "i": np.array([index], dtype), "tuples": i64([index]), "u": f32(9)}, expected)


@pytest.mark.parametrize("index", [-4, 3])
@pytest.mark.parametrize("step", ["Gather x i", "GatherElements x i", "ScatterElements x i u"])
def test_an_index_past_either_end_is_an_error(check, step, index):
    operator, operands = step.split(maxsplit=1)
    with pytest.raises(kiln.Error, match=f"index {index}"):
        check([node(operator, operands, "y")], {"x": f32(1, 2, 3), "i": i64(index), "u": f32(9)}, {"y": None})


FAR_FROM_ZERO = f32(80000, 80001, 80002, 80003)
NORMALISED = f32(-1.34164, -0.44721, 0.44721, 1.34164)


def test_a_layer_norm_finds_the_variance_of_values_far_from_zero(check):
    check([node("LayerNormalization", "x one", "y")], {"x": FAR_FROM_ZERO}, {"y": NORMALISED}, {"one": f32(1, 1, 1, 1)})


@pytest.mark.parametrize("repeats", [1, 16])
def test_no_normalisation_takes_its_variance_in_one_pass(check, repeats):
    nodes = [
        node("InstanceNormalization", "x scale zero", "instance"),
        node("GroupNormalization", "x scale zero", "group", num_groups=1),
        node("MeanVarianceNormalization", "x", "both", axes=[2]),
    ]
    expected = dict.fromkeys([*results(nodes), "y"], np.tile(NORMALISED, (1, 1, repeats)))
    weights = NORM_WEIGHTS | {"scale": f32(1), "zero": f32(0)}
    check(nodes + SPELLED_OUT_NORM, {"x": np.tile(FAR_FROM_ZERO, (1, 1, repeats))}, expected, weights)


W = f32(1, 2, 3)


def external_model(place, location, offset=0):
    """y = W, from a tensor with external data in one of the places that a model can hold one."""
    tensor = TensorProto(name="w", dims=W.shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, "offset": offset, "length": W.nbytes}.items():
        tensor.external_data.add(key=key, value=str(value))
    if place == "attribute":
        return make_model([node("Constant", "", "y", value=tensor)], {})
    if place == "initializer":
        model = make_model([node("Identity", "w", "y")], {})
        model.graph.initializer.append(tensor)
        return model
    branch = helper.make_graph([node("Identity", "w", "z")], "branch", [], [onnx.ValueInfoProto(name="z")], [tensor])
    return make_model([node("If", "yes", "y", then_branch=branch, else_branch=branch)], {}, weights={"yes": True})


everywhere = pytest.mark.parametrize("place", ["initializer", "attribute", "branch"])


@everywhere
def test_external_data_must_lie_inside_a_file_in_the_models_folder(place, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for file in (tmp_path / "outside.bin", folder / "inside.bin"):
        file.write_bytes(W.tobytes())
    (folder / "link.bin").symlink_to("../outside.bin")
    (folder / "parent").symlink_to("..")
    for location, offset, cause in [
        (tmp_path / "outside.bin", 0, "must be a relative path"),
        (folder / "inside.bin", 0, "must be a relative path"),
        ("../outside.bin", 0, "must be a relative path"),
        ("../model/inside.bin", 0, "must be a relative path"),
        ("link.bin", 0, "outside the model's folder"),
        ("parent/outside.bin", 0, "outside the model's folder"),
        ("inside.bin", 1, "pass the end"),
        ("inside.bin", 2**64 - 4, "pass the end"),
    ]:
        (folder / "model.onnx").write_bytes(external_model(place, location, offset).SerializeToString())
        with pytest.raises(kiln.Error, match=cause):
            kiln.read(folder / "model.onnx")


@everywhere
def test_a_model_in_the_hugging_face_cache_finds_its_data(place, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    (blobs / "1a").write_bytes(external_model(place, "model.onnx_data").SerializeToString())
    (blobs / "2b").write_bytes(W.tobytes())
    (snapshot / "model.onnx").symlink_to("../../../blobs/1a")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/2b")
    np.testing.assert_array_equal(kiln.compile(snapshot / "model.onnx")(), W)
