"""One model, compiled once for each value of whatever has to be known when compiling."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kiln._arrays import Array, as_array, numpy_type
from kiln._error import Error, UnboundError
from kiln._model import Model
from kiln._source import Declaration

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
    """What the compiler has asked for: the values of some inputs, and perhaps the sizes of all."""

    values: frozenset[str] = frozenset()
    sizes: bool = False

    def joined(self, error: UnboundError) -> "Demands":
        return Demands(self.values | error.values, self.sizes or error.sizes)


def _shape_for(declared: Declaration, array: Array, fix_sizes: bool) -> tuple[int | str, ...]:
    """What the model declares stays, so that the run refuses an array that does not fit."""
    shape = ("",) * array.ndim if declared.shape is None else declared.shape
    if fix_sizes and len(shape) == array.ndim:
        return tuple(own if isinstance(own, int) else size for own, size in zip(shape, array.shape, strict=True))
    return shape


def _common_rank(name: str, sequence: object) -> int | None:
    """None unless it has tensors, all of one rank."""
    ranks = {as_array(name, tensor).ndim for tensor in sequence} if isinstance(sequence, list | tuple) else set()
    return ranks.pop() if len(ranks) == 1 else None


def _value_of(declared: Declaration, array: Array) -> tuple[str, str, tuple[int, ...], bytes]:
    if array.dtype.name != declared.dtype:
        raise Error(f"input {declared.name!r} has type {array.dtype}, but the model expects {declared.dtype}")
    return declared.name, declared.dtype, array.shape, array.astype(numpy_type(declared.dtype), copy=False).tobytes()


class Variants:
    """Learns from the compiler what has to be bound, and keeps the variants that were used last. It is thread-safe.

    A weight in `overridable` is an input of the variants for the runs that feed it.
    """

    def __init__(
        self,
        compile_variant: Callable[[Binding], Model],
        inputs: Sequence[Declaration],
        overridable: Sequence[Declaration],
    ) -> None:
        self._compile_variant = compile_variant
        self._tensors = {each.name: each for each in [*inputs, *overridable] if not each.is_sequence}
        self._overridable = frozenset(each.name for each in overridable)
        self._unranked = frozenset(each.name for each in inputs if each.shape is None)
        self._unranked_sequences = [each.name for each in inputs if each.shape is None and each.is_sequence]
        self._demands = Demands()
        self._models: dict[Binding, Model] = {}  # the least recently used comes first
        self._models_lock = threading.Lock()
        self._compiling = threading.Lock()
        # The variant that binds nothing. None if compiling has to wait for the inputs.
        self.general = None if self._unranked else self._compile(Binding(), Demands())

    def simplest(self) -> "Variants | Model":
        """What runs as this does. Where one variant serves every run, the source need not be kept."""
        return self.general if self.general and not self._overridable else self

    def run(self, inputs: Mapping[str, object]) -> dict[str, Any]:
        if self.general and self._overridable.isdisjoint(inputs):
            return self.general.run(inputs)
        model = None
        while model is None:
            demands = self._demands
            binding = self._bind(demands, inputs)
            model = self._find(binding) or self._compile(binding, demands)
        bound = {name for name, *_ in binding.values}
        return model.run({name: value for name, value in inputs.items() if name not in bound})

    def _bind(self, demands: Demands, inputs: Mapping[str, object]) -> Binding:
        shapes, values = [], []
        for name, declared in self._tensors.items():
            if not (demands.sizes or name in demands.values or name in self._unranked or name in self._overridable):
                continue
            if inputs.get(name) is None:
                if declared.is_optional and declared.shape is None:
                    shapes.append((name, _shape_for(declared, np.empty(()), fix_sizes=False)))
                if declared.is_optional or name in self._overridable:
                    continue
                raise Error(f"input {name!r} is missing")
            array = as_array(name, inputs[name])
            if name in demands.values:
                values.append(_value_of(declared, array))
            else:
                shapes.append((name, _shape_for(declared, array, demands.sizes)))
        for name in self._unranked_sequences:
            if (rank := _common_rank(name, inputs.get(name))) is not None:
                shapes.append((name, ("",) * rank))
        return Binding(tuple(shapes), tuple(values))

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
                if met.joined(error) == met:
                    raise
                self._demands = self._demands.joined(error)
                return None
            with self._models_lock:
                self._models[binding] = model
                if len(self._models) > VARIANT_LIMIT:
                    del self._models[next(iter(self._models))]
            return model
