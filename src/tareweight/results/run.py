"""The result of `tare run`. The field names are its JSON keys."""

from dataclasses import dataclass, field
from typing import Any

from tareweight.core.formatting import Unit
from tareweight.core.results import Estimate, Example, Result, Status, TestCase
from tareweight.results.metric_names import format_limit_title


@dataclass(frozen=True, kw_only=True)
class LatencySummary:
    """Quantiles of the `n` measured latencies, in seconds."""

    median: float
    p95: float
    n: int


@dataclass(frozen=True, kw_only=True)
class RunMetrics:
    """The estimates for all rows of a run, or for one system's. None means not measured."""

    items: int
    checks: dict[str, Estimate | None]
    triggers: dict[str, Estimate | None]
    similarity: dict[str, Estimate | None]
    pass_rate: Estimate | None
    mean_score: Estimate | None
    human_pass_rate: Estimate | None
    corrected_pass_rate: Estimate | None
    success_rate: Estimate | None
    cost_per_success: Estimate | None
    latency: LatencySummary | None
    latency_per_success: Estimate | None = None  # the mean latency over the success rate, in seconds


@dataclass(frozen=True, kw_only=True)
class CanaryResults:
    """The judge's verdicts on known-bad answers, all of which it should fail."""

    own: int  # the number from the user's `canaries` file
    made: int  # the number generated from the data
    own_passed: int
    made_passed: int
    unscored: int
    passed: list[Example]
    fooled_by: list[str] = field(default_factory=list)  # the probes of which it passed most canaries


@dataclass(frozen=True, kw_only=True)
class ThresholdResult:
    """One limit of the gate. The bounds describe this run's rows, so they are equal if all were measured."""

    name: str
    status: Status
    limit: float
    at_least: bool
    unit: Unit
    value: float | None
    low: float | None  # with every unscored row at the metric's minimum; None if unbounded
    high: float | None  # with every unscored row at its maximum; None if unbounded
    message: str
    adjusted: float | None = None  # `value`, adjusted for the judge's error rates in the lockfile
    criterion: str | None = None
    group: dict[str, str] = field(default_factory=dict)  # the system or slice, as {column: value}

    @property
    def title(self) -> str:
        return format_limit_title(self.name, self.group)


@dataclass(frozen=True, kw_only=True)
class MetricDelta:
    """The change in a metric since the baseline: `value` is `after - before`, with its 95% interval."""

    before: float
    after: float
    value: float
    low: float
    high: float
    n: int
    unit: Unit
    paired: bool
    flagged: bool  # a statistically significant regression


@dataclass(frozen=True, kw_only=True)
class SliceMetrics(RunMetrics):
    change: MetricDelta | None = None  # in the success rate, since the baseline


@dataclass(frozen=True, kw_only=True)
class WorstSlice:
    """A slice whose success rate is significantly below that of the other rows."""

    column: str
    value: str
    items: int
    success_rate: Estimate
    other_success_rate: float


@dataclass(frozen=True, kw_only=True)
class BaselineComparison:
    run: str  # the baseline's run id
    shared: int  # the number of rows that answer the same question in both runs
    changes: dict[str, MetricDelta]
    regressed: bool  # whether any change is flagged
    fell: int  # the number of rows that went from pass to fail
    pass_to_fail: list[str]  # the ids of all of those
    examples: list[Example]  # the first 1,000
    rose: int = 0  # the same three for the rows that went from fail to pass
    fail_to_pass: list[str] = field(default_factory=list)
    improved_examples: list[Example] = field(default_factory=list)
    missing: int = 0  # the baseline's rows whose question this run lacks


@dataclass(frozen=True, kw_only=True)
class RunResult(RunMetrics, Result):
    command = "run"

    run: str  # the run id
    judged: int  # the number of rows sent to the judge or recorded, including the unscored
    trusted: bool | None = None  # whether the lockfile certifies the judge; None with no judge
    systems: dict[str, RunMetrics] = field(default_factory=dict)
    slices: dict[str, dict[str, SliceMetrics]] = field(default_factory=dict)  # by column, then by value
    worst_slices: list[WorstSlice] = field(default_factory=list)
    criteria: "dict[str, RunResult]" = field(default_factory=dict)  # only under `criteria`
    similarity_methods: dict[str, str] = field(default_factory=dict)
    canaries: CanaryResults | None = None
    gate: list[ThresholdResult] = field(default_factory=list)
    baseline: BaselineComparison | None = None
    score_range: tuple[float, float] | None = None  # the scale of `mean_score`
    failed: int = 0  # the rows that are known to fail, which leaves out any that the judge did not see
    failures: list[Example] = field(default_factory=list)  # the 10 worst
    unscored_examples: list[Example] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict()
        del fields["criteria"]
        if self.criteria:
            fields["criteria"] = {name: result.to_dict() for name, result in self.criteria.items()}
        return fields

    def list_test_cases(self) -> list[TestCase]:
        return [TestCase(limit.title, limit.status, limit.message) for limit in self.gate]
