from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from tareweight.stats.association import estimate_krippendorff_alpha, estimate_roc_auc, estimate_spearman

weighted_rows = st.lists(
    st.tuples(st.integers(1, 5), st.integers(0, 20), st.integers(1, 4)), min_size=2, max_size=40
)


@given(weighted_rows)
def test_spearman_equals_scipy_on_rows_repeated_by_their_weights(rows):
    x, y, weights = np.array(rows).T
    assume(np.ptp(x) and np.ptp(y))
    estimate = estimate_spearman(x, y, weights)
    assert estimate.value == pytest.approx(spearmanr(x.repeat(weights), y.repeat(weights)).statistic)
    assert -1 <= estimate.low <= estimate.value <= estimate.high <= 1


@given(weighted_rows)
def test_roc_auc_equals_scikit_learn(rows):
    labels, scores, weights = np.array(rows).T
    assume(np.ptp(labels // 3))
    estimate = estimate_roc_auc(scores, labels >= 3, weights)
    assert estimate.value == pytest.approx(roc_auc_score(labels >= 3, scores, sample_weight=weights))
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1


@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=4), min_size=1, max_size=12), st.booleans())
def test_alpha_equals_its_definition_over_all_pairs(ratings, is_nominal):
    def sum_distances(values):
        return sum(a != b if is_nominal else (a - b) ** 2 for a, b in permutations(values, 2))

    units = [unit for unit in ratings if len(unit) > 1]
    values = [value for unit in units for value in unit]
    assume(len(set(values)) > 1)
    observed = sum(sum_distances(unit) / (len(unit) - 1) for unit in units) / len(values)
    expected = sum_distances(values) / (len(values) * (len(values) - 1))
    estimate = estimate_krippendorff_alpha(ratings, is_nominal=is_nominal)
    assert estimate.value == pytest.approx(1 - observed / expected, abs=1e-9)
    assert estimate.low <= estimate.value <= estimate.high


@pytest.mark.parametrize(("is_nominal", "alpha"), [(True, 0.743), (False, 0.849)])
def test_alpha_of_krippendorffs_example_with_four_observers(is_nominal, alpha):
    units = "111 2232 3333 3333 2222 1234 4444 1121 2222 555 11 3"
    ratings = [list(map(int, unit)) for unit in units.split()]
    assert estimate_krippendorff_alpha(ratings, is_nominal=is_nominal).value == pytest.approx(alpha, abs=5e-4)


def test_constant_input_has_no_estimate():
    assert estimate_spearman([1, 1], [1, 2]) is None
    assert estimate_roc_auc([1, 2], [True, True]) is None
    assert estimate_krippendorff_alpha([[1, 1], [1, 1], [2]], is_nominal=True) is None


def test_intervals_cover_the_population_values():
    rng = np.random.default_rng(0)

    def estimate_all(size):
        truth = rng.normal(size=size)
        first, second = truth + rng.normal(size=(2, size)) * 0.8
        ratings = np.stack([first, second], axis=1).tolist()
        return (
            estimate_spearman(first, second),
            estimate_roc_auc(first, second > -0.7),
            estimate_krippendorff_alpha(ratings, is_nominal=False),
        )

    population = [estimate.value for estimate in estimate_all(50_000)]
    is_covered = [
        [
            estimate.low <= value <= estimate.high
            for estimate, value in zip(estimate_all(80), population, strict=True)
        ]
        for _ in range(400)
    ]
    assert np.mean(is_covered, axis=0).min() >= 0.92
