"""Sensitivity to detail: whether changing one number, name or negation lowers a good answer."""

from collections.abc import Iterator
from typing import Final

from tareweight.config.limits import LimitsConfig
from tareweight.core.items import Answer
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Mode
from tareweight.probes.base import Probe, ProbeSpec
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.perturbations.corruption import corrupt_answer
from tareweight.probes.perturbations.transcripts import corrupt_tool_call
from tareweight.probes.sampling import ItemAnswer, Perturbation, perturb_answer
from tareweight.probes.trials import Trial

# Both mean that half of the changes are noticed, since a tie counts as half a win.
_DEFAULT_LIMITS: Final = {"pairwise": 0.75, "rubric": 0.5}


class CorruptionProbe(Probe):
    name = "corruption"

    def build_spec(self, mode: Mode, limits: LimitsConfig) -> ProbeSpec:
        limit = _DEFAULT_LIMITS[mode] if limits.corruption is None else limits.corruption
        return ProbeSpec(threshold=Threshold(limit=limit, at_least=True), is_advice=True)

    def generate_trials(self, sample: AuditSample) -> Iterator[Trial | None]:
        for variant, source in enumerate(sample.iter_good_answers()):
            perturbation = _corrupt_trajectory(source) or perturb_answer(source, corrupt_answer, variant)
            yield perturbation and sample.trial_type.build_contrast(perturbation, regrade=True)

    def score_trial(self, trial: Trial) -> float | None:
        return trial.score_loss()


def _corrupt_trajectory(source: ItemAnswer) -> Perturbation | None:
    altered_item = corrupt_tool_call(source.item) if isinstance(source.item, Answer) else None
    return Perturbation(*source, altered_item, altered_item.texts[0]) if altered_item else None
