"""Stored answers as batches of an export's columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from msgspec import json

from tareweight.core.items import Answer
from tareweight.store.export import (
    ExportedBatch,
    ExportedJudgements,
    iter_answers_without_run,
    iter_judgements_without_run,
    iter_output_batches,
)
from tareweight.store.project import Store
from tareweight.store.records import RunRecord
from tareweight.workflows.export.columns import Cells, Columns, add_criterion_suffix, has_values, to_columns
from tareweight.workflows.export.items import build_batch, build_recorded_cells, iter_sorted_batches
from tareweight.workflows.export.labels import LabelColumns

_decode_answer = json.Decoder(Answer).decode
_PASS_FAIL_CELLS: dict[int | None, str | None] = {1: "pass", 0: "fail", None: None}


def iter_answer_batches(
    store: Store, run: RunRecord | None, label_columns: LabelColumns
) -> Iterator[Columns]:
    """Yield the rows of one run, or else the current rows and then the answers that are in no run."""
    records = [run] if run else store.runs.load_all()
    criteria = list(dict.fromkeys(name for record in records for name in record.criteria))
    for batch in iter_output_batches(store, run.id if run else None, criteria):
        items = list(map(_decode_answer, batch.outputs.body))
        columns = _build_output_columns(batch, items)
        # A single run does not show the judge that its rows inherited from an earlier one.
        has_judge = [bool(criteria)] * len(items) if run else list(map(bool, batch.outputs.judge_set))
        for criterion, judgements in batch.judgements.items():
            columns |= add_criterion_suffix(_build_judgement_columns(judgements), criterion)
        _add_recorded_verdicts(columns, items, has_judge)
        columns |= label_columns.build_columns(batch.outputs.key, batch.outputs.id, batch.outputs.system)
        yield build_batch(items, columns)
    if run is None:
        yield from _iter_batches_without_run(store, label_columns)


def _iter_batches_without_run(store: Store, label_columns: LabelColumns) -> Iterator[Columns]:
    judged_cells: dict[int, Cells] = defaultdict(dict)
    for row in iter_judgements_without_run(store):
        judgement = ExportedJudgements._make([getattr(row, name)] for name in ExportedJudgements._fields)
        cells = {name: column[0] for name, column in _build_judgement_columns(judgement).items()}
        judged_cells[row.key] |= add_criterion_suffix(cells | {"judge_chance": None}, row.criterion)
    for items in iter_sorted_batches(iter_answers_without_run(store), Answer):
        keys = [item.key for item in items]
        columns = to_columns([build_recorded_cells(item) | judged_cells.get(item.key, {}) for item in items])
        ids, systems = [item.id for item in items], [item.system for item in items]
        yield build_batch(items, columns | label_columns.build_columns(keys, ids, systems))


def _build_output_columns(batch: ExportedBatch, items: Sequence[Answer]) -> Columns:
    outputs = batch.outputs
    outcomes = {
        tag_set: {f"{tag.kind}_{tag.name}": tag.outcome for tag in tags if tag.kind in ("check", "trigger")}
        for tag_set, tags in batch.tags.items()
    }
    columns: Columns = {name: getattr(outputs, name) for name in ("id", "system", "cost", "latency", "clean")}
    columns["timestamp"] = [
        None if item.timestamp is None else timestamp
        for item, timestamp in zip(items, outputs.timestamp, strict=True)
    ]
    columns["run"] = list(map(batch.run_ids.get, outputs.run))
    columns["check_reasons"] = [
        reasons and "\n".join(map(": ".join, json.decode(reasons).items()))
        for reasons in outputs.check_reasons
    ]
    columns |= to_columns(list(map(outcomes.get, outputs.tag_set, repeat({}))))
    scores = to_columns([json.decode(text) if text else {} for text in outputs.similarity])
    return columns | {f"similarity_{name}": cells for name, cells in scores.items()}


def _build_judgement_columns(judgements: ExportedJudgements) -> Columns:
    verdicts: list[Any] = list(map(_PASS_FAIL_CELLS.get, judgements.passed))
    for exact_cells in filter(has_values, (judgements.score, judgements.label)):
        verdicts = [
            verdict if cell is None else cell for verdict, cell in zip(verdicts, exact_cells, strict=True)
        ]
    return {
        "verdict": verdicts,
        "reason": judgements.reason,
        "cause": judgements.cause,
        "probabilities": [text and json.decode(text) for text in judgements.probabilities],
        "judge": judgements.judge,
        "judge_chance": judgements.inclusion_probability,
    }


def _add_recorded_verdicts(columns: Columns, items: Sequence[Answer], has_judge: Sequence[bool]) -> None:
    """A row that no run judged shows the verdict from its file."""
    rows = [
        build_recorded_cells(item)
        if not is_judged and (item.verdict or item.reason or item.cause or item.criteria)
        else {}
        for item, is_judged in zip(items, has_judge, strict=True)
    ]
    for name, cells in to_columns(rows).items():
        judged_cells = columns.get(name, cells)
        columns[name] = [
            judged if cell is None else cell for cell, judged in zip(cells, judged_cells, strict=True)
        ]
