"""A rater's earlier grades and skips, from every queue and day. They include no verdict."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from tareweight.config.models import Config
from tareweight.core.items import Pair
from tareweight.core.labels import Label
from tareweight.core.verdicts import Grade, Position, winner_to_position
from tareweight.store.labels import LabelRepository
from tareweight.store.project import Store
from tareweight.store.queues import list_rater_actions
from tareweight.workflows.review.queue_kinds import QUEUE_KINDS, parse_queue_kind
from tareweight.workflows.review.tasks import Ticket, get_presentation_order

MAX_LISTED_GRADES = 100


@dataclass(frozen=True)
class PastGrade:
    ticket: Ticket
    created_at: float
    title: str
    values: dict[str, Grade | Position]  # by criterion; empty if the item was skipped
    note: str


def load_review_labels(
    repository: LabelRepository, config: Config, keys: Collection[int] | None
) -> list[Label]:
    """Return the labels from all review queues, for `keys` or for all items, in the order of the criteria."""
    return [
        label
        for name, judge in config.judges.items()
        for label in repository.load(judge, keys=keys, criterion=name)
        if label.source in QUEUE_KINDS
    ]


def group_rater_labels(labels: list[Label], rater: str) -> dict[int, dict[str, Label]]:
    """Return the labels of `rater` by key and criterion."""
    grouped: dict[int, dict[str, Label]] = defaultdict(dict)
    for label in labels:
        if label.rater == rater:
            grouped[label.key][label.criterion] = label
    return grouped


def search_past_grades(store: Store, config: Config, rater: str, text: str) -> list[PastGrade]:
    """Return the grades and skips of `rater` whose item or note contains `text`, newest first."""
    actions = list_rater_actions(store, rater, QUEUE_KINDS)
    items = store.items.find(actions)
    labels = group_rater_labels(load_review_labels(store.labels, config, actions), rater)
    grades = []
    for key, action in actions.items():
        item, order = items[key], get_presentation_order(key)
        note = next((label.note for label in labels[key].values()), action.note)
        if any(text.casefold() in part.casefold() for part in (note, item.question, *item.texts)):
            values = {
                name: label.value
                if isinstance(label.value, Grade)
                else winner_to_position(label.value, order)
                for name, label in labels[key].items()
            }
            ticket = Ticket(parse_queue_kind(action.queue), isinstance(item, Pair), key)
            grades.append(PastGrade(ticket, action.created_at, item.question or item.texts[0], values, note))
    return grades
