"""Cached model responses, and the state of the judges that gave them."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import json
from sqlalchemy import delete, insert, select
from sqlalchemy.exc import IntegrityError

from tareweight.core.responses import ModelResponse
from tareweight.store.database import Database
from tareweight.store.schema import judge_notes, replies
from tareweight.store.statements import insert_rows, select_by_keys

_decode_response = json.Decoder(ModelResponse).decode


class SqlResponseCache:
    """A `ResponseCache` in the store. All projects share it, because a key covers the whole request."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_responses(self, keys: Collection[str], version: str) -> dict[str, ModelResponse]:
        query = select(replies.c.key, replies.c.body).where(replies.c.version == _encode_json(version))
        with self._database.transaction() as connection:
            rows = select_by_keys(connection, query, replies.c.key, keys)
            return {key: _decode_response(body) for key, body in rows}

    def add_responses(self, responses: Sequence[tuple[str, ModelResponse]], /) -> None:
        # Writers that lock rows in the same order cannot deadlock.
        rows = sorted(
            (key, _encode_json(response.version), _encode_json(response)) for key, response in responses
        )
        with self._database.transaction() as connection:
            insert_rows(connection, replies, rows)

    def get_state(self, judge: str) -> dict[str, str]:
        query = select(judge_notes.c.name, judge_notes.c.value).where(judge_notes.c.judge == judge)
        with self._database.transaction() as connection:
            return {name: json.decode(value, type=str) for name, value in connection.execute(query)}

    def update_state(self, judge: str, values: Mapping[str, str | None]) -> None:
        rows = sorted(
            (judge, name, _encode_json(value)) for name, value in values.items() if value is not None
        )
        deleted_names = [name for name, value in values.items() if value is None]
        with self._database.transaction() as connection:
            insert_rows(connection, judge_notes, rows, update=["value"])
            if deleted_names:
                connection.execute(
                    delete(judge_notes).where(
                        judge_notes.c.judge == judge, judge_notes.c.name.in_(deleted_names)
                    )
                )

    def claim_state(self, judge: str, name: str, value: str) -> bool:
        with self._database.transaction() as connection:
            try:
                connection.execute(
                    insert(judge_notes).values(judge=judge, name=name, value=_encode_json(value))
                )
            except IntegrityError:
                connection.rollback()
                return False
        return True


def _encode_json(value: object) -> str:
    return json.encode(value).decode()
