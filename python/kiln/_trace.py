"""Making a graph of a Python function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from kiln._arrays import is_array
from kiln._error import Error
from kiln._graph import Graph, Shapes, checked_shape, graph_of
from kiln._tracing import element_type, entered, lift, lower, snapshot
from kiln._trees import Leaf, map_tree

if TYPE_CHECKING:
    from kiln import _compiler


@dataclass(frozen=True, init=False)
class Spec(Leaf):
    """The shape and type of an input. A string in the shape is a symbol: a size that each run decides."""

    shape: tuple[int | str, ...]
    dtype: np.dtype[Any]

    def __init__(self, shape: Sequence[int | str], dtype: DTypeLike = "float32") -> None:
        object.__setattr__(self, "shape", tuple(checked_shape("a Spec", shape)))
        object.__setattr__(self, "dtype", element_type(dtype))


def map_arguments(
    leaf: Callable[[str, Any], Any], function: Callable[..., Any], positional: Sequence[Any], named: Mapping[str, Any]
) -> inspect.BoundArguments:
    """Replaces the leaves of a call's arguments, in the order of the parameters and named after them."""
    try:
        bound = inspect.signature(function).bind(*positional, **named)
    except (TypeError, ValueError) as error:
        raise Error(
            f"cannot trace {getattr(function, '__name__', function)!r:.80} with these arguments: {error}"
        ) from None
    for name, value in bound.arguments.items():
        is_keywords = bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        bound.arguments[name] = map_tree(leaf, value, "" if is_keywords else name)
    return bound


def _add_once(named: dict[str, Any], name: str, value: Any) -> None:
    if name in named:
        raise Error(f"two tensors have the name {name!r}")
    named[name] = value


def trace_call(
    function: Callable[..., Any], positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple["_compiler.Graph", Any]:
    """The graph, and what the function returned with the name of an output for each leaf."""
    from kiln import _compiler

    scope = _compiler.Scope()
    tensors: dict[str, Any] = {}
    outputs: dict[str, Any] = {}

    def stand_in(name: str, value: Any) -> Any:
        if isinstance(value, Spec):
            _add_once(tensors, name, scope.add_input(name, value.dtype.name, list(value.shape)))
        elif is_array(value) and not isinstance(value, np.generic):
            _add_once(tensors, name, scope.add_weight(name, snapshot(name, value)))
        else:
            return value
        return lift(tensors[name])

    def add_output(name: str, value: Any) -> str:
        _add_once(outputs, name, lower(value))
        return name

    bound = map_arguments(stand_in, function, positional, named)
    with entered(scope):
        result = function(*bound.args, **bound.kwargs)
    has_names = isinstance(result, dict) or hasattr(result, "_fields") or is_dataclass(result)
    structure = map_tree(add_output, result, "" if has_names else "output")
    if not outputs:
        raise Error(f"a traced function must return a tensor, or a tuple, list or dict of them, not {result!r}")
    return scope.finish(outputs), structure


def _with_shapes(graph: Graph, shapes: Shapes) -> "_compiler.Graph":
    """Calls the graph, and not the function again: what that one closed over may have changed since."""
    ports = {port.name: port for port in graph.inputs}
    if unknown := shapes.keys() - ports.keys():
        raise Error(f"there is no input named {min(unknown)!r}; the graph has {', '.join(map(repr, ports))}")
    specs = {name: Spec(shapes.get(name, port.shape), port.dtype) for name, port in ports.items()}
    return trace_call(lambda **inputs: graph._call(inputs), (), specs)[0]


def trace(function: Callable[..., Any], /, *arguments: Any, **named_arguments: Any) -> Graph:
    """Calls `function` once, with tensors that record what `kiln.ops` and Python's operators do with them.

    A `Spec` becomes an input, and an array a weight, each named after its parameter. They may be in tuples, lists and
    dicts. Anything else is passed as it is. The outputs are what the function returns; a dict names them.
    """
    native, _ = trace_call(function, arguments, named_arguments)
    original = graph_of(native)
    return Graph(lambda shapes, state: _with_shapes(original, shapes) if shapes else native, {}, ())
