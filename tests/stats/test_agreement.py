import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from tareweight.stats.agreement import estimate_kappa, find_best_threshold


@pytest.mark.parametrize("weighting", [None, "quadratic"])
def test_kappa_matches_scikit_learn(weighting):
    rng = np.random.default_rng(0)
    human = rng.integers(4, size=200)
    judge = np.where(rng.random(200) < 0.6, human, rng.integers(4, size=200))
    estimate = estimate_kappa(human, judge, 4, quadratic=weighting is not None)
    assert estimate.value == pytest.approx(cohen_kappa_score(human, judge, weights=weighting))


@pytest.mark.parametrize(("current", "expected"), [(0.1, 0.5), (0.6, 0.6), (0.9, 0.7)])
def test_best_threshold_is_nearest_to_current_among_optimal_candidates(current, expected):
    scores, passed = [0.2, 0.4, 0.7, 0.8], [False, False, True, True]
    assert find_best_threshold(scores, passed, np.ones(4), current, [0.3, 0.5, 0.7]) == expected
