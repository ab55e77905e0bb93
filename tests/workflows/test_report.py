import json
from dataclasses import astuple
from datetime import date, timedelta
from pathlib import Path
from statistics import fmean

import pytest

import tareweight as tw
from tareweight.stats.intervals import estimate_binomial_proportion
from tareweight.store import trends
from tests.support import comparison_fixtures
from tests.support.weekly_history import (
    MONDAY,
    is_good,
    label_run,
    make_timestamp,
    make_week_rows,
    store_twelve_weeks,
)

SIGNALS = {"checks": ["json", {"max_words": 40}], "similarity": ["rouge"]}


def to_approx(estimate):
    return pytest.approx(astuple(estimate), abs=1e-6)


def test_weekly_metrics_equal_those_of_a_run_on_that_week(store, monkeypatch):
    monkeypatch.setattr(trends, "ROWS_PER_PARTITION", 170)
    runs = []
    for week in range(2):
        rows = make_week_rows(week, 500, judge=None)
        rows = [row | {"question": f"Order {n % 60}?"} for n, row in enumerate(rows)]
        judge = lambda question, answer: 9 if is_good(answer) else 3  # noqa: E731
        runs.append(tw.run(rows, judge=judge, scale="1-10", relevance=False, store=store, **SIGNALS))
    tw.run(make_week_rows(0, 30), name="another", store=store)
    report = tw.report(store=store)
    assert [week.start for week in report.weeks] == [MONDAY, MONDAY + timedelta(7)]
    for week, run in zip(report.weeks, runs, strict=True):
        assert (week.items, week.judged, week.judge) == (500, run.judged, run.judge)
        assert run.judged < 250
        for name in ("pass_rate", "mean_score", "success_rate", "cost_per_success", "latency"):
            assert astuple(getattr(week, name)) == to_approx(getattr(run, name)), name
        for kind in ("checks", "triggers", "similarity"):
            estimates = {name: astuple(estimate) for name, estimate in getattr(week, kind).items()}
            assert estimates == {name: to_approx(estimate) for name, estimate in getattr(run, kind).items()}


def test_weeks_start_on_monday_in_utc_and_repeated_runs_count_once():
    times = ["2026-11-15T23:59:59Z", "2026-11-16T00:00:00Z", "2026-11-16T00:30:00+01:00", "2027-01-01"]
    rows = [{"answer": f"a{n}", "timestamp": timestamp} for n, timestamp in enumerate(times)]
    tw.run(rows)
    tw.run(rows)
    weeks = [(week.start, week.items) for week in tw.report().weeks]
    assert weeks == [(date(2026, 11, 9), 2), (date(2026, 11, 16), 1), (date(2026, 12, 28), 1)]


def test_runs_of_one_week_can_have_different_signals():
    rows = make_week_rows(0, 60, judge=None)
    first = tw.run(rows[:20], checks=["json"], similarity=["bleu"])
    second = tw.run(rows[20:], checks=[{"regex": "30 days"}], similarity=["rouge"])
    (week,) = tw.report().weeks
    assert week.checks == first.checks | second.checks
    assert {name: estimate.n for name, estimate in week.similarity.items()} == {
        "bleu": 20,
        **dict.fromkeys(second.similarity, 40),
    }
    assert week.success_basis == "checks"
    assert week.success_rate.value * 60 == pytest.approx(
        20 * first.success_rate.value + 40 * second.success_rate.value
    )


def test_only_blind_random_labels_count_and_only_in_their_week():
    runs = [tw.run(make_week_rows(week, 200)).run for week in range(2)]
    labels = label_run(runs[0], lambda _: 0.3)
    for source in ("weekly", "calibration"):
        label_run(runs[1], lambda _: 0.5, source=source)
    label_run(runs[1], lambda _: 0.5, was_verdict_visible=True)
    first, second = tw.report().weeks
    assert (first.labels, first.agreement.n, first.success_basis) == (labels, labels, "corrected")
    assert (second.labels, second.success_basis) == (0, "judge")
    assert second.agreement is second.success_by_people is second.success_corrected is None


def test_label_of_a_recurring_item_counts_in_one_week():
    rows = [
        {"question": "Hi?", "answer": "30 days", "verdict": "pass", "timestamp": make_timestamp(n)}
        for n in (-90, -89)
    ]
    label_run(tw.run(rows).run, lambda _: 1.0)
    assert [week.labels for week in tw.report().weeks] == [0, 1]


def test_fully_labeled_week_has_exact_proportions():
    rows = make_week_rows(0, 150, agreement=0.7)
    label_run(tw.run(rows).run, lambda _: 1.0)
    (week,) = tw.report().weeks
    agreement_count = sum((row["verdict"] == "pass") == is_good(row["answer"]) for row in rows)
    assert astuple(week.agreement) == to_approx(estimate_binomial_proportion(agreement_count, 150))
    true_rate = fmean(is_good(row["answer"]) for row in rows)
    assert (week.success_by_people.value, week.success_corrected.value) == pytest.approx(
        (true_rate, true_rate)
    )


