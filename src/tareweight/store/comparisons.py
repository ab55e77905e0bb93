"""A judge's votes on pairs."""

import secrets
import time
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, exists, tuple_, update

from tareweight.core.items import Pair
from tareweight.core.verdicts import is_order_inconsistent
from tareweight.store.database import Repository
from tareweight.store.schema import comparisons
from tareweight.store.statements import acquire_write_lock, insert_rows, replace_nul_characters, split_keys

_VALUE_COLUMNS = [column.name for column in comparisons.columns if not column.primary_key]


class ComparisonRepository(Repository):
    def save(
        self, judge: str, pairs: Iterable[Pair], *, run_id: str | None = None, criterion: str = ""
    ) -> None:
        """Append the `votes` of `pairs` as their current ones. `run_id` is the id of the command's result."""
        scope = self.project, criterion, run_id or secrets.token_hex(8)
        provenance = replace_nul_characters(judge), time.time()
        rows = {
            pair.key: (pair.key, *scope, True, *provenance, *_encode_votes(pair))
            for pair in pairs
            if pair.votes
        }
        with self.database.transaction() as connection:
            acquire_write_lock(connection, "comparisons", self.project)
            for keys in split_keys(rows):
                statement = update(comparisons).where(
                    comparisons.c.key.in_(keys),
                    comparisons.c.project == self.project,
                    comparisons.c.criterion == criterion,
                    comparisons.c.is_current,
                )
                connection.execute(statement.values(is_current=False))
                insert_rows(connection, comparisons, [rows[key] for key in keys], update=_VALUE_COLUMNS)


def supersede_older_comparisons(connection: Connection) -> None:
    """Leave one current comparison for each pair and criterion, after two stores were merged."""
    newer = comparisons.alias()
    has_newer = exists().where(
        *(newer.c[name] == comparisons.c[name] for name in ("key", "project", "criterion")),
        newer.c.is_current,
        tuple_(newer.c.created_at, newer.c.run_id) > tuple_(comparisons.c.created_at, comparisons.c.run_id),
    )
    connection.execute(
        update(comparisons).where(comparisons.c.is_current, has_newer).values(is_current=False)
    )


def _encode_votes(pair: Pair) -> Sequence[Any]:
    """Return the values of the columns from `ab` to `cause_ba`."""
    votes_by_order = {vote.order: vote for vote in pair.votes}
    votes = votes_by_order.get("ab"), votes_by_order.get("ba")
    return [
        *(vote and vote.winner for vote in votes),
        bool(is_order_inconsistent(pair.votes)),
        *(vote and replace_nul_characters(vote.reason) for vote in votes),
        *(vote and vote.cause and replace_nul_characters(vote.cause) for vote in votes),
    ]
