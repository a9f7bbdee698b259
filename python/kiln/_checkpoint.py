"""Checkpoints: safetensors files, with one entry of metadata. docs/training.md describes the format."""

import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from kiln import _runtime
from kiln._arrays import Array
from kiln._error import Error
from kiln._model import Path

VERSION = 1
METADATA = "kiln"
NAMES_LISTED = 4


@dataclass(frozen=True)
class Owner:
    """What a checkpoint belongs to, besides the names and shapes of its tensors."""

    optimizer: str
    frozen: dict[str, int]  # the CRC-32 of each weight that is not in the file


def _checksum(tensors: Mapping[str, Array]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].tobytes(), zlib.crc32(name.encode(), total))
    return total


def _listed(names: set[str]) -> str:
    more = f" and {len(names) - NAMES_LISTED} more" if len(names) > NAMES_LISTED else ""
    return ", ".join(map(repr, sorted(names)[:NAMES_LISTED])) + more


def check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected a path, not {type(path).__name__}")


def write(path: Path, tensors: dict[str, Array], owner: Owner) -> None:
    import safetensors.numpy

    check_path(path)
    record = {"version": VERSION, "checksum": _checksum(tensors), **asdict(owner)}
    _runtime.write_atomically(path, safetensors.numpy.save(tensors, {METADATA: json.dumps(record)}))


def _read_whole(path: Path) -> tuple[dict[str, Array], Owner]:
    import safetensors

    if os.path.isdir(path):  # noqa: PTH112
        raise Error("it is a folder")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if METADATA not in metadata:
                raise Error("it is a safetensors file, but no Trainer wrote it")
            record = json.loads(metadata[METADATA])
            if record["version"] != VERSION:
                raise Error(f"it has format version {record['version']!r}, and this Kiln reads version {VERSION}")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if record["checksum"] != _checksum(tensors):
            raise Error("it is damaged: its tensors do not match their checksum")
        return tensors, Owner(record["optimizer"], dict(record["frozen"]))
    except OSError as error:
        raise Error(str(error)) from None
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise Error(f"it is damaged, or is no checkpoint: {error}") from None


def _expect_same(found: Mapping[str, Array], theirs: Owner, wanted: Mapping[str, Array], owner: Owner) -> None:
    if theirs.optimizer != owner.optimizer:
        raise Error(f"its optimizer is {theirs.optimizer}, but this trainer's is {owner.optimizer}")
    foreign = "it is another model's, or other weights were trained"
    if missing := wanted.keys() - found.keys():
        raise Error(f"{foreign}: it lacks {_listed(missing)}")
    if extra := found.keys() - wanted.keys():
        raise Error(f"{foreign}: it also has {_listed(extra)}")
    for name, tensor in wanted.items():
        if (found[name].dtype, found[name].shape) != (tensor.dtype, tensor.shape):
            raise Error(
                f"it is another model's: {name!r} is {found[name].dtype}{list(found[name].shape)}, "
                f"not {tensor.dtype}{list(tensor.shape)}"
            )
    if others := {name for name, checksum in theirs.frozen.items() if owner.frozen.get(name, checksum) != checksum}:
        raise Error(f"it is another model's: the weights that are not trained differ in {_listed(others)}")


def read(path: Path, like: Mapping[str, Array], owner: Owner) -> dict[str, Array]:
    """The tensors, once it is known that they are whole and can take the place of `like`."""
    check_path(path)
    try:
        tensors, theirs = _read_whole(path)
        _expect_same(tensors, theirs, like, owner)
    except Error as error:
        raise Error(f"cannot load the checkpoint {os.fspath(path)!r}: {error}") from None
    return tensors
