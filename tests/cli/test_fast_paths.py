"""Graphs as exporters write them reach the kernels that are meant for them, and stay right."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

import kiln
from bench.accuracy import error
from tests.support.command import succeed


@pytest.fixture
def strategies(tmp_path):
    """Checks a graph against ONNX Runtime, and gives each kernel's strategy. A tuple stands for random values."""

    def of(body, inputs, constants=(), disabled=()):
        random = np.random.default_rng(0)

        def array(value):
            return random.standard_normal(value, np.float32) if isinstance(value, tuple) else np.asarray(value)

        inputs = {name: array(value) for name, value in inputs.items()}
        types = {"f": "float", "b": "bool"}
        ports = ", ".join(f"{types[x.dtype.kind]}{list(x.shape)} {name}" for name, x in inputs.items())
        header = '<ir_version: 11, opset_import: ["": 23, "com.microsoft": 1]>'
        model = onnx.parser.parse_model(f"{header} g ({ports}) => (float[] y) {{ {body} }}")
        model.graph.initializer.extend(onnx.numpy_helper.from_array(array(x), n) for n, x in dict(constants).items())
        onnx.save(model, tmp_path / "model.onnx")

        (expected,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)
        assert error(kiln.compile(tmp_path / "model.onnx", disable_passes=disabled).run(inputs), {"y": expected}) <= 1
        options = ["--target=x86-64-v4", "--json", *(f"--disable-pass={name}" for name in disabled)]
        (variant,) = json.loads(succeed("inspect", tmp_path / "model.onnx", *options).stdout)["variants"]
        return [kernel["strategy"] for kernel in variant["kernels"]]

    return of


HEADS = (1, 4, 70, 16)
KEYS_LAST = "kt = Transpose<perm = [0, 1, 3, 2]>(k)"
WEIGH = "p = Softmax(s) y = MatMul(p, v)"
ATTENTIONS = {
    "added mask": f"{KEYS_LAST} a = MatMul(q, kt) b = Div(a, scale) s = Add(b, mask) {WEIGH}",
    "selected mask": f"{KEYS_LAST} a = MatMul(q, kt) s = Where(keep, a, never) {WEIGH}",
    "bias for each head": f"{KEYS_LAST} a = MatMul(q, kt) s = Add(a, bias) {WEIGH}",
    "capped scores": f"{KEYS_LAST} a = MatMul(q, kt) b = Div(a, scale) c = Tanh(b) s = Mul(c, scale) {WEIGH}",
    "scaled operands and a guard": f"""{KEYS_LAST} a = Div(q, scale) b = Div(kt, scale) c = MatMul(a, b)
        s = Add(c, mask) p = Softmax(s) bad = IsNaN(p) good = Where(bad, zero, p) y = MatMul(good, v)""",
    "heads merged into the batch": """a = Squeeze(q) b = Squeeze(k) c = Transpose<perm = [0, 2, 1]>(b) d = MatMul(a, c)
        e = Add(d, mask) s = Squeeze(e) p = Softmax(s) f = Squeeze(v) y = MatMul(p, f)""",
    "einsum": """s = Einsum<equation = "bhqd,bhkd->bhqk">(q, k) p = Softmax(s)
        y = Einsum<equation = "bhqk,bhkd->bqhd">(p, v)""",
    "operator": "y = Attention<is_causal = 1>(q, k, v)",
    "operator with a mask": "y = Attention(q, k, v, bias)",
}


@pytest.mark.parametrize("body", ATTENTIONS.values(), ids=ATTENTIONS)
def test_attention_has_both_products_in_one_kernel(strategies, body):
    inputs = {"q": HEADS, "k": HEADS, "v": HEADS, "mask": (1, 1, 1, 70), "bias": (1, 4, 70, 70)}
    constants = {"scale": np.float32(3), "never": np.float32(-1e9), "zero": np.float32(0)}
    kernels = strategies(body, {**inputs, "keep": np.tri(70, dtype=bool)}, constants)
    assert [kernel.count("contraction") for kernel in kernels if "contraction" in kernel] == [2]


