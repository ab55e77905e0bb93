"""Items: the latest version of each, and the other versions that runs refer to."""

from collections.abc import Collection, Sequence
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Raw, Struct, json
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection, FromClause, Select, delete, func, select

from tareweight.core.items import Answer, CriterionLabels, Item, ItemT, Pair
from tareweight.core.verdicts import Grade
from tareweight.store.database import Repository
from tareweight.store.schema import current_labels, item_versions, items
from tareweight.store.statements import (
    acquire_write_lock,
    encode_array,
    fetch_array,
    get_flag_type,
    insert_columns,
    insert_rows,
    match_keys,
    select_by_keys,
    split_keys,
)

_ITEMS_PER_COMMIT = 20_000
_UNKNOWN_BODY = '{"id":""}'  # of an output that had no item in format 1
_NO_LABELS = CriterionLabels()


class _IndexedFields(Struct, gc=False):
    """The fields of a body that become columns. `Raw` skips the decoding of long text."""

    answer: Raw = Raw()
    answer_a: Raw = Raw()
    answer_b: Raw = Raw()
    verdict: Grade | None = None
    cause: Raw = Raw()
    votes: Raw = Raw()


_decode_indexed_fields = json.Decoder(_IndexedFields).decode
_ITEM_TYPES: dict[bool, Any] = {False: Answer, True: Pair}
_DECODERS: dict[bool, Any] = {False: json.Decoder(Answer).decode, True: json.Decoder(Pair).decode}


class ItemRepository(Repository):
    def save(self, new_items: Sequence[Item], *, criterion: str = "") -> None:
        """Store items of one type, each as the latest version of its key.

        Args:
            criterion: The criterion that `select_criterion` put in the items' own fields, if any. Its
                values are stored under its name, beside those that other criteria have stored.
        """
        for start in range(0, len(new_items), _ITEMS_PER_COMMIT):
            batch = new_items[start : start + _ITEMS_PER_COMMIT]
            keys = [item.key for item in batch]
            if criterion:
                stored_items = self.find(keys)
                batch = [_nest_criterion(item, criterion, stored_items.get(item.key)) for item in batch]
            bodies = list(map(json.encode, batch))
            with self.database.transaction() as connection:
                lock_items(connection, self.project)
                save_bodies(connection, self.project, keys, bodies, is_pair=isinstance(batch[0], Pair))

    def load(
        self, item_type: type[ItemT], *, labelled: bool = False, limit: int | None = None
    ) -> list[ItemT]:
        """Return items in key order. Keys are hashes, so the first `limit` are a random sample."""
        is_pair = item_type is Pair
        query = select(items.c.key, items.c.body).where(
            items.c.project == self.project, items.c.is_pair == is_pair
        )
        if labelled:
            labelled_keys = select(current_labels.c.key).where(current_labels.c.project == self.project)
            query = query.where(items.c.key.in_(labelled_keys))
        with self.database.transaction() as connection:
            rows = connection.execute(query.order_by(items.c.key).limit(limit))
            return [decode_item(item_type, key, body) for key, body in rows]

    def find(self, keys: Collection[int]) -> dict[int, Answer | Pair]:
        query = select(items.c.key, items.c.is_pair, items.c.body).where(items.c.project == self.project)
        with self.database.transaction() as connection:
            rows = select_by_keys(connection, query, items.c.key, keys)
            return {key: decode_item(_ITEM_TYPES[is_pair], key, body) for key, is_pair, body in rows}

    def find_keys(self, keys: Collection[int]) -> list[int]:
        """Return those of `keys` that are stored."""
        query = select(items.c.key).where(items.c.project == self.project)
        with self.database.transaction() as connection:
            return [key for (key,) in select_by_keys(connection, query, items.c.key, keys)]


def _nest_criterion(item: Item, criterion: str, stored: Item | None) -> Item:
    """Invert `select_criterion`."""
    names = [name for name in CriterionLabels.__struct_fields__ if name in item.__struct_fields__]
    labels = CriterionLabels(**{name: getattr(item, name) for name in names})
    criteria = (stored.criteria if stored else None) or {}
    cleared = {name: getattr(_NO_LABELS, name) for name in names}
    return replace(item, criteria=criteria | {criterion: labels}, **cleared)


