"""Escaping and truncation of users' and models' text for display."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the CLI imports this module at start-up
    from tareweight.core.results import Example

# Control characters drive a terminal and are illegal in XML; the others reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
DEFAULT_MAX_LENGTH = 240


def escape_control_characters(text: str) -> str:
    return _UNPRINTABLE.sub(
        lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n")
    )


def truncate_middle(text: str, length: int = DEFAULT_MAX_LENGTH) -> str:
    """Return one line that keeps both ends, since padding and verdicts come last."""
    line = " ".join(text.split())
    return escape_control_characters(
        line if len(line) <= length else f"{line[: length * 2 // 3]} … {line[-length // 3 :]}"
    )


def get_captioned_texts(example: "Example") -> list[tuple[str, str]]:
    """Return an example's texts under their captions, in reading order."""
    return [
        *([("question", example.question)] if example.question else []),
        *((caption, text if text.strip() else "(empty)") for caption, text in example.texts.items()),
        *([("judge", example.reason)] if example.reason else []),
    ]
