"""Every case in the archives gives what its framework gave."""

import pytest

from tests.formats.replay import replay
from tests.formats.suites import SUITES, descriptions


@pytest.mark.parametrize(("suite", "case"), [(suite, case) for suite in SUITES for case in descriptions(suite)])
def test_a_case_matches_its_framework(saved, suite, case):
    replay(saved(suite) / case)
