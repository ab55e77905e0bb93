"""Assembles the result of an audit from its probe run."""

from collections.abc import Sequence

from tareweight.config.limits import LimitsConfig
from tareweight.config.models import Config
from tareweight.core.protocols import Evaluator
from tareweight.core.usage import Usage
from tareweight.metrics.audit import decide_audit
from tareweight.metrics.judge_cost import estimate_weekly_cost
from tareweight.metrics.self_preference import measure_self_preference
from tareweight.metrics.validity import ValidityError, find_validity_error
from tareweight.probes.suite import ProbeRun
from tareweight.probes.trials import Trial, count_observations, count_trial_errors
from tareweight.render.messages.audit import describe_audit, describe_invalid_audit
from tareweight.render.messages.findings import (
    RECORDED_COST_FINDING,
    build_cost_finding,
    build_probe_findings,
    build_self_preference_finding,
    list_self_preference_warnings,
)
from tareweight.results.audit import AuditResult, Finding
from tareweight.workflows.usage import summarize_usage


def build_audit_result(
    run: ProbeRun,
    config: Config,
    evaluator: Evaluator | None,
    usage: Usage,
    *,
    is_recorded: bool,
    recorded_judge: str | None,
    warnings: Sequence[str],
) -> AuditResult:
    """Return the findings and the verdict. With `is_recorded`, `evaluator` only judged missing orders."""
    criterion, baselines = run.sample.criterion, run.sample.judged_baselines
    live_evaluator = None if is_recorded else evaluator
    judge_model = config.judge.name if config.judge.model else recorded_judge
    self_preference = measure_self_preference(judge_model, run.sample.baselines)
    findings = {
        **build_probe_findings(run, config.judge),
        "self_preference": build_self_preference_finding(self_preference, judge_model),
        "cost": _measure_cost(baselines, config, live_evaluator) if live_evaluator else RECORDED_COST_FINDING,
    }

    trials = run.judged_trials
    verdict: str
    if validity_error := find_trial_validity_error(trials, config.limits, evaluator):
        verdict = "invalid"
        text = describe_invalid_audit(validity_error, criterion.mode, trials)
    else:
        decision = decide_audit(findings)
        verdict = decision.verdict
        text = describe_audit(
            decision,
            criterion.mode,
            is_recorded=is_recorded,
            has_labels=findings["agreement"].status != "skipped",
            is_budget_exhausted=live_evaluator is not None and live_evaluator.is_budget_exhausted,
        )
    warnings = [*warnings, *list_self_preference_warnings(self_preference, judge_model)]
    return AuditResult(
        verdict=verdict,
        summary=text.summary,
        next_steps=text.next_steps,
        judge=str(live_evaluator.get_signature(criterion)) if live_evaluator else recorded_judge,
        mode=criterion.mode,
        # Failed findings come first.
        findings=dict(
            sorted(findings.items(), key=lambda entry: entry[1].status != "fail" or entry[1].advice)
        ),
        order_disagreement_rate=findings["swap"].details.get("order_disagreement_rate"),
        criterion=config.criterion,
        recorded=is_recorded,
        **summarize_usage(usage, count_trial_errors(trials), warnings, evaluator),
    )


def find_trial_validity_error(
    trials: Sequence[Trial], limits: LimitsConfig, evaluator: Evaluator | None
) -> ValidityError | None:
    versions = evaluator.versions if evaluator else ()
    return find_validity_error(
        count_trial_errors(trials), count_observations(trials), limits.unscored, versions
    )


def _measure_cost(baselines: Sequence[Trial], config: Config, evaluator: Evaluator) -> Finding:
    cost = estimate_weekly_cost(
        baselines,
        weekly_items=config.weekly_items,
        sample_rate=config.sample,
        limit=config.limits.cost,
        batch_discount=evaluator.batch_discount,
    )
    return build_cost_finding(
        cost,
        weekly_items=config.weekly_items,
        sample_rate=config.sample,
        can_set_price=bool(config.judge.model),
    )
