"""`tare compare`: decide whether the new system (b) is better than the old one (a)."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tareweight.checks.suite import CheckSuite
from tareweight.core.results import Plan, generate_result_id
from tareweight.core.sequences import iter_batches
from tareweight.metrics.compare_decision import ComparisonEvidence
from tareweight.render.messages import compare as messages
from tareweight.results.compare import CompareResult, SystemMetrics
from tareweight.workflows.calibrate.history import load_snapshots
from tareweight.workflows.certification import get_certification
from tareweight.workflows.compare.live import LiveComparison
from tareweight.workflows.compare.loading import ComparisonInput, load_comparison
from tareweight.workflows.compare.recorded import RecordedComparison, select_recorded_basis
from tareweight.workflows.compare.result_builder import build_result
from tareweight.workflows.compare.scoring import score_system
from tareweight.workflows.context import CommandContext
from tareweight.workflows.loading import STORE_BATCH_SIZE, save_items_and_labels
from tareweight.workflows.sequential_judge import open_sequential_judge
from tareweight.workflows.systems import check_live_dataset, has_paddable_answers
from tareweight.workflows.usage import summarize_usage

if TYPE_CHECKING:
    from tareweight.store.project import Store


def compare_systems(
    context: CommandContext,
    source: Any,
    new: Any = None,
    *,
    old: str | None = None,
    verdicts: Any = None,
    labels: Any = None,
) -> CompareResult | Plan:
    """Compare with the configured judge, or from recorded data if there is none or `verdicts` is given."""
    config = context.config
    suite = CheckSuite(config)
    comparison = load_comparison(context, source, new, old_name=old, labels=labels, verdicts=verdicts)
    criterion = comparison.dataset.build_criterion(config)
    judge = open_sequential_judge(context, criterion) if verdicts is None else None
    evaluator = judge.evaluator if judge else None
    warnings = list(comparison.warnings)
    method: LiveComparison | RecordedComparison
    if judge:
        warnings += check_live_dataset(comparison.dataset)
        method = LiveComparison(judge, comparison.pairs, config)
        warnings += method.canaries.warnings
    else:
        method = select_recorded_basis(comparison, config.limits.unscored)
        warnings += method.warnings

    # Refuse an uncertified judge before any call is billed.
    is_paddable = judge is not None and has_paddable_answers(comparison.dataset.items)
    find_certification = partial(
        get_certification, config, evaluator, criterion, has_paddable_answers=is_paddable
    )
    certification = find_certification(any_version=True) if config.gate else None
    if certification and not certification.is_certified:
        refusal = messages.describe_gate_refusal(certification)
        if context.dry_run:
            return method.plan_calls(criterion, [*warnings, refusal.summary])
        a, b = (SystemMetrics(name=name) for name in comparison.names)
        usage = summarize_usage(context.usage, Counter(), warnings, evaluator)
        return CompareResult(
            verdict="invalid",
            **vars(refusal),
            a=a,
            b=b,
            basis=method.basis,
            criterion=config.criterion,
            **usage,
        )
    if context.dry_run:
        return method.plan_calls(criterion, warnings)

    executor = context.executor if comparison.answers[0] else None
    a, b = (
        score_system(name, answers, suite, executor)
        for name, answers in zip(comparison.names, comparison.answers, strict=True)
    )
    store = context.writable_store
    warnings += _check_held_out(comparison, store)
    if not comparison.dataset.is_stored:
        # A pair without text cannot be reviewed.
        save_items_and_labels(store, (pair for pair in comparison.dataset.items if pair.texts), config)

    evidence = method.collect_evidence()
    if evidence.basis != "human" and not comparison.dataset.is_stored:
        if config.labels == "random":
            evidence = replace(evidence, human_win_rate=evidence.statistics.estimate_human_win_rate())
        elif evidence.statistics.has_human_labels:
            warnings.append(messages.LABELS_NOT_USED)
    # The model version is known only now.
    certification = find_certification() if evaluator else None
    result = build_result(comparison, evidence, a, b, certification, config, can_review=store is not None)
    usage = summarize_usage(
        context.usage, evidence.statistics.cause_counts, warnings + result.warnings, evaluator
    )
    result = replace(result, judge=judge.signature if judge else comparison.dataset.recorded_judge, **usage)
    if store:
        _save_result(store, result, comparison, evidence, criterion.name)
    return result


def _check_held_out(comparison: ComparisonInput, store: "Store | None") -> list[str]:
    """Return a warning if any pair, or either of its answers, was used in a calibration."""
    keys = {key for snapshot in load_snapshots(store) for key in snapshot.agreed}
    if not keys:
        return []
    used_ids = {pair.id for pair in comparison.pairs if pair.texts and pair.key in keys}
    used_ids |= {
        a.id for a, b in zip(*comparison.answers, strict=True) if a.texts and (a.key in keys or b.key in keys)
    }
    return [messages.describe_calibration_overlap(len(used_ids), len(comparison.pairs))] if used_ids else []


def _save_result(
    store: "Store",
    result: CompareResult,
    comparison: ComparisonInput,
    evidence: ComparisonEvidence,
    criterion: str,
) -> None:
    result_id = generate_result_id()
    if evidence.basis in ("live", "recorded"):
        pairs = (comparison.restore_orientation(pair) for pair in evidence.statistics.pairs if pair.texts)
        for batch in iter_batches(pairs, STORE_BATCH_SIZE):
            store.comparisons.save(result.judge or "recorded", batch, run_id=result_id, criterion=criterion)
    store.results.save(result_id, result)
