"""Making, viewing, joining and indexing tensors, and writing to them."""

import torch
from torch.nn import functional

from tests.formats.pytorch.elementwise import aten, each
from tests.formats.pytorch.exporting import bools, exported, floats, indices, integers


def sources(x):
    return (
        [torch.arange(5), torch.arange(2, 7), torch.arange(9, 0, -2), torch.arange(0, 1, 0.3), torch.arange(3.0)],
        [torch.zeros(2, 3), torch.ones(2, dtype=torch.int32), torch.full((2,), 2**40 + 1), torch.scalar_tensor(2.5)],
        [each("zeros_like ones_like", x), each("new_zeros new_ones", x, [2]), x.new_full((3,), 4), aten.fill(x, 3)],
        [torch.full_like(x, 7, dtype=torch.int8), torch.eye(3), torch.eye(2, 4), torch.tensor([[1, 2]]) * 2],
        [
            torch.linspace(-1, 2, 7),
            torch.linspace(3, 4, 1),
            aten.copy(x, x[0].int()),
            aten._to_copy(x, dtype=torch.int32),
        ],
        [
            it.fill_(1)
            for it in (torch.empty(2), torch.empty_like(x), x.new_empty(3), torch.empty_strided((2, 3), (1, 2)))
        ],
        [torch.empty_permuted((2, 3), (1, 0)).zero_(), x.new_empty_strided((2,), (1,)).fill_(x[0, 0])],
        [
            torch.logspace(-1, 2, 4),
            torch.logspace(0, 3, 5, base=2),
            torch.tril_indices(3, 4),
            torch.triu_indices(4, 3, 1),
        ],
        [torch.fft.fftfreq(4), torch.fft.fftfreq(5, 0.3), torch.fft.rfftfreq(5, 2)],
        x.to(torch.promote_types(x.dtype, torch.float64)),
    )


def views(x):
    return (
        [
            x.view(-1, 4),
            x.reshape(4, -1),
            x.flatten(1),
            x.ravel(),
            x.unflatten(-1, (2, -1)),
            aten._unsafe_view(x, [24]),
        ],
        [x.view_as(x.flatten()), x.reshape_as(x.mT), x[0, 0, 0].flatten(), aten.alias(x), x.detach(), x.clone()],
        [x.permute(2, 0, -2), x.transpose(0, -1).contiguous(), x[0].t(), x[0].T, x.swapaxes(0, 1), x.swapdims(1, 2)],
        [x.movedim(0, -1), x.movedim((0, 1), (2, 0)), x.moveaxis(2, 0), x.unsqueeze(-2), x[:1, :, :1].squeeze()],
        [x[:1].squeeze(0), x.squeeze(1), x[:1, :1].squeeze((0, 1, 2)), x[:, :1].expand(2, -1, 5, 4)],
        [x[0].expand_as(x), x[0, 0].broadcast_to(3, 4), x[:, 1:], x[..., -3:-1], x[:, ::2, 1::3], x[:, 5:], x[-1]],
        [x.narrow(2, -3, 2), x.split(3, 2), x.split([1, 2], 1), x.chunk(2, 1), x.chunk(3), x.unbind(1)],
        [x.tensor_split(3, -1), x.tensor_split([1, 9], 1), x.unsafe_chunk(2, 2), x.unsafe_split(2, 1)],
        [x.unfold(2, 2, 1), x.diagonal(), x.diagonal(1, 2, 1), x.diagonal(-1, 0, 2), x.as_strided((3, 2), (2, 5), 1)],
        [x[1].as_strided((2, 2), (1, 3)), (x.mT * 2).as_strided((5,), (3,)), x.clone().resize_(5, 2)],
        [x.slice_scatter(-x[:, :2], 1, 1), x.slice_scatter(-x[..., :2], 2, step=2), x.select_scatter(x[:, 0], 1, -1)],
        [x.as_strided_scatter(x[0, :2], (2, 4), (1, 5), 2), aten.unsafe_split_with_sizes(x, [1, 3], 2)],
        torch.ops.prims.convert_element_type(x, torch.float64),
        x.diagonal_scatter(x[:, 0, :3] * 9, 1, 1, 2),
        [each("atleast_1d atleast_2d atleast_3d", it) for it in (x[0, 0, 0], x[0, 0], x[0])],
        each("positive resolve_conj resolve_neg", x),
    )


