"""Shapes, rearrangements, slices and padding."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case, integers, weights

ops = tf.raw_ops

OPEN = [{"n": 2, "m": 4}, {"n": 3, "m": 6}]


def sources():
    def sizes(x):
        shapes = ops.ShapeN(input=[x, x[0]], out_type=tf.int64)
        return [
            ops.Shape(input=x),
            ops.Size(input=x),
            ops.Rank(input=x),
            shapes,
            ops.BroadcastArgs(s0=ops.Shape(input=x), s1=[5, 1, 1, 1]),
        ]

    yield "sizes", graph_case(sizes, floats("n", 3, "m"), sizes=OPEN)
    yield (
        "filled",
        graph_case(
            lambda x, v: [
                tf.fill(tf.shape(x), v),
                ops.ZerosLike(x=x),
                ops.OnesLike(x=x),
                ops.Empty(shape=[2], dtype=tf.int32, init=True),
            ],
            floats("n", 3),
            integers(),
            sizes=OPEN,
        ),
    )
    yield (
        "filled_by_data",
        graph_case(lambda s: [tf.fill(s, 1.5), tf.range(s[0], 9, s[1])], np.int32([2, 3]), again=[[np.int32([0, 4])]]),
    )
    yield (
        "ranges",
        graph_case(
            lambda x: [
                tf.range(tf.shape(x)[0]),
                tf.range(5.0, -1, -1.25),
                *(ops.LinSpace(start=x[0], stop=3.0, num=n) for n in (1, 6)),
            ],
            floats("n"),
            sizes=OPEN,
        ),
    )
    yield (
        "one_hot",
        graph_case(lambda i: [tf.one_hot(i, 4), tf.one_hot(i, 3, 7, -2, axis=0)], integers(2, 5, low=-1, high=5)),
    )
    formats = {"src_format": "NCHW", "dst_format": "NHWC"}
    yield (
        "formats",
        graph_case(
            lambda x: [
                ops.DataFormatDimMap(x=x),
                ops.DataFormatVecPermute(x=x),
                ops.DataFormatVecPermute(x=x, **formats),
                ops.DataFormatVecPermute(x=x[:2], dst_format="NCWH"),
            ],
            np.int32([3, -4, 1, 2]),
        ),
    )


def rearrangements():
    def views(x):
        batch = tf.shape(x)[0]
        return [
            tf.reshape(x, [batch, -1]),
            tf.reshape(x, [-1, 2]),
            tf.expand_dims(x, -1),
            tf.squeeze(x, [1]),
            tf.squeeze(x),
            tf.transpose(x, [2, 0, 1]),
            ops.ConjugateTranspose(x=x, perm=[1, 2, 0]),
            tf.tile(x, [2, batch, 1]),
            tf.broadcast_to(x, [2, batch, 3, tf.shape(x)[2]]),
        ]

    yield "views", graph_case(views, floats("n", 1, "m"), sizes=OPEN)
    yield (
        "reshape_by_data",
        graph_case(tf.reshape, floats(3, 4), np.int32([-1, 2]), again=[[floats(3, 4), np.int32([12, 1])]]),
    )
    yield "axis_is_data", graph_case(tf.expand_dims, floats(3), np.int32(1), refusal="x1")
    yield (
        "axis_is_bound",
        graph_case(lambda x: tf.tensordot(x, weights(4, 3), [[1], [0]]), floats("n", 4, 2), sizes=OPEN),
    )

    def depth(x, layout="NHWC"):
        return [op(x, 2, layout) for op in (tf.nn.depth_to_space, tf.nn.space_to_depth)]

    yield "depth", graph_case(depth, floats(1, "m", 2, 8), sizes=OPEN)
    yield (
        "depth_nchw",
        graph_case(
            lambda x: depth(x, "NCHW"),
            floats(1, 8, 2, 4),
            oracle=lambda x: [tf.transpose(y, [0, 3, 1, 2]) for y in depth(tf.transpose(x, [0, 2, 3, 1]))],
        ),
    )
    yield (
        "batch_blocks",
        graph_case(
            lambda x: [
                ops.SpaceToBatch(input=x, paddings=[[1, 0], [0, 2]], block_size=2),
                ops.BatchToSpace(input=x, crops=[[1, 0], [0, 2]], block_size=2),
                ops.SpaceToBatchND(input=x, block_shape=[1, 3], paddings=[[0, 1], [1, 3]]),
                ops.BatchToSpaceND(input=x, block_shape=[2], crops=[[1, 2]]),
            ],
            integers(4, 3, 2, 2),
        ),
    )


def slices():
    def indexed(x):
        return [
            x[1],
            x[-1, ::-1],
            x[..., 1],
            x[None, :, 1:, None],
            x[:, ::2, -3:-1],
            x[5:1],
            x[-99:99:3, ..., None],
            x[:, 2:0:-1, ::-2],
            x[0, 1, 2],
        ]

    yield "strided", graph_case(indexed, floats(3, 4, 5))
    yield "strided_open", graph_case(indexed, floats("n", "m", 5), sizes=OPEN)
    yield (
        "strided_by_data",
        graph_case(
            lambda x, i: [x[i[0]], x[:, i[0] : i[1]], x[:: i[2]]],
            floats(4, 5),
            np.int32([1, -1, 2]),
            again=[[floats(4, 5), np.int32([-3, 9, -1])]],
        ),
    )
    yield "strided_out_of_range", graph_case(lambda x, i: x[i], floats(4), np.int32(4), refusal="range")
    yield (
        "assign_to_slice",
        graph_case(
            lambda x, v: ops.TensorStridedSliceUpdate(
                input=x,
                begin=[0, 1],
                end=[0, 2],
                strides=[-2, 1],
                value=v,
                begin_mask=1,
                end_mask=1,
                shrink_axis_mask=2,
            ),
            floats(5, 3),
            floats(3),
        ),
    )
    yield (
        "slice",
        graph_case(
            lambda x: [tf.slice(x, [1, 1], [-1, 2]), tf.slice(x, [0, 1], tf.shape(x) - 1)], floats("n", "m"), sizes=OPEN
        ),
    )
    yield "slice_by_data", graph_case(tf.slice, floats(4, 5), np.int32([1, 2]), np.int32([2, -1]))
    yield "slice_too_long", graph_case(tf.slice, floats(4), np.int32([1]), np.int32([4]), refusal="does not fit")
    yield (
        "split",
        graph_case(
            lambda x: [tf.split(x, 2, -2), tf.split(x, [1, -1, 2], 1), tf.unstack(x, axis=-1)],
            floats("n", "m", 3),
            sizes=OPEN,
        ),
    )
    yield (
        "join",
        graph_case(
            lambda x, y: [
                tf.concat([x, y, x], -1),
                ops.Concat(concat_dim=0, values=[x, y]),
                tf.stack([x, y], -1),
                tf.stack([x[0, 0], y[1, 1]]),
            ],
            floats("n", 3),
            floats("n", 3),
            sizes=OPEN,
        ),
    )
    yield (
        "join_rows",
        graph_case(lambda x, y: tf.parallel_stack([x, y]), floats(3), floats(3), oracle=lambda x, y: tf.stack([x, y])),
    )
    yield (
        "reverse",
        graph_case(
            lambda x, lengths: [
                tf.reverse(x, [0, -1]),
                ops.Reverse(tensor=x, dims=[False, True, True]),
                tf.reverse_sequence(x, lengths, 2, 1),
                tf.roll(x, [1, -5, 1], [0, -1, 0]),
                tf.roll(x, lengths[0], 1),
            ],
            floats(3, 3, 4),
            np.int64([2, 0, 4]),
        ),
    )

    def padded(x, amounts):
        return [
            tf.pad(x, amounts),
            tf.pad(x, amounts, constant_values=-7),
            tf.pad(x, amounts, "REFLECT"),
            tf.pad(x, amounts, "SYMMETRIC"),
        ]

    yield "pad", graph_case(lambda x: padded(x, [[1, 0], [2, 3]]), floats("n", "m"), sizes=OPEN)
    yield "pad_by_data", graph_case(padded, integers(3, 4), np.int32([[2, 0], [1, 3]]))
    yield "mirror_too_wide", graph_case(lambda x: tf.pad(x, [[3, 0]], "REFLECT"), floats(3), refusal="cannot mirror")


def cases():
    for family in (sources, rearrangements, slices):
        yield from family()
