"""Linear algebra and diagonals."""

import numpy as np
import tensorflow as tf

from tests.formats.tensorflow.graphs import floats, graph_case, integers

ops = tf.raw_ops


def products():
    yield (
        "matmul",
        graph_case(
            lambda a, b: [
                tf.matmul(a, b),
                tf.matmul(b, a, True, True),
                ops.SparseMatMul(a=a, b=a, transpose_b=True, a_is_sparse=True),
            ],
            floats("n", 3),
            floats(3, 4),
            sizes=[{"n": 2}, {"n": 5}],
        ),
    )
    yield (
        "batched",
        graph_case(
            lambda a, b: [
                ops.BatchMatMul(x=a, y=a, adj_x=True),
                ops.BatchMatMulV2(x=a, y=b, adj_y=True),
                ops.BatchMatMulV3(x=b, y=a, Tout=tf.float32, adj_y=True),
            ],
            floats(2, 1, 3, 4),
            floats(3, 2, 4),
        ),
    )
    codes = integers(2, 3, 3, low=-128, high=128, dtype=np.int8)
    yield "batched_integers", graph_case(lambda a, b: ops.BatchMatMulV3(x=a, y=b, Tout=tf.int32), codes, codes)
    equations = ["abc,cde->abde", "...c,cde->...ed", "abc,dce->"]
    yield (
        "einsum",
        graph_case(
            lambda a, b: [*(tf.einsum(it, a, b) for it in equations), tf.einsum("aii->ia", a), tf.einsum("ijj->i", b)],
            floats(2, 3, 3),
            floats(3, 3, 3),
        ),
    )
    yield "cross", graph_case(tf.linalg.cross, floats(2, 3), floats(2, 3))


def systems():
    def solved(noise, right):
        a = noise + tf.reverse(tf.eye(4) * 6, [0])  # far from singular, and in need of pivoting
        triangular = noise + tf.eye(4) * 4
        return [
            tf.linalg.det(a),
            tf.linalg.inv(a),
            tf.linalg.inv(a, adjoint=True),
            tf.linalg.solve(a, right, adjoint=True),
            tf.linalg.triangular_solve(triangular, right),
            tf.linalg.triangular_solve(triangular, right[0], lower=False, adjoint=True),
            tf.linalg.cholesky(noise + tf.eye(4) * 6),
        ]

    yield "systems", graph_case(solved, floats(2, 4, 4, low=-1, high=1), floats(2, 4, 3))


def diagonals():
    yield (
        "main_diagonal",
        graph_case(
            lambda x, v: [
                ops.MatrixDiag(diagonal=v),
                ops.MatrixDiagPart(input=x),
                ops.MatrixSetDiag(input=x, diagonal=v),
                ops.Diag(diagonal=v),
                ops.DiagPart(input=tf.reshape(tf.tile(x[..., :3], [1, 2, 1]), [2, 3, 2, 3])),
                tf.linalg.band_part(x, 1, 0),
                tf.linalg.band_part(x, -1, 1),
            ],
            floats(2, 3, 4),
            floats(2, 3),
        ),
    )
    yield (
        "causal_mask",
        graph_case(
            lambda x: [tf.linalg.band_part(x, -1, 0), tf.eye(tf.shape(x)[0])],
            floats("n", "n"),
            sizes=[{"n": 2}, {"n": 4}],
        ),
    )

    def bands(version, **align):
        part, put, make = (getattr(ops, f"Matrix{name}{version}") for name in ("DiagPart", "SetDiag", "Diag"))
        return lambda x, v: [
            part(input=x, k=[-2, 2], padding_value=9.0, **align),
            part(input=x, k=-1, padding_value=9.0, **align),
            put(input=x, diagonal=v, k=[-1, 2], **align),
            make(diagonal=v, k=[-1, 2], num_rows=3, num_cols=4, padding_value=9.0, **align),
            make(diagonal=v[0], k=1, num_rows=-1, num_cols=-1, padding_value=0.0, **align),
            make(diagonal=v[0], k=-2, num_rows=-1, num_cols=3, padding_value=0.0, **align),
        ]

    for name, function in [("v2", bands("V2")), ("v3", bands("V3")), ("left_right", bands("V3", align="LEFT_RIGHT"))]:
        yield f"bands_{name}", graph_case(function, floats(2, 3, 4), floats(2, 4, 3))


def cases():
    for family in (products, systems, diagonals):
        yield from family()
