"""Streaming queries for `tare export`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import FromClause, Row, Select, and_, exists, func, select

from tareweight.store.items import select_with_body
from tareweight.store.project import Store
from tareweight.store.runs import match_outputs
from tareweight.store.schema import comparisons, items, judgements, outputs, runs
from tareweight.store.statements import match_project
from tareweight.store.tags import Tag, load_tags

ROWS_PER_BATCH = 5000


class ExportedOutputs(NamedTuple):
    """Some rows of `outputs`, by column. A boolean may be 0 or 1."""

    key: Sequence[int]
    id: Sequence[str]
    system: Sequence[str]
    timestamp: Sequence[float]
    cost: Sequence[float | None]
    latency: Sequence[float | None]
    clean: Sequence[int | None]
    check_reasons: Sequence[str | None]  # JSON
    similarity: Sequence[str | None]  # JSON
    run: Sequence[int]
    tag_set: Sequence[int]
    judge_set: Sequence[int | None]
    body: Sequence[str]  # JSON


class ExportedJudgements(NamedTuple):
    """One criterion's judgements of those rows. Every value is None in a row that was not judged."""

    judge: Sequence[str | None]
    inclusion_probability: Sequence[float | None]
    passed: Sequence[int | None]
    score: Sequence[float | None]
    label: Sequence[str | None]
    reason: Sequence[str | None]
    cause: Sequence[str | None]
    probabilities: Sequence[str | None]  # JSON


class ExportedBatch(Struct, frozen=True):
    outputs: ExportedOutputs
    judgements: dict[str, ExportedJudgements]  # by criterion
    tags: dict[int, list[Tag]]  # by tag set
    run_ids: dict[int, str]  # by run number


def iter_output_batches(store: Store, run_id: str | None, criteria: Sequence[str]) -> Iterator[ExportedBatch]:
    """Yield the rows of one run, or the current rows, by time and then by id (numeric ids in order)."""
    query = select_with_body(outputs, *outputs.c[ExportedOutputs._fields[:-1]])
    for criterion in criteria:
        judged = judgements.alias()
        query = query.add_columns(*judged.c[ExportedJudgements._fields]).outerjoin(
            judged, _match_judgement(judged, run_id) & (judged.c.criterion == criterion)
        )
    query = query.where(match_outputs(store.project, run_id)).order_by(
        outputs.c.timestamp, func.length(outputs.c.id), *outputs.c["id", "system", "key", "run", "position"]
    )
    output_width, judgement_width = len(ExportedOutputs._fields), len(ExportedJudgements._fields)
    with store.database.transaction() as connection:
        run_ids = {row.number: row.id for row in connection.execute(select(runs.c.number, runs.c.id))}
        for rows in connection.execute(query.execution_options(yield_per=ROWS_PER_BATCH)).partitions():
            columns = list(zip(*rows, strict=True))
            exported = ExportedOutputs._make(columns[:output_width])
            starts = range(output_width, len(columns), judgement_width)
            judgements_by_criterion = {
                criterion: ExportedJudgements._make(columns[start : start + judgement_width])
                for criterion, start in zip(criteria, starts, strict=True)
            }
            tags = load_tags(connection, exported.tag_set)
            yield ExportedBatch(exported, judgements_by_criterion, tags, run_ids)


def _match_judgement(judged: FromClause, run_id: str | None) -> Any:
    names = ("key", "occurrence", "project") if run_id is None else ("run", "position")
    is_same_row = and_(*(judged.c[name] == outputs.c[name] for name in names))
    return is_same_row & judged.c.is_current if run_id is None else is_same_row


def iter_answers_without_run(store: Store) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield the `key` and `body` of each answer that only an audit or a calibration stored."""
    has_output = exists().where(outputs.c.key == items.c.key, match_project(outputs, store.project))
    query = select(items.c.key, items.c.body).where(items.c.project == store.project)
    return _stream_rows(store, query.where(~has_output, ~items.c.is_pair))


def iter_judgements_without_run(store: Store) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield the judgements that were made outside `tare run`, oldest first."""
    run_numbers = select(runs.c.number).where(runs.c.project == store.project, runs.c.command == "judge")
    query = select(judgements).where(judgements.c.run.in_(run_numbers))
    return _stream_rows(store, query.order_by(judgements.c.run, judgements.c.position))


def iter_pairs(store: Store) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield the `key` and `body` of each pair."""
    query = select(items.c.key, items.c.body).where(items.c.project == store.project, items.c.is_pair)
    return _stream_rows(store, query)


def iter_comparisons(store: Store) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield the current comparison of each pair and criterion."""
    query = select(comparisons).where(comparisons.c.project == store.project, comparisons.c.is_current)
    return _stream_rows(store, query)


def _stream_rows(store: Store, query: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
    with store.database.transaction() as connection:
        yield from connection.execute(query.execution_options(yield_per=ROWS_PER_BATCH))
