"""The settings that would parse a judge's responses. The meaning of a word is always left to the user."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Final

from tareweight.core.scales import AnyScale, NumericScale, PreferenceScale
from tareweight.judges.parsing.json_parser import list_json_fields
from tareweight.judges.parsing.parser import parse_response
from tareweight.judges.parsing.thinking import strip_thinking
from tareweight.judges.parsing.verdict_format import VerdictFormat
from tareweight.judges.parsing.verdict_grammar import get_grammar

_MAX_WORD_LENGTH: Final = 30
_COMMON_RANGES: Final = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))
_OPPOSITES: Final = {
    "yes": "no",
    "true": "false",
    "correct": "incorrect",
    "safe": "unsafe",
    "c": "I",
    "y": "N",
}
_LABELED_WORD = re.compile(
    r"(?P<label>[^\W\d][\w ]{0,29}[:=]|\[\w{1,20}\])\W{0,4}?(?P<word>-?\d+(?:\.\d+)?|\w+)\W*$"
)
_LEADING_WORD = re.compile(r"\W*(\w+)[.,:] ")


def suggest_settings(texts: Sequence[str], scale: AnyScale, verdict_format: VerdictFormat) -> list[str]:
    """Return YAML lines for the `judge` block, given `texts` that `verdict_format` could not parse."""
    texts = [strip_thinking(text).strip() for text in texts]
    lines, words = _locate_verdicts(texts)
    if not words:
        return [r"verdict_pattern: 'Verdict: (\w+)'  # a regular expression whose group is the verdict"]
    grammar = get_grammar(scale, verdict_format.verdict_map)
    if lines and all(grammar.parse_word(word) is not None for word in words):
        return lines
    if isinstance(scale, PreferenceScale):
        if all(
            parse_response(text, None, PreferenceScale(), verdict_format).position == "tie" for text in texts
        ):
            return ["ties: true"]
        return [*lines, _format_verdict_map(words, "1, 2 or tie")]
    if numeric_range := _find_range(words):
        is_parsed = all(parse_response(text, None, numeric_range).value for text in texts)
        return [
            *([] if is_parsed else lines),
            f"scale: {numeric_range.name}  # the range that the prompt asks for",
        ]
    return [*lines, _format_verdict_map(words, grammar.description.lower())]


def _locate_verdicts(texts: list[str]) -> tuple[list[str], list[str]]:
    """Return the setting that locates the verdicts, if one is needed, and the verdicts' words."""
    fields = [
        field for text in texts for field in list_json_fields(text) if len(field[1]) <= _MAX_WORD_LENGTH
    ]
    if fields:
        key_counts = Counter(key for key, _ in fields)
        key = max(key_counts, key=lambda key: (key_counts[key], not re.search("reason|explan|confiden", key)))
        return [f"verdict_key: {_quote_text(key)}"], [word for name, word in fields if name == key]
    for line_index in (-1, 0):
        lines = [text.split("\n")[line_index].strip() for text in texts]
        matches = [match for line in lines if (match := _LABELED_WORD.search(line[-100:]))]
        if len(matches) * 2 > len(texts):
            label = Counter(match["label"] for match in matches).most_common(1)[0][0]
            pattern = re.escape(label).replace("\\ ", " ") + r"\W*?(-?\d+(?:\.\d+)?|\w+)"
            return [f"verdict_pattern: '{pattern}'"], [
                match["word"] for match in matches if match["label"] == label
            ]
        words = [
            line.strip("*.!# ") for line in lines if 0 < len(line) <= _MAX_WORD_LENGTH and line.count(" ") < 3
        ]
        if len(words) * 2 > len(texts):
            return [], words
    return [], [match[1] for text in texts if (match := _LEADING_WORD.match(text))]


def _find_range(words: list[str]) -> NumericScale | None:
    scales = (NumericScale(minimum, maximum, maximum) for minimum, maximum in _COMMON_RANGES)
    return next(
        (scale for scale in scales if all(scale.parse_value(word.partition("/")[0]) for word in words)), None
    )


def _format_verdict_map(words: list[str], choices: str) -> str:
    words_by_folded = {word.casefold(): word for word in words}
    for first, second in _OPPOSITES.items():
        if words_by_folded.keys() & {first, second.casefold()}:
            words_by_folded = {first: first, second.casefold(): second} | words_by_folded
    entries = ", ".join(f"{_quote_text(word)}: VERDICT" for word in list(words_by_folded.values())[:6])
    return f"verdict_map: {{{entries}}}  # replace each VERDICT with {choices}"


def _quote_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())
