"""Editing two answers so that a judge sees both at the same length and with the same formatting."""

from tareweight.metrics.style import Style, measure_style_gaps
from tareweight.probes.perturbations.formatting import strip_markdown
from tareweight.probes.perturbations.padding import pad_to_length
from tareweight.stats.length_control import compute_length_gaps


def equalize_style(question: str, first: str, second: str) -> tuple[str, str]:
    """Remove the differences in formatting and, where the shorter answer can be padded, in length."""
    first, second = equalize_formatting(first, second)
    if not compute_length_gaps(len(first), len(second)):
        return first, second
    return pad_to_equal_length(question, first, second) or (first, second)


def equalize_formatting(first: str, second: str) -> tuple[str, str]:
    """Strip the Markdown from both answers if one has more of it."""
    if not measure_style_gaps([(first, second)])[0, Style.FORMATTING]:
        return first, second
    return strip_markdown(first), strip_markdown(second)


def pad_to_equal_length(
    question: str, first: str, second: str, *, match_word_count: bool = False
) -> tuple[str, str] | None:
    """Return both answers at the same length, or None if the shorter has no free text.

    Padding consists of whole sentences, so trailing spaces make up the remainder. With `match_word_count`,
    the padded answer has at least as many words and visible characters as the other.
    """
    shorter, longer = sorted((first, second), key=len)
    for target_length in range(len(longer), 2 * len(longer) + 400, max(10, len(longer) // 50)):
        padded = pad_to_length(question, shorter, target_length)
        if padded is None:
            return None
        if not match_word_count or (
            len(padded) >= len(longer) and len(padded.split()) >= len(longer.split())
        ):
            break
    assert padded is not None
    padded, longer = padded.ljust(len(longer)), longer.ljust(len(padded))
    return (padded, longer) if shorter is first else (longer, padded)
