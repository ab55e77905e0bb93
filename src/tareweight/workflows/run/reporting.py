"""Assembly of a `RunResult` from a run's scores and decisions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite

from tareweight.core.items import Answer
from tareweight.core.results import Example
from tareweight.core.usage import Usage
from tareweight.metrics.baseline_comparison import BaselineComparator, compare_with_baseline
from tareweight.metrics.baseline_rows import SharedRows
from tareweight.metrics.gate_decisions import LimitDecision
from tareweight.metrics.gate_limits import get_gated_metrics
from tareweight.metrics.run_metrics import compute_run_metrics, compute_system_metrics
from tareweight.metrics.score_table import SYSTEM_COLUMN
from tareweight.metrics.slices import compute_slice_metrics, find_worst_slices
from tareweight.render.messages import run as messages
from tareweight.render.messages.common import ResultText
from tareweight.render.messages.criteria import merge_notes
from tareweight.render.messages.gate import describe_gate, describe_limit, describe_missing_evidence
from tareweight.results.run import BaselineComparison, CanaryResults, RunResult, ThresholdResult
from tareweight.workflows.run.evaluation import RunEvaluation, RunSetup
from tareweight.workflows.run.examples import (
    build_examples,
    count_failed_rows,
    select_unscored_rows,
    select_worst_rows,
)
from tareweight.workflows.run.scored_dataset import ScoredDataset
from tareweight.workflows.usage import summarize_usage

MAX_CHANGED_EXAMPLE_COUNT = 1000
# Returns the rows of a stored run at the given positions.
AnswerLookup = Callable[[str, Sequence[int]], Mapping[int, Answer]]


@dataclass(frozen=True, kw_only=True)
class ResultBuilder:
    run_id: str
    setup: RunSetup
    usage: Usage
    warnings: Sequence[str]  # about the data
    judge_warnings: Mapping[str, list[str]]  # by criterion
    find_answers: AnswerLookup | None

    def build_result(self, scored: ScoredDataset, evaluation: RunEvaluation) -> RunResult:
        config, table = self.setup.config, scored.table
        warnings = [*self.warnings, *merge_notes(self.judge_warnings)]
        comparator = comparison = None
        if self.setup.baseline and not evaluation.invalidity:
            comparator = compare_with_baseline(self.setup.baseline, table)
            comparison = self._build_comparison(comparator, scored)
            warnings += messages.list_baseline_warnings(comparator, is_gated=config.gate is not None)
        result = self._build_base_result(scored, evaluation, comparison, self.usage, warnings)
        result = replace(result, slices=compute_slice_metrics(table, comparator), criterion=config.criterion)
        if not evaluation.invalidity:
            groupings = {SYSTEM_COLUMN: table.systems, **scored.candidate_slices, **table.slices}
            result = replace(result, worst_slices=find_worst_slices(table, groupings))
        if result.worst_slices and result.exit_code == 0:
            result = replace(
                result, summary=f"{result.summary} {messages.describe_worst_slice(result.worst_slices[0])}"
            )
        criteria = {
            name: self._build_criterion_result(name, scored, evaluation) for name in scored.criteria if name
        }
        return replace(result, criteria=criteria)

    def _build_criterion_result(
        self, name: str, scored: ScoredDataset, evaluation: RunEvaluation
    ) -> RunResult:
        scored, judge = scored.select_criterion(name), self.setup.judges.get(name)
        usage = judge.usage if judge else Usage()
        warnings = self.judge_warnings.get(name, [])
        result = self._build_base_result(scored, evaluation.select_criterion(name), None, usage, warnings)
        return replace(result, criterion=name, slices=compute_slice_metrics(scored.table, None))

    def _build_base_result(
        self,
        scored: ScoredDataset,
        evaluation: RunEvaluation,
        comparison: BaselineComparison | None,
        usage: Usage,
        warnings: Iterable[str],
    ) -> RunResult:
        table = scored.table
        metrics = compute_run_metrics(table)
        certifications = evaluation.certifications.values()
        judge_names = [str(judge) for judge in evaluation.judges.values() if judge is not None]
        result = RunResult(
            verdict=evaluation.verdict,
            summary="",
            run=self.run_id,
            judge="; ".join(dict.fromkeys(judge_names)) or None,
            judged=table.sample_size,
            trusted=all(found.is_certified for found in certifications) if certifications else None,
            systems=compute_system_metrics(table, metrics),
            similarity_methods=scored.similarity_methods,
            canaries=_sum_canary_results(list(evaluation.canaries.values())),
            gate=[_build_threshold_result(decision) for decision in evaluation.decisions or ()],
            baseline=comparison,
            score_range=table.only_criterion.score_range
            if table.only_criterion and metrics.mean_score
            else None,
            failed=count_failed_rows(table),
            failures=build_examples(scored, select_worst_rows(table)),
            unscored_examples=build_examples(scored, select_unscored_rows(scored)),
            **vars(metrics),
            **summarize_usage(usage, scored.count_unscored_causes(), warnings),
        )
        is_budget_exhausted = any(judge.evaluator.is_budget_exhausted for judge in self.setup.judges.values())
        text = _describe_run(result, evaluation, is_budget_exhausted)
        budget_steps = [messages.BUDGET_EXHAUSTED] if is_budget_exhausted else []
        return replace(result, summary=text.summary, next_steps=[*budget_steps, *text.next_steps])

    def _build_comparison(self, comparator: BaselineComparator, scored: ScoredDataset) -> BaselineComparison:
        deltas = comparator.compute_deltas(get_gated_metrics(self.setup.config.gate))
        regressed, improved = (comparator.find_changed_rows(to_success=value) for value in (False, True))

        def build_changed_examples(rows: SharedRows) -> list[Example]:
            positions, row_indices = (indices[:MAX_CHANGED_EXAMPLE_COUNT].tolist() for indices in rows)
            stored = self.find_answers(comparator.before.run_id, positions) if self.find_answers else {}
            earlier_items = {
                index: stored[position]
                for position, index in zip(positions, row_indices, strict=True)
                if position in stored
            }
            return build_examples(scored, row_indices, earlier_items)

        return BaselineComparison(
            run=comparator.before.run_id,
            shared=len(comparator.shared_rows.before),
            missing=comparator.coverage.missing_count,
            changes=deltas,
            regressed=any(delta.flagged for delta in deltas.values()),
            fell=len(regressed.after),
            pass_to_fail=scored.spool.list_ids(regressed.after.tolist()),
            examples=build_changed_examples(regressed),
            rose=len(improved.after),
            fail_to_pass=scored.spool.list_ids(improved.after.tolist()),
            improved_examples=build_changed_examples(improved),
        )


def _describe_run(result: RunResult, evaluation: RunEvaluation, is_budget_exhausted: bool) -> ResultText:
    if evaluation.invalidity:
        return ResultText(messages.describe_invalid_run(evaluation.invalidity))
    decisions = evaluation.decisions
    if decisions is None:
        return messages.describe_ungated_run(result)
    next_steps = []
    if evaluation.verdict == "inconclusive":
        next_steps = describe_missing_evidence(decisions, result.unscored, is_budget_exhausted)
    return ResultText(describe_gate(decisions, result.items), next_steps)


def _sum_canary_results(results: Sequence[CanaryResults]) -> CanaryResults | None:
    if not results:
        return None
    return CanaryResults(
        own=sum(result.own for result in results),
        made=sum(result.made for result in results),
        own_passed=sum(result.own_passed for result in results),
        made_passed=sum(result.made_passed for result in results),
        unscored=sum(result.unscored for result in results),
        fooled_by=sorted({name for result in results for name in result.fooled_by}),
        passed=[example for result in results for example in result.passed],
    )


def _build_threshold_result(result: LimitDecision) -> ThresholdResult:
    limit, measurement = result.limit, result.measurement
    low, high = (bound if isfinite(bound) else None for bound in measurement.bounds)
    return ThresholdResult(
        name=limit.metric,
        status=result.decision.status,
        limit=limit.threshold.limit,
        at_least=limit.threshold.at_least,
        unit=limit.unit,
        value=measurement.value,
        low=low,
        high=high,
        message=describe_limit(result),
        adjusted=measurement.adjusted.value if measurement.adjusted else None,
        criterion=limit.criterion,
        group=dict(limit.group),
    )
