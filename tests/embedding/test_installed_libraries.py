"""Programs outside the checkout, built against what `cmake --install` puts in place."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.embedding.programs import CLASSIFY, STRICT, expect_trousers, run
from tests.formats.case import Case
from tests.formats.suites import descriptions, unpack
from tests.support import models
from tests.support.command import KILN

PROJECT = """cmake_minimum_required(VERSION 3.16)
project(user C CXX)
find_package(Kiln 0.1 REQUIRED COMPONENTS runtime compiler)
add_executable(classify classify.c)
target_link_libraries(classify Kiln::runtime)
add_executable(compile_and_run compile_and_run.cc)
target_compile_features(compile_and_run PRIVATE cxx_std_17)
target_link_libraries(compile_and_run Kiln::compiler)
"""
COMPILE = "#include <kiln.h>\nint main(int n, char** words) { return kiln_compile(words[1], words[2], NULL); }"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after it is installed."""
    folder = tmp_path_factory.mktemp("installed")
    for component in ("runtime", "compiler"):
        run("cmake", "--install", KILN.parent, "--component", component, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def with_pkg_config(prefix, package, source, program):
    flags = run(
        "pkg-config", "--cflags", "--libs", package, env=os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    )
    run("clang-19", source, "-o", program, *flags.split(), f"-Wl,-rpath,{prefix}/lib")
    return program


def test_cmake_finds_both_libraries(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    for source in (CLASSIFY, Path(__file__).with_name("compile_and_run.cc")):
        shutil.copy(source, tmp_path)
    tools = os.environ | {"CC": "clang-19", "CXX": "clang++-19", "CXXFLAGS": " ".join(STRICT)}
    run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", env=tools)
    run("cmake", "--build", tmp_path)
    run(prefix / "bin/kiln", "compile", models.EXAMPLE, "-o", tmp_path / "example.kiln")
    expect_trousers(run(tmp_path / "classify", tmp_path / "example.kiln"))
    printed = run("./compile_and_run", models.scale(tmp_path), "scale.kiln", models.EXAMPLE, "other.kiln", cwd=tmp_path)
    lines = ["1 1", "2 the workspace has .*", "y 6", "y 6", "2 .*multiple of 64", '2 .*"absent.onnx".*']
    assert re.fullmatch("\n".join([*lines, '2 there is no target "z80".*', "2 .*ask for help.*", ""]), printed)


def test_pkg_config_finds_both_libraries(prefix, tmp_path):
    (tmp_path / "compile.c").write_text(COMPILE)
    compiler = with_pkg_config(prefix, "kiln-compiler", tmp_path / "compile.c", tmp_path / "compile")
    run(compiler, models.EXAMPLE, tmp_path / "model.kiln")
    expect_trousers(run(with_pkg_config(prefix, "kiln-runtime", CLASSIFY, tmp_path / "classify"), cwd=tmp_path))

    name = next(
        name for name, case in descriptions("keras").items() if case["model"].endswith(".h5") and not case["refusal"]
    )
    folder = unpack("keras", tmp_path / "keras") / name
    run(compiler, folder / Case.load(folder).model, tmp_path / "needs_hdf5.kiln")


def test_the_runtime_is_small_and_needs_only_the_c_library(prefix):
    library = prefix / "lib/libkiln_runtime.so"
    assert library.stat().st_size < 500_000
    needed = re.findall(r"\(NEEDED\).*\[(lib\w+|ld)", run("readelf", "--dynamic", library))
    assert set(needed) <= {"libc", "libm", "ld"}
