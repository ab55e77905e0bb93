"""`tare rank`: find the K strongest systems."""

from dataclasses import replace
from typing import Any

from tareweight.core.results import Plan, generate_result_id
from tareweight.metrics.canaries import find_canary_failure
from tareweight.metrics.rank_decision import DEFAULT_CALLS_PER_SYSTEM, RankingEvidence, decide_ranking
from tareweight.render.messages.rank import describe_ranking, list_recorded_fit_warnings
from tareweight.render.messages.systems import describe_uncertified_judge
from tareweight.results.rank import RankResult
from tareweight.workflows.certification import get_certification
from tareweight.workflows.context import CommandContext
from tareweight.workflows.pairwise_canaries import PairwiseCanaries
from tareweight.workflows.rank.live import AdaptiveRanker
from tareweight.workflows.rank.recorded import prepare_recorded_ranking
from tareweight.workflows.rank.scheduler import ComparisonScheduler
from tareweight.workflows.sequential_judge import open_sequential_judge
from tareweight.workflows.systems import check_live_dataset, has_paddable_answers, load_systems
from tareweight.workflows.usage import UsageSummary, plan_requests, summarize_usage


def rank_systems(
    context: CommandContext, source: Any, *, top: int | None = None, verdicts: Any = None, labels: Any = None
) -> RankResult | Plan:
    """Rank with the configured judge, or from recorded data if there is none or `verdicts` is given."""
    config = context.config
    dataset = load_systems(context, source, labels=labels, verdicts=verdicts)
    criterion = config.build_criterion("pairwise", dataset.evidence_fields)
    judge = open_sequential_judge(context, criterion) if verdicts is None else None
    warnings = list(dataset.warnings)

    if judge is None:
        recorded = prepare_recorded_ranking(dataset, top, config.input_fields, config.seed)
        evidence = recorded.collect_evidence(config.limits.unscored, config.seed)
        warnings += recorded.warnings + list_recorded_fit_warnings(evidence)
        if context.dry_run:
            return plan_requests(None, criterion, warnings=warnings)
        usage = summarize_usage(context.usage, evidence.cause_counts, warnings)
        result = _build_result(evidence, usage, dataset.recorded_judge, is_certified=False)
    else:
        warnings += check_live_dataset(dataset)
        scheduler = ComparisonScheduler(dataset, top, config.input_fields, config.seed)
        warnings += scheduler.warnings
        canaries = PairwiseCanaries(judge, scheduler.iter_pairs(), config)
        warnings += canaries.warnings
        default_limit = DEFAULT_CALLS_PER_SYSTEM * len(scheduler.names)
        call_limit = default_limit if config.budget is None else scheduler.total_calls
        ranker = AdaptiveRanker(judge, scheduler, config.seed, call_limit)
        if context.dry_run:
            return ranker.plan_calls(canaries.build_requests(), warnings)
        canary_results = canaries.judge_all()
        evidence = ranker.collect_evidence(find_canary_failure(canary_results, is_gated=False))
        certification = get_certification(
            config, judge.evaluator, criterion, has_paddable_answers=has_paddable_answers(dataset.items)
        )
        if not certification.is_certified:
            warnings.append(describe_uncertified_judge(certification))
        usage = summarize_usage(context.usage, evidence.cause_counts, warnings, judge.evaluator)
        result = _build_result(evidence, usage, judge.signature, is_certified=certification.is_certified)
        result = replace(result, canaries=canary_results)

    result = replace(result, criterion=config.criterion)
    if store := context.writable_store:
        store.results.save(generate_result_id(), result)
    return result


def _build_result(
    evidence: RankingEvidence, usage: UsageSummary, judge_name: str | None, *, is_certified: bool
) -> RankResult:
    fit, decision = evidence.fit, decide_ranking(evidence)
    text = describe_ranking(decision, evidence)
    result = RankResult(
        verdict=decision.verdict,
        summary=text.summary,
        next_steps=text.next_steps,
        judge=judge_name,
        basis=evidence.basis,
        bias={"position": None, "verbosity": None, "formatting": None},
        battles=len(fit.comparisons),
        available=evidence.available_count,
        trusted=is_certified,
        **usage,
    )
    if decision.verdict == "invalid" or not len(fit.comparisons):
        return result
    return replace(
        result,
        top=fit.ranked_names[: fit.k],
        confidence=fit.confidence,
        systems=fit.build_ranked_systems(),
        bias=fit.estimate_biases(),
    )
