"""Queries for review: the rows that a queue can draw."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, FromClause, Select, case, exists, func, literal, or_, select

from tareweight.store.project import Store
from tareweight.store.schema import JUDGEMENT_OF_OUTPUT, items
from tareweight.store.schema import current_comparisons as comparisons
from tareweight.store.schema import current_judgements as judgements
from tareweight.store.schema import current_labels as labels
from tareweight.store.schema import current_outputs as outputs
from tareweight.store.statements import match_project
from tareweight.store.tags import match_tag

# The bits of a candidate row's `flags`.
FAILED_FLAG = 1  # it failed a check or the judge, is a refusal or empty, or is an order-inconsistent pair
UNCERTAIN_FLAG = 2  # it hedges, or is unscored
JUDGED_FLAG = 4
CandidateRows = NDArray[Any]  # of `_ROW_DTYPE`
_ROW_DTYPE = np.dtype([("key", np.int64), ("flags", np.int8)])


def find_latest_timestamp(store: Store, before: float | None = None) -> float | None:
    query = select(outputs.c.timestamp).where(outputs.c.project == store.project)
    if before is not None:
        query = query.where(outputs.c.timestamp < before)
    with store.database.transaction() as connection:
        timestamp: float | None = connection.scalar(query.order_by(outputs.c.timestamp.desc()).limit(1))
    return timestamp


def load_run_rows(store: Store, start: float, end: float | None) -> CandidateRows:
    """Return the rows of runs with `start <= timestamp < end`. A key occurs once for each of its rows."""
    is_hedged = match_tag(outputs.c.tag_set, "trigger", "hedge", "true")
    output_flags = _combine_flags(
        {FAILED_FLAG: outputs.c.clean.is_(False), UNCERTAIN_FLAG: or_(outputs.c.clean.is_(None), is_hedged)}
    )
    judge_flags = _combine_group_flags(
        {
            FAILED_FLAG: judgements.c.passed.is_(False),
            UNCERTAIN_FLAG: judgements.c.cause.is_not(None),
            JUDGED_FLAG: judgements.c.passed.is_not(None),
        }
    )
    flags = output_flags.bitwise_or(select(judge_flags).where(JUDGEMENT_OF_OUTPUT).scalar_subquery())
    query = select(outputs.c.key, flags).where(
        outputs.c.project == store.project, outputs.c.timestamp >= start
    )
    if end is not None:
        query = query.where(outputs.c.timestamp < end)
    return _fetch_rows(store, query)


def load_failure_rows(store: Store) -> CandidateRows:
    """Return every answer at least once, flagged if it failed. Sequential scans are faster than a join."""
    queries = (
        select(outputs.c.key, _combine_flags({FAILED_FLAG: ~outputs.c.clean})).where(
            match_project(outputs, store.project)
        ),
        select(judgements.c.key, literal(FAILED_FLAG)).where(
            judgements.c.project == store.project, ~judgements.c.passed
        ),
    )
    run_rows = np.concatenate([_fetch_rows(store, query) for query in queries])
    return np.concatenate([run_rows, load_standalone_rows(store, run_rows["key"])])


def load_standalone_rows(store: Store, run_keys: NDArray[np.int64]) -> CandidateRows:
    """Return the answers that are not in `run_keys`, since an audit or a calibration stored them."""
    flags = _combine_flags(
        {FAILED_FLAG: items.c.recorded_passed.is_(False), JUDGED_FLAG: items.c.recorded_passed.is_not(None)}
    )
    rows = _fetch_rows(
        store, select(items.c.key, flags).where(items.c.project == store.project, ~items.c.is_pair)
    )
    return rows[~np.isin(rows["key"], run_keys)]


def load_pair_rows(store: Store) -> CandidateRows:
    flags = _combine_group_flags(
        {FAILED_FLAG: comparisons.c.flipped, JUDGED_FLAG: comparisons.c.key.is_not(None)}
    )
    query = select(items.c.key, select(flags).where(_match_item(comparisons, items)).scalar_subquery())
    return _fetch_rows(store, query.where(items.c.project == store.project, items.c.is_pair))


def list_disputed_keys(store: Store, limit_per_kind: int) -> list[int]:
    """Return the keys of unlabelled items in dispute, newest first within each kind.

    The kinds, in order: order-inconsistent pairs, passes that failed a check, and fails that passed all.
    """

    def select_keys(table: FromClause, timestamp: ColumnElement[float], *conditions: Any) -> Select[Any]:
        return (
            select(table.c.key)
            .where(*conditions, ~exists().where(_match_item(labels, table)))
            .group_by(table.c.key)
            .order_by(func.max(timestamp).desc(), table.c.key)
            .limit(limit_per_kind)
        )

    project, passed, clean = store.project, judgements.c.passed, outputs.c.clean
    # Fails are rare, so finding their keys first avoids a lookup of each clean row's judgement.
    failed_keys = select(judgements.c.key).where(judgements.c.project == project, ~passed).correlate(None)
    has_failed_key = outputs.c.key.in_(failed_keys)
    is_unclean_pass = passed & ~clean & ~has_failed_key
    is_clean_fail = has_failed_key & ~passed & clean & match_tag(outputs.c.tag_set, "check")
    queries = (
        select_keys(
            comparisons, comparisons.c.created_at, comparisons.c.project == project, comparisons.c.flipped
        ),
        select_keys(
            outputs, outputs.c.timestamp, outputs.c.project == project, JUDGEMENT_OF_OUTPUT, is_unclean_pass
        ),
        select_keys(
            outputs, outputs.c.timestamp, match_project(outputs, project), JUDGEMENT_OF_OUTPUT, is_clean_fail
        ),
    )
    with store.database.transaction() as connection:
        return list(dict.fromkeys(key for query in queries for key in connection.scalars(query)))


def has_items_with_text(store: Store, *, pairs: bool) -> bool:
    return has_rows(store, items, items.c.is_pair == pairs, items.c.has_text)


def has_recorded_verdicts(store: Store) -> bool:
    return has_rows(store, items, items.c.has_recorded_verdict)


def has_other_judge(store: Store, judge: str) -> bool:
    """Return whether any row of a run has a judge other than `judge`."""
    has_same_judge = match_tag(outputs.c.judge_set, "judge", value=judge)
    return has_rows(store, outputs, match_tag(outputs.c.judge_set, "judge"), ~has_same_judge)


def load_judged_pair_keys(store: Store) -> set[int]:
    with store.database.transaction() as connection:
        return set(
            connection.scalars(select(comparisons.c.key).where(comparisons.c.project == store.project))
        )


def _combine_flags(conditions_by_flag: dict[int, ColumnElement[bool]]) -> Any:
    return sum(case((condition, flag), else_=0) for flag, condition in conditions_by_flag.items())


def _combine_group_flags(conditions_by_flag: dict[int, ColumnElement[bool]]) -> Any:
    """Return an aggregate that has each flag whose condition holds for any criterion."""
    flags = (func.max(case((condition, flag))) for flag, condition in conditions_by_flag.items())
    return sum(func.coalesce(flag, 0) for flag in flags)


def _match_item(left: FromClause, right: FromClause) -> ColumnElement[bool]:
    return (left.c.key == right.c.key) & (left.c.project == right.c.project)


def has_rows(store: Store, table: FromClause, *conditions: ColumnElement[bool]) -> bool:
    query = select(table.c.key).where(table.c.project == store.project, *conditions).limit(1)
    with store.database.transaction() as connection:
        return connection.scalar(query) is not None


def _fetch_rows(store: Store, query: Select[*tuple[Any, ...]]) -> CandidateRows:
    """Read from the DBAPI cursor, since creating a `Row` for each of millions of rows is slow."""
    with store.database.transaction() as connection, connection.execute(query) as result:
        cursor: Any = result.cursor
        return np.fromiter(cursor, _ROW_DTYPE)
