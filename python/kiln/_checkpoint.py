"""Checkpoints: safetensors files, with one entry of metadata. docs/training.md describes the format.

The first rank writes and reads the file, a block at a time, since the tensors may not fit in its memory.
"""

import json
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kiln import _runtime
from kiln._arrays import Array
from kiln._error import Error
from kiln._model import Path
from kiln._spread import Box, Spread

VERSION = 1
METADATA = "kiln"
NAMES_LISTED = 4
TYPES = {"F32": "float32", "F64": "float64", "I64": "int64", "U64": "uint64"}


@dataclass(frozen=True)
class Owner:
    """What a checkpoint belongs to, besides the names and shapes of its tensors."""

    optimizer: str
    frozen: dict[str, int]  # the CRC-32 of each weight that is not in the file


class _Checksum:
    """Of each name and then its tensor, in the order of names."""

    def __init__(self) -> None:
        self.value = 0
        self._name: str | None = None

    def add(self, name: str, block: Array) -> None:
        if name != self._name:
            self._name, self.value = name, zlib.crc32(name.encode(), self.value)
        self.value = zlib.crc32(block.tobytes(), self.value)


def _listed(names: set[str]) -> str:
    more = f" and {len(names) - NAMES_LISTED} more" if len(names) > NAMES_LISTED else ""
    return ", ".join(map(repr, sorted(names)[:NAMES_LISTED])) + more


def check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected a path, not {type(path).__name__}")


def _pieces(blocks: Iterable[tuple[str, Array]], tensors: Spread, owner: Owner) -> Iterator[tuple[int, bytes | Array]]:
    """The safetensors package writes only tensors that are all in memory. Wide types come first, so all are aligned."""
    codes, entries, end = {name: code for code, name in TYPES.items()}, dict[str, Any](), 0
    for name, own in sorted(tensors.own.items(), key=lambda item: (-item[1].itemsize, item[0])):
        start, end = end, end + math.prod(tensors.shapes[name]) * own.itemsize
        entries[name] = {"dtype": codes[own.dtype.name], "shape": tensors.shapes[name], "data_offsets": [start, end]}

    def header(checksum: int) -> bytes:
        record = {"version": VERSION, "checksum": checksum, **asdict(owner)}
        return json.dumps({"__metadata__": {METADATA: json.dumps(record)}, **entries}).encode()

    room, checksum = math.ceil(len(header(2**32 - 1)) / 8) * 8, _Checksum()
    places = {name: 8 + room + entry["data_offsets"][0] for name, entry in entries.items()}
    for name, block in blocks:
        checksum.add(name, block)
        yield places[name], block
        places[name] += block.nbytes
    yield 0, room.to_bytes(8, "little") + header(checksum.value).ljust(room)


def write(path: Path, tensors: Spread, owner: Owner) -> None:
    check_path(path)
    blocks = ((name, tensors.collect(name, block)) for name, block in tensors.blocks())
    if tensors.job.rank == 0:
        _runtime.write_atomically(path, _pieces(blocks, tensors, owner))
    for _ in blocks:  # the other ranks only send
        pass


def _expect_same(file: Any, theirs: Owner, wanted: Spread, owner: Owner) -> None:
    if theirs.optimizer != owner.optimizer:
        raise Error(f"its optimizer is {theirs.optimizer}, but this trainer's is {owner.optimizer}")
    foreign = "it is another model's, or other weights were trained"
    if missing := wanted.shapes.keys() - file.keys():
        raise Error(f"{foreign}: it lacks {_listed(missing)}")
    if extra := set(file.keys()) - wanted.shapes.keys():
        raise Error(f"{foreign}: it also has {_listed(extra)}")
    for name, shape in wanted.shapes.items():
        stored = file.get_slice(name)
        found = f"{TYPES.get(stored.get_dtype(), stored.get_dtype())}{stored.get_shape()}"
        if found != (own := f"{wanted.own[name].dtype}{list(shape)}"):
            raise Error(f"it is another model's: {name!r} is {found}, not {own}")
    if others := {name for name, checksum in theirs.frozen.items() if owner.frozen.get(name, checksum) != checksum}:
        raise Error(f"it is another model's: the weights that are not trained differ in {_listed(others)}")


def _blocks_of(file: Any, tensors: Spread) -> Iterator[tuple[str, Box, Array]]:
    for name, block in tensors.blocks():
        is_whole = not block or block[0] == (0, tensors.shapes[name][0])
        yield name, block, file.get_tensor(name) if is_whole else file.get_slice(name)[slice(*block[0])]


def _check(file: Any, tensors: Spread, owner: Owner) -> None:
    metadata = file.metadata() or {}
    if METADATA not in metadata:
        raise Error("it is a safetensors file, but no Trainer wrote it")
    record, checksum = json.loads(metadata[METADATA]), _Checksum()
    if record["version"] != VERSION:
        raise Error(f"it has format version {record['version']!r}, and this Kiln reads version {VERSION}")
    _expect_same(file, Owner(record["optimizer"], dict(record["frozen"])), tensors, owner)
    for name, _, content in _blocks_of(file, tensors):
        checksum.add(name, content)
    if record["checksum"] != checksum.value:
        raise Error("it is damaged: its tensors do not match their checksum")


def _blocks_in(path: Path, tensors: Spread, owner: Owner) -> Iterator[tuple[str, Box, Array]]:
    import safetensors

    refusal = f"cannot load the checkpoint {os.fspath(path)!r}"
    if os.path.isdir(path):  # noqa: PTH112
        raise Error(f"{refusal}: it is a folder")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            _check(file, tensors, owner)
            yield from _blocks_of(file, tensors)
    except (Error, OSError) as error:
        raise Error(f"{refusal}: {error}") from None
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise Error(f"{refusal}: it is damaged, or is no checkpoint: {error}") from None


def read(path: Path, tensors: Spread, owner: Owner) -> None:
    """It goes through the file twice, so that it needs no second copy of the tensors to leave them as they were."""
    check_path(path)
    awaited = ((name, block, np.empty(0)) for name, block in tensors.blocks())
    for name, block, content in _blocks_in(path, tensors, owner) if tensors.job.rank == 0 else awaited:
        tensors.distribute(name, block, content)
