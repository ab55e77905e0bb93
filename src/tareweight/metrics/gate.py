"""The gate: every limit, applied to all rows, to each system and to each slice."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import Struct, field

from tareweight.config.gate import GateConfig
from tareweight.core.criteria import DEFAULT_CRITERION
from tareweight.metrics.baseline_comparison import BaselineComparator
from tareweight.metrics.error_adjustment import ErrorRates
from tareweight.metrics.gate_bounds import measure_metric
from tareweight.metrics.gate_decisions import (
    LimitDecision,
    MissingEvidence,
    decide_coverage,
    decide_drops,
    decide_gate_verdict,
    decide_limit,
)
from tareweight.metrics.gate_limits import GateLimit, get_gated_metrics, list_limits, make_limit
from tareweight.metrics.score_table import SYSTEM_COLUMN, ScoreTable


class Gate(Struct, frozen=True):
    config: GateConfig
    z: float  # sets the confidence level of the metrics that are sampled
    scored_criteria: Collection[str] = (DEFAULT_CRITERION,)
    error_rates: Mapping[str, ErrorRates] = field(default_factory=dict)  # by criterion

    def evaluate_table(self, table: ScoreTable, comparator: BaselineComparator | None) -> list[LimitDecision]:
        decisions = list(self._evaluate_system(table, comparator))
        has_several_systems = len(table.systems.names) > 1
        if not has_several_systems:
            return [*decisions, *self._evaluate_slices(table, {})]
        for name, rows in table.systems.iter_groups():
            group, system_table = {SYSTEM_COLUMN: name}, table.select_rows(rows)
            system_comparator = comparator.select_group(SYSTEM_COLUMN, name) if comparator else None
            decisions += [
                replace(decision, limit=decision.limit.select_group(group))
                for decision in self._evaluate_system(system_table, system_comparator)
            ]
            decisions += self._evaluate_slices(system_table, group)
        return decisions

    def _evaluate_system(
        self, table: ScoreTable, comparator: BaselineComparator | None
    ) -> Iterator[LimitDecision]:
        for limit in list_limits(self.config, self.scored_criteria):
            yield self._evaluate_limit(limit, table)
        if comparator is None:
            return
        if self.config.max_drop is not None:
            yield from decide_drops(
                self.config.max_drop, get_gated_metrics(self.config), comparator, table, self.z
            )
        yield from decide_coverage(comparator)

    def _evaluate_slices(self, table: ScoreTable, system: Mapping[str, str]) -> Iterator[LimitDecision]:
        if self.config.min_slice_success_rate is None:
            return
        limit = make_limit("success_rate", "min_slice_success_rate", self.config.min_slice_success_rate)
        for column, grouping in table.slices.items():
            for value, rows in grouping.iter_groups():
                slice_limit = limit.select_group({**system, column: value})
                yield self._evaluate_limit(slice_limit, table.select_rows(rows))

    def _evaluate_limit(self, limit: GateLimit, table: ScoreTable) -> LimitDecision:
        return decide_limit(limit, measure_metric(limit.metric, table, self.z, self.error_rates), table)


def needs_larger_sample(decisions: Sequence[LimitDecision]) -> bool:
    """Return whether judging more rows could resolve an inconclusive gate."""
    if decide_gate_verdict(decisions) == "fail":
        return False
    return any(result.missing is MissingEvidence.LARGER_SAMPLE for result in decisions)
