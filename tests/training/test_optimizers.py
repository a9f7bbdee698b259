"""Each optimizer against its definition, on dense gradients and on the rows of a table."""

import json

import numpy as np
import pytest
import safetensors.numpy

import kiln
from kiln import Spec, optim
from tests.training.differences import normal
from tests.training.networks import command


def lookups(table):
    return kiln.trace(lambda ids, table: table[ids], Spec(("n",), "int64"), table)


def step_from_ones(optimizer, folder):
    """Three rows, whose weights, slots and gradients are all one."""
    trainer = kiln.Trainer(lookups(np.ones((3, 9), np.float32)), lambda outputs, _: outputs["output"].sum(), optimizer)
    batch = {"ids": np.int64([2, 2, 1])}
    trainer.save_step(folder / "step.kiln", batch)
    trainer.save(folder / "start.safetensors")
    tensors = safetensors.numpy.load_file(folder / "start.safetensors")
    tensors |= {name: np.ones_like(x) for name, x in tensors.items() if x.ndim == 2} | batch
    step = kiln.load(folder / "step.kiln")
    return step.run({port.name: tensors[port.name] for port in step.inputs})["table"]


# Those of Adam and FTRL are the values of MindSpore's tests.
@pytest.mark.parametrize(
    ("optimizer", "rows"),
    [
        (optim.Adam(0.001), [0.999715, 0.999684, 0.999653]),
        (optim.LazyAdam(0.001), [1.0, 0.999684, 0.999653]),
        (optim.FTRL(0.001), [1.0, 0.291479, 0.551445]),
        (optim.SGD(0.1, 0.5), [0.95, 0.85, 0.75]),
        (optim.SGD(0.1), [1.0, 0.9, 0.8]),
    ],
    ids=str,
)
def test_known_values(optimizer, rows, tmp_path):
    np.testing.assert_allclose(step_from_ones(optimizer, tmp_path).T, [rows] * 9, rtol=0, atol=1e-6)


def by_definition(optimizer, w, a, b, g, t):
    """The next weight and slots."""
    lr = optimizer.lr
    if isinstance(optimizer, optim.FTRL):
        p, n = -optimizer.lr_power, a + g**2
        z = b + g - (n**p - a**p) * w / lr
        return (
            np.where(abs(z) > optimizer.l1, (np.sign(z) * optimizer.l1 - z) / (n**p / lr + 2 * optimizer.l2), 0),
            n,
            z,
        )
    decay = getattr(optimizer, "weight_decay", 0)
    w, g = (w * (1 - lr * decay), g) if isinstance(optimizer, optim.AdamW) else (w, g + decay * w)
    if isinstance(optimizer, optim.SGD):
        a = optimizer.momentum * a + g
        return w - lr * (g + optimizer.momentum * a if optimizer.nesterov else a), a, b
    first, second = optimizer.betas
    a, b = first * a + (1 - first) * g, second * b + (1 - second) * g**2
    return w - lr * a / (1 - first**t) / (np.sqrt(b / (1 - second**t)) + optimizer.eps), a, b


@pytest.mark.parametrize(
    "optimizer",
    [
        optim.SGD(0.1),
        optim.SGD(0.1, weight_decay=0.1),
        optim.SGD(0.1, 0.9, nesterov=True, weight_decay=0.1),
        optim.Adam(0.1),
        optim.Adam(0.1, (0.5, 0.8), 0.01, 0.2),
        optim.AdamW(0.1, weight_decay=0.3),
        optim.LazyAdam(0.1),
        optim.FTRL(0.1, l1=0.3, l2=0.2),
        optim.FTRL(0.1, lr_power=-0.3, initial_accumulator=1),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_sparse", [True, False])
def test_steps_follow_the_definition(optimizer, is_sparse):
    def model(ids, table):
        return (table[ids] * table[ids[:1]]).sum() + (0 if is_sparse else (table**2).sum() / 2)

    w = normal(9, 5)
    trainer = kiln.Trainer(kiln.trace(model, Spec(("n",), "int64"), w), lambda outputs, _: outputs["output"], optimizer)
    tensors = [w, np.full_like(w, getattr(optimizer, "initial_accumulator", 0)), np.zeros_like(w)]
    for t, ids in enumerate(map(np.int64, [[1, 4, 4, -1], [8, -1], [0], [3, 1, 2]]), 1):
        trainer.step({"ids": ids})
        w = tensors[0]
        g = np.zeros_like(w) if is_sparse else w.copy()
        np.add.at(g, ids, w[ids[0]])
        g[ids[0]] += w[ids].sum(0)
        is_lazy = is_sparse and isinstance(optimizer, optim.LazyAdam | optim.FTRL)
        changes = np.isin(np.arange(9), ids % 9)[:, None] | (not is_lazy)
        tensors = [
            np.where(changes, *pair) for pair in zip(by_definition(optimizer, *tensors, g, t), tensors, strict=True)
        ]
        np.testing.assert_allclose(trainer.weights["table"], tensors[0], rtol=1e-9, atol=1e-12)


def test_a_lazy_step_does_no_more_work_on_a_larger_table(tmp_path):
    def work(rows):
        graph = lookups(np.ones((rows, 16), np.float32))
        trainer = kiln.Trainer(graph, lambda outputs, _: outputs["output"].sum(), optim.LazyAdam())
        trainer.step({"ids": np.int64([1])})
        trainer.save_step(tmp_path / "step.kiln", {"ids": np.int64([1])})
        trainer.save(tmp_path / "state")
        np.savez(tmp_path / "inputs.npz", ids=np.int64([1, 5]), **safetensors.numpy.load_file(tmp_path / "state"))
        done = command("profile", tmp_path / "step.kiln", "--inputs", tmp_path / "inputs.npz", "--runs", 1, "--json")
        return [(kernel["operations"], kernel["bytes"]) for kernel in json.loads(done.stdout)["kernels"]]

    assert work(100) == work(1000) != []


def test_ftrl_refuses_a_rate_of_zero():
    trainer = kiln.Trainer(lookups(np.ones((3, 2))), lambda outputs, _: outputs["output"].sum(), optim.FTRL(0))
    with pytest.raises(kiln.Error, match="above 0"):
        trainer.step({"ids": np.int64([1])})
    assert (trainer.weights["table"] == 1).all()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: optim.SGD(-1), "lr must be a finite number, at least 0"),
        (lambda: optim.Adam("0.1"), "lr must be"),
        (lambda: optim.Adam(betas=(0.9, 1)), "beta2 must be"),
        (lambda: optim.Adam(betas=0.9), "two numbers"),
        (lambda: optim.FTRL(lr_power=0.5), "at most 0"),
        (lambda: optim.AdamW(eps=np.nan), "eps must be"),
    ],
)
def test_bad_settings_are_refused(make, words):
    with pytest.raises(kiln.Error, match=words):
        make()
