"""kiln profile: what it counts, and what it writes."""

import json

import numpy as np
import onnx
import pytest

from tests.support.command import refusal, succeed

ROWS, DEPTH, COLUMNS = 24, 40, 56


@pytest.fixture
def model(tmp_path):
    nodes = [
        onnx.helper.make_node("MatMul", ["x", "w"], ["product"], name="product"),
        onnx.helper.make_node("CumSum", ["product", "axis"], ["y"], name='run"ning'),
    ]
    graph = onnx.helper.make_graph(
        nodes,
        "profiled",
        [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["rows", DEPTH])],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [
            onnx.numpy_helper.from_array(np.ones((DEPTH, COLUMNS), np.float32), "w"),
            onnx.numpy_helper.from_array(np.array(0), "axis"),
        ],
    )
    onnx.save(onnx.helper.make_model(graph), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_an_artifact_counts_the_work_of_the_sizes_that_it_runs_on(model, tmp_path):
    succeed("compile", model, "-o", tmp_path / "model.kiln")
    report = json.loads(succeed("profile", tmp_path / "model.kiln", f"--dim=rows={ROWS}", "--runs=3", "--json").stdout)
    product, running = report["kernels"]
    assert (product["strategy"], product["sources"]) == ("contraction", ["product"])
    assert product["operations"] == 2 * ROWS * DEPTH * COLUMNS
    assert product["bytes"] == 4 * (ROWS * DEPTH + DEPTH * COLUMNS + ROWS * COLUMNS)
    assert product["gflops"] == pytest.approx(product["operations"] / product["ms"] / 1e6)
    assert (running["strategy"], running["bound"]) == ("scan", "memory")
    assert report["runs"] == 3


def test_the_trace_has_an_event_for_each_launch_in_order(model, tmp_path):
    text = succeed("profile", model, "--runs=1", "--trace", tmp_path / "trace.json").stdout
    assert "GFLOP/s" in text
    first, second = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["args"]["sources"] for event in (first, second)] == [["product"], ['run"ning']]
    assert first["ts"] + first["dur"] <= second["ts"]


def test_the_interpreter_has_no_kernels_to_profile(model):
    assert "reference" in refusal("profile", model, "--target=reference")
