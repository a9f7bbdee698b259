"""ONNX Runtime's InferenceSession, so that changing an import is enough."""

import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from kiln._arrays import numpy_type
from kiln._cache import Cache, key_of, open_cache
from kiln._compiling import compile
from kiln._error import Error
from kiln._graph import Shapes
from kiln._model import MAPPINGS, Model, Path, model_of, thread_count
from kiln._ports import Port
from kiln._session_options import (
    CPU_PROVIDER,
    Providers,
    RunOptions,
    SessionOptions,
    check_providers,
    warn_of_unwritten_files,
)
from kiln._source import Declaration, Source
from kiln._variants import Binding, Variants

WEIGHTS_FOLDER_ENTRY = "session.model_external_initializers_file_folder_path"
# Before this version of the format every initializer had to be listed as an input, so being listed meant nothing.
FIRST_FORMAT_WITH_DEFAULTS = 4
# The others are spelled as in NumPy, without underscores.
TYPE_NAMES = {
    "float32": "float",
    "float64": "double",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float8_e8m0fnu": "float8e8m0",
}


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. An extent is a size, a name or None, and the shape is empty if the rank is unknown."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def _node_arg(declared: Declaration) -> NodeArg:
    type = f"tensor({TYPE_NAMES.get(declared.dtype, declared.dtype.replace('_', ''))})"
    type = f"seq({type})" if declared.is_sequence else type
    type = f"optional({type})" if declared.is_optional else type
    shape = () if declared.is_sequence or declared.shape is None else declared.shape
    return NodeArg(declared.name, type, [None if extent == "" else extent for extent in shape])


def _merged(declared: Declaration | None, inferred: Port, symbols: set[int | str]) -> Declaration:
    """An inferred size beats a declared name, and that beats an inferred name. Only `symbols` are the model's own."""
    shape = tuple(extent if isinstance(extent, int) or extent in symbols else "" for extent in inferred.shape)
    if declared is not None and declared.shape is not None and len(declared.shape) == len(shape):
        pairs = zip(shape, declared.shape, strict=True)
        shape = tuple(found if isinstance(found, int) or given == "" else given for found, given in pairs)
    return Declaration(inferred.name, inferred.dtype.name, shape, inferred.is_sequence, inferred.is_optional)


def _sized(declared: Declaration, dimensions: Mapping[str, int]) -> Declaration:
    if declared.shape is None:
        return declared
    return replace(declared, shape=tuple(dimensions.get(e, e) if isinstance(e, str) else e for e in declared.shape))


def _compile_variant(source: Source, cache: Cache | None, threads: int, resized: Shapes, binding: Binding) -> Model:
    shapes = {name: tuple(shape) for name, shape in resized.items()} | dict(binding.shapes)
    binding = replace(binding, shapes=tuple(shapes.items()))
    key = key_of(source.digest, repr(binding).encode()) if cache else ""
    if cache and (artifact := cache.find(key)):
        return model_of(artifact, threads)
    model = compile(source.read(shapes, binding.constants()), threads=threads)
    source.expect_unchanged()
    if cache and model._artifact:
        cache.add(key, model._artifact)
    return model


class InferenceSession:
    """An ONNX model, compiled for this CPU or taken from the cache. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, object]] | None = None,
        *,
        disabled_optimizers: Sequence[str] | None = None,
        enable_fallback: bool = True,
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            found = type(sess_options)
            raise Error(f"sess_options must be a kiln.SessionOptions, not {found.__module__}.{found.__name__}")
        self._options = copy.deepcopy(sess_options or SessionOptions())
        check_providers(providers)
        warn_of_unwritten_files(self._options)
        threads = thread_count(self._options.intra_op_num_threads)

        source = Source(path_or_bytes, self._options._entries.get(WEIGHTS_FOLDER_ENTRY))
        self._manifest = source.manifest
        self._inputs = [_sized(declared, self._options._dimensions) for declared in self._manifest.inputs]
        resized = {each.name: each.shape or () for each in self._inputs if each not in self._manifest.inputs}
        self._tensor_types = {
            each.name: each.dtype for each in [*self._inputs, *self._manifest.overridable] if not each.is_sequence
        }
        compile_variant = functools.partial(_compile_variant, source, open_cache(), threads, resized)
        variants = Variants(compile_variant, self._inputs, self._manifest.overridable)
        self._general, self._model = variants.general, variants.simplest()
        if self._general is None:
            source.detach()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Gives the named outputs in that order, or all of them."""
        if run_options is not None and run_options.terminate:
            raise Error("the run was not started, since RunOptions.terminate is set")
        if isinstance(output_names, str) or not isinstance(input_feed, MAPPINGS):
            raise Error("run takes a list of output names or None, and then a dict of inputs by name")
        if list in map(type, input_feed.values()):
            input_feed = {name: self._converted(name, value) for name, value in input_feed.items()}
        outputs = self._model.run(input_feed)
        if not output_names:
            return list(outputs.values())
        try:
            return [outputs[name] for name in output_names]
        except KeyError as error:
            names = ", ".join(map(repr, outputs))
            raise Error(f"there is no output named {error.args[0]!r}; the model has {names}") from None

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(declared) for declared in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        declared = {each.name: _sized(each, self._options._dimensions) for each in self._manifest.outputs}
        if self._general is None:
            names = self._manifest.output_names
            return [_node_arg(declared[name]) if name in declared else NodeArg(name, "", []) for name in names]
        symbols = {extent for each in self._inputs for extent in each.shape or ()}
        return [_node_arg(_merged(declared.get(port.name), port, symbols)) for port in self._general.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        has_defaults = self._manifest.format_version >= FIRST_FORMAT_WITH_DEFAULTS
        return [_node_arg(declared) for declared in self._manifest.overridable] if has_defaults else []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(
            producer_name=self._manifest.producer,
            graph_name=self._manifest.graph_name,
            graph_description=self._manifest.graph_description,
            domain=self._manifest.domain,
            description=self._manifest.description,
            version=self._manifest.version,
            custom_metadata_map=dict(self._manifest.properties),
        )

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[str, object]] | None = None
    ) -> None:
        check_providers(providers)

    def disable_fallback(self) -> None:
        """There is never one."""

    def __reduce__(self) -> NoReturn:
        raise Error("an InferenceSession cannot be pickled or copied: make another, which the cache makes quick")

    def _converted(self, name: str, value: object) -> object:
        """A list has no element type of its own, so it takes the input's."""
        if not isinstance(value, list) or name not in self._tensor_types:
            return value
        try:
            return np.array(value, numpy_type(self._tensor_types[name]))
        except (OverflowError, TypeError, ValueError) as error:
            raise Error(f"input {name!r} is a list that cannot become {self._tensor_types[name]}: {error}") from error
