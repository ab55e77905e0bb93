"""Changes between weeks: of the judge, and of the judge's agreement."""

from collections.abc import Sequence
from itertools import pairwise

from tareweight.results.weekly import DriftAlert, JudgeChange, WeeklyMetrics


def find_judge_changes(weeks: Sequence[WeeklyMetrics]) -> list[JudgeChange]:
    judges = [
        (week.start, metrics.judge) for week in weeks for metrics in week.judge_metrics if metrics.judge
    ]
    return [
        JudgeChange(week=week_start, before=before, after=after)
        for (_, before), (week_start, after) in pairwise(judges)
        if before != after
    ]


def find_active_drift(weeks: Sequence[WeeklyMetrics], judge: str | None) -> DriftAlert | None:
    """Return the alert of the latest week in which the agreement of `judge` was measured."""
    for week in reversed(weeks):
        for metrics in week.judge_metrics:
            if metrics.judge == judge and (metrics.agreement or metrics.drift):
                return metrics.drift
    return None
