from contextlib import closing

import pytest

from tareweight.store.database import Database
from tareweight.store.project import Store


@pytest.fixture
def project(store):
    """An open, empty `Store`, on each database."""
    with closing(Store(Database(store), "project")) as opened:
        yield opened
