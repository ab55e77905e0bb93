"""A model behind an HTTP API in OpenAI's or Anthropic's format."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Final

from msgspec import ValidationError, json
from msgspec.structs import replace

from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse, ParsedResponse, RequestError
from tareweight.providers import anthropic_format, openai_format
from tareweight.providers.error_classification import classify_error, extract_error_message, parse_body
from tareweight.providers.errors import (
    AuthenticationError,
    DiscardedResponseError,
    FatalProviderError,
    RetryableError,
    UnsupportedParameterError,
)
from tareweight.providers.redaction import SecretRedactor
from tareweight.providers.request_parameters import (
    DEFAULT_MAX_TOKENS,
    MAX_TOKENS_TOO_HIGH,
    RequestParameters,
    get_max_tokens,
)
from tareweight.providers.retry import RetryPolicy
from tareweight.providers.transport import ANTHROPIC_FORMAT_PROVIDERS, HttpResponse, Transport
from tareweight.providers.transport_factory import create_transport

_MAX_TOKENS_REACHED: Final = "max_tokens or model output limit was reached"
_MAX_MESSAGE_LENGTH: Final = 500
# No tokenizer fits more than one word, or four Chinese or Japanese characters, in a token.
_WORD: Final = re.compile(r"[\u3040-\u9fff]{1,4}|[^\W_\u3040-\u9fff]+")
_MIN_TRUNCATABLE_WORDS: Final = 1500  # a shorter prompt fits in any context window
_MIN_PLAUSIBLE_TOKENS: Final = 256  # a lower count is a placeholder from a server that does not count


class HttpProvider:
    """Completes prompts with retries. `state` is what `get_learned_state` returned in an earlier command."""

    def __init__(self, judge: Judge, state: Mapping[str, str]) -> None:
        self._judge = judge
        self._is_anthropic = judge.provider in ANTHROPIC_FORMAT_PROVIDERS
        self._path = "v1/messages" if self._is_anthropic else "chat/completions"
        self._redactor = SecretRedactor(judge)
        self._retry_policy = RetryPolicy(judge.concurrency, judge.timeout)
        self._transport: Transport | None = None
        self._has_sent_request = False
        self.parameters = RequestParameters(judge, state)

    @property
    def transport(self) -> Transport:
        """Created on first use, so that a fully cached command needs no key and imports no HTTP client."""
        self._transport = self._transport or create_transport(self._judge, self._redactor)
        return self._transport

    @property
    def max_tokens(self) -> int:
        return self.parameters.max_tokens

    @property
    def temperature(self) -> float | None:
        return self.parameters.temperature

    def get_learned_state(self) -> dict[str, str]:
        return self.parameters.get_learned_state()

    async def complete_prompt(self, request: JudgeRequest, prompt: str) -> ModelResponse:
        # Each command retries the temperature, so that the signature does not depend on the store's history.
        if not self._has_sent_request:
            self._has_sent_request = True
            self.parameters.reset_temperature()
        transport = self.transport  # importing an SDK must not count against the timeout
        # The budget reserved this limit, which concurrent requests may raise in the meantime.
        max_tokens: int | None = self.max_tokens
        lowered_max_tokens: int | None = None
        request_body: dict[str, Any] = {}

        async def send_request() -> ParsedResponse:
            nonlocal max_tokens, lowered_max_tokens, request_body
            while True:
                request_body = self.parameters.build_body(prompt, request.system_prompt, max_tokens)
                status, headers, body = await transport.send_request(self._path, json.encode(request_body))
                try:
                    return self.parse_response(status, headers, parse_body(body), request_body)
                except UnsupportedParameterError:
                    continue
                except RequestError as error:
                    lower_max_tokens = self.find_lower_max_tokens(error, request_body)
                    if max_tokens and self._should_omit_max_tokens(error, lower_max_tokens):
                        max_tokens = None
                    elif lower_max_tokens:
                        max_tokens = lowered_max_tokens = lower_max_tokens
                    else:
                        self._raise_for_rejected_setting(error)
                        raise

        parsed = await self._retry_policy.call_with_retries(send_request)
        if lowered_max_tokens:  # only a success shows that the limit, not the prompt, was at fault
            self.parameters.set_max_tokens_ceiling(lowered_max_tokens)
        return self.validate_response(parsed, prompt, request_body)

    def find_lower_max_tokens(self, error: RequestError, request_body: Mapping[str, Any]) -> int | None:
        """Return a lower limit to retry with, if a raised one may have caused `error`."""
        if error.code is ErrorCode.PROMPT_TOO_LONG or _is_bad_request(error):
            return self.parameters.get_lower_max_tokens(request_body)
        return None

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.close()

    def parse_response(
        self, status: int, headers: Mapping[str, str], body: Any, request_body: Mapping[str, Any]
    ) -> ParsedResponse:
        """Return the completion in a decoded response `body`, or raise the error that it reports."""
        if status == 200:
            parse = anthropic_format.parse_message if self._is_anthropic else openai_format.parse_completion
            try:
                parsed = parse(body)
            except ValidationError:
                raise RetryableError(ErrorCode.MALFORMED_RESPONSE, self.format_error_body(body)) from None
            if parsed:
                return parsed
        elif status in (400, 422):
            server_message = extract_error_message(body).lower()
            if _MAX_TOKENS_REACHED in server_message:
                raise DiscardedResponseError(
                    ErrorCode.REASONING_TOKEN_LIMIT,
                    self.format_error_body(body),
                    ModelResponse(None, ""),
                    should_retry=self.parameters.increase_max_tokens(request_body),
                )
            self.parameters.handle_rejection(server_message, request_body)
        raise classify_error(status, headers, body, self.format_error_body(body))

    def validate_response(
        self, parsed: ParsedResponse, prompt: str, request_body: Mapping[str, Any]
    ) -> ModelResponse:
        """Return the redacted response.

        Raise `DiscardedResponseError` if the server truncated `prompt`, or if a retry would get more tokens.
        """
        response = self._redact_response(parsed.response)
        if _is_prompt_truncated(prompt, response.input_tokens):
            detail = (
                f"The server counted only {response.input_tokens:,} input tokens. "
                "Increase its context window; for Ollama, set OLLAMA_CONTEXT_LENGTH."
            )
            raise DiscardedResponseError(ErrorCode.PROMPT_TRUNCATED, detail, response, should_retry=False)
        is_cut_off = response.finish_reason == "length" and (parsed.has_reasoning or not response.text)
        if is_cut_off and self.parameters.increase_max_tokens(request_body):
            raise DiscardedResponseError(ErrorCode.REASONING_TOKEN_LIMIT, "", response, should_retry=True)
        is_near_limit = parsed.has_reasoning and (response.output_tokens or 0) > DEFAULT_MAX_TOKENS // 2
        if is_near_limit and get_max_tokens(request_body) == DEFAULT_MAX_TOKENS:
            self.parameters.increase_max_tokens(request_body)
        return response

    async def fetch_with_retries(self, send: Callable[[Transport], Awaitable[HttpResponse]]) -> bytes:
        """Return the response body of an idempotent request, under the same retry policy as a completion."""
        transport = self.transport

        async def send_request() -> bytes:
            response = await send(transport)
            self.raise_for_status(response)
            return response.body

        return await self._retry_policy.call_with_retries(send_request)

    def raise_for_status(self, response: HttpResponse) -> None:
        if response.status != 200:
            body = parse_body(response.body)
            raise classify_error(response.status, response.headers, body, self.format_error_body(body))

    def format_error_body(self, body: Any) -> str:
        """Return the provider's error message, redacted and truncated."""
        return self._redactor.redact_error_message(extract_error_message(body))[:_MAX_MESSAGE_LENGTH]

    def describe_error(self, error: FatalProviderError) -> str:
        message = f"The judge {self._judge.name} at {self.transport.display_url} {error}"
        judge = self._judge
        has_credentials = judge.api_key_env or judge.entra or judge.headers or "@" in (judge.base_url or "")
        if isinstance(error, AuthenticationError) and judge.base_url and not has_credentials:
            message += "\nNo key was sent. Set `api_key_env` to the name of the variable that holds it."
        return self._redactor.redact_secrets(message)

    def _should_omit_max_tokens(self, error: RequestError, lower_max_tokens: int | None) -> bool:
        """Return whether to leave the limit to the server, which then uses the rest of its context window."""
        if self.parameters.is_max_tokens_fixed or self._is_anthropic or isinstance(error, RetryableError):
            return False
        is_prompt_specific = "context" in error.detail
        return bool(MAX_TOKENS_TOO_HIGH.search(error.detail)) and (is_prompt_specific or not lower_max_tokens)

    def _raise_for_rejected_setting(self, error: RequestError) -> None:
        """Stop the command if the server rejects one of the user's settings, and has accepted no request."""
        if self._retry_policy.success_count or not _is_bad_request(error):
            return
        if setting := self.parameters.find_rejected_setting(error.detail.lower()):
            raise FatalProviderError(f"rejected `{setting}`: {error.detail}")

    def _redact_response(self, response: ModelResponse) -> ModelResponse:
        redact_secrets = self._redactor.redact_secrets
        text = response.text and redact_secrets(response.text)
        return replace(
            response,
            text=text,
            version=redact_secrets(response.version) or self._judge.name,
            finish_reason=response.finish_reason and redact_secrets(response.finish_reason),
            service_tier=response.service_tier and redact_secrets(response.service_tier),
            # The tokens would spell the secret.
            token_probabilities=response.token_probabilities if text == response.text else (),
        )


def _is_bad_request(error: RequestError) -> bool:
    return error.code is ErrorCode.HTTP_STATUS and error.argument in ("400", "422")


def _is_prompt_truncated(prompt: str, input_tokens: int | None) -> bool:
    """Return whether the server counted clearly fewer `input_tokens` than `prompt` has words."""
    if (
        input_tokens is None
        or input_tokens < _MIN_PLAUSIBLE_TOKENS
        or len(prompt) < 2 * _MIN_TRUNCATABLE_WORDS
    ):
        return False
    _, word_count = _WORD.subn("", prompt)
    return word_count >= _MIN_TRUNCATABLE_WORDS and input_tokens < 0.8 * word_count
