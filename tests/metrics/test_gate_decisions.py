"""The gate's decisions on score tables that are built directly, with no judge or input file."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tareweight.config.gate import GateConfig
from tareweight.core.errors import InputError
from tareweight.core.thresholds import Decision, DecisionReason
from tareweight.metrics.baseline_comparison import compare_with_baseline
from tareweight.metrics.baseline_rows import build_baseline
from tareweight.metrics.gate import Gate, needs_larger_sample
from tareweight.metrics.gate_decisions import decide_gate_verdict
from tareweight.stats.intervals import Z95
from tareweight.store.baselines import decode_baseline, encode_baseline
from tests.support.score_tables import make_table

RECORDED = {"": "recorded"}


def evaluate_limits(table, baseline_table=None, **limits):
    comparator = None
    if baseline_table is not None:
        comparator = compare_with_baseline(build_baseline(baseline_table, "baseline", RECORDED), table)
    decisions = Gate(GateConfig(**limits), Z95).evaluate_table(table, comparator)
    return {decision.limit.metric: decision for decision in decisions}


@settings(max_examples=40)
@given(st.lists(st.sampled_from([0.0, 1.0, np.nan]), min_size=1, max_size=30))
def test_bounds_count_unscored_rows_as_all_fails_and_as_all_passes(passed):
    bounds = evaluate_limits(make_table(passed), min_success_rate=0.5)["success_rate"].measurement.bounds
    assert bounds.low == pytest.approx(passed.count(1.0) / len(passed))
    assert bounds.high == pytest.approx(1 - passed.count(0.0) / len(passed))


@pytest.mark.parametrize(("minimum", "maximum"), [(1.0, 10.0), (0.0, 3.0), (1.0, 5.0)])
def test_mean_score_bounds_use_score_range(minimum, maximum):
    table = make_table([1, 1, 1, np.nan], score=np.array([2, 2, 2, np.nan]), score_range=(minimum, maximum))
    bounds = evaluate_limits(table, min_mean_score=2)["mean_score"].measurement.bounds
    assert bounds == pytest.approx(((6 + minimum) / 4, (6 + maximum) / 4))


def test_mean_score_drop_is_fraction_of_score_range():
    before, after = (
        make_table([1] * 50, score=np.full(50, score), score_range=(1.0, 5.0)) for score in (5.0, 4.0)
    )
    result = evaluate_limits(after, before, max_drop=0.2)["drop.mean_score"]
    assert (result.measurement.value, result.decision.status) == (pytest.approx(0.25), "fail")


@pytest.mark.parametrize(
    ("row_count", "expected"),
    [
        (10, Decision("inconclusive", DecisionReason.NOT_SIGNIFICANT)),
        (1000, Decision("fail", DecisionReason.INTERVAL)),
    ],
)
def test_drop_over_limit_fails_only_if_significant(row_count, expected):
    before, after = make_table([1] * row_count), make_table(np.arange(row_count) % 10 > 0)
    assert evaluate_limits(after, before, max_drop=0.03)["drop.success_rate"].decision == expected


def test_gate_with_no_measured_limit_is_inconclusive():
    decisions = Gate(GateConfig(), Z95).evaluate_table(make_table([1]), None)
    assert decide_gate_verdict(decisions) == "inconclusive"


@pytest.mark.parametrize(("limit", "expected"), [(0.5, False), (0.8, True), (0.99, False)])
def test_larger_sample_is_needed_only_while_bounds_contain_limit(limit, expected):
    is_sampled = np.arange(1000) < 200
    table = make_table(
        np.where(is_sampled, np.arange(1000) % 5 > 0, np.nan),
        inclusion_probability=np.where(is_sampled, 0.2, np.nan),
    )
    decisions = list(evaluate_limits(table, min_pass_rate=limit).values())
    assert needs_larger_sample(decisions) is expected


def test_encoded_baseline_has_zero_difference_from_its_own_run():
    table = make_table([1, 0, 1, np.nan], latency=np.array([0.1, 0.2, 0.7, 1 / 3]))
    baseline = decode_baseline(encode_baseline(build_baseline(table, "first", RECORDED)), "baseline.json")
    deltas = compare_with_baseline(baseline, table).compute_deltas(gated_metrics=())
    assert (baseline.run_id, baseline.judges) == ("first", RECORDED)
    assert {"success_rate", "mean_latency"} <= deltas.keys()
    assert {delta.value for delta in deltas.values()} == {0}


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        (b'"format":2', b'"format":9', "expected format 1 to 2, got 9"),
        (b'"rows":2', b'"rows":0', "got 0"),
        (b'"rows":2', b'"rows":3', "baseline.json is not a baseline"),
        (b'"turn"', b'"other"', "baseline.json is not a baseline"),
    ],
)
def test_corrupt_baseline_raises_input_error(old, new, expected_message):
    content = encode_baseline(build_baseline(make_table([1, 0]), "first", RECORDED))
    with pytest.raises(InputError, match=expected_message):
        decode_baseline(content.replace(old, new), "baseline.json")
