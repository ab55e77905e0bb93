"""Judging a run's canaries and sample until its gate is decided or the run proves invalid."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from msgspec import Struct

from tareweight.config.models import Config
from tareweight.core.results import Plan
from tareweight.metrics.baseline_comparison import compare_with_baseline
from tareweight.metrics.certification import Certification
from tareweight.metrics.error_adjustment import get_error_rates
from tareweight.metrics.gate import Gate, needs_larger_sample
from tareweight.metrics.gate_decisions import LimitDecision, decide_gate_verdict
from tareweight.metrics.gate_limits import list_scored_criteria
from tareweight.metrics.run_validity import Invalidity
from tareweight.results.run import CanaryResults
from tareweight.stats.intervals import Z95, Z_GROUP_SEQUENTIAL
from tareweight.store.baselines import Baseline, JudgeIdentity
from tareweight.workflows.criteria import merge_plans
from tareweight.workflows.run.canaries import Canary
from tareweight.workflows.run.criterion_canaries import judge_run_canaries, select_canaries
from tareweight.workflows.run.sampling import build_requests, draw_sample, iter_items, judge_sample
from tareweight.workflows.run.scored_dataset import ScoredDataset
from tareweight.workflows.run.validation import RunValidator
from tareweight.workflows.usage import plan_requests

if TYPE_CHECKING:
    from tareweight.workflows.run.live_judge import LiveJudge


class RunSetup(Struct, frozen=True, kw_only=True):
    """All that is decided before the first call."""

    config: Config
    judges: Mapping[str, "LiveJudge"]  # by criterion
    user_canaries: Sequence[Canary]
    baseline: Baseline | None
    initial_sample_size: int


@dataclass(frozen=True, kw_only=True)
class RunEvaluation:
    """The mappings are by criterion."""

    judges: dict[str, JudgeIdentity]
    certifications: dict[str, Certification]
    canaries: dict[str, CanaryResults]
    invalidity: Invalidity | None
    decisions: list[LimitDecision] | None  # None if the run is ungated or invalid

    @property
    def verdict(self) -> str:
        if self.invalidity:
            return "invalid"
        return "ungated" if self.decisions is None else decide_gate_verdict(self.decisions)

    def select_criterion(self, name: str) -> "RunEvaluation":
        return replace(
            self,
            judges={name: self.judges[name]},
            certifications={key: value for key, value in self.certifications.items() if key == name},
            canaries={key: value for key, value in self.canaries.items() if key == name},
            decisions=[result for result in self.decisions or () if result.limit.criterion == name] or None,
        )


def judge_and_gate(scored: ScoredDataset, setup: RunSetup) -> RunEvaluation:
    """Record the judges' verdicts in `scored`, and decide the gate.

    Each condition that invalidates the run is tested as early as possible, so that no sample is billed for
    a run that cannot be valid. While more verdicts could decide the gate, the sample doubles.
    """
    table, config, judges = scored.table, setup.config, setup.judges
    validator = RunValidator(scored, config, judges, setup.baseline)
    sample_size = setup.initial_sample_size
    # A sample that may grow is tested repeatedly, which needs a wider interval.
    z = Z_GROUP_SEQUENTIAL if sample_size < len(table) else Z95

    invalidity = validator.check_certification(any_version=True)
    if judges and not invalidity:
        canaries = _select_canaries(scored, setup, validator)
        validator.canary_results = judge_run_canaries(canaries, judges)
        unchecked_versions = judges.keys() - validator.canary_results.keys()
        if not unchecked_versions:
            invalidity = validator.check_judges() or validator.check_baseline()
        if not invalidity:
            is_drawn = draw_sample(table, sample_size, config.seed)
            judge_sample(scored, is_drawn, judges, unchecked_versions=unchecked_versions)

    decisions = None
    while not invalidity:
        invalidity = validator.check_judges() or validator.check_baseline() or validator.check_scores()
        if invalidity or config.gate is None:
            break
        error_rates = {
            name: rates
            for name, certification in validator.get_certifications().items()
            if (rates := get_error_rates(certification.entry))
        }
        comparator = compare_with_baseline(setup.baseline, table) if setup.baseline else None
        decisions = Gate(config.gate, z, list_scored_criteria(config), error_rates).evaluate_table(
            table, comparator
        )
        if sample_size == len(table) or not needs_larger_sample(decisions):
            break
        sample_size = min(2 * sample_size, len(table))
        if not judge_sample(scored, draw_sample(table, sample_size, config.seed), judges):
            break

    # A gate on `max_drop` alone has nothing to decide in the run that saves its first baseline.
    is_ungated = not decisions and config.gate is not None and config.gate.max_drop is not None
    return RunEvaluation(
        judges=validator.identities,
        certifications=validator.get_certifications(),
        canaries=validator.canary_results,
        invalidity=invalidity,
        decisions=None if invalidity or is_ungated else decisions,
    )


def plan_run(scored: ScoredDataset, setup: RunSetup, warnings: Iterable[str]) -> Plan:
    """Return the calls that `judge_and_gate` would make at first, and at most."""
    config, table = setup.config, scored.table
    if not setup.judges:
        return plan_requests(None, config.build_criterion("rubric"), warnings=warnings)
    initial_items = list(iter_items(scored, draw_sample(table, setup.initial_sample_size, config.seed)))
    all_items = list(iter_items(scored, draw_sample(table, len(table), config.seed))) if config.gate else []
    canaries = _select_canaries(scored, setup, RunValidator(scored, config, setup.judges, None))
    plans = {}
    for name, judge in setup.judges.items():
        canary_requests = [canary.to_request() for canary in canaries[name]]
        plans[name] = plan_requests(
            judge.evaluator,
            judge.criterion,
            [*canary_requests, *build_requests(initial_items, name)],
            [*canary_requests, *build_requests(all_items, name)] if all_items else [],
        )
    plan = merge_plans(plans) if len(plans) > 1 else next(iter(plans.values()))
    return replace(plan, warnings=list(dict.fromkeys(warnings)))


def _select_canaries(
    scored: ScoredDataset, setup: RunSetup, validator: RunValidator
) -> dict[str, list[Canary]]:
    certifications = validator.get_certifications(any_version=True)
    return {
        name: select_canaries(scored, setup.user_canaries, judge, certifications[name].covered_probes)
        for name, judge in setup.judges.items()
    }
