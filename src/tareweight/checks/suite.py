"""Computes checks, triggers and similarity for batches of answers, in process or on an executor."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Final, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tareweight.checks.base import BatchCheck, CheckFunction, CheckOutcome, CheckSpec, RowCheck, Unscored
from tareweight.checks.columns import read_column_text
from tareweight.checks.registry import parse_checks, prefix_errors
from tareweight.checks.triggers import TriggerDetector
from tareweight.config.models import Config
from tareweight.core.items import Answer
from tareweight.core.thinking import remove_thinking

_MIN_PENDING_BATCHES: Final = 16  # a cluster's executor does not report its worker count


@dataclass(frozen=True)
class BatchScores:
    """The scores of one batch. Each array has one element per answer."""

    checks: dict[str, NDArray[np.float32]]  # 1 pass, 0 fail, NaN unscored
    reasons: dict[str, dict[int, str]]  # by check name and batch index, for failed and unscored answers
    triggers: dict[str, NDArray[np.float32]]  # 1 or 0; NaN if the row has no answer
    similarity: dict[str, NDArray[np.float64]]  # 0 to 1; NaN if the row has no reference
    methods: dict[str, set[str]] = field(default_factory=dict)  # tokenizers and models, by similarity metric


class ScoredBatch(NamedTuple):
    answers: list[Answer]
    scores: BatchScores


class CheckSuite:
    """The checks, triggers and similarity metrics of a config. Raises `InputError` if they are invalid."""

    def __init__(self, config: Config) -> None:
        specs = parse_checks(config)
        self.names = tuple(specs)
        self._worker_config = _WorkerConfig(
            specs={name: spec for name, spec in specs.items() if spec.is_portable},
            refusal_patterns=config.triggers.refusal,
            hedge_patterns=config.triggers.hedge,
            similarity_metrics=list(config.similarity),
        )
        self._scorer = _BatchScorer(self._worker_config)
        self._local_checks = _build_checks(
            {name: spec for name, spec in specs.items() if not spec.is_portable}
        )
        self._max_pending_batches = max(_MIN_PENDING_BATCHES, 2 * config.workers)
        self._used_methods: dict[str, set[str]] = {}

    @property
    def methods(self) -> dict[str, str]:
        """A description of how each similarity metric was computed, for the batches scored so far."""
        return {name: "; ".join(sorted(methods)) for name, methods in self._used_methods.items()}

    def score_batches(
        self, batches: Iterable[list[Answer]], executor: Executor | None = None
    ) -> Iterator[ScoredBatch]:
        """Yield each batch with its scores, in input order."""
        scored_batches: Iterator[ScoredBatch]
        if executor is None:
            scored_batches = (ScoredBatch(batch, self._scorer.score_batch(batch)) for batch in batches)
        else:
            scored_batches = self._score_on_executor(batches, executor)
        for batch, scores in scored_batches:
            for name, methods in scores.methods.items():
                self._used_methods.setdefault(name, set()).update(methods)
            yield ScoredBatch(batch, self._add_local_checks(batch, scores))

    def _score_on_executor(
        self, batches: Iterable[list[Answer]], executor: Executor
    ) -> Iterator[ScoredBatch]:
        pickled_config = pickle.dumps(self._worker_config)
        pending: deque[tuple[list[Answer], Future[BatchScores]]] = deque()

        def wait_for_oldest() -> ScoredBatch:
            batch, future = pending.popleft()
            return ScoredBatch(batch, future.result())

        try:
            for batch in batches:
                # Given unpickled rows, Dask would traverse each of them in search of its own objects.
                future = executor.submit(_score_on_worker, pickled_config, pickle.dumps(batch))
                pending.append((batch, future))
                if len(pending) >= self._max_pending_batches:
                    yield wait_for_oldest()
            while pending:
                yield wait_for_oldest()
        finally:
            for _, future in pending:
                future.cancel()

    def _add_local_checks(self, batch: list[Answer], scores: BatchScores) -> BatchScores:
        """Run the non-portable checks, and order all checks as in the config."""
        checks, reasons = scores.checks, scores.reasons
        answers = _get_final_answers(batch) if self._local_checks else []
        for name, check in self._local_checks.items():
            checks[name], reasons[name] = _run_check(check, batch, answers)
        return replace(
            scores,
            checks={name: checks[name] for name in self.names},
            reasons={name: reasons[name] for name in self.names},
        )


class _WorkerConfig(Struct, frozen=True):
    """The settings that a worker needs. They refer to no file."""

    specs: dict[str, CheckSpec]
    refusal_patterns: list[str]
    hedge_patterns: list[str]
    similarity_metrics: list[str]


class _CompiledCheck(NamedTuple):
    function: CheckFunction | RowCheck
    text_column: str | None


class _CheckColumn(NamedTuple):
    values: NDArray[np.float32]
    reasons: dict[int, str]


class _BatchScorer:
    def __init__(self, config: _WorkerConfig) -> None:
        self._checks = _build_checks(config.specs)
        self._trigger_detector = TriggerDetector(config.refusal_patterns, config.hedge_patterns)
        self._similarity_scorer = None
        if config.similarity_metrics:
            from tareweight.checks.similarity import SimilarityScorer

            self._similarity_scorer = SimilarityScorer(config.similarity_metrics)

    def score_batch(self, batch: list[Answer]) -> BatchScores:
        checks, reasons = {}, {}
        answers = _get_final_answers(batch)
        for name, check in self._checks.items():
            checks[name], reasons[name] = _run_check(check, batch, answers)
        triggers = self._trigger_detector.detect_triggers([answer or "" for answer in answers])
        if missing_indices := [index for index, answer in enumerate(answers) if answer is None]:
            for flags in triggers.values():
                flags[missing_indices] = np.nan
        if self._similarity_scorer is None:
            return BatchScores(checks, reasons, triggers, {})
        similarity = self._similarity_scorer.score_batch(batch, answers)
        return BatchScores(checks, reasons, triggers, similarity.values, similarity.methods)


def _score_on_worker(pickled_config: bytes, pickled_batch: bytes) -> BatchScores:
    return _get_worker_scorer(pickled_config).score_batch(pickle.loads(pickled_batch))


@lru_cache(maxsize=4)
def _get_worker_scorer(pickled_config: bytes) -> _BatchScorer:
    return _BatchScorer(pickle.loads(pickled_config))


def _build_checks(specs: dict[str, CheckSpec]) -> dict[str, _CompiledCheck]:
    checks = {}
    for name, spec in specs.items():
        with prefix_errors(name):
            checks[name] = _CompiledCheck(spec.build_check(), spec.text_column)
    return checks


def _get_final_answers(batch: list[Answer]) -> list[str | None]:
    return [row.answer and remove_thinking(row.answer) for row in batch]


def _compute_outcomes(
    check: _CompiledCheck, batch: list[Answer], answers: list[str | None]
) -> list[CheckOutcome]:
    function, column = check
    if isinstance(function, RowCheck):
        return list(map(function.check_row, batch))
    texts = answers if column is None else [read_column_text(row, column) for row in batch]
    if isinstance(function, BatchCheck):
        function.prepare_batch(filter(None, texts))
    missing = Unscored(f"the row has no {column or 'answer'}")
    return [missing if text is None else function(text, row) for text, row in zip(texts, batch, strict=True)]


def _run_check(check: _CompiledCheck, batch: list[Answer], answers: list[str | None]) -> _CheckColumn:
    outcomes = _compute_outcomes(check, batch, answers)
    non_passing = {index: outcome for index, outcome in enumerate(outcomes) if outcome is not None}
    values = np.ones(len(batch), dtype=np.float32)
    values[list(non_passing)] = [
        0 if isinstance(outcome, str) else np.nan for outcome in non_passing.values()
    ]
    reasons = {
        index: outcome if isinstance(outcome, str) else outcome.reason
        for index, outcome in non_passing.items()
    }
    return _CheckColumn(values, reasons)
