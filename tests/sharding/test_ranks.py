"""Real ranks give the answers of one."""

import random

import numpy as np
import onnx.parser
import pytest

import kiln
from bench.sharding.launch import TCP_ALONE, on_ranks
from kiln import Spec
from tests.sharding import networks
from tests.sharding.networks import FREE_LINK, assert_right, normal
from tests.sharding.random_shardings import wrong_seeds
from tests.support import decoders


def run_networks():
    n = kiln.rank_count()
    cases = [
        (networks.mlp, "auto"),
        (networks.mlp, {"first": (1, n), "second": (n, 1)}),
        (networks.mlp, {"x": (n, 1), "y": (1, n)}),
        (networks.images, {"x": (1, 1, n, 1), "y": (1, 1, n, 1)}),
        (networks.classes, {"w": (1, n), "y": (1, n)}),
        (networks.tables, {"table": (n, 1), "ids": (n,), "y": (n, 1)}),
    ]
    for network, shard in cases:
        graph, inputs = network()
        model = kiln.compile(graph, shard=shard, link=FREE_LINK, guard_pages=True)
        assert_right(model.run(inputs), kiln.compile(graph, "reference").run(inputs))
    return kiln.rank(), n


@pytest.mark.parametrize(
    ("ranks", "options"), [(2, ()), (3, ()), (4, TCP_ALONE), (8, ())], ids=["2", "3", "4-tcp", "8"]
)
def test_each_kind_of_rule_gives_the_answer_of_one_rank(ranks, options):
    assert on_ranks(ranks, run_networks, options=options) == [(rank, ranks) for rank in range(ranks)]


@pytest.mark.parametrize(("ranks", "seeds"), [(2, range(12)), (3, range(12, 20)), (4, range(20, 26))])
def test_random_graphs_under_random_shardings_give_the_answers_of_one_rank(ranks, seeds):
    assert on_ranks(ranks, wrong_seeds, seeds) == [[]] * ranks


def redistribute():
    x, layouts = normal(12, 4, 8), [(1, 1, 1), (4, 1, 1), (1, 4, 1), (2, 1, 2), (1, 2, 2), (2, 1, 1), (1, 1, 2)]
    graph = kiln.trace(lambda x: {"y": x + 1}, Spec(x.shape))
    for before, after in random.Random(0).sample([(a, b) for a in layouts for b in layouts], 20):
        model = kiln.compile(graph, shard={"x": before, "y": after}, parts=["x", "y"])
        assert (model.inputs[0].shape, model.outputs[0].shape) == tuple(
            tuple(np.floor_divide(x.shape, it)) for it in (before, after)
        )
        np.testing.assert_array_equal(model(x[model.parts["x"]]), (x + 1)[model.parts["y"]])


def test_parts_go_from_any_layout_to_any_other():
    on_ranks(4, redistribute)


def run_open_batch():
    w = normal(16, 16)
    graph = kiln.trace(lambda x, w: {"y": kiln.ops.tanh(x @ w), "sum": (x @ w).sum(0)}, Spec(("batch", 16)), w)
    model = kiln.compile(graph, shard={"x": (3, 1)}, expect={"batch": 1000})
    for batch in (0, 1, 2, 3, 100):
        x = normal(batch, 16)
        assert_right(model.run({"x": x}), {"y": np.tanh(x @ w), "sum": (x @ w).sum(0)})


def test_a_symbolic_axis_is_split_whatever_its_size():
    on_ranks(3, run_open_batch)


def decode(path):
    shard = {"past_key": (1, 2, 1, 1), "past_value": (1, 2, 1, 1)}
    sharded, whole = (kiln.compile(path, state=decoders.STATE, shard=it) for it in (shard, None))
    for _ in range(2):
        for inputs in decoders.steps([3, 1, 1, 40]):
            assert_right(sharded.run(inputs), whole.run(inputs))
        sharded.reset()
        whole.reset()


def test_each_rank_keeps_its_own_heads_of_a_cache(tmp_path):
    on_ranks(2, decode, decoders.write(tmp_path))


