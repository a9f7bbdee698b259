"""TFLite's cases. LiteRT's reference kernels give what they expect."""

from tests.formats.tflite import converted, detection, files, floats, quantized, stateful


def cases():
    for family in (floats, quantized, stateful, detection, files, converted):
        yield from family.cases()
