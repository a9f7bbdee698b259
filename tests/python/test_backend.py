"""kiln.onnx_backend. ONNX's node tests run through it too, in tests/onnx_nodes."""

import numpy as np
import onnx
import pytest

import kiln
from kiln import onnx_backend
from tests.support.onnx_cases import floats, make_model, node


def test_a_model_may_be_a_message_a_path_or_bytes(tmp_path):
    x = floats(3)
    model = make_model([node("Neg", "x", "y")], {"x": x})
    onnx.save(model, path := tmp_path / "model.onnx")
    for source in (model, path, str(path), path.read_bytes()):
        np.testing.assert_array_equal(onnx_backend.prepare(source).run(x)["y"], -x)
    with pytest.raises(kiln.Error, match="GraphProto"):
        onnx_backend.prepare(model.graph)
