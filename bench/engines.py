"""The engines that are compared, each with its best ordinary settings.

Each is imported only where it is used, so that a process's memory holds one engine alone.
"""

from __future__ import annotations  # MXNet's exporter imports this in Python 3.9

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.accuracy import Tensors
from bench.suite import Model

Run = Callable[[Tensors], Tensors]
Shapes = Mapping[str, tuple[int, ...]]

# Importing OpenVINO would report to its makers' servers. Without this module it does not.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


@dataclass(frozen=True)
class Engine:
    name: str
    package: str
    load: Callable[[Path, int, Shapes], Run]  # a file, for a number of threads and inputs of these shapes
    # Writes the file that `load` takes, given sample inputs. None if the engine loads ONNX itself.
    compile: Callable[[Model, Tensors, Path], None] | None = None
    may_fail: bool = False  # If it fails or is wrong, the others are still measured.
    environment: str | None = None  # the one in the cache that holds its package, if this one does not


def compile_static(model: Model, inputs: Tensors, artifact: Path) -> None:
    import kiln

    kiln.compile(model.path, shapes={name: tensor.shape for name, tensor in inputs.items()}).save(artifact)


def compile_symbolic(model: Model, _inputs: Tensors, artifact: Path) -> None:
    import kiln

    kiln.compile(model.symbolic_path).save(artifact)


def load_kiln(artifact: Path, threads: int, _shapes: Shapes) -> Run:
    import kiln

    return kiln.load(artifact, threads=threads).run


def load_onnxruntime(model: Path, threads: int, _shapes: Shapes, optimize: bool = True) -> Run:
    import onnxruntime

    levels = onnxruntime.GraphOptimizationLevel
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimize else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def load_openvino(model: Path, threads: int, shapes: Shapes) -> Run:
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: list(shape) for name, shape in shapes.items()})
    # Left to itself it computes in bfloat16 where the CPU has that.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    names = [result.get_friendly_name().removesuffix("/sink_port_0") for result in network.get_results()]
    return lambda inputs: dict(
        zip(names, request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple(), strict=True)
    )


KILN = Engine("kiln", "kiln", load_kiln, compile_static)
KILN_SYMBOLIC = Engine("symbolic", "kiln", load_kiln, compile_symbolic)
PEERS = (
    Engine("onnxruntime", "onnxruntime", load_onnxruntime),
    Engine("openvino", "openvino", load_openvino, may_fail=True),
)
