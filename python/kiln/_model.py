"""Models that can run."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, Protocol, SupportsIndex, TypeAlias, TypeGuard

import numpy as np

from kiln import _runtime
from kiln._arrays import Array, as_array, capsule_of, dense, is_on_cuda
from kiln._error import Error
from kiln._job import world
from kiln._ports import Port, describe, describe_tensors, from_tensors, to_tensors

Path: TypeAlias = str | os.PathLike[str]
# A test for an abstract class is slow, so the usual one comes first.
MAPPINGS = (dict, Mapping)


class Runner(Protocol):
    """A context of the runtime, or the interpreter."""

    def run(self, arrays: list[Array], /) -> Sequence[tuple[list[int], Any]]: ...
    def reset(self) -> None: ...


class Model:
    """What `compile` and `load` give. Any number of threads may run it at once, each with its own state."""

    def __init__(
        self, whole: _runtime.Signature, make_runner: Callable[[], Runner], artifact: _runtime.Model | None = None
    ) -> None:
        self._whole = whole
        self._signature = signature = whole.without_state()
        self._visible = signature.without_companions()
        self._make_runner = make_runner
        self._artifact = artifact
        self._inputs = describe(signature.inputs)
        self._outputs = describe(signature.outputs)
        self._input_tensors = describe_tensors(signature.inputs)
        self._output_tensors = describe_tensors(signature.outputs)
        self._has_only_tensors = (self._inputs, self._outputs) == (self._input_tensors, self._output_tensors)
        self._positions = {port.name: index for index, port in enumerate(self._inputs)}
        self._output_names = [port.name for port in self._outputs]
        self._input_types = [port.dtype for port in self._inputs]
        self._output_types = [port.dtype for port in self._output_tensors]
        self._aliases = [(index, port.alias) for index, port in enumerate(signature.outputs) if port.alias is not None]
        self._is_plain = self._has_only_tensors and not self._aliases
        self._thread = threading.local()

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self._outputs

    @property
    def parts(self) -> dict[str, tuple[slice, ...]]:
        """For each input and output of which this rank has only a part, the index that picks that from the whole."""
        starts = self._whole.starts
        return {
            port.name: tuple(
                slice(None) if isinstance(extent, str) else slice(start, start + extent)
                for start, extent in zip(starts[port.name], port.shape, strict=True)
            )
            for port in self._input_tensors + self._output_tensors
            if port.name in starts
        }

    def run(self, inputs: Mapping[str, object]) -> dict[str, Any]:
        """Runs the model on inputs given by name, and returns its outputs by name, in the model's order."""
        if not isinstance(inputs, MAPPINGS):
            raise Error(f"run takes a dict of inputs by name, not {type(inputs).__name__}; model(x) takes positions")
        values: list[object] = [None] * len(self._inputs)
        for name, value in inputs.items():
            if name not in self._positions:
                self._whole.refuse_state(str(name))
                self._visible.refuse_name(str(name))
            values[self._positions[name]] = value
        outputs = self._run(values) if self._are_ready(values) else self._convert_and_run(values)
        return dict(zip(self._output_names, outputs))  # noqa: B905, since the keyword takes a tenth of a tiny run

    def __call__(self, *inputs: object) -> Any:
        """Runs the model on inputs given in order. Returns an array, or a tuple of them if there are several."""
        values = list(inputs)
        if self._are_ready(values):
            outputs = self._run(values)
        elif len(values) == 1 and isinstance(values[0], Mapping):
            raise Error("model(...) takes arrays in order; for a dict of inputs by name, use model.run(...)")
        else:
            outputs = self._convert_and_run(values)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def reset(self) -> None:
        """Forgets the calling thread's state, so that its next run starts from zeros."""
        self._runner().reset()

    def save(self, path: Path) -> None:
        """Writes the artifact, atomically. It says what is state, but does not hold the state's value.

        All the ranks of a sharded model make this call, and the first writes their shares into the one file.
        """
        if self._artifact is None:
            raise Error('the target "reference" is the interpreter, and has no artifact to save')
        self._artifact.save(path)

    def __reduce__(self) -> NoReturn:
        raise Error("a Model cannot be pickled or copied: use model.save(path), and then kiln.load(path)")

    def __repr__(self) -> str:
        return f"kiln.Model(inputs={self._inputs}, outputs={self._outputs})"

    def _convert_and_run(self, values: Sequence[object]) -> list[Any]:
        if len(values) != len(self._inputs):
            self._visible.refuse_count(len(values))
        for index, value in enumerate(values):
            if value is None and not self._inputs[index].is_optional:
                self._visible.refuse_missing(index)
        if self._has_only_tensors:
            runner = self._runner() if any(map(is_on_cuda, values)) else None
            if isinstance(runner, _runtime.Context) and runner.stream is not None:
                return self._run_on_device(runner, values)
            return self._call_with_tensors(values)
        return from_tensors(self._outputs, self._call_with_tensors(to_tensors(self._inputs, values)))

    def _call_with_tensors(self, values: Sequence[object]) -> list[Array]:
        given = [self._checked(index, value) for index, value in enumerate(values)]
        for _, alias in self._aliases:
            if not given[alias].flags.writeable:
                raise Error(
                    f"input {self._input_tensors[alias].name!r} is updated in place, but the array is read-only"
                )
        outputs = self._run([dense(array) for array in given])
        for index, alias in self._aliases:
            if outputs[index] is not given[alias]:  # a dense copy was updated, or the interpreter ran
                given[alias][...] = outputs[index]
                outputs[index] = given[alias]
        return outputs

    def _run_on_device(self, context: _runtime.Context, values: Sequence[Any]) -> list[Any]:
        """Each tensor's library makes the model's stream wait for its own."""
        for _, alias in self._aliases:
            if not is_on_cuda(values[alias]):
                raise Error(f"input {self._inputs[alias].name!r} is updated in place, and so must be on the device too")
        given = [
            capsule_of(port.name, value, context.stream) if is_on_cuda(value) else dense(self._checked(index, value))
            for index, (port, value) in enumerate(zip(self._inputs, values, strict=True))
        ]
        return [values[output] if type(output) is int else output for output in context.run_on_device(given)]

    def _are_ready(self, values: list[object]) -> TypeGuard[list[Array]]:
        """The usual case, in which nothing has to be converted. A small model spends most of a call in this class."""
        if not self._is_plain or len(values) != len(self._input_types):
            return False
        for index, value in enumerate(values):
            if type(value) is not np.ndarray or value.dtype != self._input_types[index] or not value.flags.carray:
                return False
        return True

    def _run(self, arrays: list[Array]) -> list[Array]:
        outputs: list[Array] = []
        for shape, data in self._runner().run(arrays):
            dtype = self._output_types[len(outputs)]
            outputs.append(arrays[data] if type(data) is int else np.ndarray(shape, dtype, data))
        return outputs

    def _checked(self, index: int, value: object) -> Array:
        """Native code checks shapes. It sees only bytes, so types are checked here."""
        port = self._input_tensors[index]
        array = as_array(port.name, value)
        if array.dtype != port.dtype and array.dtype != port.dtype.newbyteorder():
            self._signature.inputs[index].refuse_type(str(array.dtype))
        return array

    def _runner(self) -> Runner:
        runner: Runner | None = getattr(self._thread, "runner", None)
        if runner is None:
            runner = self._thread.runner = self._make_runner()
        return runner


