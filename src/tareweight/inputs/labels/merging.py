"""Merging of the labels that several rows give to one item."""

from copy import copy
from operator import attrgetter
from typing import Any

from tareweight.core.items import CriterionLabels, Item, RecordedVerdict

_VERDICT_FIELDS = ("verdict", "reason", "cause", "probabilities")


def merge_labels(target: Item | RecordedVerdict, source: Item | RecordedVerdict) -> list[str]:
    """Add the labels and verdicts of `source` to `target`. Return the fields in which they conflict."""
    return merge_humans(target, source) + merge_verdicts(target, source)


def merge_humans(target: Any, source: Any, *, overwrite: bool = False) -> list[str]:
    conflicts = []
    if source.human is not None and (overwrite or target.human is None):
        target.human = source.human
    elif source.human not in (None, target.human):
        conflicts.append("human")
    for name, labels in (getattr(source, "criteria", None) or {}).items():
        if labels.human is not None:
            conflicts += merge_humans(_detach_criterion(target, name), labels, overwrite=overwrite)
    return conflicts


def merge_verdicts(target: Any, source: Any) -> list[str]:
    conflicts = []
    if votes := getattr(source, "votes", ()):
        orders = {vote.order for vote in target.votes}
        new_votes = [vote for vote in votes if vote.order not in orders]
        conflicts += ["winner"] * (len(new_votes) < len(votes))
        target.votes = tuple(sorted((*target.votes, *new_votes), key=attrgetter("order")))
    elif getattr(source, "verdict", None) or getattr(source, "cause", None):
        if target.verdict or target.cause:
            conflicts.append("verdict")
        else:
            for field in _VERDICT_FIELDS:
                setattr(target, field, getattr(source, field))
    for name, record in (getattr(source, "recorded", None) or {}).items():
        merged_record = copy((target.recorded or {}).get(name)) or RecordedVerdict()
        conflicts += merge_verdicts(merged_record, record)
        target.recorded = {**(target.recorded or {}), name: merged_record}
    for name, labels in (getattr(source, "criteria", None) or {}).items():
        conflicts += merge_verdicts(_detach_criterion(target, name), labels)
    return conflicts


def has_human_label(item: Any) -> bool:
    return item.human is not None or any(
        labels.human is not None for labels in (item.criteria or {}).values()
    )


def _detach_criterion(item: Item, name: str) -> CriterionLabels:
    """Return the item's labels under a criterion, copied because shallow copies of the item share them."""
    labels = copy((item.criteria or {}).get(name)) or CriterionLabels()
    item.criteria = {**(item.criteria or {}), name: labels}
    return labels
