"""Anthropic's messages format."""

from typing import Any, Final

from msgspec import Struct, convert

from tareweight.core.responses import ModelResponse, ParsedResponse

FINISH_REASONS: Final = {
    None: "stop",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
}


class _ContentBlock(Struct):
    type: str
    text: str = ""


class _Usage(Struct):
    input_tokens: int | None = None  # excluding cached tokens
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    service_tier: str | None = None
    speed: str | None = None


class _StopDetails(Struct):
    category: str | None = None
    explanation: str | None = None


class _Message(Struct):
    content: list[_ContentBlock] | None = None
    model: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    usage: _Usage | None = None
    error: Any = None


def parse_message(body: Any) -> ParsedResponse | None:
    """Return None if `body` reports an error. Raise `ValidationError` if it is not a message."""
    message = convert(body, _Message, strict=False)
    if message.error or message.content is None:
        return None
    text = "".join(block.text for block in message.content if block.type == "text")
    if details := message.stop_details:
        text = " ".join(filter(None, (text, details.category, details.explanation)))
    usage = message.usage or _Usage()
    cache_read_tokens = usage.cache_read_input_tokens or 0
    cache_write_tokens = usage.cache_creation_input_tokens or 0
    cached_tokens = cache_read_tokens + cache_write_tokens
    response = ModelResponse(
        text=text,
        version=message.model or "",
        finish_reason=FINISH_REASONS.get(message.stop_reason, message.stop_reason),
        input_tokens=None if usage.input_tokens is None else usage.input_tokens + cached_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=cache_read_tokens,
        cache_write_tokens=cache_write_tokens,
        service_tier=None if usage.service_tier == "standard" else usage.service_tier,
        speed=None if usage.speed == "standard" else usage.speed,
    )
    return ParsedResponse(response, any("thinking" in block.type for block in message.content))
