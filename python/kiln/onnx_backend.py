"""Kiln as a backend of the onnx package. The module itself serves as one, as `onnx.backend.test` expects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from kiln._compiling import compile
from kiln._error import Error
from kiln._model import Model, Path
from kiln._source import Source
from kiln._variants import Binding, Variants

__all__ = ["Backend", "BackendRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class BackendRep(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, model: onnx.ModelProto | Path | bytes, **options: Any) -> None:
        source = Source(model.SerializeToString() if isinstance(model, onnx.ModelProto) else model)
        manifest = source.manifest

        def compile_variant(binding: Binding) -> Model:
            return compile(source.read(dict(binding.shapes), binding.constants()), **options)

        self._names = [declared.name for declared in manifest.inputs]
        self._outputs = base.namedtupledict("Outputs", manifest.output_names)
        self._variants = Variants(compile_variant, manifest.inputs, manifest.overridable)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a mapping by name, a list in order, or one array. The outputs can be indexed by position or name."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(self._names):
                raise Error(f"the model has the inputs {self._names}, but the number given is {len(values)}")
            inputs = dict(zip(self._names, values, strict=True))
        return self._outputs(*self._variants.run(inputs).values())


class Backend(base.Backend):
    """Keyword arguments are those of `kiln.compile`, such as `target` and `threads`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto | Path | bytes, device: str = "CPU", **kwargs: Any) -> BackendRep:
        if not cls.supports_device(device):
            raise Error(f'the device {device!r} is not supported; there is only "CPU"')
        # The onnx package's test runner passes on a test's tolerances.
        return BackendRep(model, **{name: value for name, value in kwargs.items() if name not in ("rtol", "atol")})

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on a list of arrays, in the newest opset unless `opset_version` names another."""
        names = [name for name in node.input if name]
        if len(inputs) != len(names):
            raise Error(f"the node has the inputs {names}, but the number given is {len(inputs)}")
        arrays = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True)}
        declared = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        version = kwargs.pop("opset_version", 1 if node.domain else onnx.defs.onnx_opset_version())
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], "node", declared, outputs),
            opset_imports=[onnx.helper.make_opsetid(node.domain, version)],
        )
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
