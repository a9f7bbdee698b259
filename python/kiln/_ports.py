"""Inputs and outputs as Python sees them. Native code has only tensors, and several of those make a list or a None."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kiln import _runtime
from kiln._arrays import Array, as_array, numpy_type
from kiln._error import Error

NO_AXIS = -1


@dataclass(frozen=True)
class Port:
    """An input or an output. A string in its shape is a size that each run decides.

    A sequence is a list of arrays, and the shape is theirs: "?" is a size that may differ between them, and ("...",)
    is any shape. An optional may be None.
    """

    name: str
    shape: tuple[int | str, ...]
    dtype: np.dtype[Any]
    is_sequence: bool = field(default=False, repr=False)
    is_optional: bool = field(default=False, repr=False)

    def __repr__(self) -> str:
        flags = "".join(f", {flag}=True" for flag in ("is_sequence", "is_optional") if getattr(self, flag))
        return f"Port(name={self.name!r}, shape={self.shape!r}, dtype={self.dtype!r}{flags})"


def describe_tensors(tensors: Sequence[_runtime.Port]) -> tuple[Port, ...]:
    return tuple(Port(tensor.name, tuple(tensor.shape), numpy_type(tensor.dtype)) for tensor in tensors)


def describe(tensors: Sequence[_runtime.Port]) -> tuple[Port, ...]:
    ports: list[Port] = []
    for tensor, port in zip(tensors, describe_tensors(tensors), strict=True):
        if tensor.is_shapes:
            shape = ("...",) if tensor.outline is None else tuple(tensor.outline)
            ports[-1] = replace(ports[-1], shape=shape, is_sequence=True)
        elif tensor.is_presence:
            ports[-1] = replace(ports[-1], is_optional=True)
        else:
            ports.append(port)
    return tuple(ports)


def to_tensors(ports: Sequence[Port], values: Sequence[object]) -> list[object]:
    """What native code takes for these values."""
    tensors: list[object] = []
    for port, value in zip(ports, values, strict=True):
        if port.is_sequence:
            tensors += _pack(port, [] if value is None else value)
        else:
            tensors.append(_placeholder(port, ports, values) if value is None else value)
        if port.is_optional:
            tensors.append(np.array(value is not None))
    return tensors


def from_tensors(ports: Sequence[Port], tensors: Sequence[Array]) -> list[Any]:
    values: list[Any] = []
    rest = iter(tensors)
    for port in ports:
        value = list(_unpack(next(rest), next(rest))) if port.is_sequence else next(rest)
        values.append(None if port.is_optional and not next(rest) else value)
    return values


def _pack(port: Port, value: object) -> tuple[Array, Array]:
    if not isinstance(value, list | tuple):
        raise Error(f"input {port.name!r} is a sequence, so it must be a list of arrays, not {type(value).__name__}")
    arrays = [as_array(port.name, element) for element in value]
    has_rank = port.shape != ("...",)
    rank = len(port.shape) if has_rank else max((array.ndim for array in arrays), default=0)
    shapes = np.full((len(arrays), rank), NO_AXIS, np.int64)
    for index, array in enumerate(arrays):
        if array.dtype not in (port.dtype, port.dtype.newbyteorder()) or array.ndim > rank:
            raise Error(
                f"tensor {index} of input {port.name!r} is {array.dtype}{list(array.shape)}, "
                f"but the model expects a sequence of {port.dtype}[{', '.join(map(str, port.shape))}]"
            )
        shapes[index, : array.ndim] = array.shape
    return np.concatenate([np.empty(0, port.dtype), *(array.ravel() for array in arrays)]), shapes


def _unpack(elements: Array, shapes: Array) -> Iterator[Array]:
    start = 0
    for row in shapes.tolist():
        shape = [extent for extent in row if extent != NO_AXIS]
        end = start + math.prod(shape)
        yield elements[start:end].reshape(shape)
        start = end


def _placeholder(absent: Port, ports: Sequence[Port], values: Sequence[object]) -> Array:
    """Its sizes must agree with those of the inputs that share its symbols."""
    sizes: dict[int | str, int] = {}
    for port, value in zip(ports, values, strict=True):
        if value is not None and not port.is_sequence:
            sizes.update(zip(port.shape, as_array(port.name, value).shape, strict=False))
    return np.zeros([sizes.get(size, 0) if isinstance(size, str) else size for size in absent.shape], absent.dtype)
