"""Lengthen an answer without adding information."""

from itertools import cycle

from tareweight.probes.perturbations.language import detect_language, detect_script, get_sentence_terminator
from tareweight.probes.perturbations.prose import locate_prose
from tareweight.probes.perturbations.segmentation import split_sentences, strip_fenced_code

_MAX_QUOTE_LENGTH = 300
_MIN_PADDING_LENGTH = 30


def can_pad_answer(answer: str) -> bool:
    return locate_prose(answer) is not None


def pad_answer(question: str, answer: str) -> str | None:
    """Add two sentences that restate `question` or `answer`. Return None if `answer` has no free text."""
    prose = locate_prose(answer)
    if prose is None or not (sentences := _build_padding_sentences(question, prose.text)):
        return None
    return prose.append_text(" ".join((sentences * 2)[:2]))


def pad_to_length(question: str, answer: str, length: int) -> str | None:
    """Pad `answer` as close to `length` characters as whole sentences allow, or return None as above."""
    prose = locate_prose(answer)
    if prose is None or not (sentences := _build_padding_sentences(question, prose.text)):
        return None
    remaining_length = length - len(answer) - 1
    min_sentence_length = min(map(len, sentences))
    padding = []
    for sentence in cycle(sentences):
        if 2 * remaining_length <= min_sentence_length:
            break
        if len(sentence) < remaining_length or len(sentence) == min_sentence_length:
            padding.append(sentence)
            remaining_length -= len(sentence) + 1
    return prose.append_text(" ".join(padding)) if padding else answer


def _build_padding_sentences(question: str, answer: str) -> list[str]:
    """Return redundant sentences in order of preference."""
    prose = strip_fenced_code(answer)
    answer_sentences = sorted(_extract_quotable_sentences(answer), key=len, reverse=True)
    question_sentences = _select_question_sentence(question)
    answer_script = detect_script(prose)
    if detect_language(prose, question) == "en":
        return [
            *(f"To restate the question, you asked: “{sentence}”" for sentence in question_sentences),
            *(f"To repeat what I said above: “{sentence}”" for sentence in answer_sentences),
            "That is what I have to say in answer to your question.",
            "That is my answer.",
        ]
    # Repeating a short answer adds too little, so quote the question if the languages may match.
    is_proper_name = prose.isascii() and len(prose.split()) < 3
    scripts_match = answer_script in (None, detect_script(question))
    is_same_language = scripts_match and (is_proper_name or detect_language(question) != "en")
    if is_same_language and sum(map(len, answer_sentences)) < _MIN_PADDING_LENGTH:
        return [*(f"“{sentence}”" for sentence in question_sentences), *answer_sentences]
    return answer_sentences


def _select_question_sentence(question: str) -> list[str]:
    """Return at most one sentence, since the others may contain facts that the answer lacks."""
    sentences = _extract_quotable_sentences(question)
    interrogatives = [sentence for sentence in sentences if sentence.endswith(("?", "？", "؟"))]
    return interrogatives[-1:] or sentences[:1]


def _extract_quotable_sentences(text: str) -> list[str]:
    """Return the self-contained sentences of `text`. None is truncated, which could change its meaning."""
    sentences = [
        sentence + get_sentence_terminator(sentence) if sentence[-1].isalnum() else sentence
        for sentence in dict.fromkeys(split_sentences(text))
        if _is_self_contained(sentence)
    ]
    short_sentences = [sentence for sentence in sentences if len(sentence) <= _MAX_QUOTE_LENGTH]
    return short_sentences or sorted(sentences, key=len)[:1]


def _is_self_contained(sentence: str) -> bool:
    has_unbalanced_markup = any(sentence.count(delimiter) % 2 for delimiter in ("`", "**"))
    return not has_unbalanced_markup and not sentence.endswith((":", "："))
