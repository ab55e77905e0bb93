"""Agreement of the judge's verdicts on unaltered items with the human labels."""

from collections.abc import Iterator

from tareweight.config.limits import LimitsConfig
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Mode
from tareweight.probes.base import Probe, ProbeSpec
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.trials import Trial


class AgreementProbe(Probe):
    name = "agreement"
    needs_live_judge = False

    def build_spec(self, mode: Mode, limits: LimitsConfig) -> ProbeSpec:
        return ProbeSpec(threshold=Threshold(limit=limits.agreement, at_least=True), inconclusive_margin=0.1)

    def generate_trials(self, sample: AuditSample) -> Iterator[Trial]:
        return iter([trial for trial in sample.baselines if trial.has_label(trial.item)])

    def score_trial(self, trial: Trial) -> float | None:
        return trial.score_agreement()
