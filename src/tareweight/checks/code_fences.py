"""Extraction of code from Markdown fences."""

import re
from collections.abc import Collection
from typing import Final, Literal, NamedTuple

# Which fences are stripped: any, only one that encloses the whole answer, or none.
FenceMode = Literal["anywhere", "whole", "never"]

_OPENING_FENCE: Final = re.compile(r"```+|~~~+")
_INFO_STRING: Final = re.compile(r"[ \t]*+([^\W\d][\w+/-]*+)?[ \t]*+(\r?\n)?")
# A fence followed by a quote on the same line is inside a string literal, and does not close the block.
_CLOSING_FENCES: Final = {
    mark: re.compile(rf'{mark * 3}(?<!{mark * 4}){mark}*+(?![^\n"]{{0,500}}+")(?![^\s.])') for mark in "`~"
}


class _CodeBlock(NamedTuple):
    language: str
    code: str


def extract_code(text: str, languages: Collection[str], mode: FenceMode) -> list[str]:
    """Return the blocks in one of `languages`, else the blocks without a language, else `[text]`."""
    if mode == "never" or ("```" not in text and "~~~" not in text):
        return [text]
    blocks = _parse_blocks(text, languages)
    if mode == "whole":
        body = text.strip()
        if len(blocks) != 1 or not _OPENING_FENCE.match(body) or not body.endswith(body[:3]):
            return [text]
    matching_code = [block.code for block in blocks if block.language in languages]
    return matching_code or [block.code for block in blocks if not block.language] or [text]


def _parse_blocks(text: str, languages: Collection[str]) -> list[_CodeBlock]:
    """Parse fenced blocks more leniently than CommonMark, because models put fences in mid-line."""
    blocks = []
    position = 0
    while opening := _OPENING_FENCE.search(text, position):
        language, start = "", opening.end()
        if info := _INFO_STRING.match(text, start):
            first_word, line_break = (info[1] or "").lower(), info[2]
            if line_break or first_word in languages:
                language, start = first_word, info.end()
        closing = _CLOSING_FENCES[opening[0][0]].search(text, start)
        blocks.append(_CodeBlock(language, text[start : closing.start() if closing else None]))
        position = closing.end() if closing else len(text)
    return blocks
