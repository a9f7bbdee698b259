"""Convolutions, pools, normalisations, resizing and recurrent layers."""

import itertools

import paddle
from paddle import nn
from paddle.nn import functional as fn

from tests.formats.paddle.saving import LEGACY, case, floats, given, save_layer, tensor, weight


@case(x=floats((1, 2), 4, (7, 6), 5))
def convolutions(x):
    last = x.transpose([0, 2, 3, 1])
    return [
        fn.conv2d(x, weight(2, 4, 3, 2), weight(2), stride=2, padding=[1, 2]),
        fn.conv2d(x, weight(2, 2, 2, 2), padding=[1, 0, 0, 2], dilation=2, groups=2),
        fn.conv2d(x, weight(1, 4, 4, 2), stride=2, padding="SAME"),
        fn.conv2d(x, weight(1, 4, 2, 2), dilation=2, padding="SAME"),
        fn.conv2d(last, weight(3, 4, 3, 3), weight(3), padding="VALID", data_format="NHWC"),
        fn.conv2d(x, weight(8, 1, 3, 3), stride=2, groups=4),
        fn.conv1d(x[:, :, 0], weight(2, 4, 3), padding=1),
        fn.conv3d(x.unsqueeze(1), weight(2, 1, 2, 3, 3), stride=[1, 2, 2], padding=[0, 1, 0]),
    ]


@case(x=floats(1, 2, (3, 4), 3))
def transposed_convolutions(x):
    last = x.transpose([0, 2, 3, 1])
    return [
        fn.conv2d_transpose(x, weight(2, 2, 3, 2), weight(2), stride=2, padding=[1, 0], output_padding=[1, 0]),
        fn.conv2d_transpose(x, weight(2, 1, 3, 3), stride=2, padding=[0, 1, 2, 0], groups=2),
        fn.conv2d_transpose(x, weight(2, 1, 3, 3), stride=2, padding="SAME"),
        fn.conv2d_transpose(last, weight(2, 1, 2, 2), dilation=2, data_format="NHWC"),
        fn.conv2d_transpose(x[:, :, :3], weight(2, 1, 2, 2), stride=3, output_size=[9, 10]),
        fn.conv3d_transpose(x.unsqueeze(1), weight(1, 1, 2, 2, 2), stride=[2, 1, 2]),
    ]


@case(x=floats(1, 4, 5, 4), offsets=floats(1, 16, 4, 3), mask=floats(1, 8, 4, 3, low=0))
def deformed_and_folded(x, offsets, mask):
    settings = {"kernel_sizes": [2, 3], "strides": [2, 1], "paddings": [1, 0]}
    return [
        paddle.vision.ops.deform_conv2d(x, offsets, weight(2, 2, 2, 2), deformable_groups=2, groups=2, mask=mask),
        paddle.vision.ops.deform_conv2d(x, offsets[:, :8], weight(2, 4, 2, 2), weight(2)),
        fn.unfold(x[:, :1], 2, 2, [1, 0, 0, 2], 2),
        fn.fold(fn.unfold(x, **settings), [5, 4], **settings),
    ]


@case(fixed=LEGACY, x=floats(1, 2, (7, 6), (5, 8)))
def pools(x):
    return [
        fn.max_pool2d(x, 3, 2, 1),
        fn.max_pool2d(x, [3, 2], 2, ceil_mode=True),
        fn.max_pool2d(x, 3, 2, "SAME"),
        fn.max_pool2d(x.transpose([0, 2, 3, 1]), 2, data_format="NHWC"),
        *fn.max_pool2d(x, 3, 2, 1, return_mask=True),
        *fn.max_pool3d(x.unsqueeze(0), 2, 2, return_mask=True),
        fn.avg_pool3d(x.unsqueeze(0), 2, 2),
        fn.max_unpool2d(*fn.max_pool2d(x[:, :, :6, :4].reshape([1, 2, 6, 4]), 2, return_mask=True), 2),
        fn.max_pool1d(x[0], 2, 2),
    ]


@case(fixed=LEGACY, x=floats(1, 1, (7, 6), (5, 8)))
def average_pools(x):
    settings = itertools.product((1, "SAME", [0, 1, 1, 0]), (False, True), (False, True))
    return [fn.avg_pool2d(x, 3, 2, pads, ceil_mode=up, exclusive=exclusive) for pads, up, exclusive in settings]


@case(x=floats(1, 1, 5, 3))
def pools_past_the_edge(x):
    return [
        fn.max_pool2d(x, 2, 2, 1, ceil_mode=True),
        fn.avg_pool2d(x, [2, 4], [2, 4]),
        fn.max_pool2d(x, [2, 4], [2, 4]),
    ]


@case(fixed=LEGACY, x=floats(1, 2, (7, 6), (5, 8)))
def adaptive_pools(x):
    return [
        fn.adaptive_avg_pool2d(x, 1),
        fn.adaptive_avg_pool2d(x, [3, 2]),
        fn.adaptive_avg_pool2d(x.transpose([0, 2, 3, 1]), [2, 3], "NHWC"),
        fn.adaptive_avg_pool2d(x[:, :, :6, :4], [3, 2]),
        *fn.adaptive_max_pool2d(x, [2, 3], return_mask=True),
        fn.adaptive_avg_pool3d(x.unsqueeze(0), [1, 2, 2]),
    ]


