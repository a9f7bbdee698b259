"""The kiln command: what it writes, prints and exits with."""

import json
import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kiln
from tests.support import models
from tests.support.command import KILN, UNSUPPORTED, refusal, succeed
from tests.support.onnx_cases import make_model, node
from tests.support.terminal import drawn_by

REFERENCE = ("--target", "reference")
X = np.arange(12, dtype=np.float32).reshape(4, 3)


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def double(tmp_path):
    return models.scale(tmp_path)


@pytest.fixture
def artifact(double, tmp_path):
    succeed("compile", double, "-o", "model.kiln")
    return tmp_path / "model.kiln"


def test_help_and_the_version_are_printed():
    assert re.findall(r"^  (\w+)  ", succeed("--help").stdout, re.M) == [
        "compile",
        "run",
        "bench",
        "profile",
        "inspect",
        "verify",
        "tune",
        "quantize",
        "plan",
        "devices",
    ]
    assert "--inputs" in succeed("run", "--help").stdout
    assert succeed("--version").stdout == f"kiln {kiln.__version__}\n"


def test_the_package_has_the_same_command(double):
    for words in [("run", double, *REFERENCE), ("run", "absent.onnx")]:
        ours, theirs = (
            subprocess.run([*command, *words], capture_output=True)
            for command in [[KILN], [sys.executable, "-m", "kiln"]]
        )
        assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)


# kiln compile


def test_compile_quietly_writes_what_the_package_would(double, tmp_path):
    result = succeed("compile", double, "-o", "model.kiln")
    assert result.stdout == result.stderr == ""
    kiln.compile(double).save("package.kiln")
    assert (tmp_path / "model.kiln").read_bytes() == (tmp_path / "package.kiln").read_bytes()


def test_compile_shows_progress_on_a_terminal_and_then_clears_it(double):
    drawn = drawn_by(KILN, "compile", double, "-o", "model.kiln")
    assert len(set(re.findall(r"\rcompiling: (\w+)", drawn))) > 1
    assert drawn.endswith("\r\x1b[K")


def test_dump_writes_the_ir_after_each_stage(double, tmp_path):
    succeed("compile", double, "-o", "model.kiln", "--dump", "stages")
    stages = [path.read_text() for path in (tmp_path / "stages").iterdir()]
    assert len(stages) > 1
    assert any("graph(%x: float32[batch, 3])" in stage for stage in stages)


def test_a_compile_that_fails_leaves_the_output_as_it_was(tmp_path):
    (tmp_path / "model.kiln").write_text("old")
    assert "Frobnicate" in refusal("compile", models.unsupported(tmp_path), "-o", "model.kiln", code=UNSUPPORTED)
    assert (tmp_path / "model.kiln").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.kiln", "model.onnx"]


def test_an_output_never_replaces_the_model(double):
    before = double.read_bytes()
    assert "would overwrite the model" in refusal("compile", double, "-o", double.name)
    assert double.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        (["--shape", "x=2x5"], {"x": [2, 5], "gain": []}),
        (["--shape", "x=nx5"], {"x": ["n", 5], "gain": []}),
        (["--shape", "x=max_rows,5"], {"x": ["max_rows", 5], "gain": []}),
        (["--dim", "batch=7"], {"x": [7, 3], "gain": []}),
        (["--const", "gain=0.5"], {"x": ["batch", 3]}),
    ],
    ids=str,
)
def test_options_change_the_inputs(options, inputs, tmp_path):
    report = json.loads(succeed("inspect", models.affine(tmp_path), *REFERENCE, "--json", *options).stdout)
    assert {port["name"]: port["shape"] for port in report["inputs"]} == inputs


@pytest.mark.parametrize("value", ["3", "3.0", "gain.npy"])
def test_a_constant_is_a_number_or_a_file(value, tmp_path):
    np.save("x.npy", X)
    np.save("gain.npy", np.float32(3))
    succeed("run", models.affine(tmp_path), *REFERENCE, "--const", f"gain={value}", "--input", "x=x.npy", "-o", "y.npy")
    assert_array_equal(np.load("y.npy"), 4 * X)


