"""Groups of outputs. A variable that is not among the inputs becomes a seeded weight."""

import mxnet.symbol as s
import numpy as np
from mxnet.symbol import contrib

from tests.formats.case import normal

RANDOM = np.random.default_rng(0)
CORNERS = RANDOM.uniform(0, 0.5, (2, 12, 2))
INPUTS = {
    "x": normal(0, 2, 4, 7, 6),
    "z": normal(1, 2, 4, 7, 6),
    "a": normal(2, 3, 4) * 2,
    "b": normal(3, 3, 4) * 2,
    "fraction": RANDOM.uniform(0.1, 0.9, (3, 4)),
    "halves": np.arange(-3, 3, 0.5).reshape(3, 4),
    "row": normal(4, 1, 4),
    "steps": normal(5, 5, 2, 12),
    "lengths": [3, 5],
    "indices": [[2, 0, 1], [1, 1, 3]],
    "picks": [3, 0, 9],
    "boxes": [[0, 1, 2, 9, 11], [1, 4, 0, 10, 7]],
    "chances": RANDOM.dirichlet([0.4] * 3, (2, 126)).transpose(0, 2, 1),
    "deltas": normal(6, 2, 504) / 2,
    "rows": np.dstack([RANDOM.integers(0, 3, (2, 12)), RANDOM.random((2, 12)), CORNERS, CORNERS + 0.4]),
    "scores": RANDOM.random((1, 8, 5, 6)),
    "shifts": normal(7, 1, 16, 5, 6) / 5,
    "image": [[80, 96, 1]],
    "offsets": normal(8, 2, 8, 6, 5),
}
INPUTS = {name: np.float32(value).copy() for name, value in INPUTS.items()}
x, z, a, b, fraction, halves, row, steps, lengths, indices, picks, boxes = map(s.var, list(INPUTS)[:12])
SYMBOLS = {}


def group(build):
    SYMBOLS[build.__name__] = build


def named(names, *operands, **attributes):
    return [getattr(s, name)(*operands, **attributes) for name in names.split()]


@group
def network():
    y = s.BatchNorm(
        s.Convolution(x, kernel=(3, 3), num_filter=4, pad=(1, 1), name="conv"), fix_gamma=False, name="norm"
    )
    y = s.Pooling(s.Activation(y, act_type="relu") + x, kernel=(2, 2), stride=(2, 2), pool_type="max")
    return [s.SoftmaxOutput(s.FullyConnected(s.Dropout(s.Flatten(y)), num_hidden=5, name="dense"), name="softmax")]


@group
def convolutions():
    offsets = s.var("offsets")
    doubles = [s.Cast(it, "float64") for it in (x, s.var("w", shape=(4, 3, 3, 3)))]  # MKL-DNN cannot pad unevenly
    return [
        s.Convolution(x, kernel=(3, 2), num_filter=6, num_group=2, stride=(2, 1), dilate=(1, 2), no_bias=True),
        s.Convolution(steps, kernel=(3,), num_filter=3, pad=(1,)),
        s.Deconvolution(*doubles, kernel=(3, 3), num_filter=6, num_group=2, stride=(2, 2), pad=(1, 1), adj=(1, 0)),
        s.Deconvolution(*doubles, kernel=(3, 3), num_filter=3, stride=(2, 2), target_shape=(14, 12)),
        s.Deconvolution(x, kernel=(4, 4), num_filter=2, stride=(2, 2), pad=(1, 1), no_bias=False),
        s.FullyConnected(x, num_hidden=3, flatten=False, no_bias=True),
        contrib.DeformableConvolution(x, offsets, kernel=(2, 2), num_filter=3),
        contrib.DeformableConvolution(
            x,
            s.slice(offsets, (0, 0, 0, 0), (2, 8, 4, 4)),
            kernel=(2, 2),
            num_filter=2,
            stride=(2, 2),
            pad=(1, 1),
            dilate=(2, 1),
        ),
        s.Correlation(x, z, kernel_size=1, max_displacement=1, pad_size=1),
    ]


@group
def pools():
    windows = [
        {"kernel": (3, 2), "stride": (2, 2), "pad": (1, 0)},
        {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "pooling_convention": "full"},
        {"kernel": (2, 2), "stride": (2, 2), "pooling_convention": "full"},
        {"kernel": (3, 3), "pad": (1, 1), "count_include_pad": False},
        {"kernel": (1, 1), "global_pool": True},
    ]
    return [s.Pooling(x, pool_type=kind, **it) for kind in ("max", "avg", "sum") for it in windows] + [
        s.Pooling(x, kernel=(2, 2), layout="NHWC"),
        contrib.AdaptiveAvgPooling2D(x, output_size=(3, 4)),
    ]


