"""`kiln plan`, and --shard."""

import ctypes
import json

import numpy as np
import pytest

import kiln
from bench.sharding import transformer
from bench.sharding.launch import mpirun, on_ranks
from tests.sharding.networks import assert_right, normal
from tests.support.command import KILN, UNSUPPORTED, refusal, succeed

WIDTH = 256


@pytest.fixture
def model(tmp_path):
    path = transformer.write(tmp_path, layers=2, width=WIDTH, heads=4, batch=1, length=4)
    data = tmp_path / "transformer.data"
    (normal(data.stat().st_size // 4) / 8).tofile(data)
    np.save(tmp_path / "x.npy", normal(1, 4, WIDTH))
    return path


def succeed_on(ranks, *words):
    job = mpirun(ranks, KILN, *words)
    assert job.returncode == 0, job.stderr
    return job.stdout


def expect_right_run(ranks, path, model, *options):
    folder = model.parent
    printed = succeed_on(ranks, "run", path, "--input", f"x={folder}/x.npy", "-o", folder / "y.npz", *options)
    assert printed.count('"y" float32') == 1
    assert_right(dict(np.load(folder / "y.npz")), kiln.compile(model).run({"x": normal(1, 4, WIDTH)}))


def test_a_plan_shows_splits_collectives_time_and_memory(model):
    words = ["plan", model, "--devices", "4", "--memory", "2MiB", "--link-speed", "1GB", "--link-latency", "1e-5"]
    report, text = json.loads(succeed(*words, "--json").stdout), succeed(*words).stdout
    assert (report["schema_version"], report["devices"], report["link_gbps"], report["link_latency_ms"]) == (
        1,
        4,
        1,
        0.01,
    )
    assert {"name": "mlp_in_0", "kind": "weight", "shape": [WIDTH, 4 * WIDTH], "slices": [1, 4]} in report["tensors"]
    assert report["communication_ms"] == pytest.approx(sum(it["ms"] for it in report["collectives"]))
    assert report["weight_bytes"] < report["memory_bytes"] <= 2 << 20
    for line in ['weight "mlp_in_0" [256, 1024] in 1x4 slices', "all-reduce  ", "predicted time", "predicted memory"]:
        assert line in text


def test_under_mpirun_a_plan_is_for_the_job_and_its_link(model):
    report = json.loads(succeed_on(2, "plan", model, "--json"))
    assert report["devices"] == 2
    assert report["link_gbps"] != json.loads(succeed("plan", model, "--json").stdout)["link_gbps"]


def test_a_source_model_runs_and_is_timed_on_the_ranks_of_the_job(model):
    expect_right_run(2, model, model, "--shard", "auto")
    expect_right_run(2, model, model, "--shard", "x=1x2x1", "--shard", "mlp_in_1=2x1")
    assert json.loads(succeed_on(2, "bench", model, "--shard", "auto", "--runs", "3", "--json"))["ranks"] == 2


def test_one_process_or_a_job_compiles_all_the_shares(model, tmp_path):
    words = ["compile", model, "--shard", "auto", "--memory", "2MiB", "--link-speed", "1GB", "--link-latency", "1e-5"]
    succeed(*words, "--devices", "4", "-o", tmp_path / "alone.kiln")
    succeed_on(4, *words, "--threads", "1", "-o", tmp_path / "job.kiln")
    for name in ("alone.kiln", "job.kiln"):
        expect_right_run(4, tmp_path / name, model)
    inspection = json.loads(succeed("inspect", tmp_path / "alone.kiln", "--json").stdout)
    assert inspection["ranks"] == 4
    assert inspection["variants"][0]["weight_bytes"] <= 0.3 * (tmp_path / "transformer.data").stat().st_size
    assert "start it with `mpirun -n 4`" in refusal("run", tmp_path / "alone.kiln")
    assert "this job has 2" in mpirun(2, KILN, "run", tmp_path / "alone.kiln").stderr


class Port(ctypes.Structure):
    _fields_ = (("others", ctypes.c_int64 * 7), ("starts", ctypes.POINTER(ctypes.c_int64)))


def starts_in_c(path):
    library, model = ctypes.CDLL(KILN.with_name("libkiln_runtime.so")), ctypes.c_void_p()
    assert library.kiln_model_load(bytes(path), ctypes.byref(model)) == 0
    library.kiln_model_input.restype = library.kiln_model_output.restype = ctypes.POINTER(Port)
    return library.kiln_model_input(model, 0).contents.starts[:3], bool(
        library.kiln_model_output(model, 0).contents.starts
    )


def test_parts_are_for_programs(model, tmp_path):
    succeed("compile", model, "--shard", "x=1x2x1", "--part", "x", "--devices", "2", "-o", tmp_path / "parts.kiln")
    assert on_ranks(2, starts_in_c, tmp_path / "parts.kiln") == [([0, 0, 0], False), ([0, 2, 0], False)]
    job = mpirun(2, KILN, "run", tmp_path / "parts.kiln")
    assert (job.returncode, 'only a part of "x"' in job.stderr) == (UNSUPPORTED, True)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["plan", "--devices", "4", "--shard", "x=1x3x1"], "3 does not divide the size 4"),
        (["plan", "--shard", "x=big"], '"big" is not a number of slices'),
        (["plan", "--shard", "yes"], "--shard takes"),
        (["plan", "--devices", "-1"], "cannot plan for -1 devices"),
        (["plan", "--memory", "3 apples"], "--memory"),
        (["plan", "--link-latency", "0"], "--link-latency"),
        (["run", "--memory", "1GB"], "--memory requires --shard"),
        (["run", "--shard", "auto", "--target", "reference"], "--shard needs a target that is compiled"),
    ],
)
def test_a_bad_option_is_refused(words, complaint, model):
    assert complaint in refusal(words[0], model, *words[1:])
