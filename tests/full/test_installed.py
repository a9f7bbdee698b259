"""Kiln as users get it: installed outside the checkout, from the wheel in dist/ or from git."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from bench.accuracy import error
from bench.oracle import load_oracle
from bench.suite import CACHE
from tests.formats.case import Case
from tests.formats.suites import SUITES, descriptions, unpack

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "examples/fashion_mnist.onnx"
INPUTS = MODEL.with_suffix(".npz")
TORCH_PYTHON = CACHE / "bench-venv/bin/python"
# What every Linux system has, and so a wheel may leave out.
BASE_LIBRARIES = {"libc", "libdl", "libgcc_s", "libm", "libpthread", "libresolv", "librt", "libstdc++", "libz"}

# Writes outputs.npz, and prints what the process has mapped.
USE_KILN = f"""
import numpy
kiln.compile({str(MODEL)!r}).save("model.kiln")
numpy.savez("outputs.npz", **kiln.load("model.kiln").run(dict(numpy.load({str(INPUTS)!r}))))
print(open("/proc/self/maps").read())
"""


def pip_install(python, *arguments, **environment):
    command = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *arguments]
    subprocess.run(command, env={**os.environ, **environment}, check=True)


def run_bare(folder, *command, **environment):
    """With nothing on the PATH, so that no compiler or linker can be called."""
    return subprocess.check_output(command, cwd=folder, env={"PATH": "", **environment}, text=True)


def assert_outputs_are_right(folder):
    assert error(dict(np.load(folder / "outputs.npz")), load_oracle(MODEL)(dict(np.load(INPUTS)))) <= 1


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/*.whl")
    return path


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("wheel")
    venv.create(prefix, symlinks=True)
    pip_install(prefix / "bin/python", wheel)
    return prefix


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """Built from the last commit, which pip clones."""
    prefix, scratch = tmp_path_factory.mktemp("git"), str(tmp_path_factory.mktemp("scratch"))
    venv.create(prefix, symlinks=True)
    reuse_objects = {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": scratch, "TMPDIR": scratch}
    pip_install(prefix / "bin/python", f"git+{ROOT.as_uri()}", **reuse_objects)
    return prefix


@pytest.fixture(params=["from_wheel", "from_git"])
def installation(request):
    return request.getfixturevalue(request.param)


def test_the_package_works_without_llvm_or_any_tool(installation, tmp_path):
    maps = run_bare(tmp_path, installation / "bin/python", "-c", "import kiln" + USE_KILN)
    assert_outputs_are_right(tmp_path)
    assert re.search(rf"{re.escape(str(installation))}/.*/kiln/", maps)
    assert not re.search("libLLVM|/llvm-", maps)
    assert str(ROOT / "build") not in maps


def test_the_command_works_without_any_tool(installation, tmp_path):
    command = installation / "bin/kiln"
    run_bare(tmp_path, command, "compile", MODEL, "-o", "model.kiln")
    run_bare(tmp_path, command, "run", "model.kiln", "--inputs", INPUTS, "-o", "outputs.npz")
    assert_outputs_are_right(tmp_path)


def is_plain(case):
    """The command needs no option for it, and an .npz file can hold its arrays."""
    return not case["refusal"] and not case["options"] and "bfloat16" not in str(case["runs"])


@pytest.mark.parametrize("suite", SUITES)
def test_the_wheel_reads_each_format(from_wheel, suite, tmp_path):
    name = next(name for name, case in descriptions(suite).items() if is_plain(case))
    folder = unpack(suite, tmp_path) / name
    case = Case.load(folder)
    inputs, expected = case.runs[0]
    np.savez(tmp_path / "inputs.npz", **inputs)
    run_bare(tmp_path, from_wheel / "bin/kiln", "run", folder / case.model, "--inputs", "inputs.npz", "-o", "out.npz")
    assert error(dict(np.load(tmp_path / "out.npz")), expected) <= 1


def test_torch_finds_the_wheels_backend(wheel, tmp_path):
    pip_install(TORCH_PYTHON, "--no-deps", "--target", tmp_path / "packages", wheel)
    program = "import torch; print(torch.compile(lambda x: x * 2 + 1, backend='kiln')(torch.ones(2)).tolist())"
    assert run_bare(tmp_path, TORCH_PYTHON, "-c", program, PYTHONPATH=str(tmp_path / "packages")) == "[3.0, 3.0]\n"


def test_the_wheel_carries_the_libraries_that_it_needs(from_wheel):
    (package,) = from_wheel.glob("lib/*/site-packages/kiln")
    modules = [*package.glob("*.so"), package / "kiln-hdf5"]
    assert len(modules) > 1
    needed = re.findall(r"(\S+?)\.so\S* => (\S+)", subprocess.check_output(["ldd", *modules], text=True))
    assert {name for name, path in needed if not Path(path).is_relative_to(from_wheel)} <= BASE_LIBRARIES


def test_the_wheel_carries_the_licences_of_what_is_in_it(from_wheel):
    (folder,) = from_wheel.glob("lib/*/site-packages/tensorkiln-*.dist-info/licenses/third-party")
    for part in [
        "llvm",
        "libprotobuf",
        "libzip",
        "libhdf5",
        "libflatbuffers",
        "libcli11",
        "nlohmann",
        "nanobind",
        "robin-map",
    ]:
        assert any("Copyright" in path.read_text() for path in folder.glob(f"{part}*/*")), part


@pytest.mark.parametrize("imports", ["kiln, torch, onnxruntime", "torch, onnxruntime, kiln"])
def test_the_package_works_beside_torch_and_onnxruntime(imports, wheel, tmp_path):
    pip_install(TORCH_PYTHON, "--no-deps", "--target", tmp_path / "packages", wheel)
    # The compiler is loaded on first use, so Kiln is used both where it is imported and after the others have been.
    program = "".join(f"import {name}\n" + (USE_KILN if name == "kiln" else "") for name in imports.split(", "))
    program += f"""
assert (torch.ones(2, 3) @ torch.ones(3, 2)).sum() == 12
onnxruntime.InferenceSession({str(MODEL)!r}).run(None, dict(numpy.load({str(INPUTS)!r})))
"""
    run_bare(tmp_path, TORCH_PYTHON, "-c", program + USE_KILN, PYTHONPATH=str(tmp_path / "packages"))
    assert_outputs_are_right(tmp_path)
