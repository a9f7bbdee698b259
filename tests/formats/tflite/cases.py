"""TFLite's cases. LiteRT's reference kernels give what they expect."""

from tests.formats.tflite import detection, floats, quantized, stateful


def cases():
    for family in (floats, quantized, stateful, detection):
        yield from family.cases()
