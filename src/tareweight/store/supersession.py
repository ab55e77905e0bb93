"""Which run's output, and which judgement, is current for a row that several runs contain.

A row is a (key, occurrence). Its current output is that of the run with the highest precedence.
It keeps its current judgement of a criterion until a later run judges it, or uses another judge.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec import json
from numpy.typing import NDArray
from sqlalchemy import Connection, Integer, Select, Table, bindparam, cast, func, select, update

from tareweight.store.records import CriterionRecord
from tareweight.store.schema import judgements, outputs, runs
from tareweight.store.statements import (
    fetch_array,
    match_keys,
    match_project,
    replace_nul_characters,
    select_by_keys,
    split_keys,
)
from tareweight.store.tags import load_judge_set, save_judge_set


class RunRows(NamedTuple):
    """Some rows of one run, by column."""

    keys: NDArray[np.int64]
    occurrences: NDArray[np.int64]
    timestamps: NDArray[np.float64]
    is_judged: Mapping[str, NDArray[np.bool_]]  # by criterion


class Resolution(NamedTuple):
    """The values that a run's outputs take, given the outputs that were current before."""

    is_current: NDArray[np.bool_]
    timestamps: NDArray[np.float64]
    judge_sets: NDArray[np.object_]  # an id or None


def supersede_outputs(connection: Connection, run_number: int, rows: RunRows) -> Resolution:
    """Clear `is_current` on the outputs and judgements that `rows` of a run replace."""
    run = connection.execute(select(runs).where(runs.c.number == run_number)).one()
    criteria = json.decode(run.criteria, type=dict[str, CriterionRecord])
    judges = {name: replace_nul_characters(criterion.judge) for name, criterion in criteria.items()}
    resolution = Resolution(
        is_current=np.ones(len(rows.keys), bool),
        timestamps=rows.timestamps.copy(),
        judge_sets=np.full(len(rows.keys), save_judge_set(connection, judges), object),
    )
    other_query = select(runs).where(runs.c.project == run.project, runs.c.number != run_number)
    other_runs = connection.execute(other_query.where(runs.c.row_count > 0)).all()
    if not other_runs:
        return resolution

    query: Any = select(outputs.c.timestamp, func.coalesce(outputs.c.judge_set, 0).label("judge_set"))
    previous, indices = _fetch_current(connection, outputs, query, run.project, rows)
    resolution.timestamps[indices] = np.minimum(previous["timestamp"], rows.timestamps[indices])
    higher_runs = [other.number for other in other_runs if _get_precedence(other) > _get_precedence(run)]
    is_superseded = ~np.isin(previous["run"], higher_runs)
    resolution.is_current[indices] = is_superseded
    for judge_set in np.unique(previous["judge_set"]).tolist():
        merged_set = save_judge_set(connection, load_judge_set(connection, judge_set) | judges)
        resolution.judge_sets[indices[is_superseded & (previous["judge_set"] == judge_set)]] = merged_set
    _set_current(connection, outputs, previous[is_superseded], False)

    for criterion, judge in judges.items():
        is_criterion = judgements.c.criterion == criterion
        query = select(cast(judgements.c.judge != judge, Integer).label("has_other_judge")).where(
            is_criterion
        )
        previous, indices = _fetch_current(connection, judgements, query, run.project, rows)
        is_replaced = previous["has_other_judge"] == 1
        if criterion in rows.is_judged:
            is_replaced |= rows.is_judged[criterion][indices]
        _set_current(
            connection,
            judgements,
            previous[is_replaced & resolution.is_current[indices]],
            False,
            is_criterion,
        )
    return resolution


def replay_runs(connection: Connection, project: str, keys: Iterable[int]) -> None:
    """Recompute what is current for `keys` from their whole history, after runs were deleted or merged."""
    judgement_query = select(*judgements.c["run", "criterion", "position"]).where(
        judgements.c.project == project
    )
    output_query = (
        select(*outputs.c["run", "position", "key", "occurrence", "timestamp"])
        .join_from(outputs, runs, runs.c.number == outputs.c.run)
        .where(match_project(outputs, project))
        .order_by(runs.c.created_at, runs.c.number)
    )
    for chunk in split_keys(keys):
        for table in (outputs, judgements):
            in_chunk = match_keys(connection, table.c.key, chunk) & match_project(table, project)
            connection.execute(update(table).where(in_chunk, table.c.is_current).values(is_current=False))
        judged_positions: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row in select_by_keys(connection, judgement_query, judgements.c.key, chunk):
            judged_positions[row.run][row.criterion].append(row.position)
        output_rows = select_by_keys(connection, output_query, outputs.c.key, chunk)
        for run_number, run_outputs in groupby(output_rows, attrgetter("run")):
            _replay_run(connection, run_number, list(run_outputs), judged_positions[run_number])


def _replay_run(
    connection: Connection,
    run_number: int,
    run_outputs: Sequence[Any],
    judged_positions: Mapping[str, list[int]],
) -> None:
    run_numbers, positions, keys, occurrences, timestamps = map(np.array, zip(*run_outputs, strict=True))
    is_judged = {criterion: np.isin(positions, judged) for criterion, judged in judged_positions.items()}
    resolution = supersede_outputs(connection, run_number, RunRows(keys, occurrences, timestamps, is_judged))
    statement = update(outputs).where(
        outputs.c.run == run_number, outputs.c.position == bindparam("row_position")
    )
    names = "row_position", "is_current", "timestamp", "judge_set"
    values = zip(*(column.tolist() for column in (positions, *resolution)), strict=True)
    connection.execute(statement, [dict(zip(names, row, strict=True)) for row in values])
    locations = {"run": run_numbers[resolution.is_current], "position": positions[resolution.is_current]}
    _set_current(connection, judgements, locations, True)


def _get_precedence(run: Any) -> tuple[bool, bool, float]:
    return run.in_trends, run.verdict != "invalid", run.created_at


def _fetch_current(
    connection: Connection, table: Table, query: Select[*tuple[Any, ...]], project: str, rows: RunRows
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the current records of `rows` in `table`, and the index in `rows` of each."""
    has_key = match_keys(connection, table.c.key, np.sort(rows.keys).tolist())
    located_query = query.add_columns(*table.c["key", "occurrence", "run", "position"])
    records = fetch_array(
        connection, located_query.where(has_key, match_project(table, project), table.c.is_current)
    )
    _, record_indices, row_indices = np.intersect1d(
        records["key"] ^ records["occurrence"], rows.keys ^ rows.occurrences, return_indices=True
    )
    return records[record_indices], row_indices


def _set_current(
    connection: Connection, table: Table, locations: Any, is_current: bool, *conditions: Any
) -> None:
    """`locations` has the arrays `run` and `position`."""
    for run_number in np.unique(locations["run"]).tolist():
        positions = np.sort(locations["position"][locations["run"] == run_number]).tolist()
        is_located = (table.c.run == run_number) & match_keys(connection, table.c.position, positions)
        connection.execute(update(table).where(is_located, *conditions).values(is_current=is_current))
