"""The choice of question, presentation order and style control for each comparison of a matchup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tareweight.core.hashing import compute_hash64
from tareweight.core.items import Answer, Pair, compute_question_key
from tareweight.core.requests import JudgeRequest
from tareweight.core.sequences import MappedSequence, select_elements
from tareweight.stats.grouping import pair_group_members
from tareweight.stats.sampling import IntArray
from tareweight.workflows.alignment import Alignment, align_answers, group_by_system
from tareweight.workflows.equal_style import equalize_style
from tareweight.workflows.loading import LoadedDataset
from tareweight.workflows.pairing import build_pair, extract_answer
from tareweight.workflows.rank.validation import (
    Battles,
    require_connected_systems,
    resolve_top,
    select_battles,
    select_distinct_pairs,
)

EQUALIZATION_INTERVAL = 3


@dataclass(frozen=True)
class ScheduledComparison:
    request: JudgeRequest
    first: int  # the index of the system shown first
    second: int
    question: int
    is_equalized: bool


class ComparisonScheduler:
    """Iterates over each matchup's questions twice, from a seeded offset.

    The presentation order alternates, and is reversed in the second pass. Every `EQUALIZATION_INTERVAL`th
    comparison is made equal in length and formatting, which separates quality from style even for a system
    whose answers are always the longer.
    """

    def __init__(
        self, dataset: LoadedDataset[Any], top: int | None, input_fields: Sequence[str], seed: int
    ) -> None:
        self._input_fields, self._seed = input_fields, seed
        if dataset.kind is Pair:
            battles = select_battles(dataset.items, dataset.name)
            self.names = battles.names
            self.k = resolve_top(top, self.names, dataset.name)
            alignment = _align_battles(battles)
        else:
            systems = group_by_system(dataset)
            self.names = sorted(systems)
            self.k = resolve_top(top, self.names, dataset.name)
            alignment = align_answers([systems[name] for name in self.names], input_fields)
        self.warnings, self._answers = alignment.warnings, alignment.answers

        row_starts, system_indices = alignment.row_starts, alignment.system_indices
        first_answers = select_elements(self._answers, row_starts)
        question_keys = np.fromiter(map(compute_question_key, first_answers), np.int64)
        priorities = np.fromiter((compute_hash64(seed, int(key)) for key in question_keys), np.int64)
        order = np.argsort(priorities, kind="stable")
        self._row_starts = row_starts[order]
        # For each answer: the rank of its row in the seeded order, and the index of its question.
        self._row_ranks = np.repeat(order.argsort(), alignment.row_sizes)
        self._questions = np.repeat(np.unique(question_keys, return_inverse=True)[1], alignment.row_sizes)
        boundaries = np.cumsum(np.bincount(system_indices, minlength=len(self.names)))[:-1]
        self._answers_by_system = np.split(np.argsort(system_indices, kind="stable"), boundaries)

        self.remaining_calls = 2 * _count_shared_rows(alignment, len(self.names))  # for each matchup i < j
        self.total_calls = int(self.remaining_calls.sum())
        require_connected_systems(self.remaining_calls > 0, self.names, dataset.name, "shared question or id")

    def iter_pairs(self) -> Iterator[Pair]:
        """Yield a pair of answers for each row, in the seeded order."""
        return (self._build_pair(start, start + 1) for start in self._row_starts)

    def schedule_comparisons(self, a: int, b: int, count: int) -> list[ScheduledComparison]:
        """Return the next comparisons of systems `a` < `b`, and subtract them from `remaining_calls`."""
        a_indices, b_indices = self._answers_by_system[a], self._answers_by_system[b]
        _, a_matches, b_matches = np.intersect1d(
            self._row_ranks[a_indices], self._row_ranks[b_indices], assume_unique=True, return_indices=True
        )
        scheduled_count = 2 * len(a_matches) - int(self.remaining_calls[a, b])
        self.remaining_calls[a, b] -= count
        comparisons = []
        for call_index in range(scheduled_count, scheduled_count + count):
            pass_index, step = divmod(call_index, len(a_matches))
            offset = compute_hash64(self._seed, (self.names[a], self.names[b])) + step
            a_index = a_indices[a_matches[offset % len(a_matches)]]
            pair = self._build_pair(a_index, b_indices[b_matches[offset % len(a_matches)]])
            texts, first, second = pair.texts, a, b
            if offset % EQUALIZATION_INTERVAL == 0:
                texts = equalize_style(pair.question, *pair.texts)
            is_equalized = texts != pair.texts
            if (offset + pass_index) % 2:
                texts, first, second = texts[::-1], b, a
            request, question = JudgeRequest(pair, texts), int(self._questions[a_index])
            comparisons.append(ScheduledComparison(request, first, second, question, is_equalized))
        return comparisons

    def _build_pair(self, a_index: int, b_index: int) -> Pair:
        return build_pair(self._answers[a_index], self._answers[b_index], self._input_fields)


def _count_shared_rows(alignment: Alignment, system_count: int) -> IntArray:
    """Return the upper triangular matrix of the number of rows that each two systems share."""
    counts = np.zeros(system_count**2, np.int64)
    for distance in range(1, int(alignment.row_sizes.max()) // 2 + 1):
        first, second = alignment.system_indices[pair_group_members(alignment.row_sizes, distance)]
        counts += np.bincount(first * system_count + second, minlength=system_count**2)
    matrix = counts.reshape(system_count, -1)
    return np.triu(matrix + matrix.T, 1)


def _align_battles(battles: Battles) -> Alignment:
    pairs = select_distinct_pairs(battles.pairs)
    indices_by_name = {name: index for index, name in enumerate(battles.names)}
    names = (name for pair in pairs for name in (pair.model_a, pair.model_b))

    def get_answer(index: int) -> Answer:
        return extract_answer(pairs[index // 2], index % 2)

    return Alignment(
        answers=MappedSequence(get_answer, range(2 * len(pairs))),
        system_indices=np.fromiter(map(indices_by_name.__getitem__, names), np.int64),
        row_sizes=np.full(len(pairs), 2),
        warnings=battles.warnings,
    )
