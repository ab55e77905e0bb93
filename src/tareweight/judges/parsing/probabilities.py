"""The probability of each verdict, from the alternatives to the token that stated one."""

from collections import defaultdict

from tareweight.core.responses import ModelResponse
from tareweight.core.verdicts import Value
from tareweight.judges.parsing.verdict_grammar import VerdictGrammar


def extract_probabilities(
    response: ModelResponse, value: Value, grammar: VerdictGrammar
) -> dict[Value, float] | None:
    """Return probabilities that sum to 1, or None unless one token of `response` clearly states `value`."""
    alternatives = response.verdict_probabilities or _find_verdict_alternatives(response, value, grammar)
    totals: dict[Value, float] = defaultdict(float)
    for token, probability in alternatives.items():
        if (alternative := _parse_token(token, grammar)) is not None:
            totals[alternative] += probability
    total = sum(totals.values())
    return (
        {alternative: probability / total for alternative, probability in totals.items()} if total else None
    )


def _find_verdict_alternatives(
    response: ModelResponse, value: Value, grammar: VerdictGrammar
) -> dict[str, float]:
    text = response.text or ""
    choices = [
        choice
        for choice in response.token_probabilities
        if _parse_token(choice.text, grammar) == value
        and _is_whole_verdict(text, choice.offset, choice.text, grammar)
    ]
    # A verdict that opens the response was chosen first, and any repetition only copies it.
    if choices and not any(map(str.isalnum, text[: choices[0].offset])):
        return choices[0].alternatives
    return choices[-1].alternatives if choices else {}


def _is_whole_verdict(text: str, offset: int, token: str, grammar: VerdictGrammar) -> bool:
    """Exclude a part of a longer number, a denominator, and a word in the middle of a sentence."""
    before, after = text[:offset][-1:], text[offset + len(token) :]
    if grammar.score_range and (before.isdigit() or before == "/" or after.lstrip(".")[:1].isdigit()):
        return False
    return not (after[:1] == " " and after[1:2].isalpha())


def _parse_token(token: str, grammar: VerdictGrammar) -> Value | None:
    """A token that starts only one verdict's word stands for it, since a word may take several tokens."""
    if (value := grammar.parse_word(token)) is not None or grammar.score_range:
        return value
    prefix = token.strip().casefold()
    values = {value for word, value in grammar.canonical_values.items() if word.casefold().startswith(prefix)}
    return values.pop() if prefix and len(values) == 1 else None
