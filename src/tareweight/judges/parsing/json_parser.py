"""Verdicts in responses that contain a JSON object."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from tareweight.core.scales import PASS_FAIL
from tareweight.core.verdicts import Value
from tareweight.judges.parsing.markup import extract_unquoted_lines, has_reporting_clause, normalize_text
from tareweight.judges.parsing.text_parser import ParsedVerdicts, parse_text_verdicts
from tareweight.judges.parsing.verdict_grammar import VerdictGrammar

_OBJECT_PLACEHOLDER: Final = "\ufffc"
_OBJECT_START = re.compile(r"""(?:^|(?<=[:.] )|(?<=```json))[ \t\ufeff]*+\[?(?=\{\s*+["'])""", re.M)
_OPENING_FENCE = re.compile(r"```\w*+\s*+\Z")
_CLOSING_FENCE = re.compile(r"\A(?:\s*+\])?(?:\s*+```)?")
# A backslash that starts no valid escape, as in a quoted regular expression, is a literal backslash.
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_NONSTANDARD_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"?)|'(?P<single_quoted>(?:[^'\\]|\\.)*+)'?"""
    r"|(?P<boolean>True|False)|,(?=\s*+[}\]])",
    re.S,
)
_FINAL_PREFIX = r"(?:(?:final|overall|total)[ _-]?)?"
_VERDICT_KEY = re.compile(
    rf"{_FINAL_PREFIX}(?:verdict|winner|result|decision|choice|grade|judge?ment|label"
    r"|(?:better|preferred)[ _]?(?:answer)?)|final[ _]?answer"
)
_SCORE_KEY = re.compile(rf"{_FINAL_PREFIX}(?:score|rating)|overall")
_SCALE_KEY = re.compile(r"max(?:imum)?(?:[ _]?score)?|out[ _]?of|scale")
_PASS_FLAG_KEYS: Final = ("pass", "passed", "passes")
_PASS_FLAG_WORDS: Final = {"true": "pass", "false": "fail", "yes": "pass", "no": "fail"}
_REASON_KEYS: Final = ("reason", "justification", "reasoning", "explanation", "rationale")


class JsonObjectPairs(tuple[tuple[str, Any], ...]):
    """The key-value pairs of an object, including duplicate keys, which may hold conflicting verdicts."""


class FoundObject(NamedTuple):
    prefix: str
    text: str
    suffix: str
    pairs: JsonObjectPairs


class JsonValues(NamedTuple):
    words: list[str]
    reason: str


def find_json_values(text: str, path: str, grammar: VerdictGrammar) -> JsonValues:
    """Return, as text, each scalar at the dotted `path` of the object in `text`. A key may be repeated."""
    found = _find_object(text)
    if found is None or has_reporting_clause(normalize_text(found.prefix).rstrip(), is_strict=True):
        return JsonValues([], text)
    path = re.sub(r"\[(\d+)\]", r".\1", path).removeprefix("$.")
    words = [word for key, word in _iter_scalars(found.pairs) if key == path]
    if grammar.is_pass_fail and path.rpartition(".")[2].lower() in _PASS_FLAG_KEYS:
        words = [
            word if word in grammar.mapped_values else _PASS_FLAG_WORDS.get(word, word) for word in words
        ]
    return JsonValues(words, _extract_reason(found.pairs) or text)


def list_json_fields(text: str) -> list[tuple[str, str]]:
    """Return the dotted path and the text of each scalar of the object in `text`."""
    return list(_iter_scalars(found.pairs)) if (found := _find_object(text)) else []


def _iter_scalars(pairs: JsonObjectPairs) -> Iterator[tuple[str, str]]:
    queue = deque(pairs)
    while queue:
        path, value = queue.popleft()
        if isinstance(value, JsonObjectPairs | list):
            children = value if isinstance(value, JsonObjectPairs) else enumerate(value)
            queue.extend((f"{path}.{key}", child) for key, child in children)
        else:
            yield (
                path,
                value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value),
            )


