"""The onnx package's node tests, in native code. `pytest tests/onnx_nodes -k "topk or top_k"` runs some of them."""

import collections
from dataclasses import replace

import pytest

from tests.onnx_nodes import cases, page
from tests.onnx_nodes.cases import Kind
from tests.onnx_nodes.fixtures import check, results_for
from tests.onnx_nodes.forms import FORMS
from tests.onnx_nodes.judge import Outcome, judge
from tests.onnx_nodes.results import EXPECTED_FAILURES, surprise


@pytest.fixture(scope="module")
def results(request):
    with results_for(request) as results:
        yield results


@pytest.mark.parametrize("form", ["plain"])
@pytest.mark.parametrize("name", cases.names())
def test_node(results, name, form):
    check(results, name, form)


def test_at_least_98_percent_pass(results):
    ordinary = [name for name in cases.names() if cases.load(name).kind is Kind.ORDINARY]
    assert len(results.passing(ordinary)) >= 0.98 * len(ordinary)


def test_the_page_is_up_to_date(results):
    is_current = page.PAGE.read_text() == page.render(results)
    assert is_current, "run `python -m tests.onnx_nodes --page`"


def test_few_cases_are_set_aside():
    kinds = collections.Counter(cases.load(name).kind for name in cases.names())
    assert kinds == {Kind.ORDINARY: 2172, Kind.REFUSED: 46, Kind.RANDOM: 10}


def test_the_list_names_cases_and_gives_reasons():
    assert EXPECTED_FAILURES.keys() == FORMS.keys()
    for reasons in EXPECTED_FAILURES.values():
        assert reasons.keys() <= set(cases.names())
        assert all(reasons.values())


@pytest.mark.parametrize("form", FORMS)
def test_a_wrong_answer_is_a_failure(form):
    case = cases.load("relu")
    assert judge(case, form) == Outcome()
    assert "wrong answer" in judge(replace(case, outputs=case.inputs), form).failure


def test_the_list_excuses_a_failure_but_neither_a_pass_nor_a_crash():
    assert surprise(Outcome("wrong"), is_listed=False) == "wrong"
    assert surprise(Outcome("wrong"), is_listed=True) is None
    assert "no longer fails" in surprise(Outcome(), is_listed=True)
    assert surprise(Outcome("SIGSEGV", is_fault=True), is_listed=True) == "SIGSEGV"
