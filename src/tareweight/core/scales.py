"""Scales: which values a verdict can take, and which of them pass."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Final, Protocol, TypeVar

from tareweight.core.verdicts import Grade, Position

ValueT = TypeVar("ValueT")


class Scale(Protocol[ValueT]):
    @property
    def values(self) -> tuple[ValueT, ...]:
        """The values to offer to a rater or a constrained decoder; grades are ordered worst first."""

    def parse_value(self, text: str) -> ValueT | None:
        """Return the value that `text` spells exactly, ignoring case, or None."""

    def to_score(self, value: ValueT) -> float:
        """Map a value to the range 0 to 1."""

    def is_passing(self, value: ValueT) -> bool | None:
        """Return whether a value passes, or None on a scale that has no pass mark."""


@dataclass(frozen=True)
class CategoricalScale:
    """Ordered labels, worst first. `pass_index` is the index of the lowest label that passes."""

    labels: tuple[str, ...]
    pass_index: int

    @property
    def is_pass_fail(self) -> bool:
        return self.labels == ("fail", "pass")

    @property
    def name(self) -> str:
        return "pass-fail" if self.is_pass_fail else " < ".join(self.labels)

    @property
    def pass_at(self) -> float | None:
        """The lowest `Grade.score` that passes; None where grades have no score."""
        return None if self.is_pass_fail else float(self.pass_index + 1)

    @property
    def score_range(self) -> tuple[float, float] | None:
        """The bounds of `Grade.score`; None where grades have no score."""
        return None if self.is_pass_fail else (1.0, float(len(self.labels)))

    @cached_property
    def values(self) -> tuple[Grade, ...]:
        if self.is_pass_fail:
            return Grade(False), Grade(True)
        return tuple(
            Grade(index >= self.pass_index, float(index + 1), label)
            for index, label in enumerate(self.labels)
        )

    @cached_property
    def _grades_by_label(self) -> dict[str, Grade]:
        return {label.casefold(): grade for label, grade in zip(self.labels, self.values, strict=True)}

    def parse_value(self, text: str) -> Grade | None:
        return self._grades_by_label.get(text.strip().casefold())

    def to_score(self, value: Grade) -> float:
        if value.score is None or self.is_pass_fail:
            return float(value.passed)
        return (value.score - 1) / (len(self.labels) - 1)

    def is_passing(self, value: Grade) -> bool:
        return value.passed


@dataclass(frozen=True)
class NumericScale:
    """Numbers from `minimum` to `maximum`, which pass from `pass_at` upwards."""

    minimum: float
    maximum: float
    pass_at: float

    @property
    def name(self) -> str:
        return f"{self.minimum:g}-{self.maximum:g}"

    @property
    def score_range(self) -> tuple[float, float]:
        return float(self.minimum), float(self.maximum)

    @cached_property
    def values(self) -> tuple[Grade, ...]:
        """The whole numbers of a range of 2 to 10 units, and otherwise 11 evenly spaced numbers."""
        width = self.maximum - self.minimum
        step_count = int(width) if 2 <= width <= 10 and width % 1 == 0 else 10
        scores = (round(self.minimum + width * step / step_count, 9) for step in range(step_count + 1))
        return tuple(map(self.to_grade, scores))

    def contains_score(self, score: float) -> bool:
        return self.minimum <= score <= self.maximum

    def to_grade(self, score: float) -> Grade:
        """Apply the pass mark to a score. The caller checks the range with `contains_score`."""
        return Grade(score >= self.pass_at, float(score))

    def parse_value(self, text: str) -> Grade | None:
        try:
            score = float(text)
        except ValueError:
            return None
        return self.to_grade(score) if math.isfinite(score) and self.contains_score(score) else None

    def to_score(self, value: Grade) -> float:
        if value.score is None:
            return float(value.passed)
        return (value.score - self.minimum) / (self.maximum - self.minimum)

    def is_passing(self, value: Grade) -> bool:
        return value.passed


@dataclass(frozen=True)
class PreferenceScale:
    """The position of the better of two answers."""

    allows_ties: bool = True

    @property
    def values(self) -> tuple[Position, ...]:
        return ("1", "2", "tie") if self.allows_ties else ("1", "2")

    def parse_value(self, text: str) -> Position | None:
        spelling = text.strip().casefold()
        return next((position for position in self.values if position == spelling), None)

    def to_score(self, value: Position) -> float:
        """Return the second position's share of the win."""
        return {"1": 0.0, "tie": 0.5, "2": 1.0}[value]

    def is_passing(self, value: Position) -> None:
        return None


GradeScale = CategoricalScale | NumericScale
AnyScale = GradeScale | PreferenceScale

PASS_FAIL: Final = CategoricalScale(("fail", "pass"), pass_index=1)
