"""Runs, and the systems that they contained."""

from collections.abc import Iterable
from dataclasses import fields
from itertools import chain, islice
from typing import Any

from msgspec import json
from sqlalchemy import Connection, Select, func, insert, select, update

from tareweight.core.items import Answer
from tareweight.store.database import Repository
from tareweight.store.deletion import delete_run
from tareweight.store.items import decode_item, lock_items, select_with_body
from tareweight.store.outputs import append_outputs
from tareweight.store.records import CriterionRecord, OutputBatch, RunRecord
from tareweight.store.schema import judgements, outputs, runs, systems
from tareweight.store.statements import insert_rows, replace_nul_characters, select_by_keys

# Each commit rewrites the index pages that it touched, so a few large commits cost less than many small.
BATCHES_PER_COMMIT = 20


class RunRepository(Repository):
    def save(self, run: RunRecord, batches: Iterable[OutputBatch]) -> None:
        """Append a run, in several transactions if it is large, so that other writers do not time out."""
        with self.database.transaction() as connection:
            run_number = insert_run(connection, self.project, run)
        row_count = 0
        remaining = iter(batches)
        for first_batch in remaining:
            with self.database.transaction() as connection:
                lock_items(connection, self.project)
                for batch in chain([first_batch], islice(remaining, BATCHES_PER_COMMIT - 1)):
                    append_outputs(connection, self.project, run, run_number, row_count, batch)
                    row_count += len(batch.keys)
                connection.execute(
                    update(runs).where(runs.c.number == run_number).values(row_count=row_count)
                )

    def load_all(self) -> list[RunRecord]:
        """Return the runs of `tare run` and `tare review`, newest first."""
        query = select(runs).where(runs.c.project == self.project, runs.c.command != "judge")
        with self.database.transaction() as connection:
            rows = connection.execute(query.order_by(runs.c.created_at.desc(), runs.c.number.desc()))
            return list(map(_build_record, rows))

    def find(self, run_id: str) -> RunRecord | None:
        with self.database.transaction() as connection:
            row = connection.execute(select_run(self.project, run_id, runs)).first()
        return _build_record(row) if row else None

    def load_answers(self, run_id: str | None = None) -> list[Answer]:
        """Return the rows of one run, or the current rows of all runs. Duplicate rows each count."""
        query = _select_answers(self.project, run_id).order_by(outputs.c.key, outputs.c.occurrence)
        with self.database.transaction() as connection:
            return list(map(_build_answer, connection.execute(query)))

    def find_answers(self, run_id: str, positions: Iterable[int]) -> dict[int, Answer]:
        """Return the rows of a run at `positions`, by position. An unknown run has none."""
        query = _select_answers(self.project, run_id)
        with self.database.transaction() as connection:
            rows = select_by_keys(connection, query, outputs.c.position, positions)
            return {row.position: _build_answer(row) for row in rows}

    def count_rows(self, run_id: str) -> dict[str, int]:
        """Count the outputs and judgements that `delete` would remove."""
        run_number = select_run(self.project, run_id, runs.c.number).scalar_subquery()
        with self.database.transaction() as connection:
            return {
                name: connection.scalars(select(func.count()).where(table.c.run == run_number)).one()
                for name, table in (("rows", outputs), ("judgements", judgements))
            }

    def delete(self, run_id: str) -> None:
        """Remove a run, and make the rows that it superseded current again. Labels and responses stay."""
        with self.database.transaction() as connection:
            lock_items(connection, self.project)
            if run_number := connection.scalar(select_run(self.project, run_id, runs.c.number)):
                delete_run(connection, self.project, run_number, run_id)

    def save_systems(self, names: Iterable[str], data_digest: str) -> None:
        rows = [(self.project, replace_nul_characters(name), data_digest) for name in sorted(names)]
        with self.database.transaction() as connection:
            insert_rows(connection, systems, rows)

    def find_known_systems(self, data_digest: str) -> set[str]:
        """Return the systems first seen in other data, so that a rerun finds the same systems new."""
        query = select(systems.c.name).where(
            systems.c.project == self.project, systems.c.first_data != data_digest
        )
        with self.database.transaction() as connection:
            return set(connection.scalars(query))


def insert_run(connection: Connection, project: str, run: RunRecord) -> int:
    """Insert a run that has no rows yet, and return its number."""
    values = vars(run) | {
        "project": project,
        "source": replace_nul_characters(run.source)
        .encode(errors="replace")
        .decode(),  # a path may not be UTF-8
        "criteria": json.encode(run.criteria).decode(),
        "row_count": 0,
    }
    run_number: int = connection.scalars(insert(runs).values(values).returning(runs.c.number)).one()
    return run_number


def select_run(project: str, run_id: str, *columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).where(runs.c.project == project, runs.c.id == replace_nul_characters(run_id))


def match_outputs(project: str, run_id: str | None) -> Any:
    """Return the condition for the outputs of one run, or for the current outputs if `run_id` is None."""
    if run_id is None:
        return (outputs.c.project == project) & outputs.c.is_current
    return outputs.c.run == select_run(project, run_id, runs.c.number).scalar_subquery()


def _select_answers(project: str, run_id: str | None) -> Select[*tuple[Any, ...]]:
    query = select_with_body(outputs, *outputs.c["position", "key", "id", "system", "cost", "latency"])
    return query.where(match_outputs(project, run_id))


def _build_answer(row: Any) -> Answer:
    _, key, *values, body = row
    answer = decode_item(Answer, key, body)
    answer.id, answer.system, answer.cost, answer.latency = values
    return answer


def _build_record(row: Any) -> RunRecord:
    values = {field.name: getattr(row, field.name) for field in fields(RunRecord)}
    values["criteria"] = json.decode(row.criteria, type=dict[str, CriterionRecord])
    return RunRecord(**values)
