"""Runs with their figures, and the rows that changed between two runs."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import json

from tareweight.core.errors import InputError
from tareweight.results.run import RunResult
from tareweight.store.project import Store
from tareweight.store.records import RunRecord
from tareweight.store.view.catalog import load_result_bodies
from tareweight.store.view.matching import RowReference
from tareweight.store.view.outcomes import FAILURE, SUCCESS, UNKNOWN, RunOutcomes, load_run_outcomes


class RunSummary(NamedTuple):
    record: RunRecord
    result: RunResult | None  # None for a file that `tare review` stored


class RowPair(NamedTuple):
    before: RowReference
    after: RowReference


@dataclass(frozen=True)
class RunDiff:
    worse: list[RowPair]
    better: list[RowPair]
    shared_count: int
    undecided_count: int  # shared rows that either run did not judge or left unscored


def load_run_summaries(store: Store, records: list[RunRecord]) -> list[RunSummary]:
    bodies = load_result_bodies(store, [record.id for record in records])
    results = {run_id: json.decode(body, type=RunResult) for run_id, body in bodies.items()}
    return [RunSummary(record, results.get(record.id)) for record in records]


def load_run_summary(store: Store, run_id: str) -> RunSummary:
    record = store.runs.find(run_id)
    if record is None:
        raise InputError(f"There is no run {run_id!r} in this store. It may have been deleted.")
    return load_run_summaries(store, [record])[0]


def compare_runs(store: Store, before_run: RunRecord, after_run: RunRecord) -> RunDiff:
    """Pair the rows that answer the same question, within one system if the runs have one in common."""
    before, after = (
        load_run_outcomes(store, run.id, criterion_count=len(run.criteria)) for run in (before_run, after_run)
    )
    is_by_system = not set(before.systems).isdisjoint(after.systems)
    before_rows, after_rows = (_index_rows(run, is_by_system=is_by_system) for run in (before, after))
    shared = [(before_rows[row], position) for row, position in after_rows.items() if row in before_rows]
    positions = np.array(shared, np.int64).reshape(-1, 2)
    old, new = before.outcomes[positions[:, 0]], after.outcomes[positions[:, 1]]

    def list_changes(old_outcome: int, new_outcome: int) -> list[RowPair]:
        return [
            RowPair(RowReference(0, before.run_number, first), RowReference(0, after.run_number, second))
            for first, second in positions[(old == old_outcome) & (new == new_outcome)].tolist()
        ]

    return RunDiff(
        worse=list_changes(SUCCESS, FAILURE),
        better=list_changes(FAILURE, SUCCESS),
        shared_count=len(shared),
        undecided_count=int(((old == UNKNOWN) | (new == UNKNOWN)).sum()),
    )


def _index_rows(run: RunOutcomes, *, is_by_system: bool) -> dict[tuple[int, str, int], int]:
    """Return each row's position by its question, its system, and how often those occurred before it."""
    counts: Counter[tuple[int, str]] = Counter()
    positions = {}
    for position, question in enumerate(run.questions.tolist()):
        group = question, run.systems[position] if is_by_system else ""
        positions[*group, counts[group]] = position
        counts[group] += 1
    return positions
