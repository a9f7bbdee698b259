"""The engines that are compared, each with its best ordinary settings.

Each is imported only where it is used, so that a process's memory holds one engine alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.accuracy import Tensors
from bench.suite import Model

Run = Callable[[Tensors], Tensors]


@dataclass(frozen=True)
class Engine:
    name: str
    package: str
    load: Callable[[Path, int], Run]  # a file, for a number of threads
    # Writes the file that `load` takes, given sample inputs. None if the engine loads ONNX itself.
    compile: Callable[[Model, Tensors, Path], None] | None = None


def compile_static(model: Model, inputs: Tensors, artifact: Path) -> None:
    import kiln

    kiln.compile(model.path, shapes={name: tensor.shape for name, tensor in inputs.items()}).save(artifact)


def compile_symbolic(model: Model, _inputs: Tensors, artifact: Path) -> None:
    import kiln

    kiln.compile(model.symbolic_path).save(artifact)


def load_kiln(artifact: Path, threads: int) -> Run:
    import kiln

    return kiln.load(artifact, threads=threads).run


def load_onnxruntime(model: Path, threads: int, optimize: bool = True) -> Run:
    import onnxruntime

    levels = onnxruntime.GraphOptimizationLevel
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimize else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


KILN = Engine("kiln", "kiln", load_kiln, compile_static)
KILN_SYMBOLIC = Engine("symbolic", "kiln", load_kiln, compile_symbolic)
PEERS = (Engine("onnxruntime", "onnxruntime", load_onnxruntime),)
