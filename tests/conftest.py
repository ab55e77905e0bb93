import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.stores"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_directory(tmp_path, monkeypatch):
    """Each test starts in its own directory, so that no store, lock or config is shared."""
    monkeypatch.chdir(tmp_path)
