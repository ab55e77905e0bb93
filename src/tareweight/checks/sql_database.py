"""Asks the user's PostgreSQL database whether it accepts a query. Requires the `postgres` extra."""

import weakref
from collections.abc import Iterator
from typing import Final

import psycopg
from sqlalchemy import URL

from tareweight.checks.base import CheckOutcome, Unscored, truncate_text
from tareweight.checks.sql_sandbox import NOT_READ_ONLY
from tareweight.checks.sql_statements import is_write_statement, split_postgres_statements
from tareweight.core.errors import InputError

CONNECT_TIMEOUT_SECONDS: Final = 10


class PostgresValidator:
    """Declares a cursor for each query, and never fetches from it.

    The server then checks syntax, names, types, grouping and privileges, and refuses anything but a query.
    Fetching would run the answer's functions, and a read-only transaction allows those that read the server's
    files or end its sessions.
    """

    def __init__(self, url: URL, timeout: float) -> None:
        self._timeout = timeout
        options = {"connect_timeout": CONNECT_TIMEOUT_SECONDS, **url.query}
        options |= url.translate_connect_args(username="user", database="dbname")
        try:
            self._connection = psycopg.Connection.connect(**options)  # type: ignore[arg-type]
            weakref.finalize(self, self._connection.close)
            self._connection.read_only = True
        except psycopg.Error as error:
            raise InputError(f"cannot connect to `url`: {truncate_text(str(error), 200)}") from None

    def run_script(self, script: str) -> Iterator[CheckOutcome]:
        """Yield one outcome per statement of `script`."""
        return map(self._validate_statement, split_postgres_statements(script))

    def _validate_statement(self, statement: str) -> CheckOutcome:
        if is_write_statement(statement):
            return NOT_READ_ONLY
        if statement.split()[0].lower() in ("explain", "show"):
            return Unscored("only queries can be validated")
        try:
            with self._connection.transaction(force_rollback=True):
                self._connection.execute(
                    f"SET LOCAL statement_timeout = {max(round(self._timeout * 1000), 1)}"
                )
                # Binary results use the extended protocol, which accepts only one statement.
                self._connection.execute(
                    f"DECLARE answer CURSOR FOR {statement}".encode(errors="replace"), binary=True
                )
        except psycopg.errors.QueryCanceled:
            return Unscored(f"the query was not planned in {self._timeout:g} s")
        except psycopg.OperationalError as error:
            return Unscored(f"the database failed: {truncate_text(str(error), 200)}")
        except psycopg.Error as error:
            message = error.diag.message_primary or str(error)
            if isinstance(error, psycopg.errors.ReadOnlySqlTransaction) or "DECLARE CURSOR" in message:
                return NOT_READ_ONLY
            return f"does not run: {truncate_text(message, 200)}"
        return None
