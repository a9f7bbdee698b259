"""The outputs that every engine is held to."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.accuracy import Tensors, error
from bench.engines import Run, load_onnxruntime

# Any code matches a network whose output has faded to a constant, so two inputs must be this many tolerances apart.
LEAST_DISTANCE = 100


@dataclass(frozen=True)
class Sample:
    inputs: Tensors
    expected: Tensors


class SamplePair(NamedTuple):
    given: Sample
    other: Sample

    @property
    def distance(self) -> float:
        """How far apart the two samples' outputs are, in tolerances."""
        return error(self.other.expected, self.given.expected)


def load_oracle(model: Path) -> Run:
    """ONNX Runtime with its optimisations off, when it runs each node as the file states it."""
    return load_onnxruntime(model, 1, {}, optimize=False)


def sample_pair(model: Path, inputs: Tensors) -> SamplePair:
    """`inputs`, and the same with the largest tensor reversed, which keeps indices and masks in their range."""
    largest = max(inputs, key=lambda name: inputs[name].size)
    other = {**inputs, largest: np.array(np.flip(inputs[largest]), order="C")}
    oracle = load_oracle(model)
    return SamplePair(Sample(inputs, oracle(inputs)), Sample(other, oracle(other)))