def joining(x, counts):
    image = x.view(1, 4, 2, 3)
    return (
        [each("cat concat concatenate stack", [x, -x], -2), each("hstack vstack", [x[0, 0], x[1, 1]])],
        [torch.cat([torch.zeros(0), x], 2), x.repeat(2, 1, 2, 1), x.tile((2,)), x.flip(0, -1), x.fliplr(), x.flipud()],
        [
            x.repeat_interleave(2, 1),
            x.repeat_interleave(2),
            x.repeat_interleave(counts, 1),
            counts.repeat_interleave(counts),
        ],
        [torch.repeat_interleave(counts), x.roll(5), x.roll((1, -6), (1, 2)), x.diff(), x.diff(2, 1, x[:, :1], x)],
        [functional.pad(x, (1, 2, -1, 1), value=3), aten.constant_pad_nd(x, [0, 1]), functional.pad(counts, (1, 0))],
        [functional.pad(x, (2, 3, 1, 0), mode) for mode in ("reflect", "replicate", "circular")],
        each("reflection_pad1d replication_pad1d", x, [3, -2]),
        each("reflection_pad2d replication_pad2d", x, [1, 2, 2, 0]),
        each("reflection_pad3d replication_pad3d", image, [1, 2, 1, 0, 0, 3]),
        [x.rot90(), x.rot90(-1, (2, 1)), x.rot90(2, (0, 2)), counts.argwhere()],
        [aten.pixel_shuffle(image, 2), aten.pixel_unshuffle(x[:, :2], 2), aten.channel_shuffle(image, 2)],
        [torch.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0], indexing=order) for order in ("ij", "xy")],
        [torch.broadcast_tensors(x[:, :1], x[0]), x[0].diag(1), x[0, 0].diag(-1), x[0].diag_embed(1, 2, 0)],
        [torch.block_diag(x[0], x[1, 0], counts), torch.cartesian_prod(x[0, 0], x[0, :, 0]), x.diff(0, 1, x)],
        [torch.fft.fftshift(x), torch.fft.ifftshift(x, 1), torch.fft.fftshift(torch.fft.fft(x, dim=1)).imag],
    )


def distributions(x):
    levels, holed = torch.tensor([0, 0.3, 0.9, 1]), x.masked_fill(x > 1.2, torch.nan)
    return (
        [x.quantile(0.4), x.quantile(levels, keepdim=True), x.quantile(levels, 1, True), holed.quantile(0.2, -1)],
        [x.quantile(levels, -1, interpolation=it) for it in ("lower", "higher", "nearest", "midpoint")],
        [(x * 100).logcumsumexp(1), x.masked_fill(x < 0, -torch.inf).logcumsumexp(-1)],
    )


def indexing(x, i, j, mask):
    return (
        [x[i], x[:, j], x[i, :, j], x[:, i, j], x[..., j - 3], x[i[:, None], j], x[None][:, i, :, j]],
        [x[mask], x[:, mask[0]], x[x > 0], x.masked_select(mask[..., None]), aten._unsafe_index(x, [None, j])],
        [
            mask.nonzero(),
            torch.where(mask),
            mask.nonzero(as_tuple=True),
            x.index_select(-1, j),
            x.index_select(1, j[0]),
        ],
        [x.gather(2, j.expand(1, 2, 4)), x.take(j * 7), x.take_along_dim(j.view(1, 4, 1), 1), x.take_along_dim(j)],
        [functional.embedding(j.view(2, 2).int(), x[0], padding_idx=1), functional.one_hot(j, 5)],
    )


def scattering(x, source, i, n, mask):
    rows, order = i[0], torch.tensor([2, 0])
    distinct = source.argsort(1)[:2, :3]
    return (
        [x.scatter(1, distinct, source), x.scatter(-1, distinct, 2.5), x.scatter_add(0, i, source)],
        [x.scatter(0, i, 2.0, reduce="multiply"), n.scatter_reduce(0, i, n, "mean")],
        [
            x.scatter_reduce(0, i, source, way, include_self=own)
            for way in ("sum", "prod", "mean", "amax", "amin")
            for own in (True, False)
        ],
        [x.index_add(1, rows, source, alpha=2), x.index_copy(0, order, source[:2]), x.index_fill(1, order, -1)],
        [x.index_reduce(1, rows, source, "amax", include_self=False), x.masked_scatter(mask, source)],
        [x.index_put((order,), source[0]), x.index_put((rows, i[1]), source[0], True), x.index_put((mask,), x[0, 0])],
        each("index_put _unsafe_index_put", x, [None, order], source[:, :2]),
    )


