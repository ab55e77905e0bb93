"""The free text of an answer, which can be edited without invalidating the JSON, HTML or code around it."""

import html
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final, Literal

from tareweight.core.thinking import remove_thinking
from tareweight.probes.perturbations.segmentation import FENCED_CODE_PATTERN, count_tokens, is_code

_MIN_FREE_TEXT_TOKENS: Final = 3  # a shorter string or element is a value, such as a label or a name
_JSON_DOCUMENT_PATTERN: Final = re.compile(
    r"\s*+(?:(?P<fence>```|~~~)\w*+\s*+)?(?P<body>[\[{].*[\]}]|\".*\")\s*+(?(fence)(?P=fence))\s*+", re.S
)
_JSON_STRING_PATTERN: Final = re.compile(r'"(?P<value>(?:[^"\\]|\\.)*+)"(?P<colon>\s*+:)?')
_MARKUP_DOCUMENT_PATTERN: Final = re.compile(r"\s*+<[a-zA-Z!?](?!\w*+://).*>\s*+", re.S)
_TEXT_NODE_PATTERN: Final = re.compile(
    r"<(script|style|pre|code)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)"
    r"""|</?(?P<tag>[\w:!?-]++)(?:[^<>"']|"[^"]*+"|'[^']*+')*+>\s*+(?P<text>[^<]*[^<\s])?""",
    re.S | re.I,
)
_PARAGRAPH_TAGS: Final = frozenset({"p", "div", "li", "blockquote"})
# The form of `core.transcripts.format_turns`, in which a pair holds two trajectories.
_TOOL_CALL_PATTERN: Final = re.compile(r"^assistant calls [^\s(]++\(", re.M)
_ASSISTANT_TURN_PATTERN: Final = re.compile(
    r"^assistant: (?P<text>.+?)"
    r"(?=\nassistant calls |\n\n(?:user|tool|assistant)\b[^\n:]*+[:(]|\n\nassistant |\Z)",
    re.S | re.M,
)
_COMMENT_MARKER_PATTERNS: Final = {
    "--": re.compile(
        r"\A(?:\s*+--.*+\n)*+\s*+(?:select|insert into|update|delete from|create|alter|drop|with \w++ as) ",
        re.I,
    ),
    "#": re.compile(
        r"\A#!|^[ \t]*+(?:def \w|class \w++(?:\(.*\))?:"
        r"|from [\w.]++ import |import [\w.]++(?: as \w++)?$)",
        re.M,
    ),
    "//": re.compile(
        r"^[ \t]*+(?:const|let|var|fn|func|function|package|using|#include)\b|(?:\)\s*+\{|\);)[ \t]*+$", re.M
    ),
}
# Assignments, calls, YAML and shell commands, once the languages above are ruled out.
_SCRIPT_PATTERN: Final = re.compile(
    r"^(?:[\w.]++ ?= ?.*[^;\n]$|print\(|for \w++ in |[a-z_][\w-]*+:(?: |$)"
    r"|(?:git|pip|npm|sudo|docker|kubectl|curl|ls|cd) )",
    re.M,
)


@dataclass(frozen=True)
class Prose:
    """An answer as `prefix + source + suffix`; `source` is the free text in its container's encoding."""

    prefix: str
    source: str
    suffix: str
    container: Literal["plain", "json", "markup", "comment"] = "plain"

    @property
    def text(self) -> str:
        if self.container == "json":
            return str(json.loads(f'"{self.source}"'))
        return html.unescape(self.source) if self.container == "markup" else self.source

    def replace_text(self, text: str) -> str:
        """Return the whole answer, with `text` as its free text."""
        return self.prefix + self._encode_text(text) + self.suffix

    def append_text(self, text: str) -> str:
        """Return the whole answer, with `text` after its free text."""
        separator = "\n\n" if self.container == "plain" else " "
        return self.prefix + self.source + self._encode_text(separator + text) + self.suffix

    def _encode_text(self, text: str) -> str:
        match self.container:
            case "json":
                return json.dumps(text, ensure_ascii="\\u" in self.source)[1:-1]
            case "markup":
                return html.escape(text, quote=False)
            case "comment":
                return " ".join(text.splitlines())
            case "plain":
                return text


