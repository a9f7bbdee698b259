"""The backend of `torch.compile(model, backend="kiln")`, which PyTorch finds through an entry point.

AOTAutograd hands over pure graphs, and itself sees to gradients and to writes to inputs. Kiln runs the forward graphs;
PyTorch runs the backward ones.
"""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.fx import Graph, GraphModule, Node

from kiln._dynamo_function import Function
from kiln._error import Error


def backend(module: GraphModule, examples: Sequence[Any], **settings: Any) -> Any:
    if settings:
        raise Error(f'the backend "kiln" has no settings: call torch.compile without {" and ".join(settings)}')
    return aot_autograd(fw_compiler=_compile_forward, bw_compiler=lambda graph, _: make_boxed_func(graph))(
        module, examples
    )


def _compile_forward(module: GraphModule, _: Sequence[Any]) -> Any:
    """Outputs that are views have to share their bases' memory, so PyTorch makes them, from what Kiln computes."""
    inputs = list(module.graph.find_nodes(op="placeholder"))
    views, bases = _trailing_views(module.graph)
    finish = _subgraph(module, [*inputs, *bases], views, module.graph.output_node().args[0])
    if not bases:
        return make_boxed_func(finish)
    others = [node for node in module.graph.nodes if node.op not in ("placeholder", "output")]
    function = Function(_subgraph(module, inputs, others, bases), _weight_positions())
    conversions = [_conversion(node.meta["val"]) for node in bases]

    def run(*arguments: Any) -> Any:
        results = zip(conversions, function(arguments), strict=True)
        return finish(*arguments, *(convert(result) for convert, result in results))

    return make_boxed_func(run)


def _weight_positions() -> set[int]:
    facts = torch._guards.TracingContext.get().fw_metadata
    return set(facts.static_input_indices) - set(facts.mutated_inp_runtime_indices)


def _is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.args[0])
    return node.op == "get_attr" or (isinstance(node.target, torch._ops.OpOverload) and node.target.is_view)


def _trailing_views(graph: Graph) -> tuple[set[Node], list[Node]]:
    """The views that lead to the outputs, and the computed values that those and the outputs need."""
    needed = set(graph.output_node().all_input_nodes)
    for node in reversed(graph.nodes):
        if node in needed and _is_view(node):
            needed.update(node.all_input_nodes)
    views = set(filter(_is_view, needed))
    return views, [node for node in graph.nodes if node in needed and node not in views and node.op != "placeholder"]


def _subgraph(module: GraphModule, inputs: Sequence[Node], nodes: Collection[Node], outputs: Any) -> GraphModule:
    graph = Graph()
    copies = {node: graph.placeholder(node.name) for node in inputs}
    for node, placeholder in copies.items():
        placeholder.meta["val"] = node.meta.get("val")
    for node in filter(set(nodes).__contains__, module.graph.nodes):
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(torch.fx.map_arg(tuple(outputs), copies.__getitem__))
    return GraphModule(module, graph)


def _conversion(traced: Any) -> Callable[[torch.Tensor], Any]:
    """From a result of Kiln's to a number, or to a tensor that lies in memory as the traced one does."""
    if not isinstance(traced, torch.Tensor):
        return lambda result: result.item()
    strides = [stride if isinstance(stride, int) else stride.node.hint for stride in traced.stride()]
    if None in strides:
        return lambda result: result
    order = sorted(range(len(strides)), key=lambda axis: -strides[axis])

    def laid_out(result: torch.Tensor) -> torch.Tensor:
        if result.permute(order).is_contiguous():
            return result
        return torch.empty_permuted(result.shape, order, dtype=result.dtype).copy_(result)

    return laid_out
