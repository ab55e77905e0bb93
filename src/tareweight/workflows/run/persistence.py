"""Writing a run's rows, judgements and labels to the store."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from tareweight.config.models import Config
from tareweight.core.items import Answer
from tareweight.core.labels import Label
from tareweight.core.signature import JudgeSignature
from tareweight.core.verdicts import Grade, Value
from tareweight.store.baselines import JudgeIdentity
from tareweight.store.records import CriterionRecord, JudgementColumns, OutputBatch, RunRecord
from tareweight.workflows.key_migration import migrate_keys
from tareweight.workflows.run.sampling import compute_data_digest
from tareweight.workflows.run.scored_dataset import ScoredDataset
from tareweight.workflows.run.spool import SpooledBatch

if TYPE_CHECKING:
    from tareweight.store.project import Store

# A small batch stays in the processor's cache, and reuses the memory of the one before.
MAX_ROWS_PER_BATCH = 10_000
MAX_BYTES_PER_BATCH = 4 * 2**20


def save_run(
    store: "Store",
    scored: ScoredDataset,
    config: Config,
    judges: Mapping[str, JudgeIdentity],
    *,
    run_id: str,
    source_name: str,
    evidence_fields: Sequence[str],
    command: str = "run",
    verdict: str | None = None,
    in_trends: bool = True,
) -> None:
    table = scored.table
    migrate_keys(store, _iter_items(scored), config.input_fields, evidence_fields)
    criteria = {}
    for name, judge in judges.items():
        if judge is not None and scored.criteria[name].judgements:
            signature = judge if isinstance(judge, JudgeSignature) else None
            settings = config.judges[name]
            score_range = settings.grade_scale.score_range or settings.numeric_scale.score_range
            criteria[name] = CriterionRecord(str(judge), settings.rubric, signature, score_range)
    record = RunRecord(
        id=run_id,
        command=command,
        source=source_name,
        verdict=verdict,
        in_trends=in_trends,
        criteria=criteria,
    )
    groups = _group_batches(scored.spool.iter_batches())
    store.runs.save(record, (_build_output_batch(scored, group, criteria) for group in groups))
    is_random = config.labels == "random"
    store.labels.save(
        _attach_inclusion_probabilities(scored.labels, len(table)) if is_random else scored.labels
    )
    store.runs.save_systems(table.systems.names, compute_data_digest(table))


def _iter_items(scored: ScoredDataset) -> Iterator[Answer]:
    for row in scored.spool.iter_rows(range(len(scored.table))):
        yield row.item


def _attach_inclusion_probabilities(labels: Sequence[Label], row_count: int) -> list[Label]:
    """Random labels are a simple random sample of the rows, for each criterion."""
    counts = Counter(criterion for criterion, _ in {(label.criterion, label.key) for label in labels})
    return [replace(label, inclusion_probability=counts[label.criterion] / row_count) for label in labels]


def _group_batches(batches: Iterable[SpooledBatch]) -> Iterator[list[SpooledBatch]]:
    """Group consecutive batches until the group reaches either size limit."""
    group: list[SpooledBatch] = []
    byte_count = 0
    for batch in batches:
        group.append(batch)
        byte_count += len(batch.json_lines)
        if (
            byte_count >= MAX_BYTES_PER_BATCH
            or batch.start_index - group[0].start_index >= MAX_ROWS_PER_BATCH
        ):
            yield group
            group, byte_count = [], 0
    if group:
        yield group


def _build_output_batch(
    scored: ScoredDataset, group: Sequence[SpooledBatch], criterion_names: Iterable[str]
) -> OutputBatch:
    table = scored.table
    ids = [item_id for batch in group for item_id in batch.ids]
    rows = slice(group[0].start_index, group[0].start_index + len(ids))
    return OutputBatch(
        keys=table.content_key[rows],
        occurrences=table.occurrence_key[rows],
        questions=table.question_key[rows],
        ids=ids,
        systems=table.systems.list_values(rows),
        slices={column: grouping.list_values(rows) for column, grouping in table.slices.items()},
        bodies=[line for batch in group for line in batch.json_lines.split(b"\n")[:-1]],
        timestamps=table.timestamp[rows],
        costs=table.cost[rows],
        latencies=table.latency[rows],
        clean=table.clean[rows],
        checks={name: column[rows] for name, column in table.checks.items()},
        triggers={name: column[rows] for name, column in table.triggers.items()},
        similarity={name: column[rows] for name, column in table.similarity.items()},
        check_reasons=_collect_check_reasons(group),
        judgements={name: _build_judgement_columns(scored, name, rows) for name in criterion_names},
    )


def _collect_check_reasons(group: Sequence[SpooledBatch]) -> dict[int, dict[str, str]]:
    """Return the checks' reasons by index within `group`, then by check name."""
    reasons_by_row: dict[int, dict[str, str]] = defaultdict(dict)
    for batch in group:
        batch_offset = batch.start_index - group[0].start_index
        for name, reasons in batch.check_reasons.items():
            for index, reason in reasons.items():
                reasons_by_row[batch_offset + index][name] = reason
    return dict(reasons_by_row)


def _build_judgement_columns(scored: ScoredDataset, criterion_name: str, rows: slice) -> JudgementColumns:
    scores, criterion = scored.table.criteria[criterion_name], scored.criteria[criterion_name]
    offsets = np.flatnonzero(~np.isnan(scores.inclusion_probability[rows])).tolist()
    judgements = [(offset, criterion.judgements[rows.start + offset]) for offset in offsets]
    grades = [(offset, judgement.grade) for offset, judgement in judgements]
    return JudgementColumns(
        inclusion_probabilities=scores.inclusion_probability[rows],
        passed=scores.passed[rows],
        scores=scores.score[rows],
        labels={offset: grade.label for offset, grade in grades if grade and grade.label is not None},
        reasons={offset: judgement.reason for offset, judgement in judgements if judgement.reason},
        errors={offset: judgement.error.name for offset, judgement in judgements if judgement.error},
        causes={offset: criterion.causes[rows.start + offset] for offset, grade in grades if grade is None},
        probabilities={
            offset: {_format_value(value): weight for value, weight in judgement.probabilities.items()}
            for offset, judgement in judgements
            if judgement.probabilities
        },
    )


def _format_value(value: Value) -> str:
    return str(value.to_cell()) if isinstance(value, Grade) else value
