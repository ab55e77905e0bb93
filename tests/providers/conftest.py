import pytest

from tareweight.providers import circuit_breaker, retry
from tests.support.judging import pass_odd_numbers
from tests.support.server import JudgeServer


@pytest.fixture
def server(monkeypatch):
    """A judge that passes odd numbers. Retries do not wait."""
    monkeypatch.setattr(retry, "INITIAL_BACKOFF_SECONDS", 0.001)
    monkeypatch.setattr(retry, "MAX_BACKOFF_SECONDS", 0.01)
    monkeypatch.setattr(circuit_breaker, "MAX_UNREACHABLE_SECONDS", 0.03)
    with JudgeServer(pass_odd_numbers) as server:
        yield server
