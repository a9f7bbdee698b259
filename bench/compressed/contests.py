"""What is raced, and how each engine's answer is judged first."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.accuracy import Tensors
from bench.compressed import layers
from bench.compressed.files import INT4, INT8, PERCENT_ZEROS, PRUNED, file_of
from bench.engines import Engine, load_kiln, load_onnxruntime
from bench.formats import engines as formats
from bench.inputs import sample_inputs
from bench.measure import Judge, within_tolerance
from bench.oracle import Sample, SamplePair, sample_pair
from bench.suite import Model, find

# A model that mixes codes and floats is right if its error against the float model is within this of the peer's.
ERROR_RATIO = 1.5
PEER = Engine("onnxruntime", "onnxruntime", load_onnxruntime)


@dataclass(frozen=True)
class Contest:
    """The first entrant is the one that is measured, and the others are what it is measured against."""

    name: str
    entrants: Sequence[tuple[Engine, Model]]
    samples: Callable[[], SamplePair]
    judge: Judge = within_tolerance


def compile_for(target: str, model: Model, inputs: Tensors, artifact: Path) -> None:
    import kiln

    kiln.compile(model.path, target, shapes={name: x.shape for name, x in inputs.items()}).save(artifact)


def kiln_as(name: str, target: str) -> Engine:
    return Engine(name, "kiln", load_kiln, functools.partial(compile_for, target))


def distance(outputs: Tensors, expected: Tensors) -> float:
    return float(np.sqrt(sum(np.sum(np.square(outputs[name] - expected[name], dtype=float)) for name in expected)))


def against_float(name: str, form: str, target: str) -> Contest:
    model = find(name)
    compressed = replace(model, path=file_of(name, form))

    def judge(_engine: Engine, outputs: Tensors, sample: Sample) -> float:
        peer = load_onnxruntime(compressed.path, 1, {})(sample.inputs)
        return distance(outputs, sample.expected) / (ERROR_RATIO * distance(peer, sample.expected))

    entrants = [(kiln_as("kiln", target), compressed), (kiln_as("float32", target), model), (PEER, compressed)]
    return Contest(f"{name} {form}", entrants, lambda: sample_pair(model.path, sample_inputs(model)), judge)


def compile_dense(target: str, model: Model, inputs: Tensors, artifact: Path) -> None:
    import kiln

    shapes = {name: x.shape for name, x in inputs.items()}
    kiln.compile(model.path, target, shapes, disable_passes=["sparsify"]).save(artifact)


def against_dense(percent: int, target: str) -> Contest:
    model = replace(find(PRUNED), path=file_of(PRUNED, f"pruned{percent}"))
    dense = Engine("dense", "kiln", load_kiln, functools.partial(compile_dense, target))
    entrants = [(kiln_as("kiln", target), model), (dense, model)]
    return Contest(f"{PRUNED} {percent}% zeros", entrants, lambda: sample_pair(model.path, sample_inputs(find(PRUNED))))


def against_litert(path: Path) -> Contest:
    """LiteRT's default kernels round in their own way, so only Kiln is held to its reference kernels' results."""
    model = Model(path.stem, path, path)

    def judge(engine: Engine, outputs: Tensors, sample: Sample) -> float:
        return 0 if engine is formats.LITERT else within_tolerance(engine, outputs, sample)

    entrants = [(formats.kiln_reading("kiln"), model), (formats.LITERT, model)]
    return Contest(f"{path.parent.name}/{path.name}", entrants, lambda: layers.litert_samples(path), judge)


def of_layer(name: str, target: str) -> Contest:
    layer, model = layers.LAYERS[name], Model(name, Path(name), Path(name))
    entrants = [(Engine(way, "kiln", functools.partial(layers.load, way, target)), model) for way in layer.ways]
    return Contest(name, entrants, layer.samples)


def groups(target: str, tflite: Sequence[Path]) -> Iterator[tuple[str, list[Contest]]]:
    yield "int8", [against_float(name, "int8", target) for name in INT8]
    yield "int7", [against_float(name, "int7", target) for name in INT8]
    yield "int4", [against_float(INT4, "int4", target)]
    yield "pruned", [against_dense(percent, target) for percent in PERCENT_ZEROS]
    for group in ("sparse", "binary"):
        yield group, [of_layer(name, target) for name in layers.LAYERS if name.startswith(group)]
    yield "tflite", [against_litert(path) for path in tflite]
