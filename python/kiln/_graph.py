"""Graphs, and reading them. The compiler's module is imported only when it is called for, since it holds LLVM."""

import functools
import inspect
import numbers
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from kiln._arrays import as_array, dense, numpy_type
from kiln._error import Error
from kiln._model import Path
from kiln._ports import Port, describe
from kiln._torch import ExportedProgram, archive_of
from kiln._tracing import current_scope, lift, lower, snapshot, users_line

if TYPE_CHECKING:
    from kiln import _compiler

Shapes: TypeAlias = Mapping[str, Sequence[int | str]]

# By the package that a model's class comes from.
_SAVING = {
    "keras": 'model.save("model.keras")',
    "tf_keras": 'model.save("model.keras")',
    "tensorflow": 'tf.saved_model.save(module, "model", signatures=...)',
    "paddle": 'paddle.jit.save(layer, "model", input_spec=[...])',
}


class Graph:
    """What `read` and `trace` give: a model that has been typed, but not compiled."""

    def __init__(
        self, read_with: Callable[[Shapes, Sequence[str]], "_compiler.Graph"], shapes: Shapes, state: Sequence[str]
    ) -> None:
        self._read_with = read_with
        self._shapes = dict(shapes)
        self._native = read_with(shapes, state)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return describe(self._native.signature.without_state().inputs)

    @property
    def outputs(self) -> tuple[Port, ...]:
        return describe(self._native.signature.without_state().outputs)

    @property
    def weights(self) -> tuple[Port, ...]:
        """The float weights that have names, which `grad` and a `Trainer` take."""
        from kiln import _compiler

        rows = _compiler.list_weights(self._native)
        return tuple(Port(name, tuple(shape), numpy_type(dtype)) for name, shape, dtype, _ in rows)

    def for_inference(self, weights: Mapping[str, object] | None = None) -> "Graph":
        """This graph with no dropout, with its batch norms' running statistics, and with other values for `weights`."""
        from kiln import _compiler

        arrays = _checked_weights(self.weights, weights or {})

        def read_with(shapes: Shapes, state: Sequence[str]) -> _compiler.Graph:
            source = self._read_again(shapes, state) if shapes or state else self
            return _compiler.for_inference(source._pure, arrays)

        graph = Graph(read_with, {}, ())
        if nodes := _compiler.list_randomness(graph._native):
            warnings.warn(f"the graph for inference still draws random numbers, in {sorted(nodes)[:4]}", stacklevel=2)
        return graph

    def __call__(self, /, *inputs: Any, **named_inputs: Any) -> Any:
        """Inside a traced function, makes this graph a part of it. Returns a tensor, or a tuple of them."""
        names = [port.name for port in self.inputs]
        if len(inputs) > len(names) or named_inputs.keys() != set(names[len(inputs) :]):
            raise Error(
                f"{users_line()}: the graph takes the inputs {names}, not {len(inputs)} in order and "
                f"{list(named_inputs)} by name"
            )
        outputs = tuple(self._call(dict(zip(names, inputs, strict=False)) | named_inputs).values())
        return outputs[0] if len(outputs) == 1 else outputs

    def _call(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        lowered = {port.name: lower(inputs[port.name]) for port in self.inputs}
        results = current_scope("calling a Graph").call(self._pure, users_line(), lowered)
        return {port.name: result for port, result in zip(self.outputs, lift(results), strict=True)}

    @functools.cached_property
    def _pure(self) -> "_compiler.Graph":
        """Without state, if that is only what batch norms in training mode keep for later."""
        from kiln import _compiler

        has_state = len(self._native.signature.inputs) > len(self._native.signature.without_state().inputs)
        return (
            _compiler.without_state(self._native)
            if has_state and not _compiler.lasting_state(self._native)
            else self._native
        )

    def __repr__(self) -> str:
        return f"kiln.Graph(inputs={self.inputs}, outputs={self.outputs})"

    def _read_again(self, shapes: Shapes, state: Sequence[str]) -> "Graph":
        """Shapes decide what the importer folds, and state which initializers are inputs."""
        return Graph(self._read_with, {**self._shapes, **shapes}, state)


def _checked_weights(ports: Sequence[Port], weights: Mapping[str, object]) -> dict[str, "_compiler.Array"]:
    """They may be a checkpoint's tensors, which hold narrow floats as float32, and include the optimizer's."""
    if not isinstance(weights, Mapping):
        raise Error(f"weights must be a dict of arrays by name, not {type(weights).__name__}")
    by_name, arrays = {port.name: port for port in ports}, {}
    for name, value in weights.items():
        if name in by_name:
            port, array = by_name[name], as_array(name, value)
            if array.shape != port.shape or "float" not in array.dtype.name:
                raise Error(f"weight {name!r} is {port.dtype}{list(port.shape)}, not {array.dtype}{list(array.shape)}")
            arrays[name] = snapshot(name, array.astype(port.dtype, copy=False))
        elif not str(name).startswith("optimizer."):
            raise Error(f"the graph has no float weight named {name!r}; graph.weights lists them")
    return arrays


def graph_of(native: "_compiler.Graph") -> Graph:
    """One whose shapes are never changed."""
    return Graph(lambda shapes, state: native, {}, ())


def checked_shape(subject: str, shape: Sequence[int | str]) -> list[int | str]:
    def checked(extent: object) -> int | str:
        if isinstance(extent, str) and extent.isdigit():
            raise Error(f"the shape of {subject} holds the string {extent!r}; give a size as an int")
        if isinstance(extent, str) and extent:
            return extent
        if isinstance(extent, numbers.Integral) and 0 <= int(extent) < 2**63:
            return int(extent)
        raise Error(f"the shape of {subject} holds {extent!r}, which is neither a size nor the name of a symbol")

    if isinstance(shape, str) or not hasattr(shape, "__iter__"):
        raise Error(f"the shape of {subject} is {shape!r}, but must be a sequence such as (1, 3) or ('batch', 3)")
    return [checked(extent) for extent in shape]


def checked_shapes(shapes: Shapes | None) -> Shapes:
    if shapes is None:
        return {}
    if not isinstance(shapes, Mapping):
        raise Error(f"shapes must be a dict by input name, such as {{'x': (1, 3)}}, not {type(shapes).__name__}")
    return {name: checked_shape(f"input {name!r}", shape) for name, shape in shapes.items()}


def check_source(source: object) -> None:
    if hasattr(source, "SerializeToString"):
        raise Error(f"cannot read a {type(source).__name__}: pass its .SerializeToString(), or the path of its file")
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        packages = [kind.__module__.partition(".")[0] for kind in type(source).__mro__]
        advice = next(
            (f"\n  save it with {_SAVING[name]}, and pass that path" for name in packages if name in _SAVING), ""
        )
        advice = "\n  make a Graph of a function with kiln.trace" if inspect.isfunction(source) else advice
        raise Error(f"a model is given by its path or its bytes, not as {type(source).__name__}{advice}")


def listed_names(names: Sequence[str] | None) -> list[str] | None:
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(names)


def read(
    path: Path | bytes | ExportedProgram,
    shapes: Shapes | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    weights: Path | None = None,
    constants: Mapping[str, object] | None = None,
    signature: str | None = None,
) -> Graph:
    """Reads a model from its file or folder, from its bytes, or from what `torch.export.export` gave.

    `shapes` replaces the shapes that the file declares for its inputs; a string in one is a symbol. `inputs` and
    `outputs` cut the graph at named tensors. `weights` says where the weights are, if not beside the model. `constants`
    gives values for inputs, which then are inputs no more. `signature` picks one, if the model has several.
    """
    source = archive_of(path)
    check_source(source)
    return read_unchecked(
        source, checked_shapes(shapes), listed_names(inputs), listed_names(outputs), weights, constants, signature
    )


def read_unchecked(
    path: Path | bytes,
    shapes: Shapes,
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    weights: Path | None = None,
    constants: Mapping[str, object] | None = None,
    signature: str | None = None,
    state: Sequence[str] = (),
) -> Graph:
    """Here a shape may hold the empty string: a size that is left open, as if the model had declared it so."""
    from kiln import _compiler

    if not isinstance(weights, str | os.PathLike | None):
        raise Error(f"weights is the path of a file or a folder, not {type(weights).__name__}")
    if not isinstance(signature, str | None):
        raise Error(f"signature is the key of a signature, such as 'serving_default', not {type(signature).__name__}")
    arrays = {name: dense(as_array(name, value)).copy() for name, value in (constants or {}).items()}
    read_source = (
        functools.partial(_compiler.read_bytes, bytes(path))
        if isinstance(path, bytes | bytearray | memoryview)
        else functools.partial(_compiler.read_file, path)
    )

    def read_with(shapes: Shapes, state: Sequence[str]) -> _compiler.Graph:
        options = _compiler.ReadOptions()
        options.shapes = {name: list(shape) for name, shape in shapes.items()}
        options.state = list(state)
        if signature is not None:
            options.signature = signature
        if inputs is not None:
            options.inputs = inputs
        if outputs is not None:
            options.outputs = outputs
        if weights is not None:
            options.set_weights(weights)
        for name, array in arrays.items():
            options.add_constant(name, str(array.dtype), array)
        return read_source(options)

    return Graph(read_with, shapes, state)
