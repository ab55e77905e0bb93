"""Calendar weeks, from Monday to Sunday in UTC. Week 0 is the first whole week of the Unix epoch."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SecondsT = TypeVar("_SecondsT", int, "NDArray[np.int64]")

_FIRST_MONDAY = date(1970, 1, 5)
_FIRST_MONDAY_TIMESTAMP = 4 * 86_400
_SECONDS_PER_WEEK = 7 * 86_400


def to_week_number(timestamp: _SecondsT) -> _SecondsT:
    return (timestamp - _FIRST_MONDAY_TIMESTAMP) // _SECONDS_PER_WEEK


def get_week_start(week_number: int) -> date:
    return _FIRST_MONDAY + timedelta(weeks=week_number)


def truncate_to_week(timestamp: float) -> float:
    """Return the timestamp at which the week of `timestamp` starts."""
    return timestamp - (timestamp - _FIRST_MONDAY_TIMESTAMP) % _SECONDS_PER_WEEK
