"""Aggregation and weighting of human labels."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median, multimode
from typing import Generic

from msgspec import Struct

from tareweight.core.items import ItemT
from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade, round_preference


class LabeledItem(Struct, Generic[ItemT], frozen=True, gc=False):
    """An item whose `human` aggregates its labels: None if it has none, or the raters split evenly."""

    item: ItemT
    labels: tuple[Label, ...]
    weight: float  # 1 on average; lower for items that review oversampled


def aggregate_labels(values: Sequence[Grade | float], pass_at: float | None = None) -> Grade | float | None:
    """Return the majority's label, with the median of any scores, or None if the raters split evenly.

    Given `pass_at`, the median score decides an even split of scores. A pair's tie is a class of its own.
    """
    if len(values) < 2:
        return values[0] if values else None
    grades = [value for value in values if isinstance(value, Grade)]
    if not grades:
        winners = multimode(round_preference(value) for value in values if not isinstance(value, Grade))
        return winners[0] if len(winners) == 1 else None
    scores = [grade.score for grade in grades if grade.score is not None]
    score = median(scores) if len(scores) == len(grades) else None
    outcomes = multimode(grade.passed for grade in grades)
    if len(outcomes) == 1:
        label = next((grade.label for grade in grades if grade.score == score), None)
        return Grade(outcomes[0], score, label)
    return None if score is None or pass_at is None else Grade(score >= pass_at, score)


def compute_label_weights(labels_by_item: Sequence[Sequence[Label]]) -> list[float]:
    """Return inverse inclusion probabilities, normalised within each review queue.

    A label with an unknown probability therefore has the average weight.
    """
    weights_by_source: dict[str, dict[int, float]] = defaultdict(dict)
    for index, labels in enumerate(labels_by_item):
        if labels and (probability := labels[0].inclusion_probability):
            weights_by_source[labels[0].source][index] = 1 / probability
    weights = [1.0] * len(labels_by_item)
    for source_weights in weights_by_source.values():
        mean_weight = fmean(source_weights.values())
        for index, weight in source_weights.items():
            weights[index] = weight / mean_weight
    return weights
