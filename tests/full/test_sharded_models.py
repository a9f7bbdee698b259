"""Whole models on real ranks give the answers of one."""

import functools

import numpy as np
import pytest

import kiln
from bench import suite
from bench.accuracy import error
from bench.inputs import sample_inputs
from bench.sharding.launch import TCP_ALONE, on_ranks
from tests.sharding.random_shardings import wrong_seeds
from tests.sharding.test_sharded_training import STEPS, train, train_sharded

on_each_job = pytest.mark.parametrize(
    ("ranks", "options"), [(2, ()), (3, ()), (4, ()), (8, ()), (3, TCP_ALONE)], ids=["2", "3", "4", "8", "3-tcp"]
)
# The link is given, since on a busy machine a measured one may be too slow to use.
LINK = ("8GB", 2e-6)


def run(name, is_symbolic, options):
    source = suite.find(name)
    inputs = sample_inputs(source)
    if is_symbolic:
        inputs = {name: np.concatenate([x, x[..., ::-1], x, x, x]) for name, x in inputs.items()}
    graph = (
        kiln.read(source.symbolic_path)
        if is_symbolic
        else kiln.read(source.path, {it: x.shape for it, x in inputs.items()})
    )
    collectives = kiln.plan(graph, target="x86-64-v3", **options)["collectives"] if options else []
    return kiln.compile(graph, threads=1, **options).run(inputs), len(collectives)


@functools.cache
def expected(name, is_symbolic):
    return run(name, is_symbolic, {})[0]


@on_each_job
@pytest.mark.parametrize(
    ("name", "is_symbolic"), [("resnet18", False), ("minilm", False), ("minilm", True), ("gpt2_step", False)]
)
def test_a_model_gives_the_answer_of_one_rank(name, is_symbolic, ranks, options):
    for outputs, collectives in on_ranks(
        ranks, run, name, is_symbolic, {"shard": "auto", "link": LINK}, options=options
    ):
        assert collectives > 0
        assert error(outputs, expected(name, is_symbolic)) <= 1


@on_each_job
def test_random_graphs_under_random_shardings(ranks, options):
    assert (
        on_ranks(ranks, wrong_seeds, range(1000 * ranks, 1000 * ranks + 300 // ranks), options=options) == [[]] * ranks
    )


@on_each_job
def test_twenty_steps_are_those_of_one_rank(ranks, options):
    for actual in on_ranks(ranks, train_sharded, 0, STEPS, options=options):
        assert error(actual, train(0, STEPS)) <= 1
