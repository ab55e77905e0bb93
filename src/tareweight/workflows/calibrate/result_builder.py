"""From judged and labelled items to a calibration's decision and result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from tareweight.config.judge import Judge
from tareweight.config.models import Config
from tareweight.core.items import Pair
from tareweight.core.scales import NumericScale
from tareweight.core.verdicts import Grade, Mode
from tareweight.metrics import agreement
from tareweight.metrics.calibration import CalibrationDecision, decide_after_edit, decide_calibration
from tareweight.metrics.labels import LabeledItem
from tareweight.render.messages import calibrate as messages
from tareweight.results.calibrate import AgreementMetrics, CalibrationResult
from tareweight.workflows.calibrate.disagreements import diff_agreement, find_agreement, list_disagreements
from tareweight.workflows.calibrate.history import CalibrationHistory

LabeledItems = Sequence[LabeledItem[Any]]


def measure_agreement(items: LabeledItems, mode: Mode, judge: Judge) -> AgreementMetrics:
    if mode == "pairwise":
        metrics = agreement.measure_pair_agreement(items)
    else:
        metrics = agreement.measure_answer_agreement(items, judge)
    return replace(metrics, kappa_cause=messages.describe_missing_kappa(metrics))


def decide_with_history(
    items: LabeledItems, metrics: AgreementMetrics, mode: Mode, config: Config, history: CalibrationHistory
) -> CalibrationDecision:
    """Agreement on a disagreement that was shown before an edit is not evidence for the edited judge."""
    decision = decide_calibration(metrics, config.limits)
    tuned_keys = {
        labeled.item.key
        for labeled in items
        if labeled.item.key in history.shown_before_edit and find_agreement(labeled.item)
    }
    if not tuned_keys:
        return decision
    penalized = [_invert_verdict(labeled) if labeled.item.key in tuned_keys else labeled for labeled in items]
    fresh = [labeled for labeled in items if labeled.item.key not in history.labeled_before_edit]
    return decide_after_edit(
        decision,
        measure_agreement(penalized, mode, config.judge),
        measure_agreement(fresh, mode, config.judge),
        config.limits,
    )


def build_result(
    items: LabeledItems,
    metrics: AgreementMetrics,
    decision: CalibrationDecision,
    mode: Mode,
    judge: Judge,
    history: CalibrationHistory,
) -> CalibrationResult:
    unseen_items = [labeled for labeled in items if labeled.item.key not in history.shown_keys]
    is_scored = mode == "rubric" and isinstance(judge.grade_scale, NumericScale)
    previous = history.previous_agreement
    return CalibrationResult(
        verdict=decision.verdict,
        **vars(messages.describe_decision(decision)),
        **vars(metrics),
        limits=decision.limits,
        statuses=decision.statuses,
        basis=decision.basis,
        deciding=None if decision.metrics is metrics else decision.metrics,
        needed=decision.shortfall if decision.verdict == "inconclusive" else None,
        mode=mode,
        recorded=False,
        disagreements=list_disagreements(items, history.shown_keys),
        suggested_pass_at=agreement.suggest_pass_at(items, judge.numeric_scale) if is_scored else None,
        edit=diff_agreement([labeled.item for labeled in items], previous) if previous else None,
        unseen=measure_agreement(unseen_items, mode, judge) if history.shown_keys else None,
    )


def _invert_verdict(labeled: LabeledItem[Any]) -> LabeledItem[Any]:
    item = labeled.item
    if isinstance(item, Pair):
        votes = (vote for vote in item.votes if vote.winner is not None)
        inverted = tuple(structs.replace(vote, winner=1 - (vote.winner or 0.0)) for vote in votes)
        return structs.replace(labeled, item=structs.replace(item, votes=inverted))
    return structs.replace(labeled, item=structs.replace(item, verdict=Grade(not item.verdict.passed)))
