"""A few small GraphDefs for each family of operators. Most have several outputs, which costs less than many cases."""

import importlib
import os

FAMILIES = [
    "elementwise",
    "shapes",
    "indexing",
    "windowed",
    "fused",
    "linear",
    "sparse",
    "images",
    "signal",
    "random",
    "idioms",
]


def cases():
    # oneDNN's kernels stand in for TensorFlow's on some CPUs only, and differ from them in corners.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    for family in FAMILIES:
        for name, make in importlib.import_module(f"tests.formats.tensorflow.operators.{family}").cases():
            yield f"{family}-{name}", make
