"""Runs SQL of other dialects in the SQLite sandbox, transpiled by sqlglot."""

import logging
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Final, cast

from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES, Dialect
from sqlglot.errors import ParseError, SqlglotError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from tareweight.checks.base import CheckOutcome, Unscored, truncate_text
from tareweight.checks.sql_failures import is_dialect_independent
from tareweight.checks.sql_rewriting import (
    POSTGRES_DIALECTS,
    escape_identifier,
    name_output_columns,
    transpile_to_sqlite,
)
from tareweight.checks.sql_sandbox import NOT_READ_ONLY, SqliteFailure, SqlSandbox
from tareweight.checks.sql_statements import is_write_statement
from tareweight.core.errors import InputError, suggest_closest_match

_DIALECT_ALIASES: Final = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "sqlserver": "tsql"}
_WRITE_NODES: Final = (
    *(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Copy),
    *(exp.Create, exp.Drop, exp.Alter),
)
_SYSTEM_CATALOGS: Final = {"information_schema", "pg_catalog", "sys", "mysql", "performance_schema"}
# One query without quoted names, escapes, comments or parameters, which every dialect tokenizes alike.
_PORTABLE_QUERY: Final = re.compile(
    r"\s*+(?:select|with)\b(?:[\w\s,.()*+<>]++|[=/-](?![=*>-])|!=|'[^'\\]*+')*+;?\s*+", re.I | re.ASCII
)
# Valid syntax that sqlglot rejects or misreads.
_UNSUPPORTED_POSTGRES_SYNTAX: Final = (
    r"(?i)\bUSING\s*(?:[<>]|\([^)]*\)\s*AS\b)|(?:^|\()\s*TABLE\s|\b(?:FROM|JOIN)\s+ONLY\s"
    r"|\bIS\s+(?:\w+\s+){0,2}NORMALIZED\b|\?column\?"
)