# kiln run


def test_run_takes_an_artifact_or_a_source_model(artifact, double):
    np.save("x.npy", X)
    for model in [artifact, double]:
        result = succeed("run", model, "--input", "x=x.npy", "-o", "out.npz", "--threads", "2")
        assert_array_equal(np.load("out.npz")["y"], 2 * X, strict=True)
        assert result.stdout == '"y" float32[4, 3] [0.0, 2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0, ...]\n'
        assert result.stderr == ""


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_run_reads_and_writes_archives(save, tmp_path):
    save("in.npz", b=X[0], a=X[3])
    succeed("run", models.sum_and_difference(tmp_path), *REFERENCE, "--inputs", "in.npz", "-o", "out.npz")
    outputs = np.load("out.npz")
    assert list(outputs) == ["sum", "difference"]
    assert_array_equal(list(outputs.values()), [X[3] + X[0], X[3] - X[0]])


BLOCK = np.arange(24).reshape(2, 3, 4)
ARRAYS = {
    "fortran": np.asfortranarray(BLOCK, np.float32),
    "big_endian": BLOCK.astype(">i4"),
    "scalar": np.float64(2.5),
    "empty": np.zeros((0, 3), np.float32),
    "bool": BLOCK % 3 == 0,
    "uint8": BLOCK.astype(np.uint8),
    "float16": BLOCK.astype(np.float16),
    "bfloat16": BLOCK.astype(ml_dtypes.bfloat16),
    "float8_e5m2": BLOCK.astype(ml_dtypes.float8_e5m2),
    "int4": BLOCK.astype(ml_dtypes.int4),
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_every_kind_of_array_goes_in_and_comes_out(kind, tmp_path):
    x = ARRAYS[kind]
    np.save("x.npy", x)
    succeed("run", models.identity(tmp_path, x.dtype.name, x.shape), *REFERENCE, "--input", "x=x.npy", "-o", "y.npy")
    y = np.load("y.npy")
    assert_array_equal(y.view(x.dtype) if y.dtype.kind == "V" else y, x.astype(x.dtype.name), strict=True)


def test_without_inputs_run_says_that_it_uses_seeded_random_ones(double):
    first, second = (succeed("run", double, *REFERENCE, "-o", "y.npy") for _ in range(2))
    assert re.search(r'random .*"x" float32\[1, 3\]', first.stderr)
    assert first.stdout == second.stdout
    assert len(np.unique(np.load("y.npy"))) == 3


@pytest.mark.parametrize("option", [("--dim", "batch=5"), ("--shape", "x=5x3")], ids=str)
def test_an_artifacts_random_inputs_can_be_sized(artifact, option):
    assert succeed("run", artifact, *option).stdout.startswith('"y" float32[5, 3]')


def test_one_shape_sizes_every_random_input_that_shares_its_symbols(tmp_path):
    succeed("compile", models.sum_and_difference(tmp_path), "-o", "model.kiln")
    assert succeed("run", "model.kiln", "--shape", "b=5").stdout.startswith('"sum" float32[5]')


def test_one_shape_sizes_a_source_models_other_inputs_only_if_they_are_random(tmp_path):
    shapes = {"a": ["rows", "columns"], "b": ["rows", "columns"]}
    model = make_model([node("Add", "a b", "y")], {"a": X, "b": X}, shapes=shapes)
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    words = ("m.onnx", *REFERENCE, "--shape", "a=2x16")
    assert '"b" float32[2, 16]' in succeed("run", *words).stderr
    report = json.loads(succeed("bench", *words, "--runs", "1", "--json").stdout)
    assert report["input_shapes"] == {"a": [2, 16], "b": [2, 16]}
    assert '"b" float32[rows, columns]' in succeed("inspect", *words).stdout


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"z": X}, 'there is no input "z"; the model\'s inputs are "x"'),
        ({}, 'input "x" is missing'),
        ({"x": X.astype(np.float64)}, 'input "x" has type float64, but the model expects float32[batch, 3]'),
        ({"x": X.astype(np.complex64)}, 'entry "x": its elements have NumPy\'s type "<c8"'),
        ({"x": X.T}, 'input "x" has shape [3, 4], but the model expects float32[batch, 3]'),
        ({"x": X[0]}, "its rank is 1, not 2"),
    ],
)
@pytest.mark.parametrize("target", ["reference", "host"])
def test_a_wrong_input_is_named(double, target, arrays, cause, tmp_path):
    np.savez("in.npz", **arrays)
    assert cause in refusal("run", double, "--target", target, "--inputs", "in.npz", "-o", "out.npz")
    assert not (tmp_path / "out.npz").exists()


