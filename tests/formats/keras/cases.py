"""Models that Keras 3 and tf-keras save. Most have an output for each of several layers."""

from tests.formats.keras import files, layers, masks, models, operations, refused, saving, sequences  # noqa: F401


def cases():
    yield from saving.CASES