def bags(table, chosen, weights):
    offsets = torch.tensor([0, 2, 2, 5])
    return (
        [functional.embedding_bag(chosen, table, offsets, mode=mode, padding_idx=1) for mode in ("sum", "mean", "max")],
        functional.embedding_bag(chosen, table, offsets, mode="sum", per_sample_weights=weights),
        functional.embedding_bag(chosen[:5], table, offsets, include_last_offset=True),
        functional.embedding_bag(chosen.view(2, 3), table),
        [functional.embedding_bag(chosen, table, offsets, padding_idx=it) for it in range(-4, 0)],
        aten._embedding_bag(table, chosen, offsets, False, 1)[0],
        aten._embedding_bag_forward_only(table, chosen, offsets)[0],
    )


def in_place(x, i):
    y, n = x + 1, i + 1
    y.mul_(2).sub_(x).relu_().clamp_(max=3).masked_fill_(x > 1, -1).div_(2, rounding_mode="floor")
    y += x.double()
    n |= 8
    n <<= 1
    z = x.clone().unsqueeze_(0).transpose_(1, 2).squeeze_(0)
    torch.atan2(x, y, out=(out := torch.empty_like(x)))
    return y, n, z.add_(1), out, functional.dropout(x * 2, training=False, inplace=True).tanh_()


def through_views(x, i):
    y = x * 1
    row, column, flat, before = y[0], y[:, :, 1], y.view(-1), y.clone()
    y[:, 1:] += 1
    row.neg_()
    y.transpose(0, 2)[1::2].mul_(3)
    y[1, 0] = 5
    y.diagonal(0, 1, 2).zero_()
    y[:, i] = x[:, :1]
    y[y > 2] = 2
    y.split(2, 2)[1].sub_(column[..., None])
    y[0, 0].expand(3, 4)[1].add_(1)
    y.detach().unbind(1)[2].copy_(x[0, 0])
    y.view(torch.int32)[0, 0].bitwise_and_(0x7FFFFFFF)
    with torch.no_grad():
        y[1].exp_()
    return y, row, column, flat * 2, before


def views_or_copies(x):
    """Whether each of these shares memory depends on strides and types."""
    results = []
    for derive in (
        lambda y: y.reshape(-1),
        lambda y: y.mT.reshape(-1),
        lambda y: y.mT.reshape(2, 2, 2, 3),
        lambda y: y[:, :2].flatten(1),
        lambda y: y[:, :2].flatten(),
        lambda y: y.contiguous(),
        lambda y: y.mT.contiguous(),
        lambda y: y.float(),
        lambda y: y.double(),
        lambda y: y.to(torch.float32, copy=True),
        lambda y: y[None].to(memory_format=torch.channels_last),
        lambda y: functional.dropout(y, training=False),
        lambda y: y.flip(0),
    ):
        y = x + 1
        results += [y, derive(y).mul_(2)]
    return results


def write_after_meshgrid(x):
    y = x + 1
    grid = torch.meshgrid(y, y, indexing="ij")[0]
    y.add_(1)
    return grid * 1


X = floats(2, 3, 4)
CASES = {
    "sources": exported(sources, floats(2, 3, low=-5, high=5)),
    "views": exported(views, X),
    "joining": exported(joining, X, torch.tensor([2, 0, 3])),
    "distributions": exported(distributions, X),
    "random_rectifier_core": exported(lambda x: functional.rrelu(x, 0.1, 0.5), X, core=True),
    "indexing": exported(indexing, X, indices(4, below=2), indices(4, below=3), bools(2, 3)),
    "scattering": exported(scattering, floats(3, 4), floats(3, 4), indices(2, 4, below=3), integers(3, 4), bools(3, 4)),
    "bags": exported(bags, floats(4, 3), indices(6, below=4), floats(6)),
    "in_place": exported(in_place, floats(3, 4), integers(4)),
    "through_views": exported(through_views, X, torch.tensor([2])),
    "through_views_core": exported(through_views, X, torch.tensor([2]), core=True),
    "views_or_copies": exported(views_or_copies, X),
    "write_after_meshgrid": exported(
        write_after_meshgrid, floats(3), refusal=r"aten.add_.Tensor.*may share its memory"
    ),
}