@case(fixed=LEGACY, x=floats((2, 1), 4, 3, (2, 4)))
def normalizations(x):
    def statistics(size):
        return weight(size), weight(size, low=0.01, high=0.2), weight(size), weight(size)

    last = x.transpose([0, 2, 3, 1])
    return [
        fn.batch_norm(x, *statistics(4), epsilon=1e-3),
        fn.batch_norm(last, *statistics(4), data_format="NHWC"),
        fn.batch_norm(x, *statistics(4), use_global_stats=LEGACY),  # Paddle 2 cannot run it without
        fn.batch_norm(x[:, :, 0, 0], *statistics(4)),
        fn.layer_norm(x.transpose([0, 3, 1, 2]), [4, 3], weight(12), weight(12), 1e-3),
        fn.layer_norm(last, [4]),
        fn.instance_norm(x, weight=weight(4), bias=weight(4), eps=1e-3),
        nn.GroupNorm(2, 4, weight_attr=nn.initializer.Uniform(), bias_attr=nn.initializer.Uniform())(x),
        nn.GroupNorm(2, 4, 1e-3, data_format="NHWC")(last),
    ]


@case(x=floats(1, 1, (3, 6), (4, 7)))
def nearest_resizing(x):
    return [
        fn.interpolate(x, scale_factor=2),
        fn.interpolate(x, scale_factor=[1.7, 0.6]),
        fn.interpolate(x, [14, 3]),
        fn.interpolate(x, paddle.shape(x)[2:].cast("int32") + 2),
        fn.interpolate(x.transpose([0, 2, 3, 1]), [paddle.shape(x)[3], 2], data_format="NHWC"),
    ]


@case(only=not LEGACY, x=floats(1, 1, (11, 12), (90, 170)))
def scales_in_float64(x):
    """In float32, row 17 would be another, and 90 * 0.7 would reach 63."""
    return [fn.interpolate(x, scale_factor=[1.7, 0.7], mode=mode) for mode in ("nearest", "bilinear")]


@case(fixed=LEGACY, x=floats(1, 1, (3, 6), (4, 5)))
def smooth_resizing(x):
    settings = [{"align_corners": True}, {"align_mode": 0}, {"align_mode": 1}]
    return [
        *(fn.interpolate(x, [5, 3], mode="bilinear", **it) for it in settings),
        *(fn.interpolate(x, scale_factor=[1.5, 0.7], mode="bilinear", **it) for it in settings),
        fn.interpolate(x, [1, 2], mode="bilinear"),
        fn.interpolate(x, scale_factor=tensor(2.0, "float32"), mode="bilinear"),
        fn.interpolate(x, [5, 3], mode="bicubic"),
        fn.interpolate(x, [4, 7], mode="bicubic", align_corners=True),
        fn.interpolate(x[0], [6], mode="linear", data_format="NCW"),
        fn.interpolate(x.unsqueeze(0), [2, 2, 3], mode="trilinear", data_format="NCDHW"),
    ]


@case(x=floats(2, 1, 3, 4), grid=floats(2, 2, 3, 2, low=-1.7, high=1.7), theta=floats(2, 2, 3))
def grids(x, grid, theta):
    settings = itertools.product(("bilinear", "nearest"), ("zeros", "border", "reflection"), (False, True))
    return [
        *(fn.grid_sample(x, grid, *it) for it in settings),
        fn.affine_grid(theta, [2, 1, 2, 3]),
        fn.affine_grid(theta, paddle.shape(x).cast("int32"), align_corners=False),
    ]


@case(x=floats((4, 2), 8, 2, 2))
def shuffles(x):
    last = x.transpose([0, 2, 3, 1])
    return [
        fn.pixel_shuffle(x, 2),
        fn.pixel_shuffle(last, 2, "NHWC"),
        fn.pixel_unshuffle(x, 2),
        fn.pixel_unshuffle(last, 2, "NHWC"),
        fn.channel_shuffle(x, 2),
        fn.channel_shuffle(last, 4, "NHWC"),
        fn.temporal_shift(x, 2, 0.2),
    ]


class Recurrent(nn.Layer):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, lengths=None):
        y, states = self.layer(x, sequence_length=lengths)
        return y, *(states if isinstance(states, tuple | list) else [states])


SEQUENCES = floats((2, 3), (4, 3), 3)
LENGTHS = given([4, 2], [1, 3, 2], "int32")


@case(save_layer, x=SEQUENCES)
def lstm():
    return Recurrent(nn.LSTM(3, 2, 2, "bidirect"))


@case(save_layer, x=SEQUENCES, lengths=LENGTHS)
def lstm_with_lengths():
    return Recurrent(nn.LSTM(3, 4, direction="bidirect"))


@case(save_layer, x=SEQUENCES, lengths=LENGTHS)
def gru():
    return Recurrent(nn.GRU(3, 4, 2))


@case(save_layer, x=SEQUENCES)
def simple_rnn():
    return Recurrent(nn.SimpleRNN(3, 4, direction="bidirect", time_major=True))


@case(save_layer, x=SEQUENCES)
def simple_rnn_with_relu():
    return Recurrent(nn.SimpleRNN(3, 4, activation="relu"))


# Paddle 3.3 does not finish saving this one.
@case(save_layer, only=LEGACY, x=SEQUENCES)
def loop_over_a_cell():
    return Recurrent(nn.RNN(nn.GRUCell(3, 4)))
