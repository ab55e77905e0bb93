"""Empty stores on both databases. TARE_TEST_POSTGRES names a server where databases may be made."""

import os
import secrets

import pytest
from sqlalchemy import make_url

from tests.support.shared import require_dependency


@pytest.fixture
def postgres():
    import psycopg

    server, name = os.environ.get("TARE_TEST_POSTGRES"), f"tare_test_{secrets.token_hex(6)}"
    require_dependency(server, "TARE_TEST_POSTGRES")
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """A value for the `store` setting."""
    return tmp_path / "store.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
