"""An ONNX model that may be compiled several times: what it declares, and where its content is."""

import functools
import hashlib
import os
import pathlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kiln._error import Error
from kiln._graph import Graph, Shapes, check_source, read_unchecked
from kiln._model import Path


@dataclass(frozen=True)
class Declaration:
    """The shape is None if even the rank is unknown. An extent with neither a size nor a name is the empty string."""

    name: str
    dtype: str
    shape: tuple[int | str, ...] | None
    is_sequence: bool
    is_optional: bool


@dataclass(frozen=True)
class Manifest:
    """src/import/onnx/manifest.h describes the fields."""

    inputs: list[Declaration]
    overridable: list[Declaration]
    output_names: list[str]
    outputs: list[Declaration]
    data_files: list[pathlib.Path]
    format_version: int
    version: int
    producer: str
    domain: str
    description: str
    graph_name: str
    graph_description: str
    properties: dict[str, str]


def _manifest(fields: dict[str, Any]) -> Manifest:
    for key in ("inputs", "overridable", "outputs"):
        fields[key] = [Declaration(*each) for each in fields[key]]
    return Manifest(**fields)


def file_digest(path: Path) -> bytes:
    with pathlib.Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _stamp(path: pathlib.Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Source:
    """Its files must not change while it lives, or one session would mix two models and the cache would keep that."""

    def __init__(self, model: Path | bytes, weights: Path | None = None) -> None:
        from kiln import _compiler

        check_source(model)
        self._weights = None if weights is None else pathlib.Path(weights).absolute()
        self._model = pathlib.Path(model).absolute() if isinstance(model, str | os.PathLike) else bytes(model)
        if isinstance(self._model, bytes):
            self._stamps = {}
            self.manifest = _manifest(_compiler.manifest_of_bytes(self._model, self._weights))
        else:
            self._stamps = {self._model: _stamp(self._model)}
            self.manifest = _manifest(_compiler.manifest_of_file(self._model, self._weights))
        self._stamps |= {path: _stamp(path) for path in self.manifest.data_files}

    @functools.cached_property
    def digest(self) -> bytes:
        """Of the model and its external data."""
        self.expect_unchanged()
        try:
            own = hashlib.sha256(self._model).digest() if isinstance(self._model, bytes) else file_digest(self._model)
            digest = own + b"".join(map(file_digest, self.manifest.data_files))
        except OSError as error:
            raise Error(f"cannot read {error.filename!r}: {error.strerror}") from error
        self.expect_unchanged()
        return digest

    def read(self, shapes: Shapes, constants: Mapping[str, object]) -> Graph:
        self.expect_unchanged()
        return read_unchecked(self._model, shapes, weights=self._weights, constants=constants)

    def detach(self) -> None:
        """Copies a model that is one file into memory, so that the file may go."""
        if isinstance(self._model, pathlib.Path) and not self.manifest.data_files:
            content = self._model.read_bytes()
            self.expect_unchanged()
            self._model, self._stamps = content, {}

    def expect_unchanged(self) -> None:
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise Error(f"{str(path)!r} has changed or gone since the session was made, and is needed to compile")
