"""The rows that tareweight grades: single answers, and pairs of answers to one question."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tareweight.core.hashing import compute_hash64, compute_hashes64
from tareweight.core.transcripts import (
    Turn,
    find_trajectory_start,
    format_turns,
    has_tool_calls,
    is_trajectory,
)
from tareweight.core.verdicts import Grade, Vote, get_preferred_side

KEY_COLUMN = "tare_key"  # holds an item's content key in an export, and identifies the file as one
EVIDENCE_FIELDS = ("messages", "context", "reference")


class RecordedVerdict(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What one judge recorded for an item. A pair has `votes`; an answer has the other fields."""

    verdict: Grade | None = None
    reason: str = ""
    cause: str | None = None
    probabilities: dict[str, float] | None = None
    votes: tuple[Vote, ...] = ()


class CriterionLabels(RecordedVerdict, kw_only=True, omit_defaults=True, gc=False):
    """An item's human label and recorded verdicts under one criterion."""

    human: Grade | float | None = None
    recorded: dict[str, RecordedVerdict] | None = None


class Item(Struct, kw_only=True, omit_defaults=True, gc=False):
    """The fields that answers and pairs share. Their names are part of the store's format.

    These are structs because a run creates millions of them.
    """

    id: str  # the row's number in its file where the file has no ids
    key: int = 0  # see `compute_content_key`
    question: str = ""
    history: str = ""  # the turns of a chat before the question, as a transcript
    messages: tuple[Turn, ...] = ()  # the whole chat, including the question and the answer
    context: tuple[str, ...] = ()  # retrieved passages
    reference: str | None = None  # the first of `references`
    other_references: tuple[str, ...] = ()
    reworded: str | None = None  # the answer (of a pair, answer_a) in other words
    rater: str = ""
    timestamp: float | None = None  # seconds since 1970, UTC
    extra: dict[str, Any] | None = None  # the file's other columns, as JSON values
    criteria: dict[str, CriterionLabels] | None = None  # by criterion name; see `select_criterion`
    recorded: dict[str, RecordedVerdict] | None = None  # by judge name; see `select_recorded_judge`

    @property
    def references(self) -> tuple[str, ...]:
        """All acceptable answers."""
        return () if self.reference is None else (self.reference, *self.other_references)

    @property
    def texts(self) -> tuple[str, ...]:
        """What is judged: the answer, trajectory or two answers; nothing if the file has only verdicts."""
        raise NotImplementedError

    @property
    def conversation(self) -> str:
        """All that came before the answer, as a judge or a human rater sees it."""
        return f"{self.history}\n\nuser: {self.question}" if self.history else self.question

    def get_column(self, name: str) -> Any:
        """Return the value of a field or an extra column, or None where the row lacks it."""
        if self.extra and name in self.extra:
            return self.extra[name]
        if name == "messages":
            return [turn.to_message() for turn in self.messages] or None
        if name == "context":
            return list(self.context) or None
        if name == "reference" and self.other_references:
            return list(self.references)
        return getattr(self, name) if name in self.__struct_fields__ else None

    def to_row(self) -> dict[str, Any]:
        """Return the row that users' functions receive, with labels spelt as in a data file."""
        row = {name: getattr(self, name) for name in self.__struct_fields__ if name not in _INTERNAL_FIELDS}
        for name in ("human", "verdict"):
            if isinstance(label := row.get(name), Grade):
                row[name] = label.to_cell()
            elif label is not None:
                row[name] = get_preferred_side(label)
        row |= {name: value for name in EVIDENCE_FIELDS if (value := self.get_column(name))}
        return {**row, **(self.extra or {})}


_INTERNAL_FIELDS = frozenset(
    {"key", "extra", "votes", "cause", "criteria", "recorded", "probabilities", "other_references"}
    | {"messages", "context"}  # present only in rows that have them
)


class Answer(Item, kw_only=True, omit_defaults=True, gc=False):
    """One output of a system. `answer` is "" where it was empty, None where the file has no text."""

    answer: str | None = None
    system: str = ""
    model: str = ""
    human: Grade | None = None
    verdict: Grade | None = None  # a judge's recorded decision
    reason: str = ""  # the recorded judge's reason
    cause: str | None = None  # why the recorded judge gave no verdict, where it tried
    probabilities: dict[str, float] | None = None  # the recorded judge's, by `Grade.to_cell()` as text
    confidence: float | None = None  # 0 to 1
    cost: float | None = None  # USD
    latency: float | None = None  # seconds
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def trajectory(self) -> tuple[Turn, ...]:
        """The turns after `question` where the assistant took several steps; otherwise nothing."""
        if not is_trajectory(self.messages):
            return ()
        return self.messages[find_trajectory_start(self.messages) :]

    @property
    def texts(self) -> tuple[str, ...]:
        if self.messages and (trajectory := self.trajectory):
            return (format_turns(trajectory),)
        return () if self.answer is None else (self.answer,)


