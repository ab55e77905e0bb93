"""The sentences of the report: its summary, warnings and next steps."""

from collections.abc import Callable
from datetime import UTC, datetime

from tareweight.core.formatting import (
    format_count,
    format_estimate,
    format_list,
    format_truncated_list,
    format_value,
)
from tareweight.core.results import Result
from tareweight.render.dates import format_date
from tareweight.results.report import Report
from tareweight.results.weekly import DriftAlert, JudgeChange, SuccessBasis, SuccessTrend
from tareweight.store.records import LaterRows

RESULT_TITLES = {
    "audit": "Audit",
    "calibrate": "Calibration",
    "compare": "Comparison",
    "rank": "Ranking",
    "run": "Run",
    "tune": "Tuning",
    "plan": "Plan",
    "error": "Error",
}
_BASIS_PHRASES: dict[SuccessBasis, str] = {
    "corrected": "by the judge, corrected by human labels",
    "judge": "by the judge alone",
    "people": "by human raters",
    "checks": "by the checks alone",
}
_EXCLUDED_SOURCE_PHRASES = {
    "file": "from a file without `labels: random`",
    "weekly": "from the weekly queue",
    "calibration": "from the calibration queue",
    "daily": "from the daily queue with no known probability",
    "view": "given with the verdict in sight",
}


def format_summary(report: Report, newest_result: Result | None) -> str:
    """Lead with the latest week and its trend or, where there are no weeks, with `newest_result`."""
    if not report.weeks:
        if newest_result is None:
            return "Nothing is stored yet, so there is nothing to report."
        qualifier = (
            ", of a judge that has been replaced" if newest_result.command in report.replaced_by else ""
        )
        return f"Latest {RESULT_TITLES[newest_result.command].lower()}{qualifier}: {newest_result.summary}"
    if report.drift is None:
        return _describe_latest_week(report)
    since = format_date(report.drift.since)
    return (
        f"{_describe_latest_week(report)} The judge has drifted from human raters since the week of {since}."
    )


def format_criteria_summary(report: Report) -> str:
    if not report.weeks:
        summaries = [f"{name}: {part.summary}" for name, part in report.criteria.items() if part.dates]
        return report.summary if report.dates or not summaries else " ".join(summaries)
    summary = _describe_latest_week(report)
    if drifted := [name for name, part in report.criteria.items() if part.drift]:
        summary += f" The judge has drifted from human raters on {format_list(drifted)}."
    return summary


def merge_criterion_notes(report: Report, get_notes: Callable[[Report], list[str]]) -> list[str]:
    """Return the report's own notes, then each other note once, after the criteria that it is about."""
    names_by_note: dict[str, list[str]] = {}
    for name, part in report.criteria.items():
        for note in get_notes(part):
            names_by_note.setdefault(note, []).append(name)
    own_notes = get_notes(report)
    return own_notes + [
        f"{', '.join(names)}: {note}" for note, names in names_by_note.items() if note not in own_notes
    ]


def _describe_latest_week(report: Report) -> str:
    week = report.weeks[-1]
    period = f"in the week of {format_date(week.start, with_year=True)}"
    if not (week.success_rate and week.success_basis):
        return f"There is no success rate for the {format_count(week.items, 'item')} {period}."
    trend = _describe_trend(report.trend) if report.trend else ""
    basis = _BASIS_PHRASES[week.success_basis]
    return f"Success {period} was {format_estimate(week.success_rate)} {basis}{trend}."


def _describe_trend(trend: SuccessTrend) -> str:
    origin = f"from {format_value(trend.before.value)} in the week of {format_date(trend.since)}"
    period = f" over {trend.weeks} weeks," if trend.weeks > 2 else ""
    if trend.direction == "no_change":
        return f", with no clear change{period} {origin}"
    size = format(round(abs(trend.change.value) * 100, 1), "g")
    return f": {'up' if trend.direction == 'increase' else 'down'} {size} points{period} {origin}"


def list_warnings(report: Report, max_unscored_fraction: float) -> list[str]:
    warnings = []
    invalid_weeks = [
        format_date(week.start)
        for week in report.weeks
        if any(metrics.judge and not metrics.pass_rate for metrics in week.judge_metrics)
    ]
    if invalid_weeks:
        noun = "weeks" if len(invalid_weeks) > 1 else "week"
        warnings.append(
            f"The judge's metrics are omitted for the {noun} of {format_truncated_list(invalid_weeks)}: "
            f"it was sent no item, or over {format_value(max_unscored_fraction)} of them were unscored."
        )
    if report.excluded_labels:
        warnings.append(_describe_excluded_labels(report))
    warnings += [describe_replacement(command, judge) for command, judge in report.replaced_by.items()]
    if report.latest_judge and report.latest_run and report.latest_run.trusted is False:
        warnings.append(
            "The latest run's judge was not certified: it lacked a passed audit or a passed calibration."
        )
    return warnings


def list_next_steps(report: Report) -> list[str]:
    if not report.weeks and report.latest_run:
        return ["Give your rows a `timestamp` to chart them by week. A gated run without one is only listed."]
    if not report.weeks:
        return ["Score your outputs with `tare run outputs.jsonl`. Each week's items become a point here."]
    steps = []
    if report.drift:
        steps.append(
            "Run `tare calibrate` and read the disagreements with human raters before relying on the judge."
        )
    week = report.weeks[-1]
    if not week.labels:
        purpose = "give a success rate by human raters"
        if report.latest_judge:
            purpose = "correct the judge's rate and monitor it for drift"
        steps.append(f"Grade the daily queue with `tare review`: its labels {purpose}.")
    elif not week.success_rate:
        steps.append(
            "Grade more of the daily queue with `tare review`: no label is yet on an item that passed."
        )
    return steps


def _describe_excluded_labels(report: Report) -> str:
    counts = [
        f"{count:,} {_EXCLUDED_SOURCE_PHRASES[source]}" for source, count in report.excluded_labels.items()
    ]
    return f"The weeks leave out the labels that are not a blind random sample: {format_list(counts)}."


def describe_replacement(command: str, judge: str) -> str:
    return (
        f"The latest {RESULT_TITLES[command].lower()} is of another judge, and says nothing of {judge}. "
        f"Run `tare {command}` again."
    )


def describe_future_rows(rows: LaterRows) -> str:
    latest = datetime.fromtimestamp(rows.latest_timestamp, UTC).date()
    return (
        f"The weeks leave out {format_count(rows.row_count, 'row')} dated in the future (up to "
        f"{format_date(latest, with_year=True)}). "
        f"Correct the file, `tare delete {rows.run_id}` and run it again."
    )


def describe_drift_alarms(report: Report) -> list[str]:
    if report.criteria:
        return [
            f"{name}: {describe_drift(part.drift)}" for name, part in report.criteria.items() if part.drift
        ]
    return [describe_drift(report.drift)] if report.drift else []


def describe_drift(drift: DriftAlert) -> str:
    return (
        f"Agreement with human raters fell from {format_estimate(drift.before)} "
        f"to {format_estimate(drift.after)}, starting in the week of {format_date(drift.since)}."
    )


def describe_judge_change(change: JudgeChange) -> str:
    return (
        f"In the week of {format_date(change.week, with_year=True)}, {change.after} replaced {change.before}."
    )


def describe_unreadable_result(command: str, result_id: str, error: Exception) -> str:
    return f"The stored {command} {result_id} cannot be decoded ({error})."
