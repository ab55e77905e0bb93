"""Counts of judge calls and their cost."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Usage:
    call_count: int = 0
    cost: float = 0.0  # USD, of the priced calls only
    unpriced_call_count: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.call_count + other.call_count,
            self.cost + other.cost,
            self.unpriced_call_count + other.unpriced_call_count,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(-other.call_count, -other.cost, -other.unpriced_call_count)

    @property
    def total_cost(self) -> float | None:
        """The cost of all calls, or None if any is unpriced."""
        return None if self.unpriced_call_count else self.cost


class ProgressCallback(Protocol):
    """Receives the progress of a round of requests. It may be called from any thread."""

    def __call__(self, completed_count: int, total_count: int, usage: Usage) -> None: ...