class Pair(Item, kw_only=True, omit_defaults=True, gc=False):
    """Two answers to one question."""

    answer_a: str | None = None
    answer_b: str | None = None
    model_a: str = ""
    model_b: str = ""
    human: float | None = None  # b's share of the win
    votes: tuple[Vote, ...] = ()  # a judge's recorded decisions, at most one for each order

    @property
    def texts(self) -> tuple[str, ...]:
        return () if self.answer_a is None or self.answer_b is None else (self.answer_a, self.answer_b)


ItemT = TypeVar("ItemT", Answer, Pair)


_NO_LABELS = CriterionLabels()


def select_criterion(items: Iterable[ItemT], name: str) -> list[ItemT]:
    """Return the items with the label and recorded verdicts of criterion `name` in their own fields."""
    return [
        item if item.criteria is None else _apply_labels(item, item.criteria.get(name, _NO_LABELS))
        for item in items
    ]


def select_recorded_judge(items: Iterable[ItemT], name: str) -> list[ItemT]:
    """Return the items with the verdicts of judge `name` in their own fields."""
    return [
        item if item.recorded is None else _apply_verdict(item, item.recorded.get(name, _NO_LABELS))
        for item in items
    ]


def _apply_labels(item: ItemT, labels: CriterionLabels) -> ItemT:
    return _apply_verdict(item, labels, human=labels.human, recorded=labels.recorded, criteria=None)


def _apply_verdict(item: ItemT, record: RecordedVerdict, **changes: Any) -> ItemT:
    if isinstance(item, Pair):
        return replace(item, votes=record.votes, **changes)
    return replace(
        item,
        verdict=record.verdict,
        reason=record.reason,
        cause=record.cause,
        probabilities=record.probabilities,
        **changes,
    )


def find_evidence_fields(items: Sequence[Item]) -> tuple[str, ...]:
    """Return those of `EVIDENCE_FIELDS` that some item has. `messages` count only with tool calls."""
    values = {name: filter(None, map(attrgetter(name), items)) for name in EVIDENCE_FIELDS}
    values["messages"] = filter(has_tool_calls, values["messages"])
    return tuple(name for name in EVIDENCE_FIELDS if any(values[name]))


def compute_content_key(item: Item, input_fields: Sequence[str]) -> int:
    """Hash an item's content, so that labels follow it between files and never attach to another answer."""
    return compute_hash64(*_get_content_parts(item, input_fields))


def assign_content_keys(items: Sequence[Any], input_fields: Sequence[str]) -> None:
    """Set each item's `key` to its `compute_content_key`, with fewer calls for each plain answer."""
    are_plain_answers = not input_fields and set(map(type, items)) == {Answer}
    rows = (
        (item.history, item.question, (item.answer,))
        if are_plain_answers and item.answer and not (item.messages or item.context or item.reference)
        else _get_content_parts(item, input_fields)
        for item in items
    )
    for item, key in zip(items, compute_hashes64(rows), strict=True):
        item.key = key


def compute_base_key(item: Item, input_fields: Sequence[str]) -> int:
    """Hash an item's content without its context and references, as format 1 stores did."""
    return compute_hash64(*_get_content_parts(item, input_fields, includes_evidence=False))


def _get_content_parts(
    item: Item, input_fields: Sequence[str], *, includes_evidence: bool = True
) -> tuple[Any, ...]:
    if not (texts := item.texts):
        return item.id, *[item.get_column(name) or "" for name in ("system", "model_a", "model_b")]
    parts = (item.history, item.question, texts, *map(item.get_column, input_fields))
    if not (includes_evidence and (item.context or item.reference)):
        return parts
    context = () if "context" in input_fields else item.context
    references = () if "reference" in input_fields else item.references
    return (*parts, context, references) if context or references else parts


def compute_question_key(item: Item) -> int:
    """Hash an item's question, which is the unit of intervals, samples and paired differences."""
    return compute_hash64(*_get_question_parts(item))


def compute_question_keys(items: Sequence[Item]) -> tuple[int, ...]:
    """Return each item's `compute_question_key`, with fewer calls for each."""
    return compute_hashes64(map(_get_question_parts, items))


def _get_question_parts(item: Item) -> tuple[object, ...]:
    if item.history:
        return item.history, item.question
    if item.question:
        return (item.question,)
    return "id", (item.extra or {}).get("question_id", item.id)