def _find_object(text: str) -> FoundObject | None:
    if "{" not in text or not (object_start := _OBJECT_START.search(text)):
        return None
    end_index = text.rfind("}") + 1
    object_text = text[object_start.end() : end_index]
    if (pairs := _decode_object(object_text)) is None:
        return None
    prefix = _OPENING_FENCE.sub("", text[: object_start.start()]).rstrip(" \t")
    return FoundObject(prefix, object_text, _CLOSING_FENCE.sub("", text[end_index:], count=1), pairs)


def parse_json_verdicts(text: str, grammar: VerdictGrammar) -> ParsedVerdicts | None:
    """Return the verdicts of the object in `text` and of the text around it, or None without an object."""
    if (found := _find_object(text)) is None:
        return None
    prefix, object_text, suffix, pairs = found
    outer_text = f"{prefix}{_OBJECT_PLACEHOLDER}{suffix}"
    outer = parse_text_verdicts(outer_text, grammar)
    is_masked = _OBJECT_PLACEHOLDER not in "".join(extract_unquoted_lines(outer_text))
    is_quoted = is_masked or has_reporting_clause(normalize_text(prefix))
    # An object in the middle of text that has its own verdict is an example, not the verdict.
    if is_quoted or (outer.values and prefix.strip() and suffix.strip()):
        return ParsedVerdicts(outer.values, outer.reason.replace(_OBJECT_PLACEHOLDER, object_text, 1))
    reason = _extract_reason(pairs) or outer.reason.replace(_OBJECT_PLACEHOLDER, "").strip()
    return ParsedVerdicts(outer.values | _extract_verdicts(pairs, grammar), reason)


def _decode_object(text: str) -> JsonObjectPairs | None:
    """Decode an object, accepting raw newlines, unescaped backslashes, single quotes and trailing commas.

    General JSON repair is unsuitable: it merges duplicate keys and completes broken strings into verdicts.
    """
    source = _NONSTANDARD_TOKEN.sub(_normalize_token, text)
    source = _BACKSLASH.sub(lambda match: match[1] or r"\\", source)
    try:
        pairs = json.loads(source, strict=False, object_pairs_hook=JsonObjectPairs)
    except (ValueError, RecursionError):
        return None
    return pairs if isinstance(pairs, JsonObjectPairs) else None


def _normalize_token(match: re.Match[str]) -> str:
    if match["single_quoted"] is not None:
        return json.dumps(match["single_quoted"])
    return match["string"] or (match["boolean"] or "").lower()


def _extract_verdicts(pairs: JsonObjectPairs, grammar: VerdictGrammar) -> set[Value | None]:
    """Return the verdicts of top-level keys. Nested objects hold partial verdicts or quotations."""
    fields = [(key.strip().lower(), value) for key, value in pairs]
    key_pattern = _VERDICT_KEY
    if grammar.score_range:
        stated_scales = (str(value) for key, value in fields if _SCALE_KEY.fullmatch(key))
        if not all(map(grammar.score_range.has_same_maximum, stated_scales)):
            return {None}
        # A verdict key beside a score key may hold a word, so the score takes precedence.
        if any(_SCORE_KEY.fullmatch(key) for key, _ in fields):
            key_pattern = _SCORE_KEY
    verdicts = {_parse_field(value, grammar) for key, value in fields if key_pattern.fullmatch(key)}
    if grammar.is_pass_fail:
        flags = (str(value).lower() for key, value in fields if key in _PASS_FLAG_KEYS)
        verdicts |= {PASS_FAIL.parse_value(_PASS_FLAG_WORDS.get(flag, "")) for flag in flags}
    return verdicts


def _extract_reason(pairs: JsonObjectPairs) -> str:
    reasons = (value for key, value in pairs if key.lower() in _REASON_KEYS and isinstance(value, str))
    # A JSON escape can encode a lone surrogate, which files and databases reject.
    return next(reasons, "").encode(errors="replace").decode()


def _parse_field(value: Any, grammar: VerdictGrammar) -> Value | None:
    if not isinstance(value, str | int | float):
        return None
    return grammar.parse_word(str(value))
