"""The node tests of the installed onnx package."""

import enum
import functools
import os
import pickle
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

REFUSED_DOMAINS = {"ai.onnx.ml", "ai.onnx.preview.training"}
RANDOM_OPERATORS = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


class Kind(enum.Enum):
    ORDINARY = enum.auto()
    REFUSED = enum.auto()  # it is out of Kiln's scope, and must get an error that says why
    RANDOM = enum.auto()  # it expects NumPy's random numbers, so only types and shapes can be compared


@dataclass(frozen=True)
class Case:
    """A value is an array, a list of values, or None."""

    model: onnx.ModelProto
    inputs: list
    outputs: list
    rtol: float
    atol: float

    @property
    def feed(self):
        return dict(zip((declared.name for declared in self.model.graph.input), self.inputs, strict=True))

    @property
    def kind(self):
        if self.refusable:
            return Kind.REFUSED
        return Kind.RANDOM if any(map(self._is_random, self.model.graph.node)) else Kind.ORDINARY

    @property
    def refusable(self):
        """If it uses something that Kiln leaves out, the words of which the error must have one."""
        graph = self.model.graph
        operators = {node.op_type for node in graph.node}
        if any(each.type.tensor_type.elem_type == onnx.TensorProto.STRING for each in [*graph.input, *graph.output]):
            return operators | {"string"}
        if "ImageDecoder" in operators or any(node.domain in REFUSED_DOMAINS for node in graph.node):
            return operators
        return set()

    def _is_random(self, node):
        if node.op_type == "Dropout" and len(node.input) == 3:
            _, ratio, training = (self.feed[name] for name in node.input)
            return bool(training and ratio)
        return node.op_type in RANDOM_OPERATORS


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    if isinstance(value, list):
        return [plain(element) for element in value]
    return None if value is None else np.asarray(value)


def generate():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):  # some cases overflow on purpose
        tests = collect_testcases()
    for test in sorted(tests, key=lambda test: test.name):
        ((inputs, outputs),) = test.data_sets
        case = Case(test.model, plain(list(inputs)), plain(list(outputs)), test.rtol, test.atol)
        yield test.name.removeprefix("test_"), case


@functools.cache
def pickled_cases():
    """The package computes its cases, which takes 20 seconds, so they are kept."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "kiln" / "node-tests" / f"onnx-{onnx.__version__}-numpy-{np.__version__}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps({name: pickle.dumps(vars(case)) for name, case in generate()}))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def names():
    return list(pickled_cases())


def load(name):
    return Case(**pickle.loads(pickled_cases()[name]))


def operator_of(name):
    """With its domain, unless that is the default. A case named "expanded" runs the function body of another's."""
    (node,) = load(name.partition("_expanded")[0]).model.graph.node
    return f"{node.domain}.{node.op_type}".lstrip(".")
