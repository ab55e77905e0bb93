"""Format 2: runs, appended outputs, judgements, comparisons and labels, and criteria.

Format 1 kept only the last run of each row, so every migrated row is current. The tables are defined here,
and not imported, so that this revision still works after later ones.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any
from zlib import crc32

import sqlalchemy as sa
from alembic import op
from msgspec import json

from tareweight.store.statements import insert_rows, replace_nul_characters
from tareweight.store.tags import OUTCOME_VALUES, Tag, TagKind, save_judge_set, save_tag_sets

revision = "2"
down_revision = "1"

_ROWS_PER_FETCH = 10_000
_REBUILT_TABLES = ("items", "outputs", "comparisons", "labels")
_RENAMED_COLUMNS = {
    "results": {"at": "created_at"},
    "queues": {"bar": "threshold"},
    "queue_entries": {
        "lot": "priority",
        "reached": "prior_probability",
        "sent": "is_exported",
        "seat": "client_id",
        "at": "updated_at",
    },
}


def upgrade() -> None:
    for table_name, new_names in _RENAMED_COLUMNS.items():
        for old_name, new_name in new_names.items():
            op.alter_column(table_name, old_name, new_column_name=new_name)
    op.add_column("queue_entries", sa.Column("draft_note", sa.Text, nullable=False, server_default=""))
    op.drop_index("outputs_by_time")
    for table_name in _REBUILT_TABLES:
        op.rename_table(table_name, f"old_{table_name}")
    _migrate_results()
    _migrate_items()
    _register_keyings()
    _migrate_outputs(_migrate_runs())
    _migrate_comparisons()
    _migrate_labels()
    for table_name in _REBUILT_TABLES:
        op.drop_table(f"old_{table_name}")


def _define_keys(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, column_type, primary_key=True) for name, column_type in types.items()]


def _define_required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, column_type, nullable=False) for name, column_type in types.items()]


def _define_nullable(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, column_type) for name, column_type in types.items()]


def _reflect_table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _fetch_batches(query: Any) -> Iterator[Sequence[Any]]:
    return op.get_bind().execute(query.execution_options(yield_per=_ROWS_PER_FETCH)).partitions()


def _migrate_results() -> None:
    for column in _define_nullable(verdict=sa.Text, judge=sa.Text):
        op.add_column("results", column)
    op.add_column("results", sa.Column("criterion", sa.Text, nullable=False, server_default=""))
    results = _reflect_table("results")
    for number, body in op.get_bind().execute(sa.select(results.c.number, results.c.body)).all():
        result = json.decode(body)
        judge = result.get("judge") and replace_nul_characters(result["judge"])
        op.execute(
            results.update()
            .where(results.c.number == number)
            .values(verdict=result.get("verdict"), judge=judge)
        )


def _migrate_items() -> None:
    items = op.create_table(
        "items",
        *_define_keys(key=sa.BigInteger, project=sa.Text),
        *_define_required(is_pair=sa.Boolean, has_text=sa.Boolean, has_recorded_verdict=sa.Boolean),
        *_define_nullable(recorded_passed=sa.Boolean),
        *_define_required(version=sa.BigInteger, body=sa.Text),
    )
    op.create_table(
        "item_versions",
        *_define_keys(version=sa.BigInteger, project=sa.Text),
        *_define_required(body=sa.Text),
    )
    for batch in _fetch_batches(sa.select(_reflect_table("old_items"))):
        rows = []
        for key, project, is_pair, body in batch:
            item = json.decode(body)
            has_text = "answer" in item or ("answer_a" in item and "answer_b" in item)
            has_verdict = any(name in item for name in ("verdict", "cause", "votes"))
            passed = item.get("verdict", {}).get("passed")
            version = key ^ crc32(body.encode())
            rows.append((key, project, is_pair, has_text, has_verdict, passed, version, body))
        insert_rows(op.get_bind(), items, rows)


def _register_keyings() -> None:
    """Only `run` recorded what its keys covered, so each project may also have keys that cover no column."""
    projects = op.get_bind().scalars(sa.select(_reflect_table("items").c.project).distinct())
    insert_rows(op.get_bind(), _reflect_table("keyings"), [(project, "[]") for project in projects])


def _migrate_runs() -> dict[str, int]:
    """Create a run for each run id in the outputs or the results, and return their numbers by id."""
    runs = op.create_table(
        "runs",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *_define_required(project=sa.Text, command=sa.Text, created_at=sa.Double, source=sa.Text),
        *_define_nullable(verdict=sa.Text),
        *_define_required(in_trends=sa.Boolean, criteria=sa.Text, row_count=sa.Integer),
    )
    connection = op.get_bind()
    old, results = _reflect_table("old_outputs"), _reflect_table("results")
    defaults = {"source": "", "verdict": None, "in_trends": True, "criteria": "{}", "row_count": 0}
    records: dict[str, dict[str, Any]] = {}
    run_query = sa.select(old.c.run, old.c.project, sa.func.count(), sa.func.max(old.c.judge))
    for run_id, project, row_count, judge in connection.execute(run_query.group_by(old.c.run, old.c.project)):
        started_at = datetime.strptime(run_id.rpartition("-")[0], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
        records[run_id] = defaults | {
            "id": run_id,
            "project": project,
            "command": "review",  # the only command that stored outputs without a result
            "created_at": started_at.timestamp(),
            "criteria": json.encode({"": {"judge": judge}} if judge else {}).decode(),
            "row_count": row_count,
        }
    result_query = sa.select(*results.c["id", "project", "command", "created_at", "verdict"])
    for result in connection.execute(result_query.where(results.c.command == "run")):
        records[result.id] = records.get(result.id, defaults) | result._asdict()
    op.bulk_insert(runs, sorted(records.values(), key=lambda record: record["created_at"]))
    return {run_id: number for run_id, number in connection.execute(sa.select(runs.c.id, runs.c.number))}  # noqa: C416


def _migrate_outputs(run_numbers: dict[str, int]) -> None:
    op.create_table(
        "tags",
        *_define_keys(tag_set=sa.BigInteger, position=sa.Integer),
        *_define_required(kind=sa.Text, name=sa.Text),
        *_define_nullable(value=sa.Text),
    )
    identity = {
        "is_current": sa.Boolean,
        "key": sa.BigInteger,
        "project": sa.Text,
        "occurrence": sa.BigInteger,
    }
    outputs = op.create_table(
        "outputs",
        *_define_keys(run=sa.Integer, position=sa.Integer),
        *_define_required(**identity, version=sa.BigInteger, timestamp=sa.Double, has_timestamp=sa.Boolean),
        *_define_required(question=sa.BigInteger, id=sa.Text, system=sa.Text),
        *_define_nullable(cost=sa.Double, latency=sa.Double, clean=sa.Boolean),
        *_define_required(tag_set=sa.BigInteger),
        *_define_nullable(judge_set=sa.BigInteger, check_reasons=sa.Text, similarity=sa.Text),
        sqlite_with_rowid=False,
    )
    judgements = op.create_table(
        "judgements",
        *_define_keys(run=sa.Integer, position=sa.Integer, criterion=sa.Text),
        *_define_required(**identity, inclusion_probability=sa.Double),
        *_define_nullable(passed=sa.Boolean, score=sa.Double, label=sa.Text),
        *_define_required(judge=sa.Text),
        *_define_nullable(error=sa.Text, cause=sa.Text, reason=sa.Text, probabilities=sa.Text),
        sqlite_with_rowid=False,
    )
    _copy_outputs(outputs, judgements, run_numbers)
    op.create_index("outputs_by_item", "outputs", ["key", "occurrence"])
    op.create_index("outputs_by_time", "outputs", ["project", "timestamp"])
    op.create_index("judgements_by_item", "judgements", ["key", "occurrence"])


def _copy_outputs(outputs: sa.Table, judgements: sa.Table, run_numbers: dict[str, int]) -> None:
    connection = op.get_bind()

    @cache
    def save_outcomes(outcomes_json: str) -> int:
        kinds: dict[str, TagKind] = {"checks": "check", "triggers": "trigger"}
        tags = [
            Tag(kinds[group], name, OUTCOME_VALUES[outcome])
            for group, outcomes in json.decode(outcomes_json).items()
            for name, outcome in outcomes.items()
        ]
        return save_tag_sets(connection, [tags])[0]

    @cache
    def save_judge(judge: str | None) -> int | None:
        return save_judge_set(connection, {"": judge} if judge else {})

    old, items = _reflect_table("old_outputs"), _reflect_table("items")
    is_item = (items.c.key == old.c.key) & (items.c.project == old.c.project)
    # An output lacks its item only if a run was interrupted just after it had changed the keys.
    query = sa.select(old, items.c.version, items.c.body).outerjoin_from(old, items, is_item)
    row_counts: Counter[str] = Counter()
    for batch in _fetch_batches(query):
        output_rows, judgement_rows = [], []
        for row in batch:
            location = run_numbers[row.run], row_counts[row.run]
            row_counts[row.run] += 1
            identity = True, row.key, row.project, row.occurrence
            time_columns = row.at, "timestamp" in json.decode(row.body or "{}")
            question = row.key if row.question is None else row.question
            values = question, row.id, row.system, row.cost, row.latency, row.clean
            details = save_outcomes(row.outcomes), save_judge(row.judge), row.reasons, row.similarity
            output_rows.append((*location, *identity, row.version or 0, *time_columns, *values, *details))
            if row.chance is not None and row.judge:
                verdict = (
                    row.chance,
                    row.passed,
                    row.score,
                    None,
                    row.judge,
                    None,
                    row.cause,
                    row.reason,
                    None,
                )
                judgement_rows.append((*location, "", *identity, *verdict))
        insert_rows(connection, outputs, output_rows)
        insert_rows(connection, judgements, judgement_rows)


def _migrate_comparisons() -> None:
    comparisons = op.create_table(
        "comparisons",
        *_define_keys(key=sa.BigInteger, project=sa.Text, criterion=sa.Text, run_id=sa.Text),
        *_define_required(is_current=sa.Boolean, judge=sa.Text, created_at=sa.Double),
        *_define_nullable(ab=sa.Double, ba=sa.Double),
        *_define_required(flipped=sa.Boolean),
        *_define_nullable(reason_ab=sa.Text, reason_ba=sa.Text, cause_ab=sa.Text, cause_ba=sa.Text),
    )
    _copy_table(comparisons, {"at": "created_at"}, criterion="", run_id="", is_current=True)


def _migrate_labels() -> None:
    labels = op.create_table(
        "labels",
        *_define_keys(key=sa.BigInteger, project=sa.Text, criterion=sa.Text, rater=sa.Text, source=sa.Text),
        *_define_keys(revision=sa.Integer),
        *_define_required(is_current=sa.Boolean, created_at=sa.Double),
        *_define_nullable(passed=sa.Boolean, score=sa.Double, label=sa.Text, winner=sa.Double),
        *_define_required(note=sa.Text),
        *_define_nullable(inclusion_probability=sa.Double, rubric=sa.Text),
        *_define_required(was_verdict_visible=sa.Boolean),
    )
    new_names = {"at": "created_at", "chance": "inclusion_probability"}
    _copy_table(labels, new_names, criterion="", revision=0, is_current=True, was_verdict_visible=False)


def _copy_table(table: sa.Table, new_names: dict[str, str], **constants: Any) -> None:
    old = _reflect_table(f"old_{table.name}")
    names = [*(new_names.get(column.name, column.name) for column in old.columns), *constants]
    op.execute(table.insert().from_select(names, sa.select(old, *map(sa.literal, constants.values()))))
