from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from tareweight.stats.bradley_terry import (
    PairwiseComparisons,
    find_connected_components,
    fit_bradley_terry,
    is_position_identifiable,
)
from tareweight.stats.length_control import compute_style_covariates, to_probability
from tareweight.stats.separation import compute_boundary_differences
from tareweight.stats.top_k import sample_top_k, select_matchups


def simulate_comparisons(strengths, count, seed=0, position_bias=0.0, verbosity_bias=0.0):
    rng = np.random.default_rng(seed)
    strengths = np.asarray(strengths, dtype=float)
    first = rng.integers(len(strengths), size=count)
    second = (first + rng.integers(1, len(strengths), size=count)) % len(strengths)
    gaps = rng.normal(0, 0.5, (count, 2))
    log_odds = strengths[first] - strengths[second] + position_bias + verbosity_bias * gaps[:, 0]
    outcomes = (rng.random(count) < to_probability(log_odds)).astype(float)
    return PairwiseComparisons(first, second, outcomes, gaps, np.arange(count))


def test_posterior_mode_matches_penalized_logistic_regression():
    comparisons = simulate_comparisons([-1, 0, 0.3, 1, 2], 800, position_bias=0.5, verbosity_bias=1)
    indicators = np.eye(5)[comparisons.first] - np.eye(5)[comparisons.second]
    design = np.column_stack([indicators, np.ones(800), compute_style_covariates(comparisons.style_gaps)])
    oracle = LogisticRegression(C=4, fit_intercept=False, tol=1e-10, max_iter=1000)
    expected = oracle.fit(design, comparisons.outcome).coef_[0]
    assert fit_bradley_terry(comparisons, 5).mean == pytest.approx(expected, abs=1e-4)


def test_intervals_cover_strengths_and_biases():
    true_strengths, coverage = np.linspace(-1, 1, 6), []
    for seed in range(400):
        posterior = fit_bradley_terry(simulate_comparisons(true_strengths, 500, seed, position_bias=0.4), 6)
        standard_errors = np.sqrt(np.diag(posterior.strength_covariance))
        z_scores = np.abs(posterior.strengths - true_strengths) / standard_errors
        position, verbosity = (
            posterior.estimate_position_bias(),
            posterior.estimate_style_bias(np.log([2, 1])),
        )
        covers_position = position.low < 1 / (1 + np.exp(-0.4)) < position.high
        coverage.append([(z_scores < 1.96).mean(), covers_position, verbosity.low < 0.5 < verbosity.high])
    assert np.mean(coverage, axis=0) == pytest.approx(0.955, abs=0.03)


def test_duplicated_comparisons_do_not_reduce_variance():
    original = simulate_comparisons([0, 0.2, 0.4], 600)
    duplicated = PairwiseComparisons(*(np.concatenate([column] * 10) for column in vars(original).values()))
    expected = fit_bradley_terry(original, 3).strength_covariance
    assert fit_bradley_terry(duplicated, 3).strength_covariance == pytest.approx(expected, rel=0.1)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3), st.sampled_from([0, 0.5, 1])), max_size=40))
def test_posterior_is_proper_for_any_comparisons(rows):
    first, offsets, outcomes = np.array(rows, dtype=float).reshape(-1, 3).T
    second = (first + offsets).astype(int) % 4
    questions = np.arange(len(rows)) // 3
    comparisons = PairwiseComparisons(
        first.astype(int), second, outcomes, np.column_stack([offsets - 2, first]), questions
    )
    posterior = fit_bradley_terry(comparisons, 4)
    top_k = sample_top_k(posterior, 2, seed=0)
    assert posterior.strengths.sum() == pytest.approx(0, abs=1e-6)
    assert top_k.p_top.sum() == pytest.approx(2, abs=0.01)
    assert top_k.confidence <= min(top_k.p_top[top_k.order[:2]])


def test_matchup_selection_targets_top_k_boundary_within_remaining_calls():
    posterior = fit_bradley_terry(simulate_comparisons([-3, -2, 1, 1.05, 3], 1500), 5)
    boundary = compute_boundary_differences(posterior, 2)
    targets = boundary.select_pairs(boundary.compute_p_values() > 0.1)
    rng = np.random.default_rng(0)
    unconstrained = Counter(select_matchups(posterior, targets, np.full((5, 5), 99), 32, rng))
    constrained = Counter(select_matchups(posterior, targets, np.full((5, 5), 2), 32, rng))
    assert unconstrained[2, 3] >= 28
    assert list(constrained.values()) == [2] * 10


def test_position_bias_is_identifiable_only_with_both_orders():
    comparisons = simulate_comparisons([0, 1, 2], 300)
    assert is_position_identifiable(comparisons, 3)
    assert not is_position_identifiable(comparisons.select_rows(comparisons.first < comparisons.second), 3)


def test_connected_components_are_sorted_by_size():
    adjacency = np.zeros((6, 6), dtype=bool)
    adjacency[[0, 1, 3], [5, 3, 4]] = True
    assert find_connected_components(adjacency | adjacency.T) == [[1, 3, 4], [0, 5], [2]]
