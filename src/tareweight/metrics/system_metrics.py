"""Each compared system's check rates, cost and latency, and the significant differences between two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tareweight.core.items import Answer, compute_question_key
from tareweight.results.compare import SystemMetrics
from tareweight.stats.intervals import FloatArray, estimate_positive_mean, estimate_proportion, estimate_ratio

_ANSWER_DTYPE = np.dtype(
    [("question", np.int64), *((name, float) for name in ("cost", "latency", "length", "passed"))]
)
_FAILING_TRIGGERS = ("refusal", "empty")
_MIN_COST_RATIO = 1.1  # a smaller difference in cost is not reported


def tabulate_answers(answers: Sequence[Answer]) -> NDArray[Any]:
    """Return the numbers that `compute_system_metrics` needs, so that the text can be discarded."""
    rows = [
        (
            compute_question_key(answer),
            answer.cost,
            answer.latency,
            None if answer.answer is None else len(answer.answer),
            (grade := answer.human or answer.verdict) and grade.passed,
        )
        for answer in answers
    ]
    return np.array(rows, _ANSWER_DTYPE)


def compute_system_metrics(
    name: str, table: NDArray[Any], checks: Mapping[str, FloatArray], triggers: Mapping[str, FloatArray]
) -> SystemMetrics:
    """`checks` and `triggers` hold 1, 0 or NaN for each row of `table`, from `tabulate_answers`."""
    questions = table["question"]
    successes = _compute_successes(table["passed"], checks, triggers)
    success_rate = None if successes is None else estimate_proportion(successes, clusters=questions)
    cost, latency = estimate_positive_mean(table["cost"]), estimate_positive_mean(table["latency"])
    return SystemMetrics(
        name=name,
        checks={key: estimate_proportion(values, clusters=questions) for key, values in checks.items()},
        triggers={key: estimate_proportion(values, clusters=questions) for key, values in triggers.items()},
        length=estimate_positive_mean(table["length"]),
        latency=latency,
        cost=cost,
        success_rate=success_rate,
        cost_per_success=cost and success_rate and estimate_ratio(cost, success_rate),
        latency_per_success=latency and success_rate and estimate_ratio(latency, success_rate),
    )


def _compute_successes(
    grades: FloatArray, checks: Mapping[str, FloatArray], triggers: Mapping[str, FloatArray]
) -> FloatArray | None:
    """Return 1 where an answer meets every condition, 0 where it fails any, and otherwise NaN."""
    conditions = list(checks.values())
    # A partially graded set may be a biased sample, so grades count only if every answer has one.
    if not np.isnan(grades).any():
        conditions.append(grades)
    if not conditions:
        return None
    matrix = np.array([*conditions, *(1 - np.nan_to_num(triggers[key]) for key in _FAILING_TRIGGERS)])
    return np.where((matrix == 0).any(axis=0), 0.0, matrix.min(axis=0))


class DisadvantageKind(StrEnum):
    SUCCESS_RATE = auto()
    COST_PER_SUCCESS = auto()
    COST_PER_ANSWER = auto()


@dataclass(frozen=True)
class Disadvantage:
    """A metric on which the interval of `system` is entirely worse than that of `other_system`."""

    kind: DisadvantageKind
    system: str
    other_system: str
    value: float
    other_value: float


def find_disadvantages(a: SystemMetrics, b: SystemMetrics) -> list[Disadvantage]:
    """Return the disadvantages of either system: a lower success rate first, then a higher cost."""
    candidates = (
        find_disadvantage(system, other)
        for find_disadvantage in (_find_lower_success_rate, _find_higher_cost)
        for system, other in ((a, b), (b, a))
    )
    return [disadvantage for disadvantage in candidates if disadvantage]


def _find_lower_success_rate(system: SystemMetrics, other: SystemMetrics) -> Disadvantage | None:
    rate, other_rate = system.success_rate, other.success_rate
    if rate and other_rate and rate.high < other_rate.low:
        kind = DisadvantageKind.SUCCESS_RATE
        return Disadvantage(kind, system.name, other.name, rate.value, other_rate.value)
    return None


def _find_higher_cost(system: SystemMetrics, other: SystemMetrics) -> Disadvantage | None:
    kind, cost, other_cost = (
        DisadvantageKind.COST_PER_SUCCESS,
        system.cost_per_success,
        other.cost_per_success,
    )
    if not (cost and other_cost):
        kind, cost, other_cost = DisadvantageKind.COST_PER_ANSWER, system.cost, other.cost
    if (
        cost
        and other_cost
        and cost.low > other_cost.high
        and cost.value >= _MIN_COST_RATIO * other_cost.value
    ):
        return Disadvantage(kind, system.name, other.name, cost.value, other_cost.value)
    return None
