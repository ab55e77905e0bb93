"""Rewrites a parsed query of another dialect so that SQLite resolves the same names."""

import re
from typing import Final

from sqlglot import ErrorLevel, exp
from sqlglot.dialects import Dialect

# In these, an output column without an alias is named after its function or column.
POSTGRES_DIALECTS: Final = frozenset({"postgres", "redshift"})

_DATE_FUNCTION_DIALECTS: Final = POSTGRES_DIALECTS | {"duckdb", "snowflake", "trino", "presto", "athena"}
_DATE_NODES: Final = (exp.TimestampTrunc, exp.DateTrunc, exp.Extract, exp.Interval)
_REWRITTEN_NODES: Final = (exp.Table, exp.Column, exp.Placeholder, exp.Parameter, *_DATE_NODES)
_STRING_OR_IDENTIFIER: Final = re.compile(r"""'[^']*'|"((?:[^"]|"")*)["]""")
_LEADING_WORD: Final = re.compile(r"\w+")
_SQLITE: Final = Dialect.get_or_raise("sqlite")


def transpile_to_sqlite(query: exp.Expr, nodes: list[exp.Expr], dialect_name: str) -> str:
    """Return `query` as SQLite's SQL, modifying it. `nodes` are all of its nodes, parents first."""
    for node in reversed(nodes):
        if isinstance(node, _REWRITTEN_NODES):
            _rewrite_node(node, dialect_name)
    sql = _SQLITE.generate(
        query, copy=False, unsupported_level=ErrorLevel.RAISE, identify=True, comments=False
    )
    # SQLite would treat an unknown double-quoted identifier as a string.
    return _STRING_OR_IDENTIFIER.sub(
        lambda token: escape_identifier(token[1].replace('""', '"')) if token[1] else token[0], sql
    )


def _rewrite_node(node: exp.Expr, dialect_name: str) -> None:
    if isinstance(node, exp.Table | exp.Column):
        if node.args.get("db"):  # the sandbox has a single schema
            node.set("db", None)
            node.set("catalog", None)
    elif isinstance(node, exp.Placeholder | exp.Parameter):
        node.replace(exp.null())
    elif dialect_name in _DATE_FUNCTION_DIALECTS:
        # SQLite lacks these. Their operand stands in, so that its names are still checked.
        operand = node.expression if isinstance(node, exp.Extract) else node.this
        node.replace(exp.Coalesce(this=operand or exp.null(), expressions=[exp.null()]))


def name_output_columns(query: exp.Expr, script: str) -> exp.Expr:
    """Give each output column the alias that PostgreSQL gives it implicitly, such as `count`, in place.

    `script` is the source of `query`, where a function has the name that sqlglot normalizes away.
    """
    for select in list(query.find_all(exp.Select)):
        for projection in list(select.expressions):
            if not (projection.alias or projection.is_star) and (
                name := _get_implicit_name(projection, script)
            ):
                placeholder = projection.replace(exp.null())
                placeholder.replace(exp.alias_(projection, name, copy=False))
    return query


def _get_implicit_name(node: exp.Expr, script: str) -> str | None:
    if isinstance(node, exp.Column | exp.Alias):
        return node.output_name
    if isinstance(node, exp.Select):
        return _get_implicit_name(node.expressions[0], script) if node.expressions else None
    if isinstance(node, exp.Cast):
        return _get_implicit_name(node.this, script) or node.to.sql("postgres").lower()
    if isinstance(node, exp.Paren | exp.Subquery | exp.Window | exp.Filter | exp.WithinGroup | exp.Bracket):
        return _get_implicit_name(node.this, script)
    if not isinstance(node, exp.Func) or isinstance(node, exp.Binary):
        return None
    source = (
        script[node.meta["start"] : node.meta["end"] + 1] if "start" in node.meta else node.sql("postgres")
    )
    name = _LEADING_WORD.match(source.lower())
    if name and name[0] == "trim":
        return {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.args.get("position") or "", "btrim")
    return name and name[0]


def escape_identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
