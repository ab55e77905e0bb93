"""The selection of a queue's next items: by priority sampling, or from the disputed items."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from tareweight.store.project import Store
from tareweight.store.review_candidates import list_disputed_keys
from tareweight.workflows.review.inclusion_probabilities import EXHAUSTED_THRESHOLD, compute_priorities
from tareweight.workflows.review.sampling_frame import EMPTY_FRAME, SamplingFrame

_MAX_DISPUTES_PER_KIND = 2000
_INITIAL_LOOKUP_SIZE = 32
_MAX_LOOKUP_SIZE = 4096


@dataclass(frozen=True)
class Draw:
    frame: SamplingFrame
    priorities: dict[int, float]  # of the drawn items, by key
    threshold: float  # the lowest priority that was not drawn


class _Candidate(NamedTuple):
    key: int
    priority: float


def draw_by_priority(
    store: Store,
    frames: Iterable[SamplingFrame],
    size: int,
    *,
    salt: int,
    taken_keys: Collection[int],
    labeled_keys: Collection[int],
) -> Draw:
    """Draw `size` unlabelled items from the first of `frames` that has more, or else all of the last.

    Items in `labeled_keys` are drawn in addition to `size`, since excluding them would bias the sample.
    """
    draw = Draw(EMPTY_FRAME, {}, EXHAUSTED_THRESHOLD)
    for frame in frames:
        priorities: dict[int, float] = {}
        unlabeled_count = 0
        for key, priority in _filter_reviewable(store, _iter_by_priority(frame, salt), taken_keys):
            if unlabeled_count == size:
                return Draw(frame, priorities, priority)
            priorities[key] = priority
            unlabeled_count += key not in labeled_keys
        draw = Draw(frame, priorities, EXHAUSTED_THRESHOLD)
    return draw


def draw_disputed_items(store: Store, size: int, *, taken_keys: Collection[int]) -> Draw:
    """Draw the first `size` disputed items. They are not a random sample, so the frame is empty."""
    keys = list_disputed_keys(store, _MAX_DISPUTES_PER_KIND)
    ranked = (_Candidate(key, float(rank)) for rank, key in enumerate(keys, 1))
    candidates = list(islice(_filter_reviewable(store, ranked, taken_keys), size + 1))
    threshold = candidates[size].priority if len(candidates) > size else EXHAUSTED_THRESHOLD
    return Draw(EMPTY_FRAME, dict(candidates[:size]), threshold)


def _iter_by_priority(frame: SamplingFrame, salt: int) -> Iterator[_Candidate]:
    priorities = compute_priorities(frame, salt)
    return (_Candidate(int(frame.keys[index]), float(priorities[index])) for index in np.argsort(priorities))


def _filter_reviewable(
    store: Store, candidates: Iterator[_Candidate], taken_keys: Collection[int]
) -> Iterator[_Candidate]:
    """Yield the candidates that are not in `taken_keys` and were stored with their text."""
    remaining = (candidate for candidate in candidates if candidate.key not in taken_keys)
    lookup_size = _INITIAL_LOOKUP_SIZE
    while chunk := list(islice(remaining, lookup_size)):
        items = store.items.find([candidate.key for candidate in chunk])
        yield from (candidate for candidate in chunk if candidate.key in items and items[candidate.key].texts)
        lookup_size = min(2 * lookup_size, _MAX_LOOKUP_SIZE)
