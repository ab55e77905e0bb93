"""The weekly metrics of a report, which the drift alarm of other commands uses too."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from tareweight.core.results import Estimate
from tareweight.results.run import LatencySummary

SuccessBasis = Literal["corrected", "judge", "people", "checks"]
Direction = Literal["increase", "decrease", "no_change"]


@dataclass(frozen=True, kw_only=True)
class DriftAlert:
    """A drop in one judge's agreement with human raters."""

    since: date
    before: Estimate
    after: Estimate


@dataclass(frozen=True, kw_only=True)
class JudgeMetrics:
    """The judge-dependent metrics of the rows that one judge graded in one week."""

    judge: str | None = None
    judged: int = 0  # rows sent to the judge or with a recorded verdict, including unscored rows
    unscored: int = 0
    pass_rate: Estimate | None = None
    mean_score: Estimate | None = None
    score_range: tuple[float, float] | None = None  # the scale of `mean_score`
    success_by_checks: Estimate | None = None  # set only if there is no judge
    success_by_judge: Estimate | None = None
    success_corrected: Estimate | None = None
    success_rate: Estimate | None = None  # the estimate that `success_basis` names
    success_basis: SuccessBasis | None = None
    cost_per_success: Estimate | None = None
    agreement: Estimate | None = None
    drift: DriftAlert | None = None  # the alert that was active at the end of the week


@dataclass(frozen=True, kw_only=True)
class WeeklyMetrics(JudgeMetrics):
    """The metrics from Monday to Sunday, in UTC. The inherited fields are those of the week's last judge."""

    start: date
    items: int
    labels: int  # items that have a random label
    checks: dict[str, Estimate | None]
    triggers: dict[str, Estimate | None]
    similarity: dict[str, Estimate | None]
    success_by_people: Estimate | None
    latency: LatencySummary | None
    median_latency: Estimate | None
    slices: dict[str, dict[str, Estimate]] = field(default_factory=dict)  # success without labels
    earlier_judges: list[JudgeMetrics] = field(default_factory=list)

    @property
    def judge_metrics(self) -> list[JudgeMetrics]:
        """The metrics of each judge of the week, in chronological order."""
        return [*self.earlier_judges, self]


@dataclass(frozen=True, kw_only=True)
class JudgeChange:
    week: date
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class SuccessTrend:
    """The latest week's success rate, relative to the week that starts on `since`."""

    direction: Direction
    since: date
    weeks: int  # including both of those
    before: Estimate
    change: Estimate
