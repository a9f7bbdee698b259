"""Gradients of a graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kiln._error import Error
from kiln._graph import Graph, Shapes
from kiln._ports import Port

if TYPE_CHECKING:
    from kiln import _compiler


def checked_names(parameter: str, names: object) -> list[str]:
    listed: list[Any] = [names] if isinstance(names, str) else list(names) if hasattr(names, "__iter__") else [names]
    listed = [name.name if isinstance(name, Port) else name for name in listed]
    if not all(isinstance(name, str) for name in listed):
        raise Error(f"{parameter} must be a name or a list of names, not {names!r:.80}")
    return listed


def expect_graph(caller: str, graph: object) -> None:
    if not isinstance(graph, Graph):
        raise Error(f"{caller} takes what kiln.read or kiln.trace gives, not {type(graph).__name__}")


def grad(graph: Graph, of: str, wrt: str | Sequence[str | Port], *, recompute: bool = False) -> Graph:
    """A graph that gives the output `of`, and as "grad.NAME" its gradient for each input or weight in `wrt`.

    If `of` has several elements, the gradients are those of their sum. `recompute` keeps fewer values for the backward
    pass, and computes the others twice.
    """
    from kiln import _compiler

    expect_graph("kiln.grad", graph)
    if not isinstance(of, str):
        raise Error(f"of must be the name of an output, not {of!r:.80}")
    sources = checked_names("wrt", wrt)

    def read_with(shapes: Shapes, state: Sequence[str]) -> "_compiler.Graph":
        source = graph._read_again(shapes, state) if shapes or state else graph
        return _compiler.grad(source._pure, of, sources, bool(recompute))

    return Graph(read_with, {}, ())
