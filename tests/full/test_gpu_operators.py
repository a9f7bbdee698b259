"""The node tests, every function of kiln.ops and 2,000 random graphs, on the GPU target. None needs a download."""

import numpy as np
import pytest

import kiln
from bench.accuracy import tensor_error
from tests.gpu.target import GPU
from tests.onnx_nodes import cases
from tests.onnx_nodes.fixtures import check, results_for
from tests.random_onnx.campaign import run_seeds
from tests.random_onnx.engines import on_gpu
from tests.trace.case import all_cases, flatten

GRAPHS, AT_A_TIME = 2_000, 250


@pytest.fixture(scope="module")
def results(request):
    with results_for(request) as results:
        yield results


@pytest.mark.parametrize("form", ["gpu"])
@pytest.mark.parametrize("name", cases.names())
def test_node(results, name, form):
    check(results, name, form)


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_a_function_matches_its_oracle(case):
    inputs, expected = case.inputs_and_expected()
    specs = [kiln.Spec(each.symbolic_shape, array.dtype) for each, array in zip(case.inputs, inputs, strict=True)]
    graph = kiln.trace(lambda *tensors: flatten(case.function(*tensors)), *specs)
    for got, wanted in zip(flatten(kiln.compile(graph, GPU)(*inputs)), map(np.asarray, expected), strict=True):
        assert tensor_error(got, wanted) <= 1


@pytest.mark.parametrize("first", range(0, GRAPHS, AT_A_TIME))
def test_random_graphs_give_no_mismatch_and_no_crash(first):
    verdicts = run_seeds(range(first, first + AT_A_TIME), engines_for=lambda _: [on_gpu])
    assert [verdict for verdict in verdicts if not verdict.passed] == []
