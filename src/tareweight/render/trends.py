"""The weekly charts of the report."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from tareweight.core.formatting import Unit
from tareweight.core.results import Estimate
from tareweight.render.blocks.run import TRIGGER_TITLES
from tareweight.render.charts import Chart, LineStyle, Series, Span
from tareweight.render.timeline import Timeline
from tareweight.results.weekly import JudgeMetrics, WeeklyMetrics

_SignalGetter = Callable[[WeeklyMetrics], Mapping[str, Estimate | None]]


def build_primary_charts(timeline: Timeline) -> list[Chart]:
    """Build the success and agreement charts, omitting one that has no data."""
    return _drop_empty_series([_build_success_chart(timeline), _build_agreement_chart(timeline)])


def build_secondary_charts(timeline: Timeline) -> list[Chart]:
    """Build a chart for each check, trigger and similarity metric, and for score, latency and cost."""
    charts = [
        *_iter_signal_charts(timeline),
        _build_score_chart(timeline),
        _build_latency_chart(timeline),
        _build_cost_chart(timeline),
    ]
    return [_attach_latest_estimate(chart, timeline) for chart in _drop_empty_series(charts)]


def build_criterion_charts(name: str, timeline: Timeline) -> list[Chart]:
    """Build one criterion's charts of the judge's pass rate, its agreement and its mean score."""
    pass_rate_chart = Chart(
        "Passed by the judge",
        "share",
        [
            Series(
                "Passed", "primary", timeline.build_judge_points(lambda metrics: metrics.pass_rate, "share")
            )
        ],
        judge_change_positions=timeline.locate_judge_changes(),
        filters={"verdict": "fail"},
    )
    charts = {
        "passed": pass_rate_chart,
        "agreement": _build_agreement_chart(timeline),
        "mean score": _build_score_chart(timeline),
    }
    named_charts = [
        replace(chart, title=f"{name}: {title}", caption="", filters=chart.filters | {"criterion": name})
        for title, chart in charts.items()
    ]
    return [_attach_latest_estimate(chart, timeline) for chart in _drop_empty_series(named_charts)]


def _build_success_chart(timeline: Timeline) -> Chart:
    def build_series(
        name: str, style: LineStyle, get_rate: Callable[[JudgeMetrics], Estimate | None]
    ) -> Series:
        return Series(name, style, timeline.build_judge_points(get_rate, "share"))

    has_corrected_rate = any(week.success_corrected for week in timeline.weeks)
    judge_style: LineStyle = "secondary" if has_corrected_rate else "primary"
    return Chart(
        "Success",
        "share",
        [
            build_series("By the checks alone", "checks", lambda metrics: metrics.success_by_checks),
            build_series("By human raters", "human", _get_human_success_rate),
            build_series("By the judge", judge_style, lambda metrics: metrics.success_by_judge),
            build_series("Corrected", "primary", lambda metrics: metrics.success_corrected),
        ],
        caption="Passes every check, is neither a refusal nor empty, and is graded a pass.",
        filters={"outcome": "failure"},
        judge_change_positions=timeline.locate_judge_changes(),
    )


def _get_human_success_rate(metrics: JudgeMetrics) -> Estimate | None:
    """The rate covers the whole week, so it is plotted only with the week's last judge."""
    return metrics.success_by_people if isinstance(metrics, WeeklyMetrics) else None


def _build_agreement_chart(timeline: Timeline) -> Chart:
    alert_positions = {position.x for position in timeline.judge_positions if position.metrics.drift}
    points = [
        replace(point, has_alert=point.x in alert_positions)
        for point in timeline.build_judge_points(lambda metrics: metrics.agreement, "share")
    ]
    alert_runs = [list(run) for has_alert, run in groupby(points, lambda point: point.has_alert) if has_alert]
    margin = timeline.week_width / 2
    return Chart(
        "Agreement with human raters",
        "share",
        [Series("Agreement", "primary", points)],
        caption="How often the judge's verdict equals a blind label on a random sample.",
        filters={"disagreement": "human"},
        judge_change_positions=timeline.locate_judge_changes(),
        alert_spans=[Span(max(run[0].x - margin, 0), min(run[-1].x + margin, 100)) for run in alert_runs],
    )


def _iter_signal_charts(timeline: Timeline) -> Iterator[Chart]:
    def build_chart(title: str, unit: Unit, get_signals: _SignalGetter, name: str, **filters: str) -> Chart:
        points = timeline.build_week_points(lambda week: get_signals(week).get(name), unit)
        return Chart(title, unit, [Series(title, "primary", points)], filters=filters)

    weeks = timeline.weeks
    for name in dict.fromkeys(name for week in weeks for name in week.checks):
        yield build_chart(f"Check: {name}", "share", lambda week: week.checks, name, check=name)
    for name, title in TRIGGER_TITLES.items():
        has_fired = any(rate and rate.value for rate in (week.triggers.get(name) for week in weeks))
        if name == "refusal" or has_fired:
            yield build_chart(title, "share", lambda week: week.triggers, name, trigger=name)
    for name in dict.fromkeys(name for week in weeks for name in week.similarity):
        yield build_chart(f"Similarity: {name}", "number", lambda week: week.similarity, name)


def _build_score_chart(timeline: Timeline) -> Chart:
    points = timeline.build_judge_points(lambda metrics: metrics.mean_score, "number")
    series = [Series("Mean score", "primary", points)]
    bounds = [bound for position in timeline.judge_positions for bound in position.metrics.score_range or ()]
    return Chart(
        "Judge's mean score",
        "number",
        series,
        judge_change_positions=timeline.locate_judge_changes(),
        filters={"verdict": "judged"},
        value_range=Span(min(bounds), max(bounds)) if bounds else None,
    )


def _build_cost_chart(timeline: Timeline) -> Chart:
    points = timeline.build_judge_points(lambda metrics: metrics.cost_per_success, "usd", split_by_basis=True)
    series = [Series("Cost per success", "primary", points)]
    return Chart("Cost per success", "usd", series, judge_change_positions=timeline.locate_judge_changes())


def _build_latency_chart(timeline: Timeline) -> Chart:
    series = [
        Series("95th percentile", "secondary", timeline.build_week_points(_get_p95_latency, "seconds")),
        Series("Median", "primary", timeline.build_week_points(_get_median_latency, "seconds")),
    ]
    return Chart("Latency", "seconds", series)


def _get_p95_latency(week: WeeklyMetrics) -> Estimate | None:
    return _make_point_estimate(week.latency.p95, week.latency.n) if week.latency else None


def _get_median_latency(week: WeeklyMetrics) -> Estimate | None:
    """A week with too few rows for an interval still has a median."""
    if week.median_latency or not week.latency:
        return week.median_latency
    return _make_point_estimate(week.latency.median, week.latency.n)


def _make_point_estimate(value: float, row_count: int) -> Estimate:
    return Estimate(value, value, value, row_count)


def _drop_empty_series(charts: list[Chart]) -> list[Chart]:
    """Drop each series that has no points, and each chart that then has no series."""
    charts = [replace(chart, series=[series for series in chart.series if series.points]) for chart in charts]
    return [chart for chart in charts if chart.series]


def _attach_latest_estimate(chart: Chart, timeline: Timeline) -> Chart:
    last_point = chart.series[-1].points[-1]
    is_in_latest_week = last_point.x > 100 - timeline.week_width
    return replace(chart, latest=last_point.cell) if is_in_latest_week else chart
