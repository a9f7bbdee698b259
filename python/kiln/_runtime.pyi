"""Loading and running artifacts. This module links no compiler."""

import os
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

version: str

class Port:
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int | str]: ...
    @property
    def alias(self) -> int | None:
        """For an output, the index of the input that it overwrites."""
    @property
    def is_shapes(self) -> bool:
        """Whether it holds the shapes of a sequence, whose elements are in the port before."""
    @property
    def is_presence(self) -> bool:
        """Whether it says that the tensor or sequence before it has a value."""
    @property
    def outline(self) -> list[int | str] | None:
        """For shapes, what they all are, if they have one rank."""
    def refuse_type(self, found: str, /) -> NoReturn: ...

class Signature:
    @property
    def inputs(self) -> list[Port]: ...
    @property
    def outputs(self) -> list[Port]: ...
    @property
    def has_peers(self) -> bool:
        """Whether it is one of several shares, which run together."""
    @property
    def starts(self) -> dict[str, list[int]]:
        """Of the ports that are parts."""
    def without_state(self) -> Signature:
        """The ports that a caller gives and gets."""
    def without_companions(self) -> Signature:
        """Leaves out shapes and flags, for errors that speak of the inputs as Python has them."""
    def refuse_state(self, name: str, /) -> None:
        """Fails if that input is state."""
    def refuse_name(self, name: str, /) -> NoReturn: ...
    def refuse_count(self, count: int, /) -> NoReturn: ...
    def refuse_missing(self, index: int, /) -> NoReturn: ...

class Model:
    @property
    def signature(self) -> Signature: ...
    @property
    def size(self) -> int:
        """Of its file, in bytes."""
    def check_weights(self) -> None:
        """Reads them all, and fails if they are damaged. Loading checks all the rest."""
    def save(self, path: str | os.PathLike[str], /) -> None: ...

class Memory:
    """The bytes of an output, as a writable buffer."""

class Context:
    """Serves one thread at a time."""

    def __init__(self, model: Model, threads: int, /) -> None: ...
    def reset(self) -> None: ...
    @property
    def stream(self) -> int | None:
        """Its CUstream, if the model is on a CUDA device."""
    def run_on_device(self, values: list[Any], /) -> list[Any]:
        """Inputs may be DLPack capsules. An output offers DLPack, or is the index of the input that it overwrote."""
    def run(self, arrays: list[NDArray[Any]], /) -> list[tuple[list[int], Memory | int]]:
        """Takes dense arrays of the right types, one for each input.

        Gives each output's shape, and its bytes or the index of the input that it was written into.
        """

def load(path: str | os.PathLike[str], /) -> Model: ...
def load_descriptor(descriptor: int, /) -> Model:
    """Unlike `load`, it takes an artifact for another CPU, which only a `Context` refuses."""

def write_atomically(path: str | os.PathLike[str], pieces: Iterable[tuple[int, bytes | NDArray[Any]]], /) -> None:
    """Each piece has its offset."""

def load_plugin(path: str, /) -> None: ...
def thread_count(threads: int, /) -> int:
    """Checks a request for threads, where 0 asks for one for each available CPU."""

def bfloat16_bits(tensor: object, /) -> NDArray[np.uint16] | None:
    """A read-only view of a DLPack tensor, if it holds bfloat16 and is on the CPU. NumPy cannot import those."""

# src/runtime/ranks.h and link.h describe these.
def rank() -> int: ...
def rank_count() -> int: ...
def failed_rounds() -> int: ...
def report_failure(message: str, /) -> None: ...
def all_to_all(purpose: str, messages: list[bytes], /) -> list[bytes]: ...
def measure_link() -> tuple[float, float]: ...
