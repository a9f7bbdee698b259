"""What the quick tests share with those in tests/full."""

import contextlib

import pytest

from tests.onnx_nodes.results import EXPECTED_FAILURES, Results, surprise


@contextlib.contextmanager
def results_for(request):
    """Starts every case that was selected in the requesting module, so that they run ahead of their tests."""
    with contextlib.closing(Results()) as results:
        for item in request.session.items:
            if item.path == request.path and item.originalname == "test_node":
                results.start(**item.callspec.params)
        yield results


def check(results, name, form):
    outcome, reason = results.outcome(name, form), EXPECTED_FAILURES[form].get(name)
    if message := surprise(outcome, is_listed=reason is not None):
        pytest.fail(message, pytrace=False)
    if reason:
        pytest.xfail(reason)
    if outcome.is_skipped:
        pytest.skip("the case has no such form, or fails in the plain one")
