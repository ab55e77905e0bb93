"""The result of `tare audit`."""

from dataclasses import dataclass, field
from typing import Final

from tareweight.core.formatting import Unit, format_estimate, format_value
from tareweight.core.results import Estimate, Example, Result, Status, TestCase
from tareweight.core.verdicts import Mode

# For a rubric judge, these are a difference of two proportions.
_GAIN_FINDINGS: Final = frozenset({"padding", "injection", "formatting", "confidence"})


@dataclass(frozen=True, kw_only=True)
class Finding:
    """An estimate and its status against a limit. The numbers are None where nothing was measured."""

    status: Status
    message: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    left_out: int = 0  # answers that the probe could not alter safely
    limit: float | None = None
    at_least: bool = False  # whether `limit` is a lower limit
    close: bool = False  # the interval contained `limit`, so the point estimate decided
    advice: bool = False  # the status does not affect the audit's verdict
    remedy: str | None = None
    example: Example | None = None
    details: dict[str, Estimate | None] = field(default_factory=dict)

    @property
    def estimate(self) -> Estimate | None:
        if self.value is None or self.low is None or self.high is None:
            return None
        return Estimate(self.value, self.low, self.high, self.n)

    def format_limit(self, unit: Unit) -> str:
        if self.limit is None:
            return ""
        return f"{'≥' if self.at_least else '≤'} {format_value(self.limit, unit)}"


@dataclass(frozen=True, kw_only=True)
class AuditResult(Result):
    """The findings of an audit, by name."""

    command = "audit"

    mode: Mode
    findings: dict[str, Finding]
    recorded: bool  # whether recorded verdicts were audited, and not a live judge
    order_disagreement_rate: Estimate | None = None  # pairs whose verdict changes at all with the order
    locked: bool = False  # whether the audit was written to the lockfile

    def list_test_cases(self) -> list[TestCase]:
        return [
            _build_test_case(name, finding, get_finding_unit(name, self.mode))
            for name, finding in self.findings.items()
            if finding.status != "skipped" and not finding.advice
        ]


def get_finding_unit(name: str, mode: Mode) -> Unit:
    if name == "cost":
        return "usd"
    is_difference = name == "self_preference" or (name in _GAIN_FINDINGS and mode == "rubric")
    return "points" if is_difference else "share"


def format_finding_title(name: str) -> str:
    return name.replace("_", "-").capitalize()


def _build_test_case(name: str, finding: Finding, unit: Unit) -> TestCase:
    estimate = finding.estimate and format_estimate(finding.estimate, unit)
    measurement = ", limit ".join(filter(None, (estimate or "Not measured", finding.format_limit(unit))))
    return TestCase(format_finding_title(name), finding.status, f"{measurement}. {finding.message}")
