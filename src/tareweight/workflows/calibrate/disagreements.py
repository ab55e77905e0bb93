"""The items on which the judge and the human raters disagree."""

from collections.abc import Sequence, Set
from typing import Any

from tareweight.core.items import Answer, Pair
from tareweight.core.verdicts import get_preferred_side
from tareweight.metrics.labels import LabeledItem
from tareweight.render.messages.calibrate import describe_disagreement
from tareweight.results.calibrate import AgreementDiff, Disagreement


def find_agreement(item: Answer | Pair) -> bool | None:
    """Return whether every scored verdict matches the label, or None if there is no scored verdict."""
    verdicts = _get_verdict_names(item)
    return set(verdicts) == {_get_label_name(item)} if verdicts else None


def list_disagreements(items: Sequence[LabeledItem[Any]], shown_keys: Set[int]) -> list[Disagreement]:
    return [
        _build_disagreement(labeled, was_shown=labeled.item.key in shown_keys)
        for labeled in items
        if find_agreement(labeled.item) is False
    ]


def diff_agreement(items: Sequence[Answer | Pair], previous: dict[int, bool]) -> AgreementDiff:
    changes = [(item.id, previous.get(item.key), find_agreement(item)) for item in items]
    return AgreementDiff(
        fixed=[item_id for item_id, before, after in changes if (before, after) == (False, True)],
        broke=[item_id for item_id, before, after in changes if (before, after) == (True, False)],
    )


def _get_label_name(item: Answer | Pair) -> str:
    assert item.human is not None
    return get_preferred_side(item.human) if isinstance(item, Pair) else item.human.name


def _get_verdict_names(item: Answer | Pair) -> list[str]:
    if isinstance(item, Pair):
        return [get_preferred_side(vote.winner) for vote in item.votes if vote.winner is not None]
    return [item.verdict.name] if item.verdict else []


def _build_disagreement(labeled: LabeledItem[Any], *, was_shown: bool) -> Disagreement:
    item = labeled.item
    if isinstance(item, Pair):
        human, judge = _get_label_name(item), " then ".join(dict.fromkeys(_get_verdict_names(item)))
        reason = next(
            vote.reason
            for vote in item.votes
            if vote.winner is not None and get_preferred_side(vote.winner) != human
        )
        captions = ["answer a", "answer b"]
    else:
        human, judge, reason, captions = str(item.human), str(item.verdict), item.reason, ["answer"]
    return Disagreement(
        id=item.id,
        note=describe_disagreement(human, judge),
        question=item.question,
        texts=dict(zip(captions, item.texts, strict=False)),
        reason=reason,
        human=human,
        judge=judge,
        human_note=" ".join(label.note for label in labeled.labels if label.note),
        seen=was_shown,
    )
