"""Unusual files, and those that have to be refused."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.formats.case import Case
from tests.formats.tflite.builder import Codes
from tests.formats.tflite.oracle import FILE, built, operators_in, run_all, table
from tests.formats.tflite.stateful import handle, initialize, read

X = np.float32([[1, -2, 3], [0.5, 4, -1]])


def chain(g):
    """The tensors are t0 for the input, t1 and t2 for weights, and t3, t4 and t5 for the results."""
    return g.NEG(g.RELU(g.FULLY_CONNECTED(g.x(2, 3), g.w(4, 3), g.w(4))))


def weights_after_the_flatbuffer(folder):
    model, tail, start = built("tail", chain), b"", 4096
    for buffer in model.stored.buffers[1:]:
        buffer.offset, buffer.size = start + len(tail), len(buffer.data)
        tail, buffer.data = tail + buffer.data.tobytes(), None
    content = model.serialized().ljust(start, b"\0") + tail
    (folder / FILE).write_bytes(content)
    return Case(FILE, run_all(content, [{"t0": X}]), operators_in(content))


def names_missing_and_repeated(folder):
    def build(g):
        y = g.NEG(g.x(2, 3))
        return [y, g.ABS(y), g.EXP(y), y]

    model = built("names", build)
    ((_, outputs),) = run_all(model.serialized(), [{"t0": X}])
    for tensor, name in zip(model.stored.subgraphs[0].tensors, [None, "y", "y", ""], strict=True):
        tensor.name = name
    (folder / FILE).write_bytes(model.serialized())
    named = {"y": outputs["t1"], "y_2": outputs["t2"], "tensor_3": outputs["t3"], "y_3": outputs["t1"]}
    return Case(FILE, [({"tensor_0": X}, named)])


def unsupported_operators(g):
    x = g.custom("Mystery", b"", g.x(3))
    return [g.NEG(x), g.STABLEHLO_CBRT(g.x(3)), g.FULLY_CONNECTED(g.x(1, 3), g.w(2, 3), None, weightsFormat=1)]


def newer_option(g):
    y = g.EXP(g.x(3))
    node = g.stored.operators[-1]
    node.builtinOptions = schema.GeluOptionsT()
    node.builtinOptions.approximate = True
    return y


def recursion(g):
    index = len(g.model.stored.subgraphs)

    def again(h, condition):
        return h.IF(condition, condition, thenSubgraphIndex=index, elseSubgraphIndex=index)

    g.model.subgraph(again, ("bool", []))
    return again(g, g.x(type="bool"))


def growing_variable(g):
    initialize(g, past=[0.0])
    longer = g.CONCATENATION(read(g, handle(g, "past"), 1), g.x(1))
    g.ASSIGN_VARIABLE(handle(g, "past"), longer, out=[])
    return longer


REFUSED = {
    "complex_output": (lambda g: g.CAST(g.x(2), out="complex64"), 'output "t1" has the type complex64'),
    "complex_sum": (
        lambda g: g.REAL(g.SUM(g.CAST(g.x(2), out="complex64"), 0), out="float32"),
        r"\(SUM\): it is not supported on complex64",
    ),
    "data_axis": (lambda g: g.SUM(g.x(2, 2), g.given(1)), 'its axes must be known when compiling: bind "t1"'),
    "growing_variable": (growing_variable, r"must stay float32\[1\], but becomes float32\[2\]"),
    "missing_scale": (lambda g: g.ADD(g.x(2, type=Codes("int8", 0.1)), g.x(2, type="int8")), '"t1" has no scale'),
    "newer_option": (newer_option, r'\(EXP\): the attribute "option 0" is not supported'),
    "operators": (
        unsupported_operators,
        r'(?s)has 3 nodes.*weight_order = "shuffled".*\(Mystery\): this custom operator.*\(STABLEHLO_CBRT\)',
    ),
    "recursion": (recursion, "the subgraph 1 calls itself"),
    "string": (lambda g: g.NEG(g.parameter("string", [1])), 'input "t0" has the type string'),
}


def refusal(name, build, message):
    def make(folder):
        (folder / FILE).write_bytes(built(name, build).serialized())
        return Case(FILE, [], refusal=message)

    return f"refused_{name}", make


def cases():
    yield from table({"chain": chain})
    yield "weights_after_the_flatbuffer", weights_after_the_flatbuffer
    yield "names_missing_and_repeated", names_missing_and_repeated
    yield from (refusal(name, *row) for name, row in REFUSED.items())
