"""Single layers, each in several ways."""

import functools
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from numpy.random import Generator, default_rng

from bench.engines import Engine, Run, Shapes
from bench.formats.engines import LITERT, load_litert
from bench.oracle import Sample, SamplePair
from bench.worker import Session, Worker

ROWS, SIZE = 256, 4096
SIGNS = np.array([-1, 1], np.float32)


@dataclass(frozen=True)
class Layer:
    """A way takes `kiln.ops` and the weight, and gives a function of the input. SciPy's is not compiled."""

    weight: Callable[[Generator], Any]
    draw: Callable[[Generator], Any]
    expected: Callable[[Any, Any], Any]
    ways: Mapping[str, Callable[[Any, Any], Callable[[Any], Any]]]

    def samples(self) -> SamplePair:
        weight, inputs = self.weight(default_rng(0)), [self.draw(default_rng(seed)) for seed in (1, 2)]
        return SamplePair(*(Sample({"x": x}, {"output": self.expected(weight, x)}) for x in inputs))


def sparse_layer(density: float) -> Layer:
    return Layer(
        lambda random: scipy.sparse.random_array((3072, 768), density=density, dtype=np.float32, rng=random).tocsr(),
        lambda random: random.standard_normal((128, 768), np.float32),
        lambda weight, x: x @ weight.toarray().T,
        {
            "kiln": lambda ops, weight: lambda x: ops.sparse_dense(x, weight),
            "scipy": lambda _, weight: lambda x: x @ weight.T,
        },
    )


def binary_layer(way: Callable[[Any, Any], Callable[[Any], Any]]) -> Layer:
    return Layer(
        lambda random: random.choice(SIGNS, (SIZE, SIZE)),
        lambda random: random.choice(SIGNS, (ROWS, SIZE)),
        lambda weight, x: x @ weight.T,
        {"kiln": way, "float32": lambda _, weight: lambda x: x @ weight.T},
    )


LAYERS = {
    "sparse_dense, 90% zeros": sparse_layer(0.1),
    "sparse_dense, 99% zeros": sparse_layer(0.01),
    "binary, bitserial_dense": binary_layer(
        lambda ops, weight: lambda x: ops.bitserial_dense(x > 0, weight > 0, mode="bipolar").astype(np.float32)
    ),
    "binary, sign and matmul": binary_layer(lambda ops, weight: lambda x: ops.sign(x) @ weight.T),
}


def load(way: str, target: str, name: Path, threads: int, _shapes: Shapes) -> Run:
    import kiln

    layer = LAYERS[name.name]
    function = layer.ways[way](kiln.ops, layer.weight(default_rng(0)))
    run = function if way == "scipy" else kiln.jit(function, target=target, threads=threads)
    return lambda inputs: {"output": run(inputs["x"])}


def litert_samples(path: Path) -> SamplePair:
    """Random codes, and what LiteRT's reference kernels make of them."""
    import kiln

    (port,) = kiln.read(path).inputs
    shape = [1 if isinstance(extent, str) else extent for extent in port.shape]
    inputs = [{"x": default_rng(seed).integers(-128, 128, shape).astype(port.dtype)} for seed in (0, 1)]
    load_reference = functools.partial(load_litert, reference=True)
    with closing(Worker(Engine("reference", LITERT.package, load_reference, environment=LITERT.environment))) as worker:
        worker.ask(Session.load, path, 1, {})
        return SamplePair(*(Sample(each, worker.ask(Session.run, each)) for each in inputs))
