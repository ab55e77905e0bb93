"""A group-sequential test of one probe: the sample doubles until the interval excludes the limit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from math import inf
from operator import length_hint
from typing import Final, NamedTuple

from tareweight.core.results import Estimate, Status
from tareweight.probes.base import UNIT_RANGE, Probe, ProbeSpec
from tareweight.probes.trials import Trial, count_observations, expand_observations
from tareweight.stats.intervals import Z95, Z_GROUP_SEQUENTIAL, estimate_bounded_mean, estimate_proportion

_MIN_SCORED_SHARE: Final = 0.9  # of `initial_size`, for a point estimate to decide


class ProbeReason(StrEnum):
    INTERVAL = auto()  # the interval excludes the limit
    POINT_ESTIMATE = auto()  # the sample cannot grow, and the interval contains the limit
    PENDING = auto()  # more trials could decide
    SAMPLE_TOO_SMALL = auto()  # the data ended before `initial_size` trials, or no trial was scored
    NO_TRIALS = auto()  # the data has no item that the probe can use
    MOSTLY_LEFT_OUT = auto()  # the data is large enough, but the probe can alter too few of its answers


@dataclass(frozen=True)
class ProbeDecision:
    status: Status
    reason: ProbeReason

    @property
    def is_pending(self) -> bool:
        return self.reason is ProbeReason.PENDING


class ScoredTrial(NamedTuple):
    score: float
    trial: Trial


@dataclass
class SequentialTest:
    probe: Probe
    spec: ProbeSpec
    trial_source: Iterator[Trial | None]
    has_interim_analyses: bool = True  # False where all trials are available at the first analysis
    required_size: int = 0  # the n of a locked failure, which a smaller sample cannot replace
    left_out_count: int = 0
    trials: list[Trial] = field(default_factory=list)
    is_exhausted: bool = False
    # A judged trial never changes, so the estimate is recomputed only when their count does.
    _estimates_by_trial_count: dict[int, Estimate | None] = field(default_factory=dict, init=False)

    @property
    def judged_trials(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.judgements]

    @property
    def max_size(self) -> int:
        # Twice `required_size` leaves room for unscored trials.
        return max(self.spec.max_size, 2 * self.required_size)

    @property
    def needs_more_trials(self) -> bool:
        """Whether the sample is below `required_size`, and can grow."""
        return not self.is_exhausted and len(self._score_trials()) < self.required_size

    def grow_sample(self, size: int | None = None) -> list[Trial]:
        """Draw trials up to `size`, and return all. The default is `initial_size`, and then twice as many."""
        if size is None:
            size = min(max(self.spec.initial_size, 2 * len(self.trials)), self.max_size)
        if len(self.trials) < size:
            self._draw_trials(size)
        # Looking ahead in a generator could call the judge, so only a list reveals its end early.
        is_source_empty = len(self.trials) < size or length_hint(self.trial_source, 1) == 0
        self.is_exhausted |= is_source_empty or len(self.trials) >= self.max_size
        return self.trials

    def _draw_trials(self, size: int) -> None:
        for trial in self.trial_source:
            if trial is None:
                self.left_out_count += 1
                continue
            self.trials.append(trial)
            if len(self.trials) == size:
                return

    def compute_estimate(self) -> Estimate | None:
        """Return the mean score, with the question as the sampling unit."""
        trial_count = len(self.judged_trials)
        if trial_count not in self._estimates_by_trial_count:
            self._estimates_by_trial_count[trial_count] = self._estimate_mean_score()
        return self._estimates_by_trial_count[trial_count]

    def _estimate_mean_score(self) -> Estimate | None:
        scored_trials = self._score_trials()
        scores = [scored.score for scored in scored_trials]
        values, clusters = expand_observations([scored.trial for scored in scored_trials], scores)
        is_binary = self.spec.score_range == UNIT_RANGE and set(scores) <= {0, 1}
        if is_binary and not self.has_interim_analyses:
            return estimate_proportion(values, clusters=clusters)
        z = Z_GROUP_SEQUENTIAL if self.has_interim_analyses else Z95
        return estimate_bounded_mean(values, clusters=clusters, span=self.spec.score_range, z=z)

    def is_estimate_failing(self) -> bool:
        """Return whether the point estimate misses the limit, whatever its interval."""
        estimate = self.compute_estimate()
        return estimate is not None and not self.spec.threshold.is_met_by(estimate.value)

    def decide_status(self) -> ProbeDecision:
        estimate = self.compute_estimate()
        status = self.spec.threshold.evaluate_estimate(estimate).status
        if status != "inconclusive":
            return ProbeDecision(status, ProbeReason.INTERVAL)
        if len(self.judged_trials) < len(self.trials) or not self.is_exhausted:
            return ProbeDecision("inconclusive", ProbeReason.PENDING)
        if count_observations(self.trials) < self.spec.initial_size:
            return self._decide_small_sample()
        if estimate is None or estimate.n < _MIN_SCORED_SHARE * self.spec.initial_size:
            return ProbeDecision("inconclusive", ProbeReason.SAMPLE_TOO_SMALL)
        final_threshold = replace(
            self.spec.threshold, pass_margin=inf, fail_margin=self.spec.inconclusive_margin
        )
        return ProbeDecision(final_threshold.evaluate_estimate(estimate).status, ProbeReason.POINT_ESTIMATE)

    def _decide_small_sample(self) -> ProbeDecision:
        if not self.trials and not self.left_out_count:
            return ProbeDecision(
                "inconclusive" if self.spec.is_required else "skipped", ProbeReason.NO_TRIALS
            )
        # More of the same data would not help. A sign of bias still keeps the audit from passing.
        if self.left_out_count >= self.spec.initial_size and not self.is_estimate_failing():
            return ProbeDecision("skipped", ProbeReason.MOSTLY_LEFT_OUT)
        return ProbeDecision("inconclusive", ProbeReason.SAMPLE_TOO_SMALL)

    def find_worst_trial(self) -> Trial:
        """Return the clearest trial: furthest on the failing side, and then shortest. One must be scored."""

        def rank_trial(scored: ScoredTrial) -> tuple[float, int]:
            item = scored.trial.item
            length = len(item.question) + sum(map(len, item.texts))
            return self.spec.threshold.compute_shortfall(scored.score), -length

        return max(self._score_trials(), key=rank_trial).trial

    def _score_trials(self) -> list[ScoredTrial]:
        scores = ((self.probe.score_trial(trial), trial) for trial in self.judged_trials)
        return [ScoredTrial(score, trial) for score, trial in scores if score is not None]
