"""What the search finds, and what it refuses. None of this needs a job."""

import collections

import numpy as np
import pytest

import kiln
from bench.sharding import transformer
from kiln import Spec
from tests.sharding import networks
from tests.sharding.networks import FREE_LINK, normal


def plan(*arguments, **options):
    """A named target is not measured."""
    return kiln.plan(*arguments, target="x86-64-v3", **options)


def slices_of(report):
    return {tensor["name"]: tensor["slices"] for tensor in report["tensors"]}


def kinds_of(report):
    return collections.Counter(collective["kind"] for collective in report["collectives"])


def test_a_large_batch_gets_data_parallelism(tmp_path):
    report = plan(transformer.write(tmp_path, layers=2, width=256, heads=4, batch=64, length=32), 4)
    assert slices_of(report)["x"] == [4, 1, 1]
    assert all(set(tensor["slices"]) == {1} for tensor in report["tensors"] if tensor["kind"] == "weight")
    assert kinds_of(report) == {"all-gather": 1}


def test_training_on_a_large_batch_gets_data_parallelism():
    graph = kiln.trace(lambda x, a, b: kiln.ops.relu(x @ a) @ b, Spec(("batch", 64)), normal(64, 96), normal(96, 64))
    trainer = kiln.Trainer(graph, lambda outputs, _: (outputs["output"] ** 2).mean(), kiln.optim.SGD())
    report = trainer.plan({"x": normal(8192, 64)}, 4)
    assert (slices_of(report)["x"], report["expected_sizes"]) == ([4, 1], {"batch": 8192})
    assert max(collective["bytes"] for collective in report["collectives"]) <= 4 * 4 * 64 * 96


@pytest.mark.parametrize("devices", [2, 4, 8])
def test_a_transformer_under_a_tight_cap_is_split_by_columns_and_then_rows(devices, tmp_path):
    layers, width = 4, 1024
    path = transformer.write(tmp_path, layers, width, heads=16, batch=1, length=8)
    cap = 1.1 * layers * 12 * width * width * 4 / devices
    report = plan(path, devices, memory=cap)
    assert report["memory_bytes"] <= cap
    shard = {f"{name}_in_{i}": (1, devices) for i in range(layers) for name in ["mlp"]}
    shard |= {f"{name}_out_{i}": (devices, 1) for i in range(layers) for name in ["mlp", "attention"]}
    assert {name: tuple(slices_of(report)[name]) for name in shard} == shard
    # A reduce-scatter and an all-gather are an all-reduce, between whose halves the norm is split too.
    kinds = kinds_of(report)
    assert kinds["all-reduce"] + kinds["reduce-scatter"] == 2 * layers
    assert kinds.total() <= 2 * layers + kinds["reduce-scatter"]


def test_a_cap_trades_time_for_memory(tmp_path):
    path = transformer.write(tmp_path, layers=4, width=512, heads=8, batch=16, length=16)
    free = plan(path, 4)
    capped = plan(path, 4, memory=0.6 * free["memory_bytes"])
    assert capped["memory_bytes"] <= 0.6 * free["memory_bytes"]
    assert capped["predicted_ms"] > free["predicted_ms"]
    with pytest.raises(
        kiln.Error, match=r"no plan for 4 devices .* fits in 1.0 MiB on each; the smallest needs 1\d\.\d MiB"
    ):
        plan(path, 4, memory="1MiB")


def test_a_slow_link_is_not_used():
    graph = networks.mlp(4096)[0]
    assert plan(graph, 4, link=("1KB", 1))["collectives"] == []
    assert plan(graph, 4, link=FREE_LINK)["collectives"] != []


def test_an_annotation_is_kept_and_spreads():
    graph = kiln.trace(
        lambda x, first, second: (x @ first) ** 2 @ second, Spec((64, 24)), normal(24, 960), normal(960, 8)
    )
    report = plan(graph, 4, shard={"first": (1, 4)})
    assert (slices_of(report)["first"], slices_of(report)["second"]) == ([1, 4], [4, 1])
    assert kinds_of(report) == {"all-reduce": 1}


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [((1, 1), (4, 1), {}), ((4, 1), (1, 4), {"all-to-all": 1}), ((4, 1), (1, 1), {"all-gather": 1})],
)
def test_a_change_of_layout_takes_the_cheapest_collective(before, after, kinds):
    graph = kiln.trace(lambda x: {"y": x + 1}, Spec((64, 64)))
    assert kinds_of(plan(graph, 4, shard={"x": before, "y": after}, parts=["x", "y"])) == kinds


def test_an_image_in_strips_exchanges_only_halos():
    strips = (1, 1, 4, 1)
    assert set(kinds_of(plan(networks.images()[0], 4, shard={"x": strips, "y": strips}, parts=["x", "y"]))) == {"halo"}


def test_lookups_go_to_the_owners_of_their_rows():
    graph = kiln.trace(lambda ids, table: {"y": table[ids]}, Spec((4096,), "int64"), np.zeros((40000, 64), np.float32))
    report = plan(graph, 8, shard={"table": (8, 1), "ids": (8,), "y": (8, 1)}, parts=["ids", "y"])
    assert kinds_of(report) == {"routing": 1}
    assert report["weight_bytes"] == pytest.approx(40000 * 64 * 4 / 8, rel=0.01)


def test_what_cannot_be_split_is_replicated():
    graph = kiln.trace(lambda x: {"y": kiln.ops.unique(x)[0]}, Spec((64,), "int64"))
    assert kinds_of(plan(graph, 4, shard={"x": (4,)}, parts="x")) == {"all-gather": 1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"shard": {"x": (2,)}}, r'cannot split "x" into \[2\]: it needs one number for each of the 2 axes'),
        ({"shard": {"x": (0, 1)}}, "must be at least 1"),
        ({"shard": {"x": (1, 5)}}, "5 does not divide the size 24 of axis 1"),
        ({"shard": {"x": (3, 1)}}, "it uses 3 devices, which does not divide the 8 at hand"),
        ({"shard": {"x": (4, 4)}}, "it uses 16 devices, which does not divide the 8 at hand"),
        ({"shard": {"z": (1, 1)}}, "no input, output, weight or node of that name"),
        ({"shard": {"x": 2}}, "an integer for each axis"),
        ({"shard": "yes"}, "shard must be 'auto'"),
        ({"parts": ["z"]}, 'no input or output named "z"'),
        ({"memory": "lots"}, 'memory: "lots" is not a number of bytes'),
        ({"memory": -1}, "memory: .* above zero"),
        ({"link": 1e9}, "link must be"),
        ({"expect": {"batch": 8}}, 'no input has a dimension named "batch"'),
        ({"devices": 0}, "cannot plan for 0 devices"),
    ],
)
def test_a_bad_request_is_refused_with_the_rule_that_it_breaks(options, words):
    with pytest.raises(kiln.Error, match=words):
        plan(networks.mlp()[0], **{"devices": 8} | options)


def test_options_of_sharding_need_shard_and_compiled_code():
    with pytest.raises(kiln.Error, match=r"memory is for .* add shard='auto'"):
        kiln.compile(networks.mlp()[0], memory="1GB")
    with pytest.raises(kiln.Error, match="shard needs a target that is compiled"):
        kiln.compile(networks.mlp()[0], "reference", shard="auto")
