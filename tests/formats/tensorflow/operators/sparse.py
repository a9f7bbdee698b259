"""Segments, and sparse and ragged tensors."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case, integers, weights

ops = tf.raw_ops

# Out of order, with one place twice, and with no value in rows 1 and 4.
INDICES = np.int64([[3, 1], [0, 2], [2, 0], [0, 0], [3, 1], [2, 2]])
DISTINCT = INDICES[[0, 1, 2, 3, 5]]
SHAPE = np.int64([5, 3])


def segments():
    ordered = np.int32([0, 0, 2, 2, 2, 3])
    yield (
        "sorted",
        graph_case(
            lambda x, i: [
                getattr(ops, f"Segment{name}")(data=x, segment_ids=i) for name in ("Sum", "Mean", "Prod", "Min", "Max")
            ],
            floats(6, 2),
            ordered,
            again=[[floats(6, 2), np.int32([1] * 6)]],
        ),
    )

    def counted(pattern):
        return lambda x, i: [
            getattr(ops, pattern.format(name))(data=x, segment_ids=i, num_segments=5)
            for name in ("Sum", "Prod", "Min", "Max")
        ]

    unsorted = counted("UnsortedSegment{}")
    yield "sorted_counted", graph_case(counted("Segment{}V2"), floats(6, 2), ordered, oracle=unsorted)
    yield "unsorted", graph_case(unsorted, floats(2, 3, 2), np.int32([[3, -1, 0], [0, 3, 1]]))
    yield "unsorted_integers", graph_case(unsorted, integers(4), np.int64([4, 0, -2, 0]))
    yield "unsorted_too_many", graph_case(unsorted, floats(2), np.int32([0, 5]), refusal="range")
    yield (
        "picked_rows",
        graph_case(
            lambda x, rows, i: [
                op(x, rows, i, count)
                for op in (tf.sparse.segment_sum, tf.sparse.segment_mean, tf.sparse.segment_sqrt_n)
                for count in (None, 6)
            ],
            floats(4, 2),
            integers(6, low=0, high=4),
            ordered,
        ),
    )


def products():
    def multiply(indices, values, shape, b, c):
        def product(dense, **adjoints):
            return ops.SparseTensorDenseMatMul(a_indices=indices, a_values=values, a_shape=shape, b=dense, **adjoints)

        return [
            product(b),
            product(tf.transpose(b), adjoint_b=True),
            product(c, adjoint_a=True),
            product(tf.transpose(c), adjoint_a=True, adjoint_b=True),
        ]

    dense = [floats(3, 4), floats(5, 2)]
    yield "matmul_constant", graph_case(lambda b, c: multiply(INDICES, weights(6), SHAPE, b, c), *dense)
    fed = [integers("n", 2, low=0, high=3, dtype=np.int64), floats("n"), SHAPE, *dense]
    yield "matmul_fed", graph_case(multiply, *fed, sizes=[{"n": 12}, {"n": 1}, {"n": 0}])
    yield (
        "matmul_bad_index",
        graph_case(multiply, np.int64([[0, -1]]), floats(1), SHAPE, *dense, refusal="index along axis 1"),
    )


def others():
    def with_dense(indices, values, dense):
        sparse = {"sp_indices": indices, "sp_values": values, "sp_shape": SHAPE}
        return [
            ops.SparseTensorDenseAdd(a_indices=indices, a_values=values, a_shape=SHAPE, b=dense),
            [
                op(**sparse, dense=dense[0])
                for op in (ops.SparseDenseCwiseAdd, ops.SparseDenseCwiseMul, ops.SparseDenseCwiseDiv)
            ],
            [
                ops.SparseReduceSum(
                    input_indices=indices, input_values=values, input_shape=SHAPE, reduction_axes=axes, keep_dims=keep
                )
                for axes, keep in [(-1, True), ([0, 1], False)]
            ],
        ]

    yield "with_dense", graph_case(with_dense, INDICES, floats(6), floats(5, 3, low=0.5))

    def rearranged(indices, values):
        return [
            ops.SparseToDense(
                sparse_indices=indices,
                output_shape=SHAPE,
                sparse_values=values,
                default_value=7.0,
                validate_indices=False,
            ),
            ops.SparseToDense(sparse_indices=[1, 3], output_shape=[5], sparse_values=values[0], default_value=0.0),
            ops.SparseReorder(input_indices=indices, input_values=values, input_shape=SHAPE),
            ops.SparseReshape(input_indices=indices, input_shape=SHAPE, new_shape=[3, 1, -1]),
            ops.SparseFillEmptyRows(indices=indices, values=values, dense_shape=SHAPE, default_value=7.0),
        ]

    yield "rearranged", graph_case(rearranged, DISTINCT, floats(5))
    yield (
        "embedding",
        graph_case(
            lambda indices, ids: tf.nn.safe_embedding_lookup_sparse(
                weights(4, 3), tf.SparseTensor(indices, ids, SHAPE)
            ),
            DISTINCT[[3, 1, 2, 4, 0]],
            np.int64([3, 0, -1, 1, 3]),
        ),
    )
    yield (
        "greedy_decoding",
        graph_case(
            lambda x, lengths: [
                ops.CTCGreedyDecoder(inputs=x, sequence_length=lengths, **it)
                for it in ({}, {"merge_repeated": True, "blank_index": 0})
            ],
            floats(9, 3, 3),
            np.int32([9, 0, 6]),
        ),
    )


def ragged():
    def packed_tokens(x):
        rows = tf.RaggedTensor.from_tensor(x, padding=0)[:, :3]
        joined = tf.concat([tf.fill([tf.shape(x)[0], 1], 101), rows, rows], 1)
        return joined.to_tensor(shape=[None, 6]), joined.to_tensor(-1), tf.gather(weights(4, 2), rows).to_tensor()

    def nested(values, owners, indices):
        inner = tf.RaggedTensor.from_value_rowids(values, owners, 5, validate=False)
        outer = tf.RaggedTensor.from_row_splits(inner, np.int64([0, 2, 2, 5]), validate=False)
        picked = tf.gather(outer, indices)
        return inner.to_tensor([1.0, 2.0], shape=[7, 2, None]), outer.to_tensor(), picked.to_tensor()

    def ranges(start, limit):
        found = [
            tf.ragged.range(start, limit, 2),
            tf.ragged.range(4.0, tf.cast(limit, "float32"), -0.75, row_splits_dtype="int32"),
        ]
        return [(each.values, each.row_splits) for each in found]

    sizes = [{"b": 4, "n": 5}, {"b": 1, "n": 1}]
    yield "ragged_tokens", graph_case(packed_tokens, integers("b", "n", low=0, high=3), sizes=sizes)
    owners, indices = np.int64([0, 0, 0, 2, 3, 3]), np.int32([[2, 0], [1, 2]])
    # In a function, outputs go by their names.
    yield "ragged_nested", graph_case(tf.function(nested, autograph=False), floats(6, 2), owners, indices)
    yield "ragged_ranges", graph_case(tf.function(ranges, autograph=False), integers(6), integers(6))


def cases():
    for family in (segments, products, others, ragged):
        yield from family()
