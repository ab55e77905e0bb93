"""The candidates' verdicts on the labelled items, gathered as they are needed."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Any

import numpy as np

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.hashing import compute_hash64
from tareweight.core.items import Pair, RecordedVerdict, compute_question_key
from tareweight.core.judgements import Judgement
from tareweight.core.protocols import Evaluator
from tareweight.core.requests import JudgeRequest
from tareweight.core.scales import NumericScale
from tareweight.core.verdicts import Grade, round_preference
from tareweight.judges.pairwise import to_votes
from tareweight.metrics.agreement import to_order_votes
from tareweight.metrics.labels import LabeledItem
from tareweight.metrics.tuning.verdict_table import VerdictTable
from tareweight.stats.intervals import FloatArray
from tareweight.stats.voting import pool_votes
from tareweight.workflows.calibrate.judging import build_requests
from tareweight.workflows.tune.candidates import Candidate


@dataclass
class CandidateVerdicts:
    """One candidate's verdicts on the first `len(records)` items."""

    candidate: Candidate
    criterion: Criterion
    evaluator: Evaluator | None  # None for recorded verdicts
    records: list[Any] = field(default_factory=list)
    order_votes: FloatArray = field(default_factory=lambda: np.empty((0, 2)))  # an answer uses one column
    scores: FloatArray = field(default_factory=lambda: np.empty(0))
    call_costs: list[float | None] = field(default_factory=list)
    cause_counts: Counter[str] = field(default_factory=Counter)

    @property
    def votes(self) -> FloatArray:
        return pool_votes(self.order_votes, np.ones(2))

    @property
    def unscored_fraction(self) -> float:
        return float(np.isnan(self.votes).mean()) if self.records else 0.0

    @property
    def cost_per_item(self) -> float:
        """USD, or NaN where the price is unknown."""
        costs = [cost for cost in self.call_costs if cost is not None]
        price = self.candidate.judge.price
        flat_price = price.call if price and "call" in price.model_fields_set else nan
        return (float(np.mean(costs)) if costs else flat_price) * (
            2 if self.criterion.mode == "pairwise" else 1
        )

    def append_records(self, records: Sequence[Any]) -> None:
        """A record is a `RecordedVerdict`, or an item with the verdict of its file's only judge."""
        self.records += records
        order_votes, scores = np.full((len(records), 2), nan), np.full(len(records), nan)
        if self.criterion.mode == "pairwise":
            order_votes = to_order_votes([record.votes for record in records])
        else:
            grades = [record.verdict for record in records]
            order_votes[:, 0] = [nan if grade is None else grade.passed for grade in grades]
            scores[:] = [nan if grade is None or grade.score is None else grade.score for grade in grades]
            # A file's verdicts were read at the config's pass mark, which a candidate may override.
            if isinstance(scale := self.criterion.scale, NumericScale):
                order_votes[:, 0] = np.where(np.isnan(scores), order_votes[:, 0], scores >= scale.pass_at)
        self.order_votes = np.concatenate([self.order_votes, order_votes])
        self.scores = np.concatenate([self.scores, scores])


class CandidatePool:
    """The items are in a seeded random order of questions, so that any prefix is a random sample."""

    def __init__(
        self,
        labeled_items: Sequence[LabeledItem[Any]],
        seed: int,
        build_criterion: Callable[[Judge], Criterion],
        open_evaluator: Callable[[Judge], Evaluator],
    ) -> None:
        self.labeled_items = sorted(
            labeled_items, key=lambda labeled: compute_hash64(compute_question_key(labeled.item), seed)
        )
        self.items = [labeled.item for labeled in self.labeled_items]
        self.labels = np.array([_to_label(item.human) for item in self.items], dtype=float)
        self.weights = np.array([labeled.weight for labeled in self.labeled_items])
        self.questions = np.array([compute_question_key(item) for item in self.items])
        self.columns: list[CandidateVerdicts] = []
        self._build_criterion, self._open_evaluator = build_criterion, open_evaluator

    @property
    def is_budget_exhausted(self) -> bool:
        return any(column.evaluator and column.evaluator.is_budget_exhausted for column in self.columns)

    def add_candidate(self, candidate: Candidate) -> int:
        """Return its column. Recorded verdicts are read now, and a live judge is not called yet."""
        evaluator = None if candidate.is_recorded else self._open_evaluator(candidate.judge)
        verdicts = CandidateVerdicts(candidate, self._build_criterion(candidate.judge), evaluator)
        if candidate.is_recorded:
            name, missing = candidate.judge.recorded_by or "", RecordedVerdict()
            verdicts.append_records(
                [item if item.recorded is None else item.recorded.get(name, missing) for item in self.items]
            )
        self.columns.append(verdicts)
        return len(self.columns) - 1

    def list_requests(self, column: int, row_count: int) -> list[JudgeRequest]:
        """Return the requests that would give `column` a verdict on each of the first `row_count` items."""
        start = len(self.columns[column].records)
        return build_requests(self.items[start:row_count], check_version=not self.columns[column].call_costs)

    def judge_rows(self, column: int, row_count: int) -> None:
        verdicts = self.columns[column]
        if verdicts.evaluator is None or len(verdicts.records) >= row_count:
            return
        judgements = verdicts.evaluator.judge_requests(
            verdicts.criterion, self.list_requests(column, row_count)
        )
        verdicts.call_costs += [judgement.cost for judgement in judgements]
        step = 2 if verdicts.criterion.mode == "pairwise" else 1
        groups = [judgements[start : start + step] for start in range(0, len(judgements), step)]
        verdicts.cause_counts.update(filter(None, (group[0].cause or group[-1].cause for group in groups)))
        verdicts.append_records([_to_record(group) for group in groups])

    def build_table(self, columns: Sequence[int], row_count: int | None = None) -> VerdictTable:
        rows, selected = slice(row_count), [self.columns[column] for column in columns]
        return VerdictTable(
            is_pairwise=isinstance(self.items[0], Pair),
            labels=self.labels[rows],
            weights=self.weights[rows],
            questions=self.questions[rows],
            votes=np.stack([verdicts.votes[rows] for verdicts in selected], axis=1),
            scores=np.stack([verdicts.scores[rows] for verdicts in selected], axis=1),
            costs=np.array([verdicts.cost_per_item for verdicts in selected]),
        )


def _to_label(human: Grade | float) -> float:
    return human.passed if isinstance(human, Grade) else round_preference(human)


def _to_record(judgements: Sequence[Judgement]) -> RecordedVerdict:
    if len(judgements) == 2:
        return RecordedVerdict(votes=to_votes(judgements), reason=judgements[0].reason)
    return RecordedVerdict(verdict=judgements[0].grade, reason=judgements[0].reason)
