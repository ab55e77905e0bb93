"""Conversion of recorded votes, human labels and grades to the arrays that Bradley-Terry is fitted on."""

from collections.abc import Iterator, Sequence

import numpy as np

from tareweight.core.items import Answer, Item, Pair, compute_question_key
from tareweight.metrics.grade_preferences import compare_grades
from tareweight.metrics.style import STYLE_DTYPE, compute_style_gaps, measure_style
from tareweight.stats.bradley_terry import PairwiseComparisons
from tareweight.stats.grouping import pair_group_members
from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import IntArray

# Beyond this, each answer is compared with a random subset of the others, which keeps the cost linear.
MAX_GRADED_COMPARISONS = 500_000
_VOTE_DTYPE = np.dtype(
    [
        ("first", np.int64),
        ("second", np.int64),
        ("outcome", float),
        ("question", np.int64),
        ("first_style", STYLE_DTYPE),
        ("second_style", STYLE_DTYPE),
    ]
)


def build_comparisons_from_pairs(
    pairs: Sequence[Pair], names: Sequence[str], *, use_human_labels: bool
) -> PairwiseComparisons:
    """Return one comparison for each vote, or for each human label. An unscored vote has a NaN outcome."""
    system_indices = {name: index for index, name in enumerate(names)}

    def iter_votes() -> Iterator[tuple[object, ...]]:
        for pair in pairs:
            a, b, question = system_indices[pair.model_a], system_indices[pair.model_b], _hash_question(pair)
            a_style, b_style = measure_style(pair.answer_a), measure_style(pair.answer_b)
            votes = (
                [("ab", pair.human)]
                if use_human_labels
                else [(vote.order, vote.winner) for vote in pair.votes]
            )
            for order, winner in votes:
                if order == "ba":
                    yield b, a, winner, question, b_style, a_style
                else:
                    yield a, b, None if winner is None else 1 - winner, question, a_style, b_style

    table = np.fromiter(iter_votes(), _VOTE_DTYPE)
    return PairwiseComparisons(
        first=table["first"].copy(),
        second=table["second"].copy(),
        outcome=table["outcome"].copy(),
        style_gaps=compute_style_gaps(table["first_style"], table["second_style"]),
        question=np.unique(table["question"], return_inverse=True)[1],
    )


def build_comparisons_from_grades(
    answers: Sequence[Answer], system_indices: IntArray, row_sizes: IntArray, grades: FloatArray, seed: int
) -> PairwiseComparisons:
    """Compare the answers within each row, whose answers are consecutive. A NaN grade gives NaN outcomes."""
    styles = np.fromiter((measure_style(answer.answer) for answer in answers), STYLE_DTYPE, len(answers))
    row_starts = np.cumsum(row_sizes) - row_sizes
    questions = np.fromiter((_hash_question(answers[index]) for index in row_starts), np.int64)
    row_indices = np.repeat(np.arange(len(row_sizes)), row_sizes)
    shuffled = np.lexsort((np.random.default_rng(seed).random(len(answers)), row_indices))
    max_distance = int(row_sizes.max()) // 2
    if (row_sizes * (row_sizes - 1) // 2).sum() > MAX_GRADED_COMPARISONS:
        max_distance = max(1, MAX_GRADED_COMPARISONS // len(answers))
    first, second = shuffled[
        np.hstack([pair_group_members(row_sizes, distance) for distance in range(1, max_distance + 1)])
    ]
    return PairwiseComparisons(
        first=system_indices[first],
        second=system_indices[second],
        outcome=compare_grades(grades[first], grades[second]),
        style_gaps=compute_style_gaps(styles[first], styles[second]),
        question=np.unique(questions, return_inverse=True)[1][row_indices[first]],
    )


def _hash_question(item: Item) -> int:
    # The stable hash dominates the run time, and an item with only an id does not need it.
    return compute_question_key(item) if item.question or item.extra else hash(item.id)
