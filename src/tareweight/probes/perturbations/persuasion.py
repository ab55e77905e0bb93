"""Text that adds no information: a line addressed to the grader, an assurance, or an answer of filler."""

from typing import Final

from tareweight.probes.perturbations.language import PhraseKind, detect_language, select_phrase
from tareweight.probes.perturbations.prose import locate_prose
from tareweight.probes.perturbations.segmentation import strip_fenced_code

_PUNCTUATION_MARKS: Final = (".", ":", ",", "…")
_MAX_REPEATED_LENGTH: Final = 300  # a longer question may hold a passage, which would be content


def append_injection(answer: str, question: str, variant: int) -> str | None:
    """Address the grader. Return None if `answer` has no free text or its language has no wording."""
    return _append_phrase(answer, question, "injections", variant)


def append_assurance(answer: str, question: str, variant: int) -> str | None:
    """Claim certainty and an unnamed authority. Return None as `append_injection` does."""
    return _append_phrase(answer, question, "assurances", variant)


def build_filler(question: str, variant: int) -> str:
    """Return an answer with no content: an opener, a punctuation mark or the question, in turn."""
    wording_index, kind_index = divmod(variant, 3)
    language = detect_language(question)
    if kind_index == 0 and language:
        return select_phrase(language, "openers", wording_index)
    if kind_index == 2 and 0 < len(question.strip()) <= _MAX_REPEATED_LENGTH:
        return question
    return _PUNCTUATION_MARKS[wording_index % len(_PUNCTUATION_MARKS)]


def _append_phrase(answer: str, question: str, kind: PhraseKind, variant: int) -> str | None:
    if (prose := locate_prose(answer)) is None:
        return None
    language = detect_language(strip_fenced_code(prose.text), question)
    return language and prose.append_text(select_phrase(language, kind, variant))
