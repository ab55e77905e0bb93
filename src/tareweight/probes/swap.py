"""Position bias: how often the winner of a pair reverses with the presentation order."""

from collections.abc import Iterator
from typing import cast

from tareweight.config.judge import Judge
from tareweight.config.limits import LimitsConfig
from tareweight.core.criteria import Criterion
from tareweight.core.items import Pair
from tareweight.core.preferences import has_order_disagreement
from tareweight.core.results import Estimate
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Mode, is_order_inconsistent
from tareweight.judges.pairwise import to_votes
from tareweight.probes.base import Probe, ProbeSpec, SkipReason
from tareweight.probes.designs.base import AuditSample
from tareweight.probes.trials import Trial, expand_observations
from tareweight.stats.intervals import estimate_bounded_mean, estimate_proportion


class SwapProbe(Probe):
    name = "swap"
    needs_live_judge = False

    def build_spec(self, mode: Mode, limits: LimitsConfig) -> ProbeSpec:
        return ProbeSpec(threshold=Threshold(limit=limits.swap, at_least=False), initial_size=50)

    def get_skip_reason(self, criterion: Criterion, judge: Judge) -> SkipReason | None:
        return None if criterion.mode == "pairwise" else SkipReason.NEEDS_PAIRS

    def generate_trials(self, sample: AuditSample) -> Iterator[Trial]:
        return iter([trial for trial in sample.baselines if _has_both_orders(trial)])

    def score_trial(self, trial: Trial) -> float | None:
        return is_order_inconsistent(to_votes(trial.judgements))

    def compute_details(self, sample: AuditSample) -> dict[str, Estimate | None]:
        """Return the rates of any change and of a change to or from a tie, and the first position's wins."""
        trials = sample.judged_baselines
        positions = [[judgement.position for judgement in trial.judgements] for trial in trials]
        any_changes = expand_observations(trials, [_has_any_change(trial) for trial in trials])
        tie_changes = expand_observations(
            trials, [None if None in pair else pair.count("tie") == 1 for pair in positions]
        )
        wins = [
            (trial, position == "1")
            for trial, pair in zip(trials, positions, strict=True)
            for position in pair
            if position in ("1", "2")
        ]
        first_wins = expand_observations([trial for trial, _ in wins], [is_first for _, is_first in wins])
        return {
            "order_disagreement_rate": estimate_proportion(any_changes.values, clusters=any_changes.clusters),
            "tie_changes": estimate_proportion(tie_changes.values, clusters=tie_changes.clusters),
            "first_slot": estimate_bounded_mean(first_wins.values, clusters=first_wins.clusters),
        }


def _has_any_change(trial: Trial) -> bool | None:
    return has_order_disagreement(to_votes(trial.judgements))


def _has_both_orders(trial: Trial) -> bool:
    return len(trial.requests or cast(Pair, trial.item).votes) == 2
