"""The store's tables. A change here needs a revision in `migrations/versions`.

Outputs, judgements, comparisons and labels are appended. A superseded row stays, with `is_current` false.
Times are seconds since 1970. `criterion` is empty for a config without `criteria`.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    FromClause,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    select,
)

metadata = MetaData()

# The latest version of each item. `key` leads every index, because integers compare fastest.
items = Table(
    "items",
    metadata,
    Column("key", BigInteger, primary_key=True),  # a hash of the content
    Column("project", Text, primary_key=True),
    Column("is_pair", Boolean, nullable=False),
    Column("has_text", Boolean, nullable=False),
    Column("has_recorded_verdict", Boolean, nullable=False),  # a verdict, a cause or votes
    Column("recorded_passed", Boolean),
    Column("version", BigInteger, nullable=False),  # `key` XOR a checksum of `body`
    Column("body", Text, nullable=False),  # JSON
)

# Bodies that have the content of an item but differ from its latest version in another column.
item_versions = Table(
    "item_versions",
    metadata,
    Column("version", BigInteger, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=True),
    Column("id", Text, nullable=False, unique=True),
    Column("project", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("source", Text, nullable=False),
    Column("verdict", Text),
    Column("in_trends", Boolean, nullable=False),
    Column("criteria", Text, nullable=False),  # JSON: a `CriterionRecord` by name
    Column("row_count", Integer, nullable=False),
)

# A row of a run. It holds no long text, so that a scan of a million rows is fast.
outputs = Table(
    "outputs",
    metadata,
    Column("run", Integer, primary_key=True),  # runs.number
    Column("position", Integer, primary_key=True),
    Column("is_current", Boolean, nullable=False),  # true for one row of each (key, project, occurrence)
    Column("key", BigInteger, nullable=False),
    Column("project", Text, nullable=False),
    Column("occurrence", BigInteger, nullable=False),  # distinguishes rows that have the same key
    Column("version", BigInteger, nullable=False),  # in `items`, or else in `item_versions`
    Column("timestamp", Double, nullable=False),  # the row's own, or else the time of its first run
    Column("has_timestamp", Boolean, nullable=False),
    Column("question", BigInteger, nullable=False),  # a hash of the question: the cluster of intervals
    Column("id", Text, nullable=False),
    Column("system", Text, nullable=False),
    Column("cost", Double),
    Column("latency", Double),
    Column("clean", Boolean),  # passed every check, and is neither a refusal nor empty; null if unscored
    Column("tag_set", BigInteger, nullable=False),  # its checks, triggers and slices
    Column("judge_set", BigInteger),  # the judge of each criterion, whether or not the row was sampled
    Column("check_reasons", Text),  # JSON: why each check failed or was unscored
    Column("similarity", Text),  # JSON: a score by name
    Index("outputs_by_item", "key", "occurrence"),
    Index("outputs_by_time", "project", "timestamp"),
    sqlite_with_rowid=False,
)

# Dictionary encoding: rows share few combinations of tags, so each combination is stored once.
tags = Table(
    "tags",
    metadata,
    Column("tag_set", BigInteger, primary_key=True),  # a hash of the combination
    Column("position", Integer, primary_key=True),
    Column("kind", Text, nullable=False),  # check, trigger, slice or judge
    Column("name", Text, nullable=False),
    Column("value", Text),
)

judgements = Table(
    "judgements",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("criterion", Text, primary_key=True),
    Column("is_current", Boolean, nullable=False),
    Column("key", BigInteger, nullable=False),
    Column("project", Text, nullable=False),
    Column("occurrence", BigInteger, nullable=False),
    Column("inclusion_probability", Double, nullable=False),  # in the judge's sample
    Column("passed", Boolean),
    Column("score", Double),
    Column("label", Text),  # on a scale of ordered labels
    Column("judge", Text, nullable=False),  # the signature as text, or the name of a recorded judge
    Column("error", Text),  # the error code of an unscored judgement
    Column("cause", Text),  # the same error as results name it
    Column("reason", Text),
    Column("probabilities", Text),  # JSON: a probability by verdict
    Index("judgements_by_item", "key", "occurrence"),
    sqlite_with_rowid=False,
)

# A judge's votes on a pair: b's share of the win in each order.
comparisons = Table(
    "comparisons",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("criterion", Text, primary_key=True),
    Column("run_id", Text, primary_key=True),  # results.id, where the command stored a result
    Column("is_current", Boolean, nullable=False),
    Column("judge", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("ab", Double),
    Column("ba", Double),
    Column("flipped", Boolean, nullable=False),
    Column("reason_ab", Text),
    Column("reason_ba", Text),
    Column("cause_ab", Text),
    Column("cause_ba", Text),
)

# A human rater's label. A revision with neither `passed` nor `winner` is a withdrawal.
labels = Table(
    "labels",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("criterion", Text, primary_key=True),
    Column("rater", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("is_current", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("passed", Boolean),
    Column("score", Double),
    Column("label", Text),
    Column("winner", Double),
    Column("note", Text, nullable=False),
    Column("inclusion_probability", Double),  # in the review queue, where it is known
    Column("rubric", Text),
    Column("was_verdict_visible", Boolean, nullable=False),
)

# Each system that has been run, with a digest of the data that it first appeared in.
systems = Table(
    "systems",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("first_data", Text, nullable=False),
)

# Each `Keying` that item keys have had, as JSON: a list of `input_fields` if it has no `evidence_fields`.
keyings = Table(
    "keyings",
    metadata,
    Column("project", Text, primary_key=True),
    Column("rubric_columns", Text, primary_key=True),
)

results = Table(
    "results",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=True),
    Column("id", Text, nullable=False, unique=True),
    Column("project", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("body", Text, nullable=False),  # JSON
    Column("snapshot", LargeBinary),  # what a later command compares itself with
    Column("verdict", Text),
    Column("judge", Text),
    Column("criterion", Text, nullable=False, server_default=""),
    Index("results_by_command", "project", "command"),
)

# The response cache. JSON escapes the NUL character, which PostgreSQL rejects in text.
replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    Column("version", Text, primary_key=True),  # JSON
    Column("body", Text, nullable=False),  # JSON
)

judge_notes = Table(
    "judge_notes",
    metadata,
    Column("judge", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),  # JSON
)

# A review queue's latest sample.
queues = Table(
    "queues",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("period", Text, nullable=False),  # its day, the Monday of its week, or empty
    Column("threshold", Double, nullable=False),  # the lowest priority that it excluded
)

queue_entries = Table(
    "queue_entries",
    metadata,
    Column("project", Text, primary_key=True),
    Column("queue", Text, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Column("period", Text, nullable=False),
    Column("priority", Double, nullable=False),  # in the latest sample; 0 if an earlier one included it
    Column("weight", Double, nullable=False),  # its sampling weight in the latest sample
    Column("prior_probability", Double, nullable=False),  # of inclusion before the latest sample
    Column("state", Text, nullable=False),  # open, graded, skipped, or adopted from another queue
    Column("is_exported", Boolean, nullable=False),  # to a spreadsheet
    Column("rater", Text, nullable=False),  # who has it on screen, or completed it
    Column("client_id", Text, nullable=False),  # the rater's browser
    Column("updated_at", Double, nullable=False),
    Column("draft_note", Text, nullable=False, server_default=""),
    Index("queue_entries_by_period", "project", "queue", "period"),
)


def _select_current(table: Table) -> FromClause:
    return select(table).where(table.c.is_current).subquery(f"current_{table.name}")


current_outputs = _select_current(outputs)
current_judgements = _select_current(judgements)
current_comparisons = _select_current(comparisons)
current_labels = _select_current(labels)

JUDGEMENT_OF_OUTPUT = (
    (current_judgements.c.key == current_outputs.c.key)
    & (current_judgements.c.occurrence == current_outputs.c.occurrence)
    & (current_judgements.c.project == current_outputs.c.project)
)
