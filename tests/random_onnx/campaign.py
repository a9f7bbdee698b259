"""Checks a range of seeds, and reports what fails."""

import collections
import contextlib

import onnx
from onnx import numpy_helper

from tests.random_onnx.check import AGREED, check, shrink
from tests.random_onnx.engines import guarded, unguarded
from tests.random_onnx.operators import random_graph
from tests.support.worker import Worker

# Compiling is most of the cost, so only one graph in this many is compiled a second time.
UNGUARDED_EVERY = 10
REPORT_EVERY = 250


def engines_for(seed):
    return [guarded] if seed % UNGUARDED_EVERY else [guarded, unguarded]


def save(graph, folder):
    """In the layout that `kiln verify` reads."""
    for call, feed in enumerate(graph.feeds()):
        data = folder / f"test_data_set_{call}"
        data.mkdir(parents=True, exist_ok=True)
        for index, (name, array) in enumerate(feed.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), data / f"input_{index}.pb")
    onnx.save(graph.model(), folder / "model.onnx")


def run_seeds(seeds, keep=None, engines_for=engines_for):
    """Gives the number of graphs that got each verdict."""
    counts = collections.Counter()
    with contextlib.closing(Worker()) as worker:
        for seed in seeds:
            graph, engines = random_graph(seed), engines_for(seed)
            verdict = check(worker, graph, engines)
            if not verdict.passed:
                graph, verdict = shrink(worker, graph, verdict, engines)
                print(f"seed {seed}: {verdict.kind}: {verdict.details}\n{onnx.printer.to_text(graph.model().graph)}")
                if keep:
                    save(graph, keep / str(seed))
            elif verdict != AGREED:
                print(f"seed {seed}: {verdict.kind}")
            counts[verdict] += 1
            if counts.total() % REPORT_EVERY == 0 or seed == seeds[-1]:
                failures = sum(count for it, count in counts.items() if not it.passed)
                passes = [f"{count} {it.kind}" for it, count in counts.most_common() if it.passed]
                print(f"seeds {seeds[0]} to {seed}:", "; ".join([f"{failures} fail", *passes]), flush=True)
    return counts
