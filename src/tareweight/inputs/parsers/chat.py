"""Chat messages in the formats of OpenAI, Anthropic, Gemini, OpenTelemetry, OpenInference and others."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, ValidationError, convert
from msgspec.structs import replace

from tareweight.core.transcripts import ToolCall, Turn
from tareweight.inputs.aliases import normalize_text
from tareweight.inputs.parsers.chat_parts import (
    extract_content_text,
    is_standalone_part,
    parse_part,
    parse_tool_call,
)
from tareweight.inputs.values import (
    ParseError,
    get_nested,
    parse_container_cell,
    to_text,
    unflatten_keys,
)

_ROLES = {
    **{role: role for role in ("user", "assistant", "system", "tool")},
    **dict.fromkeys(("gpt", "ai", "model", "bot"), "assistant"),
    "human": "user",
    "function": "tool",
}
_CONTENT_KEYS = ("content", "parts", "contents", "value", "text")
_BODY_KEYS = (*_CONTENT_KEYS, "tool_calls", "function_call")
_MESSAGE_LIST_KEYS = ("messages", "input", "contents")
_RESPONSES_PARAMETERS = ("instructions", "tools", "temperature", "max_output_tokens", "reasoning")
_INSTRUCTION_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")


class _PlainMessage(Struct, forbid_unknown_fields=True, gc=False):
    role: Literal["system", "user", "assistant"]
    content: Annotated[str, Meta(min_length=1)]


def is_chat(value: Any) -> bool:
    return type(value) is list and bool(value) and all(map(_is_message, value))


def _is_message(message: Any) -> bool:
    return bool(_get_role(_unwrap_message(message))) or is_standalone_part(message)


def _unwrap_message(message: Any) -> Any:
    """Undo OpenInference's `message.` prefixes and LangChain's serialization."""
    if type(message) is not dict or "role" in message:
        return message
    if "message.role" in message:
        message = unflatten_keys(message)
    if type(message.get("message")) is dict:
        return unflatten_keys(message["message"])
    return {"type": message.get("type"), **message["data"]} if type(message.get("data")) is dict else message


def _get_role(message: Any) -> str:
    """Return the normalized role, or "" if `message` is not a chat message."""
    if type(message) is not dict or message.keys().isdisjoint(_BODY_KEYS):
        return ""
    role = message.get("role") or message.get("from")
    if not role and message.get("type") in ("human", "ai", "system", "tool"):
        role = message["type"]
    if type(role) is not str:
        return "user" if "parts" in message else ""  # Gemini's default
    return _ROLES.get(role) or _ROLES.get(normalize_text(role), normalize_text(role))


def parse_turns(cell: Any) -> list[Turn]:
    """Parse a list of messages, or a logged request that contains one."""
    messages = unwrap_request(parse_container_cell(cell))
    if not messages:
        return []
    if plain_turns := _parse_plain_messages(messages):
        return plain_turns
    if type(messages) is not list or not any(map(_is_message, messages)):
        raise ParseError('is not a list of turns such as {"role": "user", "content": "..."}')
    turns = [turn for message in messages for turn in _parse_message(_unwrap_message(message))]
    if len(turns) > 1:
        # An assistant message that held only reasoning is not a turn of its own.
        kept_turns = [
            turn
            for turn, following in pairwise(turns)
            if turn.text or turn.tool_calls or not turn.role == following.role == "assistant"
        ]
        turns = [*kept_turns, turns[-1]]
    return _name_tool_results(turns)


def _parse_plain_messages(messages: Any) -> list[Turn] | None:
    """Convert the common case in one call: every message has only a standard role and non-empty text."""
    try:
        return [Turn(message.role, message.content) for message in convert(messages, list[_PlainMessage])]
    except ValidationError:
        return None


def _name_tool_results(turns: list[Turn]) -> list[Turn]:
    names_by_id: dict[str, str] = {}
    for index, turn in enumerate(turns):
        for call in turn.tool_calls:
            names_by_id[call.id] = call.name
        if turn.tool_call_id and not turn.tool_name and turn.tool_call_id in names_by_id:
            turns[index] = replace(turn, tool_name=names_by_id[turn.tool_call_id])
    return turns


def _parse_message(message: Any) -> list[Turn]:
    match message:
        case {"role": "system" | "user" | "assistant" as role} if message.keys().isdisjoint(_BODY_KEYS):
            return [Turn(role, to_text(message.get("refusal")))]
    role = _get_role(message)
    if not role:
        if is_standalone_part(message):
            return list(_group_parts("assistant", parse_part(message)))
        return [Turn("tool", extract_content_text([message]))]
    content = next((message[key] for key in _CONTENT_KEYS if message.get(key) not in (None, "", [])), None)
    if type(content) is list:
        parts = [parsed for part in content for parsed in parse_part(part)]
    else:
        parts = [extract_content_text(content)]
    parts += [to_text(message.get("refusal")), *_parse_tool_calls(message, parts)]
    turns = list(_group_parts(role, parts)) or [Turn(role)]
    return [_describe_result(turn, message) if role == "tool" else turn for turn in turns]


def _parse_tool_calls(message: dict[str, Any], parts: list[str | ToolCall | Turn]) -> list[ToolCall]:
    entries = parse_container_cell(message.get("tool_calls")) or message.get("function_call") or []
    calls = map(parse_tool_call, entries if type(entries) is list else [entries])
    # LangChain repeats the calls of the content in `tool_calls`.
    known_ids = {part.id for part in parts if type(part) is ToolCall and part.id}
    return [call for call in calls if call.id not in known_ids]


def _describe_result(turn: Turn, message: dict[str, Any]) -> Turn:
    return replace(
        turn,
        text=turn.text or to_text(get_nested(message, "error", "message")),
        tool_name=turn.tool_name or to_text(message.get("name") or message.get("function")),
        tool_call_id=turn.tool_call_id or to_text(message.get("tool_call_id")),
    )


def _group_parts(role: str, parts: list[str | ToolCall | Turn]) -> Iterator[Turn]:
    """Yield a message's parts in order, as turns of text followed by calls, and of results."""
    texts: list[str] = []
    calls: list[ToolCall] = []
    for part in filter(None, parts):
        if (type(part) is Turn and (texts or calls)) or (type(part) is str and calls):
            yield Turn(role, "\n".join(texts), tuple(calls))
            texts, calls = [], []
        if isinstance(part, Turn):
            yield part
        elif isinstance(part, ToolCall):
            calls.append(part)
        else:
            texts.append(part)
    if texts or calls:
        yield Turn(role, "\n".join(texts), tuple(calls))


