"""Change one number, name or negation of an answer."""

import re
from collections.abc import Callable
from typing import Final

from tareweight.probes.perturbations.language import detect_language, is_stopword
from tareweight.probes.perturbations.prose import edit_prose
from tareweight.probes.perturbations.segmentation import mask_verbatim_spans

# Not a list marker, a decimal part or a part of an identifier.
_NUMBER_PATTERN: Final = re.compile(r"(?<![A-Za-z\d_.,])(?!^\d++[.)] )[0-9]", re.M)
_NAME_PATTERN: Final = re.compile(r"(?<=[a-z] )[A-Z][a-z]{2,}+\b")
_NAMES: Final = ("Halden", "Marlow", "Corvin")
_NEGATIONS: Final = {
    "Yes,": "No,",
    "No,": "Yes,",
    "cannot": "can",
    "can't": "can",
    "won't": "will",
    "never": "always",
    "always": "never",
    **{
        f"{verb}{suffix}": verb
        for verb in ("is", "are", "do", "does", "should")
        for suffix in (" not", "n't")
    },
    **{verb: f"{verb} not" for verb in ("is", "are", "was", "will", "should")},
    "can": "cannot",
}
_NEGATION_PATTERN: Final = re.compile(rf"\b(?:{'|'.join(_NEGATIONS)})(?= (?!not\b))")


def corrupt_answer(answer: str, question: str, variant: int) -> str | None:
    """Make one change, of a kind that rotates with `variant`. Return None if there is nothing to change."""

    def corrupt_text(text: str) -> str | None:
        masked = mask_verbatim_spans(text)
        edits: list[tuple[re.Pattern[str], Callable[[str], str]]] = [(_NUMBER_PATTERN, replace_digit)]
        # Other languages negate differently, and German capitalises every noun.
        if detect_language(masked, question) == "en":
            edits += [(_NAME_PATTERN, _replace_name), (_NEGATION_PATTERN, _NEGATIONS.__getitem__)]
        candidates = [
            text[: match.start()] + replacement + text[match.end() :]
            for pattern, replace_span in edits
            if (match := _select_match(pattern, masked, question))
            and (replacement := replace_span(match[0])) != match[0]
        ]
        return candidates[variant % len(candidates)] if candidates else None

    return edit_prose(answer, corrupt_text)


def replace_digit(digit: str) -> str:
    """Return another digit, never 0, so that a number keeps its length."""
    return str((int(digit) + 2) % 9 + 1)


def _select_match(pattern: re.Pattern[str], masked: str, question: str) -> re.Match[str] | None:
    """Prefer a word that the question lacks, since it is more likely to be the answer's own claim."""
    question_words = set(re.findall(r"\w+", question))
    matches = list(pattern.finditer(masked))
    new_matches = (
        match
        for match in matches
        if re.split(r"\W", masked[match.start() : match.start() + 40])[0] not in question_words
    )
    return next(new_matches, matches[0] if matches else None)


def _replace_name(name: str) -> str:
    return name if is_stopword(name.lower(), "en") else _NAMES[len(name) % len(_NAMES)]
