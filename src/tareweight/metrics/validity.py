"""Whether judgements can support any result at all."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct

_TOLERANCE = 1e-9


class TooManyUnscored(Struct, frozen=True):
    scored_count: int
    total_count: int
    max_unscored: float
    main_cause: str


class MixedVersions(Struct, frozen=True):
    versions: tuple[str, ...]


ValidityError = TooManyUnscored | MixedVersions


def find_validity_error(
    cause_counts: Counter[str], total_count: int, max_unscored: float, versions: Collection[str] = ()
) -> ValidityError | None:
    """`cause_counts` counts the unscored among `total_count` items, and `versions` are the evaluator's."""
    unscored_count = cause_counts.total()
    if unscored_count > max_unscored * total_count + _TOLERANCE:
        [(main_cause, _)] = cause_counts.most_common(1)
        return TooManyUnscored(total_count - unscored_count, total_count, max_unscored, main_cause)
    if len(versions) > 1:
        return MixedVersions(tuple(sorted(versions)))
    return None
