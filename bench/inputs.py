"""The inputs on which a model is measured."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from bench.accuracy import Tensors
from bench.suite import Model


def random_tensor(random: np.random.Generator, declared: onnx.TypeProto.Tensor) -> NDArray[Any]:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
    shape = [max(dimension.dim_value, 1) for dimension in declared.shape.dim]
    # 0 and 1 are valid as indices, masks and flags alike.
    values = random.integers(0, 2, shape) if dtype.kind in "biu" else random.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def random_inputs(model: Path) -> Tensors:
    """Seeded values for every input that has no default. A dimension that the file leaves open is 1."""
    graph = onnx.load(model, load_external_data=False).graph
    defaults = {initializer.name for initializer in graph.initializer}
    random = np.random.default_rng(0)
    required = [value for value in graph.input if value.name not in defaults]
    return {value.name: random_tensor(random, value.type.tensor_type) for value in required}


def sample_inputs(model: Model) -> Tensors:
    """The inputs that are stored beside `model`, or else random ones."""
    if model.inputs_path.exists():
        with np.load(model.inputs_path) as stored:
            return dict(stored)
    inputs = random_inputs(model.path)
    shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in inputs.items())
    print(f"{model.inputs_path} does not exist, so the inputs are random: {shapes}", file=sys.stderr)
    return inputs
