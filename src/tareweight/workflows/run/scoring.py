"""The single pass over a run's data, which applies checks, triggers and similarity to every row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tareweight.checks.suite import BatchScores, CheckSuite
from tareweight.checks.triggers import TriggerDetector
from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.core.hashing import compute_hash64, compute_hashes64
from tareweight.core.items import Answer, compute_question_keys
from tareweight.metrics.score_table import Columns, CriterionScores, ScoreTable, Stratum
from tareweight.providers.prices import compute_token_cost
from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import BoolArray, count_prior_occurrences
from tareweight.workflows.run.groupings import GroupingBuilder, SliceCollector
from tareweight.workflows.run.label_collector import LabelCollector
from tareweight.workflows.run.scored_dataset import CriterionJudgements, ScoredDataset
from tareweight.workflows.run.spool import Spool

_MAX_CAUSE_LENGTH = 80


def score_batches(
    batches: Iterable[list[Answer]],
    config: Config,
    suite: CheckSuite,
    spool: Spool,
    executor: Executor | None,
    *,
    has_ids: bool,
) -> ScoredDataset:
    """Run `suite` on every row, and write the rows to `spool`. No row is sampled or judged yet."""
    label_collector = LabelCollector(config.judges)
    builder = _TableBuilder(config, has_ids)
    check_causes: dict[int, str] = {}
    for batch, scores in suite.score_batches(label_collector.merge_rater_rows(batches), executor):
        start_index = spool.row_count
        spool.append_batch(batch, scores.reasons)
        builder.append_batch(batch, scores)
        for name, column in scores.checks.items():
            for offset in np.flatnonzero(np.isnan(column)).tolist():
                check_causes.setdefault(
                    start_index + offset, _format_cause(name, scores.reasons[name][offset])
                )
    criteria = {
        name: _build_criterion_scores(judge, label_collector.build_label_column(name))
        for name, judge in config.judges.items()
    }
    return ScoredDataset(
        table=builder.build_table(criteria),
        spool=spool,
        labels=label_collector.labels,
        criteria={
            name: CriterionJudgements(
                recorded=label_collector.recorded_judgements[name],
                ensemble_name=judge.name if judge.members else None,
            )
            for name, judge in config.judges.items()
        },
        similarity_methods=suite.methods,
        check_causes=check_causes,
        models=builder.models,
        candidate_slices=builder.slices.build_candidates(),
    )


def _format_cause(check_name: str, reason: str) -> str:
    """Drop the row-specific detail after the colon, so that errors of one kind are counted together."""
    return f"{check_name}: {reason.partition(':')[0][:_MAX_CAUSE_LENGTH]}"


def _build_criterion_scores(judge: Judge, label: FloatArray) -> CriterionScores:
    return CriterionScores(
        has_judge=judge.is_live,
        inclusion_probability=np.full(len(label), np.nan),
        passed=np.full(len(label), np.nan),
        score=np.full(len(label), np.nan),
        # Recorded verdicts can be scores even where the configured judge gives only pass or fail.
        score_range=judge.grade_scale.score_range or judge.numeric_scale.score_range,
        label=label,
    )


class _ColumnBuffer:
    """Accumulates named columns one batch at a time."""

    def __init__(self) -> None:
        self._chunks: dict[str, list[NDArray[Any]]] = defaultdict(list)

    def append_columns(self, columns: Columns) -> None:
        for name, column in columns.items():
            self._chunks[name].append(column)

    def pop_columns(self) -> Columns:
        """Concatenate each column and release its chunks, so that only one is in memory twice."""
        return {name: np.concatenate(self._chunks.pop(name)) for name in list(self._chunks)}


class _TableBuilder:
    def __init__(self, config: Config, has_ids: bool) -> None:
        self.models: set[str] = set()
        self.slices = SliceCollector(config.by)
        self._config = config
        self._has_ids = has_ids
        self._systems = GroupingBuilder()
        self._fields = _ColumnBuffer()
        self._checks = _ColumnBuffer()
        self._triggers = _ColumnBuffer()
        self._similarity = _ColumnBuffer()

    def append_batch(self, items: Sequence[Answer], scores: BatchScores) -> None:
        self.models.update([item.model for item in items])
        self.slices.append_batch(items)
        self._systems.append_names([item.system for item in items])
        self._fields.append_columns(self._extract_fields(items))
        self._fields.append_columns({"is_refused": self._find_unexpected_refusals(items, scores)})
        self._checks.append_columns(scores.checks)
        self._triggers.append_columns(scores.triggers)
        self._similarity.append_columns(scores.similarity)

    def build_table(self, criteria: dict[str, CriterionScores]) -> ScoreTable:
        fields: dict[str, Any] = self._fields.pop_columns()
        systems, triggers = self._systems.build_grouping(), self._triggers.pop_columns()
        has_pass_label = np.any([scores.label == 1 for scores in criteria.values()], axis=0)
        is_refused = fields.pop("is_refused") & ~has_pass_label
        return ScoreTable(
            **fields,
            repeat_index=count_prior_occurrences(fields["question_key"], systems.codes),
            systems=systems,
            slices=self.slices.build_slices(),
            has_random_labels=self._config.labels == "random",
            checks=self._checks.pop_columns(),
            triggers=triggers,
            similarity=self._similarity.pop_columns(),
            is_non_answer=is_refused | (triggers["empty"] == 1),
            stratum=np.full(len(is_refused), Stratum.DEFAULT, dtype=np.int64),
            criteria=criteria,
        )

    @cached_property
    def _trigger_detector(self) -> TriggerDetector:
        return TriggerDetector(self._config.triggers.refusal, ())

    def _find_unexpected_refusals(self, items: Sequence[Answer], scores: BatchScores) -> BoolArray:
        """A refusal is expected if a reference is a refusal too."""
        is_unexpected: BoolArray = (scores.triggers["refusal"] == 1) & (self._config.refusals == "fail")
        references = [
            (index, reference)
            for index in np.flatnonzero(is_unexpected).tolist()
            for reference in items[index].references
        ]
        if references:
            indices, texts = zip(*references, strict=True)
            is_refusal = self._trigger_detector.detect_triggers(texts)["refusal"] == 1
            is_unexpected[np.array(indices)[is_refusal]] = False
        return is_unexpected

    def _extract_fields(self, items: Sequence[Answer]) -> Columns:
        timestamps = _to_float_array([item.timestamp for item in items])
        if self._has_ids:
            hashes = compute_hashes64((item.id, item.system, item.timestamp) for item in items)
        elif len(self._systems.codes_by_name) == 1 and np.isnan(timestamps).all():
            hashes = (compute_hash64(None, items[0].system, None),) * len(items)
        else:
            hashes = compute_hashes64((None, item.system, item.timestamp) for item in items)
        costs = [_compute_cost(item) if item.cost is None and item.model else item.cost for item in items]
        return {
            "content_key": np.array([item.key for item in items], dtype=np.int64),
            "question_key": np.array(compute_question_keys(items), dtype=np.int64),
            "identity_hash": np.array(hashes, dtype=np.int64),
            "timestamp": timestamps,
            "cost": _to_float_array(costs),
            "latency": _to_float_array([item.latency for item in items]),
            "confidence": _to_float_array([item.confidence for item in items]),
        }


def _to_float_array(values: list[float | None]) -> FloatArray:
    # NumPy converts None slowly, and an absent column is common.
    if values.count(None) == len(values):
        return np.full(len(values), np.nan)
    return np.array(values, dtype=float)


def _compute_cost(item: Answer) -> float | None:
    if item.input_tokens is None or item.output_tokens is None:
        return None
    return compute_token_cost(item.model, item.input_tokens, item.output_tokens)
