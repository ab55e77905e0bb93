"""The results of commands."""

import time
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import json
from sqlalchemy import Select, func, insert, select

from tareweight.core.results import Result
from tareweight.store.database import Repository
from tareweight.store.records import StoredResult
from tareweight.store.schema import results
from tareweight.store.statements import replace_nul_characters


class ResultRepository(Repository):
    def save(self, result_id: str, result: Result, snapshot: bytes | None = None) -> None:
        statement = insert(results).values(
            id=result_id,
            project=self.project,
            command=result.command,
            created_at=time.time(),
            verdict=result.verdict,
            judge=result.judge and replace_nul_characters(result.judge),
            criterion=replace_nul_characters(result.criterion or "") if result.command != "run" else "",
            body=json.encode(result).decode(),
            snapshot=snapshot,
        )
        with self.database.transaction() as connection:
            connection.execute(statement)

    def load(
        self, command: str, limit: int | None = None, *, criterion: str | None = None
    ) -> list[StoredResult]:
        """Return the results of `command`, newest first, of one criterion or of all. A run has none."""
        query = self._select_newest_first(command, *results.c[StoredResult._fields]).limit(limit)
        if criterion is not None:
            query = query.where(results.c.criterion == criterion)
        with self.database.transaction() as connection:
            return list(map(StoredResult._make, connection.execute(query)))

    def list_criteria(self) -> list[str]:
        """Return the criteria that have a result, in the order of their first."""
        query = select(results.c.criterion).where(results.c.project == self.project)
        with self.database.transaction() as connection:
            return list(dict.fromkeys(connection.scalars(query.order_by(results.c.number))))

    def list_judge_uses(self, criterion: str) -> list[tuple[float, str]]:
        """Return the time of each judge's latest audit or calibration of `criterion`, with its name."""
        query = select(func.max(results.c.created_at), results.c.judge).where(
            results.c.project == self.project,
            results.c.command.in_(("audit", "calibrate")),
            results.c.criterion == criterion,
            results.c.judge.is_not(None),
        )
        with self.database.transaction() as connection:
            return [
                (used_at, judge) for used_at, judge in connection.execute(query.group_by(results.c.judge))
            ]

    def iter_snapshots(
        self, command: str, result_id: str | None = None, *, verdicts: Collection[str] | None = None
    ) -> Iterator[bytes]:
        """Yield the snapshots of `command`, newest first, reading each only when it is requested."""
        query = self._select_newest_first(command, results.c.number).where(results.c.snapshot.is_not(None))
        if result_id:
            query = query.where(results.c.id == result_id)
        if verdicts is not None:
            query = query.where(results.c.verdict.in_(verdicts))
        with self.database.transaction() as connection:
            numbers = connection.scalars(query).all()
        for number in numbers:
            with self.database.transaction() as connection:
                snapshot = connection.scalar(select(results.c.snapshot).where(results.c.number == number))
            if snapshot is not None:  # None if the run was deleted in the meantime
                yield snapshot

    def _select_newest_first(self, command: str, *columns: Any) -> Select[*tuple[Any, ...]]:
        query = select(*columns).where(results.c.project == self.project, results.c.command == command)
        return query.order_by(results.c.created_at.desc(), results.c.number.desc())
