"""Random ONNX graphs, with random slices for their inputs, outputs and nodes."""

import random
import re

import kiln
from tests.random_onnx.conditioning import differences, ill_conditioned
from tests.random_onnx.engines import interpreter, run_kiln
from tests.random_onnx.graph import is_fixed
from tests.random_onnx.operators import random_graph
from tests.sharding.networks import FREE_LINK


class InProcess:
    def run(self, engine, *arguments, **keywords):
        return engine(*arguments, **keywords)


def random_slices(shape, ranks, choices):
    slices = [1] * len(shape)
    for axis in choices.choices(range(len(shape)), k=4) if shape else ():
        counts = [it for it in range(2, ranks + 1) if ranks % it == 0]
        counts = [it for it in counts if not is_fixed(shape[axis]) or shape[axis][0] % (slices[axis] * it) == 0]
        if counts and shape[axis][0] > 0:
            slices[axis] *= (count := choices.choice(counts))
            ranks //= count
    return slices


def random_annotations(graph, model, ranks, choices):
    """Those that are refused, such as two for one tensor, are left out."""
    values = {name: name for name in [*graph.inputs, *graph.outputs]}
    values |= {node.name: node.output[0] for node in graph.nodes if len(node.output) == 1}
    annotations = {}
    for name in choices.sample(sorted(values), min(len(values), 6)):
        more = annotations | {name: random_slices(graph.values[values[name]].shape, ranks, choices)}
        try:
            kiln.plan(model, ranks, "x86-64-v3", shard=more)
            annotations = more
        except kiln.Error as error:
            assert re.search("same tensor|of that name|axes of|does not divide the size", str(error)), error
    return annotations


def wrong_seeds(seeds):
    wrong, split = [], 0
    for seed in seeds:
        graph, choices = random_graph(seed), random.Random(seed)
        model, feeds = graph.model().SerializeToString(), graph.feeds()
        shard = random_annotations(graph, model, kiln.rank_count(), choices)
        split += any(max(slices, default=1) > 1 for slices in shard.values())
        actual = run_kiln(model, feeds, shard=shard, link=FREE_LINK, guard_pages=seed % 2 == 0)
        expected = interpreter(model, feeds)
        if (found := differences(graph, actual, expected)) and found - ill_conditioned(InProcess(), graph, expected):
            wrong.append(seed)
    assert split >= len(seeds) / 2
    return wrong
