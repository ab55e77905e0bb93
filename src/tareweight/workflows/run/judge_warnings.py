"""What a run says about each of its judges."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from tareweight.core.model_families import find_same_family_models
from tareweight.core.signature import JudgeSignature
from tareweight.metrics.error_adjustment import get_error_rates
from tareweight.metrics.lock_evaluation import list_missing_probes
from tareweight.metrics.run_metrics import estimate_pass_rate
from tareweight.render.messages import run as messages
from tareweight.store.baselines import JudgeIdentity
from tareweight.workflows.report.drift_alarm import find_drift_alarm
from tareweight.workflows.run.evaluation import RunEvaluation
from tareweight.workflows.run.scored_dataset import ScoredDataset

if TYPE_CHECKING:
    from tareweight.store.project import Store
    from tareweight.workflows.run.live_judge import LiveJudge


def list_judge_warnings(
    scored: ScoredDataset, evaluation: RunEvaluation, judges: Mapping[str, "LiveJudge"], store: "Store | None"
) -> dict[str, list[str]]:
    """Return the warnings of each criterion that has a live or recorded judge."""
    warnings_by_criterion = {}
    for name, certification in evaluation.certifications.items():
        warnings = warnings_by_criterion[name] = list[str]()
        judge = judges.get(name)
        if judge and find_drift_alarm(store, judge.config, judge.signature):
            warnings.append(messages.DRIFT_ALARM)
        if not certification.is_certified and not evaluation.invalidity:
            warnings.append(messages.describe_uncertified_judge(certification))
        if certification.is_certified and (missing_probes := list_missing_probes(certification.entry)):
            warnings.append(messages.describe_missing_probes(missing_probes))
        outcomes = scored.table.select_criterion(name).outcomes
        error_rates, pass_rate = get_error_rates(certification.entry), estimate_pass_rate(outcomes)
        has_errors = error_rates and (error_rates.false_pass_count or error_rates.false_fail_count)
        if error_rates and has_errors and pass_rate and not outcomes.is_labeled.any():
            warnings.append(messages.describe_error_adjustment(error_rates, pass_rate.value))
        model = _get_model_name(evaluation.judges[name])
        if model and (related_models := find_same_family_models(model, scored.models)):
            warnings.append(messages.describe_same_family(model, sorted(related_models)))
        warnings += judge.evaluator.get_warnings() if judge else []
    return warnings_by_criterion


def _get_model_name(judge: JudgeIdentity) -> str | None:
    """Prefer the version that responded, since a deployment's name can hide the model."""
    if not isinstance(judge, JudgeSignature):
        return judge
    if judge.provider == "python":
        return None
    return judge.model if judge.provider == "local" else judge.version or judge.model
