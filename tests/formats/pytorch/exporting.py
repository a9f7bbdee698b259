"""Makes a case of a function or a module: exports it, and records what it computes eagerly."""

import copy
import inspect
import warnings
import zipfile
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import torch
import torch.utils._pytree as pytree

from tests.formats.case import Case

MODEL = "model.pt2"


@dataclass(frozen=True)
class Random:
    """An input. A string in its shape is an open size, which the runs of a case give values."""

    shape: tuple
    dtype: torch.dtype = torch.float32
    low: float | None = None
    high: float | None = None

    def draw(self, sizes):
        shape = [eval(size, {}, sizes) if isinstance(size, str) else size for size in self.shape]
        if not self.dtype.is_floating_point:
            return torch.randint(self.low, self.high, shape).to(self.dtype)
        values = torch.randn(shape) if self.low is None else torch.empty(shape).uniform_(self.low, self.high)
        return values.to(self.dtype)


def floats(*shape, dtype=torch.float32, low=None, high=None):
    return Random(shape, dtype, low, high)


def positive(*shape):
    return floats(*shape, low=0.2, high=3)


def integers(*shape, low=-9, high=10, dtype=torch.int64):
    return Random(shape, dtype, low, high)


def indices(*shape, below):
    return integers(*shape, low=0, high=below)


def bools(*shape):
    return integers(*shape, low=0, high=2, dtype=torch.bool)


def as_module(function):
    if isinstance(function, type):
        return function().eval()
    # The inputs are to have the names of the function's arguments.
    names = ", ".join(inspect.signature(function).parameters)
    forward = eval(f"lambda self, {names}: function({names})", {"function": function})
    return type("Function", (torch.nn.Module,), {"forward": forward})()


def as_array(value):
    if isinstance(value, torch.Tensor) and value.dtype == torch.bfloat16:
        return value.detach().float().numpy().astype(ml_dtypes.bfloat16)
    return np.array(value.detach().numpy() if isinstance(value, torch.Tensor) else value)


def named_outputs(results):
    def name(path):
        text = ".".join(str(getattr(key, "key", getattr(key, "name", getattr(key, "idx", None)))) for key in path)
        return "output" if not text else f"output_{text}" if text[0].isdigit() else text

    leaves = pytree.tree_leaves_with_path(results)
    return {name(path): as_array(value) for path, value in leaves if not isinstance(value, str | None)}


def graphs_of(program):
    return [module.graph for module in program.graph_module.modules() if isinstance(module, torch.fx.GraphModule)]


def operators_of(program):
    """Assertions count, though no output depends on them."""
    nodes = [node for graph in graphs_of(program) for node in graph.nodes if node.users or node.is_impure()]
    names = [
        f"higher_order.{node.target.name()}" if isinstance(node.target, torch._ops.HigherOrderOperator) else node.target
        for node in nodes
        if isinstance(node.target, torch._ops.OperatorBase)
    ]
    return [str(name).removeprefix("aten.").removesuffix(".default") for name in names]


def bare(program):
    """Without its stack traces, which hold this machine's paths, or its example."""
    for graph in graphs_of(program):
        for node in graph.nodes:
            node.meta = {"val": node.meta["val"]} if "val" in node.meta else {}
    program.example_inputs = None
    return program


def save(program, path):
    torch.export.save(bare(program), path)
    rewrite(path, lambda name, content: None if name.endswith("serialization_id") else (name, content))


def rewrite(path, change):
    """`change` gives a member's new name and content, or None to drop it."""
    with zipfile.ZipFile(path) as archive:
        members = [change(name, archive.read(name)) for name in archive.namelist()]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in filter(None, members):
            archive.writestr(zipfile.ZipInfo(name), content)


def open_sizes(given):
    if not isinstance(given, Random):
        return None
    return {axis: torch.export.Dim.DYNAMIC for axis, size in enumerate(given.shape) if isinstance(size, str)}


def exported(model, *inputs, sizes=({},), dynamic=None, core=False, updated=(), edit=None, **fields):
    """A case of `model`, which is a function or the class of a module.

    There is a run for each of `sizes`, and the first is traced. With `core` the program is decomposed into Core ATen.
    `updated` names the inputs that it writes to. `edit` changes the program before it is saved.
    """

    def draw(values):
        return pytree.tree_map(lambda it: it.draw(values) if isinstance(it, Random) else copy.deepcopy(it), inputs)

    def make(folder):
        warnings.simplefilter("ignore")
        torch.manual_seed(0)
        torch.compiler.reset()
        module = as_module(model)
        shapes = dynamic or (pytree.tree_map(open_sizes, inputs) if sizes[0] else None)
        program = torch.export.export(copy.deepcopy(module), draw(sizes[0]), dynamic_shapes=shapes)
        program = program.run_decompositions() if core else program
        if edit:
            edit(program)
        save(program, folder / MODEL)
        runs = []
        for values in sizes:
            arguments = draw(values)
            leaves = zip(program.graph_signature.user_inputs, pytree.tree_leaves(arguments), strict=True)
            given = {name: value for name, value in leaves if is_input(program, name)}
            before = {name: as_array(value) for name, value in given.items()}
            expected = named_outputs(module(*arguments))
            runs.append((before, expected | {f"{name}.updated": as_array(given[name]) for name in updated}))
        return Case(MODEL, runs, operators_of(program), **fields)

    return make


def is_input(program, name):
    """A constant argument is listed by its value."""
    constant = torch.export.graph_signature.ConstantArgument
    return any(it.arg.name == name and not isinstance(it.arg, constant) for it in program.graph_signature.input_specs)