def unwrap_request(cell: Any) -> Any:
    """Return the messages of a logged API request, with its system prompt, or any other cell unchanged."""
    if type(cell) is not dict:
        return cell
    messages = next(filter(is_chat, map(cell.get, _MESSAGE_LIST_KEYS)), None)
    if messages is None and type(cell.get("input")) is str and _is_responses_request(cell):
        messages = [{"role": "user", "content": cell["input"]}]
    if messages is None:
        return cell
    instructions = next(filter(None, map(cell.get, _INSTRUCTION_KEYS)), None)
    if not instructions:
        return messages
    return [{"role": "system", "content": get_nested(instructions, "parts") or instructions}, *messages]


def _is_responses_request(cell: dict[str, Any]) -> bool:
    return "model" in cell and not cell.keys().isdisjoint(_RESPONSES_PARAMETERS)


def parse_prompt(cell: Any) -> list[Turn] | None:
    """Return the turns of a cell that contains a chat or a logged request, else None."""
    messages = unwrap_request(parse_container_cell(cell))
    return parse_turns(messages) if is_chat(messages) else None


def parse_completion(cell: Any) -> list[Turn] | None:
    """Return the turns of a cell that contains an API response, a message or a transcript, else None."""
    value = parse_container_cell(cell)
    if type(value) is dict:
        response = get_nested(value, "body") or value  # batch API results wrap each response
        candidates = (
            [get_nested(response, "choices", "0", "message")],
            [get_nested(response, "candidates", "0", "content")],
            get_nested(response, "output"),
            [value],
        )
        value = next(filter(is_chat, candidates), None)
    if not is_chat(value):
        return None
    turns = parse_turns(value)
    return turns if any(turn.role == "assistant" for turn in turns) else None
