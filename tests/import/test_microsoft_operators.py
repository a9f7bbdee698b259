"""The operators that ONNX Runtime's optimisers leave in a model."""

from functools import partial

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
    i64,
    make_model,
    run_onnxruntime,
)

microsoft = partial(Case, domain="com.microsoft")


def i32(*values):
    return np.array(values, np.int32)


X, SKIP = floats(2, 3, 16), floats(2, 3, 16, low=-1)
GAMMA, BETA, BIAS = floats(16), floats(16, low=-1), floats(16, high=1)
IMAGE, KERNEL = floats(1, 3, 5, 5), floats(4, 3, 3, 3)
IDS, SEGMENTS = i32([1, 6, 3], [0, 2, 2]), i32([0, 0, 1], [1, 0, 1])
TABLES = floats(7, 16), floats(5, 16), floats(2, 16)


def with_sum(operator, *operands):
    """Asks for the sum too, but not for the statistics between, as the optimiser does."""
    case = microsoft(operator, *operands, outputs=4, epsilon=0.1)
    case.node.output[1:3] = ["", ""]
    del case.outputs[1:3]
    return case


@every_case(
    microsoft("Gelu", X),
    microsoft("BiasGelu", X, BIAS),
    microsoft("FastGelu", X),
    microsoft("FastGelu", X, BIAS),
    microsoft("QuickGelu", X),
    microsoft("QuickGelu", X, alpha=1.0),
    microsoft("SkipLayerNormalization", X, SKIP[0], GAMMA),
    with_sum("SkipLayerNormalization", X, SKIP, GAMMA, BETA, BIAS),
    with_sum("SkipSimplifiedLayerNormalization", X, SKIP, GAMMA, BIAS),
    Case("SimplifiedLayerNormalization", X, GAMMA, outputs=2, opset=14, epsilon=0.1),
    Case("LayerNormalization", X, GAMMA, BETA, opset=12),
    microsoft("EmbedLayerNormalization", IDS, SEGMENTS, *TABLES, GAMMA, BETA, i32([1, 1, 0], [1, 0, 0]), outputs=3),
    microsoft("EmbedLayerNormalization", IDS, None, *TABLES[:2], None, GAMMA, BETA, None, i32([4, 0, 2]), outputs=2),
    microsoft("FusedConv", IMAGE, KERNEL, floats(4), floats(1, 4, 3, 3), activation="Relu"),
    microsoft("FusedConv", IMAGE, KERNEL, activation="Clip", activation_params=[-1.0, 2.0], pads=[1, 1, 1, 1]),
    microsoft("FusedConv", IMAGE, KERNEL, activation="HardSigmoid", activation_params=[0.1, 0.3]),
    microsoft("FusedGemm", X[0], floats(5, 16), floats(5), transB=1, activation="LeakyRelu", activation_alpha=0.3),
    microsoft("FusedGemm", X[0], floats(16, 5), alpha=0.1, activation="Tanh"),
    microsoft("FusedMatMul", X, SKIP, transB=1, alpha=0.25),
    microsoft("FusedMatMul", floats(5, 2, 3, 4), floats(5, 2, 3, 6), transA=1, transBatchA=1, transBatchB=1),
)
def test_fusions(case, target, form):
    case.check(target, form)


WEIGHTS = floats(16, 48, low=-0.5, high=0.5), floats(48)
KEYS, VALUES = floats(2, 5, 16), floats(2, 5, 16, low=-1)
PAST = floats(2, 2, 4, 8), floats(2, 2, 4, 8, low=-1)
ANGLES = floats(12, 8, high=1), floats(12, 8, low=-1)
attention = partial(microsoft, "Attention", num_heads=2)
multi_head = partial(microsoft, "MultiHeadAttention", num_heads=2)


@every_case(
    attention(X, *WEIGHTS),
    attention(X, *WEIGHTS, i32(3, 1), scale=0.5),
    attention(X, *WEIGHTS, i32(3, 2, 1, 0), mask_filter_value=-2.0),
    attention(X, *WEIGHTS, i32([1, 1, 0], [0, 1, 1]), unidirectional=1, mask_filter_value=-2.0),
    attention(X, *WEIGHTS, (floats(2, 3, 3) > 0).astype(np.int32), None, floats(1, 2, 3, 3), mask_filter_value=-3.0),
    attention(X, *WEIGHTS, None, np.stack(PAST), unidirectional=1, outputs=2),
    attention(X, *WEIGHTS, qkv_hidden_sizes=[12, 12, 24]),
    multi_head(X, KEYS, VALUES, floats(48), i32(5, 2)),
    multi_head(X, KEYS, floats(2, 5, 6), None, i32([1, 1, 0, 0, 1], [0, 1, 1, 1, 1]), floats(2, 1, 3, 5)),
    multi_head(X, *PAST, floats(48)),
    multi_head(X, SKIP, X, None, None, None, *PAST, unidirectional=1, outputs=3),
    multi_head(X, KEYS, VALUES, unidirectional=1),
    multi_head(X[:, :1], KEYS, VALUES, unidirectional=1),
    microsoft("RotaryEmbedding", X, i64(2), *ANGLES),
    microsoft("RotaryEmbedding", floats(2, 2, 3, 16), IDS.astype(np.int64), *ANGLES, interleaved=1),
    microsoft("RotaryEmbedding", floats(2, 3, 40), IDS.astype(np.int64), *ANGLES, num_heads=2, rotary_embedding_dim=16),
)
def test_attention(case, target, form):
    case.check(target, form)


