"""A random graph with its inputs, and the builder that its operators use.

A graph is run twice. Every extent is therefore a pair of sizes, one for each call, and is symbolic where they differ.
"""

import math
import random
from dataclasses import dataclass, field, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.support.onnx_cases import declare

CALLS = (0, 1)
OPSET = 21
# Round the widths of vectors and register tiles. Small sizes are likelier, so that high ranks fit.
SIZES = (1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 24, 31, 32, 33, 48, 65, 100)
MOST_ELEMENTS = 6000
# A few graphs are large enough for their kernels to be cut into blocks and tasks.
LARGE_SIZES = (*SIZES, 56, 64, 64, 96, 127, 128, 128, 200, 257, 384)
MOST_ELEMENTS_IF_LARGE = 100_000
ONE = (1, 1)
OTHER_TYPES = ["float64", "float16", "int8", "int32", "int64", "uint8", "bool"]


def fixed(size):
    return (size, size)


def is_fixed(*extents):
    return all(first == second for first, second in extents)


def each(function, *extents):
    return tuple(function(*(extent[call] for extent in extents)) for call in CALLS)


def product(extents):
    return each(lambda *sizes: math.prod(sizes), *extents)


def sizes_of(shape, call):
    return [extent[call] for extent in shape]


class UnsuitableError(Exception):
    """An operator does not apply to the operands that it drew."""


def require(condition):
    if not condition:
        raise UnsuitableError


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: tuple

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return self.dtype.startswith("float")


def needed_by(names, nodes):
    """Those of `nodes` that the values `names` depend on."""
    names, needed = set(names), []
    for node in reversed(nodes):
        if names.intersection(node.output):
            needed.insert(0, node)
            names.update(node.input)
    return needed


def nested(nodes, outputs):
    """Gives each If its branches, which take in the nodes that only one side of it needs."""
    nodes, read_later, result = list(nodes), set(outputs), []
    while nodes:
        node = nodes.pop()
        if node.op_type != "If":
            read_later.update(node.input)
            result.insert(0, node)
            continue
        condition, one, other = node.input
        branches = {}
        for key, side, opposite in [("then_branch", one, other), ("else_branch", other, one)]:
            outside = needed_by([*read_later, condition, opposite], nodes)
            inside = [it for it in needed_by([side], nodes) if it not in outside]
            nodes = [it for it in nodes if it not in inside]
            read_later.update(name for it in inside for name in it.input)
            end = helper.make_node("Identity", [side], [f"{node.output[0]}.{key}"])
            declared = [onnx.ValueInfoProto(name=end.output[0])]
            branches[key] = helper.make_graph([*nested(inside, [side]), end], key, [], declared)
        read_later.update(node.input)
        result.insert(0, helper.make_node("If", [condition], node.output, node.name, **branches))
    return result


@dataclass
class Graph:
    # An If is flat here, so that it can be cut like any node: its inputs are a condition and the value of each side.
    nodes: list = field(default_factory=list)
    values: dict = field(default_factory=dict)
    # An array for each call.
    inputs: dict = field(default_factory=dict)
    constants: dict = field(default_factory=dict)
    outputs: list = field(default_factory=list)

    def model(self):
        def declared(name):
            shape = [a if a == b else f"n{a}_{b}" for a, b in self.values[name].shape]
            return declare(name, self.values[name].dtype, shape)

        graph = helper.make_graph(
            nested(self.nodes, self.outputs),
            "random",
            [declared(name) for name in self.inputs],
            [onnx.ValueInfoProto(name=name) for name in self.outputs],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items()],
        )
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", OPSET)])

    def feeds(self):
        return [{name: arrays[call] for name, arrays in self.inputs.items()} for call in CALLS]

    def pruned(self):
        """Without what no output needs. Nodes that compute an input go too."""
        nodes = needed_by(self.outputs, [node for node in self.nodes if node.output[0] not in self.inputs])
        needed = {*self.outputs, *(name for node in nodes for name in node.input)}
        inputs = {name: arrays for name, arrays in self.inputs.items() if name in needed}
        constants = {name: array for name, array in self.constants.items() if name in needed}
        return replace(self, nodes=nodes, inputs=inputs, constants=constants)


