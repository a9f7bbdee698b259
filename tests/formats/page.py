"""Writes docs/framework-operators.md from the archives: `python -m tests.formats.page`."""

import textwrap

from tests.formats.suites import FOLDER, operators

PAGE = FOLDER.parent.parent / "docs" / "framework-operators.md"
HEADINGS = {
    "pytorch": ("PyTorch", "operators and overloads"),
    "tflite": ("TFLite", "operators"),
    "tensorflow": ("TensorFlow", "operators"),
    "keras": ("Keras", "layers and operations"),
    "paddle": ("Paddle", "operators, counting the old and the new name of one separately"),
    "caffe": ("Caffe", "layers"),
    "caffe2": ("Caffe2", "operators"),
    "coreml": ("Core ML", "layers of neural networks and operations of ML programs"),
    "darknet": ("Darknet", "sections"),
    "mxnet": ("MXNet", "operators"),
    "oneflow": ("OneFlow", "operators"),
}
INTRODUCTION = """# Operators by framework

Each of these is in a saved model whose outputs a test compares with the framework's.
[Formats](formats.md) has the limits. `python -m tests.formats.page` writes this page.
"""


def page():
    sections = [INTRODUCTION]
    for format, (title, noun) in HEADINGS.items():
        names = sorted(operators(format), key=lambda name: (name.lower(), name))
        listing = textwrap.fill(", ".join(f"`{name}`" for name in names), 120, break_long_words=False)
        sections.append(f"## {title}\n\n{len(names)} {noun}:\n\n{listing}\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page())
