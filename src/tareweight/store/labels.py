"""Human labels. A changed or withdrawn label is a new revision, and the earlier ones stay."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple, Self

from msgspec import structs
from sqlalchemy import Connection, bindparam, case, func, select, update

from tareweight.config.judge import Judge
from tareweight.core.labels import Label, LabelSource
from tareweight.core.verdicts import Grade
from tareweight.store.database import Repository
from tareweight.store.records import LabelCounts, LabelRevision
from tareweight.store.schema import labels
from tareweight.store.statements import (
    acquire_write_lock,
    insert_rows,
    replace_nul_characters,
    select_by_keys,
)


class LabelRow(NamedTuple):
    """A row of `labels`."""

    key: int
    project: str
    criterion: str
    rater: str
    source: LabelSource
    revision: int
    is_current: bool
    created_at: float
    passed: bool | None = None
    score: float | None = None
    label: str | None = None
    winner: float | None = None
    note: str = ""
    inclusion_probability: float | None = None
    rubric: str | None = None
    was_verdict_visible: bool = False


_IS_FOR_CALIBRATION = (labels.c.source != "weekly") & ~labels.c.was_verdict_visible
get_label_identity = attrgetter("key", "criterion", "rater", "source")
_get_content = attrgetter("passed", "score", "label", "winner", "note")


@dataclass(frozen=True)
class LabelRepository(Repository):
    connection: Connection | None = None

    def bind(self, connection: Connection) -> Self:
        """Return a repository that works within the open transaction of `connection`."""
        return replace(self, connection=connection)

    def _open_transaction(self) -> AbstractContextManager[Connection]:
        return self.database.transaction() if self.connection is None else nullcontext(self.connection)

    def save(self, new_labels: Iterable[Label]) -> None:
        """Append each label that differs from its rater's current one of that item, criterion and source."""
        rows = (_build_row(label, self.project) for label in new_labels)
        if last_rows := {get_label_identity(row): row for row in rows}:
            with self._open_transaction() as connection:
                append_revisions(connection, self.project, list(last_rows.values()))

    def withdraw(self, key: int, rater: str, *, criterion: str | None = None) -> None:
        """Withdraw the blind labels that `rater` gave an item in review, of one criterion or of all."""
        query = self._select_current(criterion).where(
            labels.c.key == key,
            labels.c.rater == replace_nul_characters(rater),
            labels.c.source != "file",
            ~labels.c.was_verdict_visible,
        )
        with self._open_transaction() as connection:
            withdrawals = [
                LabelRow(key, self.project, row.criterion, row.rater, row.source, 0, False, time.time())
                for row in connection.execute(query)
            ]
            append_revisions(connection, self.project, withdrawals)

    def load(
        self,
        judge: Judge | None,
        *,
        keys: Collection[int] | None = None,
        criterion: str | None = "",
        is_sampled: bool = False,
    ) -> list[Label]:
        """Return the current labels, oldest first.

        Args:
            judge: The criterion's settings, whose pass mark for human raters decides each label that is on
                their scale. Any other label, and every label if this is None, passes as it first did.
            keys: The items, or None for all.
            criterion: The criterion's name, or None for all.
            is_sampled: Return only the labels that have an inclusion probability.
        """
        query = self._select_current(criterion)
        if is_sampled:
            query = query.where(labels.c.inclusion_probability.is_not(None))
        with self._open_transaction() as connection:
            if keys is None:
                rows = list(map(LabelRow._make, connection.execute(query)))
            else:
                rows = list(map(LabelRow._make, select_by_keys(connection, query, labels.c.key, keys)))
        # One label may serve several queues. Calibration's copy comes last, so that its probability is used.
        rows.sort(key=attrgetter("source"), reverse=True)
        rows.sort(key=attrgetter("created_at", "rater"))
        return [_build_label(row, judge) for row in rows]

    def load_history(self, key: int) -> list[LabelRevision]:
        """Return every revision of an item's labels, oldest first."""
        query = select(labels).where(labels.c.key == key, labels.c.project == self.project)
        with self._open_transaction() as connection:
            rows = list(map(LabelRow._make, connection.execute(query.order_by(*labels.primary_key))))
        history: list[LabelRevision] = []
        for row in rows:
            if row.passed is None and row.winner is None:
                withdrawn = structs.replace(history[-1].label, created_at=row.created_at)
                history.append(LabelRevision(withdrawn, is_current=False, is_withdrawal=True))
            else:
                history.append(LabelRevision(_build_label(row, None), row.is_current, is_withdrawal=False))
        return sorted(history, key=lambda revision: revision.label.created_at)

    def list_criteria(self) -> list[str]:
        """Return the criteria that have a label."""
        with self._open_transaction() as connection:
            return sorted(connection.scalars(self._select_current(None, labels.c.criterion).distinct()))

    def list_calibration_keys(self, criterion: str | None = "") -> list[int]:
        """Return the items that have a label that calibration may use."""
        query = self._select_current(criterion, labels.c.key).where(_IS_FOR_CALIBRATION)
        with self._open_transaction() as connection:
            return list(connection.scalars(query.distinct()))

    def count_calibration_labels(self, *, pairs: bool, criterion: str = "") -> LabelCounts:
        """Count the answers or pairs that calibration may use, and those of them that any rater failed."""
        failed_key = case((labels.c.passed.is_(False), labels.c.key))
        counts = func.count(labels.c.key.distinct()), func.count(failed_key.distinct())
        query = self._select_current(criterion, *counts).where(
            _IS_FOR_CALIBRATION, labels.c.winner.is_not(None) if pairs else labels.c.winner.is_(None)
        )
        with self._open_transaction() as connection:
            return LabelCounts(*connection.execute(query).one())

    def set_inclusion_probabilities(self, source: LabelSource, probabilities: Mapping[int, float]) -> None:
        """Update the current labels of a queue in place, since later samples raise their probabilities."""
        statement = update(labels).where(
            labels.c.key == bindparam("item_key"),
            labels.c.project == self.project,
            labels.c.source == source,
            labels.c.is_current,
        )
        parameters = [
            {"item_key": key, "inclusion_probability": probability}
            for key, probability in sorted(probabilities.items())
        ]
        if parameters:
            with self._open_transaction() as connection:
                acquire_write_lock(connection, "labels", self.project)
                connection.execute(statement, parameters)

    def _select_current(self, criterion: str | None, *columns: Any) -> Any:
        query = select(*columns or [labels]).where(labels.c.project == self.project, labels.c.is_current)
        return query if criterion is None else query.where(labels.c.criterion == criterion)


