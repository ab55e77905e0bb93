from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.core.results import Estimate
from tareweight.core.thresholds import DecisionReason, Threshold

proportions = st.floats(0, 1)


@pytest.mark.parametrize(
    ("margins", "estimate", "status", "reason"),
    [
        ({}, (0.8, 0.7, 0.9), "pass", DecisionReason.INTERVAL),
        ({}, (0.6, 0.5, 0.69), "fail", DecisionReason.INTERVAL),
        ({}, (0.8, 0.65, 0.9), "inconclusive", DecisionReason.INTERVAL_CONTAINS_LIMIT),
        ({"pass_margin": 0.1}, (0.8, 0.65, 0.9), "pass", DecisionReason.POINT_ESTIMATE),
        ({"pass_margin": 0.1}, (0.8, 0.55, 0.9), "inconclusive", DecisionReason.INTERVAL_CONTAINS_LIMIT),
        ({"fail_margin": 0.05}, (0.65, 0.5, 0.8), "inconclusive", DecisionReason.INTERVAL_CONTAINS_LIMIT),
        ({"fail_margin": 0.05}, (0.64, 0.5, 0.8), "fail", DecisionReason.POINT_ESTIMATE),
    ],
)
def test_lower_limit_decisions(margins, estimate, status, reason):
    decision = Threshold(limit=0.7, at_least=True, **margins).evaluate_estimate(Estimate(*estimate, n=50))
    assert (decision.status, decision.reason) == (status, reason)


def test_a_missing_estimate_never_passes():
    decision = Threshold(limit=0, at_least=True, pass_margin=inf).evaluate_estimate(None)
    assert (decision.status, decision.reason) == ("inconclusive", DecisionReason.NOT_MEASURED)


@given(st.lists(proportions, min_size=3, max_size=3), proportions, proportions, proportions)
def test_an_upper_limit_mirrors_a_lower_limit(values, limit, pass_margin, fail_margin):
    low, value, high = sorted(values)
    margins = {"pass_margin": pass_margin, "fail_margin": fail_margin}
    lower = Threshold(limit=limit, at_least=True, **margins).evaluate_estimate(Estimate(value, low, high, 9))
    mirrored = Estimate(-value, -high, -low, 9)
    assert Threshold(limit=-limit, at_least=False, **margins).evaluate_estimate(mirrored) == lower
    assert lower.status != "pass" or value >= limit - 1e-9
