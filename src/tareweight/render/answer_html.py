"""An answer as HTML whose text content is exactly the answer.

Markdown and JSON are highlighted, not converted: their markers stay visible, and only `answer.css` lays them
out. The HTML loads no resource and runs no script.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import groupby

import msgspec
from markupsafe import Markup

from tareweight.render.escaping import escape_control_characters

MAX_FORMATTED_LENGTH = 50_000  # characters; a longer text is not highlighted
_MAX_JSON_DEPTH = 12  # browsers flatten deeply nested elements
_DIRECTION_SAMPLE_LENGTH = 400

_LINE_PATTERN = re.compile(r"[^\n]*\n|[^\n]+")
_FENCED_CODE_PATTERN = re.compile(r"(?ms)^([ \t]*(`{3,}|~{3,})[^\n`]*\n)(.*?)(^[ \t]*\2[`~]*[ \t]*$\n?|\Z)")
_UNFENCED_CODE_PATTERN = re.compile(
    r"\s*(?:(?:async )?def \w+\(|class \w+[(:]|import [\w.]+(?: as \w+)?;?\n|from [\w.]+ import "
    r"|#include ?[<\"]|#!/|function \w*\(|(?:const|let|var) \w+ = "
    r"|SELECT\s|WITH \w+ AS|INSERT INTO |CREATE TABLE |<[?!]?\w[^\n]*>\s*\n)"
)
_BLOCK_MARKER_PATTERN = re.compile(
    r"(?P<heading>#{1,6} )|(?P<quote>> ?)|(?P<bullet> *(?:[-+*]|\d{1,3}[.)]) )"
)
# An asterisk next to a letter or digit is an operator or a wildcard, as in 2*3*4.
_INLINE_PATTERN = re.compile(
    r"(`)([^`\n]+)`|(?<![\w*])(\*\*?)(?=[^\s*])((?:[^*\n]|\b\*\b){1,500})(?<=\S)\3(?![\w*])",
)
_INLINE_TAGS = {"`": "code", "*": "em", "**": "strong"}
_TABLE_CELL_PATTERN = re.compile(r"(\|)([^|]*)")
_JSON_TOKEN_PATTERN = re.compile(r'"(?:[^"\\]|\\.)*"|\[ *\]|\{ *\}|, *|[\[\]{}]|[^"\[\]{},]+')
_RIGHT_TO_LEFT_PATTERN = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]")


def render_answer_html(raw_text: str) -> Markup:
    """Highlight `raw_text` as JSON, code or Markdown. Control characters appear as escape sequences."""
    text = escape_control_characters(raw_text)
    if not text.strip():
        body = _wrap_html("div", "empty", text)
    elif len(text) > MAX_FORMATTED_LENGTH:
        body = _render_line_element("line", escape(text), text)
    elif _is_json(text):
        body = _wrap_html("div", "code", escape(text) if "\n" in text.strip() else _render_json(text))
    elif _UNFENCED_CODE_PATTERN.match(text) and "```" not in text:
        body = _wrap_html("div", "code", escape(text))
    else:
        body = "".join(_render_markdown(text))
    return Markup(_wrap_html("div", "rich", body))


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _render_json(text: str) -> str:
    """Wrap each member in an element that the style sheet indents."""
    parts, depth = [], 0
    for token in _JSON_TOKEN_PATTERN.findall(text):
        is_closing = token in ("]", "}")
        if depth in range(1, _MAX_JSON_DEPTH) and is_closing:
            parts.append("</span>")
        parts.append(escape(token))
        depth += (token in ("[", "{")) - is_closing
        if depth in range(1, _MAX_JSON_DEPTH) and token[0] == ",":
            parts.append('</span><span class="member">')
        elif depth in range(1, _MAX_JSON_DEPTH) and token in ("[", "{"):
            parts.append('<span class="member">')
    return "".join(parts)


def _render_markdown(text: str) -> Iterator[str]:
    start = 0
    for match in _FENCED_CODE_PATTERN.finditer(text):
        yield from _render_prose(text[start : match.start()])
        opening, _, code, closing = match.groups()
        yield _wrap_html("div", "code", _render_marker(opening) + escape(code) + _render_marker(closing))
        start = match.end()
    yield from _render_prose(text[start:])


def _render_prose(text: str) -> Iterator[str]:
    for is_table, lines in groupby(_LINE_PATTERN.findall(text), key=lambda line: line.startswith("|")):
        if is_table:
            yield _wrap_html("div", "grid", "".join(map(_render_table_row, lines)))
        else:
            yield from map(_render_line, lines)


def _render_table_row(line: str) -> str:
    cells = (
        _wrap_html("span", "cell", _render_marker(bar) + _render_inline(cell))
        for bar, cell in _TABLE_CELL_PATTERN.findall(line)
    )
    return _wrap_html("div", "row" if line.strip("|:- \n") else "row marker", "".join(cells))


def _render_line(line: str) -> str:
    if not line.strip():
        return _wrap_html("div", "blank", line)
    match = _BLOCK_MARKER_PATTERN.match(line)
    if match is None:
        return _render_line_element("line", _render_inline(line), line)
    content = _wrap_html("span", "content", _render_inline(line[match.end() :]))
    return _render_line_element(f"line {match.lastgroup}", _render_marker(match[0]) + content, line)


def _render_line_element(class_name: str, html: str, text: str) -> str:
    return f'<div class="{class_name}" dir="{detect_direction(text)}">{html}</div>'


def _render_inline(text: str) -> str:
    parts: list[str] = []
    start = 0
    for match in _INLINE_PATTERN.finditer(text):
        marker, content = match[1] or match[3], match[2] or match[4]
        tag, marker_html = _INLINE_TAGS[marker], _render_marker(marker)
        parts += (
            escape(text[start : match.start()]),
            f"<{tag}>{marker_html}{escape(content)}{marker_html}</{tag}>",
        )
        start = match.end()
    return "".join(parts) + escape(text[start:])


def _render_marker(marker: str) -> str:
    return _wrap_html("span", "marker", escape(marker))


def _wrap_html(tag: str, class_name: str, html: str) -> str:
    return f'<{tag} class="{class_name}">{html}</{tag}>'


def detect_direction(text: str) -> str:
    """Return the direction of most words outside code. `dir="auto"` would follow the first letter alone."""
    if not _RIGHT_TO_LEFT_PATTERN.search(text):
        return "ltr"
    prose = re.sub(r"`[^`]*`", "", text[:_DIRECTION_SAMPLE_LENGTH])
    counts = Counter(unicodedata.bidirectional(word[0]) for word in re.findall(r"[^\W\d_]+", prose))
    return "rtl" if counts["R"] + counts["AL"] >= counts["L"] else "ltr"
