"""The audit's measurements as findings, with their messages, remedies and examples."""

from dataclasses import asdict, replace
from typing import Final

from tareweight.config.judge import Judge
from tareweight.core.formatting import format_count, format_list, format_value
from tareweight.core.results import Example
from tareweight.metrics.judge_cost import DEFAULT_WEEKLY_ITEMS, WeeklyCost
from tareweight.metrics.self_preference import (
    SelfPreference,
    UnmeasuredReason,
    UnmeasuredSelfPreference,
    get_answer_models,
)
from tareweight.probes.base import SkipReason
from tareweight.probes.registry import PROBES
from tareweight.probes.sequential import ProbeDecision, ProbeReason, SequentialTest
from tareweight.probes.suite import ProbeRun
from tareweight.probes.trials import count_observations
from tareweight.render.messages.probes import PROBE_TEXTS, ProbeText
from tareweight.render.messages.remedies import describe_remedy
from tareweight.render.messages.trial_examples import build_trial_example
from tareweight.results.audit import Finding, get_finding_unit

RECORDED_COST_FINDING: Final = Finding(status="skipped", message="Recorded verdicts have no cost.")
_SKIP_MESSAGES: Final = {
    SkipReason.NEEDS_LIVE_JUDGE: "This needs a live judge.",
    SkipReason.NEEDS_PAIRS: "A rubric judge sees one answer at a time, so there is no order to swap.",
    SkipReason.TIES_DISABLED: "The judge must always choose (`ties: false`).",
    SkipReason.RELEVANCE_DISABLED: "An off-topic or empty answer may rightly pass (`relevance: false`).",
    SkipReason.WAIVED: "Waived under `probes`.",
    SkipReason.EARLIER_FAILURE: "The audit stopped at its first failure.",
}
_COST_REMEDY: Final = "Lower `sample`, use --batch, or try a cheaper judge."
_SELF_PREFERENCE_REMEDY: Final = "Use a judge of another family to compare these models."


def build_probe_findings(run: ProbeRun, judge: Judge) -> dict[str, Finding]:
    """Return a finding for every registered probe."""
    return {probe.name: build_probe_finding(run, probe.name, judge) for probe in PROBES}


def build_probe_finding(run: ProbeRun, name: str, judge: Judge) -> Finding:
    if skip_reason := run.skip_reasons.get(name):
        return Finding(status="skipped", message=_SKIP_MESSAGES[skip_reason])
    test, mode = run.tests[name], run.sample.criterion.mode
    text, decision = PROBE_TEXTS[mode][name], test.decide_status()
    estimate = None if decision.status == "skipped" else test.compute_estimate()
    unit = get_finding_unit(name, mode)
    finding = Finding(
        status=decision.status,
        message=_join_sentences(
            text.measurement.format(format_value(estimate.value, unit)) if estimate else None,
            _describe_decision(decision, test, text, can_waive=hasattr(judge.probes, name)),
            _describe_left_out_answers(test, text),
        ),
        left_out=test.left_out_count,
        limit=test.spec.threshold.limit,
        at_least=test.spec.threshold.at_least,
        close=decision.reason is ProbeReason.POINT_ESTIMATE,
        advice=test.spec.is_advice,
        details=test.probe.compute_details(run.sample),
        **(asdict(estimate) if estimate else {}),
    )
    if decision.status != "fail":
        return finding
    example = build_trial_example(test.find_worst_trial(), text)
    return _attach_remedy(finding, describe_remedy(name, judge, mode), example)


def _describe_decision(
    decision: ProbeDecision, test: SequentialTest, text: ProbeText, *, can_waive: bool
) -> str | None:
    match decision.reason:
        case ProbeReason.INTERVAL:
            return None
        case ProbeReason.PENDING:
            return "The audit stopped before this was decided."
        case ProbeReason.NO_TRIALS:
            return text.no_trials
        case ProbeReason.MOSTLY_LEFT_OUT:
            return "Not measured."
        case ProbeReason.POINT_ESTIMATE if decision.status != "inconclusive":
            return "The confidence interval includes the limit."
        case ProbeReason.POINT_ESTIMATE:
            suggestion = format_count(2 * count_observations(test.trials), text.noun)
            return f"That is too close to the limit to decide; {suggestion} or more would help."
        case ProbeReason.SAMPLE_TOO_SMALL:
            estimate = test.compute_estimate()
            requirement = format_count(test.spec.initial_size, text.noun)
            if can_waive and test.left_out_count:
                requirement += f", or `probes: {{{test.probe.name}: false}}`"
            return f"Only {estimate.n if estimate else 0} could be scored; deciding needs {requirement}."


