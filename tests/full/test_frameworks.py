"""Kiln against the real frameworks: every case made afresh, and whole networks in each format."""

import pytest

import kiln
from bench.accuracy import error
from bench.formats.export import export
from bench.formats.suite import NETWORKS, missing_shapes
from bench.oracle import LEAST_DISTANCE, SamplePair
from tests.formats.__main__ import check, make
from tests.formats.suites import SUITES, descriptions

FORMS = [
    pytest.param(network, framework, format, id=f"{name}-{format}")
    for name, network in NETWORKS.items()
    for framework in network.frameworks
    for format in framework.formats
]


@pytest.mark.parametrize("suite", SUITES)
def test_cases_that_the_framework_saves_now_match_it(suite, tmp_path):
    assert make(suite, tmp_path)
    assert {case.name for case in tmp_path.iterdir()} == set(descriptions(suite)), "the archive is out of date"
    assert check(tmp_path, ["*"], "host")
    assert check(tmp_path, ["*"], "reference")


@pytest.mark.parametrize(("network", "framework", "format"), FORMS)
def test_a_network_matches_its_framework(network, framework, format):
    """It is compiled once, so the samples of other lengths show that the length stayed open."""
    export([network])
    samples = network.samples(framework)
    assert SamplePair(*samples[:2]).distance >= LEAST_DISTANCE
    model = kiln.compile(network.file(format), shapes=missing_shapes(network.file(format)))
    for sample in samples:
        assert error({"output": model(*sample.inputs.values())}, sample.expected) <= 1
