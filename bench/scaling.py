"""Measures how a compile grows: in time with the number of nodes, and in memory with the size of the weights."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.report import cpu_name, markdown_table

WIDTH = 32
NODES = (2_000, 20_000)
ROUNDS = 3
LAYER_WIDTH = 8192
LAYERS = 16  # of 256 MiB

# Given a number and the name of its input, the nodes of a block, whose last gives the result, and its weights.
Block = Callable[[int, str], tuple[list[onnx.NodeProto], list[onnx.TensorProto]]]


def weight(number: int, *shape: int) -> onnx.TensorProto:
    return numpy_helper.from_array(np.random.default_rng(number).standard_normal(shape, np.float32) / 8, f"w{number}")


def node(kind: str, number: int, *inputs: str) -> onnx.NodeProto:
    return helper.make_node(kind, inputs, [f"{kind}{number}"], f"{kind}{number}")


def residual(i: int, x: str) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    nodes = [node("MatMul", i, x, f"w{i}"), node("Relu", i, f"MatMul{i}"), node("Add", i, f"Relu{i}", x)]
    return [*nodes, node("Softmax", i, f"Add{i}")], [weight(i, WIDTH, WIDTH)]


def elementwise(i: int, x: str) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    return [node("Mul", i, x, f"w{i}"), node("Tanh", i, f"Mul{i}")], [weight(i, WIDTH)]


def branching(i: int, x: str) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
    return [node("MatMul", i, "x", f"w{i}"), node("Add", i, x, f"MatMul{i}")], [weight(i, WIDTH, WIDTH)]


def save(path: Path, width: int, nodes: list[onnx.NodeProto], weights: list[onnx.TensorProto]) -> Path:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [16, width]) for name in ("x", nodes[-1].output[0]))
    onnx.save(
        helper.make_model(
            helper.make_graph(nodes, "g", [x], [y], weights), opset_imports=[helper.make_opsetid("", 17)]
        ),
        path,
    )
    return path


def repeated(block: Block, count: int, folder: Path) -> Path:
    nodes, weights = block(0, "x")
    while len(nodes) < count:
        more_nodes, more_weights = block(len(nodes), nodes[-1].output[0])
        nodes += more_nodes
        weights += more_weights
    return save(folder / f"{count}.onnx", WIDTH, nodes, weights)


def heavy(folder: Path) -> Path:
    """Its weights are a file beside it."""
    weights = []
    with (folder / "weights").open("wb") as file:
        for i in range(LAYERS):
            place = {"location": "weights", "offset": file.tell(), "length": 4 * LAYER_WIDTH**2}
            np.random.default_rng(i).random((LAYER_WIDTH, LAYER_WIDTH), np.float32).tofile(file)
            weights.append(TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[LAYER_WIDTH] * 2))
            weights[-1].data_location = TensorProto.EXTERNAL
            for key, value in place.items():
                weights[-1].external_data.add(key=key, value=str(value))
    nodes = [node("MatMul", i, f"MatMul{i - 1}" if i else "x", f"w{i}") for i in range(LAYERS)]
    return save(folder / "heavy.onnx", LAYER_WIDTH, nodes, weights)


def measure(*command: str | Path) -> tuple[float, int]:
    """Seconds, and the most bytes that were resident, which include those of mapped files."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def compile_by_command(model: Path) -> tuple[float, int]:
    return measure(Path(sys.executable).with_name("kiln"), "compile", model, "-o", model.with_suffix(".kiln"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("--no-weights", action="store_true", help="skip the model that needs 9 GB of disk")
    arguments = parser.parse_args()
    print(cpu_name())
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as folder:
        rows = []
        for block in (residual, elementwise, branching):
            paths = [repeated(block, count, Path(folder)) for count in NODES]
            small, large = (min(compile_by_command(path)[0] for _ in range(ROUNDS)) for path in paths)
            rows.append({"blocks": block.__name__, "s": f"{small:.2f}, {large:.2f}", "ratio": f"{large / small:.1f}"})
        print(f"\nThe time to compile {NODES[0]} and {NODES[1]} nodes\n\n{markdown_table(rows)}\n", flush=True)
        if not arguments.no_weights:
            seconds, peak = compile_by_command(heavy(Path(folder)))
            size = Path(folder, "weights").stat().st_size
            print(
                f"{size / 2**30:.0f} GiB of weights compile in {seconds:.0f} s, in {peak / size:.2f} times that memory"
            )


if __name__ == "__main__":
    main()
