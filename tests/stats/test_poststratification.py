import numpy as np
import pytest

from tests.support import simulations

LABEL_COUNTS = (20, 50, 200)


def measure_coverage(population, rng):
    return [simulations.simulate_correction(population, count, 300, rng).coverage for count in LABEL_COUNTS]


def test_corrected_intervals_cover_true_rate():
    rng = np.random.default_rng(0)
    coverage = [
        measure_coverage(simulations.make_population(rate, 0.85, rng), rng) for rate in (0.5, 0.75, 0.95)
    ]
    assert np.mean(coverage) >= 0.93
    assert np.min(coverage) >= 0.90


def test_interval_width_matches_labels_alone_for_random_judge_and_approaches_bound_for_accurate_judge():
    rng = np.random.default_rng(0)
    random_judge, accurate_judge = (simulations.make_population(0.7, rate, rng) for rate in (0.5, 0.95))
    for label_count in LABEL_COUNTS:
        assert simulations.simulate_correction(random_judge, label_count, 60, rng).width_ratio <= 1.02
    width_bound = simulations.compute_width_bound(accurate_judge, 200)
    assert simulations.simulate_correction(accurate_judge, 200, 60, rng).width_ratio <= 1.1 * width_bound


@pytest.mark.parametrize("name", simulations.PUBLIC_DATASETS)
def test_corrected_intervals_cover_public_labels_from_subsample(name):
    coverage = measure_coverage(simulations.load_public_population(name), np.random.default_rng(0))
    assert np.mean(coverage) >= 0.93
    assert min(coverage) >= 0.90
