"""Outputs that overwrite inputs: a loop's carried values, and the tensors of a step."""

import json
import random

import numpy as np
import pytest
import safetensors.numpy

import kiln
from bench.accuracy import tensor_error
from kiln import Spec, ops
from tests.training.differences import normal
from tests.training.networks import command

FUNCTIONS = [
    lambda a, b: a.T,
    lambda a, b: a[::-1],
    lambda a, b: ops.softmax(a, 1),
    lambda a, b: a - a.mean(0),
    lambda a, b: a * 0.5 + a[0] * 0.5,
    lambda a, b: ops.pad(a[:-1], ((1, 0), (0, 0))),
    lambda a, b: a * ops.tanh(b),
    lambda a, b: a @ b / len(a),
    lambda a, b: a * 0.5 + b.T @ b / len(a),
    lambda a, b: ops.concatenate([a[:1], b[1:]]),
]


@pytest.mark.parametrize("seed", range(40))
def test_carried_values_that_are_swapped_and_made_from_each_other(seed):
    draw = random.Random(seed)
    size, count = draw.choice([3, 17, 67]), draw.choice([2, 3, 4])
    program = [(draw.choice(FUNCTIONS), draw.randrange(count + i), draw.randrange(count + i)) for i in range(5)]
    kept = [draw.randrange(count + len(program)) for _ in range(count)]

    def body(carried, _):
        values = list(carried)
        for function, a, b in program:
            values.append(function(values[a], values[b]))
        return tuple(values[i] for i in kept), None

    inputs = [np.float32(normal(size, size, seed=i)) for i in range(count)]
    graph = kiln.trace(lambda *x: ops.scan(body, x, length=3)[0], *[Spec((size, size))] * count)
    for pair in zip(kiln.compile(graph)(*inputs), kiln.compile(graph, "reference")(*inputs), strict=True):
        assert tensor_error(*pair) <= 1


def test_a_step_copies_no_weight_and_no_slot(tmp_path):
    weights = [np.float32(normal(40, 40, seed=i)) for i in range(3)]
    graph = kiln.trace(lambda x, w: ops.tanh(ops.tanh(x @ w[0]) @ w[1]) @ w[2], Spec((2, 40)), weights)
    trainer = kiln.Trainer(graph, lambda outputs, _: (outputs["output"] ** 2).sum(), kiln.optim.Adam())
    batch = {"x": np.ones((2, 40), np.float32)}
    trainer.save_step(tmp_path / "step.kiln", batch)
    trainer.save(tmp_path / "state")
    np.savez(tmp_path / "inputs.npz", **batch, **safetensors.numpy.load_file(tmp_path / "state"))
    done = command("profile", tmp_path / "step.kiln", "--inputs", tmp_path / "inputs.npz", "--runs", 1, "--json")
    large = [kernel for kernel in json.loads(done.stdout)["kernels"] if kernel["bytes"] >= 2 * weights[0].nbytes]
    assert large
    assert all(kernel["operations"] > 0 for kernel in large)
