"""Reading and compiling models, and the command line. This module links LLVM."""

import os
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from kiln._runtime import Memory, Model, Signature

class ReadOptions:
    shapes: dict[str, list[int | str]]
    inputs: list[str] | None
    outputs: list[str] | None
    state: list[str]
    signature: str | None
    def set_weights(self, path: str | os.PathLike[str], /) -> None: ...
    def add_constant(self, name: str, dtype: str, dense: NDArray[Any], /) -> None: ...

class Sharding:
    """src/shard/request.h describes its fields, and the four speeds."""

    def __init__(
        self,
        devices: int,
        rank: int,
        annotations: dict[str, list[int]],
        parts: set[str],
        memory: float | None,
        sizes: dict[str, int],
        speeds: list[float],
    ) -> None: ...

def nominal_speeds(target: str, threads: int, /) -> list[float]: ...
def describe_plan(graph: Graph, sharding: Sharding, target: str, threads: int, /) -> str:
    """As JSON."""

def parse_size(text: str, /) -> float: ...

class Graph:
    @property
    def signature(self) -> Signature: ...
    def compile(
        self,
        target: str,
        guard_pages: bool,
        dump: str | os.PathLike[str] | None,
        disabled_passes: list[str],
        tuning: str | os.PathLike[str] | None,
        sharding: Sharding | None,
        backends: list[str],
    ) -> Model: ...
    def with_recipe(self, recipe: str | os.PathLike[str], /) -> Graph: ...
    def with_state(self, outputs_and_inputs: list[tuple[str, str]], /) -> Graph: ...

class Interpreter:
    def __init__(self, graph: Graph, /) -> None: ...
    def reset(self) -> None: ...
    def run(self, arrays: list[NDArray[Any]], /) -> list[tuple[list[int], Memory | int]]:
        """Like `Context.run`, but in the interpreter, which writes to no input."""

def read_file(path: str | os.PathLike[str], options: ReadOptions, /) -> Graph: ...
def read_bytes(model: bytes, options: ReadOptions, /) -> Graph: ...
def manifest_of_file(path: str | os.PathLike[str], weights: str | os.PathLike[str] | None) -> dict[str, Any]:
    """The fields of `kiln._source.Manifest`, with a tuple for each declaration."""

def manifest_of_bytes(model: bytes, weights: str | os.PathLike[str] | None) -> dict[str, Any]: ...
def load_plugin(path: str, /) -> None: ...
def describe_host() -> str:
    """All that the target "host" takes from this machine."""

def run_command_line(words: list[bytes], /) -> int: ...

class Array:
    """A copy of a dense array. `subject` names it in an error."""

    def __init__(self, subject: str, dtype: str, dense: NDArray[Any], /) -> None: ...

class Handle:
    """A value of a graph that is being traced."""

    @property
    def dtype(self) -> str: ...
    @property
    def rank(self) -> int: ...

class Scope:
    """The tracing of one function. Arguments are what `kiln._tracing.lower` gives, and results hold handles."""

    def add_input(self, name: str, dtype: str, shape: list[int | str], /) -> Handle: ...
    def add_weight(self, name: str, value: Array, /) -> Handle: ...
    def apply(self, operator: str, line: str, arguments: dict[str, Any], /) -> Any: ...
    def call(self, graph: Graph, line: str, inputs: dict[str, Any], /) -> tuple[Handle, ...]: ...
    def shape(self, tensor: Handle, /) -> tuple[int | Handle, ...]: ...
    def known_element(self, tensor: Handle, /) -> int | float | None:
        """None unless it has one element, which constants decide."""

    def finish(self, outputs: dict[str, Any], /) -> Graph: ...

def describe_library() -> list[tuple[str, str, list[tuple[str, list[str], str, str]]]]:
    """Each section's title, introduction and rows: a signature, its annotations, that of the result, and the text."""

def all_operators() -> set[str]:
    """The names of the primitives and the composites."""

def operators_in(graph: Graph, /) -> set[str]: ...
def list_weights(graph: Graph, /) -> list[tuple[str, list[int], str, bool]]:
    """Each one's name, shape and type, and whether it is a parameter."""

def list_randomness(graph: Graph, /) -> set[str]:
    """The source nodes that draw new numbers in each run."""

def read_weights(graph: Graph, receive: Callable[[str, memoryview], None], /) -> None:
    """A view lasts only until `receive` returns."""

def grad(graph: Graph, of: str, sources: list[str], recompute: bool, /) -> Graph: ...

# src/train describes these.
def lasting_state(graph: Graph, /) -> set[str]: ...
def without_state(graph: Graph, /) -> Graph: ...
def moving_weights(graph: Graph, /) -> set[str]: ...
def with_weights_as_inputs(graph: Graph, names: set[str], /) -> Graph: ...
def for_inference(graph: Graph, weights: dict[str, Array], /) -> Graph: ...
def list_slots(optimizer: str, settings: dict[str, float], weight: str, /) -> dict[str, float]:
    """The names of the tensors that the optimizer keeps for a weight, and what each is first filled with."""

def training_step(
    graph: Graph, model: Graph, trained: list[str], optimizer: str, settings: dict[str, float], recompute: bool, /
) -> Graph: ...
