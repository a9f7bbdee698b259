import functools

import pytest

from tests.formats.suites import unpack


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Gives the folder of a suite's cases. A test that changes one copies it first."""
    return functools.cache(lambda suite: unpack(suite, tmp_path_factory.mktemp(suite)))
