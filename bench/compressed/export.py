"""Writes the compressed models that the cache lacks, with ONNX Runtime's quantisers. Runs in PyTorch's environment."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from bench.compressed.files import INT4, INT8, PERCENT_ZEROS, PRUNED, file_of
from bench.suite import Model, find


class Calibration:
    """The model's sample inputs, and the same reversed."""

    def __init__(self, model: Model) -> None:
        given = dict(np.load(model.inputs_path))
        self._rest = iter([given, {name: np.flip(x).copy() for name, x in given.items()}])

    def get_next(self) -> Any:
        return next(self._rest, None)


def write_int8(model: Model, path: Path, reduce_range: bool) -> None:
    """As ONNX Runtime advises: statically for images, and dynamically for text."""
    settings = {"per_channel": True, "reduce_range": reduce_range, "weight_type": quantization.QuantType.QInt8}
    if all(x.dtype == np.float32 for x in np.load(model.inputs_path).values()):
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(model.path, path, Calibration(model), activation_type=unsigned, **settings)
    else:
        quantization.quantize_dynamic(model.path, path, op_types_to_quantize=["MatMul"], **settings)


def with_plain_products(path: Path) -> onnx.ModelProto:
    """Each product with a weight as a MatMul of its own initializer, which is all that the quantiser takes."""
    model = onnx.load(path)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "Transpose" and node.input[0] in weights:
            order = next((each.ints for each in node.attribute if each.name == "perm"), None)
            array = np.transpose(numpy_helper.to_array(weights[node.input[0]]), order)
            model.graph.initializer.append(numpy_helper.from_array(array, node.output[0]))
        elif node.op_type == "Gemm" and not any(each.name.startswith("trans") and each.i for each in node.attribute):
            product = f"{node.output[0]}.product"
            nodes.append(helper.make_node("MatMul", node.input[:2], [product], node.name))
            nodes.append(helper.make_node("Add", [product, node.input[2]], node.output))
        else:
            nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


def write_int4(model: Model, path: Path) -> None:
    quantizer = MatMulNBitsQuantizer(with_plain_products(model.path), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def write_pruned(model: Model, path: Path, percent: int) -> None:
    """The smallest of each matrix become zeros."""
    pruned = with_plain_products(model.path)
    multiplied = {node.input[1] for node in pruned.graph.node if node.op_type == "MatMul"}
    for tensor in pruned.graph.initializer:
        if tensor.name in multiplied:
            array = numpy_helper.to_array(tensor)
            kept = np.abs(array) > np.percentile(np.abs(array), percent)
            tensor.CopyFrom(numpy_helper.from_array(array * kept, tensor.name))
    onnx.save(pruned, path)


def main() -> None:
    logging.disable(logging.WARNING)
    writers: dict[tuple[str, str], Callable[[Model, Path], None]] = {(INT4, "int4"): write_int4}
    for name in INT8:
        writers[name, "int8"] = functools.partial(write_int8, reduce_range=False)
        writers[name, "int7"] = functools.partial(write_int8, reduce_range=True)
    writers |= {(PRUNED, f"pruned{each}"): functools.partial(write_pruned, percent=each) for each in PERCENT_ZEROS}
    for (name, form), write in writers.items():
        if not (path := file_of(name, form)).exists():
            path.parent.mkdir(exist_ok=True)
            write(find(name), partial := path.with_suffix(".partial.onnx"))
            partial.rename(path)


if __name__ == "__main__":
    main()
