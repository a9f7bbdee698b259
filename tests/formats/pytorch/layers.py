"""Products, windows, normalisation, attention, recurrence, losses, and the gradients in Core ATen."""

import math

import torch
import torchvision
import transformers.integrations.moe  # noqa: F401 (it defines an operator)
from torch import nn
from torch.nn import functional

from tests.formats.pytorch.elementwise import aten, each
from tests.formats.pytorch.exporting import bools, exported, floats, indices, integers, positive


def products(a, b, v, n):
    m, square = a[0], a[..., :3]
    return (
        [a @ b, m @ v, v @ b, torch.linalg.matmul(a, b[0]), m.mm(b[0]), a.bmm(b), m.mv(v), v.dot(v), n @ n.T],
        [functional.linear(a, m, m[:, 0]), functional.linear(v, v), functional.bilinear(m, m, a.mT @ a, v[:2])],
        [torch.addmm(b[0, 0], m, b[0]), torch.addmm(b[0, 0] * math.nan, m, b[0], beta=0, alpha=2)],
        [each("baddbmm addbmm", b[0, :3], a, b, beta=0.5, alpha=2), torch.addmv(v[:3], m, v), torch.addr(m, v[:3], v)],
        [torch.einsum("bij,bjk->bik", a, b), torch.einsum("...ii", square), torch.einsum("ij,j,bjk", m, v, b)],
        [torch.tensordot(a, b, ([0, 2], [0, 1])), a.inner(m), v.outer(v), torch.linalg.det(square)],
        [torch.linalg.cross(square, square.flip(1)), torch.cross(a, a * a, dim=1)],
        [torch.cdist(a, a + 1), aten._cdist_forward(a, m, 1, None), torch.pdist(m), aten._pdist_forward(m, 3)],
        [functional.cosine_similarity(a, v, -1), functional.pairwise_distance(m, v, 1, keepdim=True)],
        [v.vdot(-v), torch.linalg.vecdot(a, m, dim=1), torch.linalg.multi_dot([m, b[0], b[1, 0]]), a.dist(v, 3)],
    )


def systems(noise, right):
    a = noise + 4 * torch.eye(3).roll(1, 0)
    return (
        [a.inverse(), torch.linalg.inv(a[0]), torch.linalg.inv_ex(a).inverse],
        [torch.linalg.solve(a, it) for it in (right, right[..., 0], right[0, :, 0])],
    )


def experts(x, matrices, chosen):
    counts = torch.histc(chosen.float(), 3, 0, 2)
    offsets = counts.cumsum(0, dtype=torch.int32)
    return (
        [aten._grouped_mm(x, matrices, offsets), torch.ops.transformers.grouped_mm_fallback(x, matrices, offsets)],
        [torch.histc(x, 5, -1, 1.5), torch.kron(x[:2, :3], matrices[:, :1, :2])],
    )


def convolutions(x, w, bias):
    line, volume, taps = x[:, :, 0], x[:, :, None].expand(-1, -1, 3, -1, -1), w[:, :, None]
    return (
        [
            aten.conv2d(x, w, bias, [2, 1], [1, 2], [1, 2], 2),
            aten.conv2d(x[0, :2], w),
            aten.conv2d(x, w[:, :1], groups=4),
        ],
        [functional.conv2d(x[:, :2], w, padding=it, dilation=(1, 3)) for it in ("same", "valid")],
        [aten.conv1d(line, w[:, :, 0], bias, [2], [1], [1], 2), aten.conv3d(volume[:, :2], taps, bias, [2, 1, 2])],
        [aten.conv_transpose2d(x, w, bias, [2, 3], [1, 0], [1, 2], 2, [2, 1]), aten.conv_transpose1d(line, w[:, :, 0])],
        aten.conv_transpose3d(volume[:1], taps, None, [2, 1, 1]),
        [aten.convolution(x, w, bias, [2], [1], [1], it, [0], 2) for it in (False, True)],
        aten._convolution(x, w, None, [1, 1], [0, 0], [1, 1], False, [0, 0], 2, False, False, True, True),
        [functional.unfold(x[:1], (2, 3), (2, 1), 1, 2), functional.fold(x.view(2, 8, 15), (4, 6), 2)],
    )


