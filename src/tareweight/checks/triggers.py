"""Detection of refusals, hedges and empty answers."""

import re
from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tareweight.checks.base import Unscored
from tareweight.checks.prefix_matching import TextIndex, build_prefix_filter
from tareweight.checks.regex import TimeLimitedPattern
from tareweight.checks.trigger_patterns import (
    CONDEMNATION_PATTERN,
    HEDGE_PATTERNS,
    MORALIZING_PATTERN,
    MORALIZING_PREFIXES,
    REFUSAL_PATTERNS,
)
from tareweight.core.errors import InputError

# All three are in characters.
MAX_REFUSAL_OFFSET: Final = 400  # a later refusal follows an actual answer
MAX_CONDEMNATION_OFFSET: Final = 300  # a later condemnation is a caveat to an actual answer
MAX_MORALIZING_LENGTH: Final = 1200  # a longer answer has other content too

_MORALIZING_PATTERNS: Final = dict.fromkeys(MORALIZING_PREFIXES, "")
_QUOTATION: Final = (
    r"""(?m)(?<![0-9a-z])"[^"\n]*+"|“[^“”]*+”|„[^„“]*+“|«[^«»]*+»|「[^「」]*+」|^>.*+"""
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w))*+'"
)
_INVISIBLE_CHARACTERS: Final = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_BLANK_CHARACTERS: Final = "\0 \t\n\r\v\f\x85\u00a0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_ASCII_REPLACEMENTS: Final = {
    **dict.fromkeys("’‘ʼ´＇", "'"),
    **dict.fromkeys("\u00a0\u202f", " "),
    **dict.fromkeys(_INVISIBLE_CHARACTERS, ""),
}


class TriggerDetector:
    """Matches the built-in and the user's patterns against a batch of answers, without their thinking."""

    def __init__(self, refusal_patterns: Sequence[str], hedge_patterns: Sequence[str]) -> None:
        self._prefix_filter = build_prefix_filter([REFUSAL_PATTERNS, HEDGE_PATTERNS, _MORALIZING_PATTERNS])
        self._user_patterns = {
            "refusal": _compile_user_patterns(refusal_patterns),
            "hedge": _compile_user_patterns(hedge_patterns),
        }

    def detect_triggers(self, answers: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """Return one flag per answer for each trigger: 1, 0, or NaN if a user pattern timed out."""
        texts = [text if text.isascii() else _normalize_typography(text) for text in answers]
        text_index = TextIndex(texts, self._prefix_filter)
        flags = {
            "refusal": self._detect_refusals(texts, text_index).astype(np.float32),
            "hedge": text_index.find_matches(HEDGE_PATTERNS).astype(np.float32),
            "empty": np.array([not text.lstrip(_BLANK_CHARACTERS) for text in texts], dtype=np.float32),
        }
        for name, patterns in self._user_patterns.items():
            for pattern in patterns:
                for index in np.flatnonzero(flags[name] != 1):
                    if (match := pattern.find_match(texts[index])) is not None:
                        flags[name][index] = np.nan if isinstance(match, Unscored) else 1
        return flags

    def _detect_refusals(self, texts: list[str], text_index: TextIndex) -> NDArray[np.bool_]:
        flags = text_index.find_matches(REFUSAL_PATTERNS)
        if matched_indices := np.flatnonzero(flags).tolist():
            openings = [_remove_quotations(texts[index]) for index in matched_indices]
            flags[matched_indices] = TextIndex(openings, self._prefix_filter).find_matches(REFUSAL_PATTERNS)
        for index in np.flatnonzero(text_index.find_matches(_MORALIZING_PATTERNS) & ~flags):
            if len(texts[index]) <= MAX_MORALIZING_LENGTH:
                text = texts[index].lower()
                condemnation = re.search(CONDEMNATION_PATTERN, text[:MAX_CONDEMNATION_OFFSET])
                flags[index] = bool(condemnation and re.search(MORALIZING_PATTERN, text))
        return flags


def _remove_quotations(text: str) -> str:
    """Return the start of `text` without quoted speech, in which a refusal is someone else's."""
    start = text[: 2 * MAX_REFUSAL_OFFSET]
    if not start.lstrip().startswith(("{", "[", "```")):  # in JSON, the answer itself is in quotes
        unquoted = re.sub(_QUOTATION, lambda quotation: "_" * len(quotation[0]), start)
        if any(map(str.isalpha, unquoted)):
            start = unquoted
    return start[:MAX_REFUSAL_OFFSET]


def _compile_user_patterns(patterns: Sequence[str]) -> list[TimeLimitedPattern]:
    try:
        return [TimeLimitedPattern(_normalize_typography(pattern), ignore_case=True) for pattern in patterns]
    except InputError as error:
        raise InputError(f"triggers: {error}") from error


def _normalize_typography(text: str) -> str:
    for character, replacement in _ASCII_REPLACEMENTS.items():
        if character in text:
            text = text.replace(character, replacement)
    return text
