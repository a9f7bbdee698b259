"""ONNX models with subgraphs, sequences and optionals, which are easiest to write in ONNX's own text."""

import numpy as np
import onnx.parser

import kiln
from bench.accuracy import tensor_error
from tests.support.onnx_cases import run_onnxruntime


def parse(text, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>\n{text}')


def compile_text(text, target, opset=21):
    return kiln.compile(parse(text, opset).SerializeToString(), target=target, guard_pages=target != "reference")


def assert_same(actual, expected):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        assert isinstance(actual, list)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert tensor_error(actual, expected) <= 1, f"{actual!r} should be {expected!r}"


def assert_agrees(text, target, *calls, opset=21):
    """One compilation serves every call, which is a tuple of inputs. The answers are ONNX Runtime's."""
    model = compile_text(text, target, opset)
    for call in calls:
        values = [value if value is None or isinstance(value, list) else np.asarray(value) for value in call]
        inputs = {port.name: value for port, value in zip(model.inputs, values, strict=True)}
        given = {name: value for name, value in inputs.items() if value is not None}
        assert_same(list(model.run(inputs).values()), run_onnxruntime(parse(text, opset), given))
