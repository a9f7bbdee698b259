"""The onnx package's node tests, in native code. `pytest tests/onnx_nodes -k "topk or top_k"` runs some of them."""

import pytest

from tests.onnx_nodes import cases


@pytest.mark.parametrize("name", cases.names())
def test_node(name):
    cases.check(cases.load(name))
