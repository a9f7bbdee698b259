"""Kiln, for a network in any format, and the engines of the frameworks themselves."""

from functools import partial
from pathlib import Path
from typing import Any

from bench.accuracy import Tensors
from bench.engines import Engine, Run, Shapes
from bench.formats.suite import KERAS, PYTORCH, missing_shapes
from bench.suite import Model


def compile_kiln(model: Model, inputs: Tensors, artifact: Path) -> None:
    import kiln

    ports = kiln.read(model.path, shapes=missing_shapes(model.path)).inputs
    shapes = {port.name: x.shape for port, x in zip(ports, inputs.values(), strict=True)}
    kiln.compile(model.path, shapes=shapes).save(artifact)


def load_kiln(artifact: Path, threads: int, _shapes: Shapes) -> Run:
    import kiln

    model = kiln.load(artifact, threads=threads)
    return lambda inputs: {"output": model(*inputs.values())}


def load_litert(model: Path, threads: int, _shapes: Shapes, reference: bool = False) -> Run:
    """With XNNPACK, which is its default, or else with its reference kernels."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.BUILTIN_REF if reference else OpResolverType.AUTO
    interpreter = Interpreter(str(model), num_threads=threads, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()

    def run(inputs: Tensors) -> Tensors:
        interpreter.set_tensor(source["index"], *inputs.values())
        interpreter.invoke()
        return {"output": interpreter.get_tensor(result["index"])}

    return run


def load_pytorch(model: Path, threads: int, _shapes: Shapes, compiled: bool) -> Run:
    """The module that `model` was exported from, with channels last and, if compiled, with frozen weights."""
    import torch

    from bench.formats.export_pytorch import SOURCES

    torch.set_num_threads(threads)
    module: Any = SOURCES[model.parent.name]().eval().to(memory_format=torch.channels_last)
    if compiled:
        torch._inductor.config.freezing = True
        module = torch.compile(module)

    def run(inputs: Tensors) -> Tensors:
        with torch.no_grad():
            return {"output": module(*map(torch.from_numpy, inputs.values())).numpy()}

    return run


def kiln_reading(format: str) -> Engine:
    return Engine(format, "kiln", load_kiln, compile_kiln)


LITERT = Engine("litert", "ai_edge_litert", load_litert, environment=KERAS.environment)
EAGER = Engine("eager", "torch", partial(load_pytorch, compiled=False), environment=PYTORCH.environment)
INDUCTOR = Engine(
    "torch.compile", "torch._inductor.config", partial(load_pytorch, compiled=True), environment=PYTORCH.environment
)
