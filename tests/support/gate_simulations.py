"""Simulations of the gate on score tables, shared by tests and benchmarks."""

from dataclasses import dataclass

import numpy as np

from tareweight.config.gate import GateConfig
from tareweight.metrics.baseline_comparison import compare_with_baseline
from tareweight.metrics.baseline_rows import build_baseline
from tareweight.metrics.error_adjustment import ErrorRates
from tareweight.metrics.gate import Gate, needs_larger_sample
from tareweight.metrics.gate_decisions import decide_gate_verdict
from tareweight.metrics.score_table import Grouping
from tareweight.metrics.slices import find_worst_slices
from tareweight.stats.intervals import Z95, Z_GROUP_SEQUENTIAL
from tareweight.workflows.run.sampling import compute_baseline_sample_size, compute_initial_sample_size
from tests.support.score_tables import make_table
from tests.support.simulations import RANDOM_VERDICT_RATE

CALIBRATION_LABEL_COUNT = 100
CALIBRATION_PASS_RATE = 0.7
MIN_FAILURE_RECALL = 0.7  # a judge that shows less at calibration is not certified


@dataclass(frozen=True)
class SimulatedJudge:
    """The rates apply before `RANDOM_VERDICT_RATE` does."""

    sensitivity: float = 1.0
    failure_recall: float = 1.0

    def judge_rows(self, is_good, rng):
        is_right = rng.random(len(is_good)) < np.where(is_good, self.sensitivity, self.failure_recall)
        is_random = rng.random(len(is_good)) < RANDOM_VERDICT_RATE
        return np.where(is_random, rng.random(len(is_good)) < 0.5, is_good == is_right)

    def calibrate_until_certified(self, rng):
        is_good = np.arange(CALIBRATION_LABEL_COUNT) < CALIBRATION_PASS_RATE * CALIBRATION_LABEL_COUNT
        passed = self.judge_rows(is_good, rng)
        while np.mean(~passed[~is_good]) < MIN_FAILURE_RECALL:
            passed = self.judge_rows(is_good, rng)
        return ErrorRates(
            human_pass_count=int(is_good.sum()),
            false_fail_count=int((is_good & ~passed).sum()),
            human_fail_count=int((~is_good).sum()),
            false_pass_count=int((~is_good & passed).sum()),
        )


def make_sampled_table(passed, sample_size):
    """The rows are in random order, so the first `sample_size` are a random sample."""
    is_sampled = np.arange(len(passed)) < sample_size
    return make_table(
        np.where(is_sampled, passed, np.nan),
        inclusion_probability=np.where(is_sampled, sample_size / len(passed), np.nan),
    )


def decide_with_growing_sample(config, passed, *, error_rates=None, baseline=None):
    sample_size = compute_initial_sample_size(0.2, len(passed))
    gate = Gate(
        config, Z_GROUP_SEQUENTIAL if sample_size < len(passed) else Z95, error_rates=error_rates or {}
    )
    while True:
        table = make_sampled_table(passed, sample_size)
        decisions = gate.evaluate_table(table, compare_with_baseline(baseline, table) if baseline else None)
        if not needs_larger_sample(decisions):
            return decide_gate_verdict(decisions)
        sample_size = min(2 * sample_size, len(passed))


def simulate_release(judge, limit, true_rate, row_count, rng):
    """Return the verdict of `min_success_rate: limit` on a release of which exactly `true_rate` is good."""
    passed = judge.judge_rows(rng.permutation(row_count) < round(true_rate * row_count), rng)
    error_rates = {"": judge.calibrate_until_certified(rng)}
    return decide_with_growing_sample(GateConfig(min_success_rate=limit), passed, error_rates=error_rates)


def simulate_regeneration(rate_before, rate_after, row_count, rng, max_drop=0.03):
    """Return the verdict of `max_drop` on outputs that are each regenerated independently."""
    before, after = (
        SimulatedJudge().judge_rows(rng.random(row_count) < rate, rng) for rate in (rate_before, rate_after)
    )
    sample_size = compute_baseline_sample_size(max_drop, make_table(before))
    baseline = build_baseline(make_sampled_table(before, sample_size), "", {"": "judge"})
    return decide_with_growing_sample(GateConfig(max_drop=max_drop), after, baseline=baseline)


def simulate_worst_slices(slice_count, first_slice_rate, rng, row_count=2000, other_rate=0.85):
    """Return the names of the slices that a run reports. Slice "0" has `first_slice_rate`."""
    codes = rng.permutation(row_count) % slice_count
    is_good = rng.random(row_count) < np.where(codes == 0, first_slice_rate, other_rate)
    table = make_sampled_table(
        SimulatedJudge().judge_rows(is_good, rng), compute_initial_sample_size(0.2, row_count)
    )
    grouping = Grouping(codes, list(map(str, range(slice_count))))
    return [worst.value for worst in find_worst_slices(table, {"topic": grouping})]
