"""Comparing from recorded verdicts, human labels or the grades of single answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs

from tareweight.core.criteria import Criterion
from tareweight.core.items import Pair
from tareweight.core.results import Plan
from tareweight.core.sequences import MappedSequence
from tareweight.core.verdicts import Vote
from tareweight.metrics.compare_decision import ComparisonEvidence
from tareweight.metrics.grade_preferences import decide_pairs_by_grades
from tareweight.metrics.style import Style
from tareweight.metrics.validity import find_validity_error
from tareweight.metrics.win_rates import WinStatistics, control_by_regression
from tareweight.render.messages.compare import describe_single_order_pairs
from tareweight.results.compare import Basis
from tareweight.workflows.compare.loading import ComparisonInput
from tareweight.workflows.systems import select_decided_pairs
from tareweight.workflows.usage import plan_requests


@dataclass(frozen=True)
class RecordedComparison:
    basis: Basis
    pairs: Sequence[Pair]  # with their winners in `votes`, whatever the basis
    max_unscored: float
    warnings: list[str]

    def plan_calls(self, criterion: Criterion, warnings: Sequence[str]) -> Plan:
        return plan_requests(None, criterion, warnings=warnings)

    def collect_evidence(self) -> ComparisonEvidence:
        statistics = WinStatistics(self.pairs)
        styles = statistics.confounding_styles
        return ComparisonEvidence(
            basis=self.basis,
            statistics=statistics,
            length_control=control_by_regression(statistics, [Style.LENGTH]),
            formatting_control=control_by_regression(statistics, styles)
            if Style.FORMATTING in styles
            else None,
            is_discriminating=statistics.has_decisive_vote,
            validity_error=find_validity_error(statistics.cause_counts, len(self.pairs), self.max_unscored),
        )


def select_recorded_basis(comparison: ComparisonInput, max_unscored: float) -> RecordedComparison:
    """Use the first that the data have: verdicts on pairs, human labels on pairs, or grades of answers."""
    graded_pairs: Sequence[Pair] = []
    if comparison.answers[0] and not any(pair.votes or pair.human is not None for pair in comparison.pairs):
        graded_pairs = decide_pairs_by_grades(comparison.pairs, *comparison.answers)
    decided = select_decided_pairs(graded_pairs or comparison.pairs, comparison.dataset.name)
    if graded_pairs:
        return RecordedComparison("grades", decided.pairs, max_unscored, decided.warnings)
    if decided.is_human:
        pairs = MappedSequence(
            lambda pair: structs.replace(pair, votes=(Vote("ab", pair.human),)), decided.pairs
        )
        return RecordedComparison("human", pairs, max_unscored, decided.warnings)
    warnings = list(decided.warnings)
    if single_order_count := sum(len(pair.votes) == 1 for pair in decided.pairs):
        warnings.append(describe_single_order_pairs(single_order_count, len(decided.pairs)))
    return RecordedComparison("recorded", decided.pairs, max_unscored, warnings)
