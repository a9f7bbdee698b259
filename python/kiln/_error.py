"""The package's exception. The extension modules import it from here."""


class Error(Exception):
    """Something that a user can cause and correct: a bad file or input, or a model that Kiln does not support."""

    __module__ = "kiln"
