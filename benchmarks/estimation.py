"""Coverage of the corrected interval, and error rates of baseline flags: python -m benchmarks.estimation"""

import tempfile
from contextlib import chdir
from statistics import fmean

import numpy as np

from tests.support import simulations
from tests.support.shared import SHARED

CORRECTION_TRIAL_COUNT = 1000
REGRESSION_TRIAL_COUNT = 300
LABEL_COUNTS = (20, 50, 200)


def report_correction(title, population, label_count, rng):
    """Print the result of one simulation, and return its coverage."""
    result = simulations.simulate_correction(population, label_count, CORRECTION_TRIAL_COUNT, rng)
    width_bound = simulations.compute_width_bound(population, label_count)
    print(
        f"{title}, {label_count:3} labels: coverage {result.coverage:.1%}, "
        f"width {result.width_ratio:.3f} of Wilson's (lower bound {width_bound:.3f})"
    )
    return result.coverage


def simulate_corrections():
    rng = np.random.default_rng(0)
    coverages = []
    for accuracy in (0.5, 0.8, 0.95):
        for label_count in LABEL_COUNTS:
            for pass_rate in (0.5, 0.7, 0.85, 0.95):
                population = simulations.make_population(pass_rate, accuracy, rng)
                title = f"judge accuracy {accuracy:.0%}, pass rate {pass_rate:.2f}"
                coverages.append(report_correction(title, population, label_count, rng))
    print(f"coverage: mean {fmean(coverages):.1%}, minimum {min(coverages):.1%}")
    for name in simulations.PUBLIC_DATASETS if SHARED.exists() else ():
        population = simulations.load_public_population(name)
        for label_count in LABEL_COUNTS:
            report_correction(name, population, label_count, rng)


def simulate_regressions():
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for title, pass_rate_after in (("same quality", 0.8), ("80% to 65%", 0.65)):
            seeds = range(REGRESSION_TRIAL_COUNT)
            flag_rate = fmean(simulations.simulate_regression(seed, 0.8, pass_rate_after) for seed in seeds)
            print(f"{title:32} flagged in {flag_rate:.1%} of {REGRESSION_TRIAL_COUNT}")


if __name__ == "__main__":
    simulate_corrections()
    simulate_regressions()