def load_latest_revisions(connection: Connection, project: str, keys: Iterable[int]) -> dict[Any, LabelRow]:
    """Return the last revision of each label of `keys`, by `get_label_identity`."""
    query = select(labels).where(labels.c.project == project).order_by(*labels.primary_key)
    rows = map(LabelRow._make, select_by_keys(connection, query, labels.c.key, keys))
    return {get_label_identity(row): row for row in rows}


def append_revisions(connection: Connection, project: str, rows: Sequence[LabelRow]) -> None:
    """Append each of `rows` that changes its label, numbered after that label's last revision."""
    acquire_write_lock(connection, "labels", project)
    latest_rows = load_latest_revisions(connection, project, (row.key for row in rows))
    changed_rows: dict[tuple[Any, int], LabelRow] = {}
    for row in rows:
        identity = get_label_identity(row)
        revision = 0
        if previous := latest_rows.get(identity):
            if _is_repetition(previous, row):
                continue
            changed_rows[identity, previous.revision] = previous._replace(is_current=False)
            revision = previous.revision + 1
        numbered_row = row if row.revision == revision else row._replace(revision=revision)
        latest_rows[identity] = changed_rows[identity, revision] = numbered_row
    insert_rows(
        connection, labels, sorted(changed_rows.values(), key=attrgetter("key")), update=["is_current"]
    )


def _is_repetition(previous: LabelRow, row: LabelRow) -> bool:
    """A file's label is also new when `labels: random` first gives it an inclusion probability."""
    gains_probability = row.source == "file" and row.inclusion_probability not in (
        None,
        previous.inclusion_probability,
    )
    return _get_content(previous) == _get_content(row) and not gains_probability


def _build_row(label: Label, project: str) -> LabelRow:
    grade = label.value if isinstance(label.value, Grade) else None
    return LabelRow(
        key=label.key,
        project=project,
        criterion=label.criterion,
        rater=replace_nul_characters(label.rater),
        source=label.source,
        revision=0,
        is_current=True,
        created_at=label.created_at,
        passed=grade.passed if grade else None,
        score=grade.score if grade else None,
        label=grade.label if grade else None,
        winner=None if isinstance(label.value, Grade) else label.value,
        note=replace_nul_characters(label.note),
        inclusion_probability=label.inclusion_probability,
        rubric=label.rubric and replace_nul_characters(label.rubric),
        was_verdict_visible=label.was_verdict_visible,
    )


def _build_label(row: LabelRow, judge: Judge | None) -> Label:
    return Label(
        key=row.key,
        value=_build_value(row, judge),
        criterion=row.criterion,
        rater=row.rater,
        source=row.source,
        created_at=row.created_at,
        inclusion_probability=row.inclusion_probability,
        note=row.note,
        rubric=row.rubric,
        was_verdict_visible=row.was_verdict_visible,
    )


def _build_value(row: LabelRow, judge: Judge | None) -> Grade | float:
    if row.winner is not None:
        return row.winner
    stored_grade = Grade(bool(row.passed), row.score, row.label)
    if judge is None or row.score is None:
        return stored_grade
    if row.label is not None:
        return judge.human_grade_scale.parse_value(row.label) or stored_grade
    scale = judge.human_numeric_scale
    return scale.to_grade(row.score) if scale.contains_score(row.score) else stored_grade
