"""Items with their results and labels, as a list or a page shows them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import json
from sqlalchemy import Connection, FromClause, false, or_, select

from tareweight.core.items import Answer, Pair
from tareweight.core.labels import Label
from tareweight.store.item_results import (
    ItemJudgement,
    OutputChecks,
    build_output_checks,
    load_grades,
    load_judgements_by_key,
)
from tareweight.store.items import decode_item, select_with_body
from tareweight.store.project import Store
from tareweight.store.schema import judgements, outputs, runs
from tareweight.store.statements import match_project
from tareweight.store.tags import load_tags
from tareweight.store.view.matching import RowReference


@dataclass(kw_only=True)
class ItemRow:
    reference: RowReference
    item: Answer | Pair  # the version that the run saw
    run_id: str = ""
    is_clean: bool | None = None  # passed every check, and is neither a refusal nor empty
    results: OutputChecks = field(default_factory=OutputChecks)
    similarity: dict[str, float | None] = field(default_factory=dict)
    judgements: dict[str, ItemJudgement] = field(default_factory=dict)  # by criterion
    labels: list[Label] = field(default_factory=list)


class Occurrence(NamedTuple):
    """A row of a run that holds a given item."""

    run: int
    position: int
    run_id: str
    source: str
    created_at: float


def load_rows(store: Store, references: Sequence[RowReference], *, as_of_run: bool) -> list[ItemRow]:
    """Load a page of rows. With `as_of_run` a row has its own run's judgements, and otherwise the current."""
    keys = {reference.key for reference in references}
    with store.database.transaction() as connection:
        if references and references[0].run:
            rows = _load_outputs(connection, store.project, references, as_of_run=as_of_run)
        else:
            items, found = store.items.find(keys), load_judgements_by_key(connection, store.project, keys)
            rows = [
                ItemRow(
                    reference=reference,
                    item=items[reference.key],
                    judgements={entry.criterion: entry for entry in reversed(found[reference.key])},
                )
                for reference in references
                if reference.key in items
            ]
    labels = store.labels.load(None, keys=keys, criterion=None)
    for row in rows:
        # One label may serve several queues.
        latest = {(label.criterion, label.rater): label for label in labels if label.key == row.reference.key}
        row.labels = list(latest.values())
    return rows


def list_occurrences(store: Store, key: int) -> list[Occurrence]:
    """Return the first row of each run that holds the item, newest first."""
    query = (
        select(*outputs.c["run", "position"], *runs.c["id", "source", "created_at"])
        .join_from(outputs, runs, runs.c.number == outputs.c.run + 0)
        .where(outputs.c.key == key, match_project(outputs, store.project))
    )
    with store.database.transaction() as connection:
        occurrences = sorted(map(Occurrence._make, connection.execute(query)), reverse=True)
    return list({occurrence.run: occurrence for occurrence in occurrences}.values())


def _load_outputs(
    connection: Connection, project: str, references: Sequence[RowReference], *, as_of_run: bool
) -> list[ItemRow]:
    run_id = select(runs.c.id).where(runs.c.number == outputs.c.run).scalar_subquery().label("run_id")
    query = select_with_body(outputs, outputs, run_id).where(
        _match_references(outputs, references), match_project(outputs, project)
    )
    records = {(record.run, record.position): record for record in connection.execute(query)}
    tags = load_tags(connection, {record.tag_set for record in records.values()})
    if as_of_run:
        is_selected = _match_references(judgements, references)
    else:
        is_selected = judgements.c.is_current & judgements.c.key.in_([ref.key for ref in references])
        is_selected &= judgements.c.occurrence.in_({record.occurrence for record in records.values()})
    judgements_by_row: dict[Any, dict[str, ItemJudgement]] = defaultdict(dict)
    for record, judgement in load_grades(connection, project, is_selected):
        judgements_by_row[_identify_row(record, as_of_run)][judgement.criterion] = judgement
    return [
        ItemRow(
            reference=RowReference(record.key, record.run, record.position),
            item=_decode_answer(record),
            run_id=record.run_id,
            is_clean=record.clean,
            results=build_output_checks(tags[record.tag_set], record.check_reasons),
            similarity=json.decode(record.similarity or "{}"),
            judgements=judgements_by_row[_identify_row(record, as_of_run)],
        )
        for reference in references
        if (record := records.get((reference.run, reference.position)))
    ]


def _identify_row(record: Any, as_of_run: bool) -> tuple[int, int]:
    return (record.run, record.position) if as_of_run else (record.key, record.occurrence)


def _decode_answer(record: Any) -> Answer:
    answer = decode_item(Answer, record.key, record.body)
    answer.id, answer.system = record.id, record.system
    answer.cost, answer.latency, answer.timestamp = record.cost, record.latency, record.timestamp
    return answer


def _match_references(table: FromClause, references: Sequence[RowReference]) -> Any:
    positions_by_run = defaultdict(list)
    for reference in references:
        positions_by_run[reference.run].append(reference.position)
    in_runs = (
        (table.c.run == run) & table.c.position.in_(positions) for run, positions in positions_by_run.items()
    )
    return or_(false(), *in_runs)