def pools(x, volume):
    line = x[:, :, 0]
    pooled, places = aten.max_pool2d_with_indices(x, [2])
    return (
        [each("max_pool1d max_pool1d_with_indices avg_pool1d", line, [3], [2], [1]), aten.max_pool2d(x[0], [2, 3])],
        each("max_pool2d max_pool2d_with_indices", x, [3, 2], [2], [1], [1, 2], True),
        each("max_pool3d max_pool3d_with_indices avg_pool3d", volume, [2, 2, 3], [1, 2, 1]),
        [aten.avg_pool2d(x, [3], [2], [1], True, it) for it in (True, False)],
        [aten.avg_pool2d(x, [2], divisor_override=3), functional.lp_pool2d(x.abs(), 2, 2)],
        each("adaptive_avg_pool1d adaptive_max_pool1d", line, [4]),
        [
            each("adaptive_avg_pool2d _adaptive_avg_pool2d adaptive_max_pool2d", x, it)
            for it in ([1, 1], [3, 7], [4, 9])
        ],
        each("adaptive_avg_pool3d _adaptive_avg_pool3d adaptive_max_pool3d", volume, [2, 3, 2]),
        functional.max_unpool2d(pooled, places, 2, output_size=(6, 7)),
        functional.max_unpool3d(*aten.max_pool3d_with_indices(volume, [2]), 2, output_size=(3, 4, 5)),
    )


def resampling(x, volume, grid, theta):
    resize, line = functional.interpolate, x[:, :, 0]
    return (
        [
            [resize(x, (7, 3), mode=mode), resize(x, scale_factor=2, mode=mode), resize(x, None, (1.7, 0.6), mode)]
            for mode in ("nearest", "nearest-exact", "bilinear", "bicubic")
        ],
        [resize(x, (9, 4), mode=mode, align_corners=True) for mode in ("bilinear", "bicubic")],
        [resize(x, size, mode=mode, antialias=True) for mode in ("bilinear", "bicubic") for size in ((2, 4), (8, 3))],
        [resize(line, 14, mode=mode) for mode in ("nearest", "nearest-exact", "linear", "area")],
        [resize(volume, (3, 2, 5), mode=mode) for mode in ("nearest", "nearest-exact", "trilinear")],
        [aten.upsample_nearest2d(x, [8, 9], 1.7, 1.5), resize(x, None, 1.5, "bilinear", recompute_scale_factor=True)],
        [aten.grid_sampler_2d(x, grid, mode, outside, mode == outside) for mode in range(3) for outside in range(3)],
        [
            functional.grid_sample(x, functional.affine_grid(theta, (1, 2, 3, 4), it), align_corners=it)
            for it in (False, True)
        ],
        aten.grid_sampler_3d(volume, grid.view(1, 2, 2, 2, 3), 0, 0, False),
    )


def resized_bytes(x):
    """PyTorch's weights are in fixed point, so a result may be one off."""
    image = x * 255
    return [
        functional.interpolate(image, (13, 4), mode=mode, antialias=it)
        for mode in ("bilinear", "bicubic")
        for it in (False, True)
    ]


def regions(x, corners, scores):
    boxes = torch.cat([corners, corners + 4], 1)
    return (
        torchvision.ops.deform_conv2d(
            x, x[:, :, 1:5, :3].repeat(1, 4, 1, 1), x[:, :, :2, :2], stride=(2, 2), padding=(1, 0)
        ),
        torchvision.ops.nms(boxes, scores, 0.3),
        [torchvision.ops.roi_align(x, [boxes], (2, 3), 0.5, *it) for it in ((2, True), (-1, False))],
        torchvision.ops.roi_pool(x, [boxes], (2, 3), 0.7),
        torchvision.ops.ps_roi_align(torch.cat([x, x * x, -x, x + 1], 1), [boxes], 2, 0.5),
    )


