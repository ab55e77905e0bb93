"""Simulations of the corrected interval and of baseline comparisons, shared by tests and benchmarks."""

import random
from typing import NamedTuple

import numpy as np

import tareweight as tw
from tareweight.stats.intervals import estimate_binomial_proportion
from tareweight.stats.poststratification import estimate_poststratified_mean
from tests.support import synthetic_data
from tests.support.shared import read_shared_rows

SAMPLE_SIZE = 2000
RANDOM_VERDICT_RATE = 0.05
# Each public data set's file, its judge's column, and the label that counts as a pass.
PUBLIC_DATASETS = {
    "xstest": ("xstest/completions", "gpt4_label", "compliance"),
    "arena": ("arena/battles", "gpt-4-0125-preview", "a"),
}


class Population(NamedTuple):
    labels: np.ndarray
    verdicts: np.ndarray


class CorrectionResult(NamedTuple):
    coverage: float
    width_ratio: float  # the mean width over that of the Wilson interval on the labels alone


def make_population(pass_rate, accuracy, rng, size=200_000):
    """Make true labels, and verdicts with the given `accuracy` before `RANDOM_VERDICT_RATE` applies."""
    labels = np.arange(size) < pass_rate * size
    verdicts = np.where(rng.random(size) < accuracy, labels, ~labels)
    verdicts = np.where(rng.random(size) < RANDOM_VERDICT_RATE, rng.random(size) < 0.5, verdicts)
    return Population(labels.astype(float), verdicts.astype(int))


def load_public_population(name):
    file_name, judge_column, passing_label = PUBLIC_DATASETS[name]
    rows = read_shared_rows(file_name)
    passes = np.array([(row["human"] == passing_label, row[judge_column] == passing_label) for row in rows])
    return Population(passes[:, 0].astype(float), passes[:, 1].astype(int))


def simulate_correction(population, label_count, trial_count, rng):
    """In each trial, draw `SAMPLE_SIZE` rows and estimate the pass rate from `label_count` labels."""
    true_rate = population.labels.mean()
    covered_count = corrected_width = uncorrected_width = 0
    for _ in range(trial_count):
        indices = rng.integers(len(population.labels), size=SAMPLE_SIZE)
        labels = np.where(np.arange(SAMPLE_SIZE) < label_count, population.labels[indices], np.nan)
        corrected = estimate_poststratified_mean(population.verdicts[indices], labels)
        uncorrected = estimate_binomial_proportion(int(np.nansum(labels)), label_count)
        covered_count += corrected.low <= true_rate <= corrected.high
        corrected_width += corrected.high - corrected.low
        uncorrected_width += uncorrected.high - uncorrected.low
    return CorrectionResult(covered_count / trial_count, corrected_width / uncorrected_width)


def compute_width_bound(population, label_count):
    """Return the lowest `width_ratio` that any estimator can reach with this population's judge."""
    explained_variance = np.corrcoef(population.labels, population.verdicts)[0, 1] ** 2
    return float(np.sqrt(1 - explained_variance * (1 - label_count / SAMPLE_SIZE)))


def simulate_regression(seed, pass_rate_before, pass_rate_after, row_count=300):
    """Return whether a second run is flagged as worse. This writes baseline.json in the working directory."""
    rng = random.Random(seed)

    def generate_rows(pass_rate):
        grades = (rng.choice((7, 8, 9) if rng.random() < pass_rate else (2, 3, 4)) for _ in range(row_count))
        return [
            {
                "question": synthetic_data.make_question(case),
                "answer": synthetic_data.make_answer(case, grade),
            }
            for case, grade in enumerate(grades)
        ]

    judge = synthetic_data.add_rubric_noise(synthetic_data.score_answer_fairly, seed, verdicts=range(1, 11))
    options = {
        "judge": judge,
        "scale": "1-10",
        "relevance": False,
        "store": False,
        "config": False,
        "concurrency": 1,
    }
    tw.run(generate_rows(pass_rate_before), save_baseline="baseline.json", **options)
    return tw.run(generate_rows(pass_rate_after), baseline="baseline.json", **options).baseline.regressed