class Builder:
    def __init__(self, seed):
        self.graph = Graph()
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        # What operators may take as data, oldest first.
        self.pool = []
        self.allows_empty = self.chance(0.15)
        self.sizes, self.most_elements = (
            (LARGE_SIZES, MOST_ELEMENTS_IF_LARGE) if self.chance(0.05) else (SIZES, MOST_ELEMENTS)
        )
        self.symbols = [self.new_symbol() for _ in range(self.choice([0, 0, 1, 2, 3]))]

    def chance(self, probability):
        return self.random.random() < probability

    def choice(self, options):
        return self.random.choice(options)

    def between(self, low, high):
        return self.random.randint(low, high)

    def subset(self, count):
        """Some of range(count), but not none, in any order."""
        require(count > 0)
        return self.random.sample(range(count), self.between(1, count))

    def either_end(self, axis, rank):
        return axis - rank if self.chance(0.3) else axis

    def axis(self, x):
        require(x.rank > 0)
        return self.random.randrange(x.rank)

    def size(self, most=math.inf):
        return 0 if self.allows_empty and self.chance(0.15) else self.choice([it for it in self.sizes if it <= most])

    def new_symbol(self):
        first, second = self.size(33), self.size(33)
        return (first, second + (first == second))

    def extent(self, most=math.inf):
        symbols = [symbol for symbol in self.symbols if max(symbol) <= most]
        return self.choice(symbols) if symbols and self.chance(0.35) else fixed(self.size(most))

    def shape(self, rank):
        shape = []
        for _ in range(rank):
            shape.append(self.extent(max(1, self.most_elements // 2 // max(1, *product(shape)))))
        return self.random.sample(shape, rank)

    def value(self, prefix, dtype, shape):
        require(max(product(shape)) <= self.most_elements and len(shape) <= 6 and all(min(it) >= 0 for it in shape))
        value = Value(f"{prefix}{len(self.graph.values)}", dtype, tuple(shape))
        self.graph.values[value.name] = value
        return value

    def constant(self, elements, dtype="int64"):
        array = np.asarray(elements, dtype)
        value = self.value("c", dtype, [fixed(size) for size in array.shape])
        self.graph.constants[value.name] = array
        return value

    def input(self, arrays):
        value = self.value("x", arrays[0].dtype.name, list(zip(*(array.shape for array in arrays), strict=True)))
        self.graph.inputs[value.name] = arrays
        return value

    def leaf(self, dtype, shape, draw, constant=0.5):
        """A new constant or input, whose elements are `draw(sizes, call)`."""
        require(max(product(shape)) <= self.most_elements)
        if is_fixed(*shape) and self.chance(constant):
            return self.constant(draw(sizes_of(shape, 0), None), dtype)
        return self.input([np.asarray(draw(sizes_of(shape, call), call), dtype) for call in CALLS])

    def fresh(self, dtype, shape, constant=0.5, low=-2.0, high=2.0):
        def draw(sizes, call):
            # Rewrites look for uniform constants.
            if call is None and low < 0 and self.chance(0.1):
                return np.full(sizes, self.choice([0, 1, 1, 2]))
            if dtype.startswith("float"):
                return self.numbers.uniform(low, high, sizes)
            return self.numbers.integers(*{"bool": (0, 2), "uint8": (0, 256)}.get(dtype, (-9, 10)), sizes)

        return self.leaf(dtype, shape, draw, constant)

    def operand(self, dtype, shape, constant=0.5):
        """A value of this type, which other nodes may use too."""
        known = [value for value in self.pool if (value.dtype, value.shape) == (dtype, tuple(shape))]
        if known and self.chance(0.7):
            return self.choice(known)
        value = self.fresh(dtype, shape, constant)
        self.pool.insert(0, value)
        return value

    def pick(self, dtypes=None, ranks=range(7)):
        """Mostly the newest suitable value, so that chains form."""
        known = [value for value in self.pool if value.rank in ranks and (not dtypes or value.dtype in dtypes)]
        if known and self.chance(0.95):
            return known[-1] if self.chance(0.7) else self.choice(known)
        dtype = self.choice(dtypes or ["float32"] * 12 + OTHER_TYPES)
        rank = self.choice([rank for rank in (0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5) if rank in ranks])
        self.pool.append(self.fresh(dtype, self.shape(rank), constant=0.1))
        return self.pool[-1]

    def integers(self, extents):
        """A vector of sizes: a constant, an input, or arithmetic on shapes."""
        if is_fixed(*extents) and self.chance(0.9):
            return self.constant(sizes_of(extents, 0))
        parts = [self.measure(extent) for extent in extents]
        if parts and all(parts) and self.chance(0.8):
            return self.node("Concat", parts, [fixed(len(parts))], axis=0)
        return self.input([np.array(sizes_of(extents, call), np.int64) for call in CALLS])

    def measure(self, extent):
        if is_fixed(extent):
            return self.constant([extent[0]])
        for x in self.pool:
            for start in range(x.rank):
                for end in range(start + 1, x.rank + 1):
                    if product(x.shape[start:end]) == extent:
                        sizes = self.node("Shape", [x], [fixed(end - start)], "int64", start=start, end=end)
                        return sizes if end == start + 1 else self.node("ReduceProd", [sizes], [ONE])
        return None

    def node(self, operator, operands, shape=None, dtype=None, **attributes):
        """The result has the first operand's shape and type, unless they are given."""
        return self.nodes(operator, operands, [operands[0].shape if shape is None else shape], dtype, **attributes)[0]

    def nodes(self, operator, operands, shapes, dtype=None, **attributes):
        results = [self.value("v", dtype or operands[0].dtype, shape) for shape in shapes]
        self.add(operator, operands, results, **attributes)
        return results

    def add(self, operator, operands, results, **attributes):
        inputs, outputs = [it.name if it else "" for it in operands], [it.name for it in results]
        self.graph.nodes.append(helper.make_node(operator, inputs, outputs, f"{operator}_{outputs[0]}", **attributes))
