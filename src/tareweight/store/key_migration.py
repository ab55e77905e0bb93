"""Moving stored rows to new keys, after the fields that content keys cover have changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec import json
from sqlalchemy import ColumnElement, Connection, FromClause, bindparam, exists, select, update

from tareweight.core.items import Answer
from tareweight.store.database import Repository
from tareweight.store.items import archive_items, decode_item, lock_items
from tareweight.store.records import Keying, RowMove
from tareweight.store.schema import comparisons, items, judgements, keyings, labels, outputs, queue_entries
from tareweight.store.statements import insert_rows, match_project, replace_nul_characters

_ROWS_PER_FETCH = 5000


class KeyMigrator(Repository):
    def register_keying(self, keying: Keying) -> None:
        with self.database.transaction() as connection:
            insert_rows(connection, keyings, [(self.project, _encode_keying(keying))])

    def load_keyings(self) -> list[Keying]:
        query = select(keyings.c.rubric_columns).where(keyings.c.project == self.project)
        with self.database.transaction() as connection:
            values = list(map(json.decode, connection.scalars(query)))
        return [
            Keying(tuple(value["input_fields"]), tuple(value["evidence_fields"]))
            if isinstance(value, dict)
            else Keying(tuple(value), ())
            for value in values
        ]

    def iter_answers(self, ids: Collection[str]) -> Iterator[Answer]:
        """Yield the stored answers that have one of `ids`. This reads every item."""
        query = select(items.c.key, items.c.body).where(items.c.project == self.project, ~items.c.is_pair)
        with self.database.scan() as connection:
            for key, body in connection.execute(query.execution_options(yield_per=_ROWS_PER_FETCH)):
                if (answer := decode_item(Answer, key, body)).id in ids:
                    yield answer

    def move_keys(self, new_keys: Mapping[int, int], row_moves: Sequence[RowMove]) -> None:
        """Move all that is stored under each of `new_keys`, and only the outputs that `row_moves` name."""
        item_parameters = [{"old_key": old_key, "new_key": new_key} for old_key, new_key in new_keys.items()]
        row_parameters = [
            {
                "old_key": move.old_key,
                "new_key": move.new_key,
                "row_id": replace_nul_characters(move.id),
                "row_system": replace_nul_characters(move.system),
            }
            for move in row_moves
        ]
        with self.database.transaction() as connection:
            lock_items(connection, self.project)
            # An archived version is found without its key.
            archive_items(connection, self.project, [*new_keys, *(move.old_key for move in row_moves)])
            if row_parameters:
                is_row = (outputs.c.id == bindparam("row_id")) & (outputs.c.system == bindparam("row_system"))
                self._move_outputs(connection, row_parameters, is_row)
            if item_parameters:
                self._move_outputs(connection, item_parameters)
                for table in (items, labels, comparisons, queue_entries):
                    is_taken = exists().where(self._match_key(table.alias(), "new_key"))
                    statement = update(table).where(self._match_key(table, "old_key"), ~is_taken)
                    connection.execute(statement.values(key=bindparam("new_key")), item_parameters)

    def _move_outputs(self, connection: Connection, parameters: list[Any], *conditions: Any) -> None:
        """Move outputs and their judgements, in every run, unless the new key has that row already."""
        for table in (judgements, outputs):
            other = outputs.alias()
            is_taken = exists().where(
                self._match_key(other, "new_key"), other.c.occurrence == table.c.occurrence
            )
            statement = update(table).where(self._match_key(table, "old_key"), ~is_taken)
            if table is outputs:
                statement = statement.where(*conditions)
            elif conditions:
                is_output = (outputs.c.run == table.c.run) & (outputs.c.position == table.c.position)
                statement = statement.where(exists().where(is_output, *conditions))
            connection.execute(statement.values(key=bindparam("new_key")), parameters)

    def _match_key(self, table: FromClause, parameter: str) -> ColumnElement[bool]:
        return (table.c.key == bindparam(parameter)) & match_project(table, self.project)


def _encode_keying(keying: Keying) -> str:
    return json.encode(keying._asdict() if keying.evidence_fields else keying.input_fields).decode()
