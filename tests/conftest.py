"""Fixtures for kiln.InferenceSession."""

import pytest


@pytest.fixture(autouse=True)
def no_shared_cache(monkeypatch):
    """A test neither fills the user's cache of compiled models, nor passes because of it."""
    monkeypatch.setenv("KILN_CACHE_MB", "0")


@pytest.fixture
def compiles(monkeypatch):
    """A list that grows each time that a session compiles."""
    from kiln import _session

    models, compile = [], _session.compile

    def counted(*arguments, **options):
        models.append(compile(*arguments, **options))
        return models[-1]

    monkeypatch.setattr(_session, "compile", counted)
    return models
