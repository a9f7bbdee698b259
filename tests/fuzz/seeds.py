"""Valid inputs for each parser, in the form that fuzzer.cc describes."""

import functools
import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

import kiln
from tests.formats.suites import SUITES, descriptions, unpack
from tests.onnx_nodes import cases as node_cases
from tests.support import models

SEPARATOR = b"\n--8<--\n"
STORED = models.ROOT / "tests/stored/1"
# A change to a larger file is most likely one to its weights.
LARGEST = 64_000
GRAPH_FILES = (
    "saved_model.pb",
    "saved_model.pbtxt",
    "config.json",
    "__model__",
    "model.mlir",
    "model.pb",
    "model.mlmodel",
)


@dataclass(frozen=True)
class Seeds:
    parser: str
    make: Callable


def packed(files):
    return b"".join(name.encode() + b"\n" + content + SEPARATOR for name, content in files.items())


def saved_cases(format):
    for suite in (name for name, suite in SUITES.items() if suite.format == format):
        with tempfile.TemporaryDirectory() as scratch:
            unpack(suite, Path(scratch))
            for name, case in descriptions(suite).items():
                folder = Path(scratch, name)
                paths = [it for it in folder.rglob("*") if it.is_file() and it.name not in ("case.json", "arrays.bin")]
                paths.sort(key=lambda it: (it != folder / case["model"], it.name not in GRAPH_FILES))
                files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
                shapes = [" ".join(map(str, [key, *shape])) for key, shape in case["options"].get("shapes", {}).items()]
                if len(seed := packed(files | {"shapes": "\n".join(shapes).encode()})) <= LARGEST:
                    yield seed


def onnx_models():
    for name in node_cases.names():
        if len(seed := packed({"model.onnx": node_cases.load(name).model.SerializeToString()})) <= LARGEST:
            yield seed


def in_scratch(make):
    with tempfile.TemporaryDirectory() as scratch:
        return [packed({path.name: path.read_bytes()}) for path in make(Path(scratch))]


def artifacts(folder):
    kiln.compile(models.affine(folder), "x86-64-v3,aarch64").save(folder / "plain")
    kiln.compile(models.scale(folder), "opencl").save(folder / "gpu")
    kiln.compile(models.sum_and_difference(folder), state={"sum": "a"}).save(folder / "state")
    return [folder / name for name in ("plain", "gpu", "state")]


def dumps(folder):
    kiln.compile(models.EXAMPLE, dump=folder)
    return [*folder.glob("*.kir"), models.scale(folder), models.accumulate(folder)]


def arrays(save):
    for x in (np.arange(6).reshape(2, 3).T, np.float32(1), np.ones(3, ">f2"), np.zeros((0, 2), bool)):
        save(content := io.BytesIO(), x)
        yield packed({"x": content.getvalue()})


def tensors():
    for x in (np.arange(6).reshape(2, 3), np.ones(3, np.float16)):
        typed = onnx.helper.make_tensor("x", onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape, x.ravel())
        yield from (packed({"x.pb": it.SerializeToString()}) for it in (typed, onnx.numpy_helper.from_array(x)))


def stored(name):
    return [packed({name: (STORED / name).read_bytes()})]


SEEDS = {
    "onnx": Seeds("model", onnx_models),
    **{suite.format: Seeds("model", functools.partial(saved_cases, suite.format)) for suite in SUITES.values()},
    "artifact": Seeds("artifact", lambda: in_scratch(artifacts)),
    "ir": Seeds("ir", lambda: in_scratch(dumps)),
    "npy": Seeds("npy", lambda: arrays(np.save)),
    "npz": Seeds("npz", lambda: [*arrays(np.savez), *arrays(np.savez_compressed)]),
    "tensor": Seeds("tensor", tensors),
    "recipe": Seeds("recipe", lambda: stored("recipe.json")),
    "records": Seeds("records", lambda: stored("tuning.json")),
}
