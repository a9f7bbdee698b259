"""The onnx package's node tests with constant inputs and with symbolic first dimensions, between guard pages."""

import pytest

from tests.onnx_nodes import cases
from tests.onnx_nodes.fixtures import check, results_for


@pytest.fixture(scope="module")
def results(request):
    with results_for(request) as results:
        yield results


@pytest.mark.parametrize("form", ["constant", "symbolic"])
@pytest.mark.parametrize("name", cases.names())
def test_node(results, name, form):
    check(results, name, form)
