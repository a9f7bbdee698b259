"""The layers of networks refuse bad settings and shapes while tracing."""

import re

import numpy as np
import pytest

import kiln
from kiln import ops


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


KERNEL = ones(2, 4, 3, 3)
CELL = (ones(3, 6), ones(3, 3))

# `x` is [2, 4, 6, 6].
REFUSALS = [
    (lambda x: ops.gelu(x, "fast"), 'approximate must be one of "none", "tanh"'),
    (lambda x: ops.celu(x, 0), "alpha must not be 0"),
    (lambda x: ops.softplus(x, 0), "beta must not be 0"),
    (lambda x: ops.soft_shrink(x, -1), "limit must be at least 0"),
    (lambda x: ops.glu(x[..., :5]), "cannot halve"),
    (lambda x: ops.prelu(x, ones(6)), "a value for each channel"),
    (lambda x: ops.softmax(x, (1, -3)), "repeated"),
    (lambda x: ops.layer_norm(x, ones(1)), "must be [6], not [1]"),
    (lambda x: ops.rms_norm(x, eps=-1), "eps must be at least 0"),
    (lambda x: ops.batch_norm(x, ones(3), ones(4)), "a value for each channel"),
    (lambda x: ops.group_norm(x, 0), "no 0 equal groups"),
    (lambda x: ops.group_norm(x, 3), "no 3 equal groups"),
    (lambda x: ops.instance_norm(x[0, 0]), "a rank of at least 3"),
    (lambda x: ops.local_response_norm(x, 0), "size must be at least 1"),
    (lambda x: ops.linear(x, ones(6, 5)), "not [2, 4, 6, 6] and [6, 5]"),
    (lambda x: ops.linear(x, ones(5, 6), ones(1)), "the bias [1] does not suit"),
    (lambda x: ops.conv(x, KERNEL, stride=0), "stride must be at least 1"),
    (lambda x: ops.conv(x, KERNEL, dilation=(1, 1, 1)), "each of 2 spatial axes, not 3"),
    (lambda x: ops.conv(x, KERNEL, padding=-1), "padding: it must be at least 0"),
    (lambda x: ops.conv(x, KERNEL, padding=((1, 2, 3), 0)), "an amount or a pair"),
    (lambda x: ops.conv(x, KERNEL, padding="full"), "padding must be one of"),
    (lambda x: ops.conv(x, KERNEL, groups=0), "in 0 groups"),
    (lambda x: ops.conv(x, KERNEL, dilation=3), "does not fit"),
    (lambda x: ops.conv(x[0], KERNEL), "the ranks differ"),
    (lambda x: ops.conv_transpose(x, KERNEL), "cannot convolve"),
    (lambda x: ops.conv_transpose(x, ones(4, 1, 2, 2), output_padding=1), "output_padding must be less"),
    (lambda x: ops.deform_conv(x, ones(2, 18, 4, 3), KERNEL), "the offsets must have the shape [2, 18, 4, 4]"),
    (lambda x: ops.max_pool(x, 0), "kernel_size must be at least 1"),
    (lambda x: ops.max_pool(x, 7), "does not fit"),
    (lambda x: ops.avg_pool(x, 2, padding=2), "would fill a whole window"),
    (lambda x: ops.adaptive_max_pool(x, (2, 0)), "output_size must be at least 1"),
    (lambda x: ops.unfold(x[0, 0], 2), "[batch, channels, spatial...]"),
    (lambda x: ops.fold(x[0], (), 2), "[batch, channels, spatial...]"),
    (lambda x: ops.fold(x[0], (4, 4), 2), "which are not [4, 6, 6]"),
    (lambda x: ops.correlation(x, x, kernel_size=2), "positive and odd"),
    (lambda x: ops.correlation(x, x, stride2=0), "must be positive"),
    (lambda x: ops.correlation(x, x, max_displacement=3), "does not fit"),
    (lambda x: ops.correlation(x, x[:1]), "cannot correlate"),
    (lambda x: ops.attention(x, x[:, :3], x[:, :3]), "4 query heads cannot share 3"),
    (lambda x: ops.attention(x, x, x, ones(6, 6, dtype="int32")), "bools or floats"),
    (lambda x: ops.rotary_embedding(x, ones(6, 4), ones(6, 4)), "cannot turn 4 pairs"),
    (lambda x: ops.rotary_embedding(x, ones(1, 3), ones(1, 3)), "expected cos and sin"),
    (lambda x: ops.rnn(x[0], []), "a tuple for each layer"),
    (lambda x: ops.rnn(x[0], CELL), "each item of weights"),
    (lambda x: ops.rnn(x[0], [CELL], bidirectional=True), "do not suit its layers"),
    (lambda x: ops.rnn(x[0], [CELL], ones(6, 3)), "a state of the shape [1, 6, 3]"),
    (lambda x: ops.gru(x[0], [CELL]), "weights of the shape [9, 6]"),
    (lambda x: ops.fft_pairs(x), "expected complex numbers"),
    (lambda x: ops.rfft_pairs(x, 0), "must be positive"),
    (lambda x: ops.rfft_pairs(x, norm="unit"), "norm must be one of"),
    (lambda x: ops.stft(x, 4, 0), "must be positive"),
    (lambda x: ops.stft(x, 4, window=ones(5)), "at most 4 elements"),
    (lambda x: ops.quantize(x, ones(4)), "without an axis the scale must be a scalar"),
    (lambda x: ops.quantize(x, ones(4), axis=2), "does not suit axis 2"),
    (lambda x: ops.quantize(x, 0.1, 128), "not a value of int8"),
    (lambda x: ops.quantize(x, 0.1, dtype="float32"), "cannot quantise to float32"),
    (lambda x: ops.mse_loss(x, x, "max"), "reduction must be one of"),
    (lambda x: ops.nll_loss(x, x, ones(1)), "a weight for each of 4 classes"),
    (lambda x: ops.softmax_cross_entropy(x, x, label_smoothing=2), "from 0 to 1"),
    (lambda x: ops.onehot_cross_entropy(x[0, 0], ones(6)), "must be integers"),
    (lambda x: ops.ctc_loss(x[0], ones(6, 2, dtype="int64"), blank=6), "the blank 6 is not a class"),
]


@pytest.mark.parametrize(("function", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_it_is_refused(function, message):
    with pytest.raises(kiln.Error, match=re.escape(message)):
        kiln.trace(function, x=kiln.Spec((2, 4, 6, 6), "float32"))
