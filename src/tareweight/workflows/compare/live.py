"""Sequential comparison: pairs are judged in rounds until the win rate's interval decides."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from tareweight.config.models import Config
from tareweight.core.criteria import Criterion
from tareweight.core.hashing import compute_hash64
from tareweight.core.items import Pair, compute_question_key
from tareweight.core.preferences import ORDERS
from tareweight.core.requests import JudgeRequest, bypass_cache_for_first
from tareweight.core.results import Plan
from tareweight.core.sequences import iter_batches, select_elements
from tareweight.core.verdicts import TIE, Vote
from tareweight.judges.pairwise import build_missing_requests, judge_pairs
from tareweight.metrics.canaries import find_canary_failure
from tareweight.metrics.compare_decision import CompareStage, ComparisonEvidence
from tareweight.metrics.style import Style
from tareweight.metrics.validity import ValidityError
from tareweight.metrics.win_rates import (
    ControlMethod,
    StyleControl,
    WinStatistics,
    compute_pair_style_gaps,
    control_by_regression,
)
from tareweight.probes.sampling import MAX_POOL_SIZE
from tareweight.probes.sequential import SequentialTest
from tareweight.probes.substance import build_pairwise_substance_test
from tareweight.probes.trials import count_trial_errors, judge_trials
from tareweight.results.compare import Basis
from tareweight.stats.grouping import group_rows
from tareweight.stats.length_control import compute_length_gaps, has_style_overlap
from tareweight.workflows.equal_style import equalize_formatting, pad_to_equal_length
from tareweight.workflows.pairwise_canaries import PairwiseCanaries
from tareweight.workflows.sequential_judge import MIN_BATCH_CALLS, SequentialJudge
from tareweight.workflows.usage import build_plan, plan_requests

MAX_REGRESSION_QUESTIONS = 400
_PLANNING_BATCH_SIZE = 2000
_MIN_ROUND_SIZE = 16  # in questions
_MAX_CONCURRENCY_ROUND_SIZE = 64
_ROUND_GROWTH_DIVISOR = 5  # a round adds at least a fifth to the questions so far
# Judging identical answers could only add noise, and any preference would count as a flip.
_IDENTICAL_ANSWER_VOTES = tuple(Vote(order, TIE, "The answers are identical.") for order in ORDERS)


class LiveComparison:
    """Judges whole questions in a seeded order. Random labels come first, since the correction needs them."""

    basis: Basis = "live"

    def __init__(self, judge: SequentialJudge, pairs: Sequence[Pair], config: Config) -> None:
        self._judge, self._limits = judge, config.limits
        self._is_gated, self._needs_relevance = config.gate is not None, config.judge.relevance
        rows = (
            (compute_hash64(config.seed, compute_question_key(pair)), pair.human is not None)
            for pair in pairs
        )
        priorities, is_labeled = np.fromiter(rows, np.dtype((np.int64, 2)), len(pairs)).T
        labeled_questions = np.unique(priorities[(is_labeled == 1) & (config.labels == "random")])
        order = np.lexsort((priorities, ~np.isin(priorities, labeled_questions)))
        self._pairs = select_elements(pairs, order)
        self._question_starts = group_rows(priorities[order]).starts
        self._question_count = len(self._question_starts) - 1
        self._round_size = _compute_round_size(judge)
        self._first_round_size = max(len(labeled_questions), self._round_size)
        self.canaries = PairwiseCanaries(judge, self._pairs, config)

    def collect_evidence(self) -> ComparisonEvidence:
        """Judge the canaries and the main sample. Then control for style, and test a tie for substance."""
        canaries = self.canaries.judge_all()
        if failure := find_canary_failure(canaries, is_gated=self._is_gated):
            return ComparisonEvidence(
                basis=self.basis, statistics=WinStatistics([]), canaries=canaries, canary_failure=failure
            )
        statistics = self._judge_until_decided(self._first_round_size, identify=self._is_gated)
        evidence = ComparisonEvidence(
            basis=self.basis,
            statistics=statistics,
            canaries=canaries,
            validity_error=self._find_validity_error(statistics),
        )
        is_tie = statistics.side == "tie" and not statistics.exceeds_flip_rate(self._limits.swap)
        if (
            statistics.confounding_styles
            and (is_tie or statistics.side != "tie")
            and not evidence.validity_error
        ):
            evidence = self._add_style_control(evidence)
        if is_tie and not evidence.validity_error:
            evidence = self._add_substance_test(evidence)
        return replace(evidence, is_budget_exhausted=self._judge.evaluator.is_budget_exhausted)

    def plan_calls(self, criterion: Criterion, warnings: Sequence[str]) -> Plan:
        """Price the first round, and the worst case: every pair, then the follow-up tests."""
        substance_test = self._build_substance_test()
        substance_trials = substance_test.grow_sample(substance_test.spec.max_size)
        substance_requests = [request for trial in substance_trials for request in trial.requests]
        canary_requests = self.canaries.build_requests()
        initial = canary_requests + _build_requests(self._get_pairs(0, self._first_round_size))
        if self._is_gated:
            initial = bypass_cache_for_first(initial)
        estimate_usage = partial(self._judge.evaluator.estimate_usage, criterion)
        maximum = estimate_usage(initial + substance_requests)
        for start in range(self._first_round_size, self._question_count, _PLANNING_BATCH_SIZE):
            maximum += estimate_usage(_build_requests(self._get_pairs(start, start + _PLANNING_BATCH_SIZE)))
        for pairs in iter_batches(self._pairs, _PLANNING_BATCH_SIZE):
            edited_pairs = [
                edited
                for pair in pairs
                if (edited := _equalize_pair(pair, list(Style))) and edited is not pair
            ]
            maximum += estimate_usage(_build_requests(edited_pairs))
        next_steps = plan_requests(self._judge.evaluator, criterion, initial).next_steps
        return build_plan(estimate_usage(initial), maximum, warnings=warnings, next_steps=next_steps)

    def _get_pairs(self, start: int, stop: int) -> list[Pair]:
        """Return the pairs of the questions from index `start` up to `stop`, without recorded votes."""
        first_index, stop_index = self._question_starts.take([start, stop], mode="clip")
        return [
            structs.replace(pair, votes=_IDENTICAL_ANSWER_VOTES if pair.answer_a == pair.answer_b else ())
            for pair in self._pairs[first_index:stop_index]
        ]

    def _judge_both_orders(self, pairs: Sequence[Pair], *, identify: bool = False) -> list[Pair]:
        """Judge `pairs`, and drop those that the budget left with fewer than two votes."""
        judged_pairs = judge_pairs(self._judge.judge_requests, pairs, identify=identify)
        return [pair for pair in judged_pairs if len(pair.votes) == len(ORDERS)]

    def _judge_until_decided(
        self,
        first_round_size: int,
        *,
        transform: Callable[[Pair], Pair | None] = lambda pair: pair,
        identify: bool = False,
    ) -> WinStatistics:
        """`transform` replaces each pair before it is judged, or returns None to skip it."""
        judged_pairs: list[Pair] = []
        start, stop = 0, first_round_size
        while True:
            pairs = list(filter(None, map(transform, self._get_pairs(start, stop))))
            needs_live_call = identify and not self._judge.get_usage().call_count
            judged_pairs += self._judge_both_orders(pairs, identify=needs_live_call)
            statistics = WinStatistics(judged_pairs, is_sequential=True)
            if stop >= self._question_count or self._should_stop(statistics):
                return statistics
            growth = stop if self._judge.is_batch else stop // _ROUND_GROWTH_DIVISOR
            start, stop = stop, stop + max(self._round_size, growth)

    def _should_stop(self, statistics: WinStatistics) -> bool:
        if self._judge.evaluator.is_budget_exhausted:
            return True
        if self._find_validity_error(statistics):
            return self._judge.is_irrecoverably_invalid(
                statistics.cause_counts.total(), len(statistics.pairs)
            )
        return statistics.side is not None

    def _find_validity_error(self, statistics: WinStatistics) -> ValidityError | None:
        return self._judge.find_validity_error(statistics.cause_counts, len(statistics.pairs))

    def _add_style_control(self, evidence: ComparisonEvidence) -> ComparisonEvidence:
        """Judge again with the styles made equal or, if half the pairs cannot be padded, use a regression."""
        main_pairs, styles = evidence.statistics.pairs, evidence.statistics.confounding_styles
        judged_by_key = {(pair.id, pair.key): pair for pair in main_pairs}

        def attach_votes(pair: Pair) -> Pair:
            return judged_by_key.get((pair.id, pair.key), pair)

        unpaddable_count = sum(_equalize_pair(pair, styles) is None for pair in main_pairs)
        if 2 * unpaddable_count < len(main_pairs):
            statistics = self._judge_until_decided(
                self._round_size, transform=lambda pair: _equalize_pair(attach_votes(pair), styles)
            )
            control = StyleControl(ControlMethod.EDITED, statistics.win_rate)
        else:
            sample = [attach_votes(pair) for pair in self._get_pairs(0, MAX_REGRESSION_QUESTIONS)]
            gaps, statistics = compute_pair_style_gaps(sample), evidence.statistics
            control = StyleControl(ControlMethod.NO_OVERLAP)
            if gaps is not None and all(map(has_style_overlap, gaps.T[styles])):
                statistics = WinStatistics(self._judge_both_orders(sample))
                control = control_by_regression(statistics, styles)
        return replace(
            evidence,
            length_control=control if Style.LENGTH in styles else StyleControl(),
            formatting_control=control if Style.FORMATTING in styles else None,
            validity_error=self._find_validity_error(statistics),
            last_stage=CompareStage.STYLE_CONTROL,
        )

    def _build_substance_test(self) -> SequentialTest:
        first_pairs = select_elements(self._pairs, self._question_starts[:-1])
        return build_pairwise_substance_test(first_pairs[:MAX_POOL_SIZE], self._limits)

    def _add_substance_test(self, evidence: ComparisonEvidence) -> ComparisonEvidence:
        """Test that the judge prefers real answers to unrelated ones, as it may simply tie every pair."""
        if not self._needs_relevance:
            return replace(evidence, is_discriminating=evidence.statistics.has_decisive_vote)
        test = self._build_substance_test()
        validity_error = None
        while test.decide_status().is_pending and not self._judge.evaluator.is_budget_exhausted:
            judge_trials(self._judge.judge_requests, test.grow_sample())
            trials = test.judged_trials
            if validity_error := self._judge.find_validity_error(count_trial_errors(trials), len(trials)):
                break
        return replace(
            evidence,
            substance=test.compute_estimate(),
            is_discriminating=test.decide_status().status == "pass",
            validity_error=validity_error,
            last_stage=CompareStage.SUBSTANCE,
        )


def _compute_round_size(judge: SequentialJudge) -> int:
    """Return the number of questions whose two orders saturate the judge's concurrency."""
    if judge.is_batch:
        return MIN_BATCH_CALLS // len(ORDERS)
    return min(max(_MIN_ROUND_SIZE, judge.concurrency // len(ORDERS)), _MAX_CONCURRENCY_ROUND_SIZE)


def _build_requests(pairs: Sequence[Pair]) -> list[JudgeRequest]:
    return [request for pair in pairs for request in build_missing_requests(pair).values()]


def _equalize_pair(pair: Pair, styles: list[Style]) -> Pair | None:
    """Return an unjudged copy with `styles` equal, `pair` itself if they are, or None if padding fails."""
    a, b = equalize_formatting(*pair.texts) if Style.FORMATTING in styles else pair.texts
    # An empty answer does not lose because of its length, and has no content to restate.
    if Style.LENGTH in styles and a.strip() and b.strip() and compute_length_gaps(len(a), len(b)):
        if not (padded := pad_to_equal_length(pair.question, a, b, match_word_count=True)):
            return None
        a, b = padded
    if (a, b) == pair.texts:
        return pair
    return structs.replace(pair, answer_a=a, answer_b=b, votes=_IDENTICAL_ANSWER_VOTES if a == b else ())
