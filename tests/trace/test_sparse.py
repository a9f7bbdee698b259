"""SciPy's matrices, as constants, as weights and as inputs."""

import numpy as np
import pytest
import scipy.sparse

import kiln
from bench.accuracy import tensor_error
from kiln import Spec, ops
from tests.trace.running import assert_same

RANDOM = np.random.default_rng(0)
DENSE = RANDOM.standard_normal((12, 20), np.float32) * (RANDOM.random((12, 20)) < 0.2)
X = RANDOM.standard_normal((150, 20), np.float32)
MATRICES = {
    "csr": scipy.sparse.csr_array(DENSE),
    "csc": scipy.sparse.csc_matrix(DENSE),
    "bsr": scipy.sparse.bsr_array(DENSE, blocksize=(3, 4)),
    "tall": scipy.sparse.bsr_matrix(DENSE, blocksize=(4, 1)),
    "coo": scipy.sparse.coo_array(DENSE),
    "repeats": scipy.sparse.coo_array((np.float32([1, 2, 4]), ([7, 0, 7], [3, 19, 3])), DENSE.shape),
    "unsorted": scipy.sparse.csr_array((np.float32([1, 2, 4]), [9, 2, 9], [0] + [3] * 12), DENSE.shape),
    "one": scipy.sparse.csr_array((np.float32([3]), ([5], [6])), DENSE.shape),
    "empty": scipy.sparse.csr_array(DENSE.shape, dtype=np.float32),
}


def everything(x, matrix):
    product = ops.sparse_dense(x, matrix)
    return ops.relu(product + 1), ops.sparse_dense(product, ops.sparse_transpose(matrix)), ops.sparse_to_dense(matrix)


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("role", ["constant", "weight", "input"])
def test_a_matrix_is_taken_as_it_is(name, role):
    matrix, dense = MATRICES[name], MATRICES[name].toarray()
    if role == "input":
        results = kiln.jit(everything)(X, matrix)
    else:
        arguments = (
            (everything, Spec(("n", 20)), matrix)
            if role == "weight"
            else (lambda x: everything(x, matrix), Spec(X.shape))
        )
        results = kiln.compile(kiln.trace(*arguments), guard_pages=True)(X)
    for actual, expected in zip(results, [np.maximum(X @ dense.T + 1, 0), X @ dense.T @ dense, dense], strict=True):
        assert tensor_error(actual, expected) <= 1


def test_a_result_is_what_scipy_takes():
    result = kiln.jit(ops.sparse_transpose)(MATRICES["csr"])
    assert_same(
        scipy.sparse.csr_array((result["data"], result["indices"], result["indptr"]), result["shape"]).toarray(),
        DENSE.T,
    )


def test_types_meet():
    matrix, x = MATRICES["csr"].astype(np.int8), np.arange(40, dtype=np.int32).reshape(2, 20)
    assert_same(kiln.jit(lambda x: x @ matrix.T)(x), x @ matrix.toarray().T)


@pytest.fixture(scope="module")
def any_csr():
    def product(x, data, indices, indptr):
        shape = (indptr.shape[0] - 1, x.shape[1])
        return ops.sparse_dense(x, {"data": data, "indices": indices, "indptr": indptr, "shape": shape})

    specs = [Spec(("m", "k")), Spec(("count",)), Spec(("count",), "int32"), Spec(("ends",), "int32")]
    return kiln.compile(kiln.trace(product, *specs), guard_pages=True)


def test_one_model_takes_matrices_of_any_size(any_csr):
    for matrix in (MATRICES["csr"], MATRICES["csr"][:5, :7], MATRICES["empty"]):
        x = X[:3, : matrix.shape[1]]
        assert (
            tensor_error(
                any_csr(x, matrix.data, np.int32(matrix.indices), np.int32(matrix.indptr)), x @ matrix.toarray().T
            )
            <= 1
        )


@pytest.mark.parametrize(
    ("indices", "indptr", "cause"),
    [
        ([0, 20, 1], [0, 2, 3], "indices must be from 0 up to but not including 20"),
        ([0, -1, 1], [0, 2, 3], "indices must be from 0"),
        ([0, 2, 1], [1, 2, 3], "indptr must start with 0"),
        ([0, 2, 1], [0, 9, 3], "indptr must not decrease"),
        ([0, 2, 1], [0, 2, 4], "indptr must end with the length of data, 3"),
    ],
)
def test_a_malformed_matrix_is_refused_as_soon_as_it_is_known(indices, indptr, cause, any_csr):
    matrix = {
        "data": np.ones(3, np.float32),
        "indices": np.int32(indices),
        "indptr": np.int32(indptr),
        "shape": (2, 20),
    }
    with pytest.raises(kiln.Error, match=f"sparse_dense.*{cause}"):
        kiln.trace(ops.sparse_dense, Spec(X.shape), matrix)
    with pytest.raises(kiln.Error, match=f"sparse_dense.*{cause}"):
        any_csr(X, matrix["data"], matrix["indices"], matrix["indptr"])


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (DENSE, "expected a matrix of SciPy's"),
        (MATRICES["csr"][:, :9], r"cannot multiply \[150, 20\] by the transpose of the sparse \[12, 9\]"),
        ({"data": [1.0], "indices": [0], "indptr": [0, 1], "shape": (2, 20)}, "indptr must have 3 elements, not 2"),
        ({"data": [1.0], "indices": [0, 1], "indptr": [0, 1], "shape": (1, 20)}, r"indices has the shape \[2\]"),
        ({"data": [1.0], "indices": [0.5], "indptr": [0, 1], "shape": (1, 20)}, "indices must be a vector of integers"),
        ({"data": np.ones((1, 1, 3)), "indices": [0], "indptr": [0, 1], "shape": (1, 20)}, "do not tile"),
        ({"data": [1.0], "coords": ([2], [0]), "shape": (2, 20)}, r"coords\[0\] must be from 0"),
        ({"data": [1.0], "coords": ([0],), "shape": (2, 20)}, "coords must be a vector for each axis"),
    ],
)
def test_a_matrix_of_the_wrong_form_is_refused(matrix, cause):
    with pytest.raises(kiln.Error, match=cause):
        kiln.trace(ops.sparse_dense, Spec(X.shape), matrix)
