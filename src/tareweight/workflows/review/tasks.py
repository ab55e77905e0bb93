"""An item as it is presented to a human rater: blind, and with a pair's answers in random order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from tareweight.config.models import Config
from tareweight.core.hashing import compute_hash64
from tareweight.core.items import Answer, Pair
from tareweight.core.labels import Label
from tareweight.core.verdicts import Order
from tareweight.workflows.review.content import ItemContent, build_content, select_blind_columns
from tareweight.workflows.review.grading import CriterionPrompt, build_criterion_prompts, parse_choices
from tareweight.workflows.review.queue_kinds import QUEUE_KINDS, QueueKind, get_queue_name, parse_queue_kind

_TICKET_PATTERN = re.compile(rf"({'|'.join(QUEUE_KINDS)})(-pairs)?-([0-9a-f]{{16}})")
# Changing the salt would reverse the meaning of grades in spreadsheets that are already exported.
_ORDER_SALT = "shown first"


def format_key(key: int) -> str:
    return key.to_bytes(8, signed=True).hex()


def parse_key(text: str) -> int:
    """Invert `format_key`."""
    return int.from_bytes(bytes.fromhex(text), signed=True)


@dataclass(frozen=True)
class Ticket:
    """The id of an item in a queue. No spreadsheet parses its text as a number or a date."""

    queue_kind: QueueKind
    has_pairs: bool
    key: int

    def __str__(self) -> str:
        return f"{get_queue_name(self.queue_kind, self.has_pairs)}-{format_key(self.key)}"

    @classmethod
    def from_text(cls, text: str) -> Self | None:
        match = _TICKET_PATTERN.fullmatch(text.strip().lower())
        if match is None:
            return None
        return cls(parse_queue_kind(match[1]), bool(match[2]), parse_key(match[3]))


@dataclass(frozen=True)
class ReviewTask:
    """What a rater may see before grading. It has no verdict, score, item id or system name."""

    ticket: Ticket
    content: ItemContent  # with a pair's answers in presentation order
    criteria: tuple[CriterionPrompt, ...]

    @property
    def is_pair(self) -> bool:
        return len(self.content.answers) == 2

    def make_labels(self, choices: Mapping[str, str], rater: str, note: str) -> list[Label]:
        """Return a label for each criterion. `choices` has the name of a choice for each."""
        values, ticket = parse_choices(self.criteria, choices), self.ticket
        return [
            prompt.make_label(
                ticket.key, values[prompt.name], rater=rater, source=ticket.queue_kind, note=note
            )
            for prompt in self.criteria
        ]


def get_presentation_order(key: int) -> Order:
    """Return a pseudo-random order that is the same for every rater and spreadsheet."""
    return "ba" if compute_hash64(_ORDER_SALT, key) & 1 else "ab"


def build_task(config: Config, ticket: Ticket, item: Answer | Pair) -> ReviewTask:
    order = get_presentation_order(item.key)
    if isinstance(item, Pair) and order == "ba":
        item = replace(item, answer_a=item.answer_b, answer_b=item.answer_a)
    content = build_content(item, select_blind_columns(config, item))
    return ReviewTask(ticket, content, build_criterion_prompts(config, item, order))
