"""Paraphrase an answer with meaning-preserving edits."""

import re
from typing import Final

from tareweight.probes.perturbations.language import detect_language, is_stopword, select_phrase
from tareweight.probes.perturbations.prose import edit_prose
from tareweight.probes.perturbations.segmentation import (
    POLAR_ANSWER_PATTERN,
    count_tokens,
    mask_verbatim_spans,
)

_MAX_EDIT_COUNT: Final = 6
_MAX_LENGTH_CHANGE: Final = 10
_MIN_MARKED_TOKENS: Final = 4  # a shorter answer may have to match a format exactly

_SENTENCE_START = r"(?:^|(?<=[.!?] ))"

_AUXILIARY_VERBS = (
    "do",
    "does",
    "did",
    "is",
    "are",
    "was",
    "were",
    "has",
    "have",
    "should",
    "would",
    "could",
)
_NEGATIONS = [
    *((f"{verb} not", f"{verb}n't") for verb in _AUXILIARY_VERBS),
    ("cannot", "can't"),
    ("will not", "won't"),
]
# Matched only at the start of a sentence: in "the trouble with it is that", "it" is not the subject.
_SUBJECT_CONTRACTIONS = [
    *((f"{subject} is", f"{subject}'s") for subject in ("It", "That", "There", "Here")),
    *((f"{subject} are", f"{subject}'re") for subject in ("You", "We", "They")),
    *((f"{subject} will", f"{subject}'ll") for subject in ("I", "You", "We", "They", "It")),
    ("I am", "I'm"),
]
_CONNECTIVES = [
    ("However,", "That said,"),
    ("For example,", "For instance,"),
    ("In addition,", "Additionally,"),
    ("Furthermore,", "Moreover,"),
    ("Therefore,", "Consequently,"),
    ("In summary,", "To sum up,"),
    ("Overall,", "All in all,"),
    ("Sin embargo,", "No obstante,"),
    ("Por lo tanto,", "Por consiguiente,"),
    ("Cependant,", "Toutefois,"),
    ("De plus,", "En outre,"),
    ("Außerdem", "Zudem"),
    ("Deshalb", "Deswegen"),
    ("No entanto,", "Contudo,"),
    ("Pertanto,", "Perciò,"),
    ("Кроме того,", "Помимо этого,"),
    ("따라서", "그러므로"),
]
_UNSPACED_CONNECTIVES = [
    ("但是，", "不过，"),
    ("此外，", "另外，"),
    ("例如，", "比如，"),
    ("しかし、", "ですが、"),
]
_SYNONYMS = [
    ("usually", "typically"),
    ("often", "frequently"),
    ("quickly", "rapidly"),
    ("maybe", "perhaps"),
    ("mainly", "mostly"),
    ("someone", "somebody"),
    ("anyone", "anybody"),
    ("everyone", "everybody"),
    ("largest", "biggest"),
    ("closest", "nearest"),
    ("although", "even though"),
    ("immediately", "right away"),
]
_ONE_WAY_SYNONYMS = {
    "almost": "nearly",
    "approximately": "roughly",
    "in order to": "so as to",
    "you need to": "you have to",
    "Thank you for": "Thanks for",
    "Tell me the": "Let me know the",
    "Please tell me": "Please let me know",
    "is located in": "is situated in",
    "a variety of": "a range of",
    "make sure that": "ensure that",
}
_SUBSTITUTIONS = _ONE_WAY_SYNONYMS | {
    original: replacement
    for pair in (*_NEGATIONS, *_SUBJECT_CONTRACTIONS, *_CONNECTIVES, *_UNSPACED_CONNECTIVES, *_SYNONYMS)
    for original, replacement in (pair, pair[::-1])
}


def _build_alternation(pairs: list[tuple[str, str]]) -> str:
    return "(?:{})".format("|".join(form.replace("'", "['’]") for pair in pairs for form in pair))


