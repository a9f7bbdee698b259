"""Gradients of models that are read from files, from Python and from the command line."""

import numpy as np
import onnx
import pytest

import kiln
from tests.training.differences import normal
from tests.training.networks import command

HEADER = '<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>'
DENSE = """dense (float[n, 2] x) => (float[n, 2] "y:0")
    <float[2, 2] w = {1, 2, 3, 4}, float[2] gain = {1, 2}, float[2] shift = {0, 0}, float[2] mean = {1, 1},
     float[2] variance = {4, 4}, float half = {0.5}>
    { p = MatMul(x, w)
      q = BatchNormalization<epsilon = 0.0>(p, gain, shift, mean, variance)
      "y:0" = Mul(q, half) }"""


def saved(text, folder):
    onnx.save(onnx.parser.parse_model(HEADER + text), folder / "model.onnx")
    return folder / "model.onnx"


def check_against_differences(graph, of, inputs, names, **options):
    """In float32, for functions that are smooth."""
    forward = kiln.compile(graph, "reference")
    gradients = kiln.compile(kiln.grad(graph, of, names), **options).run(inputs)
    for name in names:
        direction = normal(*inputs[name].shape, seed=3).astype(np.float32)
        above, below = (
            forward.run(inputs | {name: inputs[name] + step * direction})[of].sum() for step in (0.01, -0.01)
        )
        assert (gradients[f"grad.{name}"] * direction).sum() == pytest.approx(
            (above - below) / 0.02, rel=1e-2, abs=1e-3
        )


@pytest.mark.parametrize("options", [[], ["--recompute"]])
def test_the_command_compiles_gradients(options, tmp_path):
    done = command("compile", saved(DENSE, tmp_path), "--grad", "y:0:x,w", *options, "-o", tmp_path / "grad.kiln")
    assert done.returncode == 0, done.stderr
    outputs = kiln.load(tmp_path / "grad.kiln").run({"x": np.float32([[1, 2]])})
    assert list(outputs) == ["y:0", "grad.x", "grad.w"]
    np.testing.assert_allclose(outputs["grad.x"], [[1.25, 2.75]])
    np.testing.assert_allclose(outputs["grad.w"], [[0.25, 0.5], [0.5, 1]])


@pytest.mark.parametrize(
    ("option", "words"), [("y", "OUTPUT:INPUT"), ("y:0:v", 'is named "v"'), ("z:x", 'no output "z"')]
)
def test_the_command_refuses_bad_names(option, words, tmp_path):
    done = command("compile", saved(DENSE, tmp_path), "--grad", option, "-o", tmp_path / "grad.kiln")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "grad.kiln").exists()


def test_statistics_and_scalars_are_trained_only_if_they_are_named(tmp_path):
    graph = kiln.read(saved(DENSE, tmp_path))
    for train, names in [(None, {"w", "gain", "shift"}), ("*a*", {"gain"}), (["half"], {"half"})]:
        trainer = kiln.Trainer(graph, lambda outputs, _: outputs["y:0"].sum(), kiln.optim.SGD(), train)
        assert set(trainer.weights) == names


def test_a_loop_that_stops_early_and_collects(tmp_path):
    text = """loop (float[3] x, float[3] w) => (float[?, 3] all)
        { most = Constant<value_int = 100>()
          yes = Constant<value = bool {1}>()
          last, all = Loop(most, yes, x) <body = step (int64 i, bool go, float[3] h)
            => (bool again, float[3] next, float[3] seen)
            { next = Mul(h, w)
              seen = Sin(next)
              top = ReduceMax<keepdims = 0>(next)
              limit = Constant<value_float = 3.0>()
              again = Less(top, limit) }> }"""
    inputs = {"x": np.float32([1, 0.5, -1]), "w": np.float32([1.5, 1.2, 0.9])}
    check_against_differences(kiln.read(saved(text, tmp_path)), "all", inputs, ["x", "w"])


def test_a_graph_with_sequences_among_its_ports(tmp_path):
    text = """pick (seq(float[2]) parts, float[2] x) => (float[2] y, seq(float[2]) more)
        { more = SequenceInsert(parts, x)
          joined = ConcatFromSequence<axis = 0, new_axis = 1>(more)
          axes = Constant<value_ints = [0]>()
          y = ReduceProd<keepdims = 0>(joined, axes) }"""
    graph = kiln.read(saved(text, tmp_path))
    check_against_differences(graph, "y", {"parts": [np.float32([2, 3])] * 2, "x": np.float32([1, 2])}, ["x"])
    with pytest.raises(kiln.Error, match=r'"more" is a sequence(.|\n)*"parts" is a sequence'):
        kiln.grad(graph, "more", "parts")


def test_attention_that_updates_a_cache(tmp_path):
    text = """attend (float[1, 1, 16] q, float[1, 1, 8] k, float[1, 1, 8] v, float[1, 1, 3, 8] keys,
                      float[1, 1, 3, 8] values) => (float[1, 1, 16] y)
        <int32[1] last = {2}, int32 total = {3}>
        { y, new_keys, new_values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>(
            q, k, v, keys, values, last, total) }"""
    graph = kiln.read(saved(text, tmp_path))
    inputs = {port.name: normal(*port.shape, seed=i).astype(np.float32) for i, port in enumerate(graph.inputs)}
    check_against_differences(graph, "y", inputs, list(inputs))


def test_state_goes_on_beside_the_gradients(tmp_path):
    text = (
        "count (float[1] x, float[1] total) => (float[1] y, float[1] next) { y = Mul(x, total) next = Add(total, x) }"
    )
    done = command(
        "compile", saved(text, tmp_path), "--state", "next=total", "--grad", "y:x", "-o", tmp_path / "m.kiln"
    )
    assert done.returncode == 0, done.stderr
    model = kiln.load(tmp_path / "m.kiln")
    assert [model(np.float32([2]))[1] for _ in range(3)] == [0, 2, 4]


def test_a_dropout_of_onnx_is_left_out_of_the_trained_graph(tmp_path):
    text = """noisy (float[8] x) => (float[8] y) <float[1] w = {2}, float ratio = {0.5}, bool training = {1}>
        { p = Mul(x, w)
          y = Dropout(p, ratio, training) }"""
    trainer = kiln.Trainer(kiln.read(saved(text, tmp_path)), lambda outputs, _: outputs["y"].sum(), kiln.optim.SGD(0))
    assert len(set(trainer.fit([{"x": np.float32(2 ** np.arange(8))}] * 4))) > 1
    np.testing.assert_array_equal(kiln.compile(trainer.graph)(np.ones(8, np.float32)), [2] * 8)


def test_other_randomness_in_a_graph_for_inference_is_pointed_out(tmp_path):
    graph = kiln.read(saved("noisy (float[8] x) => (float[8] y) { [noise] y = RandomNormalLike(x) }", tmp_path))
    with pytest.warns(UserWarning, match="still draws random numbers, in .'noise'"):
        graph.for_inference()