def decode_item(item_type: type[ItemT], key: int, body: str) -> ItemT:
    """`key` replaces the key in `body`, which a key migration leaves out of date."""
    item: ItemT = _DECODERS[item_type is Pair](body)
    item.key = key
    return item


def lock_items(connection: Connection, project: str) -> None:
    """Serialize the transactions that replace a project's current items, outputs or judgements."""
    acquire_write_lock(connection, "items", project)


def _compute_versions(keys: NDArray[np.int64], bodies: Sequence[bytes]) -> NDArray[np.int64]:
    """A key is already a 64-bit hash, so a checksum need only tell the bodies of one key apart."""
    return keys ^ np.fromiter(map(crc32, bodies), np.int64, len(bodies))


def save_bodies(
    connection: Connection, project: str, keys: ArrayLike, bodies: Sequence[bytes], *, is_pair: bool
) -> list[int]:
    """Store JSON bodies and return their versions. The last body of a key becomes its latest version."""
    key_array = np.asarray(keys, np.int64)
    versions = _compute_versions(key_array, bodies)
    distinct_keys, reversed_indices = np.unique(key_array[::-1], return_index=True)
    last_indices = len(bodies) - 1 - reversed_indices
    is_stored = match_keys(connection, items.c.key, distinct_keys.tolist())
    stored = fetch_array(
        connection, select(items.c.key, items.c.version).where(is_stored, items.c.project == project)
    )
    stored_indices = np.searchsorted(distinct_keys, stored["key"])
    is_changed = np.ones(len(distinct_keys), bool)
    is_changed[stored_indices] = stored["version"] != versions[last_indices[stored_indices]]
    replaced_keys = stored["key"][is_changed[stored_indices]].tolist()
    archive_items(connection, project, replaced_keys)
    for chunk in split_keys(replaced_keys):
        connection.execute(
            delete(items).where(match_keys(connection, items.c.key, chunk), items.c.project == project)
        )

    version_list: list[int] = versions.tolist()
    changed_indices = last_indices[is_changed]
    changed_bodies = list(map(bodies.__getitem__, changed_indices.tolist()))
    columns = {
        "key": key_array[changed_indices].tolist(),
        "project": project,
        "is_pair": is_pair,
        "version": versions[changed_indices].tolist(),
        "body": list(map(bytes.decode, changed_bodies)),
    }
    insert_columns(connection, items, columns | _extract_flags(changed_bodies, get_flag_type(connection)))
    if len(distinct_keys) < len(bodies):
        latest_versions = versions[last_indices[np.searchsorted(distinct_keys, key_array)]]
        other_indices = np.flatnonzero(versions != latest_versions).tolist()
        other_rows = [(version_list[index], project, bodies[index].decode()) for index in other_indices]
        insert_rows(connection, item_versions, other_rows)
    return version_list


def _extract_flags(bodies: Sequence[bytes], flag_type: type) -> dict[str, Any]:
    """Return the columns of `items` that summarize each body."""
    rows = list(map(_decode_indexed_fields, bodies))
    has_text = np.array([bool(row.answer or (row.answer_a and row.answer_b)) for row in rows])
    has_verdict = np.array([bool(row.verdict or row.cause or row.votes) for row in rows])
    recorded_passed = (
        [row.verdict and flag_type(row.verdict.passed) for row in rows] if has_verdict.any() else None
    )
    return {
        "has_text": encode_array(has_text, flag_type),
        "has_recorded_verdict": encode_array(has_verdict, flag_type),
        "recorded_passed": recorded_passed,
    }


def archive_items(connection: Connection, project: str, keys: Collection[int]) -> None:
    """Copy the latest versions of `keys` to `item_versions`."""
    query = select(items.c.version, items.c.project, items.c.body).where(items.c.project == project)
    insert_rows(connection, item_versions, list(select_by_keys(connection, query, items.c.key, keys)))


def select_with_body(outputs: FromClause, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Select `columns` of `outputs`, and `body`: the version of the item that the output's run saw."""
    is_latest = (items.c.key == outputs.c.key) & (items.c.version == outputs.c.version)
    archived_body = select(item_versions.c.body).where(
        item_versions.c.version == outputs.c.version, item_versions.c.project == outputs.c.project
    )
    body = func.coalesce(items.c.body, archived_body.scalar_subquery(), _UNKNOWN_BODY).label("body")
    return select(*columns, body).outerjoin_from(
        outputs, items, is_latest & (items.c.project == outputs.c.project)
    )
