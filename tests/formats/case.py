"""A model that a framework saved, with what that framework computes for it. This needs NumPy alone."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field

import numpy as np


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


@dataclass
class Case:
    # The file or folder to read, relative to the case's folder.
    model: str
    # Pairs of inputs and outputs, each a dict of arrays by Kiln's name and in its order. One compiled model runs them
    # all in turn, so they can show open sizes and state.
    runs: list
    # The framework's names for what the saved model holds and its outputs depend on.
    operators: list = field(default_factory=list)
    # Arguments of `kiln.read`, as JSON can hold them. `weights` is relative to the case's folder.
    options: dict = field(default_factory=dict)
    # How far an integer output may be off: for quantised operators whose rounding the framework leaves open.
    steps: int = 0
    # A regular expression for the error, if reading, compiling or running has to fail. Such a case counts no operator.
    refusal: str | None = None

    def save(self, folder):
        """Beside the model. Arrays go end to end into one file, since .npz neither compresses well nor has bfloat16."""
        data = bytearray()

        def stored(array):
            array = np.asarray(array)
            start = len(data)
            data.extend(array.tobytes())
            return {"dtype": array.dtype.name, "shape": array.shape, "start": start}

        runs = [[{name: stored(array) for name, array in side.items()} for side in run] for run in self.runs]
        described = dataclasses.replace(self, runs=runs, operators=sorted(set(self.operators)))
        (folder / "case.json").write_text(json.dumps(vars(described)))
        (folder / "arrays.bin").write_bytes(data)

    @staticmethod
    def load(folder):
        import ml_dtypes  # noqa: F401 (it teaches NumPy the names of its types)

        case, data = Case(**json.loads((folder / "case.json").read_text())), (folder / "arrays.bin").read_bytes()

        def loaded(dtype, shape, start):
            return np.frombuffer(data, dtype, np.prod(shape, dtype=int), start).reshape(shape).copy()

        case.runs = [[{name: loaded(**array) for name, array in side.items()} for side in run] for run in case.runs]
        return case
