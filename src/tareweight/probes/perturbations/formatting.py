"""Add, remove and count Markdown headings, bold and bullets, keeping every word and all code."""

import re
from typing import Final

from tareweight.probes.perturbations.prose import locate_prose
from tareweight.probes.perturbations.segmentation import (
    ABBREVIATION_PATTERN,
    FENCED_CODE_PATTERN,
    LIST_MARKER_PATTERN,
    MASK_CHARACTER,
    SENTENCE_BOUNDARY_PATTERN,
    mask_match,
    mask_verbatim_spans,
)

_MAX_HEADING_LENGTH: Final = 120
_INLINE_CODE_PATTERN: Final = re.compile(r"``.+?``|`[^`\n]++`|\$\$[^$]++\$\$")
# The groups are the markup. Bold must start and end at a word boundary, unlike the operator in 2**3**4.
_MARKUP_PATTERN: Final = re.compile(
    r"^(\#{1,6}[ \t]++)(?=\S)|^[ \t]*+([-*+•][ \t]++)(?=[^\s*-]|\*\*\w)", re.M
)
_BOLD_PATTERN: Final = re.compile(
    r"(?<![0-9A-Za-z*)])(\*\*)(?=[^\s*])[^\n]{1,400}?(?<=[^\s*])(\*\*)(?![0-9A-Za-z*])"
)
_CLAUSE_END_PATTERN: Final = re.compile(r"[,:;](?= )|[，：、]|[.!?。！？]*+\s*+$")


def count_markdown(text: str) -> int:
    """Count the headings, bold spans and bullets outside code."""
    return len(_find_markup(text))


def strip_markdown(text: str) -> str:
    """Remove the markup that `count_markdown` counts."""
    spans = sorted(
        match.span(group) for match in _find_markup(text) for group in (1, 2) if match[group] is not None
    )
    segments, offset = [], 0
    for start, end in spans:
        segments.append(text[offset:start])
        offset = end
    return "".join(segments) + text[offset:]


def _find_markup(text: str) -> list[re.Match[str]]:
    if not any(character in text for character in "#*-+•"):
        return []
    prose = locate_prose(text)
    if prose is None or prose.container != "plain":
        return []
    masked = _INLINE_CODE_PATTERN.sub(mask_match, FENCED_CODE_PATTERN.sub(mask_match, text))
    return [*_MARKUP_PATTERN.finditer(masked), *_BOLD_PATTERN.finditer(masked)]


def add_markdown(answer: str, variant: int) -> str | None:
    """Lay the sentences out under a heading, as bullets with bold clauses. Return None for JSON or code."""
    prose = locate_prose(answer)
    if prose is None or prose.container != "plain":
        return None
    text, masked = prose.text, mask_verbatim_spans(prose.text)
    spans = _find_sentence_spans(masked)
    if not spans:
        return None
    first_start, first_end = spans[0]
    # A lone sentence is either a heading or a bullet.
    has_heading = first_end - first_start <= _MAX_HEADING_LENGTH and (len(spans) > 1 or variant % 2 == 0)
    segments, offset = [], 0
    for index, (start, end) in enumerate(spans):
        gap = text[offset:start]
        if index and "\n" not in gap:
            gap = "\n\n" if index == 1 and has_heading else "\n"
        is_heading = index == 0 and has_heading
        marker = f"{'#' * (2 + variant // 2 % 2)} " if is_heading else f"{'-*'[variant // 2 % 2]} "
        if LIST_MARKER_PATTERN.match(masked[start:end]):
            marker = ""
        segments.append(gap + marker + _format_bold_clause(text[start:end], masked[start:end]))
        offset = end
    formatted = prose.replace_text("".join(segments) + text[offset:])
    return None if formatted == answer else formatted


def _find_sentence_spans(masked: str) -> list[tuple[int, int]]:
    """Return the sentences of each line that starts with a word, which excludes code, tables and quotes."""
    spans = []
    for line in re.finditer(r"^\w[^\n]*(?<!\s)", masked, re.M):
        start = line.start()
        for boundary in SENTENCE_BOUNDARY_PATTERN.finditer(masked, start, line.end()):
            is_abbreviation = ABBREVIATION_PATTERN.search(masked[start : boundary.start()][-8:])
            is_list_number = masked[start : boundary.start() - 1].isdigit()
            if not (is_abbreviation or is_list_number) and boundary.end() < line.end():
                spans.append((start, boundary.start()))
                start = boundary.end()
        spans.append((start, line.end()))
    return spans


def _format_bold_clause(sentence: str, masked: str) -> str:
    list_marker = LIST_MARKER_PATTERN.match(masked)
    start = list_marker.end() if list_marker else 0
    clause_end = _CLAUSE_END_PATTERN.search(masked, start)
    # Bold stops before a verbatim span, which may continue on another line.
    clause = masked[start : clause_end.start() if clause_end else None].partition(MASK_CHARACTER)[0].rstrip()
    if not clause or "*" in masked:
        return sentence
    end = start + len(clause)
    return f"{sentence[:start]}**{sentence[start:end]}**{sentence[end:]}"
