"""The report as blocks: the tables of weeks, criteria, slices and runs, drift, and the changes of judge."""

from collections.abc import Iterable

from tareweight.core.results import Estimate
from tareweight.render.dates import format_date
from tareweight.render.links import build_url
from tareweight.render.messages.report import describe_drift_alarms, describe_judge_change
from tareweight.render.view_models import Block, Cell, EstimateCell, StatusCell, TableBlock, TextBlock
from tareweight.results.report import Report
from tareweight.results.weekly import SuccessBasis, WeeklyMetrics

MAX_LISTED_WEEKS = 8
MAX_LISTED_JUDGE_CHANGES = 8
MAX_LISTED_SLICES = 12
_MISSING = "–"
_BASIS_TITLES: dict[SuccessBasis | None, str] = {
    "corrected": "corrected",
    "judge": "judge",
    "people": "human raters",
    "checks": "checks",
    None: _MISSING,
}


def build_blocks(result: Report) -> list[Block]:
    blocks: list[Block] = []
    if result.weeks:
        blocks.append(build_weeks_table(result.weeks[-MAX_LISTED_WEEKS:]))
        blocks += build_breakdown_tables(result)
    if not all(run.in_weeks for run in result.runs):
        blocks.append(build_runs_table(result))
    if alarms := describe_drift_alarms(result):
        blocks.append(TextBlock("Drift", "\n".join(alarms)))
    if changes := describe_recent_judge_changes(result):
        blocks.append(TextBlock("Changes of judge", "\n".join(changes)))
    return blocks


def build_weeks_table(weeks: list[WeeklyMetrics], *, include_all_rates: bool = False) -> TableBlock:
    """Build a table with a row for each judge of each week."""
    rows = [(week, metrics) for week in weeks for metrics in week.judge_metrics]
    columns: dict[str, list[Cell]] = {
        "Week of": [format_date(week.start, with_year=True) for week, _ in rows],
        "Items": [f"{week.items:,}" if metrics is week else "earlier judge" for week, metrics in rows],
        "Success": _build_cells(metrics.success_rate for _, metrics in rows),
        "By": [_BASIS_TITLES[metrics.success_basis] for _, metrics in rows],
    }
    if include_all_rates:
        columns["By the judge"] = _build_cells(metrics.success_by_judge for _, metrics in rows)
        columns["By human raters"] = _build_cells(
            week.success_by_people if metrics is week else None for week, metrics in rows
        )
    columns["Agreement"] = _build_cells(metrics.agreement for _, metrics in rows)
    columns[""] = [StatusCell("drift") if metrics.drift else "" for _, metrics in rows]
    return _build_table("", columns, [build_url("items", week=week.start) for week, _ in rows])


def build_breakdown_tables(report: Report) -> list[TableBlock]:
    """Build the latest week's table of criteria, and its table of slices for each column of `by`."""
    tables = [_build_criteria_table(report)] if report.criteria else []
    return tables + [_build_slice_table(report, column) for column in report.weeks[-1].slices]


def build_runs_table(report: Report) -> TableBlock:
    runs = report.runs
    columns: dict[str, list[Cell]] = {
        "Run": [run.id for run in runs],
        "Data": [run.source for run in runs],
        "Items": [f"{run.items:,}" for run in runs],
        "Success": _build_cells(run.success_rate for run in runs),
        "In the weeks": ["yes" if run.in_weeks else "no" for run in runs],
        "": [_build_verdict_cell(run.verdict) for run in runs],
    }
    title = "Runs"
    if report.run_count > len(runs):
        title = f"The latest {len(runs)} of {report.run_count:,} runs (tare view lists all)"
    return _build_table(title, columns, [build_url("run", id=run.id) for run in runs])


def describe_recent_judge_changes(report: Report) -> list[str]:
    if report.criteria:
        parts = report.criteria.items()
        return [f"{name}: {line}" for name, part in parts for line in describe_recent_judge_changes(part)]
    return [describe_judge_change(change) for change in report.judge_changes[-MAX_LISTED_JUDGE_CHANGES:]]


def _build_criteria_table(report: Report) -> TableBlock:
    weeks = {name: part.weeks[-1] for name, part in report.criteria.items()}
    columns: dict[str, list[Cell]] = {
        "Criterion": [*weeks],
        "Passed by the judge": _build_cells(week.pass_rate for week in weeks.values()),
        "Agreement": _build_cells(week.agreement for week in weeks.values()),
        "": [StatusCell("drift") if part.drift else "" for part in report.criteria.values()],
    }
    urls = [
        build_url("items", week=week.start, criterion=name, verdict="fail") for name, week in weeks.items()
    ]
    return _build_table("Latest week, by criterion", columns, urls)


def _build_slice_table(report: Report, column: str) -> TableBlock:
    week = report.weeks[-1]
    rates = week.slices[column]
    values = sorted(rates, key=lambda value: rates[value].value)[:MAX_LISTED_SLICES]
    columns: dict[str, list[Cell]] = {
        column: [value or "(empty)" for value in values],
        f"Success, by the {'judge' if week.judge else 'checks'}": _build_cells(map(rates.get, values)),
    }
    for previous in report.weeks[-2:-1]:
        if previous.judge == week.judge:
            earlier_rates = map(previous.slices.get(column, {}).get, values)
            columns[f"Week of {format_date(previous.start)}"] = _build_cells(earlier_rates)
    title = f"Latest week, by {column}"
    if len(rates) > len(values):
        title += f": the worst {len(values)} of {len(rates):,} (--json has all)"
    urls = [build_url("items", week=week.start, slice=f"{column}={value}") for value in values]
    return _build_table(title, columns, urls)


def _build_table(title: str, columns: dict[str, list[Cell]], row_urls: list[str]) -> TableBlock:
    """Empty columns are omitted."""
    columns = {
        name: cells for name, cells in columns.items() if any(cell not in ("", _MISSING) for cell in cells)
    }
    return TableBlock(title, tuple(columns), list(zip(*columns.values(), strict=True)), row_urls=row_urls)


def _build_verdict_cell(verdict: str | None) -> Cell:
    match verdict:
        case "pass" | "fail" | "inconclusive" | "ungated" | "invalid":
            return StatusCell(verdict)
    return StatusCell("interrupted")


def _build_cells(estimates: Iterable[Estimate | None]) -> list[Cell]:
    return [EstimateCell(estimate) if estimate else _MISSING for estimate in estimates]
