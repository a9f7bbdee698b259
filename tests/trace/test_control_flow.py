"""Branches and loops, beyond the one use of each that its case makes."""

import collections

import numpy as np
import pytest

import kiln
from kiln import ops
from tests.trace.running import assert_same, run

X = np.float32([[1, -2, 3], [-4, 5, 6]])


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("target", ["host", "reference"])
def test_they_nest_and_use_the_tensors_round_them(target, symbolic):
    def function(x):
        def row_step(total, row):
            grown = ops.while_loop(lambda y: abs(y).max() < x.size * 2, lambda y: y * 2, row)
            return ops.cond(row[0] > 0, lambda: total + grown, lambda: total - x[0]), grown

        return ops.scan(row_step, ops.zeros(x.shape[1]), x)

    total, grown = run(function, X, symbolic=symbolic, target=target)
    assert_same(grown, X * np.float32([[4], [2]]))
    assert_same(total, X[0] * 3)


def test_only_the_branch_that_is_taken_runs():
    model = kiln.compile(
        kiln.trace(
            lambda x, i: ops.cond(i < x.shape[0], lambda: x[i], lambda: 0), kiln.Spec(("n",)), kiln.Spec((), "int64")
        )
    )
    assert [model(X[0], np.int64(i)) for i in (2, 7)] == [3, 0]


def test_a_number_in_the_first_branch_takes_the_type_of_the_second():
    assert_same(run(lambda x: ops.cond(x[0, 0] > 0, lambda: 0, lambda: x[0, 1]), X), np.float32(0))


def test_a_carried_number_takes_the_type_that_the_body_gives_it():
    assert_same(run(lambda x: ops.scan(lambda total, row: (total + row.sum(), None), 0, x)[0], X), X.sum())


def test_a_scan_of_no_steps_gives_its_start_and_empty_rows():
    total, rows = run(lambda x: ops.scan(lambda c, row: (c + row, row), ops.ones(3), x), X[:0], target="host")
    assert_same(total, np.ones(3, np.float32))
    assert_same(rows, X[:0])


def test_what_is_carried_keeps_its_structure():
    def function(x):
        return ops.while_loop(
            lambda c: c["i"] < 3, lambda c: {"i": c["i"] + 1, "x": [c["x"][0] * 2]}, {"x": [x], "i": 0}
        )

    results = kiln.jit(function)(X)
    assert results["i"] == 3
    assert_same(results["x"][0], X * 8)


def test_named_tuples_and_the_order_of_dicts_are_kept():
    state = collections.namedtuple("State", "count x")
    last = kiln.jit(lambda x: ops.while_loop(lambda s: s.count < 2, lambda s: state(s.count + 1, -s.x), state(0, x)))(X)
    assert_same(last.x, X)
    assert_same(
        run(lambda x: ops.cond(x[0, 0] > 0, lambda d: next(iter(d.values())), lambda d: x, {"b": x, "a": -x}), X), X
    )


def test_a_number_among_the_operands_stays_a_number():
    assert_same(run(lambda x: ops.cond(x[0] > 0, lambda by: x * by, lambda by: x, 0.1), np.float64([1])), [0.1])


def leak(x):
    inner = []
    ops.cond(x.sum() > 0, lambda: inner.append(-x) or x, lambda: x)
    return inner[0] + 1


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: ops.cond(x > 0, lambda: x, lambda: x), r"a condition must be one bool, not bool\[2, 3\]"),
        (lambda x: ops.cond(x.sum() > 0, lambda: x, lambda: x[0]), r"float32\[2, 3\] and float32\[3\]"),
        (lambda x: ops.cond(x.sum() > 0, lambda: x, lambda: (x, x)), "the same structure"),
        (lambda x: ops.cond(x.sum() > 0, lambda: x @ x, lambda: x), "matmul"),
        (lambda x: ops.cond(True, x, x), "expected a function"),
        (lambda x: ops.while_loop(lambda y: y.sum() > 0, lambda y: y > 0, x), r"float32\[2, 3\] and bool\[2, 3\]"),
        (lambda x: ops.scan(lambda c, row: c, x, x), r"must give a pair \(carry, y\)"),
        (lambda x: ops.scan(lambda c, rows: (c, c), x, (x, x.T)), r"cannot scan 2 steps of \[3, 2\]"),
        (lambda x: ops.scan(lambda c, _: (c, c), x), "needs a length"),
        (leak, "is used after the function that made it has returned"),
    ],
)
def test_a_mistake_is_refused_while_tracing(function, cause):
    with pytest.raises(kiln.Error, match=rf"(?s)test_control_flow.py:\d+: .*{cause}"):
        kiln.trace(function, kiln.Spec(X.shape))
