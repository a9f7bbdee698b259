"""Sequences and optionals, inside a model and as its inputs and outputs."""

import subprocess
import sys

import numpy as np
import pytest

import kiln
from tests.support.onnx_cases import every_target, f32, floats, i64
from tests.support.onnx_subgraphs import assert_agrees, assert_same, compile_text, parse

RAGGED = [floats(2, 3), floats(0, 3), floats(1, 3), floats(4, 3)]
EDIT = """g (seq(float[?, 3]) s, float[n, 3] x, int64 p) => (seq(float[?, 3]) more, seq(float[?, 3]) fewer, y, n) {
    more = SequenceInsert(s, x, p)
    fewer = SequenceErase(s, p)
    y = SequenceAt(more, p)
    n = SequenceLength(fewer)
}"""


def test_a_sequence_of_known_length_costs_nothing(tmp_path):
    text = """g (float[n, 3] x, float[n, 1] z) => (y) <int64 one = {1}> {
        columns = SplitToSequence<axis = 1>(x)
        fewer = SequenceErase(columns, one)
        more = SequenceInsert(fewer, z, one)
        mapped = SequenceMap(more) <body = b (float[n, 1] v) => (float[n, 1] r) { r = Neg(v) }>
        y = ConcatFromSequence<axis = -1, new_axis = 1>(mapped)
    }"""
    model = kiln.compile(parse(text).SerializeToString(), dump=tmp_path)
    assert model.outputs[0].shape == ("n", 1, 3)
    assert "defines" not in next(tmp_path.glob("*imported.kir")).read_text()
    assert_agrees(text, "host", (floats(2, 3), floats(2, 1)))


@every_target
def test_a_sequence_is_edited_at_any_position(target):
    assert_agrees(EDIT, target, *((RAGGED, floats(5, 3), position) for position in range(-4, 4)))


@every_target
@pytest.mark.parametrize("position", [-5, 4])
def test_a_position_outside_is_an_error(target, position):
    with pytest.raises(kiln.Error, match=f"there is no position {position} in a sequence of 4 tensors"):
        compile_text(EDIT, target)(RAGGED, floats(5, 3), position)


@every_target
@pytest.mark.parametrize(
    ("split", "sizes"),
    [("int64 sizes", [1, 2, 7]), ("int64[k] sizes", [i64(5), i64(0, 2, 0, 3, 0)]), ("int64[2] sizes", [i64(1, 4)])],
)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_tensor_is_split_and_joined_at_run_time(target, split, sizes, axis):
    text = f"""g (float[a, b, c] x, {split}) => (seq(float[?, ?, ?]) parts, y) {{
        parts = SplitToSequence<axis = {axis}>(x, sizes)
        y = ConcatFromSequence<axis = {axis}>(parts)
    }}"""
    assert_agrees(text, target, *((np.moveaxis(floats(5, 2, 3), 0, axis).copy(), size) for size in sizes))


@every_target
@pytest.mark.parametrize("sizes", [i64(2, 2), i64(6, -1)])
def test_sizes_must_make_up_the_axis(target, sizes):
    text = "g (float[2, 5] x, int64[k] sizes) => (parts) { parts = SplitToSequence<axis = 1>(x, sizes) }"
    with pytest.raises(kiln.Error, match="do not make up axis 1"):
        compile_text(text, target)(floats(2, 5), sizes)


@every_target
@pytest.mark.parametrize("keep", [0, 1])
def test_an_axis_of_any_length_is_unstacked(target, keep):
    text = f"""g (float[2, n, 3] x) => (parts, y) {{
        parts = SplitToSequence<axis = 1, keepdims = {keep}>(x)
        y = ConcatFromSequence<axis = -1, new_axis = 1>(parts)
    }}"""
    assert_agrees(text, target, (floats(2, 1, 3),), (floats(2, 4, 3),))


@every_target
def test_tensors_that_differ_cannot_be_joined(target):
    model = compile_text("g (seq(float[?, ?]) s) => (y) { y = ConcatFromSequence<axis = 1>(s) }", target)
    with pytest.raises(kiln.Error, match="cannot join tensors that differ along axis 0"):
        model([floats(2, 3), floats(3, 2)])
    with pytest.raises(kiln.Error, match="empty sequence"):
        model([])


@every_target
def test_a_loop_reads_a_list_and_fills_a_sequence(target):
    text = """g (int64 count, float[2] a, float[3] b) => (seq(float[?]) s) {
        list = SequenceConstruct(a, b, a)
        none = SequenceEmpty()
        s = Loop(count, "", none) <body = l (int64 i, bool c, seq(float[?]) so_far) => (bool d, seq(float[?]) next) {
            d = Identity(c)
            v = SequenceAt(list, i)
            next = SequenceInsert(so_far, v)
        }>
    }"""
    assert_agrees(text, target, *((count, floats(2), floats(3)) for count in (0, 1, 3)))


@every_target
def test_a_sequence_of_any_length_is_mapped(target):
    text = """g (seq(float[?, 3]) s, float[3] w) => (seq(float[?, 3]) sums, seq(int64[2]) shapes) {
        sums, shapes = SequenceMap(s, w) <body = b (float[?, 3] v, float[3] u) => (float[?, 3] r, int64[2] shape) {
            r = Add(v, u)
            shape = Shape(v)
        }>
    }"""
    assert_agrees(text, target, (RAGGED, floats(3)))
    assert compile_text(text, target)([], floats(3)) == ([], [])


