"""`tare report`: the weekly metrics of all stored runs, and the latest result of each other command."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tareweight.config.models import Config
from tareweight.metrics.success_trend import estimate_success_trend
from tareweight.metrics.weekly_changes import find_active_drift, find_judge_changes
from tareweight.render.messages import report as messages
from tareweight.results.audit import AuditResult
from tareweight.results.calibrate import CalibrationResult
from tareweight.results.compare import CompareResult
from tareweight.results.rank import RankResult
from tareweight.results.report import Report
from tareweight.results.run import RunResult
from tareweight.results.tune import TuneResult
from tareweight.store.lockfile import read_lockfile
from tareweight.store.records import RunRecord
from tareweight.workflows.context import CommandContext
from tareweight.workflows.report.stored_results import ResultLoader, find_replacement, summarize_runs
from tareweight.workflows.report.weeks import WeeklyHistory, get_future_cutoff, load_histories

if TYPE_CHECKING:
    from tareweight.store.project import Store

MAX_COMPARISONS = 5
MAX_RANKINGS = 3


def build_report(context: CommandContext) -> Report:
    return build_store_report(context.store, context.config)


def build_store_report(store: "Store | None", config: Config) -> Report:
    """Build the report from `store`, which is only read. With no store, the report is empty."""
    if store is None:
        return _build_criterion_report(None, config, "", WeeklyHistory(), [])
    runs = store.runs.load_all()
    names = _list_criteria(store, config, runs)
    histories = load_histories(store, config, names, runs)
    report, *criterion_reports = (
        _build_criterion_report(store, config, name, histories.get(name, WeeklyHistory()), runs)
        for name in ("", *names)
    )
    if names:
        report = _attach_criteria(report, dict(zip(names, criterion_reports, strict=True)))
    scored_runs = [run for run in runs if run.command == "run"]
    future_warnings = map(messages.describe_future_rows, store.trends.find_later_rows(get_future_cutoff()))
    return replace(
        report,
        runs=summarize_runs(store, scored_runs),
        run_count=len(scored_runs),
        warnings=[*report.warnings, *future_warnings],
    )


def _list_criteria(store: "Store", config: Config, runs: Sequence[RunRecord]) -> list[str]:
    """Return the config's criteria, or else those of the latest judged run, or else of the other results."""
    if config.criteria:
        return list(config.judges)
    names = next((run.criteria for run in runs if run.criteria), None) or store.results.list_criteria()
    return list(filter(None, names))


def _build_criterion_report(
    store: "Store | None", config: Config, name: str, history: WeeklyHistory, runs: Sequence[RunRecord]
) -> Report:
    weeks, loader = history.weeks, ResultLoader(store, name)
    report = Report(
        verdict="ungated",
        summary="",
        criterion=name or None,
        name=config.name,
        items=sum(week.items for week in weeks),
        weeks=weeks,
        trend=estimate_success_trend(weeks),
        excluded_labels=history.excluded_labels,
        judge_changes=find_judge_changes(weeks),
        audit=loader.load_latest(AuditResult),
        calibration=loader.load_latest(CalibrationResult),
        tuning=loader.load_latest(TuneResult),
        comparisons=loader.load_distinct(CompareResult, MAX_COMPARISONS, _get_compared_systems),
        rankings=loader.load_distinct(RankResult, MAX_RANKINGS, _get_ranked_systems),
        latest_run=loader.load_latest(RunResult),
        dates=loader.dates,
    )
    report = replace(
        report,
        drift=find_active_drift(weeks, report.latest_judge),
        replaced_by=_find_replacements(store, config, report, runs) if store else {},
    )
    return replace(
        report,
        summary=messages.format_summary(report, loader.newest),
        warnings=[*loader.warnings, *messages.list_warnings(report, config.limits.unscored)],
        next_steps=messages.list_next_steps(report),
    )


def _find_replacements(
    store: "Store", config: Config, report: Report, runs: Sequence[RunRecord]
) -> dict[str, str]:
    name = report.criterion or ""
    uses = store.results.list_judge_uses(name)
    uses += [(run.created_at, run.criteria[name].judge) for run in runs if name in run.criteria]
    recent_judges = [judge for _, judge in sorted(uses, reverse=True)]
    configured = config.judges.get(name, config.judge)
    replacements = {
        result.command: find_replacement(
            result.judge, recent_judges, configured, read_lockfile(config.directory)
        )
        for result in (report.audit, report.calibration)
        if result and result.judge
    }
    return {command: judge for command, judge in replacements.items() if judge}


def _attach_criteria(report: Report, criteria: dict[str, Report]) -> Report:
    """Each criterion has its own drift alarm and judge, and the earliest active alarm is the report's."""
    alerts = [criterion.drift for criterion in criteria.values() if criterion.drift]
    report = replace(
        report, criteria=criteria, drift=min(alerts, key=lambda alert: alert.since, default=None)
    )
    return replace(
        report,
        summary=messages.format_criteria_summary(report),
        warnings=messages.merge_criterion_notes(report, lambda part: part.warnings),
        next_steps=messages.merge_criterion_notes(report, lambda part: part.next_steps),
    )


def _get_compared_systems(result: CompareResult) -> Hashable:
    return result.a.name, result.b.name


def _get_ranked_systems(result: RankResult) -> Hashable:
    return frozenset(system.name for system in result.systems)