def normalization(x, w, b, variance):
    last = x.transpose(1, 3)
    return (
        [each("softmax log_softmax _safe_softmax", x, 1), each("_softmax _log_softmax", x, -1, False)],
        [x.half().softmax(0, torch.float32), aten._safe_softmax(x.masked_fill(w[:, None, None] > 0, -math.inf), -1)],
        [aten.layer_norm(last, [4], w, b), aten.layer_norm(x, [3, 5]), aten.native_layer_norm(last, [4], w, None, 0.1)],
        [aten.rms_norm(last, [4], w), aten.rms_norm(x, [3, 5], None, 0.1), aten._weight_norm(x, w[:, None, None], 1)],
        [aten.group_norm(x, 2, w, b, 0.1), aten.native_group_norm(x, None, b, 2, 4, 15, 2, 1e-5)],
        [
            functional.instance_norm(x, weight=w, bias=b),
            functional.instance_norm(x, b, variance, use_input_stats=False),
        ],
        [functional.batch_norm(x, b, variance, w, b), functional.batch_norm(x[:, :, 0, 0], b, variance, eps=0.1)],
        aten._native_batch_norm_legit_no_training(x, w, b, b, variance, 0.1, 1e-5)[0],
        [
            aten._native_batch_norm_legit(x, w, b, True, 0.1, 1e-5),
            aten.native_batch_norm(x, w, b, None, None, True, 0, 1),
        ],
        [
            aten._native_batch_norm_legit(x, w, b, moved := b * 1, spread := variance * 1, True, 0.3, 1e-5),
            moved,
            spread,
        ],
        functional.local_response_norm(x, 3, 0.5),
    )


def attention(q, k, v, mask, bias):
    attend = functional.scaled_dot_product_attention
    blind = mask & (torch.arange(3) > 0)[:, None]
    return (
        [attend(q, k, v), attend(q, k, v, blind), attend(q, k, v, bias, scale=0.7), attend(q, k, v, is_causal=True)],
        [
            attend(q, k[:, :2], v[:, :2], enable_gqa=True),
            attend(q[0], k[0], v[0], mask),
            attend(q[0, 0], k[0, 0], v[0, 0]),
        ],
        [attend(q.view(2, 2, 2, 3, 4), k[:, None, :2], v[:, None, :2], mask), attend(q[:, :1], k[:1], v[:1])],
        aten._scaled_dot_product_flash_attention_for_cpu(q, k, k, is_causal=True),
    )


class Transformers(nn.Module):
    """The modules as they are exported, and the fused operators that they call for inference."""

    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(8, 2, 6, batch_first=True)
        self.decoder = nn.TransformerDecoderLayer(8, 2, 6, norm_first=True, activation="gelu")
        nn.init.normal_(self.layer.self_attn.in_proj_bias)

    def forward(self, x):
        layer, heads, padding = self.layer, self.layer.self_attn, torch.arange(3) > torch.tensor([[1], [2]])
        weights = [it.detach() for it in (heads.in_proj_weight, heads.in_proj_bias, *heads.out_proj.parameters())]
        rest = [
            it.detach() for part in (layer.norm1, layer.norm2, layer.linear1, layer.linear2) for it in part.parameters()
        ]
        return (
            [layer(x, src_key_padding_mask=padding), self.decoder(x, x * 2), heads(x, x + 1, x + 2)],
            aten._native_multi_head_attention(x, x, x, 8, 2, *weights, padding, True, True, 1),
            [aten._transformer_encoder_layer_fwd(x, 8, 2, *weights, it, it, 1e-5, *rest) for it in (False, True)],
        )


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True, dropout=0.5)
        self.layers = nn.ModuleList([nn.GRU(3, 4, 2), nn.RNN(3, 4, bias=False), nn.RNN(3, 4, nonlinearity="relu")])
        self.cells = nn.ModuleList([nn.GRUCell(3, 4), nn.RNNCell(3, 4, False), nn.RNNCell(3, 4, nonlinearity="relu")])
        self.lstm_cell = nn.LSTMCell(3, 4)

    def forward(self, x, h):
        return (
            [self.lstm(x), self.layers[0](x, torch.stack([h, -h])), [layer(x) for layer in self.layers[1:]]],
            [self.lstm_cell(x[0], (h, -h)), [cell(x[0], h) for cell in self.cells]],
        )


class Projecting(nn.Module):
    def __init__(self):
        super().__init__()
        self.deep, self.plain = (
            nn.LSTM(3, 4, 2, bidirectional=True, proj_size=2),
            nn.LSTM(3, 4, bias=False, proj_size=1),
        )

    def forward(self, x):
        return self.deep(x), self.plain(x)


