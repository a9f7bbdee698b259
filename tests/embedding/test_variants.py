"""One artifact for several CPUs."""

import json

import numpy as np
import pytest

import kiln
from bench.accuracy import error
from bench.oracle import load_oracle
from tests.support import models
from tests.support.command import refusal, succeed


def test_the_best_that_the_cpu_runs_is_picked(tmp_path):
    succeed(
        "compile", models.EXAMPLE, "--target", "aarch64,x86-64-v3,host,x86-64-v3", "-o", path := tmp_path / "m.kiln"
    )
    targets = [variant["target"] for variant in json.loads(succeed("inspect", path, "--json").stdout)["variants"]]
    host = json.loads(succeed("inspect", models.scale(tmp_path), "--json").stdout)["variants"][0]["target"]
    assert targets == list(dict.fromkeys([host, "x86-64-v3", "aarch64"]))
    assert json.loads(succeed("bench", path, "--runs", "1", "--json").stdout)["target"] == host
    inputs = dict(np.load(models.EXAMPLE_INPUTS))
    assert error(kiln.load(path).run(inputs), load_oracle(models.EXAMPLE)(inputs)) <= 1


def test_python_takes_several_targets_and_state(tmp_path):
    model = kiln.compile(models.sum_and_difference(tmp_path), "aarch64,x86-64-v3", state={"sum": "a"})
    assert [model(np.ones(1, np.float32))[0] for _ in range(3)] == [-1, 0, 1]


@pytest.mark.parametrize(("targets", "cause"), [("host,opencl", "for a GPU"), ("host,", 'no target ""')])
def test_a_bad_list_is_refused(targets, cause, tmp_path):
    assert cause in refusal("compile", models.scale(tmp_path), "--target", targets, "-o", tmp_path / "m.kiln")


def test_a_dump_is_of_one_target(tmp_path):
    with pytest.raises(kiln.Error, match="dumped or sharded for one target"):
        kiln.compile(models.scale(tmp_path), "x86-64-v3,aarch64", dump=tmp_path / "dump")


def test_a_command_that_measures_one_target_refuses_a_list(tmp_path):
    assert "only one target" in refusal("verify", models.scale(tmp_path), "--target", "host,x86-64-v3")
