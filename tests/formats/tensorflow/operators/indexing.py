"""Operators whose indices are data, and those that sort, search and count."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case, integers

ops = tf.raw_ops


def places(*shape, below):
    return integers(*shape, low=0, high=below)


def lookups():
    def gathers(x, i):
        batched = [tf.gather(x, i, axis=axis, batch_dims=1) for axis in (1, 2)]
        return [
            ops.Gather(params=x, indices=i),
            tf.gather(x, i, axis=-1),
            tf.gather(x, 1, axis=1),
            batched,
            tf.gather_nd(x, i),
        ]

    yield "gather", graph_case(gathers, floats(3, 4, 5), places(3, 2, below=3))
    yield (
        "gather_open",
        graph_case(
            lambda x, i: tf.gather(x, i, axis=1, batch_dims=-1),
            floats("n", 4, 2),
            places("n", 3, below=4),
            sizes=[{"n": 2}, {"n": 1}],
        ),
    )
    yield "gather_out_of_range", graph_case(tf.gather, floats(3), np.int32([3]), refusal="range")
    yield (
        "gather_ignoring",
        graph_case(
            lambda x, i: ops.GatherNd(params=x, indices=i, bad_indices_policy="IGNORE"),
            floats(3),
            places(1, 1, below=3),
            refusal="IGNORE",
        ),
    )

    def scatters(x, i, v):
        combining = [
            getattr(ops, f"TensorScatter{name}")(tensor=x, indices=i, updates=v)
            for name in ("Add", "Sub", "Min", "Max", "Update")
        ]
        return [combining, tf.scatter_nd(i, v, [2, 4, 3]), ops.ScatterNdNonAliasingAdd(input=x, indices=i, updates=v)]

    yield "scatter", graph_case(scatters, floats(2, 3, 3), np.int32([[0, 1], [1, 2], [0, 1], [1, 0]]), floats(4, 3))
    for name in ("Add", "Sub", "Update"):

        def change(x, i, v, name=name):
            return getattr(ops, f"Inplace{name}")(x=x + 1, i=i, v=v)

        yield f"rows_{name.lower()}", graph_case(change, floats(4, 2), np.int32([3, 1]), floats(2, 2))
    yield (
        "where",
        graph_case(
            lambda x: [tf.where(x > 0), tf.where(x[0]), tf.boolean_mask(x, x[:, 0] < 1)],
            integers(4, 3, low=-2, high=3),
            again=[[np.ones((4, 3), np.int32)]],
        ),
    )
    yield (
        "unravel",
        graph_case(lambda i: [tf.unravel_index(i, [2, 3, 4]), tf.unravel_index(i[0], [5, 5])], places(5, below=24)),
    )
    yield (
        "permutation",
        graph_case(
            lambda p, x: [tf.math.invert_permutation(p), tf.transpose(x, tf.math.invert_permutation([1, 2, 0]))],
            np.int32([2, 0, 3, 1]),
            floats(2, 3, 4),
        ),
    )
    yield (
        "difference",
        graph_case(
            lambda x, y: [
                ops.ListDiff(x=x, y=y, out_idx=tf.int64),
                tf.reduce_sum(tf.reshape(x, [2, 1, 4]), ops.ListDiff(x=tf.range(3), y=[0]).out),
            ],
            places(8, below=5),
            places(2, below=5),
        ),
    )
    yield "partition", graph_case(lambda x, p: tf.dynamic_partition(x, p, 4), floats(2, 3, 2), places(2, 3, below=3))
    yield (
        "stitch",
        graph_case(
            lambda i, x, y: [
                tf.dynamic_stitch([i, 2], [x, y]),
                tf.dynamic_stitch([[1, 0, 2], 0], [x, y]),
                ops.ParallelDynamicStitch(indices=[i, 2], data=[x, y]),
            ],
            np.int32([3, 0, 1]),
            floats(3, 2),
            floats(2),
        ),
    )
    yield "repeat", graph_case(lambda x, n: tf.repeat(x, n, axis=0), floats(3, 2), np.int32([2, 0, 3]))


def ordering():
    yield (
        "top",
        graph_case(
            lambda x, k: [
                tf.math.top_k(x, 3),
                ops.TopKV2(input=x, k=k, index_type=tf.int64),
                tf.argsort(x, 0, stable=True),
                [ops.NthElement(input=x, n=k, reverse=it) for it in (False, True)],
            ],
            integers(3, 7, low=0, high=5),
            np.int32(2),
        ),
    )

    def to_first_version(graph):
        """TensorFlow no longer makes it."""
        node = next(node for node in graph.node if node.op == "TopKV2")
        node.op, node.attr["k"].i = "TopK", 2
        count = node.input.pop()
        graph.node.remove(next(node for node in graph.node if node.name == count))

    yield "top_by_attribute", graph_case(lambda x: tf.math.top_k(x, 2), floats(2, 5), edit=to_first_version)
    yield (
        "top_approximately",
        graph_case(
            lambda x: ops.ApproxTopK(input=x, k=2, reduction_dimension=0, is_max_k=False),
            np.float32([[3, 1], [0, 5], [2, 4]]),
            oracle=lambda x: [
                -tf.transpose((top := tf.math.top_k(-tf.transpose(x), 2)).values),
                tf.transpose(top.indices),
            ],
        ),
    )
    yield (
        "in_top",
        graph_case(
            lambda x, t: [ops.InTopK(predictions=x, targets=t, k=1), ops.InTopKV2(predictions=x, targets=t, k=2)],
            np.float32([[1, 3, 2], [1, 3, 2], [2, 2, 0], [np.nan, 1, 0], [0, 1, 2]]),
            np.int32([1, 2, 1, 1, 3]),
        ),
    )
    yield (
        "unique",
        graph_case(
            lambda x: [
                ops.Unique(x=x[0]),
                ops.UniqueWithCounts(x=x[1], out_idx=tf.int64),
                ops.UniqueV2(x=x, axis=[1]),
                ops.UniqueWithCountsV2(x=x, axis=[-1]),
            ],
            places(2, 12, below=3),
        ),
    )
    yield (
        "search",
        graph_case(
            lambda x: (
                [tf.searchsorted([[0.0, 1, 1, 3]] * 2, x, side) for side in ("left", "right")]
                + [ops.Bucketize(input=x, boundaries=[0, 1, 2.5])]
            ),
            integers(2, 6, low=-1, high=5, dtype=np.float32),
        ),
    )
    none = np.zeros(0, np.int32)
    yield (
        "count",
        graph_case(
            lambda i, w: [
                ops.Bincount(arr=i, size=5, weights=none),
                ops.DenseBincount(input=i, size=4, weights=w),
                ops.DenseBincount(input=i[0], size=7, weights=none, binary_output=True),
                tf.histogram_fixed_width(w, [-1.0, 1.5], 4),
            ],
            places(2, 7, below=6),
            floats(2, 7),
        ),
    )


def cases():
    yield from lookups()
    yield from ordering()
