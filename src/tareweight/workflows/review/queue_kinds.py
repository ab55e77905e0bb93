"""The kinds of review queue, with their sizes and periods."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, get_args

from tareweight.core.errors import InputError, suggest_closest_match

QueueKind = Literal["daily", "weekly", "calibration"]
QUEUE_KINDS: tuple[QueueKind, ...] = get_args(QueueKind)


@dataclass(frozen=True)
class QueueSpec:
    default_size: int
    min_size: int
    max_size: int
    period_days: int | None  # None if the queue never starts a new period


QUEUE_SPECS: dict[QueueKind, QueueSpec] = {
    "daily": QueueSpec(default_size=15, min_size=10, max_size=20, period_days=1),
    "weekly": QueueSpec(default_size=20, min_size=1, max_size=500, period_days=7),
    "calibration": QueueSpec(default_size=100, min_size=1, max_size=500, period_days=None),
}


def validate_queue_options(mode: str, size: int | None) -> QueueKind:
    if mode not in QUEUE_KINDS:
        raise InputError(f"Unknown review `mode` '{mode}'. {suggest_closest_match(mode, QUEUE_KINDS)}")
    spec = QUEUE_SPECS[mode]
    if size is not None and not spec.min_size <= size <= spec.max_size:
        raise InputError(
            f"`size` must be {spec.min_size} to {spec.max_size} for the {mode} queue, got {size}."
        )
    return mode


def get_queue_name(kind: QueueKind, has_pairs: bool) -> str:
    """Answers and pairs have separate queues, except in the weekly one, whose labels enter no estimate."""
    return f"{kind}-pairs" if has_pairs and kind != "weekly" else kind


def parse_queue_kind(queue_name: str) -> QueueKind:
    return next(kind for kind in QUEUE_KINDS if queue_name.startswith(kind))


def get_today() -> date:
    return date.today()


def get_current_period(kind: QueueKind, stored_period: str) -> str:
    """Return the first day of the current period, or "" if the queue has no periods."""
    period_days = QUEUE_SPECS[kind].period_days
    if period_days is None:
        return ""
    today = get_today()
    period_start = today - timedelta(today.weekday() % period_days)
    # A rater in another time zone may already have started the next period in a shared store.
    if stored_period == str(period_start + timedelta(period_days)):
        return stored_period
    return str(period_start)
