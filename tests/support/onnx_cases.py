"""Small ONNX models, and their comparison with ONNX Runtime."""

import re
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import kiln
from bench.accuracy import tensor_error

every_target = pytest.mark.parametrize("target", ["reference", "host"])


def floats(*shape, low=-2.0, high=2.0, dtype=np.float32):
    """Seeded by the arguments, so that a case does not depend on those before it."""
    return np.random.default_rng([*shape, int(abs(low * 100) + abs(high * 10))]).uniform(low, high, shape).astype(dtype)


def f32(*values):
    return np.array(values, np.float32)


def i64(*values):
    return np.array(values, np.int64)


@dataclass(frozen=True)
class Fixed:
    """An operand that is a weight in every form of its case, since it decides a rank or an axis."""

    value: np.ndarray


def fixed(*values):
    return Fixed(i64(*values))


def node(operator, inputs, outputs, **attributes):
    """Names are separated by spaces."""
    return helper.make_node(operator, inputs.split(), outputs.split(), **attributes)


def declare(name, dtype, shape):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def make_model(nodes, inputs, outputs=("y",), weights=None, shapes=None, opset=21):
    """`inputs` are examples, whose shapes are declared unless `shapes` has others."""
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, value.dtype, (shapes or {}).get(name, value.shape)) for name, value in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (weights or {}).items()],
    )
    opsets = {each.domain: 1 for each in nodes} | {"": opset}
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid(*row) for row in opsets.items()])


def run_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def assert_right(actual, expected):
    for (name, result), wanted in zip(actual.items(), expected, strict=True):
        assert tensor_error(result, wanted) <= 1, f"{name} is\n{result!r}\nbut should be\n{wanted!r}"


def assert_matches(model, target, *input_sets):
    """One compilation serves every set of inputs."""
    compiled = kiln.compile(model.SerializeToString(), target=target)
    for inputs in input_sets:
        assert_right(compiled.run(inputs), run_onnxruntime(model, inputs))


class Case:
    """One node. None is an absent operand. The answer is ONNX Runtime's, unless `expected` gives it."""

    def __init__(self, operator, *operands, opset=21, outputs=1, expected=None, **attributes):
        self.operator, self.opset, self.expected = operator, opset, expected
        self.outputs = [f"y{position}" for position in range(outputs)]
        named = [("" if operand is None else f"x{position}", operand) for position, operand in enumerate(operands)]
        self.weights = {name: operand.value for name, operand in named if isinstance(operand, Fixed)}
        self.inputs = {name: np.asarray(operand) for name, operand in named if name and name not in self.weights}
        self.node = helper.make_node(operator, [name for name, _ in named], self.outputs, **attributes)

    def model(self, form):
        """The model, and what to run it on."""
        inputs = {
            "values": self.inputs,
            "constants": {},
            "symbolic": dict(list(self.inputs.items())[:1]),
        }[form]
        weights = self.weights | {name: value for name, value in self.inputs.items() if name not in inputs}
        shapes = {name: [None] * value.ndim for name, value in inputs.items()} if form == "symbolic" else None
        return make_model([self.node], inputs, self.outputs, weights, shapes, self.opset), inputs

    def by_reference(self):
        """The case with the answer of onnx.reference."""
        model, inputs = self.model("values")
        (self.expected,) = ReferenceEvaluator(model).run(None, inputs)
        return self

    def check(self, target, form):
        model, inputs = self.model(form)
        expected = run_onnxruntime(*self.model("values")) if self.expected is None else [self.expected]
        assert_right(kiln.compile(model.SerializeToString(), target=target).run(inputs), expected)


def every_case(*cases):
    """Each case on each target: with its operands as run-time values, as constants, and with the first of any shape."""

    def parametrize(test):
        test = pytest.mark.parametrize("form", ["values", "constants", "symbolic"])(every_target(test))
        ids = [f"{case.operator}.{position}" for position, case in enumerate(cases)]
        return pytest.mark.parametrize("case", cases, ids=ids)(test)

    return parametrize


class Refusal(Case):
    """A node that must give an error with `message`, when it is compiled or else when it is run."""

    def __init__(self, message, *arguments, **options):
        super().__init__(*arguments, **options)
        self.message = message

    def check(self, target, form):
        model, inputs = self.model(form)
        with pytest.raises(kiln.Error, match=re.escape(self.message)):
            kiln.compile(model.SerializeToString(), target=target).run(inputs)
