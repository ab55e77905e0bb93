"""Bulk statements that work on both SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any

import numpy as np
from msgspec import json
from numpy.typing import NDArray
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    FromClause,
    Integer,
    Select,
    Table,
    any_,
    bindparam,
    func,
    literal,
    select,
)
from sqlalchemy.dialects import sqlite

from tareweight.core.hashing import compute_hash64

KEYS_PER_QUERY = 5000
_ROWS_PER_STATEMENT = 200


def insert_rows(
    connection: Connection,
    table: Table,
    rows: Sequence[Sequence[Any]],
    *,
    columns: Iterable[str] | None = None,
    update: Sequence[str] = (),
) -> None:
    """Insert `rows` in one driver call, bypassing SQLAlchemy's costly processing of each value.

    Args:
        columns: The columns that each row holds. By default the first ones of `table`, in its order.
        update: The columns to overwrite on a primary key conflict. By default the stored row is kept.
    """
    if not rows:
        return
    names = tuple(columns or table.columns.keys()[: len(rows[0])])
    sql, parameter_names = _compile_insert(connection.dialect.name, table, names, tuple(update))
    if parameter_names != names:
        rows = list(map(itemgetter(*map(names.index, parameter_names)), rows))
    connection.exec_driver_sql(sql, list(map(tuple, rows)))


def insert_columns(connection: Connection, table: Table, columns: Mapping[str, Any]) -> None:
    """Insert new rows given by column: a list has each row's value, and anything else is the value of all."""
    lists = {name: values for name, values in columns.items() if isinstance(values, list)}
    constants = {name: value for name, value in columns.items() if name not in lists}
    if connection.dialect.name != "sqlite":
        rows = [(*constants.values(), *row) for row in zip(*lists.values(), strict=True)]
        insert_rows(connection, table, rows, columns=[*constants, *lists])
        return
    width = len(lists)
    values: list[Any] = [None] * sum(map(len, lists.values()))
    for index, column in enumerate(lists.values()):
        values[index::width] = column
    # Most of an insert's cost is for each statement and each bound value, so one statement takes many rows
    # and binds each constant once. OR FAIL needs no statement journal; an error still ends the transaction.
    names = ", ".join(f'"{name}"' for name in (*constants, *lists))
    head = f"INSERT OR FAIL INTO {table.name} ({names}) SELECT {'?, ' * len(constants)}* FROM "
    row_placeholders = f"({', '.join('?' * width)})"
    step = _ROWS_PER_STATEMENT * width
    chunks = [(*constants.values(), *values[start : start + step]) for start in range(0, len(values), step)]
    for length, same_length_chunks in groupby(chunks, len):
        placeholders = ", ".join([row_placeholders] * ((length - len(constants)) // width))
        connection.exec_driver_sql(f"{head}(VALUES {placeholders})", list(same_length_chunks))


def encode_array(values: NDArray[Any], value_type: type) -> Any:
    """Return `values` as a column for `insert_columns`, with NaN as NULL."""
    is_missing = np.isnan(values)
    if is_missing.all():
        return None
    if is_missing.any():
        cells = np.where(is_missing, 0, values).astype(value_type).astype(object)
        cells[is_missing] = None
        return cells.tolist()
    return value_type(values[0]) if (values == values[0]).all() else values.astype(value_type).tolist()


def get_flag_type(connection: Connection) -> type:
    """SQLite's driver binds an int faster than a bool, but PostgreSQL does not cast one to the other."""
    return int if connection.dialect.name == "sqlite" else bool


@lru_cache
def _compile_insert(
    dialect_name: str, table: Table, names: tuple[str, ...], update: tuple[str, ...]
) -> tuple[str, tuple[str, ...]]:
    """Return the SQL, and the names of its positional parameters."""
    backend: Any = sqlite
    if dialect_name != "sqlite":
        from sqlalchemy.dialects import postgresql  # slow to import, and most stores are SQLite

        backend = postgresql
    values = {name: bindparam(name, None, table.c[name].type) for name in names}
    statement = backend.insert(table).values(values).inline()
    if update:
        new_values = {name: statement.excluded[name] for name in update}
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=new_values)
    else:
        statement = statement.on_conflict_do_nothing()
    compiled = statement.compile(
        dialect=backend.dialect(paramstyle="qmark" if backend is sqlite else "format")
    )
    return str(compiled), tuple(compiled.positiontup)


def split_keys(keys: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield sorted chunks of the distinct `keys`, each within the limit on a statement's parameters."""
    remaining = iter(sorted(set(keys)))
    while chunk := list(islice(remaining, KEYS_PER_QUERY)):
        yield chunk


def match_keys(connection: Connection, column: ColumnElement[Any], keys: list[Any]) -> ColumnElement[bool]:
    """Return `column IN keys` with one array parameter, which costs far less than one for each key."""
    if connection.dialect.name == "sqlite":
        return column.in_(select(func.json_each(json.encode(keys).decode()).table_valued("value")))
    return column == any_(literal(keys, ARRAY(column.type)))


def select_by_keys(
    connection: Connection, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], keys: Iterable[Any]
) -> Iterator[Any]:
    """Yield the rows of `query` whose `column` is in `keys`."""
    return chain.from_iterable(
        connection.execute(query.where(match_keys(connection, column, chunk))).all()
        for chunk in split_keys(keys)
    )


def fetch_array(connection: Connection, query: Select[*tuple[Any, ...]]) -> NDArray[Any]:
    """Return a structured array, straight from the driver's cursor. NULL is NaN, outside integer columns."""
    dtype = [
        (name, np.int64 if isinstance(column.type, Integer) else np.float64)
        for name, column in query.selected_columns.items()
    ]
    with connection.execute(query) as result:
        driver_cursor: Any = result.cursor
        return np.fromiter(driver_cursor, np.dtype(dtype))


def match_project(table: FromClause, project: str) -> ColumnElement[bool]:
    """Return a condition on `project` that no index serves, so that SQLite uses a more selective one."""
    return table.c.project + "" == project


def acquire_write_lock(connection: Connection, *lock_name: str) -> None:
    """Block other holders of `lock_name` until the transaction ends. On SQLite, block all other writers."""
    driver_connection: Any = connection.connection.driver_connection
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(compute_hash64(*lock_name))))
    elif not driver_connection.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def replace_nul_characters(text: str) -> str:
    """PostgreSQL rejects NUL in text. An item's own text stays exact, because it is stored as JSON."""
    return text.replace("\0", "\ufffd")
