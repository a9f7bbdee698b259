"""One graph of torch.compile's, compiled for the weights and the sizes that it is called with."""

import collections
import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch.export import Dim
from torch.fx import GraphModule

from kiln._arrays import Array
from kiln._compiling import compile
from kiln._error import Error
from kiln._model import Model

# Loading a checkpoint changes a weight once. One that changes more often than this becomes an input.
MOST_CHANGES = 1
# A variant serves all the sizes for which its trace holds, so few are needed.
MOST_VARIANTS = 8


class Snapshot:
    """A weight as it was compiled. A tensor's version misses writes through `.data`, so this goes by its memory."""

    def __init__(self, weight: torch.Tensor) -> None:
        lazy = _lazy_copy(weight)
        self._copy = weight.detach().clone() if lazy is None else lazy

    def matches(self, weight: torch.Tensor) -> bool:
        if weight.const_data_ptr() == self._copy.const_data_ptr():
            return True
        if not torch.equal(*(it.detach().contiguous().view(-1).view(torch.uint8) for it in (weight, self._copy))):
            return False
        if (lazy := _lazy_copy(weight)) is not None:
            self._copy = lazy
        return True


def _lazy_copy(weight: torch.Tensor) -> Any:
    """It shares the memory until either is written. None if NumPy or a file has it, and so could write to both."""
    try:
        return torch._lazy_clone(weight.detach()) if weight.untyped_storage().resizable() else None
    except RuntimeError:
        return None


class Binding(torch.nn.Module):  # type: ignore[misc]
    """Calls `graph` with the weights that it holds, and with a dict of the other arguments by position."""

    def __init__(self, graph: GraphModule, weights: dict[int, torch.Tensor]) -> None:
        super().__init__()
        self.graph = graph
        for position, weight in weights.items():
            self.register_buffer(f"at{position}", weight.detach())

    def forward(self, given: dict[str, Any]) -> Any:
        arguments = given | self._buffers
        return self.graph(*(arguments[f"at{position}"] for position in range(len(arguments))))


class Variant:
    def __init__(self, model: Model, given: dict[int, Any]) -> None:
        self._model = model
        self._positions = [int(port.name.removeprefix("given_at")) for port in model.inputs]
        self._fixed = {position: value for position, value in given.items() if position not in self._positions}

    def run(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        """The model checks the sizes itself."""
        if any(arguments[position] != value for position, value in self._fixed.items()):
            raise Error("it was compiled for other numbers")
        results = self._model(*(_detached(arguments[position]) for position in self._positions))
        return [_as_tensor(array) for array in (results if isinstance(results, tuple) else [results])]


class Function:
    def __init__(self, graph: GraphModule, weights: set[int]) -> None:
        self._graph = graph
        traced = [node.meta["val"] for node in graph.graph.find_nodes(op="placeholder")]
        self._open_sizes = list(map(_open_sizes, traced))
        self._weights = {at for at in weights if isinstance(traced[at], torch.Tensor) and not self._open_sizes[at]}
        self._snapshots: dict[int, Snapshot] = {}
        self._changes: collections.Counter[int] = collections.Counter()
        self._variants: collections.deque[Variant] = collections.deque(maxlen=MOST_VARIANTS)
        self._lock = threading.Lock()

    def __call__(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        with self._lock:
            self._notice_changes(arguments)
            variants = list(self._variants)
        for variant in variants:
            # If the fault is not that of the sizes, a variant that is compiled for them raises it again.
            with contextlib.suppress(Error):
                return variant.run(arguments)
        with self._lock:
            self._notice_changes(arguments)
            # PyTorch calls this with modes set in the thread that would break another trace.
            with ThreadPoolExecutor(1) as fresh:
                variant = fresh.submit(self._compile, arguments, torch.get_num_threads()).result()
            self._snapshots = {position: Snapshot(arguments[position]) for position in self._weights}
            self._variants.appendleft(variant)
        return variant.run(arguments)

    def _notice_changes(self, arguments: Sequence[Any]) -> None:
        changed = [at for at, snapshot in self._snapshots.items() if not snapshot.matches(arguments[at])]
        if not changed:
            return
        self._changes.update(changed)
        self._weights -= {at for at in changed if self._changes[at] > MOST_CHANGES}
        self._snapshots.clear()
        self._variants.clear()

    def _compile(self, arguments: Sequence[Any], threads: int) -> Variant:
        given = {at: _detached(value) for at, value in enumerate(arguments) if at not in self._weights}
        devices = {value.device.type for value in arguments if isinstance(value, torch.Tensor)}
        if devices - {"cpu"}:
            raise Error(f"the backend runs on the CPU, but the model has tensors on {sorted(devices)}")
        binding = Binding(self._graph, {at: arguments[at] for at in self._weights})
        examples = {f"at{at}": value for at, value in given.items()}
        shapes = {f"at{at}": self._open_sizes[at] for at in given}
        program = torch.export.export(binding, (examples,), dynamic_shapes=(shapes,), strict=False)
        try:
            model = compile(program, threads=threads)
        except Error:
            # With fixed sizes and only Core ATen, less can be lacking.
            program = torch.export.export(binding, (examples,), strict=False).run_decompositions()
            model = compile(program, threads=threads)
        return Variant(model, given)


def _open_sizes(traced: Any) -> Any:
    if not isinstance(traced, torch.Tensor):
        return Dim.AUTO if isinstance(traced, torch.SymInt) else None
    return {axis: Dim.AUTO for axis, size in enumerate(traced.shape) if isinstance(size, torch.SymInt)} or None


def _detached(value: Any) -> Any:
    return value.detach() if isinstance(value, torch.Tensor) else value


def _as_tensor(array: Array) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
