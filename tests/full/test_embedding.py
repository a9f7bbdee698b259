"""Embedding, where it needs another build or an emulator."""

import subprocess

import pytest

from tests.embedding.programs import CLASSIFY, expect_trousers, for_library, run
from tests.embedding.test_threads import share_a_model
from tests.full import emulation
from tests.support import models
from tests.support.command import KILN, UNSUPPORTED, succeed


@pytest.fixture(scope="module", autouse=True)
def tools():
    """With a cross-compiler at hand, the build includes a runtime for aarch64."""
    emulation.build_runner()
    run("make", "setup", cwd=models.ROOT)


def linked_with(build, compiler, folder):
    run("cmake", "--install", build, "--component", "runtime", "--prefix", folder)
    run(
        compiler,
        CLASSIFY,
        f"-I{folder}/include",
        f"-L{folder}/lib",
        f"-Wl,-rpath,{folder}/lib",
        "-lkiln_runtime",
        "-o",
        folder / "main",
    )
    return folder / "main"


def test_one_artifact_serves_each_cpu_and_an_old_one_gets_a_message(tmp_path):
    succeed("compile", models.EXAMPLE, "--target", "x86-64-v3,x86-64-v4,aarch64", "-o", artifact := tmp_path / "m.kiln")
    program = linked_with(KILN.parent, "clang-19", tmp_path / "x86")
    expect_trousers(run(program, artifact))
    expect_trousers(run("qemu-x86_64", "-cpu", "Haswell", program, artifact))
    expect_trousers(
        run(*emulation.QEMU, linked_with(emulation.BUILD, "aarch64-linux-gnu-gcc", tmp_path / "arm"), artifact)
    )
    refused = subprocess.run(["qemu-x86_64", "-cpu", "Nehalem", program, artifact], capture_output=True, text=True)
    assert refused.returncode == UNSUPPORTED
    assert '"x86-64-v3" needs "avx", "avx2"' in refused.stderr


def test_a_c_library_for_aarch64(tmp_path):
    succeed("compile", models.EXAMPLE, "--target", "aarch64", "--emit", "c-lib", "-o", tmp_path / "libnet.a")
    (tmp_path / "main.c").write_text(for_library("net"))
    run("aarch64-linux-gnu-gcc", "main.c", "libnet.a", "-lm", "-lpthread", cwd=tmp_path)
    expect_trousers(run(*emulation.QEMU, tmp_path / "a.out"))
    (tmp_path / "main.c").write_text(for_library("net").replace('"images"', '"typo"'))
    run("aarch64-linux-gnu-gcc", "-static", "main.c", "libnet.a", "-lm", "-lpthread", cwd=tmp_path)
    with pytest.raises(AssertionError, match='no input "typo"'):
        run(*emulation.QEMU, tmp_path / "a.out")


def test_thread_sanitizer_finds_no_race(tmp_path):
    run("cmake", "--preset", "thread-runtime", cwd=models.ROOT)
    run("cmake", "--build", "--preset", "thread-runtime", cwd=models.ROOT)
    assert len(share_a_model(models.ROOT / "build/thread-runtime", tmp_path, "-fsanitize=thread")) == 5
