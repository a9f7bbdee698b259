"""If, Loop and Scan."""

import numpy as np
import pytest
from onnx import numpy_helper

import kiln
from tests.support.onnx_cases import every_target, f32, floats, i64
from tests.support.onnx_subgraphs import assert_agrees, assert_same, compile_text, parse


@every_target
def test_branches_use_outer_values_and_may_differ_in_extent(target):
    text = """g (bool c, bool d, float[n, 2] x) => (float[?, 2] y, float[n, 2] z) <float[2] w = {3, 4}> {
        negated = Neg(x)
        y, z = If(c) <
            then_branch = t () => (float[?, 2] a, float[n, 2] b) { a = Concat<axis = 0>(x, negated)  b = Mul(x, w) },
            else_branch = e () => (float[?, 2] a, float[n, 2] b) {
                a = Add(x, w)
                b = If(d) <then_branch = tt () => (float[n, 2] r) { r = Identity(negated) },
                           else_branch = ee () => (float[n, 2] r) { r = Sub(w, x) }>
            }>
    }"""
    assert_agrees(text, target, *((c, d, floats(n, 2)) for c in (True, False) for d in (True, False) for n in (0, 3)))


@every_target
def test_a_branch_that_cannot_be_typed_fails_only_when_taken(target):
    text = """g (bool c, float[2, 3] x) => (float[2, 3] y) {
        y = If(c) <then_branch = t () => (float[2, 3] a) { a = MatMul(x, x) },
                   else_branch = e () => (float[2, 3] b) { b = Neg(x) }>
    }"""
    model, x = compile_text(text, target), floats(2, 3)
    assert_same(model(False, x), -x)
    with pytest.raises(kiln.Error, match=r'node "y": its then branch cannot run: node "a" \(MatMul'):
        model(True, x)
    with pytest.raises(kiln.Error, match="neither branch can run"):
        compile_text(text.replace("Neg(x)", "MatMul(x, x)"), target)


@every_target
def test_a_check_in_a_branch_is_made_only_there(target):
    text = """g (bool c, float[n] x, float[3] w) => (float[?] y) {
        y = If(c) <then_branch = t () => (float[?] a) { a = Add(x, w) },
                   else_branch = e () => (float[?] b) { b = Neg(x) }>
    }"""
    assert_agrees(text, target, (False, floats(5), floats(3)), (True, floats(3), floats(3)))


def test_branches_that_differ_in_rank_name_the_dimension_to_bind():
    text = """g (float[2, width] x) => (float[] y) <int64[1] one = {1}> {
        size = Shape<start = 1>(x)
        c = Equal(size, one)
        y = If(c) <then_branch = t () => (float[] a) { a = Squeeze(x, one) },
                   else_branch = e () => (float[] b) { b = Identity(x) }>
    }"""
    model = parse(text).SerializeToString()
    with pytest.raises(kiln.Error, match=r'differ in rank.*bind the dimension "width"'):
        kiln.read(model)
    assert kiln.read(model, shapes={"x": (2, 1)}).outputs[0].shape == (2,)


def test_missing_operators_are_listed_from_both_branches():
    text = """g (bool c, float[2] x) => (float[2] y) {
        y = If(c) <then_branch = t () => (float[2] a) { a = local.First(x) },
                   else_branch = e () => (float[2] b) { b = local.Second(x) }>
    }"""
    with pytest.raises(kiln.Error, match=r"(?s)2 nodes.*local.First.*local.Second"):
        compile_text(text, "reference")


RECURRENCE = """g (int64 count, bool start, float[1, 16] x) => (float[1, 16] y, float[?, 1, 16] all) {
    turned = Transpose(w)
    y, all = Loop(count, start, x) <body = b (int64 i, bool c, float[1, 16] h) => (bool d, next, float[1, 16] out) {
        d = Identity(c)
        product = MatMul(h, turned)
        step = Cast<to = 1>(i)
        next = Tanh(product)
        out = Add(next, step)
    }>
}"""


def recurrence():
    model = parse(RECURRENCE)
    model.graph.initializer.append(numpy_helper.from_array(floats(16, 16) / 4, "w"))
    return model.SerializeToString()


