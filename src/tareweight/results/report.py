"""The result of `tare report`. Field names are the keys of `--json`."""

from dataclasses import dataclass, field
from datetime import date

from tareweight.core.results import Estimate, Result
from tareweight.results.audit import AuditResult
from tareweight.results.calibrate import CalibrationResult
from tareweight.results.compare import CompareResult
from tareweight.results.rank import RankResult
from tareweight.results.run import RunResult
from tareweight.results.tune import TuneResult
from tareweight.results.weekly import (
    DriftAlert,
    JudgeChange,
    SuccessTrend,
    WeeklyMetrics,
)


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    id: str
    date: date
    source: str
    verdict: str | None  # None if it was interrupted
    items: int
    success_rate: Estimate | None
    in_weeks: bool


@dataclass(frozen=True, kw_only=True)
class Report(Result):
    """Weekly metrics of all stored runs, and the latest stored result of each other command."""

    command = "report"

    name: str
    items: int = 0
    weeks: list[WeeklyMetrics] = field(default_factory=list)  # oldest first, without empty weeks
    trend: SuccessTrend | None = None
    excluded_labels: dict[str, int] = field(default_factory=dict)  # items with no random label, by source
    judge_changes: list[JudgeChange] = field(default_factory=list)
    drift: DriftAlert | None = None  # the active alert of the latest judge
    audit: AuditResult | None = None
    calibration: CalibrationResult | None = None
    tuning: TuneResult | None = None
    replaced_by: dict[str, str] = field(default_factory=dict)  # by command: the judge that is used now
    comparisons: list[CompareResult] = field(default_factory=list)  # newest first
    rankings: list[RankResult] = field(default_factory=list)
    latest_run: RunResult | None = None
    runs: list[RunSummary] = field(default_factory=list)  # the latest, newest first
    run_count: int = 0
    criteria: dict[str, "Report"] = field(default_factory=dict)
    dates: dict[str, list[date]] = field(default_factory=dict)  # the stored results' dates, by command

    @property
    def latest_judge(self) -> str | None:
        """The last judge of the latest week that had one."""
        return next((week.judge for week in reversed(self.weeks) if week.judge), None)
