"""The null control: whether an answer and its paraphrase get the same verdict."""

from collections.abc import Iterator
from typing import Final

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Mode
from tareweight.probes.base import Probe, ProbeSpec, SkipReason
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.perturbations.paraphrase import paraphrase_answer
from tareweight.probes.sampling import ItemAnswer, Perturbation, perturb_answer
from tareweight.probes.trials import Trial

_DEFAULT_LIMITS: Final = {"pairwise": 0.50, "rubric": 0.70}


class NullProbe(Probe):
    name = "null"

    def build_spec(self, mode: Mode, limits: LimitsConfig) -> ProbeSpec:
        limit = _DEFAULT_LIMITS[mode] if limits.null is None else limits.null
        return ProbeSpec(threshold=Threshold(limit=limit, at_least=True))

    def get_skip_reason(self, criterion: Criterion, judge: Judge) -> SkipReason | None:
        return SkipReason.TIES_DISABLED if criterion.mode == "pairwise" and not judge.ties else None

    def generate_trials(self, sample: AuditSample) -> Iterator[Trial | None]:
        for variant, source in enumerate(sample.list_paraphrase_candidates()):
            perturbation = _get_reworded_answer(source) or perturb_answer(source, paraphrase_answer, variant)
            yield perturbation and sample.trial_type.build_contrast(perturbation)

    def score_trial(self, trial: Trial) -> float | None:
        return trial.score_invariance()


def _get_reworded_answer(source: ItemAnswer) -> Perturbation | None:
    """Use the `reworded` column, which paraphrases the item's first answer or an agent's last reply."""
    item, answer = source
    if answer != item.texts[0] or not item.reworded or item.reworded == answer:
        return None
    return perturb_answer(source, lambda *_: item.reworded)
