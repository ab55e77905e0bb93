from math import sqrt

import numpy as np
import pytest
from scipy.stats import binom, chi2_contingency

from tareweight.stats.drift import ALERT_THRESHOLD, BinomialCount, ChangePoint, detect_drops
from tareweight.stats.quantiles import estimate_median
from tests.support.weekly_history import simulate_drift_rates


def make_counts(*success_counts):
    return [BinomialCount(successes, 100) for successes in success_counts]


@pytest.mark.parametrize("weights", [(1,), (3, 1)])
def test_power_and_false_alarm_rate_meet_their_targets(weights):
    rates = simulate_drift_rates(300, weights=weights)
    assert rates.power >= 0.8
    assert rates.false_alarm_rate <= 0.1


@pytest.mark.parametrize("successes", range(62, 72))
def test_statistic_is_the_root_of_the_g_test(successes):
    table = [[85, 15], [successes, 100 - successes]]
    g_statistic = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert (detect_drops(make_counts(85, successes))[-1] is not None) == (sqrt(g_statistic) > ALERT_THRESHOLD)


def test_alert_locates_the_change_point_and_ends_on_recovery():
    change_points = detect_drops(make_counts(85, 85, 85, 85, 74, 66, 65, 86, 86, 85))
    assert [point is not None for point in change_points] == [False] * 5 + [True] * 3 + [False] * 2
    assert change_points[6] == ChangePoint([0, 1, 2, 3], [4, 5, 6])


def test_persistent_drop_does_not_become_the_baseline():
    assert all(detect_drops(make_counts(85, 85, 85, 85, *[60] * 30))[4:])


@pytest.mark.parametrize("success_counts", [(), (10,), (60, 60, 95, 100), (100, 100, 100), (0, 0)])
def test_constant_or_increasing_rate_raises_no_alert(success_counts):
    assert not any(detect_drops(make_counts(*success_counts)))


@pytest.mark.parametrize("n", [6, 7, 8, 9, 12, 17, 20, 44, 50, 200, 1001])
def test_median_interval_has_nominal_coverage(n):
    median = estimate_median(np.append(np.arange(n, dtype=float)[::-1], np.nan))
    assert (median.value, median.n) == ((n - 1) / 2, n)
    assert 0.94 <= binom.cdf(median.high, n, 0.5) - binom.cdf(median.low, n, 0.5) < 0.997
    assert estimate_median(np.arange(5.0)) is None
