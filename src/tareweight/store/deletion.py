"""Deleting a run."""

from collections.abc import Sequence

from sqlalchemy import Connection, Exists, Table, delete, exists, select

from tareweight.store.items import save_bodies, select_with_body
from tareweight.store.schema import (
    item_versions,
    items,
    judgements,
    labels,
    outputs,
    queue_entries,
    results,
    runs,
)
from tareweight.store.statements import match_project, select_by_keys, split_keys
from tareweight.store.supersession import replay_runs


def delete_run(connection: Connection, project: str, run_number: int, run_id: str) -> None:
    deleted_rows = connection.execute(
        select(outputs.c.key, outputs.c.version).where(outputs.c.run == run_number)
    ).all()
    keys = {row.key for row in deleted_rows}
    for table in (outputs, judgements):
        connection.execute(delete(table).where(table.c.run == run_number))
    for table in (runs, results):
        connection.execute(delete(table).where(table.c.id == run_id))
    replay_runs(connection, project, keys)
    for chunk in split_keys(keys):
        _restore_items(connection, project, chunk)
        _delete_unreferenced_items(connection, project, chunk)
    version_query = select(outputs.c.version).where(match_project(outputs, project))
    used_versions = {version for (version,) in select_by_keys(connection, version_query, outputs.c.key, keys)}
    for versions in split_keys({row.version for row in deleted_rows} - used_versions):
        connection.execute(
            delete(item_versions).where(
                item_versions.c.version.in_(versions), item_versions.c.project == project
            )
        )


def _restore_items(connection: Connection, project: str, keys: Sequence[int]) -> None:
    """Make the version that a current output refers to the item's latest version."""
    query = select_with_body(outputs, outputs.c.key).where(
        outputs.c.key.in_(keys), match_project(outputs, project), outputs.c.is_current
    )
    bodies = {key: body.encode() for key, body in connection.execute(query.order_by(*outputs.primary_key))}
    save_bodies(connection, project, list(bodies), list(bodies.values()), is_pair=False)


def _delete_unreferenced_items(connection: Connection, project: str, keys: Sequence[int]) -> None:
    """Delete the items that are in no other run, unless a rater has labelled or been sent them."""
    is_unreferenced = ~_match_reference(outputs, project) & ~_match_reference(labels, project)
    unreferenced_keys = select(items.c.key).where(
        items.c.key.in_(keys), items.c.project == project, is_unreferenced
    )
    connection.execute(
        delete(queue_entries).where(
            queue_entries.c.project == project,
            queue_entries.c.key.in_(unreferenced_keys),
            queue_entries.c.state == "open",
            ~queue_entries.c.is_exported,
        )
    )
    queued_keys = select(queue_entries.c.key).where(queue_entries.c.project == project)
    connection.execute(
        delete(items).where(
            items.c.key.in_(keys),
            items.c.project == project,
            is_unreferenced,
            items.c.key.not_in(queued_keys),
        )
    )


def _match_reference(table: Table, project: str) -> Exists:
    return exists().where(table.c.key == items.c.key, match_project(table, project))
