"""The conditions that make a run invalid, tested on the calls made so far."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tareweight.config.models import Config
from tareweight.metrics.canaries import find_canary_failure
from tareweight.metrics.certification import Certification, CertificationProblem
from tareweight.metrics.gate_limits import requires_verdicts
from tareweight.metrics.run_validity import (
    BaselineCriteriaMismatch,
    BaselineJudgeMismatch,
    Invalidity,
    UncertifiedJudge,
    UnreliableScores,
    is_same_judge,
)
from tareweight.metrics.validity import find_validity_error
from tareweight.results.run import CanaryResults
from tareweight.store.baselines import Baseline, JudgeIdentity
from tareweight.workflows.run.scored_dataset import ScoredDataset

if TYPE_CHECKING:
    from tareweight.workflows.run.live_judge import LiveJudge


@dataclass
class RunValidator:
    """Each `check_` method returns why the run is invalid, or else None."""

    scored: ScoredDataset
    config: Config
    judges: Mapping[str, "LiveJudge"]
    baseline: Baseline | None
    canary_results: dict[str, CanaryResults] = field(default_factory=dict)

    @property
    def identities(self) -> dict[str, JudgeIdentity]:
        return {
            **self.scored.recorded_judges,
            **{name: judge.signature for name, judge in self.judges.items()},
        }

    def get_certifications(self, *, any_version: bool = False) -> dict[str, Certification]:
        """Return one for each criterion that has a live or recorded judge."""
        return {
            name: self._get_certification(name, any_version) for name in self.scored.table.judged_criteria
        }

    def check_certification(self, *, any_version: bool = False) -> Invalidity | None:
        """A gate requires certified judges, except for recorded verdicts that no limit depends on."""
        gate = self.config.gate
        if gate is None:
            return None
        for name, certification in self.get_certifications(any_version=any_version).items():
            if not certification.is_certified and (name in self.judges or requires_verdicts(gate)):
                return Invalidity(UncertifiedJudge(certification), name)
        return None

    def check_judges(self) -> Invalidity | None:
        for name, results in self.canary_results.items():
            if failure := find_canary_failure(results, is_gated=self.config.gate is not None):
                return Invalidity(failure, name)
        return self.check_certification()

    def check_baseline(self) -> Invalidity | None:
        if self.baseline is None:
            return None
        before, after = self.baseline.judges, self.identities
        if before.keys() != after.keys():
            return Invalidity(BaselineCriteriaMismatch(list(before), list(after)))
        for name, judge in after.items():
            if not is_same_judge(before[name], judge):
                return Invalidity(BaselineJudgeMismatch(before[name], judge), name)
        return None

    def check_scores(self) -> Invalidity | None:
        """Apply the limit on unscored items to each sample and to all rows, and require single versions."""
        scored, max_unscored = self.scored, self.config.limits.unscored
        for name, criterion in scored.criteria.items():
            versions = self.judges[name].evaluator.versions if name in self.judges else ()
            cause_counts = Counter(criterion.causes.values())
            if error := find_validity_error(cause_counts, len(criterion.judgements), max_unscored, versions):
                return Invalidity(UnreliableScores(error, is_judge_sample=True), name)
        if error := find_validity_error(scored.count_unscored_causes(), len(scored.table), max_unscored):
            return Invalidity(UnreliableScores(error, is_judge_sample=False))
        return None

    def _get_certification(self, criterion_name: str, any_version: bool) -> Certification:
        judge = self.judges.get(criterion_name)
        if judge is None:
            return Certification(self.config.name, "rubric", CertificationProblem.RECORDED_VERDICTS)
        return judge.get_certification(any_version=any_version)
