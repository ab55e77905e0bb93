"""A `Judge` as the plain settings of a `judge` block."""

import re
from typing import Any, Final

from tareweight.config.judge import Judge

_REDACTED: Final = "[redacted]"
_URL_CREDENTIALS: Final = re.compile(r"(?<=//)[^/]*@|\?.*")
_VARIABLE_ONLY: Final = re.compile(r"(?:\w+ )?\$\{\w+\}")  # such as "Bearer ${TOKEN}"


def dump_judge_settings(judge: Judge) -> dict[str, Any]:
    """Return the keys that were set, with lists for tuples. A function stays an object."""
    settings = judge.model_dump(exclude_unset=True, exclude={"panel", "cascade"})
    if judge.members:
        settings[judge.provider] = [dump_judge_settings(member) for member in judge.members]
    return {key: list(value) if isinstance(value, tuple) else value for key, value in settings.items()}


def redact_judge_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Replace literal header values, the credentials and query of a URL, and function objects."""
    redacted = dict(settings)
    if callable(function := settings.get("python")):
        redacted["python"] = Judge(function).name
    if base_url := settings.get("base_url"):
        redacted["base_url"] = _URL_CREDENTIALS.sub("", base_url)
    if headers := settings.get("headers"):
        redacted["headers"] = {
            name: value if _VARIABLE_ONLY.fullmatch(value) else _REDACTED for name, value in headers.items()
        }
    for key in settings.keys() & {"panel", "cascade"}:
        redacted[key] = [redact_judge_settings(member) for member in settings[key]]
    return redacted