def keep_fixed_state():
    def function(i, h, table):
        return {"y": h * 2, "next": h + table[i]}

    graph, shard = kiln.trace(function, Spec((4,), "int64"), Spec((4,)), normal(9)), {"h": (2,), "i": (2,)}
    sharded, whole = (kiln.compile(graph, state={"next": "h"}, shard=it) for it in (shard, None))
    for _ in range(3):
        np.testing.assert_array_equal(sharded(np.arange(4)), whole(np.arange(4)))
        with pytest.raises(kiln.Error, match="index"):
            sharded(np.int64([0, 1, 2, 9]))
    if kiln.rank() == 0:
        sharded.reset()
    with pytest.raises(kiln.Error, match="only one of them was reset"):
        sharded(np.arange(4))


def test_fixed_state_moves_on_only_if_every_rank_succeeds():
    on_ranks(2, keep_fixed_state)


def run_unusual_types():
    def model_of(text, **weights):
        model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]> ' + text)
        model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
        return model.SerializeToString()

    sequence = model_of("g (float[6, 6] x, int64 i) => (float[] y) { s = SplitToSequence(x) y = SequenceAt(s, i) }")
    codes = model_of("g (int8[6, 6] x) => (int32[] y) { y = MatMulInteger(x, w) }", w=np.int8(normal(6, 6) * 40))
    zeros = model_of("g (int64[2] i) => (float16[] y) { z = Gather(t, i) y = Reciprocal(z) }", t=-np.zeros(6, "f2"))
    for model, shard, inputs in [
        (sequence, {"x": (3, 1)}, [normal(6, 6), np.array(4)]),
        (codes, {"w": (3, 1)}, [np.int8(normal(6, 6, seed=1) * 40)]),
        (zeros, {"t": (3,)}, [np.int64([0, 5])]),
    ]:
        np.testing.assert_array_equal(
            kiln.compile(model, shard=shard, link=FREE_LINK)(*inputs), kiln.compile(model)(*inputs)
        )


def test_sequences_integer_weights_and_signed_zeros_are_exact():
    on_ranks(3, run_unusual_types)


def draw():
    graph = kiln.trace(lambda x: kiln.ops.dropout(x, 0.5), Spec((64, 64)))
    model = kiln.compile(graph, shard={"x": (1, 1)})
    return [model(np.ones((64, 64), np.float32)) for _ in range(2)]


def test_ranks_draw_the_same_random_numbers():
    ours, theirs = on_ranks(2, draw)
    np.testing.assert_array_equal(ours, theirs)
    assert (ours[0] != ours[1]).any()


def save(path):
    kiln.compile(networks.mlp()[0], shard={"first": (1, 3), "x": (3, 1)}, parts="x").save(path)


def load_and_run(path):
    model, x = kiln.load(path), networks.mlp()[1]["x"]
    return model.parts, model.run({"x": x[model.parts["x"]]})


def test_one_file_holds_the_shares_of_all_ranks(tmp_path):
    on_ranks(3, save, tmp_path / "model.kiln")
    graph, inputs = networks.mlp()
    for rank, (parts, outputs) in enumerate(on_ranks(3, load_and_run, tmp_path / "model.kiln")):
        assert parts == {"x": (slice(8 * rank, 8 * rank + 8), slice(0, 24))}
        assert_right(outputs, kiln.compile(graph).run(inputs))
    with pytest.raises(kiln.Error, match="sharded over 3 ranks, but this job has 1; start it with `mpirun -n 3`"):
        kiln.load(tmp_path / "model.kiln")


def test_a_lone_process_is_a_job_of_one_rank(tmp_path):
    graph, inputs = networks.mlp()
    kiln.compile(graph, shard="auto", parts="x").save(tmp_path / "model.kiln")
    model = kiln.load(tmp_path / "model.kiln")
    assert (kiln.rank(), kiln.rank_count(), model.parts) == (0, 1, {"x": (slice(0, 24), slice(0, 24))})
    assert_right(model.run(inputs), kiln.compile(graph).run(inputs))