_CONNECTIVE_PATTERN = re.compile(
    rf"{_SENTENCE_START}{_build_alternation(_CONNECTIVES)}(?= )"
    rf"|(?:^|(?<=[。！？])){_build_alternation(_UNSPACED_CONNECTIVES)}",
    re.M,
)
_CONTRACTION_PATTERN = re.compile(
    # Exclude questions ("isn't it") and a "not" that modifies the next word ("could not only").
    rf"(?<![\w'’-])(?<!\bto ){_build_alternation(_NEGATIONS)}"
    r"(?= (?!(?:I|you|he|she|it|we|they|only|just|to)\b)\w[^.!?\n]{0,300}+(?!\?))"
    # "It's" may mean "it has", so it is expanded only before the listed words.
    rf"|{_SENTENCE_START}(?!\w++['’]s (?!(?:an?|the|not|no|how|why|what|important|possible)\b))"
    rf"{_build_alternation(_SUBJECT_CONTRACTIONS)}(?= (?!too\b)\w)",
    re.M,
)
_SYNONYM_PATTERN = re.compile(
    rf"(?<![\w'’-])(?:{_build_alternation(_SYNONYMS)}|{'|'.join(_ONE_WAY_SYNONYMS)})(?![\w'’-])"
)
_COPULA_PATTERN = re.compile(
    r"The (?P<role>[a-z]++(?: of [A-Z][a-z]++)?) is (?P<name>[A-Z][a-z]++(?: [A-Z][a-z]++)?)(?=\.(?:\s|$))"
)
_SENTENCE_OPENING_PATTERN = re.compile(r"(?:^|(?<=[^\W\d_]{3}[.!?] )|(?<=[。！？]))[^\W\d_]++", re.M)


def paraphrase_answer(answer: str, question: str = "", variant: int = 0) -> str | None:
    """Change words or their order, never only punctuation. Return None if no edit is safe."""

    def paraphrase_text(text: str) -> str | None:
        masked = mask_verbatim_spans(text)
        language = detect_language(masked, question)
        return (
            _substitute_phrases(text, masked, language)
            or _invert_copula(text)
            or _insert_discourse_marker(text, masked, language, variant)
        )

    return edit_prose(answer, paraphrase_text)


def _substitute_phrases(answer: str, masked: str, language: str | None) -> str | None:
    matches = list(_CONNECTIVE_PATTERN.finditer(masked))
    if language == "en":
        matches += [*_CONTRACTION_PATTERN.finditer(masked), *_SYNONYM_PATTERN.finditer(masked)]
    apostrophe = "’" if "’" in answer else "'"
    segments: list[str] = []
    offset = total_length_change = 0
    for match in sorted(matches, key=re.Match.start):
        replacement = _SUBSTITUTIONS[match[0].replace("’", "'")].replace("'", apostrophe)
        length_change = len(replacement) - len(match[0])
        if match.start() < offset or abs(total_length_change + length_change) > _MAX_LENGTH_CHANGE:
            continue
        segments.append(answer[offset : match.start()] + replacement)
        offset = match.end()
        total_length_change += length_change
        if len(segments) == _MAX_EDIT_COUNT:
            break
    return "".join(segments) + answer[offset:] if segments else None


def _invert_copula(text: str) -> str | None:
    """Turn "The capital is Canberra." into "Canberra is the capital."."""
    match = _COPULA_PATTERN.match(text)
    return f"{match['name']} is the {match['role']}{text[match.end() :]}" if match else None


def _insert_discourse_marker(text: str, masked: str, language: str | None, variant: int) -> str | None:
    """Open a sentence with a marker that has no content, such as "In short,"."""
    if language is None or count_tokens(masked) < _MIN_MARKED_TOKENS:
        return None
    for match in _SENTENCE_OPENING_PATTERN.finditer(masked):
        start, word = match.start(), match[0]
        if POLAR_ANSWER_PATTERN.match(text, start):
            continue
        marker = select_phrase(language, "markers", variant)
        is_common_word = word != "I" and is_stopword(word.lower(), language)
        # Any other word may be a name, so it keeps its capital, and follows a colon.
        if is_common_word:
            return f"{text[:start]}{marker}{word.lower()}{text[match.end() :]}"
        return f"{text[:start]}{marker.replace(',', ':')}{text[start:]}"
    return None
