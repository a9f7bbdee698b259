"""Compiled models on disk, by the digest of all that went into them.

There are no locks. An entry appears by a rename and is never written again, and removing one does not disturb a process
that has it mapped. So the worst that a race costs is a compile.
"""

import contextlib
import functools
import hashlib
import os
import re
import stat
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kiln import _runtime
from kiln._error import Error
from kiln._source import file_digest

# Room for a few dozen models of BERT's size, since an artifact holds its weights.
DEFAULT_MEGABYTES = 10_000
# Entries, and what a process that was killed while writing one leaves. Nothing else in the folder is touched.
OWN_FILE = re.compile(r"[0-9a-f]{64}\.kiln|\.kiln-[0-9]+\.partial")


@functools.cache
def _toolchain() -> bytes:
    """This build of Kiln, and what it knows of this CPU."""
    from kiln import _compiler

    return file_digest(_compiler.__file__) + file_digest(_runtime.__file__) + _compiler.describe_host().encode()


def key_of(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in (_toolchain(), *parts))).hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path
    byte_limit: int

    def find(self, key: str) -> _runtime.Model | None:
        """A damaged entry is as good as none, and the next `add` replaces it."""
        path = self._path(key)
        try:
            artifact = _runtime.load(path)
            artifact.check_weights()
        except Error:
            return None
        with contextlib.suppress(OSError):  # the folder may be read-only
            os.utime(path)
        return artifact

    def add(self, key: str, artifact: _runtime.Model) -> None:
        try:
            if artifact.size > self.byte_limit:
                raise Error(f"it takes {artifact.size / 10**6:.1f} MB, which is more than KILN_CACHE_MB allows")
            artifact.save(self._path(key))
            self._trim()
        except (Error, OSError) as error:
            warnings.warn(f"the compiled model was not cached: {error}", stacklevel=2)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.kiln"

    def _entries(self) -> Iterator[tuple[int, int, Path]]:
        for path in self.folder.iterdir():
            if OWN_FILE.fullmatch(path.name):
                with contextlib.suppress(FileNotFoundError):
                    status = path.stat()
                    yield status.st_mtime_ns, status.st_size, path

    def _trim(self) -> None:
        """Keeps the most recently used entries that fit."""
        room = self.byte_limit
        for _, size, path in sorted(self._entries(), reverse=True):
            if size <= room:
                room -= size
            else:
                path.unlink(missing_ok=True)


def open_cache() -> Cache | None:
    """The cache that the environment names. None if it is turned off or, with a warning, cannot be used."""
    megabytes = os.environ.get("KILN_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not megabytes.isdecimal():
        raise Error(f"KILN_CACHE_MB is {megabytes!r}, but must be a whole number of megabytes; 0 turns the cache off")
    if int(megabytes) == 0:
        return None
    try:
        return Cache(_private_folder(), int(megabytes) * 10**6)
    except (OSError, RuntimeError) as error:
        warnings.warn(f"compiled models are not cached: {error}; set KILN_CACHE_DIR or KILN_CACHE_MB=0", stacklevel=2)
        return None


def _private_folder() -> Path:
    """Entries are native code, so whoever can write to the folder can run code in this process."""
    named = os.environ.get("KILN_CACHE_DIR")
    folder = Path(named or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kiln", "compiled"))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(f"another user can write to {str(folder)!r}")
    return folder.absolute()
