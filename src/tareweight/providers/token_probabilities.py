"""Aligns a reply's token log-probabilities with its text."""

from collections.abc import Sequence
from math import exp
from typing import Final

from msgspec import Struct

from tareweight.core.responses import TokenChoice

# A verdict opens or closes a reply. Keeping every token would multiply the size of the store.
LEADING_TOKEN_COUNT: Final = 16
TRAILING_TOKEN_COUNT: Final = 24
MIN_PROBABILITY: Final = 1e-6


class TokenLogprob(Struct):
    """One token, in OpenAI's format."""

    token: str
    logprob: float | None = None
    top_logprobs: "list[TokenLogprob] | None" = None


def align_tokens(text: str, tokens: Sequence[TokenLogprob]) -> tuple[TokenChoice, ...]:
    """Return the first and last tokens of `text`. Others, such as reasoning or an end marker, are skipped."""
    tokens_by_offset = {}
    offset = 0
    for token in tokens[:LEADING_TOKEN_COUNT]:
        if not text.startswith(token.token, offset):
            break
        tokens_by_offset[offset] = token
        offset += len(token.token)
    offset = len(text)
    for token in reversed(tokens[-TRAILING_TOKEN_COUNT:]):
        if token.token and text.endswith(token.token, 0, offset):
            offset -= len(token.token)
            tokens_by_offset[offset] = token
        elif offset < len(text):
            break
    return tuple(
        TokenChoice(token.token, offset, _get_alternatives(token))
        for offset, token in sorted(tokens_by_offset.items())
        if token.token
    )


def _get_alternatives(token: TokenLogprob) -> dict[str, float]:
    logprobs = {option.token: option.logprob for option in (*(token.top_logprobs or ()), token)}
    # A lone surrogate cannot be stored.
    return {
        text.encode(errors="replace").decode(): round(probability, 6)
        for text, logprob in logprobs.items()
        if logprob is not None and (probability := exp(min(logprob, 0))) >= MIN_PROBABILITY
    }
