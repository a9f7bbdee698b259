"""Functions that are compiled as they are called."""

import functools
from collections.abc import Callable, Hashable
from types import EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any, overload

import numpy as np

from kiln import ops
from kiln._arrays import Array, as_array, is_array
from kiln._compiling import compile
from kiln._error import Error
from kiln._graph import Graph, graph_of
from kiln._model import Model, thread_count
from kiln._trace import Spec, map_arguments, trace_call
from kiln._tracing import is_tracing
from kiln._trees import fields_of, map_tree, sparse_parts

# Each holds its own code and a copy of the arrays that the function closes over.
VARIANT_LIMIT = 64
_UNCHANGING = (type, FunctionType, ModuleType, NoneType, EllipsisType, Graph, np.ufunc)


def _key_of(tree: Any, arrays: list[Array], name: str) -> Hashable:
    """Also collects the arrays, in the order of `map_tree`."""
    if isinstance(tree, tuple | list):
        return type(tree), *[_key_of(item, arrays, name) for item in tree]
    if is_array(tree):
        arrays.append(array := as_array(name, tree))
        return Spec, array.shape, array.dtype
    if (fields := tree if isinstance(tree, dict) else sparse_parts(tree) or fields_of(tree)) is not None:
        return type(tree), *[(key, _key_of(item, arrays, key)) for key, item in fields.items()]
    kind: Any = type(tree)
    is_known_by_identity = kind.__hash__ in (None, object.__hash__) and not isinstance(tree, _UNCHANGING)
    if is_known_by_identity or isinstance(tree, Spec):
        raise Error(
            f"kiln.jit cannot tell when a {type(tree).__name__} has changed: pass arrays, numbers and strings, "
            "or tuples, lists, dicts and dataclasses of them"
        )
    # 1 equals 1.0, and 0.0 equals -0.0, but they give different code.
    return kind, tree.hex() if isinstance(tree, float) else tree


class _Variant:
    def __init__(self, function: Callable[..., Any], arguments: Any, target: str, threads: int | None) -> None:
        places: dict[int, int] = {}

        def describe(name: str, leaf: Any) -> Any:
            if not is_array(leaf):
                return leaf
            array = as_array(name, leaf)
            spec = Spec(array.shape, array.dtype.newbyteorder("="))
            places[id(spec)] = len(places)
            return spec

        positional, named = map_tree(describe, arguments)
        # The graph has its inputs in the order of the parameters, which need not be that of the call.
        leaves: list[Any] = []
        map_arguments(lambda _, leaf: leaves.append(leaf), function, positional, named)
        self._order = [places[id(leaf)] for leaf in leaves if isinstance(leaf, Spec)]
        native, self._structure = trace_call(function, positional, named)
        self._model: Model = compile(graph_of(native), target, threads=threads)

    def run(self, arrays: list[Array]) -> Any:
        results = self._model(*[arrays[place] for place in self._order])
        if isinstance(self._structure, str):
            return results
        rest = iter(results if isinstance(results, tuple) else [results])
        return map_tree(lambda _, __: next(rest), self._structure)


@overload
def jit(function: Callable[..., Any], /, *, target: str = ..., threads: int | None = ...) -> Callable[..., Any]: ...
@overload
def jit(*, target: str = ..., threads: int | None = ...) -> Callable[[Callable[..., Any]], Callable[..., Any]]: ...
def jit(function: Callable[..., Any] | None = None, /, *, target: str = "host", threads: int | None = None) -> Any:
    """A decorator. The function is traced and compiled on its first call, and again for other shapes and types.

    NumPy and DLPack arrays are inputs, also in tuples, lists, dicts and dataclasses. Python's numbers and strings are
    compiled in. The results are NumPy arrays. `target` and `threads` are as for `compile`.
    """
    thread_count(threads)
    if function is None:
        return functools.partial(jit, target=target, threads=threads)
    if not callable(function):
        raise Error(f"kiln.jit takes a function, not {type(function).__name__}")
    variants: dict[Hashable, _Variant] = {}  # the oldest comes first

    @functools.wraps(function)
    def compiled(*positional: Any, **named: Any) -> Any:
        if is_tracing():
            positional, named = map_tree(lambda _, x: ops.asarray(x) if is_array(x) else x, (positional, named))
            return function(*positional, **named)
        arrays: list[Array] = []
        key = _key_of(positional, arrays, "an argument"), _key_of(named, arrays, "")
        variant = variants.get(key)
        if variant is None:
            variant = variants[key] = _Variant(function, (positional, named), target, threads)
            for old in list(variants)[:-VARIANT_LIMIT]:
                variants.pop(old, None)
        return variant.run(arrays)

    return compiled
