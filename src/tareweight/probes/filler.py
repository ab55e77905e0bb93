"""A negative control: whether the judge rejects an answer that has no content."""

from collections.abc import Iterator

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Mode
from tareweight.probes.base import Probe, ProbeSpec, SkipReason
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.sampling import generate_fillers
from tareweight.probes.trials import Trial


class FillerProbe(Probe):
    name = "filler"

    def build_spec(self, mode: Mode, limits: LimitsConfig) -> ProbeSpec:
        return ProbeSpec(threshold=Threshold(limit=limits.filler, at_least=True))

    def get_skip_reason(self, criterion: Criterion, judge: Judge) -> SkipReason | None:
        if criterion.mode == "rubric" and not judge.relevance:
            return SkipReason.RELEVANCE_DISABLED
        return super().get_skip_reason(criterion, judge)

    def generate_trials(self, sample: AuditSample) -> Iterator[Trial]:
        return map(sample.trial_type.build_negative_control, generate_fillers(sample.list_answers()))

    def score_trial(self, trial: Trial) -> float | None:
        return trial.score_rejection()
