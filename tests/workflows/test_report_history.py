"""What the report makes of labels, trends, runs outside the weeks, replaced judges and criteria."""

import re
from dataclasses import astuple
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import tareweight as tw
from tareweight.api.context import open_context
from tareweight.render.html_pages import render_page
from tareweight.workflows.report.drift_alarm import find_drift_alarm
from tests.support import comparison_fixtures
from tests.support.cli import run_tare, run_tare_json
from tests.support.exporting import export_rows
from tests.support.synthetic_data import judge_answer_fairly, make_answer_rows
from tests.support.weekly_history import MONDAY, is_good, make_criteria_rows, make_timestamp, make_week_rows

CRITERIA = {"policy": {}, "tone": {"scale": ["rude", "flat", "warm"], "pass_at": "flat"}}


def add_labels(rows, step=1):
    return [row | {"human": is_good(row["answer"])} if n % step == 0 else row for n, row in enumerate(rows)]


def make_rate_rows(rates, row_count=100):
    return [
        {"answer": f"{week} {n}", "verdict": n < rate * row_count, "timestamp": make_timestamp(week)}
        for week, rate in enumerate(rates)
        for n in range(row_count)
    ]


def test_random_labels_from_a_file_count_and_raise_the_alarm():
    rows = [row for week in range(4) for row in make_week_rows(week, 120, quality=0.9, agreement=0.97)]
    rows += [row | {"verdict": "pass"} for week in (4, 5) for row in make_week_rows(week, 120, quality=0.45)]
    tw.calibrate(add_labels(rows, 2))
    tw.run(add_labels(rows, 2), labels="random")
    report = tw.report()
    assert [(week.labels, week.success_basis) for week in report.weeks] == [(60, "corrected")] * 6
    assert report.weeks[-1].success_rate.value == pytest.approx(0.45, abs=0.12)
    assert (report.trend.direction, report.excluded_labels) == ("decrease", {})
    with open_context() as context:
        assert find_drift_alarm(context.store, context.config, "judge-1") == report.drift is not None
        assert find_drift_alarm(context.store, context.config, "judge-2") is None


def test_labels_that_are_left_out_are_named():
    tw.run(add_labels(make_week_rows(0, 40), 4))
    report = tw.report()
    assert (report.weeks[0].labels, report.excluded_labels) == (0, {"file": 10})
    assert "10 from a file without `labels: random`" in report.warnings[0]


def test_gradual_fall_is_reported_with_its_size():
    tw.run(make_rate_rows([0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.65, 0.6]))
    report = tw.report()
    assert (report.trend.since, report.trend.change.value) == (MONDAY, pytest.approx(-0.35))
    assert "down 35 points over 8 weeks, from 95%" in report.summary


def test_last_step_outranks_an_opposite_slope():
    tw.run(make_rate_rows([0.4, 0.6, 0.8, 0.95, 0.7]))
    assert "down 25 points from 95%" in tw.report().summary


def test_steady_noisy_weeks_have_no_trend():
    tw.run(make_rate_rows(np.random.default_rng(1).binomial(100, 0.8, 10) / 100))
    assert "no clear change over 10 weeks" in tw.report().summary


def test_candidate_without_timestamps_is_listed_but_not_in_the_weeks():
    tw.run(make_week_rows(0, 50, judge=None), checks=["json"])
    weeks = tw.report().weeks
    rejected = tw.run(
        [{"answer": f"{n} x"} for n in range(20)], checks=["json"], gate={"min_success_rate": 0.9}
    )
    report = tw.report()
    assert report.weeks == weeks
    assert [(run.verdict, run.in_weeks) for run in report.runs] == [("fail", False), ("ungated", True)]
    assert rejected.run in render_page(report)


def test_future_row_is_left_out_and_its_run_can_be_deleted(store):
    rows = add_labels(make_week_rows(0, 20))
    mistaken = tw.run([rows[0] | {"timestamp": "2062-01-05"}, *rows[1:]], store=store)
    tw.run(rows, store=store)
    report = tw.report(store=store)
    assert [(week.start, week.items) for week in report.weeks] == [(MONDAY, 20)]
    assert f"`tare delete {mistaken.run}`" in report.warnings[-1]
    deletion = tw.delete(mistaken.run, store=store)
    assert (deletion.rows, deletion.judgements, deletion.deleted) == (20, 20, True)
    assert "future" not in str(tw.report(store=store).warnings)
    assert [row["human"] == "pass" for row in export_rows(store=store)] == [row["human"] for row in rows]