@every_target
@pytest.mark.parametrize(("count", "start", "steps"), [(3, True, 3), (3, False, 0), (0, True, 0), (-2, True, 0)])
def test_a_counted_loop_stacks_its_outputs(target, count, start, steps):
    x = h = floats(1, 16)
    outputs = np.zeros((steps, 1, 16), np.float32)
    for step in range(steps):
        h = np.tanh(h @ (floats(16, 16) / 4).T)
        outputs[step] = h + step
    assert_same(list(kiln.compile(recurrence(), target=target)(count, start, x)), [h, outputs])


def test_a_counted_loop_has_its_own_weights_and_grows_nothing(tmp_path):
    kiln.compile(recurrence(), dump=tmp_path)
    text = next(tmp_path.glob("*imported.kir")).read_text()
    body = text[text.index("while") :]
    assert "float32[16, 16]" in next(line for line in body.splitlines() if "constant" in line and "16, 16" in line)
    assert "scatter" in body
    assert "concat" not in body and "sequence_append" not in body


@every_target
@pytest.mark.parametrize("count", ['""', "endless", "few"])
def test_a_loop_stops_when_its_body_says(target, count):
    text = f"""g (float x, float limit) => (float y, float[?] all)
            <int64 endless = {{9223372036854775807}}, int64 few = {{3}}> {{
        start = Less(x, limit)
        y, all = Loop({count}, start, x) <body = b (int64 i, bool c, float v) => (bool d, float next, float out) {{
            next = Add(v, v)
            d = Less(next, limit)
            out = Neg(v)
        }}>
    }}"""
    assert_agrees(text, target, *((np.float32(1), np.float32(limit)) for limit in (0, 2, 100)))


@every_target
def test_a_body_may_take_its_iteration_and_condition_as_vectors(target):
    text = """g (int64[1] count, bool[1] start) => (int64[?, 1] y, bool[?, 1] z) {
        y, z = Loop(count, start) <body = b (int64[1] i, bool[1] c) => (bool[1] d, int64[1] p, bool[1] q) {
            d = Identity(c)  p = Neg(i)  q = Not(c)
        }>
    }"""
    assert_agrees(text, target, (i64(3), np.array([True])))


@every_target
def test_a_loop_over_nothing_gives_what_it_was_given(target):
    text = """g (float[0, 2] rows, float[2] x) => (float[2] y) {
        count = Shape<end = 1>(rows)
        y = Loop(count, "", x) <body = b (int64 i, bool c, float[2] total) => (bool d, float[2] next) {
            d = Identity(c)
            row = Gather(rows, i)
            next = Add(total, row)
        }>
    }"""
    assert_agrees(text, target, (floats(0, 2), floats(2)))


@every_target
def test_what_a_loop_carries_may_grow_and_swap(target):
    text = """g (int64 count, float[1, 2] x, float[1, 2] z) => (float[?, 2] y, float[?, 2] other, int64[?, 2] shapes) {
        y, other, shapes = Loop(count, "", x, z) <body = b (int64 i, bool c, float[?, 2] p, float[?, 2] q)
                => (bool d, float[?, 2] r, float[?, 2] s, int64[2] shape) {
            d = Identity(c)
            r = Concat<axis = 0>(q, p)
            s = Identity(p)
            shape = Shape(q)
        }>
    }"""
    assert_agrees(text, target, *((count, f32([1, 2]), f32([3, 4])) for count in (1, 2, 5)))


@every_target
def test_carried_values_of_one_shape_may_swap(target):
    text = """g (int64 count, float[2] x, float[2] z) => (float[2] y, float[2] other) {
        y, other = Loop(count, "", x, z) <body = b (int64 i, bool c, float[2] p, float[2] q) => (bool d, r, s) {
            d = Identity(c)  r = Identity(q)  s = Identity(p)
        }>
    }"""
    assert_agrees(text, target, *((count, f32(1, 2), f32(3, 4)) for count in (0, 1, 2)))


@every_target
def test_an_inner_loop_may_count_to_the_outer_iteration(target):
    text = """g (int64 count, float[n] x) => (float[?] totals) {
        totals = Loop(count, "") <body = outer (int64 i, bool c) => (bool d, float total) {
            d = Identity(c)
            picked = Loop(i, "") <body = inner (int64 j, bool e) => (bool f, float v) {
                f = Identity(e)
                v = Gather(x, j)
            }>
            total = ReduceSum<keepdims = 0>(picked)
        }>
    }"""
    assert_same(compile_text(text, target)(4, f32(1, 2, 4, 8)), f32(0, 1, 3, 7))