@pytest.mark.parametrize("option", [("--input", "x=x.npy"), ("--inputs", "x.npz")], ids=["npy", "npz"])
def test_a_missing_truncated_or_foreign_input_file_is_named(double, option, tmp_path):
    path = tmp_path / option[1].removeprefix("x=")
    assert f'"{path.name}": No such file' in refusal("run", double, *REFERENCE, *option)
    np.save("x.npy", X)
    np.savez("x.npz", x=X)
    whole = path.read_bytes()
    for content, cause in [(whole[:9], "truncated"), (whole[:-1], "truncated"), (b"1,2,3\n" * 9, "not in NumPy's")]:
        path.write_bytes(content)
        assert re.search(f'"{path.name}": .*{cause}', refusal("run", double, *REFERENCE, *option))


# kiln bench and kiln inspect


def test_bench_reports_latency(artifact):
    assert re.fullmatch(
        r"median [\d.]+ ms, minimum [\d.]+ ms, 90th percentile [\d.]+ ms\n5 runs on 1 thread, .*, random inputs\n",
        succeed("bench", artifact, "--runs", "5", "--threads", "1").stdout,
    )


def test_bench_prints_json(artifact):
    np.save("x.npy", X)
    report = json.loads(
        succeed("bench", artifact, "--input", "x=x.npy", "--runs", "9", "--threads", "2", "--json").stdout
    )
    assert report.items() >= {"schema_version": 1, "runs": 9, "threads": 2, "random_inputs": False}.items()
    assert report["input_shapes"] == {"x": [4, 3]}
    assert 0 < report["minimum_ms"] <= report["median_ms"] <= report["p90_ms"]


def test_inspect_lists_inputs_outputs_and_kernels(artifact):
    lines = succeed("inspect", artifact).stdout.splitlines()
    assert lines[:2] == ['input  "x" float32[batch, 3]', 'output "y" float32[batch, 3]']
    assert re.fullmatch(r'target ".+": 1 kernel, \d+ bytes of code, \d+ bytes of weights', lines[2])
    assert re.fullmatch(r'  kernel 0 ".+" for "scale"', lines[-1])


def test_inspect_says_the_same_of_a_source_model_and_its_artifact(artifact, double):
    report = json.loads(succeed("inspect", artifact, "--json").stdout)
    assert report == json.loads(succeed("inspect", double, "--json").stdout) | {"name": artifact.name, "graph": None}
    assert report["inputs"] == [{"name": "x", "dtype": "float32", "shape": ["batch", 3]}]
    assert [kernel["sources"] for kernel in report["variants"][0]["kernels"]] == [["scale"]]


def test_guard_pages_reach_the_artifact(double):
    succeed("compile", double, "-o", "model.kiln", "--guard-pages")
    assert "with guard pages" in succeed("inspect", "model.kiln").stdout


def test_inspect_says_which_input_an_output_overwrites(tmp_path):
    model = models.accumulate(tmp_path)
    assert 'which overwrites "total"' in succeed("inspect", model, *REFERENCE).stdout
    assert json.loads(succeed("inspect", model, *REFERENCE, "--json").stdout)["outputs"][0]["overwrites"] == "total"