def test_a_long_sequence_is_mapped_by_one_copy_of_the_body(tmp_path):
    text = """g (float[300, 2] x) => (float[300, 2] y) {
        rows = SplitToSequence(x)
        mapped = SequenceMap(rows) <body = b (float[1, 2] v) => (float[1, 2] r) { r = Sin(v) }>
        y = ConcatFromSequence<axis = 0>(mapped)
    }"""
    model = kiln.compile(parse(text).SerializeToString(), dump=tmp_path)
    assert next(tmp_path.glob("*imported.kir")).read_text().count("= sin") == 1
    assert_same(model(floats(300, 2)), np.sin(floats(300, 2)))


@every_target
def test_ranks_may_differ_until_a_tensor_is_taken_out(target):
    text = "g (seq(float[]) s, float[2] x) => (y) <int64 p = {1}> { y = SequenceInsert(s, x, p) }"
    model, x = compile_text(text, target), f32(1, 2)
    for given in ([np.float32(7)], [floats(2, 1, 2), np.float32(7), floats(3)]):
        assert_same(model(given, x), [np.asarray(v) for v in (given[0], x, *given[1:])])

    taking = parse(text.replace("SequenceInsert(s, x, p)", "SequenceAt(s, p)")).SerializeToString()
    with pytest.raises(kiln.Error, match="must have one rank"):
        kiln.read(taking)
    assert_same(kiln.compile(taking, target, shapes={"s": ("n", 3)})(RAGGED[1:], x), RAGGED[2])


OPTIONAL = """g (float[n] x, optional(float[n]) bias) => (float[n] y, optional(seq(float[?])) used) {
    has = OptionalHasElement(bias)
    y, used = If(has) <
        then_branch = t () => (float[n] a, optional(seq(float[?])) b) {
            value = OptionalGetElement(bias)
            a = Add(x, value)
            both = SequenceConstruct(x, value)
            b = Optional(both)
        },
        else_branch = e () => (float[n] a, optional(seq(float[?])) b) {
            a = Identity(x)
            b = Optional<type = seq(float[?])>()
        }>
}"""


@every_target
def test_an_absent_optional_is_none(target):
    model, x, bias = compile_text(OPTIONAL, target), f32(1, 2), f32(10, 20)
    assert_same(list(model(x, bias)), [x + bias, [x, bias]])
    assert_same(list(model(x, None)), [x, None])
    assert_same(list(model.run({"x": x}).values()), [x, None])


@every_target
def test_the_value_of_an_absent_optional_is_an_error(target):
    model = compile_text("g (optional(float[2]) x) => (y) { same = Identity(x)  y = OptionalGetElement(same) }", target)
    assert_same(model(f32(1, 2)), f32(1, 2))
    with pytest.raises(kiln.Error, match='node "y": an optional has no value'):
        model(None)


def test_an_artifact_shows_one_port_for_each(tmp_path):
    compile_text(OPTIONAL, "host").save(tmp_path / "model.kiln")
    model, dtype = kiln.load(tmp_path / "model.kiln"), np.dtype("float32")
    assert model.inputs == (kiln.Port("x", ("n",), dtype), kiln.Port("bias", ("n",), dtype, is_optional=True))
    assert model.outputs[1:] == (kiln.Port("used", ("n",), dtype, is_sequence=True, is_optional=True),)
    with pytest.raises(kiln.Error, match=r'1 instead of 2; the model\'s inputs are "x", "bias"$'):
        model(f32(1))


@every_target
@pytest.mark.parametrize(
    ("given", "message"),
    [
        (floats(2, 3), "must be a list of arrays"),
        ([floats(2, 3), i64([1, 2, 3])], r"tensor 1 of input 's' is int64\[1, 3\]"),
        ([floats(1, 2, 3)], r"tensor 0 of input 's' is float32\[1, 2, 3\]"),
        ([floats(3)], r'tensor 0 of input "s" has shape \[3\], but the model expects a sequence of float32\[\?, 3\]'),
        ([floats(2, 4)], r'tensor 0 of input "s" has shape \[2, 4\]'),
        (None, 'input "s" is missing'),
    ],
)
def test_a_wrong_sequence_is_refused(target, given, message):
    with pytest.raises(kiln.Error, match=message):
        compile_text("g (seq(float[?, 3]) s) => (y) { y = Identity(s) }", target)(given)


def test_the_command_takes_a_sequence_as_two_arrays(tmp_path):
    model = parse("g (seq(float[?]) s) => (y) { y = SequenceErase(s) }")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())

    def command(*words):
        done = subprocess.run([sys.executable, "-m", "kiln", *map(str, words)], capture_output=True, text=True)
        return done.stdout + done.stderr

    def run(shapes):
        np.savez(tmp_path / "in.npz", **{"s": f32(1, 2, 3), "s.shapes": shapes})
        return command("run", tmp_path / "m.onnx", "--inputs", tmp_path / "in.npz")

    assert run(i64([2], [1])) == '"y" float32[2] [1.0, 2.0]\n"y.shapes" int64[1, 1] [2]\n'
    assert 'input "s" has 3 elements, which do not suit "s.shapes"' in run(i64([2], [2]))
    assert "has shape [-2]" in run(i64([-2], [5]))
    assert "cannot make up a sequence" in command("run", tmp_path / "m.onnx")
    assert 'which divides "s" into a sequence of float32[?]' in command("inspect", tmp_path / "m.onnx")
