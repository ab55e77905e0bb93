"""Saved labels beside the results of the judge and the checks, which a rater sees only after grading."""

from collections.abc import Sequence
from dataclasses import dataclass

from tareweight.core.items import Answer, Pair, select_criterion
from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade, Position, winner_to_position
from tareweight.store.item_results import (
    ItemJudgement,
    OutputChecks,
    load_item_judgements,
    load_latest_checks,
)
from tareweight.store.project import Store
from tareweight.workflows.review.tasks import get_presentation_order


@dataclass(frozen=True, kw_only=True)
class CriterionFeedback:
    name: str
    human_value: Grade | Position
    judge_values: list[Grade | Position]  # empty with no verdict; two if it depends on a pair's order
    judge_agrees: bool | None  # None unless the judge has exactly one value
    reasons: list[str]


@dataclass(frozen=True, kw_only=True)
class ReviewFeedback:
    key: int
    item_id: str
    title: str  # the question, or else the first answer
    note: str
    criteria: list[CriterionFeedback]
    results: OutputChecks

    @property
    def judge_agrees(self) -> bool | None:
        """Whether the judge agrees on every criterion that it decided, or None if it decided none."""
        agreements = [entry.judge_agrees for entry in self.criteria if entry.judge_agrees is not None]
        return all(agreements) if agreements else None


def load_feedback(store: Store, item: Answer | Pair, labels: Sequence[Label]) -> ReviewFeedback:
    """Compare one rater's `labels` of `item`, one for each criterion, with the stored results."""
    judgements = {
        judgement.criterion: judgement
        for judgement in reversed(load_item_judgements(store, item.key))
        if judgement.is_current
    }
    return ReviewFeedback(
        key=item.key,
        item_id=item.id,
        title=item.question or item.texts[0],
        note=labels[0].note,
        criteria=[_compare_label(item, label, judgements.get(label.criterion)) for label in labels],
        results=load_latest_checks(store, item.key),
    )


def _compare_label(item: Answer | Pair, label: Label, judgement: ItemJudgement | None) -> CriterionFeedback:
    if isinstance(item, Answer):
        [answer] = select_criterion([item], label.criterion)
        verdict = judgement if judgement and judgement.grade else None
        grade, reason = (verdict.grade, verdict.reason) if verdict else (answer.verdict, answer.reason)
        assert isinstance(label.value, Grade)
        return CriterionFeedback(
            name=label.criterion,
            human_value=label.value,
            judge_values=[grade] if grade else [],
            judge_agrees=grade.passed == label.value.passed if grade else None,
            reasons=[reason] if reason else [],
        )
    assert not isinstance(label.value, Grade)
    order = get_presentation_order(item.key)
    human_position = winner_to_position(label.value, order)
    votes = judgement.votes if judgement else select_criterion([item], label.criterion)[0].votes
    reasons = {
        winner_to_position(vote.winner, order): vote.reason for vote in votes if vote.winner is not None
    }
    return CriterionFeedback(
        name=label.criterion,
        human_value=human_position,
        judge_values=list(reasons),
        judge_agrees=human_position in reasons if len(reasons) == 1 else None,
        reasons=list(filter(None, reasons.values())),
    )
