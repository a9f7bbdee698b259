"""kiln.compile, and the artifacts that Model.save writes and kiln.load maps."""

import gc
import platform
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kiln
from bench.accuracy import error
from bench.oracle import load_oracle
from tests.support import models

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def artifact(tmp_path):
    kiln.compile(models.scale(tmp_path)).save(tmp_path / "model.kiln")
    return tmp_path / "model.kiln"


@pytest.mark.parametrize("options", [{"target": "reference"}, {}, {"guard_pages": True}, {"threads": 3}], ids=str)
def test_the_example_gives_onnxruntimes_answer(options):
    inputs = np.load(models.EXAMPLE_INPUTS)
    assert error(kiln.compile(models.EXAMPLE, **options).run(inputs), load_oracle(models.EXAMPLE)(dict(inputs))) <= 1


def test_a_saved_model_loads_and_runs(artifact):
    model = kiln.load(artifact, threads=2)
    assert model.inputs == (kiln.Port("x", ("batch", 3), np.dtype("float32")),)
    assert_array_equal(model(X), 2 * X)


def test_the_same_model_gives_the_same_bytes(artifact, tmp_path):
    kiln.compile(models.scale(tmp_path)).save(tmp_path / "again.kiln")
    kiln.load(artifact).save(tmp_path / "copy.kiln")
    assert (tmp_path / "again.kiln").read_bytes() == (tmp_path / "copy.kiln").read_bytes() == artifact.read_bytes()


def test_models_loaded_dropped_and_loaded_each_run_their_own_code(tmp_path):
    for factor in [2.0, 3.0, 5.0, 2.0]:
        model = kiln.compile(models.scale(tmp_path, factor))
        assert_array_equal(model(X), factor * X)
        model.save(tmp_path / "same.kiln")
        model = kiln.load(tmp_path / "same.kiln")
        assert_array_equal(model(X), factor * X)
        del model


def test_a_loaded_model_survives_the_replacement_of_its_file(artifact, tmp_path):
    model = kiln.load(artifact)
    kiln.compile(models.scale(tmp_path, 7.0)).save(artifact)
    assert_array_equal(model(X), 2 * X)


def test_a_dropped_model_is_unmapped(artifact):
    model = kiln.load(artifact)
    output = model(X)
    assert str(artifact) in Path("/proc/self/maps").read_text()
    del model
    gc.collect()
    assert str(artifact) not in Path("/proc/self/maps").read_text()
    assert_array_equal(output, 2 * X)


@pytest.mark.parametrize("share_a_graph", [False, True], ids=["own_graphs", "one_graph"])
def test_two_threads_compile_at_once(share_a_graph, tmp_path):
    factors = [2.0, 2.0] if share_a_graph else [2.0, 3.0]
    graphs = {factor: kiln.read(models.scale(tmp_path, factor)) for factor in factors}
    together = threading.Barrier(2, timeout=60)

    def compile_and_run(factor):
        together.wait()
        return [kiln.compile(graphs[factor])(X) for _ in range(4)]

    with ThreadPoolExecutor(2) as pool:
        for factor, outputs in zip(factors, pool.map(compile_and_run, factors), strict=True):
            assert_array_equal(outputs, [factor * X] * 4)


def test_dump_writes_the_ir_after_each_stage(tmp_path):
    kiln.compile(models.scale(tmp_path), dump=tmp_path / "stages")
    stages = [path.read_text() for path in (tmp_path / "stages").iterdir()]
    assert len(stages) > 1
    assert any("graph(%x: float32[batch, 3])" in stage for stage in stages)


def test_a_truncated_artifact_is_named(artifact):
    artifact.write_bytes(artifact.read_bytes()[:-1])
    with pytest.raises(kiln.Error, match=r"model\.kiln.* truncated"):
        kiln.load(artifact)


def test_load_refuses_a_source_model():
    with pytest.raises(kiln.Error, match="not a Kiln artifact"):
        kiln.load(models.EXAMPLE)


def test_compile_refuses_an_artifact(artifact):
    with pytest.raises(kiln.Error, match=r"already compiled.*kiln\.load"):
        kiln.compile(artifact)


def test_a_save_that_fails_is_named(artifact, tmp_path):
    with pytest.raises(kiln.Error, match=r"absent/model\.kiln.*No such file"):
        kiln.load(artifact).save(tmp_path / "absent/model.kiln")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "abacus"}, '"abacus"'),
        ({"threads": -1}, "cannot run on -1 threads"),
        ({"target": "reference", "guard_pages": True}, "need a target that is compiled"),
        ({"target": "reference", "dump": "stages"}, "need a target that is compiled"),
    ],
)
def test_a_wrong_option_is_named(options, cause, tmp_path):
    with pytest.raises(kiln.Error, match=cause):
        kiln.compile(models.scale(tmp_path), **options)


def test_the_interpreter_has_nothing_to_save(tmp_path):
    with pytest.raises(kiln.Error, match="no artifact"):
        kiln.compile(models.scale(tmp_path), target="reference").save(tmp_path / "model.kiln")


def test_a_model_for_another_architecture_can_be_saved_but_not_run(tmp_path):
    foreign = "x86-64-v3" if platform.machine() == "aarch64" else "aarch64"
    model = kiln.compile(models.scale(tmp_path), target=foreign)
    model.save(tmp_path / "model.kiln")
    for use in [lambda: model(np.ones((1, 3), np.float32)), lambda: kiln.load(tmp_path / "model.kiln")]:
        with pytest.raises(kiln.Error, match=f'its code for "{foreign}" needs architecture'):
            use()
