"""Priority sampling, and the inclusion probability that it gives each label.

Each item has a permanent random number. Its priority in a draw is that number divided by its weight, and the
lowest priorities are taken: sequential Poisson sampling with permanent random numbers (Ohlsson). Given the
threshold, which is the lowest priority not taken, an item's inclusion probability is `threshold * weight`.

The frames of a week's draws overlap: Monday's items are in seven of them, and Sunday's in one. Since the
random numbers are permanent, an item's probability of being taken in any draw is the maximum over the draws.
A label's inclusion probability can therefore increase after the label is saved, and is then updated.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tareweight.stats.intervals import FloatArray
from tareweight.stats.sampling import hash_keys
from tareweight.store.queues import QueueEntry
from tareweight.workflows.review.sampling_frame import SamplingFrame

EXHAUSTED_THRESHOLD = 1e9  # the stored threshold of a draw that took its whole frame


def compute_priorities(frame: SamplingFrame, salt: int) -> FloatArray:
    random_bits = hash_keys(frame.keys, salt).astype(np.uint64) >> np.uint64(11)
    return np.asarray((random_bits.astype(float) + 0.5) / 2**53 / frame.weights)


def compute_effective_threshold(entries: Sequence[QueueEntry], threshold: float) -> float:
    """Return the lowest priority above that of the last taken entry, or `threshold` if there is none.

    Entries are graded in priority order, so a partly graded queue is equivalent to a smaller draw.
    """
    last_priority = max((entry.priority for entry in entries if entry.is_taken), default=0.0)
    return min((entry.priority for entry in entries if entry.priority > last_priority), default=threshold)


def compute_draw_probability(entry: QueueEntry, threshold: float) -> float:
    """Return the probability that any draw so far took the item of `entry`."""
    return min(max(entry.prior_probability, threshold * entry.weight), 1.0)


def compute_label_probabilities(entries: Sequence[QueueEntry], threshold: float) -> dict[int, float]:
    """Return each labelled key's inclusion probability. `entries` must consist of whole periods.

    The draw probability is multiplied by the period's response rate, which accounts for skipped entries
    and for exported ones that were never returned.
    """
    offered_counts = Counter(entry.period for entry in entries if entry.is_taken and entry.state != "adopted")
    graded_counts = Counter(entry.period for entry in entries if entry.state == "graded")
    probabilities = {}
    for entry in entries:
        if entry.state == "graded":
            response_rate = graded_counts[entry.period] / offered_counts[entry.period]
            probabilities[entry.key] = compute_draw_probability(entry, threshold) * response_rate
        elif entry.state == "adopted":
            probabilities[entry.key] = compute_draw_probability(entry, threshold)
    return probabilities
