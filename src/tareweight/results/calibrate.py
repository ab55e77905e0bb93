"""The result of `tare calibrate`."""

from dataclasses import dataclass, field

from tareweight.core.formatting import format_estimate
from tareweight.core.results import Estimate, Example, Result, Status, TestCase
from tareweight.core.verdicts import Mode


@dataclass(frozen=True, kw_only=True)
class Disagreement(Example):
    human: str
    judge: str
    human_note: str = ""
    seen: bool = False  # it was shown under an earlier signature, so the rubric may have been tuned to it


@dataclass(frozen=True, kw_only=True)
class AgreementDiff:
    """The ids of the items whose agreement changed since the last calibration of another signature."""

    fixed: list[str]
    broke: list[str]


@dataclass(frozen=True, kw_only=True)
class LabelShortfall:
    """The further labels that would settle a calibration, and how many of them must be fails."""

    labels: int
    fails: int


@dataclass(frozen=True, kw_only=True)
class AgreementMetrics:
    """The agreement between a judge's verdicts and human labels."""

    agreement: Estimate | None
    kappa: Estimate | None  # of the pass/fail table; of pairs, where both chose a side
    kappa_cause: str | None = None  # why there is no kappa
    failure_recall: Estimate | None = None
    weighted_kappa: Estimate | None = None  # quadratic, where both gave scores
    spearman: Estimate | None = None  # likewise
    roc_auc: Estimate | None = None  # of the judge's scores against the pass/fail labels
    three_way_agreement: Estimate | None = None  # of pairs, with a tie as a third class
    three_way_kappa: Estimate | None = None
    confusion: dict[str, dict[str, int]]  # confusion[human][judge]
    labels: int  # that the judge scored; of pairs, those where the raters chose a side
    fails: int | None = None


@dataclass(frozen=True, kw_only=True)
class CalibrationResult(AgreementMetrics, Result):
    command = "calibrate"

    mode: Mode
    limits: dict[str, float]
    statuses: dict[str, Status]  # for each metric that has a limit
    basis: str = "all_labels"  # or, after an edit, "shown_counted_wrong" or "fresh_labels"
    deciding: AgreementMetrics | None = None  # the metrics behind `statuses`, unless those are all labels'
    needed: LabelShortfall | None = None
    disagreements: list[Disagreement] = field(default_factory=list)
    human_agreement: Estimate | None = None  # among the raters of one item: the ceiling for any judge
    krippendorff_alpha: Estimate | None = None  # among the raters
    judge_minus_raters: Estimate | None = None  # its agreement with a rater, less another rater's
    matches_raters: bool | None = None  # whether that is above -0.05; None if its interval cannot say
    suggested_pass_at: float | None = None
    edit: AgreementDiff | None = None
    unseen: AgreementMetrics | None = None  # without the labels that were shown under an earlier signature
    recorded: bool
    locked: bool = False

    def list_test_cases(self) -> list[TestCase]:
        cases = []
        for name, status in self.statuses.items():
            estimate: Estimate | None = getattr(self.deciding or self, name)
            value = format_estimate(estimate, "number") if estimate else "not measured"
            title = name.replace("_", " ").capitalize()
            cases.append(TestCase(title, status, f"{value}, limit {self.limits[name]:g}"))
        return cases
