"""The functions that a model defines."""

import numpy as np
import pytest

import kiln
from tests.support.onnx_cases import every_target, f32, floats
from tests.support.onnx_subgraphs import assert_same, compile_text, parse

HEADER = '<domain: "local", opset_import: ["": 21, "local": 1]>'


@every_target
def test_attributes_are_given_defaulted_or_left_to_the_operator(target):
    text = f"""g (float[2] x) => (a, b, c) {{
        a = local.Outer<slope = 0.25>(x)
        b = local.Outer(x)
        c = local.Inner(x)
    }}
    {HEADER} Outer <slope: float = 0.5> (x) => (a) {{ a = local.Inner<leak: float = @slope>(x) }}
    {HEADER} Inner <leak> (a) => (x) {{ x = LeakyRelu<alpha: float = @leak>(a) }}"""
    assert_same(list(compile_text(text, target)(f32(-4, 1))), [f32(-1, 1), f32(-2, 1), f32(-0.04, 1)])


@every_target
def test_inputs_and_outputs_may_be_left_out(target):
    text = f"""g (float[2] x, float top) => (y) {{ y = local.Limit(x, "", top) }}
    {HEADER} Limit (x, low, high) => (y, unused) {{ y = Clip(x, low, high)  unused = local.Unknown(x) }}"""
    assert_same(compile_text(text, target)(f32(-4, 3), np.float32(1)), f32(-4, 1))


@every_target
def test_references_reach_into_subgraphs(target):
    text = f"""g (bool c, float[2] x) => (y) {{ y = local.Maybe<shift = float[2] {{1, 2}}>(c, x) }}
    {HEADER} Maybe <shift> (flag, v) => (r) {{
        r = If(flag) <then_branch = t () => (a) {{ s = Constant<value: tensor = @shift>()  a = Add(v, s) }},
                      else_branch = e () => (b) {{ b = Identity(v) }}>
    }}"""
    model = compile_text(text, target)
    assert_same([model(True, f32(5, 5)), model(False, f32(5, 5))], [f32(6, 7), f32(5, 5)])


def test_overloads_are_told_apart():
    model = parse(f"""g (float[2] x) => (a, b) {{ a = local.F(x)  b = local.F(x) }}
    {HEADER} F (x) => (y) {{ y = Neg(x) }}
    {HEADER} F (x) => (y) {{ y = Abs(x) }}""")
    with pytest.raises(kiln.Error, match='the function "F" is defined twice'):
        kiln.read(model.SerializeToString())
    model.functions[1].overload = model.graph.node[1].overload = "other"
    compiled = kiln.compile(model.SerializeToString(), target="reference")
    assert_same(list(compiled(f32(-1, 2))), [f32(1, -2), f32(1, 2)])


def test_a_function_has_its_own_opset():
    text = """g (float[2, 3, 4] x) => (y) { y = local.Old(x) }
    <domain: "local", opset_import: ["": 11]> Old (x) => (y) { y = Softmax<axis = 1>(x) }"""
    assert_same(compile_text(text, "reference")(floats(2, 3, 4)).sum(axis=(1, 2)), f32(1, 1))


@pytest.mark.parametrize(
    ("call", "body", "message"),
    [
        ("local.F(x)", "local.F(x)", 'the function "F" calls itself'),
        ("local.F<size = 1>(x)", "Neg(x)", 'the function has no attribute "size"'),
        ("local.F(x, x)", "Neg(x)", "it has 2 inputs and 1 outputs, but its function has 1 and 1"),
        ("local.F(x)", "Neg(outer)", 'no tensor named "y/outer"'),
        ("local.F(x)", "local.Unknown(x)", r'node "y/y" \(local.Unknown, opset 1\): this operator is not supported'),
    ],
)
def test_a_faulty_function_or_call_is_refused(call, body, message):
    text = f"g (float[2] x, float outer) => (y) {{ y = {call} }} {HEADER} F (x) => (y) {{ y = {body} }}"
    with pytest.raises(kiln.Error, match=message):
        compile_text(text, "reference")