@group
def resizing():
    return [
        s.UpSampling(x, scale=2, sample_type="nearest"),
        s.UpSampling(x, z, scale=2, sample_type="nearest", multi_input_mode="sum", num_args=2),
        s.UpSampling(x, s.var("w"), scale=2, sample_type="bilinear", num_filter=4, num_args=2),
        contrib.BilinearResize2D(x, height=9, width=4),
        contrib.BilinearResize2D(x, scale_height=2, scale_width=1.5, align_corners=False),
        s.depth_to_space(x, 2),
        s.space_to_depth(x.slice_axis(2, 1, None), 2),
        s.Crop(x, h_w=(3, 4), center_crop=True, num_args=1),
        s.Crop(x, h_w=(3, 4), offset=(1, 2), num_args=1),
        *(s.pad(x, mode, (0, 0, 0, 0, 1, 2, 3, 0)) for mode in ("constant", "edge", "reflect")),
    ]


@group
def norms():
    return [
        s.BatchNorm(x, axis=3),
        contrib.SyncBatchNorm(x, key="k", fix_gamma=False),
        s.InstanceNorm(x),
        s.GroupNorm(x, num_groups=2),
        s.LayerNorm(x, axis=1),
        s.LRN(x, nsize=3, alpha=0.5),
        *(s.L2Normalization(x, mode=mode) for mode in ("instance", "channel", "spatial")),
        *named("softmax softmin log_softmax", x, axis=1, temperature=2),
        s.softmax(indices, length=s.Cast(lengths - 2, "int32"), use_length=True),
        *(s.SoftmaxActivation(x, mode=mode) for mode in ("instance", "channel")),
        s.SoftmaxOutput(x, multi_output=True),
        *named("LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput SVMOutput MakeLoss", a),
    ]


@group
def functions():
    return [
        *(s.Activation(a, act_type=kind) for kind in ("sigmoid", "tanh", "softrelu", "softsign")),
        *(s.LeakyReLU(a, act_type=kind)[0] for kind in ("leaky", "prelu", "rrelu", "elu", "selu", "gelu")),
        *named("negative abs sign cbrt rcbrt square reciprocal exp expm1 sin cos tan arctan sinh cosh tanh arcsinh", a),
        *named("erf degrees radians relu sigmoid softsign hard_sigmoid identity BlockGrad zeros_like ones_like", a),
        *named("sqrt rsqrt log log1p log2 log10 arcsin arccos arctanh erfinv gammaln", fraction),
        *named("floor ceil round rint trunc fix logical_not", halves),
        s.arccosh(fraction + 1),
        s.clip(a, -1, 0.5),
        s.smooth_l1(a, scalar=2),
        s.Cast(a, "int32"),
        s.amp_cast(a, "float32"),
        s.amp_multicast(a, b, num_outputs=2, cast_narrow=True),
    ]


@group
def arithmetic():
    pairs = "add sub mul div mod maximum minimum hypot equal not_equal greater greater_equal lesser lesser_equal"
    pairs += " logical_and logical_or logical_xor"
    return [
        *named(" ".join(f"broadcast_{name}" for name in pairs.split()), halves, s.round(row)[0] + 2),
        *(a + b, a - b, a * b, a / b, a % b, fraction**b, a > b, s.maximum(a, b), s.add_n(a, b, fraction)),
        *(a + 2, a - 2, 2 - a, a * 2, a / 2, 2 / a, a % 2, 2 % a, a**2, s.pow(2, a), s.minimum(a, 0.5)),
        *(halves == 1, halves != 1, halves > 1, halves >= 1, halves < 1, halves <= 1),
        s.broadcast_power(fraction, row),
        s.where(halves > 0, a, b),
        s.where(picks, a, b),
    ]


