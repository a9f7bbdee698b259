"""Plug-ins. Each of the two extension modules has a registry of its own."""

import os
import sys
from pathlib import Path

from kiln import _runtime
from kiln._error import Error

# The compiler's module loads these as it is imported.
loaded: list[str] = []


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Loads a shared library that has operators or back ends, for every model of this process."""
    if not isinstance(path, str | os.PathLike):
        raise Error(f"a plug-in is given by its path, not as {type(path).__name__}")
    absolute = str(Path(path).absolute())
    _runtime.load_plugin(absolute)
    loaded.append(absolute)
    if compiler := sys.modules.get("kiln._compiler"):
        compiler.load_plugin(absolute)
