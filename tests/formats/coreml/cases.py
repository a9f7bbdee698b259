"""What coremltools saves. Core ML itself runs only on Apple's systems, so each module has another oracle."""

from tests.formats.coreml import converted, layers, operations, written


def cases():
    for module in (converted, layers, operations, written):
        yield from module.cases()
