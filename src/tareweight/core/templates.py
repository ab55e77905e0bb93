"""The `{name}` and `{{name}}` placeholders of rubrics and prompts."""

import re
from collections.abc import Mapping
from functools import lru_cache

# Names may hold spaces, dots and hyphens, as headers do. JSON such as {"a": 1} is no placeholder.
_NAME = r"[^\W\d](?:[\w .-]*\w)?"
_PLACEHOLDER = re.compile(rf"\{{({_NAME})\}}")
_DOUBLE_BRACED_PLACEHOLDER = re.compile(rf"\{{\{{ *({_NAME}) *\}}\}}")


def normalize_template(template: str, names_by_alias: Mapping[str, str]) -> str:
    """Rewrite each `{{name}}` and each alias as the `{name}` that the other functions expect."""
    template = _DOUBLE_BRACED_PLACEHOLDER.sub(r"{\1}", template)
    return render_template(template, {alias: f"{{{name}}}" for alias, name in names_by_alias.items()})


def find_placeholders(template: str) -> tuple[str, ...]:
    """Return the distinct placeholder names in `template`, sorted."""
    return tuple(sorted(set(_split_template(template)[1::2])))


def render_template(template: str, values: Mapping[str, str]) -> str:
    """Fill placeholders in one pass, so that braces in the values stay text."""
    parts = list(_split_template(template))
    parts[1::2] = [values[name] if name in values else f"{{{name}}}" for name in parts[1::2]]
    return "".join(parts)


@lru_cache(maxsize=256)
def _split_template(template: str) -> tuple[str, ...]:
    """Return literal text at even indexes and placeholder names at odd indexes."""
    return tuple(_PLACEHOLDER.split(template))
