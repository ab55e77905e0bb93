"""Agreement among several human raters, which is the ceiling for any judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, Final

from tareweight.core.items import Answer, Pair, compute_question_key
from tareweight.core.results import Estimate
from tareweight.core.thresholds import Threshold
from tareweight.core.verdicts import Grade, round_preference
from tareweight.metrics.labels import LabeledItem
from tareweight.stats.association import estimate_krippendorff_alpha
from tareweight.stats.intervals import estimate_bounded_mean

NON_INFERIORITY_MARGIN: Final = 0.05  # a judge this close to the other raters agrees as well as they do


@dataclass(frozen=True)
class RaterAgreement:
    """Fields of `CalibrationResult`, over the items that several raters labelled."""

    human_agreement: Estimate | None
    krippendorff_alpha: Estimate | None
    judge_minus_raters: Estimate | None
    matches_raters: bool | None


def measure_rater_agreement(items: Sequence[LabeledItem[Any]]) -> RaterAgreement:
    shared_items = [labeled for labeled in items if len(labeled.labels) > 1]
    classes_by_item = [[_to_class(label.value) for label in labeled.labels] for labeled in shared_items]
    rater_agreements = [
        fmean(first == second for first, second in combinations(classes, 2)) for classes in classes_by_item
    ]
    differences = [
        _compute_judge_agreement(labeled.item, classes) - rater_agreement
        for labeled, classes, rater_agreement in zip(
            shared_items, classes_by_item, rater_agreements, strict=True
        )
    ]
    weights = [labeled.weight for labeled in shared_items]
    questions = [compute_question_key(labeled.item) for labeled in shared_items]
    difference = estimate_bounded_mean(differences, weights=weights, clusters=questions, span=(-1, 1))
    status = Threshold(limit=-NON_INFERIORITY_MARGIN, at_least=True).evaluate_estimate(difference).status
    scores_by_item = [_get_scores(labeled) for labeled in shared_items]
    has_scores = all(scores_by_item)
    return RaterAgreement(
        human_agreement=estimate_bounded_mean(rater_agreements, weights=weights, clusters=questions),
        krippendorff_alpha=estimate_krippendorff_alpha(
            scores_by_item if has_scores else classes_by_item, is_nominal=not has_scores
        ),
        judge_minus_raters=difference,
        matches_raters=None if status == "inconclusive" else status == "pass",
    )


def _compute_judge_agreement(item: Answer | Pair, rater_classes: Sequence[float]) -> float:
    """Return the proportion of raters that the judge agrees with, or NaN if it gave no verdict."""
    verdicts = [vote.winner for vote in item.votes] if isinstance(item, Pair) else [item.verdict]
    judge_classes = [_to_class(verdict) for verdict in verdicts if verdict is not None]
    matches = [judge_class == rater_class for judge_class in judge_classes for rater_class in rater_classes]
    return fmean(matches) if matches else float("nan")


def _get_scores(labeled: LabeledItem[Any]) -> list[float]:
    """Return the raters' scores, or none unless every rater gave one."""
    values = [label.value for label in labeled.labels]
    scores = [value.score for value in values if isinstance(value, Grade) and value.score is not None]
    return scores if len(scores) == len(values) else []


def _to_class(value: Grade | float) -> float:
    return float(value.passed) if isinstance(value, Grade) else round_preference(value)