def test_names_from_a_model_stay_text(tmp_path):
    model = models.write_text(tmp_path, "names", 'graph(%x: float32[1]) { return "\x1b[2J" = %x }')
    for command in ["inspect", "run"]:
        assert "\x1b" not in succeed(command, model, *REFERENCE).stdout
    assert json.loads(succeed("inspect", model, *REFERENCE, "--json").stdout)["outputs"][0]["name"] == "\x1b[2J"


# Refusals


@pytest.mark.parametrize("command", [("compile", "-o", "out.kiln"), ("run",), ("bench",), ("inspect",)], ids=str)
def test_a_missing_empty_or_foreign_model_is_named(command, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "foreign").write_text("Dear diary,\n")
    for name, cause in [("absent", "No such file"), (".", "a folder"), ("empty", "is empty"), ("foreign", "not a")]:
        assert re.search(f'"{name}": .*{cause}', refusal(*command, name))


def test_a_git_lfs_pointer_is_named(double, tmp_path):
    (tmp_path / "large").write_text(models.LFS_POINTER)
    for words in [("large",), (double, "--inputs", "large")]:
        assert '"large": it is a Git LFS pointer' in refusal("run", *words)
    with pytest.raises(kiln.Error, match="Git LFS pointer"):
        kiln.load("large")


def test_a_truncated_model_is_named(tmp_path):
    (tmp_path / "half.onnx").write_bytes(models.EXAMPLE.read_bytes()[:10000])
    assert re.search('"half.onnx": .*truncated', refusal("run", "half.onnx"))


@pytest.mark.parametrize("command", ["run", "bench", "inspect"])
def test_a_truncated_artifact_is_named(artifact, command):
    artifact.write_bytes(artifact.read_bytes()[:-1])
    assert re.search('model.kiln": .*truncated', refusal(command, artifact))


def test_an_artifact_from_a_newer_kiln_is_unsupported(artifact):
    whole = artifact.read_bytes()
    artifact.write_bytes(whole[:16] + (1000).to_bytes(4, "little") + whole[20:])
    assert "format version 1000" in refusal("run", artifact, code=UNSUPPORTED)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("compile model.kiln -o other.kiln", "already compiled"),
        ("run model.kiln --target reference", "already compiled"),
        ("run model.kiln --const x=1", "already compiled"),
        ("inspect model.kiln --dim batch=2", "already compiled"),
        ("run model.kiln --dim length=2", 'no input has a dimension named "length"; the model has "batch"'),
        ("run model.kiln --shape x=max_rowsx3", "use commas"),
        ("run model.kiln --shape z=2x3", 'there is no input "z"'),
    ],
)
def test_an_option_that_an_artifact_cannot_honour_is_refused(artifact, words, cause):
    assert cause in refusal(*words.split())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "a command is required"),
        ("bake m.kir", 'there is no command "bake"; the commands are compile, run, bench, profile'),
        ("run m.kir -o y.txt", '"y.txt" must end in .npz or .npy'),
        ("run m.kir --shape a=2xmax", "use commas"),
        ("run", "MODEL is required"),
        ("compile m.kir", "--output is required"),
        ("compile m.kir -o m.kiln --target reference", "has no artifact"),
        ("run m.kir --fast", "--fast"),
        ("run m.kir --threads many", "--threads"),
        ("run m.kir --threads -1", "cannot run on -1 threads"),
        ("run m.kir --shape a", '--shape takes NAME=VALUE, not "a"'),
        ("run m.kir --shape a=1x-3", '--shape "a": "-3" is not a size'),
        ("run m.kir --dim n=1 --dim n=2", '--dim names "n" twice'),
        ("run m.kir --const a=one", '"one" is not a number'),
        ("run m.kir --target reference --dump stages", "needs a target that is compiled"),
        ("run m.kir --target reference -o y.npy", "the model has 2 outputs"),
        ("run m.kir --target reference -o absent/y.npz", '"absent/y.npz": No such file'),
        ("bench m.kir --runs 0", "--runs must be at least 1"),
    ],
)
def test_wrong_usage_is_named(words, cause, tmp_path):
    models.sum_and_difference(tmp_path).rename("m.kir")
    assert cause in refusal(*words.split())
