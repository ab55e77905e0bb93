"""Preferences between answers that were graded separately: the higher grade wins, on any scale."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import structs

from tareweight.core.items import Answer, Pair
from tareweight.core.sequences import MappedSequence
from tareweight.core.verdicts import Grade, Vote
from tareweight.stats.intervals import FloatArray


class NumericGrades(NamedTuple):
    values: FloatArray  # NaN where an answer has no grade
    cause_counts: Counter[str]  # of the answers that a judge left unscored


def read_numeric_grades(answers: Iterable[Answer]) -> NumericGrades:
    """Return each recorded verdict as a number, or each human label if no answer was judged.

    The numbers are scores if every grade has one, and otherwise 1 for a pass and 0 for a fail.
    """
    cause_counts: Counter[str] = Counter()

    def read_grades(answer: Answer) -> tuple[float | None, ...]:
        if answer.cause:
            cause_counts[answer.cause] += 1
        return _unpack_grade(answer.verdict) + _unpack_grade(answer.human)

    table = np.fromiter(map(read_grades, answers), np.dtype((float, 4)))
    is_judged = cause_counts or not np.isnan(table[:, 0]).all()
    passes, scores = table.T[:2] if is_judged else table.T[2:]
    has_scores = (np.isnan(passes) == np.isnan(scores)).all()
    return NumericGrades(np.array(scores if has_scores else passes), cause_counts)


def _unpack_grade(grade: Grade | None) -> tuple[float | None, ...]:
    return (grade.passed, grade.score) if grade else (None, None)


def compare_grades(grades: FloatArray, other_grades: FloatArray) -> FloatArray:
    """Return 1 where `grades` is higher, 0 where it is lower, 0.5 where equal and NaN where missing."""
    signs: FloatArray = np.sign(grades - other_grades)
    return (1 + signs) / 2


def decide_pairs_by_grades(
    pairs: Sequence[Pair], a_answers: Sequence[Answer], b_answers: Sequence[Answer]
) -> Sequence[Pair]:
    """Return `pairs` with a vote derived from their answers' grades; empty if no pair can have one."""
    grades = read_numeric_grades(chain(a_answers, b_answers))
    a_grades, b_grades = grades.values.reshape(2, -1)
    winners = compare_grades(b_grades, a_grades)
    if np.isnan(winners).all() and not grades.cause_counts:
        return []

    def attach_vote(pair: Pair, index: int, winner: float) -> Pair:
        if not np.isnan(winner):
            return structs.replace(pair, votes=(Vote("ab", float(winner)),))
        unscored = [answer for answer in (a_answers[index], b_answers[index]) if answer.cause][:1]
        return structs.replace(pair, votes=tuple(Vote("ab", None, row.reason, row.cause) for row in unscored))

    return MappedSequence(attach_vote, pairs, range(len(pairs)), winners)
