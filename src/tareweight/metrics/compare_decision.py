"""The decision of `compare`: which system is better, or why the evidence does not say."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct

from tareweight.core.results import Estimate
from tareweight.core.verdicts import TIE, Side
from tareweight.metrics.canaries import CanaryFailure
from tareweight.metrics.style import Style
from tareweight.metrics.validity import ValidityError
from tareweight.metrics.win_rates import TIE_MARGIN, StyleControl, WinStatistics, classify_win_rate
from tareweight.results.compare import Basis
from tareweight.results.run import CanaryResults

_MIN_SAMPLE_GROWTH = 1.5
_MIN_SUGGESTED_QUESTIONS = 10
_LOPSIDED_SAMPLE_GROWTH = 3


class CompareStage(StrEnum):
    MAIN = auto()
    STYLE_CONTROL = auto()
    SUBSTANCE = auto()


@dataclass(frozen=True, kw_only=True)
class ComparisonEvidence:
    """The main sample's statistics, and the results of the follow-up tests that they required."""

    basis: Basis
    statistics: WinStatistics
    length_control: StyleControl = field(default_factory=StyleControl)
    # Set if formatting confounds the result. It then controls for all the confounding styles at once.
    formatting_control: StyleControl | None = None
    substance: Estimate | None = None
    is_discriminating: bool = False  # whether the judge has shown that it can distinguish answers
    human_win_rate: Estimate | None = None
    validity_error: ValidityError | None = None
    last_stage: CompareStage = CompareStage.MAIN  # the stage that `validity_error` refers to
    is_budget_exhausted: bool = False
    canaries: CanaryResults | None = None
    canary_failure: CanaryFailure | None = None

    @property
    def controlled_styles(self) -> list[Style]:
        """The styles that `controlled_win_rate` holds equal."""
        return self.statistics.confounding_styles or [Style.LENGTH]

    @property
    def controlled_win_rate(self) -> Estimate | None:
        return (self.formatting_control or self.length_control).win_rate


class CompareReason(StrEnum):
    WIN = auto()
    TIE = auto()
    # Invalid
    INVALID_JUDGEMENTS = auto()
    CANARY_FAILURE = auto()
    NO_SCORED_PAIRS = auto()
    # Inconclusive
    BUDGET_EXHAUSTED = auto()
    HUMAN_DISAGREEMENT = auto()
    TOO_MANY_FLIPS = auto()
    INTERVAL_TOO_WIDE = auto()
    MAY_BE_LOPSIDED = auto()
    STYLE_NOT_CONTROLLED = auto()
    WIN_UNDECIDED_AT_EQUAL_STYLE = auto()
    WIN_REFUTED_AT_EQUAL_STYLE = auto()
    TIE_REFUTED_AT_EQUAL_STYLE = auto()
    TIE_NOT_CONTROLLED = auto()
    TIE_IN_SINGLE_ORDER = auto()
    JUDGE_NOT_DISCRIMINATING = auto()


class CompareDecision(Struct, frozen=True):
    verdict: Side | Literal["inconclusive", "invalid"]
    reason: CompareReason
    required_question_count: int | None = None  # where more questions would decide


def decide_comparison(evidence: ComparisonEvidence, max_flip_rate: float) -> CompareDecision:
    if evidence.canary_failure:
        return CompareDecision("invalid", CompareReason.CANARY_FAILURE)
    if evidence.validity_error:
        return CompareDecision("invalid", CompareReason.INVALID_JUDGEMENTS)
    decision = _decide_from_rates(evidence, max_flip_rate)
    if evidence.is_budget_exhausted and decision.verdict in ("inconclusive", "invalid"):
        return CompareDecision("inconclusive", CompareReason.BUDGET_EXHAUSTED)
    return decision


def _decide_from_rates(evidence: ComparisonEvidence, max_flip_rate: float) -> CompareDecision:
    statistics = evidence.statistics
    if statistics.win_rate is None:
        return CompareDecision("invalid", CompareReason.NO_SCORED_PAIRS)
    side, human_side = statistics.side, classify_win_rate(evidence.human_win_rate)
    if side and human_side in ("a", "b") and human_side != side:
        return CompareDecision("inconclusive", CompareReason.HUMAN_DISAGREEMENT)
    if side in ("a", "b"):
        return _decide_win(evidence, side)
    if statistics.exceeds_flip_rate(max_flip_rate):
        return CompareDecision("inconclusive", CompareReason.TOO_MANY_FLIPS)
    if statistics.may_be_lopsided:
        question_count = _LOPSIDED_SAMPLE_GROWTH * statistics.question_count
        return CompareDecision("inconclusive", CompareReason.MAY_BE_LOPSIDED, question_count)
    if side is None:
        question_count = _estimate_required_questions(statistics, statistics.win_rate)
        return CompareDecision("inconclusive", CompareReason.INTERVAL_TOO_WIDE, question_count)
    return _decide_tie(evidence)


def _decide_win(evidence: ComparisonEvidence, side: Side) -> CompareDecision:
    """A winner with longer answers or more Markdown must also win with those made equal."""
    controlled_rate = evidence.controlled_win_rate
    controlled_side = classify_win_rate(controlled_rate)
    if not evidence.statistics.confounding_styles or controlled_side == side:
        return CompareDecision(side, CompareReason.WIN)
    if controlled_rate is None:
        return CompareDecision("inconclusive", CompareReason.STYLE_NOT_CONTROLLED)
    if controlled_side is None:
        question_count = _estimate_required_questions(evidence.statistics, controlled_rate)
        return CompareDecision("inconclusive", CompareReason.WIN_UNDECIDED_AT_EQUAL_STYLE, question_count)
    return CompareDecision("inconclusive", CompareReason.WIN_REFUTED_AT_EQUAL_STYLE)


def _decide_tie(evidence: ComparisonEvidence) -> CompareDecision:
    """A win rate near 50% is a tie only if neither the judge's biases nor style can explain it."""
    if evidence.basis == "recorded" and evidence.statistics.flip_rate is None:
        return CompareDecision("inconclusive", CompareReason.TIE_IN_SINGLE_ORDER)
    if evidence.basis in ("live", "recorded") and not evidence.is_discriminating:
        return CompareDecision("inconclusive", CompareReason.JUDGE_NOT_DISCRIMINATING)
    if classify_win_rate(evidence.controlled_win_rate) in ("a", "b"):
        return CompareDecision("inconclusive", CompareReason.TIE_REFUTED_AT_EQUAL_STYLE)
    if evidence.basis == "live" and evidence.statistics.confounding_styles and evidence.is_budget_exhausted:
        return CompareDecision("inconclusive", CompareReason.BUDGET_EXHAUSTED)
    if (
        evidence.basis in ("live", "recorded")
        and evidence.statistics.confounding_styles
        and not evidence.controlled_win_rate
    ):
        return CompareDecision("inconclusive", CompareReason.TIE_NOT_CONTROLLED)
    return CompareDecision("tie", CompareReason.TIE)


def _estimate_required_questions(statistics: WinStatistics, win_rate: Estimate) -> int:
    """Return the sample size, to two digits, at which `win_rate` would exclude 50% or fit `TIE_MARGIN`."""
    effect_size = abs(win_rate.value - TIE)
    required_half_width = max(effect_size, TIE_MARGIN - effect_size)
    growth = ((win_rate.high - win_rate.low) / 2 / required_half_width) ** 2
    question_count = statistics.question_count * max(growth, _MIN_SAMPLE_GROWTH)
    return int(float(f"{max(question_count, _MIN_SUGGESTED_QUESTIONS):.2g}"))
