"""Assembly of a `TuneResult` from a finished search."""

from dataclasses import replace

import numpy as np

from tareweight.core.verdicts import Mode
from tareweight.render.messages import tune as messages
from tareweight.results.tune import CandidateResult, CandidateStatus, TunedJudge, TuneResult
from tareweight.workflows.tune.search import JudgeSearch, attach_audit
from tareweight.workflows.tune.selection import Selection, estimate_difference, measure_votes


def build_tune_result(search: JudgeSearch, candidate_count: int, mode: Mode) -> TuneResult:
    best = search.best
    candidates = [_describe_candidate(search, column) for column in range(candidate_count)]
    result = TuneResult(
        verdict=_decide_verdict(search),
        summary="",
        mode=mode,
        labels=len(search.pool.items),
        candidates=candidates,
        revision=search.rewrite.revision if search.rewrite else None,
    )
    if best and result.verdict == "fail":
        result = replace(result, closest=best.tuned)
    elif best and search.cheapest:
        needed = best.decision.shortfall if best.decision.verdict == "inconclusive" else None
        result = replace(
            result, best=best.tuned, cheapest=_compare_with_best(search, search.cheapest), needed=needed
        )
    return replace(
        result, **vars(messages.describe_tuning(result, is_budget_exhausted=search.pool.is_budget_exhausted))
    )


def _decide_verdict(search: JudgeSearch) -> str:
    if search.pool.is_budget_exhausted:
        return "inconclusive"
    if search.best is None:
        return "fail" if search.rejected_columns else "invalid"
    if search.best.decision.verdict == "pass" and search.best.tuned.audit not in (None, "pass"):
        return "inconclusive"
    return search.best.decision.verdict


def _compare_with_best(search: JudgeSearch, selection: Selection) -> TunedJudge:
    if search.best is None or selection is search.best:
        return selection.tuned
    return replace(
        selection.tuned, difference=estimate_difference(search.pool, selection.credits, search.best.credits)
    )


def _describe_candidate(search: JudgeSearch, column: int) -> CandidateResult:
    pool, verdicts = search.pool, search.pool.columns[column]
    metrics = measure_votes(pool, verdicts.order_votes)
    credits = 1 - np.abs(verdicts.votes - pool.labels[: len(verdicts.records)])
    candidate = CandidateResult(
        name=verdicts.candidate.name,
        status=_get_status(search, column),
        agreement=metrics.agreement,
        kappa=metrics.kappa,
        failure_recall=metrics.failure_recall,
        cost_per_item=None if np.isnan(verdicts.cost_per_item) else verdicts.cost_per_item,
        difference=estimate_difference(pool, credits, search.best.credits) if search.best else None,
    )
    return attach_audit(candidate, search.audits.get(column))


def _get_status(search: JudgeSearch, column: int) -> CandidateStatus:
    if column in search.errors:
        return "error"
    if column in search.unscored_columns:
        return "unscored"
    if column in search.rejected_columns:
        return "failed_audit"
    return "finalist" if column in search.finalists else "dropped"
