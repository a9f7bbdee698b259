"""One model, compiled once for each value of whatever has to be known when compiling."""

import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kiln._arrays import Array, as_array, numpy_type
from kiln._error import Error, UnboundError
from kiln._model import Model

# Each holds its own packed weights. An axis or a rank takes few values, so this many seldom overflow.
VARIANT_LIMIT = 16


@dataclass(frozen=True)
class Binding:
    """What is fixed in one variant. Equal bindings have equal `repr`s, in any process."""

    shapes: tuple[tuple[str, tuple[int | str, ...]], ...] = ()
    values: tuple[tuple[str, str, tuple[int, ...], bytes], ...] = ()

    def constants(self) -> dict[str, Array]:
        return {name: np.frombuffer(data, numpy_type(dtype)).reshape(shape) for name, dtype, shape, data in self.values}


@dataclass(frozen=True)
class Demands:
    """The inputs whose rank, shape or value a variant fixes."""

    ranks: frozenset[str] = frozenset()
    shapes: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()

    def bind(self, inputs: Mapping[str, object]) -> Binding:
        shapes: list[tuple[str, tuple[int | str, ...]]] = []
        values = []
        for name in sorted(self.ranks | self.shapes | self.values):
            if inputs.get(name) is None:
                raise Error(f"input {name!r} is missing")
            array = as_array(name, inputs[name])
            if name in self.values:
                native = array.astype(array.dtype.newbyteorder("="), copy=False)
                values.append((name, native.dtype.name, native.shape, native.tobytes()))
            elif name in self.shapes:
                shapes.append((name, array.shape))
            else:
                shapes.append((name, tuple(f"{name}_{axis}" for axis in range(array.ndim))))
        return Binding(tuple(shapes), tuple(values))


class Variants:
    """Learns from the compiler what has to be bound, and keeps the variants that were used last. It is thread-safe.

    `unranked` names the inputs that have no declared rank, and `symbolic` those that have a size left open.
    """

    def __init__(
        self, compile_variant: Callable[[Binding], Model], unranked: Collection[str], symbolic: Collection[str]
    ) -> None:
        self._compile_variant = compile_variant
        self._open_shapes = frozenset(unranked) | frozenset(symbolic)
        self._demands = Demands(ranks=frozenset(unranked))
        self._models: dict[Binding, Model] = {}  # the least recently used comes first
        self._models_lock = threading.Lock()
        self._compiling = threading.Lock()

    def prepare(self) -> Model | None:
        """Compiles the model now, unless that has to wait for its inputs."""
        while self._demands == Demands():
            if model := self._compile(Binding(), Demands()):
                return model
        return None

    def run(self, inputs: Mapping[str, object]) -> dict[str, Any]:
        model = None
        while model is None:
            demands = self._demands
            binding = demands.bind(inputs)
            model = self._find(binding) or self._compile(binding, demands)
        return model.run({name: value for name, value in inputs.items() if name not in demands.values})

    def _find(self, binding: Binding) -> Model | None:
        with self._models_lock:
            model = self._models.pop(binding, None)
            if model is not None:
                self._models[binding] = model
            return model

    def _compile(self, binding: Binding, met: Demands) -> Model | None:
        """None if more has to be bound than `met`, which `binding` was made from."""
        with self._compiling:
            try:
                model = self._find(binding) or self._compile_variant(binding)
            except UnboundError as error:
                shapes = self._open_shapes if error.sizes else frozenset()
                if shapes <= met.shapes and error.values <= met.values:
                    raise
                known = self._demands
                self._demands = Demands(known.ranks, known.shapes | shapes, known.values | error.values)
                return None
            with self._models_lock:
                self._models[binding] = model
                if len(self._models) > VARIANT_LIMIT:
                    del self._models[next(iter(self._models))]
            return model
