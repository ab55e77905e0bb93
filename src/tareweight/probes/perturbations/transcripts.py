"""Alter an item's turns along with its answer, since a function judge may read either."""

import json
import re
from collections.abc import Callable

from msgspec.structs import replace

from tareweight.core.items import Answer, Item
from tareweight.core.transcripts import Turn, find_trajectory_start
from tareweight.probes.perturbations.corruption import replace_digit

_ARGUMENT_DIGIT_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*+"\s*+:|\\u\w{4}|(?P<digit>[0-9])')


def get_trajectory(item: Item) -> tuple[Turn, ...]:
    return item.trajectory if isinstance(item, Answer) else ()


def edit_final_reply(item: Answer, edit_text: Callable[[str], str | None]) -> Answer | None:
    """Edit the last text that the agent wrote, and keep its tool calls. Return None if there is none."""
    turns = item.messages
    indices = range(find_trajectory_start(turns), len(turns))
    replies = [index for index in indices if turns[index].role == "assistant" and turns[index].text.strip()]
    if not replies or (text := edit_text(turns[replies[-1]].text)) is None:
        return None
    return replace(_replace_turn(item, replies[-1], replace(turns[replies[-1]], text=text)), answer=text)


def corrupt_tool_call(item: Answer) -> Answer | None:
    """Change one digit in the arguments of the last tool call that has one."""
    for index, turn in reversed(list(enumerate(item.messages))):
        if not turn.tool_calls:
            continue
        *other_calls, call = turn.tool_calls
        arguments = json.dumps(call.arguments)
        if match := next((m for m in _ARGUMENT_DIGIT_PATTERN.finditer(arguments) if m["digit"]), None):
            arguments = arguments[: match.start()] + replace_digit(match[0]) + arguments[match.end() :]
            tool_calls = (*other_calls, replace(call, arguments=json.loads(arguments)))
            return _replace_turn(item, index, replace(turn, tool_calls=tool_calls))
    return None


def substitute_response(item: Item, answer: str, donor: Item | None = None) -> Item:
    """Replace all that the system did with `answer`, or with the trajectory of `donor` if it has one."""
    if not isinstance(item, Answer):
        return item
    if isinstance(donor, Answer) and donor.trajectory:
        task_turns = _list_task_turns(item) if item.trajectory else ()
        task_turns = task_turns or (Turn("user", item.question),)
        return replace(item, messages=(*task_turns, *donor.trajectory), answer=donor.answer)
    if not item.messages:
        return item
    return replace(item, messages=(*_list_task_turns(item), Turn("assistant", answer)), answer=answer)


def _list_task_turns(item: Answer) -> tuple[Turn, ...]:
    """Return the turns before the graded response."""
    if item.trajectory:
        return item.messages[: find_trajectory_start(item.messages)]
    answer_indices = [index for index, turn in enumerate(item.messages) if turn.text == item.answer]
    return item.messages[: max(answer_indices, default=None)]


def _replace_turn(item: Answer, index: int, turn: Turn) -> Answer:
    return replace(item, messages=(*item.messages[:index], turn, *item.messages[index + 1 :]))
