"""The `sql` check: the answer is a read-only query that runs against the user's schema."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Final, Self

from msgspec import Meta
from msgspec.structs import replace

from tareweight.checks.base import (
    CheckFunction,
    CheckOutcome,
    TextCheckSpec,
    Unscored,
    read_utf8_file,
    truncate_text,
)
from tareweight.checks.code_fences import FenceMode, extract_code
from tareweight.checks.sql_sandbox import NOT_READ_ONLY, SqliteFailure, SqlSandbox
from tareweight.checks.sql_statements import is_write_statement, split_sqlite_statements
from tareweight.config.models import Config
from tareweight.core.errors import InputError, require_extra
from tareweight.core.items import Answer

MAX_SQL_LENGTH: Final = 100_000  # characters in one answer
_LANGUAGES: Final = (
    *("sql", "sqlite", "sqlite3", "postgres", "postgresql"),
    *("pgsql", "psql", "mysql", "tsql", "plsql"),
)

_ScriptRunner = Callable[[str], Iterator[CheckOutcome]]  # yields one outcome per statement


class SqlCheck(TextCheckSpec, frozen=True):
    schema: Any = None  # a path or inline CREATE statements
    dialect: str = "sqlite"
    timeout: Annotated[float, Meta(gt=0, le=600)] = 2.0
    fences: FenceMode = "anywhere"
    url: str | None = None  # of a test database, in place of `schema` and `dialect`
    _schema_script: str = ""
    _directory: Path = Path()

    @property
    def is_portable(self) -> bool:
        """A worker may be unable to reach the database, and must not be sent its password."""
        return self.url is None

    def resolve_options(self, config: Config) -> Self:
        if self.url is not None:
            if self.schema is not None:
                raise InputError("give either `schema` or `url`, not both.")
            return replace(self, _directory=config.directory)
        if not isinstance(self.schema, str | Path):
            raise InputError(
                "`schema` must be a file of CREATE TABLE statements, as in sql: {schema: schema.sql}. "
                "Or give the `url` of a test database."
            )
        if isinstance(self.schema, str) and re.search(r"(?is)\bcreate\s.*\(", self.schema):
            return replace(self, _schema_script=self.schema)
        return replace(self, _schema_script=read_utf8_file(config.directory / self.schema))

    def build_check(self) -> CheckFunction:
        run_script = (
            self._build_schema_runner() if self.url is None else self._build_database_runner(self.url)
        )
        fence_mode = self.fences

        def check_answer(text: str, row: Answer) -> CheckOutcome:
            blocks = extract_code(text, _LANGUAGES, fence_mode)
            if sum(map(len, blocks)) > MAX_SQL_LENGTH:
                return Unscored(f"the SQL is longer than {MAX_SQL_LENGTH:,} characters")
            outcomes = []
            for block in blocks:
                for outcome in run_script(block):
                    if isinstance(outcome, str):
                        return outcome
                    outcomes.append(outcome)
            return next(filter(None, outcomes), None) if outcomes else "contains no SQL"

        return check_answer

    def _build_schema_runner(self) -> _ScriptRunner:
        sandbox = SqlSandbox(self.timeout)
        run_script: _ScriptRunner
        if self.dialect.lower() == "sqlite":
            _load_sqlite_schema(sandbox, self._schema_script)
            run_script = partial(_run_sqlite_script, sandbox)
        else:
            from tareweight.checks.sql_dialects import SqlTranspiler

            run_script = SqlTranspiler(self.dialect, self._schema_script, sandbox).run_script
        if sandbox.is_empty():
            raise InputError("the schema creates no table.")
        sandbox.make_read_only()
        return run_script

    def _build_database_runner(self, url_template: str) -> _ScriptRunner:
        from sqlalchemy import exc, make_url

        expanded_url = re.sub(r"\$\{(\w+)\}", _read_variable, url_template)
        try:
            url = make_url(expanded_url)
        except (exc.ArgumentError, ValueError):  # the message would repeat the password
            raise InputError("`url` must look like postgresql://user@host/db or sqlite:///test.db.") from None
        if url.get_backend_name() in ("postgres", "postgresql"):
            with require_extra("postgres", "A PostgreSQL `url`"):
                from tareweight.checks.sql_database import PostgresValidator

            return PostgresValidator(url, self.timeout).run_script
        if url.get_backend_name() != "sqlite":
            raise InputError(
                f"`url` supports PostgreSQL and SQLite, got {url.get_backend_name()}. "
                "Use `schema` and `dialect`."
            )
        path = self._directory / (url.database or "")
        try:
            sandbox = SqlSandbox(self.timeout, path)
            if sandbox.is_empty():
                raise InputError(f"{path} has no table.")
        except sqlite3.Error as error:
            raise InputError(f"cannot open {path}: {error}.") from error
        sandbox.make_read_only()
        return partial(_run_sqlite_script, sandbox)


def _read_variable(reference: re.Match[str]) -> str:
    if value := os.environ.get(reference[1]):
        return value
    raise InputError(f"`url` refers to {reference[0]}, which is not set. Export it.")


def _load_sqlite_schema(sandbox: SqlSandbox, script: str) -> None:
    try:
        sandbox.load_schema(script)
    except (sqlite3.Error, ValueError) as error:
        raise InputError(
            f"the schema does not load in SQLite: {truncate_text(str(error), 200)}. "
            "For another database, set `dialect`, as in `dialect: postgres`."
        ) from error


def _run_sqlite_script(sandbox: SqlSandbox, script: str) -> Iterator[CheckOutcome]:
    for statement in split_sqlite_statements(script):
        if is_write_statement(statement):
            yield NOT_READ_ONLY
        elif isinstance(result := sandbox.run_query(statement), SqliteFailure):
            yield NOT_READ_ONLY if result.is_unauthorized else f"does not run: {result.message}"
        else:
            yield result
