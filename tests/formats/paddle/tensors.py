"""Making, shaping, cutting and indexing tensors."""

import paddle
from paddle.nn import functional as fn

from tests.formats.paddle.saving import LEGACY, bools, case, floats, given, integers, tensor, weight


@case(x=floats((2, 3), 3))
def sources(x):
    rows = paddle.shape(x)[0]
    return [
        paddle.full([2, 1], float("-inf")),
        paddle.full([rows, 2], 7, "int64"),
        paddle.full(paddle.shape(x), x.max()),
        paddle.ones([2], "bool"),
        paddle.full_like(x, 1.5),
        paddle.zeros_like(x, "int32"),
        paddle.assign(x.sum()) + paddle.to_tensor([[1.5, float("inf")]]),
        paddle.to_tensor([3, -4], "int64"),
        paddle.arange(rows),
        paddle.arange(10, rows, -3, "int32"),
        paddle.arange(0.5, 2.0, 0.4, "float32"),
        paddle.linspace(-1, 2, 5),
        paddle.linspace(0, 7, 4, "int32"),
        paddle.eye(2, 3),
        paddle.eye(rows.reshape([1]), dtype="int64"),
        paddle.shape(paddle.empty([rows, 2])),
        paddle.shape(paddle.empty_like(x)),
        paddle.numel(x),
        paddle.is_empty(x),
    ]


@case()
def random_numbers():
    """Kiln draws other numbers than Paddle, so these compare rounded statistics."""
    uniform, normal = paddle.uniform([40000], min=2, max=6), paddle.tensor.random.gaussian([40000], 3.0, 2.0)
    return [(4 * it).round() for it in (uniform.min(), uniform.max(), uniform.mean(), normal.mean(), normal.std())]


@case(x=floats((2, 3), 1, (4, 6), 3))
def reshaping(x):
    sizes = paddle.shape(x)
    return [
        x.reshape([0, -1, 3]),
        x.reshape([sizes[0], 3, sizes[2] // 2, -1]),
        x.reshape(sizes.flip(0)),
        x.flatten(1, 2),
        x.flatten(),
        x.squeeze([1, -1]),
        x.unsqueeze([-1, 0]),
        x.unsqueeze(tensor(1)),
        x.transpose([3, 0, 2, 1]),
        x.flip([0, -1]),
        x.roll([1, -2], [2, 3]),
        x.roll(5),
    ]


@case(x=floats((2, 3), 1), v=floats(3), counts=given([2, 0, 1], [1, 1, 3], "int32"))
def repeating(x, v, counts):
    return [
        x.expand([2, -1, 3]),
        v.expand([paddle.shape(x)[0], 3]),
        v.expand_as(x + v),
        x.tile([2]),
        x.tile([2, 1, paddle.shape(x)[0]]),
        *paddle.broadcast_tensors([x, v]),
        *paddle.meshgrid(x.flatten(), v),
        x.repeat_interleave(2, 0),
        v.repeat_interleave(counts, 0),
        v.reshape([1, 3, 1]).squeeze(),
    ]


@case(x=floats((2, 3), 6), y=floats((2, 3), 2))
def joining_and_splitting(x, y):
    return [
        paddle.concat([x, y, x], -1),
        paddle.concat([x, x], tensor(0)),
        paddle.stack([y, y * 2], -1),
        *paddle.split(x, 3, 1),
        *paddle.split(x, [1, -1, 2], -1),
        *paddle.split(x, [paddle.shape(y)[0], -1], 1),
        *paddle.unbind(y, 1),
        *paddle.unstack(y, -1),
        paddle.crop(x, [-1, 3], [0, 2]),
    ]


@case(x=floats((1, 2), 2, (3, 4), 4))
def padding(x):
    return [
        *(fn.pad(x, [1, 2, 2, 0], mode, 1.5) for mode in ("constant", "reflect", "replicate", "circular")),
        fn.pad(x, [1, 0, 0, 1], "reflect", data_format="NHWC"),
        fn.pad(x, [0, 1, 1, 0, 0, 0, 2, 1], value=-1.0),
        fn.pad(x, paddle.shape(x).cast("int32") % 3),
    ]


@case(x=floats((4, 6), 5, 3), i=given([-1], [2], "int32"))
def slicing(x, i):
    return [
        x[1:-1],
        x[:, -2:100, 1],
        x[-1, 0, 2],
        x[::2, 1::3],
        x[::-1, None, 3:0:-2],
        x[..., ::-2],
        x[paddle.shape(x)[0] // 2 :],
        x[i[0]],
        paddle.slice(x, [0, 2], [i, 0], [100, 2]),
        paddle.strided_slice(x, [1], [tensor(4)], [tensor(0)], [tensor(-3)]),
    ]


@case(x=floats((4, 5), 3, 2), i=integers((3, 2)), pairs=integers(2, 2, 2), along=integers(4, 3, dtype="int32"))
def gathering(x, i, pairs, along):
    return [
        paddle.gather(x, i),
        paddle.gather(x, i.unsqueeze(1), tensor(1)),
        paddle.gather(x, i[0].reshape([]), 1),
        paddle.gather_nd(x, pairs),
        paddle.index_select(x, i, -2),
        paddle.index_sample(x[:4, :, 0], along),
        paddle.take_along_axis(x[:4, :, 1], along, 1),
        paddle.masked_select(x, x > 0.5),
        paddle.nonzero(x > 1.5),
        paddle.multiplex([weight(4, 2), weight(4, 2), weight(4, 2)], along[:, :1]),
        paddle.bincount(i),
        paddle.bincount(i, i.cast("float32") + 0.5, 5),
        fn.one_hot(pairs, 4),
        fn.embedding(pairs, weight(3, 4)),
        fn.embedding(i, weight(3, 2), padding_idx=-2),
        fn.sequence_mask(i + 1),
        fn.sequence_mask(pairs, 3, "float32"),
    ]


@case(x=floats(4, 3), u=floats(3, 3), rows=given([2, 0, 2], dtype="int64"), i=integers(3, 3), mask=bools(4))
def scattering(x, u, rows, i, mask):
    top = x[:3]
    return [
        paddle.scatter(x, rows, u),
        paddle.scatter(x, rows, u, overwrite=False),
        paddle.scatter_nd_add(x, i[:, :2], u[0]),
        paddle.index_add(top, rows, 1, u),
        paddle.index_put(x, (rows, i[0]), u[0], accumulate=True),
        paddle.index_put(x, (mask,), u[0]),
        *(paddle.put_along_axis(top, i, u, 1, how) for how in ("assign", "add", "mul", "amax", "amin", "mean")),
        paddle.put_along_axis(top, i, u, 0, "mul", include_self=False),
    ]


@case(x=floats(2, 2), refusal=r"(?s)2 operations.*\((cholesky\): this operator is not supported.*\(qr)")
def unsupported_operators(x):
    return [paddle.linalg.cholesky(x) + 1, paddle.linalg.qr(x)[0]]


@case(x=floats(2, 3), axis=given([1], dtype="int64"), refusal='its axis must be known when compiling: bind "axis"')
def axis_from_an_input(x, axis):
    return [paddle.concat([x, x], axis)]


@case(only=not LEGACY, x=floats(2, 3))
def in_place_operators(x):
    y = x + 1
    before = y * 2
    paddle._C_ops.relu_(y)
    paddle._C_ops.add_(y, x)
    kept = paddle.zeros([2, 3])
    paddle.assign(y.exp(), kept)
    return [before, y * 1, kept * 1, paddle._C_ops.shape(x), paddle._C_ops.mean_all(x), paddle._C_ops.fill(x * 1, 2.0)]
