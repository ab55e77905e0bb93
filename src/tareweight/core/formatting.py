"""Formatting of numbers and lists for use in sentences."""

from collections.abc import Sequence
from typing import Literal

from tareweight.core.results import Estimate

Unit = Literal["share", "points", "number", "usd", "seconds"]


def format_value(value: float, unit: Unit = "share") -> str:
    """Format a value in its unit. `points` is a signed difference of two proportions."""
    match unit:
        case "share":
            # A proportion close to 0 or 1 must not round to it.
            digits = 3 if 0 < min(value, 1 - value) < 0.0005 else 1
            return f"{value * 100:z.{digits}f}".removesuffix(".0") + "%"
        case "points":
            return f"{value * 100:+z.1f} pts"
        case "usd":
            return f"{'-' if value < 0 else ''}${_format_dollars(abs(value))}"
        case "seconds":
            return f"{value:.3g} s" if abs(value) < 100 else f"{value:,.0f} s"
        case "number":
            return f"{value:z.2f}"


def _format_dollars(usd: float) -> str:
    return f"{usd:,.2f}" if usd >= 0.1 or usd == 0 else f"{float(f'{usd:.3g}'):.10f}".rstrip("0")


def format_interval(estimate: Estimate, unit: Unit = "share") -> str:
    low, high = (format_value(bound, unit).removesuffix(" pts") for bound in (estimate.low, estimate.high))
    return f"{low} to {high}, n={estimate.n:,}"


def format_estimate(estimate: Estimate, unit: Unit = "share") -> str:
    return f"{format_value(estimate.value, unit)} ({format_interval(estimate, unit)})"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_list(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def format_truncated_list(words: Sequence[str]) -> str:
    """Format a list, naming only the first five of more than six words."""
    return format_list(words if len(words) <= 6 else [*words[:5], f"{len(words) - 5} more"])
