"""The parameters of a completion request, adapted to what the server accepts."""

import re
from collections.abc import Mapping
from typing import Any, Final

from tareweight.config.judge import Judge
from tareweight.providers.errors import UnsupportedParameterError
from tareweight.providers.transport import ANTHROPIC_FORMAT_PROVIDERS

# A verdict needs few tokens, and rate limits and budgets count the whole limit. Only reasoning needs more.
DEFAULT_MAX_TOKENS: Final = 1024
REASONING_MAX_TOKENS: Final = 16384
TOP_LOGPROB_COUNT: Final = 10  # enough for each score of 1-10
MAX_TOKENS_TOO_HIGH: Final = re.compile(
    r"in the completion|max_(?:completion_)?tokens\W+is too large|\d output tokens|max_model_len"
    r"|valid range of max_|max_(?:completion_)?tokens\W+must be (?:less|at most)"
)
_MAX_TOKENS_FIELDS: Final = frozenset({"max_tokens", "max_completion_tokens"})


class RequestParameters:
    """Builds request bodies. `state` is what `get_learned_state` returned in an earlier command."""

    def __init__(self, judge: Judge, state: Mapping[str, str]) -> None:
        self._judge = judge
        self._is_anthropic = judge.provider in ANTHROPIC_FORMAT_PROVIDERS
        self._rejected_fields: set[str] = set()
        self._requests_logprobs = judge.logprobs and not self._is_anthropic
        # Ollama ignores `max_completion_tokens`, and OpenAI's reasoning models reject `max_tokens`.
        default_field = "max_tokens" if self._is_anthropic or judge.base_url else "max_completion_tokens"
        self._max_tokens_field = state.get("cap_field", default_field)
        self._has_extra_max_tokens = not _MAX_TOKENS_FIELDS.isdisjoint(judge.extra_body)
        self.is_max_tokens_fixed = bool(judge.max_tokens) or self._has_extra_max_tokens
        configured_max_tokens = get_max_tokens(judge.extra_body) or judge.max_tokens
        self.max_tokens = configured_max_tokens or int(state.get("cap", DEFAULT_MAX_TOKENS))
        self._max_tokens_ceiling = REASONING_MAX_TOKENS  # not persisted, since a server's limit can rise
        # The API version that Anthropic's SDK uses has no temperature parameter.
        if judge.temperature is None or (self._is_anthropic and not judge.base_url):
            self._configured_temperature = None
        else:
            self._configured_temperature = float(judge.temperature)
        self.temperature = None if state.get("temperature") == "refused" else self._configured_temperature

    def get_learned_state(self) -> dict[str, str]:
        """Return what to persist for later commands. The keys and values are part of the store's format."""
        return {
            "temperature": "taken" if self.temperature == self._configured_temperature else "refused",
            "cap": str(self.max_tokens),
            "cap_field": self._max_tokens_field,
        }

    def reset_temperature(self) -> None:
        self.temperature = self._configured_temperature

    def build_body(self, prompt: str, system_prompt: str | None, max_tokens: int | None) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._judge.name, "messages": [{"role": "user", "content": prompt}]}
        if system_prompt and self._is_anthropic:
            body["system"] = system_prompt
        elif system_prompt:
            body["messages"].insert(0, {"role": "system", "content": system_prompt})
        if max_tokens is not None and not self._has_extra_max_tokens:
            body[self._max_tokens_field] = max_tokens
        if self.temperature is not None:
            body["temperature"] = self.temperature
        if self._judge.reasoning_effort and self._is_anthropic:
            body["output_config"] = {"effort": self._judge.reasoning_effort}
        elif self._judge.reasoning_effort:
            body["reasoning_effort"] = self._judge.reasoning_effort
        if self._requests_logprobs:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROB_COUNT}
        if "//openrouter.ai/" in (self._judge.base_url or ""):
            # By default, OpenRouter silently removes the middle of a long prompt.
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        return _merge_fields(body, self._judge.extra_body)

    def increase_max_tokens(self, request_body: Mapping[str, Any]) -> bool:
        """Raise the token limit unless the user set it. Return whether `request_body` had a lower one."""
        if self.is_max_tokens_fixed:
            return False
        self.max_tokens = self._max_tokens_ceiling
        return (get_max_tokens(request_body) or self.max_tokens) < self.max_tokens

    def get_lower_max_tokens(self, request_body: Mapping[str, Any]) -> int | None:
        """Return half of the limit in a rejected `request_body`, or None unless that limit was raised."""
        max_tokens = get_max_tokens(request_body)
        if self.is_max_tokens_fixed or max_tokens is None or max_tokens <= DEFAULT_MAX_TOKENS:
            return None
        return max(max_tokens // 2, DEFAULT_MAX_TOKENS)

    def set_max_tokens_ceiling(self, max_tokens: int) -> None:
        self.max_tokens = self._max_tokens_ceiling = min(max_tokens, self._max_tokens_ceiling)

    def handle_rejection(self, server_message: str, request_body: Mapping[str, Any]) -> None:
        """If `server_message` rejects a parameter, change it and raise `UnsupportedParameterError`.

        The fields of `extra_body` are the user's, and never change.
        """
        sent_fields = request_body.keys() - self._judge.extra_body.keys()
        if "temperature" in sent_fields and "temperature" in server_message:
            self.temperature = None
            raise UnsupportedParameterError
        if "logprobs" in sent_fields and "logprobs" in server_message:
            self._requests_logprobs = False
            raise UnsupportedParameterError
        # Both rejections mention this name: reasoning models recommend it, and old servers do not know it.
        if "max_completion_tokens" in server_message and not MAX_TOKENS_TOO_HIGH.search(server_message):
            rejected_fields = _MAX_TOKENS_FIELDS & sent_fields
            self._rejected_fields |= rejected_fields
            if rejected_fields and len(self._rejected_fields) == 1:
                (self._max_tokens_field,) = _MAX_TOKENS_FIELDS - self._rejected_fields
                raise UnsupportedParameterError

    def find_rejected_setting(self, server_message: str) -> str | None:
        """Return the user's setting that `server_message` names, if any."""
        if self._judge.reasoning_effort and "effort" in server_message:
            return "reasoning_effort"
        for name in self._judge.extra_body:
            if re.search(rf"\b{re.escape(name.lower())}\b", server_message):
                return f"extra_body.{name}"
        return None


def get_max_tokens(body: Mapping[str, Any]) -> int | None:
    """Return the output token limit in a request `body`, under either of its names."""
    return next((body[name] for name in _MAX_TOKENS_FIELDS if isinstance(body.get(name), int)), None)


def _merge_fields(body: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `overrides` to `body` in place. Objects are merged, and null removes a field."""
    for name, value in overrides.items():
        if value is None:
            body.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(body.get(name), dict):
            _merge_fields(body[name], value)
        else:
            body[name] = value
    return body
