"""The SQL for an `ItemFilter`, except the filters that need an item's body."""

from calendar import timegm
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    case,
    exists,
    false,
    func,
    literal,
    select,
    true,
    tuple_,
)

from tareweight.core.verdicts import TIE
from tareweight.core.weeks import truncate_to_week
from tareweight.store.schema import comparisons, items, judgements, labels, outputs, runs
from tareweight.store.statements import match_project
from tareweight.store.tags import match_tag
from tareweight.store.view.filters import ItemFilter

Condition = ColumnElement[bool]
# The number of judgements that match a filter selects the query plan. See `_match_judgement`.
_MAX_RARE_JUDGEMENTS = 4000
_MAX_PRELOADED_JUDGEMENTS = 50_000
_WEEK_SECONDS = timedelta(weeks=1).total_seconds()


@dataclass(frozen=True)
class QueryBuilder:
    connection: Connection
    project: str
    filters: ItemFilter
    run_number: int | None
    is_by_key: bool = False  # the caller adds a condition on `key`, whose index must be the one in use

    def build_query(self) -> Select[*tuple[Any, ...]]:
        """Select `key`, `run` and `position` in display order. The last two are 0 outside a run."""
        if self.filters.scope != "outputs":
            is_pair = self.filters.scope == "pairs"
            query = select(items.c.key, literal(0), literal(0)).where(
                items.c.project == self.project, items.c.is_pair == is_pair, self._match_label(items.c.key)
            )
            return query.where(*self._match_pairs() if is_pair else self._match_answers()).order_by(
                items.c.key
            )
        query = select(*outputs.c["key", "run", "position"]).where(
            *self._match_columns(), *self._match_results(), self._match_label(outputs.c.key)
        )
        if self.is_by_key:
            return query
        if self.run_number:
            return query.order_by(outputs.c.position)
        if self.filters.week:
            return query.order_by(outputs.c.timestamp.desc())
        return query.order_by(outputs.c.run.desc(), outputs.c.position.desc())

    def _match_columns(self) -> list[Condition]:
        filters = self.filters
        # Adding 0 keeps SQLite from using the index of a column.
        run, timestamp = (
            column + 0 if self.is_by_key else column for column in outputs.c["run", "timestamp"]
        )
        conditions = [run == self.run_number if self.run_number else outputs.c.is_current]
        if filters.week:
            start = truncate_to_week(timegm(filters.week.timetuple()))
            conditions += [timestamp >= start, timestamp < start + _WEEK_SECONDS]
        if filters.week and not self.run_number:
            conditions.append((outputs.c.run + 0).in_(select(runs.c.number).where(runs.c.in_trends)))
        for column, value in ((outputs.c.id, filters.id), (outputs.c.system, filters.system)):
            if value:
                conditions.append(column == value)
        if filters.slice:
            conditions.append(
                match_tag(outputs.c.tag_set, "slice", filters.slice_column, filters.slice_value)
            )
        if filters.check:
            conditions.append(match_tag(outputs.c.tag_set, "check", filters.check, "false"))
        if filters.trigger:
            conditions.append(match_tag(outputs.c.tag_set, "trigger", filters.trigger, "true"))
        uses_time_index = filters.week and not (self.is_by_key or self.run_number)
        in_project = (
            outputs.c.project == self.project if uses_time_index else match_project(outputs, self.project)
        )
        return [*conditions, in_project]

    def _match_results(self) -> list[Condition]:
        filters, passed, clean = self.filters, judgements.c.passed, outputs.c.clean
        conditions: list[Condition] = []
        if filters.outcome == "failure":
            conditions.append(~clean | self._match_judgement(~passed))
        elif filters.outcome == "success":
            conditions += [clean, ~self._match_judgement(passed.is_not(True))]
        if filters.verdict:
            conditions.append(self._match_judgement(_match_grade(passed, filters.verdict)))
        elif filters.criterion and not (filters.outcome or filters.label or filters.disagreement):
            conditions.append(self._match_judgement(true()))
        if filters.disagreement == "human":
            is_disputed = self._match_dissent(
                judgements.c.key, judgements.c.criterion, labels.c.passed != passed
            )
            conditions += [outputs.c.key.in_(self._select_labels()), self._has_judgement(is_disputed)]
        elif filters.disagreement == "checks":
            has_failed = self._match_judgement(~passed)
            is_clean_fail = clean & match_tag(outputs.c.tag_set, "check") & has_failed
            conditions.append(is_clean_fail | (~clean & self._has_judgement(passed) & ~has_failed))
        elif filters.disagreement:
            conditions.append(false())
        return conditions

    def _match_judgement(self, condition: Condition) -> Condition:
        """Match the outputs that have a judgement for which `condition` holds.

        A few such judgements lead to their outputs. Otherwise the outputs are scanned up to the list's limit,
        and unless most of them match, a set of keys saves the lookup of each one's judgement.
        """
        if self.is_by_key:
            return self._has_judgement(condition)
        names = self._get_join_columns()
        matches = (
            select(*judgements.c[names]).where(condition, *self._match_judgement_scope()).correlate(None)
        )
        match_count = self._count_rows(matches.limit(_MAX_PRELOADED_JUDGEMENTS))
        if match_count <= _MAX_RARE_JUDGEMENTS:
            return tuple_(*outputs.c[names]).in_(matches)
        if match_count == _MAX_PRELOADED_JUDGEMENTS:
            return self._has_judgement(condition)
        is_preloaded = (outputs.c[names[0]] + 0).in_(matches.with_only_columns(judgements.c[names[0]]))
        return is_preloaded & self._has_judgement(condition)

    def _has_judgement(self, condition: Condition) -> Condition:
        is_same_row = (judgements.c[name] == outputs.c[name] for name in self._get_join_columns())
        return exists().where(*is_same_row, *self._match_judgement_scope(), condition).correlate(outputs)

    def _get_join_columns(self) -> tuple[str, ...]:
        return ("position",) if self.run_number else ("key", "occurrence")

    def _match_judgement_scope(self) -> list[Condition]:
        in_run = judgements.c.run == self.run_number if self.run_number else judgements.c.is_current
        return [in_run, judgements.c.project == self.project, self._match_criterion(judgements.c.criterion)]

    def _match_answers(self) -> list[Condition]:
        """An answer's verdict is its latest judgement in any command, or else the one in its file."""
        filters = self.filters
        latest_passed = (
            select(judgements.c.passed)
            .where(judgements.c.key == items.c.key, judgements.c.project == self.project)
            .where(self._match_criterion(judgements.c.criterion))
            .order_by((judgements.c.run + 0).desc())
            .limit(1)
            .correlate(items)
        )
        passed = func.coalesce(latest_passed.scalar_subquery(), items.c.recorded_passed)
        conditions = [_match_grade(passed, filters.verdict)] if filters.verdict else []
        if filters.disagreement == "human":
            conditions.append(items.c.key.in_(self._select_labels().where(labels.c.passed != passed)))
        elif filters.disagreement:
            conditions.append(false())
        return conditions

    def _match_pairs(self) -> list[Condition]:
        filters, pair = self.filters, comparisons.c
        first, second = func.coalesce(pair.ab, pair.ba), func.coalesce(pair.ba, pair.ab)
        winner = case((_get_side(first) == _get_side(second), first), else_=TIE)
        is_scored = first.is_not(None) & pair.cause_ab.is_(None) & pair.cause_ba.is_(None)
        conditions = []
        if filters.verdict in ("unscored", "judged"):
            conditions.append(is_scored if filters.verdict == "judged" else ~is_scored)
        elif filters.verdict:
            conditions += [is_scored, _get_side(winner) == filters.verdict]
        if filters.disagreement == "human":
            is_other_side = _get_side(labels.c.winner) != _get_side(winner)
            conditions += [is_scored, self._match_dissent(pair.key, pair.criterion, is_other_side)]
        elif filters.disagreement:
            conditions.append(pair.flipped if filters.disagreement == "order" else false())
        if not conditions:
            return []
        in_result = pair.run_id == filters.calibration if filters.calibration else pair.is_current
        keys = select(pair.key).where(pair.project == self.project, self._match_criterion(pair.criterion))
        return [items.c.key.in_(keys.where(in_result, *conditions))]

    def _match_label(self, key: ColumnElement[int]) -> Condition:
        label, keys = self.filters.label, self._select_labels()
        if label in ("pass", "fail"):
            return key.in_(keys.where(_match_grade(labels.c.passed, label)))
        if label in ("a", "tie", "b"):
            return key.in_(keys.where(_get_side(labels.c.winner) == label))
        return {"": true(), "any": key.in_(keys), "none": key.not_in(keys)}[label]

    def _match_dissent(
        self, key: ColumnElement[int], criterion: ColumnElement[str], differs: Condition
    ) -> Condition:
        query = self._select_labels().where(labels.c.key == key, labels.c.criterion == criterion, differs)
        return query.correlate_except(labels).exists()

    def _select_labels(self) -> Select[*tuple[Any, ...]]:
        return select(labels.c.key).where(
            labels.c.project == self.project, labels.c.is_current, self._match_criterion(labels.c.criterion)
        )

    def _match_criterion(self, column: ColumnElement[str]) -> Condition:
        return column == self.filters.criterion if self.filters.criterion else true()

    def _count_rows(self, query: Select[*tuple[Any, ...]]) -> int:
        return self.connection.scalars(select(func.count()).select_from(query.subquery())).one()


def _match_grade(passed: ColumnElement[Any], name: str) -> Condition:
    conditions = {
        "pass": passed.is_(True),
        "fail": passed.is_(False),
        "unscored": passed.is_(None),
        "judged": passed.is_not(None),
    }
    return conditions.get(name, false())


def _get_side(winner: ColumnElement[Any]) -> ColumnElement[str]:
    return case((winner < TIE, "a"), (winner > TIE, "b"), (winner == TIE, "tie"))
