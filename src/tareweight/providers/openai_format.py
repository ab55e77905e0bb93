"""OpenAI's chat format, which Azure and most other servers also implement."""

from typing import Any

from msgspec import Struct, ValidationError, convert

from tareweight.core.responses import ModelResponse, ParsedResponse, TokenChoice
from tareweight.providers.token_probabilities import TokenLogprob, align_tokens


class _ContentPart(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Logprobs(Struct):
    content: list[TokenLogprob] | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: Any = None
    error: Any = None


class _TokenDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    completion_tokens_details: _TokenDetails | None = None

    @property
    def reasoning_tokens(self) -> int:
        return (self.completion_tokens_details or _TokenDetails()).reasoning_tokens or 0

    @property
    def output_tokens(self) -> int | None:
        """The billed output tokens. Some servers count reasoning separately, or only in the total."""
        if self.completion_tokens is None:
            return None
        separate_tokens = self.reasoning_tokens if self.reasoning_tokens > self.completion_tokens else 0
        non_prompt_tokens = (self.total_tokens or 0) - self.prompt_tokens if self.prompt_tokens else 0
        return max(self.completion_tokens + separate_tokens, non_prompt_tokens)


class _Completion(Struct):
    choices: list[_Choice] | None = None
    model: str | None = None
    service_tier: str | None = None
    usage: _Usage | None = None
    error: Any = None


def parse_completion(body: Any) -> ParsedResponse | None:
    """Return None if `body` reports an error. Raise `ValidationError` if it is not a chat completion."""
    completion = convert(body, _Completion, strict=False)
    if completion.error or not completion.choices:
        return None
    choice, usage = completion.choices[0], completion.usage or _Usage()
    if choice.error or choice.finish_reason == "error" or not (choice.message or choice.finish_reason):
        return None
    message = choice.message or _Message()
    text = message.content
    if isinstance(text, list):
        text = "".join(part.text for part in text if part.type == "text")
    prompt_details = usage.prompt_tokens_details or _TokenDetails()
    # Gemini appends a subtype, as in "content_filter: RECITATION".
    finish_reason = (choice.finish_reason or "stop").partition(":")[0].lower()
    response = ModelResponse(
        text=message.refusal or text,
        version=completion.model or "",
        finish_reason="refusal" if message.refusal else finish_reason,
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=prompt_details.cached_tokens or 0,
        cache_write_tokens=prompt_details.cache_write_tokens or 0,
        service_tier=None if completion.service_tier == "default" else completion.service_tier,
        token_probabilities=_parse_logprobs(text, choice.logprobs) if text and choice.logprobs else (),
    )
    has_hidden_reasoning = usage.reasoning_tokens or usage.output_tokens != usage.completion_tokens
    has_visible_reasoning = message.reasoning or message.reasoning_content or "<think" in (text or "")
    return ParsedResponse(response, bool(has_hidden_reasoning or has_visible_reasoning))


def _parse_logprobs(text: str, logprobs: Any) -> tuple[TokenChoice, ...]:
    try:
        return align_tokens(text, convert(logprobs, _Logprobs, strict=False).content or ())
    except ValidationError:  # another format, which must not cost the verdict
        return ()
