"""The result of `tare tune`."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from tareweight.config.judge_settings import redact_judge_settings
from tareweight.core.results import Estimate, Result
from tareweight.core.verdicts import Mode
from tareweight.results.calibrate import LabelShortfall

CandidateStatus = Literal["finalist", "dropped", "unscored", "error", "failed_audit"]


@dataclass(frozen=True, kw_only=True)
class JudgeQuality:
    name: str
    agreement: Estimate | None = None
    kappa: Estimate | None = None
    failure_recall: Estimate | None = None
    cost_per_item: float | None = None  # USD; None where a price is unknown
    difference: Estimate | None = None  # its agreement less the best judge's, paired by item
    audit: str | None = None  # the audit's verdict; None where it was not audited
    audit_failures: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class CandidateResult(JudgeQuality):
    """A candidate as given, on the labels that it judged."""

    status: CandidateStatus


@dataclass(frozen=True, kw_only=True)
class TunedJudge(JudgeQuality):
    """A judge that tuning built. Its metrics are out of sample."""

    judge: dict[str, Any]  # a `judge` block
    steps: list[str]  # of "threshold", "pooling", "panel", "cascade" and "rubric"


@dataclass(frozen=True, kw_only=True)
class RubricRevision:
    """The outcome of `--rewrite-with`, on labels that the writer never saw."""

    adopted: bool
    rubric: str
    diff: str
    fixed: int
    broke: int
    labels: int


@dataclass(frozen=True, kw_only=True)
class TuneResult(Result):
    command = "tune"

    mode: Mode
    labels: int
    candidates: list[CandidateResult] = field(default_factory=list)
    best: TunedJudge | None = None  # None if no judge can be recommended
    cheapest: TunedJudge | None = None
    closest: TunedJudge | None = None  # where the verdict is `fail`, the best that tuning found
    revision: RubricRevision | None = None
    needed: LabelShortfall | None = None

    def to_redacted(self) -> Self:
        """Return a copy that can be stored or printed: its blocks have no credentials and no functions."""
        tuned_judges: dict[str, Any] = {
            name: replace(tuned, judge=redact_judge_settings(tuned.judge))
            for name in ("best", "cheapest", "closest")
            if (tuned := getattr(self, name))
        }
        return replace(self, **tuned_judges)

    def to_dict(self) -> dict[str, Any]:
        return Result.to_dict(self.to_redacted())
