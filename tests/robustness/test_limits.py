"""Absurd and damaged models get an error, in a process that may have 2 GB and 10 s of a CPU."""

import re
import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper

import kiln
from tests.support import models
from tests.support.command import BAD_INPUT, KILN, UNSUPPORTED

HUGE = 1 << 40


def run_capped(path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return subprocess.run([KILN, "run", path, "--threads", "1"], capture_output=True, text=True, preexec_fn=cap)


def expect_refusal(path, cause):
    result = run_capped(path)
    assert result.returncode in (BAD_INPUT, UNSUPPORTED), result.stderr[-500:]
    assert re.search(cause, result.stderr), result.stderr[-500:]


def nested(depth, calls):
    """Each function calls the next one that many times."""
    header = '<domain: "other", opset_import: ["" : 17, "other" : 1]>'
    text = "g (float[1] x) => (float[1] y) { y = other.f0(x) }"
    for i in range(depth):
        body = " ".join(f"v{j + 1} = other.f{i + 1}(v{j})" for j in range(calls))
        text += f"{header} f{i} (v0) => (v{calls}) {{ {body} }}"
    return text + f"{header} f{depth} (x) => (y) {{ y = Neg(x) }}"


def of_rank(rank):
    return f"g (float[{','.join('1' * rank)}] x) => (float y) {{ y = Neg(x) }}"


def with_operand(operator, operand, shape="[4]"):
    return (
        f"g (float{shape} x) => (float[?] y) <int64[{len(operand)}] k = {{{str(operand)[1:-1]}}}> {{ y = {operator} }}"
    )


MODELS = {
    "cycle": ("g (float[1] x) => (float[1] y) { a = Add(x, y) y = Neg(a) }", "cycle"),
    "reads_itself": ("g (float[1] x) => (float[1] y) { y = Add(x, y) }", "cycle"),
    "too_deep": (nested(101, 1), "nest more than 100"),
    "expands": (nested(60, 2), "more than 1000000 operations"),
    "too_many_axes": (of_rank(65), "64 axes, not 65"),
    "huge_input": (f"g (float[{HUGE}] x) => (float[?] y) {{ y = Neg(x) }}", "memory"),
    "overflowing_input": (f"g (float[{HUGE}, {HUGE}] x) => (float[?] y) {{ y = Neg(x) }}", "overflow|too large"),
    "huge_product": (f"g (float[{1 << 26}, {1 << 26}] x) => (float[?, ?] y) {{ y = MatMul(x, x) }}", "overflow"),
    "huge_fill": (with_operand("ConstantOfShape(k)", [HUGE]), "memory"),
    "huge_tile": (with_operand("Tile(x, k)", [HUGE]), "memory"),
    "huge_pad": (with_operand("Pad(x, k)", [0, HUGE]), "memory"),
    "huge_resize": (with_operand("Resize(x, , , k)", [HUGE]), "memory"),
    "huge_range": (
        f"g () => (int64[?] y) <int64 a = {{0}}, int64 b = {{{HUGE}}}, int64 c = {{1}}> {{ y = Range(a, b, c) }}",
        "memory",
    ),
    "huge_window": (f"g (float[1, 1, 4] x) => (float y) {{ y = MaxPool<kernel_shape = [{HUGE}]>(x) }}", "does not fit"),
    "constant_index": (with_operand("Gather(x, k)", [4]), "index 4"),
    "computed_index": (
        "g (float[4] x, int64[1] i) => (float[1] y) <int64 k = {9}> { j = Add(i, k) y = Gather(x, j) }",
        "index (9|10)",
    ),
    "scattered_index": (with_operand("ScatterElements(x, k, x)", [0, 1, 2, -HUGE]), "index -"),
    "axis": ("g (float[4] x) => (float[4] y) { y = Softmax<axis = 7>(x) }", "axis 7"),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_absurd_model_is_refused(name, tmp_path):
    text, cause = MODELS[name]
    expect_refusal(models.write_onnx(tmp_path, text), cause)


@pytest.mark.parametrize("text", [nested(99, 1), of_rank(64)], ids=["nesting", "axes"])
def test_a_model_at_a_limit_runs(text, tmp_path):
    assert (result := run_capped(models.write_onnx(tmp_path, text))).returncode == 0, result.stderr


def test_a_graph_that_each_function_passes_on_twice_is_refused(tmp_path):
    def twice(result):
        node = helper.make_node("If", ["c"], [result])
        for name in ("then_branch", "else_branch"):
            node.attribute.add(name=name, ref_attr_name="g", type=onnx.AttributeProto.GRAPH)
        return node

    def call(number, node):
        passed = helper.make_graph([node], "g", [], [helper.make_empty_tensor_value_info("t")])
        return helper.make_node(f"f{number}", ["c"], ["y"], domain="other", g=passed)

    model = onnx.load(path := models.write_onnx(tmp_path, "g (bool c) => (bool y) { y = Not(c) }"))
    model.graph.node[0].CopyFrom(call(0, helper.make_node("Not", ["c"], ["t"])))
    for number, node in enumerate([*(call(i + 1, twice("t")) for i in range(30)), twice("y")]):
        model.functions.append(
            helper.make_function("other", f"f{number}", ["c"], ["y"], [node], model.opset_import, ["g"])
        )
    onnx.save(model, path)
    expect_refusal(path, "more than 1000000 operations")


def test_a_weight_may_not_claim_more_than_it_has(tmp_path):
    model = onnx.load(path := models.affine(tmp_path))
    model.graph.initializer.append(helper.make_tensor("gain", onnx.TensorProto.FLOAT, [1], bytes(4), raw=True))
    model.graph.initializer[0].dims[0] = HUGE
    onnx.save(model, path)
    expect_refusal(path, '"gain"')


def test_an_artifact_that_is_cut_or_overwritten_is_refused(tmp_path):
    kiln.compile(models.scale(tmp_path)).save(path := tmp_path / "model.kiln")
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for end in (9, 40, 300, len(whole) - 1):
        path.write_bytes(whole[:end])
        expect_refusal(path, "truncated")
    for start in range(8, 400, 28):
        path.write_bytes(whole[:start] + random.bytes(8) + whole[start + 8 :])
        expect_refusal(path, "damaged|version")
