import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.stats.sequential import estimate_anytime_mean


@given(st.lists(st.floats(0, 1, allow_subnormal=False), min_size=1, max_size=60))
def test_interval_contains_sample_mean_and_is_symmetric_under_complement(values):
    estimate = estimate_anytime_mean(values)
    complement = estimate_anytime_mean([1 - value for value in values])
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.value == pytest.approx(np.mean(values))
    assert estimate.low == pytest.approx(1 - complement.high, abs=1e-4)


@pytest.mark.parametrize("probabilities", [(0.5, 0, 0.5), (0.2, 0.6, 0.2), (0.05, 0.05, 0.9)])
def test_coverage_holds_simultaneously_over_interim_analyses(probabilities):
    rng = np.random.default_rng(0)
    true_mean = np.dot(probabilities, [0, 0.5, 1])
    miss_count = 0
    for _ in range(100):
        values = rng.choice([0, 0.5, 1], 600, p=probabilities)
        estimates = (estimate_anytime_mean(values[:n]) for n in (5, 10, 20, 30, 50, 80, 120, 200, 300, 600))
        miss_count += any(not estimate.low <= true_mean <= estimate.high for estimate in estimates)
    assert miss_count <= 5


def test_eight_consecutive_wins_exclude_one_half():
    assert estimate_anytime_mean([1] * 5).low < 0.5 < estimate_anytime_mean([1] * 8).low


def test_duplicates_within_cluster_do_not_narrow_interval():
    original = estimate_anytime_mean([1, 1, 1, 0])
    duplicated = estimate_anytime_mean(np.repeat([1, 1, 1, 0], 50), clusters=np.repeat(range(4), 50))
    assert (duplicated.low, duplicated.high, duplicated.n) == (original.low, original.high, 200)


def test_nan_values_are_ignored():
    assert estimate_anytime_mean([1, np.nan, 0]) == estimate_anytime_mean([1, 0])
    assert estimate_anytime_mean([np.nan]) is None
