"""Replacing who judges, while keeping what is judged."""

from collections.abc import Collection, Mapping
from typing import Any, Final

from tareweight.config.judge import JUDGE_KIND_KEYS, PROVIDERS, Judge, to_judge_settings

__all__ = ["exclude_keys", "replace_judge", "to_judge_settings"]

# Another judge replaces these keys, and keeps the others, such as the rubric.
_IDENTITY_KEYS: Final = (*JUDGE_KIND_KEYS, "version", "price")
_ENDPOINT_KEYS: Final = (
    "base_url",
    "api_key_env",
    "entra",
    "headers",
    "extra_body",
    "reasoning_effort",
    "logprobs",
)


def replace_judge(settings: dict[str, Any], override: Any) -> dict[str, Any]:
    """Apply `override`: False, a `Judge`, a mapping, a model name or a function."""
    retained = exclude_keys(settings, (*_IDENTITY_KEYS, *_ENDPOINT_KEYS))
    if override is False:
        return retained
    if isinstance(override, Judge | Mapping):
        return retained | dict(to_judge_settings(override))
    model = settings.get("model")
    if override == model:
        return settings
    # An endpoint and its credentials belong to one provider, and must not be used with another.
    if isinstance(override, str) and _get_provider(override) == _get_provider(model or override):
        retained = exclude_keys(settings, _IDENTITY_KEYS)
    return retained | {"python" if callable(override) else "model": override}


def exclude_keys(settings: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}


def _get_provider(model: Any) -> str:
    prefix = str(model).partition("/")[0]
    return prefix if prefix in PROVIDERS else "openai"