@group
def reductions():
    return [
        *named("sum prod max min mean norm", a),
        *named("sum max mean", x, axis=(1, 3), keepdims=True),
        s.sum(x, axis=1, exclude=True),
        s.norm(a, ord=1, axis=1),
        *named("argmax argmin sort argsort topk", a, axis=0),
        s.topk(a, k=2, ret_typ="both", is_ascend=True),
        s.topk(a, k=2, ret_typ="value"),
        s.argmax(a),
        s.linalg.gemm2(a, b, transpose_a=True, alpha=2),
        s.dot(a, b, transpose_b=True),
        s.dot(x, s.transpose(z)).sum(axis=(1, 4)),
        s.batch_dot(steps, steps, transpose_b=True),
    ]


@group
def shapes():
    return [
        *(s.reshape(x, it) for it in [(0, -1), (-3, -2), (0, -4, -1, 2, 0, 0), (4, 0, -1)]),
        s.reshape(x, (-1, 0), reverse=True),
        s.Reshape(x, target_shape=(0, 6)),
        s.Reshape(x, target_shape=(9, 0, 6), keep_highest=True),
        s.reshape_like(a, s.transpose(b)),
        s.swapaxes(x, 1, 3),
        s.squeeze(s.expand_dims(row, 2)),
        s.concat(a, row, dim=0),
        s.stack(a, b, axis=1),
        s.split(a, 3, axis=0, squeeze_axis=True),
        s.split(a, 1),
        s.slice(x, (None, 3, -4), (1, 0, None), (None, -2, 1)),
        s.slice_like(a, indices),
        s.tile(a, (2, 1, 2)),
        s.repeat(a, 2, axis=1),
        s.reverse(a, 1),
        s.broadcast_axis(row, 0, 3),
        s.broadcast_to(row, (2, 0)),
        s.broadcast_like(row, a),
        s.take(a, indices),
        s.take(a, indices, mode="wrap"),
        s.pick(a, picks),
        s.gather_nd(a, indices),
        s.one_hot(indices, 3, on_value=2, off_value=-1),
        s.shape_array(x),
        *(s.zeros((2, 3)), s.ones((2,)), s.full((2,), 3), s.arange(1, 4, 0.5, repeat=2)),
        contrib.arange_like(a, axis=1),
    ]


@group
def sequences():
    scores = contrib.interleaved_matmul_selfatt_qk(steps, heads=2)
    return [
        *named("SequenceMask SequenceLast SequenceReverse", steps, lengths, use_sequence_length=True),
        *named("SequenceLast SequenceReverse", steps),
        s.RNN(steps, state_size=3, num_layers=2, mode="lstm", state_outputs=True),
        s.RNN(steps, state_size=3, num_layers=1, mode="gru", bidirectional=True, state_outputs=True),
        contrib.div_sqrt_dim(steps),
        contrib.interleaved_matmul_selfatt_valatt(steps, s.softmax(scores), heads=2),
    ]


@group
def multibox():
    anchors = contrib.MultiBoxPrior(x, sizes=(0.3, 0.5), ratios=(1, 2))
    return [
        contrib.MultiBoxPrior(x, sizes=(0.5,), ratios=(1, 0.5), clip=True, steps=(0.1, 0.2), offsets=(0.2, 0.4)),
        contrib.MultiBoxDetection(s.var("chances"), s.var("deltas"), anchors, threshold=0.4),
        contrib.MultiBoxDetection(s.var("chances"), s.var("deltas"), anchors, force_suppress=True, nms_topk=20),
    ]


@group
def regions():
    settings = {"scales": (2, 3), "ratios": (1, 2), "rpn_pre_nms_top_n": 60, "rpn_post_nms_top_n": 12}
    proposing = s.var("scores"), s.var("shifts"), s.var("image")
    return [
        contrib.box_nms(s.var("rows"), overlap_thresh=0.3),
        contrib.box_nms(s.var("rows"), overlap_thresh=0.3, id_index=0, background_id=0, valid_thresh=0.2, topk=6),
        contrib.box_decode(s.reshape(a, (1, 3, 4)), s.reshape(fraction, (1, 3, 4)), 0.1, 0.1, 0.2, 0.2),
        contrib.box_decode(s.reshape(a, (1, 3, 4)), s.reshape(fraction, (1, 3, 4)), clip=0.5, format="corner"),
        s.ROIPooling(x, boxes, pooled_size=(2, 3), spatial_scale=0.5),
        contrib.ROIAlign(x, boxes, pooled_size=(2, 3), spatial_scale=0.5, sample_ratio=2),
        contrib.Proposal(*proposing, **settings),
        contrib.MultiProposal(*proposing, **settings, output_score=True),
    ]