class Share(Model):
    """One rank's share of a model. A mistake in a call on one rank is an error on all."""

    def run(self, inputs: Mapping[str, object]) -> dict[str, Any]:
        with world().reporting_failure():
            return super().run(inputs)

    def __call__(self, *inputs: object) -> Any:
        with world().reporting_failure():
            return super().__call__(*inputs)

    def save(self, path: Path) -> None:
        with world().reporting_failure():
            super().save(path)


def thread_count(threads: int | None) -> int:
    if not isinstance(threads, SupportsIndex | None):
        raise Error(f"the number of threads must be an integer, not {threads!r}")
    return _runtime.thread_count(threads or 0)


def model_of(artifact: _runtime.Model, threads: int) -> Model:
    signature = artifact.signature
    return (Share if signature.has_peers else Model)(signature, lambda: _runtime.Context(artifact, threads), artifact)


def load(path: Path, threads: int | None = None) -> Model:
    """Maps an artifact. It holds native code: trust it as you would a shared library.

    `threads` is how many threads a run may use. By default there is one for each CPU that the process may use.
    """
    if not isinstance(path, str | os.PathLike):
        raise Error(f"load takes the path of an artifact, not {type(path).__name__}: it maps the file")
    return model_of(_runtime.load(path), thread_count(threads))
