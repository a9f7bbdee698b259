"""The package's exceptions. The extension modules import them from here."""

from collections.abc import Iterable


class Error(Exception):
    """Something that a user can cause and correct: a bad file or input, or a model that Kiln does not support."""

    __module__ = "kiln"


class UnboundError(Error):
    """A model that cannot be compiled until more is known: the `values` of some inputs, or the `sizes` of all."""

    def __init__(self, message: str, values: Iterable[str] = (), sizes: bool = False) -> None:
        super().__init__(message)
        self.values = frozenset(values)
        self.sizes = sizes
