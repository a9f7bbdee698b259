"""Attention, layers with a state, and losses. The node tests cover their attributes; these cover the corners."""

import numpy as np
import pytest
from onnx import helper

import kiln
from tests.support.onnx_cases import (
    Case,
    assert_matches,
    assert_right,
    every_case,
    every_target,
    f32,
    floats,
    i64,
    make_model,
)

Q, K, V = floats(2, 4, 3, 8), floats(2, 2, 5, 8), floats(2, 2, 5, 6)
PAST = floats(2, 2, 4, 8), floats(2, 2, 4, 6)
SCORES, LABELS = floats(3, 4, 2), i64([0, 3], [-5, 1], [2, 2])
CACHE = np.zeros((2, 3, 1), np.float32)
INF = np.inf


@every_case(
    Case("Attention", Q, K, V, floats(3, 9), *PAST, opset=23, outputs=3, softcap=2.0),
    Case("Attention", floats(2, 3, 16), floats(2, 5, 4), floats(2, 5, 6), opset=23, q_num_heads=4, kv_num_heads=1),
    Case("Attention", Q, K, V, opset=24, is_causal=1, scale=0.2),
    Case("Attention", Q, K, V, np.zeros((3, 5), bool), opset=24, expected=np.zeros((2, 4, 3, 6), np.float32)),
    Case(
        "RotaryEmbedding",
        Q,
        floats(7, 2),
        floats(7, 2, low=-1),
        i64([0, 1, 6], [3, 3, 2]),
        opset=23,
        rotary_embedding_dim=4,
        interleaved=1,
    ),
    Case(
        "TensorScatter",
        CACHE,
        f32([[1], [2]], [[3], [4]]),
        i64(2, 7),
        opset=24,
        mode="circular",
        expected=f32([[2], [0], [1]], [[0], [3], [4]]),
    ),
    Case(
        "LogCumSumExp",
        f32(-INF, -INF, 1000, 1000, INF, INF, np.nan),
        opset=29,
        expected=f32(-INF, -INF, 1000, 1000 + np.log(2), INF, INF, np.nan),
    ),
    Case("SoftmaxCrossEntropyLoss", SCORES, LABELS, floats(4, low=0.5), ignore_index=-5, outputs=2),
    Case("NegativeLogLikelihoodLoss", f32([-INF, -1], [-2, -3]), i64(7, 1), ignore_index=7, expected=np.float32(3)),
    Case(
        "BatchNormalization",
        SCORES,
        floats(4),
        floats(4, low=-1),
        floats(4, high=1),
        floats(4, low=0.5),
        outputs=3,
        training_mode=1,
        momentum=0.7,
    ),
)
def test_network_operators(case, target, form):
    case.check(target, form)


@every_target
def test_one_attention_artifact_serves_any_length_and_past(target):
    def step(length, past):
        fresh = floats(1, 4, length, 8), floats(1, 2, length, 8), floats(1, 2, length, 8, low=-1)
        cache = floats(1, 2, past, 8, high=1), floats(1, 2, past, 8, low=-1, high=1)
        return Case("Attention", *fresh, None, *cache, outputs=3, is_causal=1)

    calls = [step(5, 2), step(1, 7), step(19, 1)]
    shapes = {name: [1, None, "length", 8] for name in ("x0", "x1", "x2")}
    shapes |= {name: [1, 2, "past", 8] for name in ("x4", "x5")}
    model = make_model([calls[0].node], calls[0].inputs, calls[0].outputs, shapes=shapes, opset=23)
    assert_matches(model, target, *(call.inputs for call in calls))


@every_target
@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("SoftmaxCrossEntropyLoss", SCORES, LABELS), "each label must be from 0 to 3"),
        (Case("TensorScatter", CACHE, CACHE[:, :2], i64(0, -1), opset=24), "each write index must be from 0 to 1"),
        (Case("Attention", Q[:, :3], K, V, opset=23), "3 query heads cannot share 2 heads"),
    ],
)
def test_bad_operands_are_errors(case, message, target):
    model, inputs = case.model("values")
    with pytest.raises(kiln.Error, match=message):
        kiln.compile(model.SerializeToString(), target=target).run(inputs)


@every_target
def test_outputs_without_names_do_not_ask_an_old_batch_norm_to_train(target):
    inputs = {"x": floats(3, 2), "scale": f32(2, 2), "bias": f32(0, 0), "mean": f32(1, 1), "variance": f32(4, 4)}
    norm = helper.make_node("BatchNormalization", list(inputs), ["y", "", "", "", ""], epsilon=0.0)
    model = kiln.compile(make_model([norm], inputs, opset=9).SerializeToString(), target=target)
    assert_right(model.run(inputs), [inputs["x"] - 1])
