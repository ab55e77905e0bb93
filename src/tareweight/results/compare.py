"""The result of `compare`. Field names are public JSON keys."""

from dataclasses import dataclass, field
from typing import Literal

from tareweight.core.results import Estimate, Example, Result
from tareweight.results.run import CanaryResults

# The source of the pairs' winners. `grades` are verdicts or human labels on single answers.
Basis = Literal["live", "recorded", "grades", "human"]


@dataclass(frozen=True, kw_only=True)
class SystemMetrics:
    """The metrics of one system that need no pairwise judge, over all its paired answers."""

    name: str
    checks: dict[str, Estimate | None] = field(default_factory=dict)
    triggers: dict[str, Estimate | None] = field(default_factory=dict)
    length: Estimate | None = None  # mean characters
    latency: Estimate | None = None  # mean seconds
    cost: Estimate | None = None  # mean USD
    success_rate: Estimate | None = None
    cost_per_success: Estimate | None = None
    latency_per_success: Estimate | None = None


@dataclass(frozen=True, kw_only=True)
class CompareResult(Result):
    """Every win rate is that of system b, with a tie counting as half a win."""

    command = "compare"

    a: SystemMetrics
    b: SystemMetrics
    basis: Basis
    win_rate: Estimate | None = None
    length_controlled: Estimate | None = None  # the win rate at equal length
    length_note: str = ""  # the method behind `length_controlled`, or why it is None
    formatting_controlled: Estimate | None = None  # the win rate at equal formatting, where that differs
    corrected_win_rate: Estimate | None = None  # the estimated win rate under human raters
    flip_rate: Estimate | None = None  # the proportion of pairs whose winner reverses with the order
    order_disagreement_rate: Estimate | None = None  # the same for any change, to or from a tie too
    canaries: CanaryResults | None = None  # with a live judge; a canary passes if it wins
    substance: Estimate | None = None  # measured only where a tie depends on it
    pairs: int = 0  # the number judged, including unscored pairs
    available: int = 0  # the number of pairs in the data
    outcomes: dict[str, int] = field(default_factory=dict)  # pair counts for `a`, `b` and `tie`
    flips: list[Example] = field(default_factory=list)  # the first few flipped pairs
    trusted: bool = False  # whether the lockfile certifies the judge
