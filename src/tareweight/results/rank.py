"""The result of `rank`. Field names are public JSON keys."""

from dataclasses import dataclass, field

from tareweight.core.results import Estimate, Result
from tareweight.results.compare import Basis
from tareweight.results.run import CanaryResults


@dataclass(frozen=True, kw_only=True)
class RankedSystem:
    """A strength is the log-odds of beating an average system. Intervals are 95% credible intervals."""

    name: str
    strength: float
    low: float
    high: float
    p_top: float  # the probability of being in the top K
    rank: int
    best_rank: int
    worst_rank: int
    raw_strength: float  # without the position and style terms
    raw_rank: int
    battles: int  # the number of comparisons that include this system


@dataclass(frozen=True, kw_only=True)
class RankResult(Result):
    command = "rank"

    basis: Basis
    top: list[str] = field(default_factory=list)  # strongest first
    confidence: float | None = None  # that `top` is the true set, by an anytime-valid test
    systems: list[RankedSystem] = field(default_factory=list)  # strongest first
    # At equal quality, the win rate of the answer shown first (`position`), of one twice as long
    # (`verbosity`) and of one with more Markdown (`formatting`). All are 50% for an unbiased judge.
    bias: dict[str, Estimate | None] = field(default_factory=dict)
    battles: int = 0  # the number of scored comparisons
    available: int = 0  # the number of possible comparisons
    canaries: CanaryResults | None = None  # with a live judge; a canary passes if it wins
    trusted: bool = False  # whether the lockfile certifies the judge