def test_delete_command_shows_the_run_and_needs_confirmation():
    run = tw.run(make_week_rows(0, 5)).run
    refused = run_tare("delete", run, input="")
    assert (refused.returncode, "5 rows, 5 judgements" in refused.stderr) == (2, True)
    assert (tw.delete("last", dry_run=True).deleted, tw.report().items) == (False, 5)
    assert run_tare_json("delete", "last", "--yes")["run"] == run
    assert (tw.report().items, tw.report().latest_run) == (0, None)
    with pytest.raises(tw.InputError, match="no run 'last'"):
        tw.delete("last")


def test_pass_of_a_replaced_judge_is_not_shown_as_a_pass():
    rows = make_answer_rows(60)
    first, second = (tw.Judge(judge_answer_fairly, version=version) for version in "12")
    assert tw.calibrate(rows, judge=first).verdict == "pass"
    assert tw.report().replaced_by == {}
    assert tw.report(judge="openai/other").replaced_by == {"calibrate": "openai/other"}
    run = tw.run(rows, judge=second)
    report = tw.report()
    assert report.replaced_by == {"calibrate": run.judge}
    assert re.search(r"Calibration <span[^>]*>other judge<", render_page(report))


def test_report_of_comparisons_leads_with_the_latest_and_keeps_its_next_step():
    systems = [comparison_fixtures.make_answer_rows(6, 0, system=name) for name in ("old", "new")]
    result = tw.compare(*systems, judge=comparison_fixtures.make_bradley_terry_judge(logistic=True))
    report = tw.report()
    assert report.summary == f"Latest comparison: {result.summary}"
    assert render_page(report).count("<dt>Next</dt>") == len(report.next_steps) + len(result.next_steps) > 1


def test_criteria_have_their_own_weeks_and_success_needs_all(store):
    rows = make_criteria_rows(0, 80)
    run = tw.run(rows, criteria=CRITERIA, labels="random", by=["language"], store=store)
    report = tw.report(store=store)
    (week,) = report.weeks
    is_clean = ["can't" not in row["answer"] for row in rows]
    for prefix, estimate in (("verdict", week.success_by_judge), ("human", week.success_by_people)):
        passes = [row[f"{prefix}_policy"] == "pass" and row[f"{prefix}_tone"] != "rude" for row in rows]
        assert estimate.value == pytest.approx(fmean(np.logical_and(passes, is_clean)))
    for name, part in report.criteria.items():
        assert astuple(part.weeks[0].pass_rate) == pytest.approx(astuple(run.criteria[name].pass_rate))
    assert report.criteria["tone"].weeks[0].score_range == (1, 3)
    assert {value: rate.n for value, rate in week.slices["language"].items()} == {"en": 60, "de": 20}


def test_results_of_each_criterion_are_shown():
    result = tw.calibrate(make_criteria_rows(0, 40), criteria=CRITERIA)
    report = tw.report()
    assert {name: part.calibration for name, part in report.criteria.items()} == result.criteria
    assert all(f"<h2>Calibration: {name}</h2>" in render_page(report) for name in CRITERIA)


def test_past_judge_keeps_its_scale():
    tw.run([{"answer": f"{n}", "verdict": 100 - n % 40, "judge": "old"} for n in range(30)], scale="0-100")
    (week,) = tw.report(scale="1-5").weeks
    assert week.score_range == (0, 100)
    assert week.mean_score.low < week.mean_score.value < week.mean_score.high


def test_report_replaces_only_a_report():
    Path("page.html").write_text("<html><title>Mine</title></html>")
    with pytest.raises(tw.InputError, match="did not write"):
        tw.report("page.html")
    assert "Mine" in Path("page.html").read_text()
    tw.report("report.html")
    tw.run(make_week_rows(0, 5))
    tw.report("report.html")
    assert "Week by week" in Path("report.html").read_text("utf-8")