@pytest.mark.parametrize(("judged", "judged_weight"), [(1.0, 1), (0.2, 1), (0.2, 5)])
def test_oversampled_labels_are_reweighted(judged, judged_weight):
    def get_probability(row):
        probability = 0.2 if row.verdict and not row.verdict.passed else 0.05
        return probability * (judged_weight if row.verdict else 1)

    for week in range(20):
        rows = make_week_rows(week - 20, 600, quality=0.8, agreement=0.8, judged=judged)
        label_run(tw.run(rows).run, get_probability, seed=week)
    weeks = tw.report().weeks
    for name in ("success_corrected", "success_by_people", "agreement"):
        estimates = [estimate for week in weeks if (estimate := getattr(week, name))]
        assert len(estimates) >= 19
        assert fmean(estimate.value for estimate in estimates) == pytest.approx(0.8, abs=0.05), name
        assert fmean(estimate.low <= 0.8 <= estimate.high for estimate in estimates) >= 0.85, name
    assert fmean(week.success_by_judge.value for week in weeks) < 0.72


def test_human_labels_give_a_success_rate_without_a_judge():
    run = tw.run(make_week_rows(0, 100, judge=None)).run
    assert "no success rate" in tw.report().summary
    label_run(run, lambda _: 0.2)
    (week,) = tw.report().weeks
    assert (week.success_basis, week.success_rate, week.judge) == ("people", week.success_by_people, None)


def test_judge_change_and_drift_are_reported():
    store_twelve_weeks(300, similarity=[])
    report = tw.report()
    assert [astuple(change) for change in report.judge_changes] == [
        (MONDAY + timedelta(weeks=4), "support-judge-1", "support-judge-2")
    ]
    assert report.drift.since == MONDAY + timedelta(weeks=10)
    assert report.drift.before.n == sum(week.agreement.n for week in report.weeks[4:10])
    assert not any(week.drift for week in report.weeks[:10])
    assert "has drifted" in report.summary
    tw.run(make_week_rows(12, 20, judge="support-judge-3"))
    report = tw.report()
    assert report.drift is None
    assert "from the week" not in report.summary


def test_two_judges_of_one_week_have_separate_metrics():
    rows = make_week_rows(0, 40)
    tw.run([row | {"judge": "lenient", "verdict": "pass"} for row in rows[20:]])
    tw.run([row | {"judge": "strict", "verdict": "fail"} for row in rows[:20]])
    (week,) = tw.report().weeks
    assert [(metrics.judge, metrics.pass_rate.value) for metrics in week.judge_metrics] == [
        ("strict", 0),
        ("lenient", 1),
    ]


def test_week_over_the_unscored_limit_has_no_judge_metrics():
    tw.run([row | {"verdict": "error"} if n < 3 else row for n, row in enumerate(make_week_rows(0, 40))])
    report = tw.report()
    assert (report.weeks[0].unscored, report.weeks[0].pass_rate, report.weeks[0].success_rate) == (
        3,
        None,
        None,
    )
    assert "unscored" in report.warnings[0]


@pytest.mark.parametrize(("quality", "phrase"), [(0.5, "down "), (0.8, "no clear change"), (1, "up ")])
def test_summary_reports_only_significant_changes(quality, phrase):
    tw.run([*make_week_rows(0, 200, quality=0.8), *make_week_rows(1, 200, quality=quality)])
    assert phrase in tw.report().summary


def test_latest_results_round_trip_through_the_store():
    judge = comparison_fixtures.make_bradley_terry_judge(logistic=True)
    tw.audit(comparison_fixtures.make_pair_rows(30, 0.9), judge=judge)
    audit = tw.audit(comparison_fixtures.make_pair_rows(60, 0.5), judge=judge)
    calibration = tw.calibrate([row | {"human": is_good(row["answer"])} for row in make_week_rows(0, 60)])
    old, new, newer = (comparison_fixtures.make_answer_rows(20, n, system=f"v{n}") for n in range(3))
    compared = [tw.compare(old, other, judge=judge, seed=n) for n, other in enumerate((new, newer, new))]
    ranking = tw.rank(comparison_fixtures.make_system_rows(3, 10), judge=judge, top=1)
    report = tw.report()
    assert (report.audit, report.calibration, report.rankings) == (audit, calibration, [ranking])
    assert report.comparisons == [compared[2], compared[1]]
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["audit"] == audit.to_dict()


def test_report_and_export_create_no_store():
    assert (tw.report().weeks, tw.report(store=False).exit_code) == ([], 0)
    with pytest.raises(tw.InputError, match="No items are stored"):
        tw.export()
    assert not list(Path().iterdir())
