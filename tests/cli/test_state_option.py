"""--state, and what each command does with a model that has state."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kiln
from tests.support import decoders, models
from tests.support.command import UNSUPPORTED, refusal, succeed
from tests.support.decoders import STATE_OPTIONS


@pytest.fixture
def source(tmp_path):
    return decoders.write(tmp_path)


@pytest.fixture
def artifact(source, tmp_path):
    succeed("compile", source, *STATE_OPTIONS, "-o", tmp_path / "model.kiln")
    return tmp_path / "model.kiln"


def report(*words):
    return json.loads(succeed(*words, "--json").stdout)


def test_an_initializer_is_not_replaced_by_zeros(tmp_path):
    path = models.write_onnx(tmp_path, "g (float[2] h) => (float[2] next) <float[2] h = {0, 1}> { next = Neg(h) }")
    assert "initializer is not zero" in refusal("run", path, "--state=next=h", "--shape=h=2", code=UNSUPPORTED)


def test_inspect_lists_state_apart(artifact):
    found = report("inspect", artifact)
    assert [port["name"] for port in found["inputs"] + found["outputs"]] == ["tokens", "picks", "logits"]
    assert found["state"][0] == {
        "name": "past_key",
        "dtype": "float32",
        "shape": ["batch", 2, "past", 16],
        "from": "present_key",
        "grows_in_place_along": 2,
    }
    line = 'state  "past_value" float32[batch, 2, past, 16], from "present_value", which grows in place along axis 2\n'
    assert line in succeed("inspect", artifact).stdout


@pytest.mark.parametrize("past", [0, 21])
@pytest.mark.parametrize("target", ["host", "reference"])
def test_run_starts_from_zeros_or_from_the_state_that_it_is_given(source, target, past, tmp_path):
    inputs, random = next(decoders.steps([3], 2)), np.random.default_rng(0)
    cache = {name: random.standard_normal(x.shape, x.dtype) for name, x in decoders.empty_cache(2, past).items()}
    np.savez(tmp_path / "in.npz", **inputs, **(cache if past else {}))
    succeed(
        "run", source, *STATE_OPTIONS, "--target", target, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "y.npy"
    )
    assert_allclose(np.load(tmp_path / "y.npy"), kiln.compile(source).run(inputs | cache)["logits"], atol=1e-4)


def test_bench_repeats_one_step(artifact, tmp_path):
    assert report("bench", artifact, "--runs=3")["input_shapes"]["past_key"] == [1, 2, 0, 16]
    # Were the state carried on, its length would not be the mask's for a second time.
    graph = """g (float[n] past, float[1] x, float[total] mask) => (float[] all, float[] y) {
      all = Concat <axis = 0> (past, x)  y = Mul(all, mask)
    }"""
    for command in "bench", "profile":
        options = "--state=all=past", "--dim=n=6", "--dim=total=7", "--runs=3"
        assert report(command, models.write_onnx(tmp_path, graph), *options)["runs"] == 3


@pytest.mark.parametrize("form", decoders.FORMS)
def test_a_step_reads_the_cache_once_and_never_copies_it(form, tmp_path):
    def bytes_moved(past, *options):
        step = list(decoders.steps([past, 1], form=form))[1]
        np.savez(tmp_path / "in.npz", **step, **decoders.empty_cache(room=past))
        found = report("profile", decoders.write(tmp_path, form), "--inputs", tmp_path / "in.npz", "--runs=1", *options)
        return sum(kernel["bytes"] for kernel in found["kernels"])

    cache = sum(x.nbytes for x in decoders.empty_cache(room=1000).values())
    # Scores and masks take a little more. A copy of either half would read and write it, and so add a whole cache.
    assert cache <= bytes_moved(1010, *STATE_OPTIONS) - bytes_moved(10, *STATE_OPTIONS) < 1.75 * cache
    assert bytes_moved(1010) - bytes_moved(10) >= 3 * cache


@pytest.mark.parametrize("options", [[], ["--dim=past=37", "--dim=length=3", "--guard-pages"]])
def test_verify_checks_the_next_state_too(source, options):
    (run,) = report("verify", source, *STATE_OPTIONS, *options)["runs"]
    assert run["matches"]
    assert [output["name"] for output in run["outputs"]] == ["present_key", "logits", "present_value"]


def test_expected_outputs_may_leave_out_the_state(source, artifact, tmp_path):
    inputs = next(decoders.steps([3]))
    np.savez(tmp_path / "in.npz", **inputs)
    np.savez(tmp_path / "out.npz", **kiln.compile(source, "reference", state=decoders.STATE).run(inputs))
    (run,) = report("verify", artifact, "--inputs", tmp_path / "in.npz", "--expected", tmp_path / "out.npz")["runs"]
    assert [output["name"] for output in run["outputs"]] == ["logits"]


def test_mistakes_are_named(source, artifact):
    assert "--state takes NAME=VALUE" in refusal("inspect", source, "--state=present_key")
    assert 'names "present_key" twice' in refusal("inspect", source, *STATE_OPTIONS, "--state=present_key=x")
    assert 'no input named "x"' in refusal("inspect", source, "--state=present_key=x")
    assert "--state needs its source" in refusal("inspect", artifact, *STATE_OPTIONS)
