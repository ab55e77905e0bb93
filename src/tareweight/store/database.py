"""A connection pool for the store, on SQLite or PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from tareweight.core.errors import InputError, StoreError, require_extra
from tareweight.store.migrations.upgrade import upgrade_schema

LOCK_TIMEOUT_SECONDS = 30
CONNECT_TIMEOUT_SECONDS = 10
_USE_LARGE_CACHE = "PRAGMA cache_size = -131072"  # KiB
_USE_SMALL_CACHE = "PRAGMA cache_size = -2000"


class Database:
    """An open store, upgraded to the current format. It is thread-safe."""

    def __init__(self, location: str | Path) -> None:
        if isinstance(location, Path):
            self.engine = _create_sqlite_engine(location)
            self.name = str(location)
        else:
            self.engine = _create_postgres_engine(location)
            self.name = str(self.engine.url.set(query={}))
        with self.transaction() as connection:
            upgrade_schema(connection, self.name)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Yield a connection that commits on exit. A database error is raised as a `StoreError`."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise StoreError(f"Cannot use the store {self.name}: {cause.rstrip('.')}.") from error

    @contextmanager
    def scan(self) -> Iterator[Connection]:
        """Open a transaction that reads each page once, and so gains nothing from a large page cache."""
        with self.transaction() as connection, ExitStack() as cleanup:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql(_USE_SMALL_CACHE)
                cleanup.callback(connection.exec_driver_sql, _USE_LARGE_CACHE)  # it returns to the pool
            yield connection

    def close(self) -> None:
        self.engine.dispose()


@dataclass(frozen=True)
class Repository:
    """Access to the rows of one project."""

    database: Database
    project: str


def _create_sqlite_engine(path: Path) -> Engine:
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": LOCK_TIMEOUT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure_connection(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA page_size = 16384")  # for a new file; it halves the cost of a large commit
        _enable_write_ahead_log(connection)
        # With a write-ahead log, NORMAL survives a killed process without a sync on each commit.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(_USE_LARGE_CACHE)

    return engine


def _enable_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Retry on SQLITE_BUSY, which ignores the timeout when two processes switch a new file at once."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _create_postgres_engine(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("`store` must be a path, false, or a URL such as postgresql://host/database.")
    with require_extra("postgres", "A PostgreSQL store"):
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,  # the server may drop a connection that is idle while the judge works
            connect_args={"connect_timeout": url.query.get("connect_timeout", CONNECT_TIMEOUT_SECONDS)},
        )
