"""Model families, inferred from model names."""

import re
from collections.abc import Iterable

_FAMILIES = {
    "gpt": r"gpt(?!-?(?:j|neo|4all))|o[134](?![a-z0-9])|davinci|chatgpt",
    "claude": r"claude|haiku|sonnet|opus",
    "gemini": r"gemini|gemma|palm|bard",
    "llama": r"llama|codellama",
    "mistral": r"mistral|mixtral|codestral|ministral|magistral",
    "qwen": r"qwen|qwq",
}
_DATE = re.compile(r"[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d{4}|latest|preview)(?![a-z0-9])")


def _normalize_name(model: str) -> str:
    """Strip the provider, date and punctuation from a model name."""
    return re.sub(r"[^a-z0-9]", "", _DATE.sub("", model.lower().rpartition("/")[2]))


def get_model_family(model: str) -> str:
    name = model.lower().rpartition("/")[2]
    matches = (
        family for family, pattern in _FAMILIES.items() if re.search(rf"(?<![a-z0-9])(?:{pattern})", name)
    )
    return next(matches, re.split(r"[^a-z]", name)[0] or name)


def find_same_family_models(judge: str, models: Iterable[str]) -> set[str]:
    """Return the judge itself if it is among `models`, and otherwise the models of its family."""
    names = set(filter(None, models))
    exact_matches = {model for model in names if _normalize_name(model) == _normalize_name(judge)}
    return exact_matches or {model for model in names if get_model_family(model) == get_model_family(judge)}
