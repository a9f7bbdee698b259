"""Kiln compiles trained models into one file of fast native code.

model = kiln.compile("model.onnx")
outputs = model.run({"x": x})
model.save("model.kiln")
"""

from kiln import _runtime
from kiln._error import Error
from kiln._graph import Graph, compile, read
from kiln._model import Model, Port, load

__all__ = ["Error", "Graph", "Model", "Port", "compile", "load", "read"]
__version__ = _runtime.version
