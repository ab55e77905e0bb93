"""Ranking from recorded battles, or from the recorded grades of single answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tareweight.core.errors import InputError
from tareweight.core.items import Answer, Pair
from tareweight.core.preferences import count_unscored_pairs
from tareweight.metrics.battles import build_comparisons_from_grades, build_comparisons_from_pairs
from tareweight.metrics.grade_preferences import read_numeric_grades
from tareweight.metrics.rank_decision import RankingEvidence
from tareweight.metrics.ranking import fit_recorded_ranking
from tareweight.metrics.validity import find_validity_error
from tareweight.render.messages.rank import describe_ungraded_answers
from tareweight.render.messages.systems import SET_JUDGE
from tareweight.results.compare import Basis
from tareweight.stats.bradley_terry import PairwiseComparisons, is_position_identifiable
from tareweight.workflows.alignment import align_answers, group_by_system
from tareweight.workflows.loading import LoadedDataset
from tareweight.workflows.rank.validation import (
    require_connected_systems,
    resolve_top,
    select_battles,
    select_distinct_pairs,
)
from tareweight.workflows.systems import select_decided_pairs


@dataclass(frozen=True, kw_only=True)
class RecordedRanking:
    basis: Basis
    names: list[str]
    k: int
    comparisons: PairwiseComparisons  # the outcome is NaN where unscored or ungraded
    attempted_count: int
    cause_counts: Counter[str]
    warnings: list[str]

    def collect_evidence(self, max_unscored: float, seed: int) -> RankingEvidence:
        is_scored = ~np.isnan(self.comparisons.outcome)
        scored = self.comparisons if is_scored.all() else self.comparisons.select_rows(is_scored)
        is_graded = self.basis == "grades"
        fit_position = not is_graded and is_position_identifiable(scored, len(self.names))
        return RankingEvidence(
            basis=self.basis,
            fit=fit_recorded_ranking(self.names, self.k, scored, fit_position=fit_position, seed=seed),
            available_count=len(scored if is_graded else self.comparisons),
            attempted_count=self.attempted_count,
            cause_counts=self.cause_counts,
            validity_error=find_validity_error(self.cause_counts, self.attempted_count, max_unscored),
        )


def prepare_recorded_ranking(
    dataset: LoadedDataset[Any], top: int | None, input_fields: Sequence[str], seed: int
) -> RecordedRanking:
    if dataset.kind is Pair:
        ranking, edge_noun = _prepare_from_pairs(dataset, top), "battle"
    else:
        ranking, edge_noun = _prepare_from_grades(dataset, top, input_fields, seed), "question"
    adjacency = np.zeros((len(ranking.names),) * 2, dtype=bool)
    adjacency[ranking.comparisons.first, ranking.comparisons.second] = True
    require_connected_systems(adjacency, ranking.names, dataset.name, edge_noun)
    return ranking


def _prepare_from_pairs(dataset: LoadedDataset[Pair], top: int | None) -> RecordedRanking:
    decided = select_decided_pairs(dataset.items, dataset.name)
    battles = select_battles(decided.pairs, dataset.name)
    k = resolve_top(top, battles.names, dataset.name)
    # Each rater's row repeats the judge's verdict.
    pairs = battles.pairs if decided.is_human else select_distinct_pairs(battles.pairs)
    comparisons = build_comparisons_from_pairs(pairs, battles.names, use_human_labels=decided.is_human)
    return RecordedRanking(
        basis="human" if decided.is_human else "recorded",
        names=battles.names,
        k=k,
        comparisons=comparisons,
        attempted_count=len(pairs),
        cause_counts=count_unscored_pairs(pairs) if np.isnan(comparisons.outcome).any() else Counter(),
        warnings=decided.warnings + battles.warnings,
    )


def _prepare_from_grades(
    dataset: LoadedDataset[Answer], top: int | None, input_fields: Sequence[str], seed: int
) -> RecordedRanking:
    systems = group_by_system(dataset)
    names = sorted(systems)
    k = resolve_top(top, names, dataset.name)
    alignment = align_answers([systems[name] for name in names], input_fields)
    answers = alignment.answers
    grades, cause_counts = read_numeric_grades(answers)
    attempted_count = int((~np.isnan(grades)).sum()) + cause_counts.total()
    if not attempted_count:
        raise InputError(
            f"Ranking the answers in {dataset.name} needs a judge. {SET_JUDGE} Without one, give each answer "
            "a `verdict`, or give recorded battles: `model_a`, `model_b` and `winner`."
        )
    warnings = list(alignment.warnings)
    if ungraded_count := len(answers) - attempted_count:
        warnings.append(describe_ungraded_answers(ungraded_count, len(answers)))
    return RecordedRanking(
        basis="grades",
        names=names,
        k=k,
        comparisons=build_comparisons_from_grades(
            answers, alignment.system_indices, alignment.row_sizes, grades, seed
        ),
        attempted_count=attempted_count,
        cause_counts=cause_counts,
        warnings=warnings,
    )