@every_target
def test_a_loops_outputs_must_keep_their_shape(target):
    text = """g (int64 count, float[4] x) => (float[?, ?] y) <int64[1] zero = {0}, int64[1] two = {2}> {
        y = Loop(count, "") <body = b (int64 i, bool c) => (bool d, float[?] part) {
            d = Identity(c)
            start = Unsqueeze(i, zero)
            end = Add(start, two)
            part = Slice(x, start, end)
        }>
    }"""
    assert_agrees(text, target, (3, floats(4)))
    with pytest.raises(kiln.Error, match='node "y": cannot join tensors that differ along axis 0'):
        compile_text(text, target)(4, floats(4))


@every_target
def test_a_scan_follows_its_axes_and_directions(target):
    text = """g (float[2] first, float[n, 2] a, float[2, n] b) => (float[2] last, float[2, n] p, float[n, 2] q) {
        last, p, q = Scan(first, a, b) <num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [0, 1],
                scan_output_axes = [-1, 0], scan_output_directions = [0, 1],
                body = s (float[2] total, float[2] u, float[2] v) => (float[2] next, float[2] r, float[2] t) {
            scaled = Mul(total, u)
            next = Add(scaled, v)
            r = Neg(next)
            t = Sub(total, v)
        }>
    }"""
    assert_agrees(text, target, *((floats(2), floats(n, 2), floats(2, n)) for n in (1, 5)))
    model = compile_text(text, target)
    assert_same(list(model(floats(2), floats(0, 2), floats(2, 0))), [floats(2), floats(2, 0), floats(0, 2)])


@every_target
def test_the_first_scan_has_a_batch_and_lengths(target):
    text = """g (int64[2] lengths, float[2, 1] first, float[2, 3, 1] x) => (float[2, 1] last, float[2, 3, 1] all) {
        last, all = Scan(lengths, first, x) <num_scan_inputs = 1, directions = [1],
                body = s (float[1] total, float[1] v) => (float[1] next, float[1] out) {
            next = Add(total, v)
            out = Identity(next)
        }>
    }"""
    assert_agrees(text, target, (i64(3, 2), floats(2, 1), floats(2, 3, 1)), opset=8)
    with pytest.raises(kiln.Error, match="the length 4 is more than 3"):
        compile_text(text, target, opset=8)(i64(3, 4), floats(2, 1), floats(2, 3, 1))


TOTAL_FROM_A_SCALAR = """g (int64 count, bool c, float[n, 2] x) => (float[] y) <float zero = {0}, int64 last = {2}> {
    y = Loop(count, c, zero) <body = b (int64 i, bool go, float[] total) => (bool again, float[] next) {
        again = Less(i, last)
        row = Gather(x, i)
        next = Add(total, row)
    }>
}"""


@every_target
def test_the_first_iteration_may_change_a_rank(target):
    x = floats(5, 2)
    assert_agrees(TOTAL_FROM_A_SCALAR, target, *((np.int64(count), True, x) for count in (1, 2, 5)))
    assert_agrees(TOTAL_FROM_A_SCALAR.replace("{2}", "{0}"), target, (np.int64(5), True, x))
    model = compile_text(TOTAL_FROM_A_SCALAR, target)
    for count, condition in [(0, True), (3, False)]:
        with pytest.raises(kiln.Error, match="must run at least once"):
            model(np.int64(count), condition, x)


def test_a_loop_that_is_known_not_to_run_changes_no_rank():
    graph = kiln.read(parse(TOTAL_FROM_A_SCALAR).SerializeToString(), constants={"count": 0, "c": True})
    assert_same(kiln.compile(graph)(floats(5, 2)), np.array(0, np.float32))


def test_a_rank_that_keeps_changing_is_refused():
    text = TOTAL_FROM_A_SCALAR.replace("Add(total, row)", "Unsqueeze(total, axes)")
    with pytest.raises(kiln.Error, match="a carried value changes its rank"):
        kiln.read(parse(text.replace("<float zero", "<int64[1] axes = {0}, float zero")).SerializeToString())
