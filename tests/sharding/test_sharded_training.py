"""Sharded steps are those of one rank, and a checkpoint belongs to no number of ranks."""

import numpy as np
import pytest
import safetensors.numpy

import kiln
from bench.sharding.launch import on_ranks
from kiln import Spec, _spread
from tests.sharding.networks import FREE_LINK, assert_right, normal
from tests.training.networks import batch_of, make_trainer

STEPS = 20
SPARSE = [kiln.optim.SGD(0.1, momentum=0.9), kiln.optim.Adam(0.03), kiln.optim.LazyAdam(0.03), kiln.optim.FTRL(0.1)]


def train(start, end, load=None, save=None, **options):
    """With a dropout and a batch norm, on batches whose sizes do not divide."""
    trainer = make_trainer(**options)
    if load:
        trainer.load(load)
    losses = trainer.fit(batch_of(step, 16 + step % 3) for step in range(start, end))
    if save:
        trainer.save(save)
    return {"losses": np.float32(losses), **trainer.weights}


def train_sharded(*arguments):
    _spread.BLOCK_BYTES = 100
    return train(*arguments, shard={"x": (kiln.rank_count(), 1, 1, 1)}, link=FREE_LINK)


@pytest.mark.parametrize("ranks", [2, 3])
def test_twenty_steps_are_those_of_one_rank(ranks):
    expected = train(0, STEPS)
    for actual in on_ranks(ranks, train_sharded, 0, STEPS):
        assert_right(actual, expected)


def test_a_checkpoint_loads_on_another_number_of_ranks(tmp_path):
    first, second, third = (tmp_path / name for name in "abc")
    train(0, 3, save=first)
    on_ranks(3, train_sharded, 3, 6, first, second)
    on_ranks(2, train_sharded, 6, 9, second, third)
    assert_right(train(9, 12, third), {name: it[9:] if name == "losses" else it for name, it in train(0, 12).items()})


def table_trainer(optimizer, **options):
    graph = kiln.trace(lambda ids, table, w: table[ids].sum(1) @ w, Spec((96, 3), "int64"), normal(999, 8), normal(8))
    return kiln.Trainer(
        graph, lambda outputs, batch: ((outputs["output"] - batch["y"]) ** 2).mean(), optimizer, **options
    )


def table_batch(step):
    return {"ids": np.random.default_rng(step).integers(-999, 999, (96, 3)), "y": normal(96, seed=step)}


def train_tables(shard):
    results = []
    for optimizer in SPARSE:
        trainer = table_trainer(optimizer, **({"shard": shard, "link": ("1GB", 1e-9)} if shard else {}))
        losses = trainer.fit(map(table_batch, range(STEPS)))
        results.append(({"losses": np.float32(losses), **trainer.weights}, trainer.plan(table_batch(0))))
    return results


def test_a_table_and_its_optimizer_state_stay_with_the_owners_of_their_rows():
    expected = train_tables(None)
    for (actual, plan), (whole, _) in zip(
        on_ranks(3, train_tables, {"table": (3, 1), "ids": (3, 1)})[1], expected, strict=True
    ):
        assert_right(actual, whole)
        tables = [it["slices"] for it in plan["tensors"] if it["kind"] == "input" and it["name"].endswith("table")]
        assert len(tables) >= 2
        assert tables == [[3, 1]] * len(tables)
        assert [it["kind"] for it in plan["collectives"]].count("routing") == 2


def test_a_weight_with_no_gradient_stays_as_it_is():
    graph = kiln.trace(lambda x, w, unused: x @ w, Spec((4, 4)), normal(4), normal(6))
    trainer = kiln.Trainer(graph, lambda outputs, _: outputs["output"].sum(), kiln.optim.Adam(), shard="auto")
    trainer.step({"x": normal(4, 4)})
    np.testing.assert_array_equal(trainer.weights["unused"], normal(6))


def step_alone(folder):
    trainer = table_trainer(SPARSE[1], shard={"table": (3, 1)})
    trainer.save(folder / "start.safetensors")
    trainer.save_step(folder / "step.kiln", table_batch(0))
    step, tensors = kiln.load(folder / "step.kiln"), safetensors.numpy.load_file(folder / "start.safetensors")
    own = {name: tensor[step.parts.get(name, ...)].copy() for name, tensor in tensors.items()}
    assert own["table"].shape == (333, 8)
    assert [step.run(own | table_batch(i))["loss"] for i in range(3)] == trainer.fit(map(table_batch, range(3)))


def test_a_sharded_step_runs_in_the_runtime_alone(tmp_path):
    on_ranks(3, step_alone, tmp_path)
