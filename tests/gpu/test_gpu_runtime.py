"""Artifacts, state, threads, training and devices."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kiln
from bench.accuracy import error
from tests.gpu.target import GPU, command
from tests.support import decoders, models
from tests.training.networks import batch_of, make_trainer


def test_an_artifact_runs_on_several_threads(tmp_path):
    assert command("compile", models.EXAMPLE, "--target", GPU, "-o", tmp_path / "model.kiln").returncode == 0
    model, host = kiln.load(tmp_path / "model.kiln"), kiln.compile(models.EXAMPLE)
    images = np.load(models.EXAMPLE_INPUTS)[model.inputs[0].name]
    calls = [{model.inputs[0].name: images[:count]} for count in (1, 3, 2, 3, 1, 2)]
    with ThreadPoolExecutor(3) as threads:
        for outputs, inputs in zip(threads.map(model.run, calls), calls, strict=True):
            assert error(outputs, host.run(inputs)) <= 1


def test_state_is_kept(tmp_path):
    model, host = (kiln.compile(decoders.write(tmp_path), target, state=decoders.STATE) for target in (GPU, "host"))
    for inputs in decoders.steps([3, 1, 1]):
        assert error(model.run(inputs), host.run(inputs)) <= 1


def test_training_steps_are_those_of_the_host():
    trainer, host = make_trainer(target=GPU), make_trainer()
    np.testing.assert_allclose(trainer.fit(map(batch_of, range(3))), host.fit(map(batch_of, range(3))), rtol=1e-4)
    before = trainer.weights
    assert error(before, host.weights) <= 1
    with pytest.raises(kiln.Error, match="label"):
        trainer.step(batch_of(3) | {"label": np.full(16, 3)})
    np.testing.assert_equal(trainer.weights, before)


def test_text_from_a_model_is_in_no_source(tmp_path):
    name = 'evil"); } */ #error'
    quoted = json.dumps(name)
    path = models.write_text(
        tmp_path, "lookup", f"graph(%x: float32[4], %i: int64[2]) {{ %y = gather(%x, %i) from {quoted} return y = %y }}"
    )
    with pytest.raises(kiln.Error, match="evil"):
        kiln.compile(path, GPU, dump=tmp_path / "dump")(np.zeros(4, np.float32), np.int64([0, 4]))
    (source,) = (tmp_path / "dump").glob("*-kernels.c[lu]")
    assert "evil" not in source.read_text()


def test_devices_are_listed():
    devices = json.loads(command("devices", "--json").stdout)["devices"]
    assert {device["target"] for device in devices} == {"host", "cuda", "opencl"}
    assert all(device["usable"] != bool(device["problem"]) for device in devices)
    (chosen,) = (device for device in devices if device["target"] == GPU and device["chosen"])
    assert f'{GPU} {chosen["number"]}: "{chosen["name"]}"' in command("devices").stdout


@pytest.mark.parametrize(
    ("target", "environment", "words"),
    [
        ("opencl", {"OCL_ICD_VENDORS": "/nonexistent", "OCL_ICD_FILENAMES": ""}, "OpenCL"),
        ("cuda", {"CUDA_VISIBLE_DEVICES": ""}, "CUDA"),
    ],
)
def test_a_missing_device_is_an_error(target, environment, words):
    run = command("run", models.EXAMPLE, "--target", target, **environment)
    assert (run.returncode, run.stdout) == (3, "")
    assert f'whose target is "{target}' in run.stderr
    assert words in run.stderr
    assert f"{target} is not usable: " in command("devices", **environment).stdout


@pytest.mark.parametrize("target", ["cuda+fast", "cuda+sm_", "cuda+sm_80+sm_90", "opencl+tf32"])
def test_an_unknown_target_is_refused(target):
    with pytest.raises(kiln.Error, match="those for GPUs are opencl and cuda"):
        kiln.compile(models.EXAMPLE, target)