# sqlglot logs a warning for each unsupported statement, which duplicates the check's reason.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class SqlTranspiler:
    def __init__(self, dialect: str, schema: str, sandbox: SqlSandbox) -> None:
        self._dialect_name = _DIALECT_ALIASES.get(dialect.lower(), dialect.lower())
        if self._dialect_name not in DIALECT_MODULE_NAMES:
            suggestion = suggest_closest_match(dialect, sorted(DIALECT_MODULE_NAMES))
            raise InputError(f"unknown dialect '{dialect}'. {suggestion}")
        self._dialect = Dialect.get_or_raise(self._dialect_name)
        self._sandbox = sandbox
        self._opaque_tables: set[str] = set()  # tables and views whose columns are unknown
        self._load_schema(schema)

    def run_script(self, script: str) -> Iterator[CheckOutcome]:
        """Yield one outcome per statement of `script`."""
        # Transpiling takes far longer than running, and changes nothing in most queries.
        if _PORTABLE_QUERY.fullmatch(script):
            result = self._sandbox.run_query(script)
            if not isinstance(result, SqliteFailure):
                yield result
                return
        for outcome in self._run_statements(script):
            is_postgres_failure = isinstance(outcome, str) and self._dialect_name == "postgres"
            if (
                is_postgres_failure
                and re.search(_UNSUPPORTED_POSTGRES_SYNTAX, script)
                and not is_write_statement(script)
            ):
                outcome = Unscored("may be valid postgres SQL, but cannot be transpiled")
            yield outcome

    def _run_statements(self, script: str) -> Iterator[CheckOutcome]:
        try:
            statements = self._dialect.parse(script)
        except (ParseError, TokenError) as error:
            yield f"is not valid {self._dialect_name} SQL: {_describe_error(error)}"
        except Exception as error:  # an internal error or a RecursionError in sqlglot
            yield Unscored(f"cannot be parsed as {self._dialect_name} SQL: {_describe_error(error)}")
        else:
            original_statements = cache(partial(self._dialect.parse, script))
            for index, statement in enumerate(statements):
                if statement is None or isinstance(statement, exp.Semicolon):
                    continue
                result = self._run_statement(statement)
                if isinstance(result, SqliteFailure):
                    result = self._diagnose_failure(
                        cast(exp.Expr, original_statements()[index]), script, result
                    )
                yield result

    def _run_statement(self, statement: exp.Expr) -> CheckOutcome | SqliteFailure:
        """Run `statement`, which is rewritten in place: a copy costs as much as parsing."""
        is_command = isinstance(statement, exp.Command) and statement.name.upper() in ("EXPLAIN", "SHOW")
        if is_command or isinstance(statement, exp.Describe | exp.Show):
            return Unscored("only queries can be transpiled to SQLite")
        nodes = list(statement.walk())
        if not isinstance(statement, exp.Query | exp.Values) or any(
            isinstance(node, _WRITE_NODES) for node in nodes
        ):
            return NOT_READ_ONLY
        for select in nodes:
            if isinstance(select, exp.Select) and not select.expressions:
                if self._dialect_name != "postgres" or not select.args.get("from_"):
                    return f"is not valid {self._dialect_name} SQL: the select list is empty"
                select.set("expressions", [exp.null()])
        try:
            return self._sandbox.run_query(transpile_to_sqlite(statement, nodes, self._dialect_name))
        except Exception as error:
            return Unscored(f"cannot be transpiled to SQLite: {_describe_error(error)}")

    def _diagnose_failure(self, query: exp.Expr, script: str, failure: SqliteFailure) -> CheckOutcome:
        """Decide whether the user's database would reject a query that SQLite did."""
        if "column" in failure.message and self._dialect_name in POSTGRES_DIALECTS:
            named_query = name_output_columns(query.copy(), script)
            result = self._run_statement(named_query)
            if not isinstance(result, SqliteFailure):
                return result
            failure = result
        if not self._has_opaque_source(query) and is_dialect_independent(failure, query):
            return f"does not run: {failure.message}"
        return Unscored(f"may be valid {self._dialect_name} SQL, but SQLite cannot run it: {failure.message}")

    def _has_opaque_source(self, query: exp.Expr) -> bool:
        """Return whether `query` reads from a source whose columns are unknown to the sandbox."""
        qualified_names = {
            (table.db.lower(), table.name.lower()) for table in query.find_all(exp.Table) if table.db
        }
        if len(qualified_names) > len({name for _, name in qualified_names}):  # the sandbox has one schema
            return True
        return query.find(exp.Lateral, exp.Unnest, exp.Pivot, exp.Connect) is not None or any(
            table.db.lower() in _SYSTEM_CATALOGS
            or table.name.lower() in self._opaque_tables
            or table.name.lower().startswith("pg_")
            or not table.name
            or table.alias_column_names
            for table in query.find_all(exp.Table)
        )

    def _load_schema(self, schema: str) -> None:
        """Create tables with untyped columns, because only names determine whether SQLite runs a query."""
        # psql's backslash commands and SQL Server's GO are client directives, not SQL.
        schema = "\n".join(
            ";" if line.startswith("\\") or line.strip() == "GO" else line for line in schema.splitlines()
        )
        columns_by_table: dict[str, list[str]] = {}
        views = []
        for statement in self._parse_schema(schema):
            table = statement.find(exp.Table)
            if table is None or statement.args.get("kind") not in ("TABLE", "VIEW"):
                continue
            name = table.name.lower()
            if isinstance(statement, exp.Create) and isinstance(statement.expression, exp.Query):
                views.append((name, statement))
            elif isinstance(statement, exp.Create | exp.Alter):
                if columns := [column.name.lower() for column in statement.find_all(exp.ColumnDef)]:
                    columns_by_table.setdefault(name, []).extend(columns)
                has_indirect_columns = statement.find(
                    exp.LikeProperty, exp.InheritsProperty, exp.RenameColumn
                )
                if has_indirect_columns or name not in columns_by_table:
                    self._opaque_tables.add(name)
        for name, columns in columns_by_table.items():
            self._sandbox.load_schema(f"CREATE TABLE {escape_identifier(name)} {_format_columns(columns)}")
        for name, view in views:
            if self._dialect_name in POSTGRES_DIALECTS:
                name_output_columns(view.expression, schema)
            self._create_view(name, view)

    def _create_view(self, name: str, view: exp.Create) -> None:
        identifier = escape_identifier(name)
        columns = _format_columns([column.name for column in view.this.expressions])
        with suppress(SqlglotError, sqlite3.Error):
            query = transpile_to_sqlite(view.expression, list(view.expression.walk()), self._dialect_name)
            self._sandbox.load_schema(f"CREATE VIEW {identifier} {columns} AS {query}")
        if self._sandbox.run_query(f"SELECT * FROM {identifier}") is not None:
            self._opaque_tables.add(name)

    def _parse_schema(self, schema: str) -> Iterator[exp.Expr]:
        """Yield the statements that define tables and views, and skip the rest of a database dump."""
        for tokens in self._tokenize_statements(schema):
            first_words = [token.text.upper() for token in tokens[:12]]
            if first_words[:1] not in (["CREATE"], ["ALTER"]) or not {"TABLE", "VIEW"} & set(first_words):
                continue
            try:
                [statement] = self._dialect.parser().parse(tokens, schema)
            except ParseError:
                statement = None
            if statement is not None and not isinstance(statement, exp.Command):
                yield statement
            elif first_words[:2] == ["CREATE", "TABLE"] and statement is None:
                raise InputError(
                    f"the table on line {tokens[0].line} of the schema is not valid {self._dialect_name} SQL."
                )
            elif first_words[0] == "CREATE":
                self._opaque_tables.update(word.lower() for word in first_words)

    def _tokenize_statements(self, schema: str) -> list[list[Token]]:
        try:
            tokens = self._dialect.tokenize(schema)
        except TokenError as error:
            raise InputError(
                f"the schema is not valid {self._dialect_name} SQL: {_describe_error(error)}."
            ) from error
        statements: list[list[Token]] = [[]]
        for token in tokens:
            if token.token_type is TokenType.SEMICOLON:
                statements.append([])
            else:
                statements[-1].append(token)
        return statements


def _format_columns(names: list[str]) -> str:
    return f"({', '.join(map(escape_identifier, dict.fromkeys(names)))})" if names else ""


def _describe_error(error: Exception) -> str:
    if isinstance(error, ParseError) and error.errors:
        return truncate_text(f"near '{error.errors[0]['highlight']}' on line {error.errors[0]['line']}")
    return truncate_text(str(error), 160)
