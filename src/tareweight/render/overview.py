"""The view model of the report page: the latest week's tiles, the charts and the stored results."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from tareweight.core.results import Result
from tareweight.render.blocks import report as blocks
from tareweight.render.charts import Chart, Tick
from tareweight.render.links import build_url
from tareweight.render.messages.report import RESULT_TITLES, describe_drift_alarms, describe_replacement
from tareweight.render.timeline import Timeline
from tareweight.render.trends import build_criterion_charts, build_primary_charts, build_secondary_charts
from tareweight.render.view_models import EstimateCell, TableBlock
from tareweight.results.report import Report
from tareweight.results.weekly import WeeklyMetrics

_MAX_TILES = 4


@dataclass(frozen=True)
class Tile:
    title: str
    cell: EstimateCell
    url: str
    has_alert: bool = False


@dataclass(frozen=True)
class ResultSection:
    anchor: str
    title: str
    result: Result
    created_on: date
    replacement_message: str | None  # set if the result is of a judge that is no longer used


@dataclass(frozen=True)
class TrendSection:
    week_count: int
    date_ticks: list[Tick]
    primary_charts: list[Chart]
    secondary_charts: list[Chart]
    judge_changes: list[str]
    breakdowns: list[TableBlock]
    table: TableBlock


@dataclass(frozen=True)
class Overview:
    created_on: date
    drift_messages: list[str]
    tiles: list[Tile]
    trends: TrendSection | None
    runs: TableBlock | None
    sections: list[ResultSection]


def build_overview(report: Report) -> Overview:
    return Overview(
        created_on=date.today(),
        drift_messages=describe_drift_alarms(report),
        tiles=_build_tiles(report.weeks[-1]) if report.weeks else [],
        trends=_build_trend_section(report) if report.weeks else None,
        runs=blocks.build_runs_table(report) if report.run_count > 1 else None,
        sections=list(_iter_result_sections(report)),
    )


def _build_tiles(week: WeeklyMetrics) -> list[Tile]:
    def link_items(**filters: str) -> str:
        return build_url("items", week=week.start, **filters)

    tiles = []
    if week.success_rate:
        tiles.append(Tile("Success", EstimateCell(week.success_rate), link_items(outcome="failure")))
    if week.agreement:
        url = link_items(disagreement="human")
        tiles.append(Tile("Agreement with human raters", EstimateCell(week.agreement), url, bool(week.drift)))
    if week.cost_per_success:
        tiles.append(Tile("Cost per success", EstimateCell(week.cost_per_success, "usd"), link_items()))
    if week.median_latency:
        tiles.append(Tile("Median latency", EstimateCell(week.median_latency, "seconds"), link_items()))
    if refusal_rate := week.triggers.get("refusal"):
        tiles.append(Tile("Refusals", EstimateCell(refusal_rate), link_items(trigger="refusal")))
    return tiles[:_MAX_TILES]


def _build_trend_section(report: Report) -> TrendSection:
    timeline = Timeline(report.weeks)
    criterion_charts = [
        chart
        for name, part in report.criteria.items()
        for chart in build_criterion_charts(name, Timeline(part.weeks))
    ]
    return TrendSection(
        week_count=len(timeline.weeks),
        date_ticks=timeline.build_date_ticks(),
        primary_charts=build_primary_charts(timeline),
        secondary_charts=criterion_charts + build_secondary_charts(timeline),
        judge_changes=blocks.describe_recent_judge_changes(report),
        breakdowns=blocks.build_breakdown_tables(report),
        table=blocks.build_weeks_table(timeline.weeks[::-1], include_all_rates=True),
    )


def _iter_result_sections(report: Report) -> Iterator[ResultSection]:
    for part_number, part in enumerate([report, *report.criteria.values()]):
        results = [
            part.latest_run,
            part.audit,
            part.calibration,
            part.tuning,
            *part.comparisons,
            *part.rankings,
        ]
        dates_by_command = {command: iter(dates) for command, dates in part.dates.items()}
        for number, result in enumerate(filter(None, results), 1):
            command = result.command
            title = "Latest run" if command == "run" else RESULT_TITLES[command]
            replacement = part.replaced_by.get(command)
            yield ResultSection(
                anchor=f"{command}-{part_number}-{number}",
                title=f"{title}: {part.criterion}" if part.criterion else title,
                result=result,
                created_on=next(dates_by_command[command]),
                replacement_message=replacement and describe_replacement(command, replacement),
            )
