"""Adaptive ranking: each round of calls goes to the matchups that most affect the top K."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.results import Plan
from tareweight.core.verdicts import position_to_winner
from tareweight.metrics.canaries import CanaryFailure
from tareweight.metrics.rank_decision import (
    RankingEvidence,
    select_unresolved_differences,
    should_stop_ranking,
)
from tareweight.metrics.ranking import RankingFit, fit_live_ranking
from tareweight.metrics.style import measure_style_gaps
from tareweight.render.messages.rank import describe_maximum_usage
from tareweight.stats.bradley_terry import PairwiseComparisons
from tareweight.stats.top_k import select_matchups
from tareweight.workflows.rank.scheduler import ComparisonScheduler, ScheduledComparison
from tareweight.workflows.sequential_judge import MIN_BATCH_CALLS, SequentialJudge
from tareweight.workflows.usage import plan_requests

_MIN_ROUND_SIZE = 32
_MAX_CONCURRENCY_ROUND_SIZE = 256
_ROUND_GROWTH_DIVISOR = 8  # a round adds at least an eighth to the comparisons so far


class AdaptiveRanker:
    """Single-use: planning and judging both consume the scheduler's comparisons."""

    def __init__(
        self, judge: SequentialJudge, scheduler: ComparisonScheduler, seed: int, call_limit: int
    ) -> None:
        self._call_limit = min(call_limit, scheduler.total_calls)
        self._judge, self._scheduler, self._seed = judge, scheduler, seed
        self._rng = np.random.default_rng(seed)
        self._cause_counts: Counter[str] = Counter()
        self._first_unscored_reply = ""
        empty = _build_comparisons([])
        self._fit: RankingFit = fit_live_ranking(scheduler.names, scheduler.k, empty, empty, seed=seed)

    def collect_evidence(self, canary_failure: CanaryFailure | None) -> RankingEvidence:
        """Judge rounds until the stopping rule is met, or the data or the budget are exhausted."""
        while not canary_failure and (scheduled := self._schedule_round()):
            judgements = self._judge.judge_requests([comparison.request for comparison in scheduled])
            self._record_round(scheduled, judgements)
            if self._judge.evaluator.is_budget_exhausted or self._should_stop():
                break
        return RankingEvidence(
            basis="live",
            canary_failure=canary_failure,
            fit=self._fit,
            available_count=self._scheduler.total_calls,
            attempted_count=self._attempted_count,
            cause_counts=self._cause_counts,
            validity_error=self._judge.find_validity_error(self._cause_counts, self._attempted_count),
            first_unscored_reply=self._first_unscored_reply,
            is_budget_exhausted=self._judge.evaluator.is_budget_exhausted,
            is_at_call_limit=self._call_limit <= self._attempted_count < self._scheduler.total_calls,
        )

    def plan_calls(self, canary_requests: Sequence[JudgeRequest], warnings: Sequence[str]) -> Plan:
        """Price the first round, and extrapolate its cost per call to all remaining comparisons."""
        requests = [comparison.request for comparison in self._schedule_round()]
        plan = plan_requests(
            self._judge.evaluator, self._judge.criterion, [*canary_requests, *requests], warnings=warnings
        )
        max_calls = plan.planned_calls + self._call_limit - len(requests)
        if max_calls == plan.planned_calls:
            return plan
        max_cost = plan.planned_cost * max_calls / plan.planned_calls if plan.planned_cost else None
        next_steps = [describe_maximum_usage(max_calls, max_cost), *plan.next_steps]
        return replace(plan, most_calls=max_calls, most_cost=max_cost, next_steps=next_steps)

    @property
    def _attempted_count(self) -> int:
        return len(self._fit.comparisons) + self._cause_counts.total()

    def _schedule_round(self) -> list[ScheduledComparison]:
        """Size a round to saturate the judge's concurrency, and grow it as single verdicts matter less."""
        fit = self._fit
        round_size = max(
            _MIN_ROUND_SIZE,
            min(2 * self._judge.concurrency, _MAX_CONCURRENCY_ROUND_SIZE),
            len(fit.names),
            len(fit.comparisons) // _ROUND_GROWTH_DIVISOR,
        )
        if self._judge.is_batch:
            round_size = max(round_size, MIN_BATCH_CALLS, len(fit.comparisons))
        round_size = min(round_size, self._call_limit - self._attempted_count)
        targets = select_unresolved_differences(fit)
        remaining_calls = self._scheduler.remaining_calls
        matchups = select_matchups(fit.posterior, targets, remaining_calls, round_size, self._rng)
        return [
            comparison
            for (a, b), count in Counter(matchups).items()
            for comparison in self._scheduler.schedule_comparisons(a, b, count)
        ]

    def _record_round(self, scheduled: list[ScheduledComparison], judgements: list[Judgement]) -> None:
        scored = []
        for comparison, judgement in zip(scheduled, judgements, strict=True):
            if judgement.position:
                scored.append((comparison, 1 - position_to_winner(judgement.position, "ab")))
            elif judgement.cause and not judgement.is_over_budget:
                self._cause_counts[judgement.cause] += 1
                self._first_unscored_reply = self._first_unscored_reply or judgement.reason
        comparisons = _build_comparisons(scored)
        is_equalized = np.array([comparison.is_equalized for comparison, _ in scored], dtype=bool)
        self._fit = fit_live_ranking(
            self._fit.names,
            self._fit.k,
            self._fit.comparisons + comparisons,
            self._fit.unedited_comparisons + comparisons.select_rows(~is_equalized),
            seed=self._seed,
            warm_start=self._fit.posterior,
        )

    def _should_stop(self) -> bool:
        if self._judge.find_validity_error(self._cause_counts, self._attempted_count):
            return self._judge.is_irrecoverably_invalid(self._cause_counts.total(), self._attempted_count)
        return should_stop_ranking(self._fit)


def _build_comparisons(scored: Sequence[tuple[ScheduledComparison, float]]) -> PairwiseComparisons:
    """`scored` has each comparison with its outcome for the system shown first."""
    scheduled = [comparison for comparison, _ in scored]
    return PairwiseComparisons(
        first=np.array([comparison.first for comparison in scheduled], dtype=np.int64),
        second=np.array([comparison.second for comparison in scheduled], dtype=np.int64),
        outcome=np.array([outcome for _, outcome in scored], dtype=float),
        style_gaps=measure_style_gaps(comparison.request.answers for comparison in scheduled),
        question=np.array([comparison.question for comparison in scheduled], dtype=np.int64),
    )
