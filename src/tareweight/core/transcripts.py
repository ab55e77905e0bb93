"""Structured chat turns, independent of the provider format that they were logged in."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct


class ToolCall(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    arguments: Any = None  # a JSON value; a string only where the log's arguments are not valid JSON
    id: str = ""


class Turn(Struct, frozen=True, omit_defaults=True, gc=False):
    """Text followed by tool calls, or one tool result. Field names are part of the store's format."""

    role: str  # "system", "user", "assistant", "tool", or any other role in the log
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_name: str = ""  # of a tool result
    tool_call_id: str = ""  # of a tool result

    def to_message(self) -> dict[str, Any]:
        """Return the turn as an OpenAI chat message, which reads back as an equal turn."""
        message: dict[str, Any] = {"role": self.role, "content": self.text}
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": format_arguments(call.arguments)},
                }
                for call in self.tool_calls
            ]
        if self.tool_name:
            message["name"] = self.tool_name
        if self.tool_call_id:
            message["tool_call_id"] = self.tool_call_id
        return message


def has_tool_calls(turns: Iterable[Turn]) -> bool:
    return any(turn.tool_calls for turn in turns)


def is_trajectory(turns: Sequence[Turn]) -> bool:
    """Return whether the assistant took several steps: it used a tool, or ended with consecutive turns."""
    if len(turns) > 1 and turns[-1].role == turns[-2].role == "assistant":
        return True
    return any(turn.tool_calls or turn.role == "tool" for turn in turns)


def find_trajectory_start(turns: Sequence[Turn]) -> int:
    """Return the index at which an agent's work begins: after the task, or at an earlier tool call."""
    for index, turn in enumerate(turns):
        if turn.tool_calls:
            return index
        if turn.role == "user":
            following = range(index + 1, len(turns))
            return next((start for start in following if turns[start].role != "user"), len(turns))
    return 0


def format_arguments(arguments: Any) -> str:
    if arguments is None:
        return ""
    return arguments if type(arguments) is str else json.dumps(arguments, ensure_ascii=False)


def format_turn(turn: Turn) -> str:
    speaker = f"{turn.role} ({turn.tool_name})" if turn.tool_name else turn.role
    lines = [f"{speaker}: {turn.text}"] if turn.text or not turn.tool_calls else []
    lines += [f"{speaker} calls {call.name}({format_arguments(call.arguments)})" for call in turn.tool_calls]
    return "\n".join(lines)


def format_turns(turns: Iterable[Turn]) -> str:
    """Render turns as text, in order, with every tool call and result. Call ids are omitted."""
    return "\n\n".join(map(format_turn, turns))