def losses(x, y, classes, weights):
    entropy = functional.cross_entropy
    return (
        [each("mse_loss l1_loss huber_loss smooth_l1_loss", x, y, reduction) for reduction in range(3)],
        [functional.huber_loss(x, y, delta=0.3), functional.smooth_l1_loss(x, y, beta=2)],
        functional.binary_cross_entropy_with_logits(x, y.sigmoid(), weights[:, None], pos_weight=weights[:2]),
        [
            functional.binary_cross_entropy(x.sigmoid(), y.sigmoid()),
            aten.kl_div(x, y.relu()),
            aten.kl_div(x, y, log_target=True),
        ],
        [entropy(x, classes), entropy(x, classes, weights, ignore_index=1, label_smoothing=0.2)],
        [entropy(x, y.softmax(1), weights, label_smoothing=0.1), functional.nll_loss(x, classes, reduction="none")],
        [functional.margin_ranking_loss(x, x * y, y.sign(), margin=0.3), functional.soft_margin_loss(x, y.sign())],
        [functional.triplet_margin_loss(x, y, x * y, 0.5, 1, swap=it, reduction="none") for it in (False, True)],
    )


def gradients(x, w, chosen):
    def slope(y):
        return (y * 3).sin()

    def of_convolution(transposed):
        settings = [2, 1], [1, 0], [1, 2], transposed, [int(transposed), 0], 2
        return aten.convolution_backward(
            slope(aten.convolution(x, w, None, *settings)), x, w, [4], *settings, [True] * 3
        )

    def of_average(*settings):
        return aten.avg_pool2d_backward(slope(aten.avg_pool2d(x, *settings)), x, *settings)

    window, scale, channels = ([3, 2], [2, 1], [1, 0], [1, 1], True), x[0, 0, 0], w[:, 0, 0, 0].contiguous()
    pooled, places = aten.max_pool2d_with_indices(x, *window)
    layer, group = (
        aten.native_layer_norm(x, [5], scale, scale, 0.1),
        aten.native_group_norm(x, channels, None, 2, 4, 30, 2, 0.1),
    )
    return (
        [
            of_convolution(False),
            of_convolution(True),
            aten.max_pool2d_with_indices_backward(slope(pooled), x, *window, places),
        ],
        [of_average([3, 3], [2, 2], [1, 1], True, False, None), of_average([2, 2], [2, 2], [0, 0], False, True, 3)],
        aten._adaptive_avg_pool2d_backward(x[:, :, :4, :3].contiguous(), x),
        [aten.embedding_dense_backward(x[0, 0], chosen, 4, 1, it) for it in (False, True)],
        aten.native_layer_norm_backward(slope(x), x, [5], *layer[1:], scale, scale, [True] * 3),
        aten.native_group_norm_backward(slope(x), x, *group[1:], channels, 2, 4, 30, 2, [True] * 3),
    )


GRID = floats(1, 3, 4, 2, low=-1.4, high=1.4)
HEADS = floats(2, 4, 3, 4), floats(2, 4, 5, 4), floats(2, 4, 5, 2), bools(3, 5), floats(2, 1, 3, 5)
NORMALIZED = floats(2, 4, 3, 5), floats(4), floats(4), positive(4)
CASES = {
    "products": exported(products, floats(2, 3, 4), floats(2, 4, 5), floats(4), integers(2, 3)),
    "systems": exported(systems, floats(2, 3, 3, low=-1, high=1), floats(2, 3, 4)),
    "experts": exported(experts, floats(5, 4), floats(3, 4, 4), indices(5, below=3), sizes=[{}] * 4),
    "convolutions": exported(convolutions, floats(2, 4, 5, 6), floats(4, 2, 3, 2), floats(4)),
    "pools": exported(pools, floats(1, 2, 6, 7), floats(1, 2, 3, 4, 5)),
    "resampling": exported(resampling, floats(1, 2, 5, 6), floats(1, 2, 2, 3, 3), GRID, floats(1, 2, 3)),
    "resized_bytes": exported(resized_bytes, integers(1, 3, 6, 7, low=0, high=2, dtype=torch.uint8), steps=1),
    "regions": exported(regions, floats(1, 2, 6, 6), floats(6, 2, low=0, high=6), floats(6)),
    "normalization": exported(normalization, *NORMALIZED),
    "attention": exported(attention, *HEADS),
    "attention_core": exported(lambda q, k, v, mask, bias: attention(q, k, v, mask, bias)[:3], *HEADS, core=True),
    "transformer_layers": exported(Transformers, floats(2, 3, 8)),
    "recurrent": exported(Recurrent, floats(5, 2, 3), floats(2, 4)),
    "projecting_lstm": exported(Projecting, floats(5, 2, 3)),
    "losses": exported(losses, floats(3, 4, 2), floats(3, 4, 2), indices(3, 2, below=4), positive(4)),
    "gradients": exported(gradients, floats(2, 4, 6, 5), floats(4, 2, 3, 2), indices(6, below=4)),
}
