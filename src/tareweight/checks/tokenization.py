"""Word counts and tokens in any script, including scripts that are written without spaces."""

import re
import unicodedata
from functools import cache
from typing import Final

from tareweight.checks.regex import compile_regex

# Chinese characters and kana. Each counts as one word.
_IDEOGRAPHS: Final = (
    "\u3005-\u3007\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
# Thai, Lao, Tibetan, Myanmar and Khmer. Segmenting these into words would require a dictionary.
_UNSPACED_LETTERS: Final = "\u0e01-\u0e3a\u0e40-\u0eff\u0f40-\u0fbc\u1000-\u109f\u1780-\u17ff"
_UNSPACED: Final = _IDEOGRAPHS + _UNSPACED_LETTERS
_LETTERS_PER_WORD: Final = 4

# `(?V1)` enables the set operations `&&` and `--` of the `regex` library.
_SPACED_CHARACTER: Final = rf"[^\s{_UNSPACED}]"
_COUNTED_WORD: Final = (
    rf"(?V1)[{_IDEOGRAPHS}]|(?:[{_UNSPACED_LETTERS}]\p{{M}}*){{1,{_LETTERS_PER_WORD}}}"
    rf"|[{_SPACED_CHARACTER}&&[\p{{L}}\p{{N}}]]{_SPACED_CHARACTER}*"
)
_UNSPACED_GRAPHEME: Final = rf"(?V1)([{_UNSPACED}\u3001-\u303f\u30fb\uff01-\uff0f\uff1a-\uff20]\p{{M}}*)"
_MARK: Final = r"[\p{M}--\p{Variation_Selector}--\p{Me}]"  # excludes the marks of keycap emoji
_SPACED_LETTER: Final = rf"[[\p{{L}}\p{{Nd}}]--[{_UNSPACED}]]"
_TOKEN: Final = rf"(?V1){_SPACED_LETTER}[{_SPACED_LETTER}{_MARK}]*|[\p{{L}}\p{{Nd}}]{_MARK}*"
_NON_LATIN_LETTER: Final = r"(?V1)[\p{L}--\p{Latin}]"

# Lower-cases ASCII letters, keeps digits, and maps every other byte to a space.
_ASCII_TOKEN_TABLE: Final = (
    bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(128)).lower().ljust(256)
)


@cache
def _get_unspaced_pattern() -> re.Pattern[str]:
    return re.compile(f"[{_UNSPACED}]")


def has_unspaced_script(text: str) -> bool:
    return not text.isascii() and _get_unspaced_pattern().search(text) is not None


def count_words(text: str) -> int:
    """Count whitespace-separated words. In unspaced scripts, a word is one ideograph or four letters."""
    if not has_unspaced_script(text):
        return len(text.split())
    return len(compile_regex(_COUNTED_WORD).findall(text))


def separate_unspaced_characters(text: str) -> str:
    """Insert spaces around each character and punctuation mark of an unspaced script."""
    return " ".join(compile_regex(_UNSPACED_GRAPHEME).split(text))


def tokenize_words(text: str) -> list[str]:
    """Return lower-case runs of letters, digits and marks. On ASCII, these equal rouge-score's tokens."""
    if text.isascii():
        return text.encode().translate(_ASCII_TOKEN_TABLE).decode().split()
    return compile_regex(_TOKEN).findall(unicodedata.normalize("NFC", text.lower()))


def is_latin(text: str) -> bool:
    """Return whether at least 90% of the letters are Latin, which allows a foreign name or a Greek symbol."""
    if text.isascii():
        return True
    non_latin_count = len(compile_regex(_NON_LATIN_LETTER).findall(text))
    return not non_latin_count or non_latin_count * 10 <= sum(map(str.isalpha, text))
