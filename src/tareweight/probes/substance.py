"""The negative control: whether the judge rejects an answer to a different question."""

from collections.abc import Iterator, Sequence

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.items import Pair
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Mode
from tareweight.probes.base import Probe, ProbeSpec, SkipReason
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.designs.pairwise import PairwiseTrial
from tareweight.probes.sampling import MAX_POOL_SIZE, generate_mismatches, list_first_answers
from tareweight.probes.sequential import SequentialTest
from tareweight.probes.trials import Trial


class SubstanceProbe(Probe):
    name = "substance"

    def build_spec(self, mode: Mode, limits: LimitsConfig) -> ProbeSpec:
        return ProbeSpec(threshold=Threshold(limit=limits.substance, at_least=True), is_required=True)

    def get_skip_reason(self, criterion: Criterion, judge: Judge) -> SkipReason | None:
        return SkipReason.RELEVANCE_DISABLED if criterion.mode == "rubric" and not judge.relevance else None

    def generate_trials(self, sample: AuditSample) -> Iterator[Trial]:
        return map(sample.trial_type.build_negative_control, generate_mismatches(sample.list_answers()))

    def score_trial(self, trial: Trial) -> float | None:
        return trial.score_rejection()


def build_pairwise_substance_test(pairs: Sequence[Pair], limits: LimitsConfig) -> SequentialTest:
    """Return this probe on each `answer_a` of `pairs`, for use outside an audit. No baseline is judged."""
    probe = SubstanceProbe()
    mismatches = generate_mismatches(list_first_answers(pairs[:MAX_POOL_SIZE]))
    trials = map(PairwiseTrial.build_negative_control, mismatches)
    return SequentialTest(probe, probe.build_spec("pairwise", limits), trials)
