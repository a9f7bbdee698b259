"""The suites of cases, and their archives."""

import functools
import json
import os
import tarfile
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kiln"


@dataclass(frozen=True)
class Suite:
    """The cases that `cases()` of the module tests/formats/FORMAT/MODULE.py yields."""

    format: str
    # Of the framework; the Makefile installs each.
    environment: str
    module: str = "cases"

    @property
    def python(self):
        return CACHE / self.environment / "bin" / "python"

    @property
    def archive(self):
        return FOLDER / self.format / f"{self.module}.tar.xz"


SUITES = {
    "caffe": Suite("caffe", "legacy-venv"),
    "caffe2": Suite("caffe2", "legacy-venv"),
    "coreml": Suite("coreml", "bench-venv"),
    "darknet": Suite("darknet", "legacy-venv"),
    "mxnet": Suite("mxnet", "legacy-venv"),
    "oneflow": Suite("oneflow", "legacy-venv"),
    "keras": Suite("keras", "tensorflow-venv"),
    "paddle": Suite("paddle", "paddle-venv"),
    "paddle2": Suite("paddle", "paddle2-venv", "legacy_cases"),
    "pytorch": Suite("pytorch", "bench-venv"),
    "tensorflow": Suite("tensorflow", "tensorflow-venv"),
    "tensorflow-graphs": Suite("tensorflow", "tensorflow-venv", "graph_cases"),
    "tflite": Suite("tflite", "tensorflow-venv"),
}


def pack(folder, archive):
    """The same files give the same archive, with nothing of this machine in it."""
    with tarfile.open(archive, "w:xz", preset=9) as tar:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.size = path.stat().st_size
            with path.open("rb") as content:
                tar.addfile(entry, content)


def unpack(name, folder):
    with tarfile.open(SUITES[name].archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


@functools.cache
def descriptions(name):
    """The content of each case.json in a suite's archive, by the name of its case."""
    if not SUITES[name].archive.exists():
        return {}
    with tarfile.open(SUITES[name].archive) as tar:
        entries = (entry for entry in tar if entry.name.endswith("/case.json"))
        return {entry.name.partition("/")[0]: json.load(tar.extractfile(entry)) for entry in entries}


def operators(format):
    """Those that some case of the format compares with the framework."""
    cases = [case for name, suite in SUITES.items() if suite.format == format for case in descriptions(name).values()]
    return {operator for case in cases if not case["refusal"] for operator in case["operators"]}
