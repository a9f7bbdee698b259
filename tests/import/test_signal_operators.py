"""Fourier transforms, windows and mel filters."""

import numpy as np
import pytest
from onnx import TensorProto

import kiln
from tests.support.onnx_cases import (
    Case,
    Fixed,
    Refusal,
    assert_matches,
    every_case,
    every_target,
    floats,
    make_model,
    node,
)

SIGNAL = floats(2, 90, 1)
COMPLEX = floats(2, 6, 11, 2)


def size(value):
    return np.int64(value)


def parts(x):
    return np.stack([x.real, x.imag], -1)


@every_case(
    Case("DFT", COMPLEX),
    Case("DFT", COMPLEX, opset=17),
    Case("DFT", COMPLEX, size(4), axis=-2, inverse=1, opset=17),
    Case("DFT", COMPLEX, size(9), Fixed(size(0))),
    Case("DFT", SIGNAL, inverse=1),
    *(Case("DFT", SIGNAL, size(length), onesided=1) for length in [1, 37, 128]),
    Case("DFT", COMPLEX, inverse=1, onesided=1),
    *(
        Case(
            "DFT",
            *(COMPLEX, size(length)),
            inverse=1,
            onesided=1,
            expected=np.fft.irfft(COMPLEX.view(np.complex64), length, axis=-2),
        )
        for length in [1, 8, 21, 30]
    ),
    Case("STFT", SIGNAL, size(7), floats(20), size(20)),
    Case("STFT", SIGNAL, size(16), floats(13), onesided=0),
    Case("STFT", SIGNAL[..., 0], size(30), None, size(16)),
    Case(
        "STFT",
        *(COMPLEX[0], size(5), None, size(6)),
        onesided=0,
        expected=parts(np.fft.fft(COMPLEX[0].view(np.complex64)[:, [range(6), range(5, 11)], 0])),
    ),
)
def test_transforms(case, target, form):
    case.check(target, form)


@pytest.mark.parametrize("real", [False, True])
def test_one_artifact_transforms_every_length_in_full_precision(real):
    model = make_model([node("DFT", "x", "y")], {"x": np.ones(1)}, shapes={"x": [2, "length", "parts"]})
    transform = kiln.compile(model.SerializeToString())
    for length in [*range(1, 65), 400, 2 * 3 * 5 * 7 * 7, 4096, 100_003]:
        x = floats(2, length, 1 if real else 2, dtype=np.float64)
        expected = parts(np.fft.fft((x if real else x.view(np.complex128))[..., 0]))
        np.testing.assert_allclose(transform(x), expected, atol=1e-10, rtol=0)


@every_target
def test_one_artifact_makes_mel_spectrograms_of_any_length(target):
    nodes = [
        node("HannWindow", "frame", "window"),
        node("STFT", "x step window frame", "spectrum"),
        node("ReduceSumSquare", "spectrum last", "power", keepdims=0),
        node("MelWeightMatrix", "bands frame rate low high", "filters"),
        node("MatMul", "power filters", "y"),
    ]
    weights = {"frame": 400, "step": 160, "last": [-1], "bands": 40, "rate": 16000}
    weights |= {"low": np.float32(20), "high": np.float32(7600)}
    inputs = [{"x": floats(1, 400, 1)}, {"x": floats(2, 3001, 1)}]
    assert_matches(make_model(nodes, inputs[0], weights=weights, shapes={"x": ["b", "t", 1]}), target, *inputs)


@every_case(
    *(
        Case(operator, np.int32(length), periodic=periodic)
        for operator in ["HannWindow", "HammingWindow", "BlackmanWindow"]
        for length, periodic in [(400, 1), (33, 0)]
    ),
    Case("HannWindow", size(12), output_datatype=TensorProto.DOUBLE),
    Case("HammingWindow", size(3), periodic=0, opset=29, expected=np.float32([0.08, 1, 0.08])),
    Case("HammingWindow", size(2), alpha=3.0, beta=2.0, opset=29, expected=np.float32([1, 5])),
    Case("MelWeightMatrix", size(80), size(400), size(16000), np.float32(0), np.float32(8000)),
    Case("MelWeightMatrix", size(13), size(255), size(22050), np.float32(125), np.float32(7500)),
)
def test_tables(case, target, form):
    case.check(target, form)


@every_case(
    Refusal("cannot transform along the last axis", "DFT", COMPLEX, axis=3, opset=17),
    Refusal("must have 1 or 2 elements, not 3", "DFT", floats(1, 4, 3)),
    Refusal("the length of a transform must be positive, not 0", "DFT", SIGNAL, size(0)),
    Refusal("a one-sided transform needs a real signal", "DFT", COMPLEX, onesided=1),
    Refusal("the step between frames must be positive, not 0", "STFT", SIGNAL, size(0), floats(8)),
    Refusal("a frame of 91 does not fit a signal of 90", "STFT", SIGNAL, size(1), None, size(91)),
    Refusal("a frame has 9 elements, but the window [8]", "STFT", SIGNAL, size(1), floats(8), size(9)),
    Refusal("sample rate must be positive", "MelWeightMatrix", *map(size, [4, 16, 0]), np.float32(0), np.float32(9)),
)
def test_bad_input_is_refused(case, target, form):
    case.check(target, form)
