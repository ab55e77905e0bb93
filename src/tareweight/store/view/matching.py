"""The items that match a filter. A list is cut off at a limit, so that its cost is bounded."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from msgspec import structs
from sqlalchemy import Connection, select

from tareweight.core.errors import InputError
from tareweight.store.project import Store
from tareweight.store.runs import select_run
from tareweight.store.schema import outputs, runs
from tareweight.store.tags import match_tag
from tareweight.store.view.conditions import QueryBuilder
from tareweight.store.view.filters import ItemFilter
from tareweight.store.view.search import BodyFilter, iter_matching_keys

MAX_MATCHES = 2000
MAX_SEARCH_MATCHES = 1000
_MIN_FREQUENT_MATCHES = 200  # a text that so many of the first rows contain needs no scan to fill a list
_KEYS_PER_LOOKUP = 500


class RowReference(NamedTuple):
    """`run` is a run's number, or 0 for an item outside any run."""

    key: int
    run: int
    position: int


@dataclass(frozen=True)
class Matches:
    rows: list[RowReference]
    is_truncated: bool


def find_matches(store: Store, filters: ItemFilter, keys: Iterable[int] | None = None) -> Matches:
    """Return the items that match `filters`, among `keys` if those are given."""
    with store.database.transaction() as connection:
        run_number = find_run_number(connection, store.project, filters.run) if filters.run else None
        sql_filters, body_filter = _split_filters(connection, store.project, filters, run_number)
        builder = QueryBuilder(connection, store.project, sql_filters, run_number)
        if keys is not None:
            return _look_up_keys(builder, _filter_keys(store, body_filter, keys), MAX_MATCHES)
        rows = list(map(RowReference._make, connection.execute(builder.build_query().limit(MAX_MATCHES + 1))))
        if not body_filter:
            return Matches(rows[:MAX_MATCHES], len(rows) > MAX_MATCHES)
        matching_keys = set(_filter_keys(store, body_filter, {row.key for row in rows[:MAX_MATCHES]}))
        if len(rows) <= MAX_MATCHES or len(matching_keys) >= _MIN_FREQUENT_MATCHES:
            return Matches([row for row in rows if row.key in matching_keys], len(rows) > MAX_MATCHES)
        with closing(iter_matching_keys(store, body_filter, pairs=filters.scope == "pairs")) as found_keys:
            return _look_up_keys(builder, found_keys, MAX_SEARCH_MATCHES)


def find_run_number(connection: Connection, project: str, run_id: str) -> int:
    run_number: int | None = connection.scalar(select_run(project, run_id, runs.c.number))
    if run_number is None:
        raise InputError(f"There is no run {run_id!r} in this store. It may have been deleted.")
    return run_number


def _split_filters(
    connection: Connection, project: str, filters: ItemFilter, run_number: int | None
) -> tuple[ItemFilter, BodyFilter]:
    """Move the filters that no column of the store serves into a `BodyFilter`."""
    is_output = filters.scope == "outputs"
    columns = {"id": filters.id} if filters.id and not is_output else {}
    if filters.slice and not (is_output and _is_slice_indexed(connection, project, filters, run_number)):
        columns[filters.slice_column] = filters.slice_value
        filters = structs.replace(filters, slice="")
    return filters, BodyFilter(filters.q, "" if is_output else filters.system, columns)


def _is_slice_indexed(
    connection: Connection, project: str, filters: ItemFilter, run_number: int | None
) -> bool:
    """Return whether every run in question had the slice's column in `by`."""
    run_numbers = [run_number] if run_number else select(runs.c.number).where(runs.c.project == project)
    is_tagged = match_tag(outputs.c.tag_set, "slice", filters.slice_column)
    query = select(outputs.c.run).where(outputs.c.run.in_(run_numbers), outputs.c.position == 0, ~is_tagged)
    return connection.scalar(query.limit(1)) is None


def _filter_keys(store: Store, body_filter: BodyFilter, keys: Iterable[int]) -> Iterable[int]:
    if not body_filter:
        return keys
    return [key for key, item in store.items.find(list(keys)).items() if body_filter.matches_item(item)]


def _look_up_keys(builder: QueryBuilder, keys: Iterable[int], limit: int) -> Matches:
    query = replace(builder, is_by_key=True).build_query()
    rows: list[RowReference] = []
    remaining_keys = iter(keys)
    while len(rows) <= limit and (chunk := list(islice(remaining_keys, _KEYS_PER_LOOKUP))):
        chunk_query = query.where(query.selected_columns.key.in_(chunk)).limit(limit + 1)
        rows += map(RowReference._make, builder.connection.execute(chunk_query))
    return Matches(sorted(rows[:limit], key=lambda row: (-row.run, row.position)), len(rows) > limit)
