"""Tells a query that is wrong in any database from one that only SQLite rejects."""

from typing import Final

from sqlglot import exp

from tareweight.checks.sql_sandbox import SqliteFailure

# Implicit columns, and functions that are called without parentheses.
_PSEUDO_COLUMNS: Final = {
    "rownum",
    "sysdate",
    "systimestamp",
    "level",
    "ctid",
    "xmax",
    "tableoid",
    "current_role",
    "session_user",
    "current_catalog",
    "xmin",
    "user",
    "current_schema",
}


def is_dialect_independent(failure: SqliteFailure, query: exp.Expr) -> bool:
    """Return whether the user's database would also reject `query`, given SQLite's `failure`."""
    error_type, _, identifier = failure.message.partition(": ")
    name = identifier.rpartition(".")[2].lower()
    if error_type == "no such table":
        return name != "dual"
    if error_type not in ("no such column", "ambiguous column name") or name in _PSEUDO_COLUMNS:
        return False
    # Other databases resolve aliases in more clauses than SQLite does, and accept a whole row as a value.
    aliases = [node.alias for node in query.find_all(exp.Alias, exp.Table, exp.Subquery)]
    aliases += [table.name for table in query.find_all(exp.Table)]
    aliases += [column.name for alias in query.find_all(exp.TableAlias) for column in alias.columns]
    columns = [
        column for column in query.find_all(exp.Column) if column.name.lower() == name and not column.db
    ]
    return (
        bool(columns)
        and name not in map(str.lower, aliases)
        and not any(map(_is_possibly_correlated, columns))
    )


def _is_possibly_correlated(column: exp.Column) -> bool:
    """Return whether `column` is in a clause of a subquery where SQLite cannot refer to the outer query."""
    clause = column.find_ancestor(exp.Order, exp.Group, exp.Limit, exp.Offset, exp.Select)
    if clause is None or isinstance(clause, exp.Select):
        return False
    return clause.parent_select is not None and clause.parent_select.parent_select is not None
