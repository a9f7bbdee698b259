"""How much of each framework the saved cases cover."""

import pytest

from tests.formats.page import PAGE, page
from tests.formats.suites import descriptions, operators


@pytest.mark.parametrize(("format", "least"), [("tflite", 130), ("tensorflow", 178)])
def test_enough_operators_have_a_case(format, least):
    assert len(operators(format)) >= least


def test_enough_keras_layers_have_a_case():
    """A function that is called on a layer's output has its module in its name."""
    assert len([name for name in operators("keras") if "." not in name]) >= 70


@pytest.mark.parametrize("suite", ["paddle", "paddle2"])
def test_enough_operators_have_a_case_in_each_of_paddles_programs(suite):
    cases = [case for case in descriptions(suite).values() if not case["refusal"]]
    assert len({operator for case in cases for operator in case["operators"]}) >= 120


def test_the_page_lists_what_the_cases_hold():
    assert PAGE.read_text() == page(), "run python -m tests.formats.page"
