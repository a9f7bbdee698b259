"""Kiln compiles trained models into one file of fast native code.

model = kiln.compile("model.onnx")
outputs = model.run({"x": x})
model.save("model.kiln")
"""

import importlib as _importlib
import types as _types

from kiln import _runtime, ops, optim
from kiln._compiling import compile
from kiln._error import Error
from kiln._grad import grad
from kiln._graph import Graph, read
from kiln._jit import jit
from kiln._job import rank, rank_count
from kiln._model import Model, load
from kiln._plan import plan
from kiln._plugins import load_plugin
from kiln._ports import Port
from kiln._session import InferenceSession, ModelMetadata, NodeArg
from kiln._session_options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from kiln._tensor import Tensor
from kiln._trace import Spec, trace
from kiln._trainer import Trainer

__all__ = ["Error", "Graph", "Model", "Port", "Spec", "Tensor", "compile", "jit", "load", "ops", "read", "trace"]
__all__ += ["Trainer", "grad", "optim"]
__all__ += ["load_plugin", "plan", "rank", "rank_count"]
# ONNX Runtime's names.
__all__ += [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]
__version__ = _runtime.version


def __getattr__(name: str) -> _types.ModuleType:
    """`kiln.onnx_backend` is imported on first use, since it alone needs the onnx package."""
    if name != "onnx_backend":
        raise AttributeError(f"module 'kiln' has no attribute {name!r}")
    return _importlib.import_module("kiln.onnx_backend")
