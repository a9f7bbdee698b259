"""Small ONNX models for the tests of quantised, sparse and binary arithmetic."""

import itertools
import json
import platform

import numpy as np
from onnx import helper, numpy_helper

import kiln
from tests.support.command import succeed

# What this CPU can run of each kind of dot product. tests/lower runs the schedules of the others.
TARGETS = ["host", "x86-64-v3"] if platform.machine() == "x86_64" else ["host", "aarch64"]


class Builder:
    """`builder.Conv(x, array, pads=[1] * 4)` adds a node, and gives its output. An array becomes an initializer."""

    def __init__(self):
        self._nodes, self._inputs, self._weights, self._count = [], [], [], itertools.count()

    def input(self, name, dtype, shape):
        self._inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        )
        return name

    def _name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        self._weights.append(numpy_helper.from_array(np.asarray(operand), f"weight{next(self._count)}"))
        return self._weights[-1].name

    def __getattr__(self, operator):
        def add(*operands, outputs=1, name=None, **attributes):
            name = name or f"{operator}{next(self._count)}"
            results = [f"{name}.{index}" for index in range(outputs)]
            self._nodes.append(
                helper.make_node(operator, list(map(self._name_of, operands)), results, name, **attributes)
            )
            return results[0] if outputs == 1 else results

        return add

    def finish(self, *outputs):
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, "model", self._inputs, ports, self._weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def codes(random, dtype, shape):
    """Half of them are at the ends of the range, where a 16-bit sum would saturate."""
    limits = np.iinfo(dtype)
    ends = random.choice([limits.min, limits.max], shape)
    return np.where(random.random(shape) < 0.5, ends, random.integers(limits.min, limits.max, shape)).astype(dtype)


def on_every_target(model, inputs):
    """The interpreter's outputs, which compiled code must equal bit for bit."""
    expected = kiln.compile(model.SerializeToString(), "reference").run(inputs)
    for target in TARGETS:
        actual = kiln.compile(model.SerializeToString(), target, guard_pages=target == "host").run(inputs)
        for name, wanted in expected.items():
            np.testing.assert_array_equal(actual[name], wanted, target, strict=True)
    return list(expected.values())


def compiled_text(source, folder, target="host", **options):
    """The model, and the loop IR of its code."""
    model = kiln.compile(source, target, dump=folder / "stages", **options)
    return model, next((folder / "stages").glob("*.loop")).read_text()


def inspected(model, folder):
    model.save(folder / "model.kiln")
    (variant,) = json.loads(succeed("inspect", folder / "model.kiln", "--json").stdout)["variants"]
    return variant
