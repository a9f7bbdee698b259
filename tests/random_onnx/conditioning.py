"""Which outputs of a graph have one right answer. tests/support/conditioning.h does the same for the IR."""

import copy
from dataclasses import replace

import numpy as np
from onnx import helper

from bench.accuracy import tensor_error
from tests.random_onnx.engines import interpreter
from tests.random_onnx.graph import CALLS, Value, sizes_of

# How far off a step may be, and how many patterns of such errors are tried, each with both signs.
RELATIVE_ERROR = 2e-6
PATTERNS = 4
# These pick, move or compare elements, and never round.
EXACT = {
    *("Abs", "ArgMax", "ArgMin", "Ceil", "Clip", "Concat", "Expand", "Flatten", "Floor", "Gather", "GatherElements"),
    *("GlobalMaxPool", "Identity", "Max", "MaxPool", "Min", "Neg", "Pad", "ReduceMax", "ReduceMin", "Relu", "Reshape"),
    *("Round", "Sign", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Trilu", "Unsqueeze", "Where"),
    *("Compress", "If", "TopK"),
}
# These come from terms of about 1 that cancel in their tails, so their error does not shrink with their result.
CANCELLING = {"Elu", "Gelu", "HardSigmoid", "HardSwish", "LogSoftmax", "Mish", "Sigmoid", "Softplus"}
ABSOLUTE_ERROR = 2e-7


def disturbed(graph, pattern, sign):
    """A copy in which the result of each step that may round is a little off, and the terms that it sums."""
    result = replace(graph, nodes=[], values=dict(graph.values), inputs=dict(graph.inputs))
    numbers = np.random.default_rng(pattern)

    def disturb(like, source, target, operator="Mul"):
        value, noise = graph.values[like], f"noise{len(result.inputs)}"
        centre, size = (1, RELATIVE_ERROR) if operator == "Mul" else (0, ABSOLUTE_ERROR)
        errors = [numbers.choice([-sign, sign], sizes_of(value.shape, call)) * size for call in CALLS]
        result.values[noise] = Value(noise, value.dtype, value.shape)
        result.inputs[noise] = [np.asarray(centre + error, value.dtype) for error in errors]
        result.nodes.append(helper.make_node(operator, [source, noise], [target]))
        return target

    for node in graph.nodes:
        name = node.output[0]
        if node.op_type in EXACT or not graph.values[name].is_float:
            result.nodes.append(node)
            continue
        changed = copy.deepcopy(node)
        if graph.values[node.input[0]].is_float:
            changed.input[0] = disturb(node.input[0], node.input[0], f"{name}.operand")
        changed.output[0] = rounded = f"{name}.exact"
        result.nodes.append(changed)
        if node.op_type in CANCELLING:
            rounded = disturb(name, rounded, f"{name}.shifted", "Add")
        disturb(name, rounded, name)
    return result


def ill_conditioned(worker, graph, expected):
    """The pairs of a call and an output's name on which correct engines can differ, as when a sum cancels."""
    found = set()
    for pattern in range(PATTERNS):
        for sign in (1, -1):
            other = disturbed(graph, pattern, sign)
            found |= differences(
                graph, worker.run(interpreter, other.model().SerializeToString(), other.feeds()), expected
            )
    return found


def differences(graph, actual, expected):
    return {
        (call, name)
        for call in CALLS
        for name, a, b in zip(graph.outputs, actual[call], expected[call], strict=True)
        if tensor_error(a, b) > 1
    }
