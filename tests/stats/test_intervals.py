import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from tareweight.core.results import Estimate
from tareweight.stats.intervals import estimate_bounded_mean, estimate_proportion, rescale_estimate


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_unweighted_proportion_matches_statsmodels_wilson_interval(outcomes):
    estimate = estimate_proportion(outcomes)
    expected = proportion_confint(sum(outcomes), len(outcomes), method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [estimate_proportion, estimate_bounded_mean])
def test_coverage_holds_with_correlated_clusters(estimator):
    rng, questions = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    estimates = (
        estimator(rng.random(400) < rng.beta(1.4, 0.6, 40)[questions], clusters=questions) for _ in range(400)
    )
    assert np.mean([estimate.low <= 0.7 <= estimate.high for estimate in estimates]) >= 0.93


def test_rescaling_by_negative_factor_swaps_bounds():
    assert rescale_estimate(Estimate(0.25, 0.125, 0.5, 8), -1, shift=1) == Estimate(0.75, 0.5, 0.875, 8)
