import numpy as np
import pytest
import statsmodels.api as sm

from tareweight.stats.length_control import (
    compute_length_gaps,
    compute_style_covariates,
    estimate_style_controlled_win_rate,
    find_nearest_supported_gap,
    is_style_confounded,
    to_probability,
)


def test_length_gaps_ignore_small_differences_and_are_finite_for_empty_answers():
    gaps = compute_length_gaps([14, 2020, 199, 0, 0], [13, 2000, 99, 99, 0])
    assert gaps == pytest.approx([0, 0, np.log(2), -np.log(100), 0])


def test_length_confounding_depends_on_win_margin():
    gaps = np.tile([0.3] + [0] * 11, 50)  # one answer in twelve is longer
    assert is_style_confounded(gaps, win_rate=0.54)
    assert not is_style_confounded(gaps, win_rate=0.9)
    assert not is_style_confounded(np.full(50, -0.5), win_rate=0.9)


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        (np.linspace(-1, 1, 50), 0),
        (np.arange(1, 101) / 100, 0.1),
        ([-3] * 80 + [1] * 20, np.log(5) - 3),
        ([], 0),
    ],
)
def test_nearest_supported_gap_does_not_extrapolate(gaps, expected):
    assert find_nearest_supported_gap(np.array(gaps, dtype=float)) == pytest.approx(expected)


def test_length_controlled_win_rate_matches_statsmodels():
    rng = np.random.default_rng(0)
    gaps, questions = rng.normal(0.4, 0.6, 3000), np.repeat(range(500), 6)
    wins = (rng.random(3000) < to_probability(gaps + rng.normal(size=500)[questions])).astype(float)
    oracle = sm.GLM(wins, sm.add_constant(compute_style_covariates(gaps)), sm.families.Binomial()).fit(
        cov_type="cluster", cov_kwds={"groups": questions}
    )
    estimate = estimate_style_controlled_win_rate(wins, gaps, questions)
    expected = to_probability(np.array([oracle.params[0], *oracle.conf_int()[0]]))
    assert [estimate.value, estimate.low, estimate.high] == pytest.approx(expected, abs=0.002)


def test_interval_includes_one_half_under_complete_separation_by_length():
    gaps = np.random.default_rng(0).normal(0.5, 0.5, 500)
    estimate = estimate_style_controlled_win_rate((gaps > 0).astype(float), gaps, np.arange(500))
    assert estimate.low < 0.5 < estimate.high


@pytest.mark.parametrize("gaps", [[0.5] * 200, [0.5] * 291 + [-0.5] * 10, [3.0] * 180 + [-0.5] * 20])
def test_estimate_is_none_without_length_overlap(gaps):
    wins, questions = np.ones(len(gaps)), np.arange(len(gaps))
    assert estimate_style_controlled_win_rate(wins, np.array(gaps), questions) is None
