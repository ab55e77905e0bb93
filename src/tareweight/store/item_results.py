"""What the checks and the judges said about one item."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import json
from sqlalchemy import ColumnElement, Connection, select

from tareweight.core.verdicts import Grade, Vote
from tareweight.store.project import Store
from tareweight.store.schema import comparisons, judgements, outputs, runs
from tareweight.store.statements import match_project
from tareweight.store.tags import Tag, load_tags


class CheckOutcome(NamedTuple):
    name: str
    passed: bool | None  # None if unscored
    reason: str


@dataclass(frozen=True)
class OutputChecks:
    """The checks and triggers of one row of a run."""

    checks: list[CheckOutcome] = field(default_factory=list)
    fired_triggers: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ItemJudgement:
    """One judge's verdict on one criterion: a grade of an answer, or votes on a pair."""

    criterion: str
    judge: str
    run_id: str
    created_at: float
    is_current: bool
    grade: Grade | None = None
    reason: str = ""
    cause: str | None = None
    votes: tuple[Vote, ...] = ()


def build_output_checks(tags: list[Tag], check_reasons: str | None) -> OutputChecks:
    reasons = json.decode(check_reasons, type=dict[str, str]) if check_reasons else {}
    return OutputChecks(
        [
            CheckOutcome(tag.name, tag.outcome, reasons.get(tag.name, ""))
            for tag in tags
            if tag.kind == "check"
        ],
        [tag.name for tag in tags if tag.kind == "trigger" and tag.outcome],
    )


def load_latest_checks(store: Store, key: int) -> OutputChecks:
    query = (
        select(outputs.c.tag_set, outputs.c.check_reasons)
        .where(outputs.c.key == key, outputs.c.is_current, match_project(outputs, store.project))
        .order_by((outputs.c.run + 0).desc())  # the addition keeps SQLite on the index of keys
    )
    with store.database.transaction() as connection:
        row = connection.execute(query.limit(1)).first()
        if row is None:
            return OutputChecks()
        return build_output_checks(load_tags(connection, [row.tag_set])[row.tag_set], row.check_reasons)


def load_item_judgements(store: Store, key: int) -> list[ItemJudgement]:
    with store.database.transaction() as connection:
        return load_judgements_by_key(connection, store.project, [key])[key]


def load_judgements_by_key(
    connection: Connection, project: str, keys: Collection[int]
) -> dict[int, list[ItemJudgement]]:
    """Return every judgement of each item, newest first."""
    found = [
        *load_grades(connection, project, judgements.c.key.in_(keys)),
        *_load_votes(connection, project, keys),
    ]
    judgements_by_key = defaultdict(list)
    for row, judgement in sorted(found, key=lambda pair: -pair[1].created_at):
        judgements_by_key[row.key].append(judgement)
    return judgements_by_key


def load_grades(
    connection: Connection, project: str, condition: ColumnElement[bool]
) -> Iterator[tuple[Any, ItemJudgement]]:
    """Yield each row of `judgements` that meets `condition`, with its judgement."""
    query = (
        select(judgements, runs.c.id, runs.c.created_at)
        .join_from(judgements, runs, runs.c.number == judgements.c.run + 0)
        .where(condition, judgements.c.project == project)
    )
    for row in connection.execute(query):
        judgement = ItemJudgement(
            criterion=row.criterion,
            judge=row.judge,
            run_id=row.id,
            created_at=row.created_at,
            is_current=row.is_current,
            grade=None if row.passed is None else Grade(row.passed, row.score, row.label),
            reason=row.reason or "",
            cause=row.cause,
        )
        yield row, judgement


def _load_votes(
    connection: Connection, project: str, keys: Collection[int]
) -> Iterator[tuple[Any, ItemJudgement]]:
    query = select(comparisons).where(comparisons.c.key.in_(keys), comparisons.c.project == project)
    for row in connection.execute(query):
        votes = (
            Vote("ab", row.ab, row.reason_ab or "", row.cause_ab),
            Vote("ba", row.ba, row.reason_ba or "", row.cause_ba),
        )
        judgement = ItemJudgement(
            criterion=row.criterion,
            judge=row.judge,
            run_id=row.run_id,
            created_at=row.created_at,
            is_current=row.is_current,
            votes=tuple(vote for vote in votes if vote.winner is not None or vote.cause),
        )
        yield row, judgement
