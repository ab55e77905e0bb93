"""Merging one store into another, as when a team moves to PostgreSQL."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Table, func, insert, select

from tareweight.store.comparisons import supersede_older_comparisons
from tareweight.store.database import Database
from tareweight.store.items import lock_items
from tareweight.store.labels import LabelRow, append_revisions, get_label_identity, load_latest_revisions
from tareweight.store.schema import item_versions, items, judgements, labels, metadata, outputs, results, runs
from tareweight.store.statements import insert_rows, match_project, select_by_keys
from tareweight.store.supersession import replay_runs

_ROWS_PER_FETCH = 5000


def copy_store(source: Database, target: Database) -> dict[str, int]:
    """Add what `target` lacks, in one transaction, and return the row count of each table of `source`."""
    with source.transaction() as reader, target.transaction() as writer:
        projects = reader.scalars(select(items.c.project).distinct().order_by(items.c.project)).all()
        for project in projects:
            lock_items(writer, project)
        for table in metadata.tables.values():
            if table not in (items, runs, outputs, judgements, labels):
                _copy_table(reader, writer, table)
        supersede_older_comparisons(writer)
        for project in projects:
            _copy_items(reader, writer, project)
            _copy_runs(reader, writer, project)
        for project in reader.scalars(select(labels.c.project).distinct()).all():
            _copy_labels(reader, writer, project)
        return {
            name: reader.scalars(select(func.count()).select_from(table)).one()
            for name, table in metadata.tables.items()
        }


def _fetch_batches(reader: Connection, query: Any) -> Iterator[Sequence[Any]]:
    return reader.execute(query.execution_options(yield_per=_ROWS_PER_FETCH)).partitions()


def _copy_table(reader: Connection, writer: Connection, table: Table) -> None:
    # Each store numbers its own results, and `id` identifies them.
    columns = [column for column in table.columns if column is not results.c.number]
    for rows in _fetch_batches(reader, select(*columns).order_by(*table.primary_key)):
        insert_rows(writer, table, rows, columns=[column.name for column in columns])


def _copy_items(reader: Connection, writer: Connection, project: str) -> None:
    """Where the target has another version of an item, that one stays the latest."""
    version_query = select(items.c.key, items.c.version).where(items.c.project == project)
    for rows in _fetch_batches(reader, select(items).where(items.c.project == project)):
        target_versions = dict(select_by_keys(writer, version_query, items.c.key, (row.key for row in rows)))
        insert_rows(writer, items, [row for row in rows if row.key not in target_versions])
        other_versions = [
            (row.version, project, row.body)
            for row in rows
            if target_versions.get(row.key, row.version) != row.version
        ]
        insert_rows(writer, item_versions, other_versions)


def _copy_runs(reader: Connection, writer: Connection, project: str) -> None:
    """Copy the runs that the target lacks, under new numbers."""
    target_ids = set(writer.scalars(select(runs.c.id)))
    last_target_number = writer.scalar(select(func.max(runs.c.number))) or 0
    target_keys = select(outputs.c.key).where(
        match_project(outputs, project), outputs.c.run + 0 <= last_target_number
    )
    shared_keys: set[int] = set()
    for run in reader.execute(select(runs).where(runs.c.project == project).order_by(runs.c.number)).all():
        if run.id in target_ids:
            continue
        values = {name: value for name, value in run._asdict().items() if name != "number"}
        new_number = writer.scalars(insert(runs).values(values).returning(runs.c.number)).one()
        for table in (outputs, judgements):
            for rows in _fetch_batches(reader, select(table).where(table.c.run == run.number)):
                insert_rows(writer, table, [(new_number, *row[1:]) for row in rows])
                keys = (row.key for row in rows)
                shared_keys.update(key for (key,) in select_by_keys(writer, target_keys, outputs.c.key, keys))
    replay_runs(writer, project, shared_keys)


def _copy_labels(reader: Connection, writer: Connection, project: str) -> None:
    """Append the revisions that are newer than the target's last revision of the same label."""
    query = select(labels).where(labels.c.project == project).order_by(*labels.primary_key)
    rows = list(map(LabelRow._make, reader.execute(query)))
    target_rows = load_latest_revisions(writer, project, (row.key for row in rows))
    newer_rows = []
    for row in rows:
        target_row = target_rows.get(get_label_identity(row))
        if target_row is None or row.created_at > target_row.created_at:
            newer_rows.append(row)
    append_revisions(writer, project, newer_rows)
