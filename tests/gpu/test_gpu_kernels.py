"""Each schedule gives the interpreter's answer, between guard pages."""

import numpy as np
import pytest
import scipy.sparse

import kiln
from bench.accuracy import error
from kiln import Spec, ops
from tests.gpu.target import GPU, strategies_of

RANDOM = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def attention(q, k, v):
    return ops.softmax(q @ k.transpose(0, 2, 1) / 4) @ v


def with_ties_and_nans(*shape):
    x = np.round(normal(*shape) * 3)
    x.flat[::7], x.flat[::11] = np.nan, -0.0
    return x


PRUNED = normal(48, 64) * np.kron(RANDOM.random((12, 16)) < 0.3, np.ones((4, 4), np.float32))
# The function, its inputs, and the strategies that it must get.
CASES = {
    "fused elementwise": (
        lambda x, y: ops.tanh(x * y + 1) / ops.sin(x),
        [normal(9, 301), normal(301)],
        ["elementwise"],
    ),
    "rows": (lambda x: x.max(1), [normal(5, 3000)], ["reduction"]),
    "columns": (lambda x: x.sum(0), [normal(700, 45)], ["reduction"]),
    "layer norm": (ops.layer_norm, [normal(19, 100), normal(100)], ["reduction + reduction + elementwise"]),
    "matrix times vector": (ops.matmul, [normal(1, 300), normal(300, 77)], ["reduction"]),
    "product with an epilogue": (
        lambda x, w, b: ops.relu(x @ w + b),
        [normal(70, 45), normal(45, 99), normal(99)],
        ["tiles"],
    ),
    "large tiles": (lambda x, w: x @ w.T, [normal(700, 20), normal(800, 20)], ["tiles"]),
    "float64": (ops.matmul, [normal(2, 40, 17, dtype="f8"), normal(2, 17, 50, dtype="f8")], ["tiles"]),
    "convolution": (
        lambda x, w: ops.conv(x, w, stride=2, padding=1),
        [normal(2, 5, 13, 13), normal(20, 5, 3, 3)],
        ["halo", "tiles"],
    ),
    "attention": (attention, [normal(3, 37, 16)] * 3, ["tiles + reduction + elementwise + reduction + tiles"]),
    "gather": (lambda x, i: x[i], [normal(20, 33), RANDOM.integers(-20, 20, 50)], ["elementwise"]),
    "short scatter": (lambda x, i: ops.segment_max(x, i, 3), [normal(9, 5), np.arange(9) % 3], ["scatter"]),
    "long scatter": (
        lambda x, i: ops.segment_sum(x, i, 7),
        [normal(600, 3), RANDOM.integers(0, 7, 600)],
        ["merge", "scatter"],
    ),
    "short scan": (lambda x: ops.cumsum(x, 0), [normal(20, 30)], ["scan"]),
    "long scan": (lambda x: ops.cumsum(x, 1), [normal(2, 1001, 3)], ["group scan"]),
    "sort": (ops.argsort, [with_ties_and_nans(3, 333)], ["merge"]),
    "nonzero": (lambda x: ops.nonzero(x > 0)[0], [normal(777)], ["compact"]),
    "csr": (lambda x: ops.sparse_dense(x, scipy.sparse.csr_array(PRUNED)), [normal(9, 64)], ["reduction"]),
    "bsr": (
        lambda x: ops.sparse_dense(x, scipy.sparse.bsr_array(PRUNED, blocksize=(4, 4))),
        [normal(9, 64)],
        ["reduction"],
    ),
}


def expect_right(graph, *calls, **options):
    model, reference = kiln.compile(graph, GPU, **options), kiln.compile(graph, "reference")
    for arrays in calls:
        inputs = dict(zip([port.name for port in graph.inputs], arrays, strict=True))
        assert error(model.run(inputs), reference.run(inputs)) <= 1
    return model


@pytest.mark.parametrize("name", CASES)
def test_a_schedule_is_chosen_and_right(name, tmp_path):
    function, arrays, strategies = CASES[name]
    graph = kiln.trace(function, *(Spec(array.shape, array.dtype) for array in arrays))
    assert set(strategies) <= set(strategies_of(expect_right(graph, arrays, guard_pages=True), tmp_path))


def test_attention_of_any_length_is_one_kernel(tmp_path):
    graph = kiln.trace(attention, *[Spec(("heads", "length", 8))] * 3)
    sizes = [(1, 1), (2, 70), (0, 5), (600, 3)]
    model = expect_right(graph, *([normal(*size, 8)] * 3 for size in sizes), guard_pages=True)
    assert len(strategies_of(model, tmp_path)) == 1


def test_loops_and_branches_run():
    def function(x, limit):
        y, count = ops.while_loop(lambda it: it[0].sum() < limit, lambda it: (it[0] * 2, it[1] + 1), (abs(x), 0))
        return ops.cond(count > 3, lambda: y @ y.T, lambda: -(y @ y.T)), count

    graph = kiln.trace(function, Spec(("n", 7)), Spec(()))
    expect_right(graph, [normal(9, 7), np.float32(5000)], [normal(2, 7), np.float32(0)])


def test_an_index_out_of_range_is_an_error_and_the_next_call_works():
    model = kiln.compile(kiln.trace(lambda x, i: x[i], Spec(("n", 3)), Spec((300,), "int64")), GPU, guard_pages=True)
    indices = np.zeros(300, np.int64)
    indices[277] = 1 << 40
    with pytest.raises(kiln.Error, match=f"the index {1 << 40} is out of range for an axis of 4"):
        model(normal(4, 3), indices)
    with pytest.raises(kiln.Error, match="out of range for an axis of 0"):
        model(normal(0, 3), indices * 0)
    assert (model(np.ones((4, 3), np.float32), indices * 0) == 1).all()


def test_kernels_after_a_bad_index_stay_within_their_buffers():
    def function(table, i, data):
        clamped = ops.minimum(ops.maximum(table[i], 0), 7)
        return clamped, data[clamped]

    model = kiln.compile(kiln.trace(function, Spec((64,), "int64"), Spec((64,), "int64"), Spec((8, 3))), GPU)
    for _ in range(4):  # by when the indices have been left in the memory of the first result
        with pytest.raises(kiln.Error, match="out of range"):
            model(np.full(64, 1 << 30), np.full(64, 1 << 30), normal(8, 3))


def test_a_kernel_has_no_more_arguments_than_opencl_promises(tmp_path):
    def function(x, pairs):
        for condition, other in pairs:
            x = ops.where(condition, other, x)
        return x

    kiln.compile(kiln.trace(function, Spec((9,)), [(Spec((9,), "bool"), Spec((9,)))] * 45), "opencl", dump=tmp_path)
    lines = next(tmp_path.glob("*.cl")).read_text().splitlines()
    assert 500 < max(16 * line.count("ADDRESS_PARAMETER") for line in lines) <= 1024


def test_every_float16_and_every_tie_converts_as_in_numpy():
    halves = np.arange(1 << 16).astype(np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        exact = halves.astype(np.float32)
        ties = np.append((exact[1:] + exact[:-1]) / 2, np.float32([65520, 1e30]))
        floats = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
        expected = exact, floats.astype(np.float16)
    graph = kiln.trace(lambda h, f: (h.astype("float32"), f.astype("float16")), Spec(("m",), "float16"), Spec(("n",)))
    np.testing.assert_equal(kiln.compile(graph, GPU)(halves, floats), expected)
