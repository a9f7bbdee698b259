"""A model's text means the same however it is laid out."""

import shutil

import pytest

from tests.formats.replay import replay

# A case, its text file, and what starts a comment there.
FILES = [
    ("caffe", "in_place", "model.prototxt", "#"),
    ("caffe", "old_layers", "model.prototxt", "#"),
    ("caffe2", "text", "predict_net.pbtxt", "#"),
    ("caffe2", "text", "init_net.pbtxt", "#"),
    ("darknet", "yolo_v3", "model.cfg", "#"),
    ("darknet", "yolo_v2", "model.cfg", ";"),
    ("mxnet", "network", "model-symbol.json", "//"),
    ("oneflow", "network-mlir", "model/model.mlir", "//"),
]
LAYOUTS = {
    "crlf": lambda text, _: text.replace("\n", "\r\n"),
    "byte_order_mark": lambda text, _: "\ufeff" + text,
    "comments": lambda text, mark: f'{mark} [a] "b" {{\n' + text.replace("\n", f" {mark} c = 1 }}\n{mark}\n"),
    "blank_lines": lambda text, _: "\n\n" + text.replace("\n", "\n \n\n"),
    "spaces": lambda text, _: " " + text.replace("\n", " \t\n  ").replace("=", " = ").replace(",", " , "),
    "no_last_newline": lambda text, _: text.rstrip(),
}


@pytest.mark.parametrize("layouts", [[name] for name in LAYOUTS] + [list(LAYOUTS)[::-1]], ids="+".join)
@pytest.mark.parametrize(("suite", "case", "file", "mark"), FILES)
def test_the_layout_changes_nothing(saved, tmp_path, suite, case, file, mark, layouts):
    folder = shutil.copytree(saved(suite) / case, tmp_path / case)
    text = (folder / file).read_text()
    for name in sorted(layouts, key="byte_order_mark".__eq__):
        text = LAYOUTS[name](text, mark)
    (folder / file).write_bytes(text.encode())
    replay(folder, "reference")