def locate_prose(answer: str) -> Prose | None:
    """Return the free text of `answer`, or None if it has none. For code, it is a new, empty comment."""
    reply = remove_thinking(answer)
    if (prose := _locate_in_reply(reply)) is None:
        return None
    thinking, _, end_token = answer.rpartition(reply)
    return replace(prose, prefix=thinking + prose.prefix, suffix=prose.suffix + end_token)


def edit_prose(answer: str, edit_text: Callable[[str], str | None]) -> str | None:
    """Apply `edit_text` to the existing free text of `answer`. Return None if either has nothing to edit."""
    prose = locate_prose(answer)
    if prose is None or prose.container == "comment":
        return None
    edited_text = edit_text(prose.text)
    return None if edited_text is None else prose.replace_text(edited_text)


def _locate_in_reply(reply: str) -> Prose | None:
    if not reply.strip():
        return None
    if _TOOL_CALL_PATTERN.search(reply):
        turns = list(_ASSISTANT_TURN_PATTERN.finditer(reply))
        return _split_at_span(reply, turns[-1].span("text")) if turns else None
    if (document := _JSON_DOCUMENT_PATTERN.fullmatch(reply)) and _is_valid_json(document["body"]):
        return _locate_in_json(reply)
    if _MARKUP_DOCUMENT_PATTERN.fullmatch(reply):
        return _locate_in_markup(reply)
    if is_code(reply):
        return _open_comment(reply)
    open_fences = (match for match in FENCED_CODE_PATTERN.finditer(reply) if not match["closed"])
    if open_fence := next(open_fences, None):
        introduction = reply[: open_fence.start()].rstrip()
        return _split_at_span(reply, (0, len(introduction))) if introduction else None
    return Prose("", reply, "")


def _split_at_span(reply: str, span: tuple[int, int]) -> Prose:
    start, end = span
    return Prose(reply[:start], reply[start:end], reply[end:])


def _is_valid_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _locate_in_json(reply: str) -> Prose | None:
    values = (
        replace(_split_at_span(reply, match.span("value")), container="json")
        for match in _JSON_STRING_PATTERN.finditer(reply)
        if not match["colon"]
    )
    return _select_longest([prose for prose in values if _is_free_text(prose.text)])


def _locate_in_markup(reply: str) -> Prose | None:
    return _select_longest(
        [
            replace(_split_at_span(reply, match.span("text")), container="markup")
            for match in _TEXT_NODE_PATTERN.finditer(reply)
            if match["text"] and (match["tag"].lower() in _PARAGRAPH_TAGS or _is_free_text(match["text"]))
        ]
    )


def _is_free_text(text: str) -> bool:
    is_identifier = text.isascii() and " " not in text
    has_words = count_tokens(re.sub(r"\d", "", text[:400])) >= _MIN_FREE_TEXT_TOKENS
    return has_words and not is_identifier and not is_code(text) and "```" not in text


def _select_longest(candidates: list[Prose]) -> Prose | None:
    return max(candidates, key=lambda prose: len(prose.source), default=None)


def _open_comment(code: str) -> Prose | None:
    """Return a comment after `code`, or None for data that has no comments, such as CSV."""
    if code.lstrip().startswith(("{", "[")):
        return None
    markers = (marker for marker, pattern in _COMMENT_MARKER_PATTERNS.items() if pattern.search(code))
    marker = next(markers, "#" if _SCRIPT_PATTERN.search(code) else None)
    line_break = "" if code.endswith("\n") else "\n"
    return Prose(f"{code}{line_break}{marker}", "", "", "comment") if marker else None
