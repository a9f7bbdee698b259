"""The verdict on one graph, and the shrinking of one that fails."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from tests.random_onnx.conditioning import differences, ill_conditioned
from tests.random_onnx.engines import guarded, interpreter, onnx_reference, onnx_runtime
from tests.random_onnx.graph import CALLS, fixed
from tests.support.worker import EngineError


@dataclass(frozen=True)
class Verdict:
    kind: str
    passed: bool = True
    details: str = ""


AGREED = Verdict("all agree")
ILL_CONDITIONED = Verdict("differ only in outputs that are ill-conditioned")
OVERRULED = Verdict("ONNX Runtime differs, and onnx.reference agrees with Kiln")
REPLACED = Verdict("ONNX Runtime fails, and onnx.reference agrees with Kiln")
UNCONFIRMED = Verdict("only the interpreter confirms, since both other oracles fail")


def mismatch(kind, graph, wrong, actual, expected):
    call, name = min(wrong)
    a, b = (results[call][graph.outputs.index(name)] for results in (actual, expected))
    return Verdict(kind, False, f"in call {call}, {name} is\n{a!r}\nand not\n{b!r}")


def check(worker, graph, engines=(guarded,)):
    """Each of `engines` must match the interpreter, and that must match ONNX Runtime or else onnx.reference."""
    run = functools.partial(worker.run, model=graph.model().SerializeToString(), feeds=graph.feeds())
    try:
        expected = run(interpreter)
        excused = functools.cache(lambda: ill_conditioned(worker, graph, expected))
        verdict = AGREED
        for engine in engines:
            actual = run(engine)
            if wrong := differences(graph, actual, expected):
                if wrong - excused():
                    return mismatch(f"{engine.__name__} differs", graph, wrong - excused(), actual, expected)
                verdict = ILL_CONDITIONED
    except EngineError as error:
        return Verdict(error.kind, False, str(error))
    confirmation = confirm(run, graph, expected, excused)
    return verdict if confirmation == AGREED else confirmation


def confirm(run, graph, interpreted, excused):
    """onnx.reference, which is slow, stands for the specification where ONNX Runtime does not agree."""
    objection = None
    for oracle in (onnx_runtime, onnx_reference):
        try:
            theirs = run(oracle)
        except EngineError:
            continue
        wrong = differences(graph, interpreted, theirs)
        if not wrong or wrong <= excused():
            if oracle is onnx_reference:
                return OVERRULED if objection else REPLACED
            return ILL_CONDITIONED if wrong else AGREED
        kind = f"interpreter differs from {oracle.__name__}"
        objection = objection or mismatch(kind, graph, wrong - excused(), interpreted, theirs)
    return objection or UNCONFIRMED


def with_one_call(graph, call):
    """Without symbols."""
    values = {
        name: replace(value, shape=tuple(fixed(extent[call]) for extent in value.shape))
        for name, value in graph.values.items()
    }
    return replace(graph, values=values, inputs={name: [it[call]] * len(CALLS) for name, it in graph.inputs.items()})


def smaller_graphs(worker, graph):
    computed = [name for node in graph.nodes for name in node.output]
    for name in computed:
        if [name] != graph.outputs:
            yield replace(graph, outputs=[name]).pruned()
    for name in graph.outputs[: len(graph.outputs) if len(graph.outputs) > 2 else 0]:
        yield replace(graph, outputs=[it for it in graph.outputs if it != name]).pruned()
    for node in reversed(graph.nodes):
        if set(node.output).isdisjoint(graph.outputs) and (inputs := results_of(worker, graph, node)):
            yield replace(graph, inputs=graph.inputs | inputs).pruned()
    if any(not np.array_equal(*arrays, equal_nan=True) for arrays in graph.inputs.values()):
        yield from (with_one_call(graph, call) for call in CALLS)


def results_of(worker, graph, node):
    """What `node` computes, as inputs that can stand for it."""
    part = replace(graph, outputs=list(node.output)).pruned()
    try:
        calls = worker.run(interpreter, part.model().SerializeToString(), part.feeds())
    except EngineError:
        return None
    return {name: [outputs[index] for outputs in calls] for index, name in enumerate(node.output)}


def shrink(worker, graph, verdict, engines):
    """A graph that fails in the same way, and from which no one node or output can be cut; and its verdict."""
    for smaller in smaller_graphs(worker, graph):
        found = check(worker, smaller, engines)
        if found.kind == verdict.kind:
            return shrink(worker, smaller, found, engines)
    return graph, verdict
