"""A provider's response to one prompt, before it is parsed."""

from typing import NamedTuple

from msgspec import Struct

from tareweight.core.error_codes import ErrorCode


class TokenChoice(Struct, frozen=True, gc=False, array_like=True):
    """One token of a reply, with the probabilities of the tokens that the model could have chosen."""

    text: str
    offset: int  # of its first character in the reply
    alternatives: dict[str, float]  # including `text`


class ModelResponse(Struct, frozen=True, gc=False, omit_defaults=True):
    """The field names are part of the store's format."""

    text: str | None
    version: str  # the model that responded, as exactly as the provider reports it
    finish_reason: str | None = "stop"  # stop, length, content_filter or refusal
    input_tokens: int | None = None  # including cached tokens
    output_tokens: int | None = None  # including reasoning tokens
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None  # USD; None until it is priced
    service_tier: str | None = None  # such as priority or flex; None is the standard tier
    speed: str | None = None  # Anthropic's fast mode; None is the standard speed
    token_probabilities: tuple[TokenChoice, ...] = ()  # of the first and last tokens, under `logprobs`
    verdict_probabilities: dict[str, float] | None = None  # from the local model, by verdict word


class ParsedResponse(NamedTuple):
    """A response as decoded from a provider's wire format, before it is validated and redacted."""

    response: ModelResponse
    has_reasoning: bool  # the model spent output tokens on reasoning before its text


class RequestError(Exception):
    """One request got no response. Other requests may still succeed."""

    def __init__(self, code: ErrorCode, detail: str = "", argument: str = "") -> None:
        super().__init__(code, detail, argument)
        self.code = code
        self.detail = detail  # the provider's own message
        self.argument = argument  # of `code`, such as an HTTP status

    @property
    def cause(self) -> str:
        return self.code.format_cause(self.argument)
