"""The long run of tests/random_onnx."""

import pytest

from tests.random_onnx.campaign import run_seeds

GRAPHS, AT_A_TIME = 20_000, 2_000


@pytest.mark.parametrize("first", range(0, GRAPHS, AT_A_TIME))
def test_random_graphs_give_no_mismatch_and_no_crash(first):
    assert [verdict for verdict in run_seeds(range(first, first + AT_A_TIME)) if not verdict.passed] == []
