"""Each format names its weights, and their gradients say how an output changes with them."""

import numpy as np
import pytest

import kiln
from tests.formats.case import Case


@pytest.mark.parametrize(
    ("suite", "name", "weight"),
    [
        ("keras", "bidirectional-3.keras", "bidirectional_1/forward_layer/kernel"),
        ("tensorflow", "fused-gru_cell", "Const"),
        ("paddle", "lstm", "lstm_cell_0.w_1"),
        ("tflite", "bidirectional_lstm", "t1"),
        ("pytorch", "gpt2", "model.transformer.wte.weight"),
    ],
)
def test_a_gradient_predicts_a_small_change(saved, suite, name, weight):
    case = Case.load(saved(suite) / name)
    graph, inputs = kiln.read(saved(suite) / name / case.model, **case.options), case.runs[0][0]
    shape, output = {port.name: port.shape for port in graph.weights}[weight], graph.outputs[0].name
    value = np.random.default_rng(0).standard_normal(shape, np.float32) / 4
    gradient = kiln.compile(kiln.grad(graph.for_inference({weight: value}), output, weight)).run(inputs)[
        f"grad.{weight}"
    ]
    change = 1e-2 * gradient / np.linalg.norm(gradient)
    above, below = (
        kiln.compile(graph.for_inference({weight: value + step}), "reference").run(inputs)[output].sum()
        for step in (change, -change)
    )
    assert (above - below) / 2 == pytest.approx((gradient * change).sum(), rel=2e-2)