def test_winograd_has_a_switch(strategies):
    layer = "y = Conv<pads = [1, 1, 1, 1]>(x, w)", {"x": (1, 64, 28, 28)}, {"w": (64, 64, 3, 3)}
    assert "winograd" in str(strategies(*layer))
    assert "winograd" not in str(strategies(*layer, disabled=["winograd"]))


def between_layers(strategies, body, constants=(), channels=32, spatial=(20, 20)):
    """The stages that take `a` to `b`, when a convolution comes before and after."""
    ones = (1,) * len(spatial)
    constants = {"first": (32, 3, *ones), "last": (16, channels, *ones), **dict(constants)}
    kernels = strategies(f"a = Conv(x, first) {body} y = Conv(b, last)", {"x": (1, 3, *spatial)}, constants)
    return [stage for kernel in kernels for stage in kernel.replace(" | ", " + ").split(" + ")][
        1:-2
    ]  # The last one transposes.


@pytest.mark.parametrize(
    ("body", "weights", "stages"),
    [
        ("b = Conv<strides = [2, 2]>(a, w)", (32, 32, 3, 3), ["contraction"]),
        ("b = Conv<dilations = [2, 2], pads = [2, 2, 2, 2]>(a, w)", (32, 32, 3, 3), ["halo", "contraction"]),
        ("b = Conv<group = 2>(a, w)", (32, 16, 3, 3), ["contraction"]),
        ("b = ConvTranspose<strides = [2, 2]>(a, w)", (32, 32, 2, 2), ["contraction"]),
        ("b = Conv<strides = [2]>(a, w)", (32, 32, 5), ["contraction"]),
        *(("b = Conv<group = 32>(a, w)", (32, 1, taps, taps), ["depthwise"]) for taps in (3, 5, 7)),
    ],
)
def test_a_convolution_runs_in_register_tiles_with_no_copy(strategies, body, weights, stages):
    assert between_layers(strategies, body, {"w": weights}, spatial=(20,) * (len(weights) - 2)) == stages


def test_splits_concats_and_pads_are_no_copies(strategies):
    body = """left, right = Split<axis = 1, num_outputs = 2>(a) c = Conv(left, w) d = Conv(right, w)
        both = Concat<axis = 1>(c, d) padded = Pad(both, pads) b = MaxPool<kernel_shape = [3, 3]>(padded)"""
    stages = between_layers(strategies, body, {"w": (16, 16, 1, 1), "pads": [0, 0, 1, 1] * 2})
    assert sorted(stages) == ["contraction", "contraction", "halo", "pooling"]


def test_a_list_that_grows_is_never_copied(strategies):
    body = """c = Conv(a, w1) two = Concat<axis = 1>(a, c) d = Conv(two, w2) b = Concat<axis = 1>(a, c, d)"""
    stages = between_layers(strategies, body, {"w1": (16, 32, 1, 1), "w2": (16, 48, 1, 1)}, channels=64)
    assert stages == ["contraction", "contraction"]


def test_squeeze_and_excite_passes_over_its_image_twice(strategies):
    body = "mean = GlobalAveragePool(a) gate = Sigmoid(mean) b = Mul(a, gate)"
    assert between_layers(strategies, body) == ["pooling", "elementwise"]


@pytest.mark.parametrize(
    "body",
    [
        "b = GroupNormalization<num_groups = 4>(a, scale, bias)",
        "rows = Reshape(a, groups) c = InstanceNormalization(rows, four, four) shape = Shape(a) b = Reshape(c, shape)",
        "b = InstanceNormalization(a, scale, bias)",
    ],
)
def test_a_norm_leaves_the_channels_last(strategies, body):
    stages = between_layers(strategies, body, {"scale": (32,), "bias": (32,), "four": (4,), "groups": [0, 4, -1]})
    assert set(stages) == {"pooling", "elementwise"}


def test_a_resize_takes_one_pass_for_each_axis(strategies):
    body = 'b = Resize<mode = "linear">(a, , scales)'
    assert between_layers(strategies, body, {"scales": np.float32([1, 1, 2, 2])}) == ["elementwise"] * 2
