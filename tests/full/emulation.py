"""Running aarch64 artifacts under QEMU, through the cross-compiled runtime."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import kiln

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/aarch64-runtime"
RUNNER = BUILD / "run_artifact"
PACKAGES = ["g++-aarch64-linux-gnu", "qemu-user"]
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


def build_runner():
    source = Path(__file__).with_name("run_artifact.c")
    for command in [
        [ROOT / "scripts/install_system_packages.sh", *PACKAGES],
        ["cmake", "--preset", "aarch64-runtime"],
        ["cmake", "--build", "--preset", "aarch64-runtime"],
        [
            "aarch64-linux-gnu-gcc",
            source,
            "-Iinclude",
            f"-L{BUILD}",
            "-lkiln_runtime",
            "-Wl,-rpath,$ORIGIN",
            "-o",
            RUNNER,
        ],
    ]:
        subprocess.run(command, cwd=ROOT, check=True)


def encode(array):
    return np.array([array.ndim, *array.shape, array.nbytes], np.int64).tobytes() + array.tobytes()


def decode(stream, dtype):
    rank = int.from_bytes(stream.read(8), "little")
    *shape, size = np.frombuffer(stream.read(8 * (rank + 1)), np.int64)
    return np.frombuffer(stream.read(size), dtype).reshape(shape)


def emulate(model, feeds, threads=2, page_bytes=4096, cpu="cortex-a53"):
    """The outputs of a compiled model for each of `feeds`, by name. The default CPU has no extension."""
    inputs = b"".join(encode(feed[port.name]) for feed in feeds for port in model.inputs)
    with tempfile.TemporaryDirectory() as folder:
        model.save(artifact := Path(folder, "model.kiln"))
        command = [*QEMU, "-cpu", cpu, "-p", str(page_bytes), RUNNER, artifact, str(threads), str(len(feeds))]
        result = subprocess.run(command, input=inputs, capture_output=True)
    if result.returncode != 0:
        raise RuntimeError(f"exit code {result.returncode}: {result.stderr.decode()}")
    stream = io.BytesIO(result.stdout)
    return [{port.name: decode(stream, port.dtype) for port in model.outputs} for _ in feeds]


def emulated(model, feeds):
    """An engine for tests/random_onnx."""
    compiled = kiln.compile(model, target="aarch64", guard_pages=True)
    return [list(outputs.values()) for outputs in emulate(compiled, feeds)]
