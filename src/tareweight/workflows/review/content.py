"""The texts of an item, arranged for reading."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from msgspec import json

from tareweight.config.models import Config
from tareweight.core.items import Answer, Pair
from tareweight.core.templates import find_placeholders
from tareweight.core.transcripts import Turn, format_turn

# A column with one of these words in its name may reveal a verdict, a system, or the side of a pair.
_REVEALING_NAME_PATTERN = re.compile(
    r"verdict|judg|score|grad|label|human|rat(?:ing|er|ionale)|winner|prefer|correct|pass(?!age)|fail|success"
    r"|reward|reason|explanation|critique|feedback|eval|model|system|version|variant|(?:^|[\W_])(?:[ab12]|id)$",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class ItemContent:
    earlier_turns: tuple[Turn, ...]
    question: str
    context: tuple[str, ...]
    answers: tuple[str, ...]  # a trajectory as text
    trajectory: tuple[Turn, ...]  # empty unless the transcript has tool calls
    references: tuple[str, ...]
    columns: dict[str, str]


def build_content(item: Answer | Pair, columns: dict[str, Any]) -> ItemContent:
    return ItemContent(
        earlier_turns=_find_earlier_turns(item),
        question=item.question,
        context=item.context,
        answers=item.texts,
        trajectory=item.trajectory if isinstance(item, Answer) else (),
        references=item.references,
        columns={
            name: value if isinstance(value, str) else json.encode(value).decode()
            for name, value in columns.items()
            if value not in (None, "")
        },
    )


def select_blind_columns(config: Config, item: Answer | Pair) -> dict[str, Any]:
    """Return the other columns that a rater needs and that no rubric already shows.

    These are the columns in the judge's prompts. With no rubric, any column may hold the criteria.
    """
    rubrics = [judge.resolved_rubric for judge in config.judges.values()]
    in_rubrics = {name for rubric in rubrics for name in find_placeholders(rubric or "")}
    return {
        name: value
        for name, value in (item.extra or {}).items()
        if name not in in_rubrics
        and (name in config.input_fields or not (all(rubrics) or _REVEALING_NAME_PATTERN.search(name)))
    }


def _find_earlier_turns(item: Answer | Pair) -> tuple[Turn, ...]:
    """Return the turns that `item.history` spells, or one turn with no role if it was given as text."""
    if not item.history:
        return ()
    prefixes = accumulate(map(format_turn, item.messages), "{}\n\n{}".format)
    turn_count = next((count for count, text in enumerate(prefixes, 1) if text == item.history), 0)
    return item.messages[:turn_count] or (Turn("", item.history),)
