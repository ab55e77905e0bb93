"""The parts of a chat message: text, media, reasoning, tool calls and tool results."""

import re
from typing import Any

from tareweight.core.transcripts import ToolCall, Turn
from tareweight.inputs.values import get_nested, parse_json_cell, to_text, unflatten_keys

_REASONING_TYPES = frozenset({"thinking", "redacted_thinking", "reasoning"})
_MEDIA_TYPES = frozenset(
    {"image", "image_url", "input_image", "audio", "input_audio", "output_audio", "video"}
    | {"file", "input_file", "document", "blob", "uri", "computer_screenshot"}
)
_MEDIA_KEYS = ("inlineData", "inline_data", "fileData", "file_data")
_CALL_KEYS = ("functionCall", "function_call", "toolUse")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult")
_CALL_SUFFIXES = ("tool_use", "_call", "tool-call")
_RESULT_SUFFIXES = ("tool_result", "_call_output", "_call_response", "tool-result")
_RESPONSES_TOOL_TYPES = frozenset(
    {"function", "custom_tool", "web_search", "file_search", "code_interpreter", "computer", "mcp"}
    | {"image_generation", "shell", "local_shell", "apply_patch"}
)
_ID_KEYS = ("call_id", "tool_use_id", "tool_call_id", "toolUseId", "toolCallId", "id")
_NAME_KEYS = ("name", "toolName")
_ARGUMENT_KEYS = ("arguments", "args", "input", "action", "queries", "code")
_OUTPUT_KEYS = ("response", "output", "result", "results", "outputs", "content", "error")
_OPAQUE_KEYS = frozenset({"encrypted_content", "signature", "thoughtSignature", "thought_signature"})
_BINARY_KEYS = frozenset({"data", "bytes", "b64_json", "base64", "blob"})
_BASE64_PATTERN = re.compile(r"[A-Za-z0-9+/]{64,}={0,2}")
_DATA_URL_PATTERN = re.compile(r"data:[\w/.+-]+;base64,")


def _get_first_value(part: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((part[key] for key in keys if part.get(key) is not None), None)


def is_standalone_part(item: Any) -> bool:
    """Return whether `item` is a call, a result or reasoning, which the Responses API lists as messages."""
    if type(item) is not dict or type(part_type := item.get("type")) is not str:
        return False
    if part_type == "reasoning":
        return "summary" in item
    is_tool_item = part_type.removesuffix("_output").removesuffix("_call") in _RESPONSES_TOOL_TYPES
    return is_tool_item and "_call" in part_type and not item.keys().isdisjoint(("call_id", "id"))


def parse_part(part: Any) -> list[str | ToolCall | Turn]:
    """Return a part as text, calls and results. Reasoning gives nothing."""
    if type(part) is not dict:
        return [to_text(part)]
    if "message_content.type" in part or "message_content" in part:
        part = unflatten_keys(part)["message_content"]
        return parse_part(part)
    part_type = to_text(part.get("type"))
    if part_type in _REASONING_TYPES or part.get("thought") or "reasoningContent" in part:
        return []
    if part_type.endswith(_RESULT_SUFFIXES):
        return [_parse_tool_result(part)]
    if part_type.endswith(_CALL_SUFFIXES):
        call = parse_tool_call(part)
        if _get_first_value(part, _OUTPUT_KEYS) is None:
            return [call]
        # A hosted tool's item includes its result.
        output = "[image]" if part_type == "image_generation_call" else _parse_tool_result(part).text
        return [call, Turn("tool", output, tool_name=call.name, tool_call_id=call.id)]
    if type(call_entry := _get_first_value(part, _CALL_KEYS)) is dict:
        return [parse_tool_call(call_entry)]
    if type(result := _get_first_value(part, _RESULT_KEYS)) is dict:
        return [_parse_tool_result(result)]
    return [_extract_part_text(part, part_type)]


def _extract_part_text(part: dict[str, Any], part_type: str) -> str:
    if part_type == "document" and get_nested(part, "source", "type") in ("text", "content"):
        return extract_content_text(_get_first_value(part["source"], ("data", "content")))
    if part_type in _MEDIA_TYPES:
        return f"[{part_type}]"
    if media := _get_first_value(part, _MEDIA_KEYS):
        mime_type = to_text(get_nested(media, "mimeType") or get_nested(media, "mime_type"))
        media_type = mime_type.partition("/")[0]
        return f"[{media_type}]" if media_type in _MEDIA_TYPES else "[file]"
    # Without a type, other keys mean that this is a tool's own object, all of which is content.
    payload_keys = {key for key, value in part.items() if value is not None} - _OPAQUE_KEYS
    if part_type.endswith(("text", "refusal")) or len(payload_keys - {"type"}) == 1:
        for key in ("text", "content", "refusal"):
            if type(part.get(key)) is str:
                return str(part[key])
    return to_text(_redact_binary(part)) if payload_keys else ""


def _redact_binary(value: Any, key: str = "") -> Any:
    if type(value) is dict:
        return {
            name: _redact_binary(child, name) for name, child in value.items() if name not in _OPAQUE_KEYS
        }
    if type(value) is list:
        return [_redact_binary(child, key) for child in value]
    if type(value) is str and (
        _DATA_URL_PATTERN.match(value) or (key in _BINARY_KEYS and _BASE64_PATTERN.fullmatch(value))
    ):
        return "[binary]"
    return value


def extract_content_text(content: Any) -> str:
    """Return the text of a string, a JSON value or a list of parts, without reasoning or binary data."""
    if type(content) is str:
        return content
    if type(content) is dict and to_text(content.get("type")) in {"text", *_MEDIA_TYPES}:
        content = [content]
    if type(content) is not list:
        return to_text(_redact_binary(content))
    texts: list[str] = []
    for part in content:
        parsed_parts = parse_part(part)
        if all(type(parsed) is str for parsed in parsed_parts):
            texts += map(str, parsed_parts)
        else:
            texts.append(to_text(_redact_binary(part)))
    return "\n".join(filter(None, texts))


def parse_tool_call(entry: Any) -> ToolCall:
    if type(entry) is not dict:
        return ToolCall(to_text(entry))
    entry = unflatten_keys(entry)
    if type(entry.get("tool_call")) is dict:  # OpenInference
        entry = entry["tool_call"]
    function = _get_first_value(entry, ("function", "custom"))
    details = function if type(function) is dict else entry
    name = (
        _get_first_value(details, _NAME_KEYS) or function or to_text(entry.get("type")).removesuffix("_call")
    )
    arguments = _get_first_value(details, _ARGUMENT_KEYS)
    return ToolCall(to_text(name), parse_json_cell(arguments), to_text(_get_first_value(entry, _ID_KEYS)))


def _parse_tool_result(part: dict[str, Any]) -> Turn:
    return Turn(
        "tool",
        extract_content_text(_get_first_value(part, _OUTPUT_KEYS)),
        tool_name=to_text(_get_first_value(part, _NAME_KEYS)),
        tool_call_id=to_text(_get_first_value(part, _ID_KEYS)),
    )
