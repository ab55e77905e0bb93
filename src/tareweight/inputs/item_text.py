"""Extraction of an item's text fields from plain cells and chat transcripts."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import repeat
from typing import Any

from tareweight.core.items import Pair
from tareweight.core.transcripts import Turn, format_turns, is_trajectory
from tareweight.inputs.batches import RecordBatch, RecordBatchReader
from tareweight.inputs.cells import FieldColumns, FieldLocation
from tareweight.inputs.columns.mapping import ColumnMapping
from tareweight.inputs.conversations import Conversation, build_conversation, extract_judged_text
from tareweight.inputs.parsers.chat import parse_prompt, parse_turns
from tareweight.inputs.values import (
    has_container_cells,
    parse_container_cell,
    parse_json_cell,
    to_text,
    to_text_column,
)

_PASSAGE_KEYS = ("text", "content", "page_content")
# JSON text without any of these cannot be a chat, and need not be decoded.
# Each pattern starts with one literal character, which `re` scans for fastest.
_CHAT_MARKERS = {
    "_": re.compile("_call"),
    **{
        quote: re.compile(rf"{quote}(?:role|message\.role|from|human|ai{quote}|parts|input)")
        for quote in "\"'"
    },
}


class TextFieldReader:
    def __init__(self, table: RecordBatchReader) -> None:
        self._table = table
        self._has_list_answers: bool | None = None

    def parse_texts(self, mapping: ColumnMapping, batch: RecordBatch) -> FieldColumns:
        values = self._parse_conversations(mapping, batch)
        fields = mapping.fields
        if "history" in fields:
            histories = map(_format_history, fields["history"].get_cells(batch))
            defaults = values.get("history") or repeat("")
            values["history"] = [
                history or default for history, default in zip(histories, defaults, strict=False)
            ]
        if "reworded" in fields:
            values["reworded"] = [
                text or None for text in to_text_column(fields["reworded"].get_cells(batch))
            ]
        if "context" in fields:
            values["context"] = list(map(_parse_context, fields["context"].get_cells(batch)))
        if "reference" in fields:
            answers = values.get("answer") or values.get("answer_a") or ()
            values |= self._parse_references(fields["reference"].get_cells(batch), answers)
        return values

    def _parse_conversations(self, mapping: ColumnMapping, batch: RecordBatch) -> FieldColumns:
        fields = mapping.fields
        names = [name for name in ("question", "answer", "answer_a", "answer_b") if name in fields]
        cells = {name: fields[name].get_cells(batch) for name in names}
        if "messages" not in fields and not any(map(_may_have_turns, cells.values())):
            return {name: to_text_column(column) for name, column in cells.items()}
        transcripts: Sequence[Sequence[Turn]] = [()] * len(batch.row_numbers)
        if "messages" in fields:
            location = FieldLocation("messages", fields["messages"], batch, self._table.context)
            transcripts = location.parse_cells(parse_turns, fields["messages"].get_cells(batch))
        questions = cells.get("question") or repeat(None)
        if mapping.kind is Pair:
            first_answers = cells.get("answer_a") or repeat(None)
            values = _to_columns(list(map(_build_pair_prompt, transcripts, questions, first_answers)))
            del values["answer"]
            return values | {
                name: list(map(extract_judged_text, cells[name])) for name in names if name != "question"
            }
        answers = ["" if cell is None else cell for cell in cells.get("answer", ())] or repeat(None)
        # Beside `history`, as in an export, `messages` is the whole chat even if it ends with a user turn.
        build = partial(build_conversation, is_whole_chat="history" in fields)
        values = _to_columns(list(map(build, transcripts, questions, answers)))
        if not mapping.has_text:
            del values["answer"]
        return values

    def _parse_references(self, cells: Sequence[Any], answers: Sequence[str]) -> FieldColumns:
        """A list holds alternatives, unless most answers are lists too, in which case it is one answer."""
        if not has_container_cells(cells):
            return {"reference": [text or None for text in to_text_column(cells)]}
        lists = list(map(_parse_alternatives, cells))
        if self._has_list_answers is None and any(lists):
            are_lists = [
                type(parse_container_cell(_strip_fence(answer))) is list
                for answer, alternatives in zip(answers, lists, strict=False)
                if alternatives
            ]
            self._has_list_answers = 2 * sum(are_lists) >= max(len(are_lists), 1)
        references = [
            [to_text(cell)] if alternatives is None or self._has_list_answers else alternatives
            for cell, alternatives in zip(cells, lists, strict=True)
        ]
        return {
            "reference": [(texts[0] or None) if texts else None for texts in references],
            "other_references": [tuple(texts[1:]) for texts in references],
        }


def _strip_fence(answer: str) -> str:
    return answer.strip().strip("`").removeprefix("json").strip()


def _may_have_turns(cells: Sequence[Any]) -> bool:
    if not has_container_cells(cells):
        return False
    if not set(map(type, cells)).isdisjoint((list, dict)):
        return True
    text = "\n".join([cell for cell in to_text_column(cells) if cell.startswith(("[", "{"))])
    return any(start in text and pattern.search(text) for start, pattern in _CHAT_MARKERS.items())


def _to_columns(conversations: Sequence[Conversation]) -> FieldColumns:
    return dict(zip(Conversation._fields, zip(*conversations, strict=True), strict=True))


def _build_pair_prompt(turns: Sequence[Turn], question_cell: Any, first_answer_cell: Any) -> Conversation:
    """Return what precedes both answers. Without other columns, it is taken from the first answer's chat."""
    if not turns and question_cell is None:
        conversation = build_conversation(parse_prompt(first_answer_cell) or (), None, "")
        return conversation._replace(messages=())
    conversation = build_conversation(turns, question_cell, "")
    messages = conversation.messages
    if is_trajectory(messages):  # tool use that both answers share
        return Conversation(messages, format_turns(messages), conversation.question, "")
    return conversation._replace(messages=messages[:-1])


def _format_history(cell: Any) -> str:
    turns = parse_prompt(cell)
    if turns is not None:
        return format_turns(turns)
    return to_text(parse_json_cell(cell) or "")


def _parse_alternatives(cell: Any) -> list[str] | None:
    values = parse_container_cell(cell)
    if type(values) is not list or any(type(value) in (list, dict) for value in values):
        return None
    return [text for value in values if (text := to_text(value))]


def _parse_context(cell: Any) -> tuple[str, ...]:
    value = parse_container_cell(cell)
    passages = map(_format_passage, value) if type(value) is list else [to_text(cell)]
    return tuple(filter(None, passages))


def _format_passage(passage: Any) -> str:
    """Return a document's text, after its other fields, such as a title, which an answer may cite."""
    if type(passage) is not dict:
        return to_text(passage)
    text_key = next((key for key in _PASSAGE_KEYS if type(passage.get(key)) is str), None)
    if text_key is None:
        return to_text(passage)
    lines = [
        f"{key}: {to_text(value)}"
        for key, value in passage.items()
        if key != text_key and value not in (None, "", {})
    ]
    return "\n".join([*lines, passage[text_key]])
