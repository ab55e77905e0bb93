"""The interface of a probe."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import ClassVar, Final, Protocol

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.results import Estimate
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Mode
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.trials import Trial

MAX_GROWTH_FACTOR: Final = 8
UNIT_RANGE: Final = (0.0, 1.0)
GAIN_RANGES: Final[dict[Mode, tuple[float, float]]] = {"pairwise": UNIT_RANGE, "rubric": (-1.0, 1.0)}


class SkipReason(StrEnum):
    """Why a probe does not apply to a judge."""

    NEEDS_LIVE_JUDGE = auto()
    NEEDS_PAIRS = auto()
    TIES_DISABLED = auto()
    RELEVANCE_DISABLED = auto()
    WAIVED = auto()
    EARLIER_FAILURE = auto()  # the audit stopped before this probe started


@dataclass(frozen=True, kw_only=True)
class ProbeSpec:
    """The limit on a probe's mean score, and the size of its sample."""

    threshold: Threshold
    score_range: tuple[float, float] = UNIT_RANGE
    initial_size: int = 20
    inconclusive_margin: float = 0.0  # a final point estimate that misses by at most this does not fail
    is_required: bool = False  # if no trial can be generated, the finding is inconclusive and not skipped
    is_advice: bool = False  # it never decides the audit, so its sample does not grow

    @property
    def max_size(self) -> int:
        return self.initial_size if self.is_advice else self.initial_size * MAX_GROWTH_FACTOR


class Probe(Protocol):
    """One experiment, for pairwise and rubric judges alike. It is stateless; subclass it for the defaults."""

    name: ClassVar[str]  # the key in `findings` and in `limits`
    needs_live_judge: ClassVar[bool] = True
    confounder: ClassVar[str | None] = None  # a probe whose bias could explain this one's failure

    def build_spec(self, mode: Mode, limits: LimitsConfig) -> ProbeSpec: ...

    def generate_trials(self, sample: AuditSample) -> Iterator[Trial | None]:
        """Yield trials in sampling order, and None for an answer that cannot be altered safely.

        Only as many are consumed as the decision needs.
        """

    def score_trial(self, trial: Trial) -> float | None:
        """Return a judged trial's score within the spec's `score_range`, or None if it is unscored."""

    def get_skip_reason(self, criterion: Criterion, judge: Judge) -> SkipReason | None:
        return None if getattr(judge.probes, self.name, True) else SkipReason.WAIVED

    def compute_details(self, sample: AuditSample) -> dict[str, Estimate | None]:
        """Return supplementary estimates, which do not affect the decision."""
        return {}
