"""The matrices are constants. tests/trace/test_sparse.py has those that are inputs, and the other formats."""

import numpy as np

from kiln import ops
from tests.trace.case import Case, normal

DENSE = np.float32([[0, 2, 0, 0, 0, -1], [0, 0, 0, 0, 0, 0], [3, 0, 0, 4, 0, 0], [0, 0, 5, 0, 0, 0]])
CSR = {"data": DENSE[DENSE != 0], "indices": np.nonzero(DENSE)[1], "indptr": [0, 2, 2, 4, 5], "shape": DENSE.shape}
KERNEL = np.float32(np.arange(54).reshape(3, 18) % 5 == 0) * np.arange(18, dtype=np.float32)
COO = {"data": KERNEL[KERNEL != 0], "coords": np.nonzero(KERNEL), "shape": KERNEL.shape}


def filled(x):
    matrix, was_empty = ops.sparse_fill_empty_rows(CSR, x)
    return matrix["data"], *matrix["coords"], was_empty


CASES = [
    Case("sparse_dense", lambda x: ops.sparse_dense(x, CSR), [normal("n=2", 3, 6)], numpy=lambda x: x @ DENSE.T),
    Case("sparse_dense", lambda x: ops.sparse_dense(x, CSR, True), [normal("n=3", 6)], numpy=lambda x: DENSE @ x.T),
    Case("sparse_dense", lambda x: ops.sparse_dense(CSR, x, True), [normal(6)], numpy=lambda x: DENSE @ x),
    Case(
        "sparse_transpose",
        lambda x: ops.sparse_dense(x, ops.sparse_transpose(CSR)),
        [normal("n=3", 4)],
        numpy=lambda x: x @ DENSE,
    ),
    Case("sparse_add", lambda x: ops.sparse_add(x, CSR), [normal("n=4", 6)], numpy=lambda x: x + DENSE),
    Case(
        "sparse_to_dense", lambda x: ops.sparse_to_dense(CSR, x), [normal()], numpy=lambda x: np.where(DENSE, DENSE, x)
    ),
    Case(
        "sparse_reshape",
        lambda x: ops.sparse_add(x, ops.sparse_reshape(CSR, (2, -1, 4))),
        [normal(2, 3, 4)],
        numpy=lambda x: x + DENSE.reshape(2, 3, 4),
    ),
    Case(
        "sparse_fill_empty_rows",
        filled,
        [normal()],
        numpy=lambda x: (
            np.float32([2, -1, x, 3, 4, 5]),
            *np.int64([[0, 0, 1, 2, 2, 3], [1, 5, 0, 0, 3, 2]]),
            ~DENSE.any(1),
        ),
    ),
    Case(
        "sparse_conv2d",
        lambda x: ops.sparse_conv2d(x, CSR),
        [normal("n=2", 6, 3, 5)],
        numpy=lambda x: np.einsum("nchw,oc->nohw", x, DENSE),
    ),
    Case(
        "sparse_conv2d",
        lambda x: ops.sparse_conv2d(x, COO, 3),
        [normal("n=2", 2, "h=4", 5)],
        torch=lambda torch, x: torch.conv2d(x, torch.tensor(KERNEL).reshape(3, 2, 3, 3), padding=1),
    ),
    Case(
        "sparse_conv2d",
        lambda x: ops.sparse_conv2d(x, COO, 3, "NHWC"),
        [normal(1, 4, 5, 2)],
        tensorflow=lambda tf, x: tf.nn.conv2d(x, KERNEL.T.reshape(3, 3, 2, 3), 1, "SAME"),
    ),
]