def _describe_left_out_answers(test: SequentialTest, text: ProbeText) -> str | None:
    if not test.left_out_count:
        return None
    return f"It left out {format_count(test.left_out_count, 'answer')} ({text.left_out_cause})."


def build_self_preference_finding(
    measurement: SelfPreference | UnmeasuredSelfPreference, judge_model: str | None
) -> Finding:
    if isinstance(measurement, UnmeasuredSelfPreference):
        return Finding(status="skipped", message=_describe_unmeasured_bias(measurement, judge_model))
    models = format_list(measurement.family_models)
    finding = Finding(
        status=measurement.status,
        message=f"Among answers with the same human label, its pass rate for {models} "
        f"differs from the others' by {format_value(measurement.bias.value, 'points')}.",
        advice=True,
        **asdict(measurement.bias),
    )
    judge_win_rate, human_win_rate = measurement.judge_win_rate, measurement.human_win_rate
    if judge_win_rate and human_win_rate:
        finding = replace(
            finding,
            message=f"It gives {models} a win rate of {format_value(judge_win_rate.value)}, "
            f"where human raters give {format_value(human_win_rate.value)}. "
            "Quality and length can confound this.",
            details={"by_judge": judge_win_rate, "by_people": human_win_rate},
        )
    if finding.status != "fail":
        return finding
    item = measurement.worst_trial.item
    example = Example(
        id=item.id,
        note="It rated its own family's answer higher than human raters did.",
        question=item.question,
        texts=dict(zip(get_answer_models(item), item.texts, strict=False)),
        reason=measurement.worst_trial.judgements[0].reason,
    )
    return _attach_remedy(finding, _SELF_PREFERENCE_REMEDY, example)


def list_self_preference_warnings(
    measurement: SelfPreference | UnmeasuredSelfPreference, judge_model: str | None
) -> list[str]:
    """Warn if the judge grades its own family and the bias could not be measured."""
    if isinstance(measurement, SelfPreference) or measurement.reason is not UnmeasuredReason.TOO_FEW_LABELS:
        return []
    return [_describe_same_family(measurement, judge_model)]


def _describe_same_family(measurement: UnmeasuredSelfPreference, judge_model: str | None) -> str:
    models = format_list(measurement.family_models)
    return f"{judge_model} judges its own family ({models}), which it may favour."


def _describe_unmeasured_bias(measurement: UnmeasuredSelfPreference, judge_model: str | None) -> str:
    match measurement.reason:
        case UnmeasuredReason.ANSWER_MODELS_UNKNOWN:
            return "The data does not say which model wrote each answer."
        case UnmeasuredReason.JUDGE_MODEL_UNKNOWN:
            return "The verdicts do not say which model judged. Add a `judge` column."
        case UnmeasuredReason.NO_SAME_FAMILY_ANSWERS:
            return f"No answer comes from the family of {judge_model}."
        case UnmeasuredReason.TOO_FEW_LABELS:
            return (
                f"{_describe_same_family(measurement, judge_model)} "
                "Measuring that needs labelled answers from this family and from another."
            )


def build_cost_finding(
    cost: WeeklyCost, *, weekly_items: int | None, sample_rate: float, can_set_price: bool
) -> Finding:
    if cost.per_week is None:
        message = _join_sentences(
            "The judge's price is unknown.", "Set `judge.price`." if can_set_price else None
        )
        return Finding(status=cost.status, message=message, limit=cost.limit)
    message = (
        f"{format_value(cost.per_week.value, 'usd')} a week to judge {format_value(sample_rate)} "
        f"of {weekly_items or DEFAULT_WEEKLY_ITEMS:,} items"
    )
    if not weekly_items:
        message += " (set `weekly_items` to your own number)"
    details = {"per_item": cost.per_item, "half_sample": cost.at_half_sample}
    if cost.at_half_sample and cost.at_half_sample.value:
        message += f"; {format_value(cost.at_half_sample.value, 'usd')} at half that sample"
    if cost.with_batch_api:
        details["batch"] = cost.with_batch_api
        message += f"; {format_value(cost.with_batch_api.value, 'usd')} with --batch"
    finding = Finding(
        status=cost.status, message=f"{message}.", limit=cost.limit, details=details, **asdict(cost.per_week)
    )
    return _attach_remedy(finding, _COST_REMEDY) if cost.status == "fail" else finding


def _attach_remedy(finding: Finding, remedy: str, example: Example | None = None) -> Finding:
    return replace(finding, message=_join_sentences(finding.message, remedy), remedy=remedy, example=example)


def _join_sentences(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
