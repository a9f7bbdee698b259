"""What happens while a function is traced: Python's values go to the compiler's module, and tensors come back."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from kiln._arrays import as_array, dense, is_array
from kiln._error import Error
from kiln._trees import map_tree, sparse_parts

if TYPE_CHECKING:
    from kiln import _compiler

_scope: ContextVar["_compiler.Scope | None"] = ContextVar("scope", default=None)


class Traced:
    """What `kiln.Tensor` is without its operators."""

    __slots__ = ("_handle",)

    def __init__(self, handle: "_compiler.Handle") -> None:
        self._handle = handle


@contextlib.contextmanager
def entered(scope: "_compiler.Scope") -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def is_tracing() -> bool:
    return _scope.get() is not None


def current_scope(subject: str) -> "_compiler.Scope":
    scope = _scope.get()
    if scope is None:
        raise Error(f"{users_line()}: {subject} works only inside a function that kiln.trace or kiln.jit is tracing")
    return scope


def users_line() -> str:
    """It has no folder, since it goes into artifacts."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("kiln", "numpy", "scipy"):
        frame = frame.f_back
    return f"{PurePath(frame.f_code.co_filename).name}:{frame.f_lineno}"


def element_type(given: Any) -> np.dtype[Any]:
    import ml_dtypes  # noqa: F401 (teaches NumPy the names of its types)

    try:
        dtype: np.dtype[Any] = np.dtype(given)
        return dtype
    except TypeError:
        raise Error(f"{users_line()}: expected an element type such as 'float32', not {given!r}") from None


def snapshot(subject: str, value: object) -> "_compiler.Array":
    from kiln import _compiler

    array = dense(as_array(subject, value))
    return _compiler.Array(subject, str(array.dtype), array)


def lower(value: Any) -> Any:
    """`value`, made of nothing but what the compiler's module takes."""
    if isinstance(value, Traced):
        return value._handle
    value = sparse_parts(value) or value
    if isinstance(value, tuple | list | range):
        return getattr(value, "_make", tuple if isinstance(value, tuple) else list)(map(lower, value))
    if isinstance(value, slice):
        return slice(lower(value.start), lower(value.stop), lower(value.step))
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: lower(item) for key, item in value.items()}
    if isinstance(value, np.dtype | type):
        return str(np.dtype(value))
    if is_array(value):
        return snapshot(f"an array at {users_line()}", value)
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return lower(np.uint64(value)) if 0 < value < 2**64 else float(value)
    if value is None or value is Ellipsis or isinstance(value, int | float | str):
        return value
    if callable(value):
        return _callback(value)
    raise Error(f"{users_line()}: expected a tensor, an array or a number, not {value!r:.80}")


def lift(result: Any) -> Any:
    from kiln._tensor import Tensor

    return map_tree(lambda _, leaf: leaf if isinstance(leaf, int) else Tensor(leaf), result)


def _callback(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(scope: "_compiler.Scope", arguments: tuple[Any, ...]) -> Any:
        with entered(scope):
            return lower(function(*lift(arguments)))

    return call


def apply(operator: str, /, **arguments: Any) -> Any:
    """Adds a row of src/trace/library to the graph that is being traced."""
    if isinstance(arguments.get("dtype"), str):
        arguments["dtype"] = element_type(arguments["dtype"])
    lowered = {name: lower(value) for name, value in arguments.items()}
    return lift(current_scope(operator.lstrip("_")).apply(operator, users_line(), lowered))
