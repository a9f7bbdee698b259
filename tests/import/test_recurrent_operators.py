"""RNN, GRU and LSTM."""

import numpy as np
import pytest

import kiln
from tests.support.onnx_cases import (
    Case,
    assert_matches,
    assert_right,
    every_case,
    every_target,
    floats,
    make_model,
    run_onnxruntime,
)

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
BATCH, FEATURES, HIDDEN = 3, 5, 19


def layer(operator, length=4, lengths=None, given="bias state", **attributes):
    """`given` names the optional inputs."""
    sides = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[operator] * HIDDEN

    def optional(name, *shape, high=1.0):
        return floats(sides, *shape, low=-1, high=high) if name in given else None

    operands = [
        floats(length, BATCH, FEATURES),
        floats(sides, rows, FEATURES, low=-0.5, high=0.5),
        floats(sides, rows, HIDDEN, low=-0.3, high=0.3),
        optional("bias", 2 * rows),
        None if lengths is None else np.array(lengths, np.int32),
        optional("state", BATCH, HIDDEN),
    ]
    if operator == "LSTM":
        operands += [optional("state", BATCH, HIDDEN, high=2), optional("peepholes", 3 * HIDDEN)]
    return Case(operator, *operands, outputs=3 if operator == "LSTM" else 2, hidden_size=HIDDEN, **attributes)


@every_case(
    *[layer(operator, given="") for operator in GATES],
    *[layer(operator, length=1, direction="reverse") for operator in GATES],
    *[layer(operator, lengths=[4, 0, 2], direction="bidirectional", clip=0.7) for operator in GATES],
    layer("RNN", activations=["Relu"], opset=7),
    layer("GRU", linear_before_reset=1, direction="reverse"),
    layer("GRU", activations=["HardSigmoid", "Softsign"], activation_alpha=[0.3], activation_beta=[0.4]),
    layer("LSTM", given="bias state peepholes", direction="bidirectional"),
    layer("LSTM", input_forget=1),
    layer(
        "LSTM", activations=["Sigmoid", "LeakyRelu", "ScaledTanh"], activation_alpha=[0.2, 2.0], activation_beta=[0.5]
    ),
)
def test_recurrent_layers(case, target, form):
    case.check(target, form)


@every_target
@pytest.mark.parametrize("operator", GATES)
def test_the_batch_may_come_first(operator, target):
    plain, swapped = (layer(operator, direction="bidirectional", layout=layout) for layout in (0, 1))
    for name in {"x0", "x5", "x6"} & swapped.inputs.keys():
        swapped.inputs[name] = swapped.inputs[name].swapaxes(0, 1).copy()
    y, *states = run_onnxruntime(*plain.model("values"))
    model, inputs = swapped.model("values")
    actual = kiln.compile(model.SerializeToString(), target=target).run(inputs)
    assert_right(actual, [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)])


@every_target
def test_one_artifact_serves_any_length_and_batch(target):
    case = layer("LSTM", given="bias", direction="bidirectional")
    model, _ = case.model("symbolic")
    assert_matches(model, target, *({"x0": floats(*sizes, FEATURES)} for sizes in [(1, 1), (7, 2), (2, 9)]))


@every_target
@pytest.mark.parametrize("form", ["values", "symbolic"])
def test_no_steps_leave_the_state_as_it_was(target, form):
    case = layer("GRU", length=0)
    model, inputs = case.model(form)
    actual = kiln.compile(model.SerializeToString(), target=target).run(inputs)
    assert_right(actual, [np.zeros((0, 1, BATCH, HIDDEN), np.float32), case.inputs["x5"]])


@every_target
@pytest.mark.parametrize("length", [-1, 5])
def test_a_length_out_of_range_is_an_error(target, length):
    model, inputs = layer("GRU", lengths=[1, length, 2]).model("values")
    with pytest.raises(kiln.Error, match="each sequence length must be from 0 to 4"):
        kiln.compile(model.SerializeToString(), target=target).run(inputs)


def test_weights_of_the_wrong_shape_are_named():
    case = layer("LSTM", given="")
    case.inputs["x1"] = floats(1, HIDDEN, FEATURES)
    with pytest.raises(kiln.Error, match=r"its input 1 must have the shape \[1, 76, 5\], not \[1, 19, 5\]"):
        kiln.read(make_model([case.node], case.inputs, case.outputs).SerializeToString())
