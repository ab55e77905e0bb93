"""The metrics of each calendar week, from the stored rows of all runs and their random labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from tareweight.core.weeks import get_week_start, to_week_number
from tareweight.metrics.drift import AgreementSample, detect_drift
from tareweight.metrics.row_groups import (
    RowGroup,
    compute_judge_metrics,
    estimate_human_success,
    estimate_slice_success,
)
from tareweight.metrics.run_metrics import summarize_latency
from tareweight.metrics.weekly_labels import split_by_value
from tareweight.results.weekly import JudgeMetrics, WeeklyMetrics
from tareweight.stats.intervals import estimate_bounded_mean, estimate_proportion
from tareweight.stats.quantiles import estimate_median
from tareweight.store.records import TrendColumns

_DEFAULT_SCORE_RANGE = (1.0, 10.0)  # the only range in format 1, which did not store it


def compute_weekly_metrics(
    trends: TrendColumns, max_unscored_fraction: float, score_ranges: Mapping[str, tuple[float, float]]
) -> list[WeeklyMetrics]:
    """Return the metrics of each week that has rows, oldest first, with each judge's drift alerts.

    Args:
        trends: The rows, with the columns of `build_label_columns`.
        score_ranges: The range of the scores, by judge.
    """
    week_numbers = to_week_number(trends.columns["timestamp"].astype(np.int64))
    weeks = []
    samples_by_judge: dict[str | None, dict[date, AgreementSample]] = defaultdict(dict)
    for indices in split_by_value(np.arange(len(week_numbers)), week_numbers):
        week_start = get_week_start(int(week_numbers[indices[0]]))
        rows = RowGroup(trends.take(indices[np.argsort(trends.columns["question"][indices])]))
        judge_metrics = []
        for judge, judge_rows in _split_by_judge(rows, trends.judges):
            score_range = score_ranges.get(judge or "", _DEFAULT_SCORE_RANGE)
            judge_metrics.append(compute_judge_metrics(judge_rows, judge, max_unscored_fraction, score_range))
            if len(judge_rows.agreement_sample):
                samples_by_judge[judge][week_start] = judge_rows.agreement_sample
        week = _summarize_week(week_start, rows, judge_metrics)
        if week.success_by_judge or week.success_by_checks:
            slices = estimate_slice_success(judge_rows, trends.slice_values, has_judge=judge is not None)
            week = replace(week, slices=slices)
        weeks.append(week)
    return _attach_drift_alerts(weeks, samples_by_judge)


def _split_by_judge(rows: RowGroup, judges: list[str]) -> Iterator[tuple[str | None, RowGroup]]:
    """Yield each judge's rows, the earliest judge first. Unjudged runs count only in a week with no judge."""
    judge_indices = np.flatnonzero(np.bincount(rows["judge"] + 1)[1:]).tolist()
    if not judge_indices:
        yield None, rows
    for index in sorted(judge_indices, key=lambda index: rows["timestamp"][rows["judge"] == index].mean()):
        yield judges[index], rows.select_rows(rows["judge"] == index)


def _summarize_week(start: date, rows: RowGroup, judge_metrics: list[JudgeMetrics]) -> WeeklyMetrics:
    checks, triggers, similarity = map(rows.get_signals, ("checks", "triggers", "similarity"))
    clusters = rows.clusters
    return WeeklyMetrics(
        start=start,
        items=len(rows),
        labels=rows.count_labeled_items(),
        checks={name: estimate_proportion(column, clusters=clusters) for name, column in checks.items()},
        triggers={name: estimate_proportion(column, clusters=clusters) for name, column in triggers.items()},
        similarity={
            name: estimate_bounded_mean(column, clusters=clusters) for name, column in similarity.items()
        },
        success_by_people=estimate_human_success(rows),
        latency=summarize_latency(rows["latency"]),
        median_latency=estimate_median(rows["latency"]),
        earlier_judges=judge_metrics[:-1],
        **vars(judge_metrics[-1]),
    )


def _attach_drift_alerts(
    weeks: list[WeeklyMetrics], samples_by_judge: dict[str | None, dict[date, AgreementSample]]
) -> list[WeeklyMetrics]:
    alerts = {
        (judge, week_start): alert
        for judge, samples in samples_by_judge.items()
        for week_start, alert in detect_drift(samples).items()
    }
    return [
        replace(
            week,
            drift=alerts.get((week.judge, week.start)),
            earlier_judges=[
                replace(metrics, drift=alerts.get((metrics.judge, week.start)))
                for metrics in week.earlier_judges
            ],
        )
        for week in weeks
    ]