@every_target
def test_multi_head_attention_shows_its_scores(target):
    case = multi_head(X, KEYS, VALUES, None, i32(5, 2), floats(2, 2, 3, 5), *PAST, outputs=4, mask_filter_value=-9.0)
    case.inputs["x5"] = floats(2, 2, 3, 9)
    model, inputs = case.model("values")
    model.graph.output[3].type.tensor_type.elem_type = model.graph.input[0].type.tensor_type.elem_type
    assert_matches(model, target, inputs)


@every_target
def test_packed_inputs_give_what_separate_ones_do(target):
    separate = X, SKIP, floats(2, 3, 16, high=1)
    expected = run_onnxruntime(*multi_head(*separate).model("values"))
    packed = np.stack([x.reshape(2, 3, 2, 8) for x in separate], 3)
    for case in multi_head(packed), multi_head(X, packed[:, :, :, 1:].copy()):
        model, inputs = case.model("values")
        assert_right(kiln.compile(model.SerializeToString(), target=target).run(inputs), expected)


def grouped(length, counts, room, *more, packed=False, **attributes):
    """`counts` are the tokens of each sequence, the fresh ones too, and `room` is the length of the past."""
    batch = len(counts)
    fresh = [floats(batch, length, 64), floats(batch, length, 32), floats(batch, length, 32, low=-1)]
    if packed:
        fresh = [np.concatenate(fresh, 2), None, None]
    past = [None, None] if room is None else [floats(batch, 2, room, 16), floats(batch, 2, room, 16, low=-1)]
    lengths = i32(*counts) - 1, np.int32(max(counts))
    return microsoft(
        "GroupQueryAttention", *fresh, *past, *lengths, *more, num_heads=4, kv_num_heads=2, outputs=3, **attributes
    )


@every_case(
    grouped(3, [3, 3], None),
    grouped(4, [4, 2], 0, softcap=1.5),
    grouped(1, [6, 3], 5, packed=True, scale=0.1),
    grouped(1, [6, 3], 9, *ANGLES, do_rotary=1, local_window_size=2),
    grouped(3, [7], 4, *ANGLES, do_rotary=1, rotary_interleaved=1, local_window_size=3),
    grouped(1, [6, 3], 5, *ANGLES, i64([9], [1]), floats(2, 1, 1, 6), do_rotary=1),
    grouped(3, [3], 0, *ANGLES, i64([4, 5, 6]), None, floats(4), do_rotary=1),
    grouped(3, [3], 0, smooth_softmax=1),
    grouped(3, [5], 2, causal=0),
    grouped(4, [4, 1], 0, local_window_size=2),
    grouped(4, [4, 2], 0, *ANGLES, do_rotary=1),
)
def test_group_query_attention(case, target, form):
    case.check(target, form)


@every_target
def test_queries_and_keys_are_normalized_before_they_are_turned(target):
    model, inputs = grouped(3, [5], 2, *ANGLES, do_rotary=1).model("values")
    for name, weights in ("x0", GAMMA), ("x1", BETA):
        heads = inputs[name].reshape(1, 3, -1, 16)
        inputs[name] = (heads / np.sqrt((heads**2).mean(-1, keepdims=True) + 0.5) * weights).reshape(1, 3, -1)
    case = grouped(3, [5], 2, *ANGLES, *[None] * 5, GAMMA, BETA, do_rotary=1, qk_norm_epsilon=0.5)
    fused, raw = case.model("values")
    assert_right(kiln.compile(fused.SerializeToString(), target=target).run(raw), run_onnxruntime(model, inputs))


@every_target
def test_one_artifact_serves_a_prompt_and_the_steps_after_it(target):
    calls = [grouped(length, [past + length], past, *ANGLES, do_rotary=1) for length, past in [(5, 0), (1, 5), (2, 6)]]
    shapes = {name: [1, "length", None] for name in ("x0", "x1", "x2")}
    shapes |= {name: [1, 2, "past", 16] for name in ("x3", "x4")}
    model = make_model([calls[0].node], calls[0].inputs, calls[0].outputs, shapes=shapes)
    assert_matches(model, target, *(call.inputs for call in calls))


@every_target
def test_a_sequence_longer_than_the_total_is_an_error(target):
    model, inputs = grouped(1, [6, 3], 5).model("values")
    with pytest.raises(kiln.Error, match=r"seqlens_k \+ 1, must be from 0 to 6"):
        kiln.compile(model.SerializeToString(), target=target).run(inputs | {"x5": i32(5, 6)})
