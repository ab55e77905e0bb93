"""The weekly metrics of the stored rows, for each criterion and for all together."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.core.labels import Label
from tareweight.metrics.combined_criteria import combine_criteria
from tareweight.metrics.weekly import compute_weekly_metrics
from tareweight.metrics.weekly_labels import build_label_columns, count_excluded_labels
from tareweight.results.weekly import WeeklyMetrics
from tareweight.store.records import RunRecord, TrendColumns

if TYPE_CHECKING:
    from tareweight.store.project import Store

_MAX_CLOCK_SKEW_SECONDS = 2 * 86_400  # local times read as UTC are up to a day ahead


@dataclass(frozen=True)
class WeeklyHistory:
    weeks: list[WeeklyMetrics] = field(default_factory=list)
    excluded_labels: dict[str, int] = field(default_factory=dict)


def get_future_cutoff() -> float:
    """Return the time after which a row's timestamp must be a mistake."""
    return time.time() + _MAX_CLOCK_SKEW_SECONDS


def load_histories(
    store: "Store", config: Config, criteria: Sequence[str], runs: Sequence[RunRecord]
) -> dict[str, WeeklyHistory]:
    """Return the history of each of `criteria`, and under "" that of all together."""
    trends, excluded_labels = {}, {}
    for name, rows in store.trends.load_criteria(["", *criteria], until=get_future_cutoff()).items():
        judge = config.judges.get(name, config.judge)
        labels = store.labels.load(judge, criterion=name)
        trends[name] = attach_label_columns(rows, labels, judge)
        excluded_labels[name] = count_excluded_labels(rows.columns["key"], labels)
    if trends and criteria:
        trends[""] = combine_criteria({name: trends[name] for name in criteria}, trends[""])
    return {
        name: WeeklyHistory(
            compute_weekly_metrics(rows, config.limits.unscored, _list_score_ranges(runs, name)),
            excluded_labels[name],
        )
        for name, rows in trends.items()
    }


def attach_label_columns(trends: TrendColumns, labels: Sequence[Label], judge: Judge) -> TrendColumns:
    pass_at = judge.human_grade_scale.pass_at or judge.human_numeric_scale.pass_at
    return replace(trends, columns=trends.columns | build_label_columns(trends.columns, labels, pass_at))


def _list_score_ranges(runs: Collection[RunRecord], criterion: str) -> dict[str, tuple[float, float]]:
    """Return the range of each judge's scores, as its latest run recorded it."""
    records = [run.criteria[criterion] for run in runs if criterion in run.criteria]
    return {record.judge: record.score_range for record in reversed(records) if record.score_range}
