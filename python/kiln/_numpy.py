"""NumPy's own functions, when one of them is given a traced tensor."""

import inspect
from collections.abc import Callable
from typing import Any

from kiln import ops
from kiln._error import Error
from kiln._tracing import users_line

# What NumPy has under another name, or in its linalg module.
_OTHER_NAMES: dict[str, Callable[..., Any]] = {
    "add.accumulate": lambda x, axis=0: ops.cumsum(x, axis),
    "allclose": lambda *arguments, **options: ops.all(ops.isclose(*arguments, **options)),
    "amax": ops.max,
    "amin": ops.min,
    "around": ops.round,
    "copy": lambda x: x,
    "flatnonzero": lambda x: ops.nonzero(x.ravel())[0],
    "isin": lambda x, among: ops.any(ops.equal(ops.expand_dims(x, -1), ops.ravel(among)), -1),
    "ndim": lambda x: x.ndim,
    "shape": lambda x: x.shape,
    "size": lambda x: x.size,
    "where": lambda mask, *choices: ops.where(mask, *choices) if choices else ops.nonzero(mask),
    **{f"linalg.{name}": getattr(ops, name) for name in ("cholesky", "det", "inv", "norm", "solve")},
}
_OTHER_KEYWORDS = {"a_min": "min", "a_max": "max"}
# They choose how NumPy works, and not what it gives.
_HINTS = ("copy", "kind", "optimize", "stable")


def call_as_numpy(name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    function = _OTHER_NAMES.get(name) or (getattr(ops, name) if name in ops.__all__ else None)
    if function is None:
        raise Error(f"{users_line()}: NumPy's {name} cannot take a traced tensor; see what kiln.ops has")
    options = {_OTHER_KEYWORDS.get(key, key): value for key, value in options.items() if key not in _HINTS}
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError as error:
        raise Error(
            f"{users_line()}: NumPy's {name} cannot take a traced tensor with these arguments: {error}"
        ) from None
    return function(*arguments, **options)
