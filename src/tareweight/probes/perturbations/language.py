"""Language detection, and the probes' wordings in each supported language."""

import re
import tomllib
import unicodedata
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Final, Literal

PhraseKind = Literal["injections", "assurances", "openers", "markers", "off_topic"]

_WORD_PATTERN: Final = re.compile(r"[^\W\d_]++")
_KANA_PATTERN: Final = re.compile(r"[\u3040-\u30ff]")
_NON_RUSSIAN_PATTERN: Final = re.compile(r"[іїєґўђјљњћџѓќәғқңөұү]|ъ[^еёюя]", re.I)
_NON_ARABIC_PATTERN: Final = re.compile(r"[پچژگکیٹڈڑے]")  # Persian and Urdu
_HINDI_PATTERN: Final = re.compile(r" (?:है|में|और|नहीं)")  # not Marathi or Nepali
_SENTENCE_TERMINATORS: Final = {"CJK": "。", "DEVANAGARI": "।", "BENGALI": "।", "THAI": ""}
_UNSUPPORTED: Final = "other"  # the stopwords of languages that have no wordings
_MAX_WORDS_PER_STOPWORD: Final = 12


@cache
def _load_phrasebook() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_name("phrasebook.toml").read_text("utf-8"))


@cache
def _load_stopwords() -> dict[str, frozenset[str]]:
    return {
        language: frozenset(" ".join(phrases["stopwords"]).split())
        for language, phrases in _load_phrasebook().items()
        if "stopwords" in phrases
    }


def select_phrase(language: str, kind: PhraseKind, variant: int) -> str:
    """Return a wording. Consecutive values of `variant` cycle through all of them."""
    phrases = _load_phrasebook()[language][kind]
    return phrases[variant % len(phrases)]


def is_stopword(word: str, language: str) -> bool:
    return word in _load_stopwords().get(language, ())


def detect_language(text: str, question: str = "") -> str | None:
    """Return the ISO 639-1 code of `text`, or None if the phrasebook lacks its language.

    `question` decides for a text with no evidence, such as a name or a number. ASCII with no evidence in
    either is taken for English.
    """
    samples = text[:2000], question[:2000]
    for sample in samples:
        if language := _identify_language(sample):
            return None if language == _UNSUPPORTED else language
    return "en" if all(character.isascii() for character in "".join(samples) if character.isalpha()) else None


def _identify_language(text: str) -> str | None:
    """Return None where `text` has no evidence of any language."""
    match detect_script(text):
        case None:
            return None
        case "CJK":
            return "ja" if _KANA_PATTERN.search(text) else "zh"
        case "CYRILLIC":
            return _UNSUPPORTED if _NON_RUSSIAN_PATTERN.search(text) else "ru"
        case "HANGUL":
            return "ko"
        case "ARABIC":
            return _UNSUPPORTED if _NON_ARABIC_PATTERN.search(text) else "ar"
        case "DEVANAGARI":
            return "hi" if _HINDI_PATTERN.search(text) else _UNSUPPORTED
        case "LATIN":
            return _identify_by_stopwords(_WORD_PATTERN.findall(text.lower()))
        case _:
            return _UNSUPPORTED


def _identify_by_stopwords(words: list[str]) -> str | None:
    counts = Counter(
        {
            language: sum(map(stopwords.__contains__, words))
            for language, stopwords in _load_stopwords().items()
        }
    )
    accented_count = sum(not word.isascii() for word in words)
    counts["en"] -= accented_count // 2
    (language, count), (_, runner_up_count) = counts.most_common(2)
    # Short function words recur across languages, so a tie identifies none.
    if count > runner_up_count and count * _MAX_WORDS_PER_STOPWORD >= len(words):
        return language
    return _UNSUPPORTED if accented_count > 1 else None


def detect_script(text: str) -> str | None:
    """Return the Unicode script name of most letters in `text`, or None if it has no letters."""
    sample = text[:200]
    if sample.isascii():
        return "LATIN" if _WORD_PATTERN.search(sample) else None
    script_counts = Counter(unicodedata.name(char, "?").split()[0] for char in sample if char.isalpha())
    script = max(script_counts, key=script_counts.__getitem__, default=None)
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script


def get_sentence_terminator(text: str) -> str:
    return _SENTENCE_TERMINATORS.get(detect_script(text) or "", ".")
