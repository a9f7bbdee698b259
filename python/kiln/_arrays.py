"""From what a caller passes to arrays that native code can read."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kiln import _runtime
from kiln._error import Error

Array: TypeAlias = NDArray[Any]

DLPACK_CUDA = 2


def numpy_type(name: str) -> np.dtype[Any]:
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes  # few models need it

    scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar)


def as_array(name: str, value: Any) -> Array:
    """A view of `value` if it is a NumPy array or offers DLPack, and otherwise what NumPy makes of it."""
    if type(value).__name__ == "MaskedArray":
        raise Error(f"input {name!r} is a masked array, whose mask would be lost")
    try:
        if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
            return np.asarray(value)
        return _from_dlpack(value.detach() if getattr(value, "requires_grad", False) else value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"input {name!r} cannot be read as an array in the CPU's memory: {error}") from error


def _from_dlpack(tensor: Any) -> Array:
    try:
        return np.from_dlpack(tensor)
    except (BufferError, RuntimeError):
        bits = _runtime.bfloat16_bits(tensor)
        if bits is None:
            raise
        return bits.view(numpy_type("bfloat16"))


def is_on_cuda(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == DLPACK_CUDA


def capsule_of(name: str, tensor: Any, stream: int | None) -> object:
    try:
        return (tensor.detach() if getattr(tensor, "requires_grad", False) else tensor).__dlpack__(stream=stream)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"input {name!r} cannot be read on the device: {error}") from error


def dense(array: Array) -> Array:
    """`array` itself if it is row-major, aligned and in the machine's byte order, and otherwise a copy that is."""
    flags = array.flags
    if flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic) or (hasattr(value, "__dlpack__") and not isinstance(value, type))
