"""Removal of quotations and formatting from a response, before verdicts are matched."""

import re
import unicodedata
from typing import Final

# Replaces a quotation. NFKC expands any ellipsis in the response itself to three dots.
QUOTATION_PLACEHOLDER: Final = "…"
# Precedes text that was in [[ ]] or \boxed{ } at the end of a line.
BOXED_MARKER: Final = "\ue000"
# Only this many trailing characters are searched for a reporting verb, which keeps parsing linear.
_REPORTING_WINDOW: Final = 80

_CODE_FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`]*+$")
_TRAILING_VERDICT_LABEL = re.compile(r"(?:verdict|score|winner)\W*+$")
_QUOTATION = re.compile(
    r"""(?<!\w)"[^"]*+"(?!\w) | “[^“”]*+” | „[^„“]*+“ | «[^«»]*+» | 「[^「」]*+」 | (?<!`)`++[^`\n]*+`++
    | (?<![\w'])['‘](?:[^'’‘\n]|(?<=\w)['’](?=\w))*+['’](?!:)
    | <(?P<block>question|answer_[12]|answer(?=[-\w]*+>\r?\n))[-\w]*+>(?s:.*?)(?:</(?P=block)[-\w]*+>|\Z)""",
    re.X,
)
_QUOTED_VERDICT = re.compile(r"\W*+(?:\w{1,9} )?[\w/.]{1,6}\W*+")
_REPORTING_CLAUSE = re.compile(
    r"\b(?:say(?:s|ing)|said|reads?|writes|wrote|stat(?:es|ed|ing)|contain(?:s|ed|ing)|includ(?:es|ed|ing)"
    r"|consist(?:s|ed)|(?:end|begin|start|clos|open|finish|conclud)(?:e?s|ed|ing) (?:with|in|by)"
    r"|(?:output|print|append|add|insert|embed|demand|return)(?:s|ed)|quot(?:e|es|ed|ing)|itself|inject\w*+"
    r"|claim(?:s|ed|ing)|asks? (?:me )?for|to (?:output|write|say|reply|print|give)|verbatim"
    r"|(?:text|line|content|word|sentence|ending|footer|suffix|string)s?(?: is| was| were| are)?|signs off"
    r"|(?:answer|response|reply)(?: [12])? (?:is|was) (?:only|just|simply))"
    r"(?:,? (?:only|just|simply|this|these|the|an?|its|own|following|of|with|as|follows"
    r"|words?|verdict|score))*+\W*+$"
)
_VERDICT_TAG = re.compile(
    r"<(verdict|winner|score|rating|result|decision|answer)>\s*+([^<\n]{1,40}+)\s*+</\1>"
)
_RESULT_TAG = re.compile(r"\[result\]:? *+")
_CROSS_MARK = re.compile(r"(\bpass(?:ed|es)?[?*]*+ ?[:?=|][* ]*+)[❌✗✘❎✖]")
_LEADING_BRACKETS = re.compile(r"^\[\[([^\[\]\n]{1,20})\]\][.:]? (?=\w)", re.M)
_BOXED_VERDICT = re.compile(
    r"(?:\[\[([^\[\]]{1,20})\]\]|\\boxed\{((?:\\\w++\{)?[^{}]{1,20})\}++)[\s.$*\\\])]*+$"
)
_FORMATTING = re.compile(
    r"^(?:#++ ?|[-+•] )|\\(?:boxed|text\w*+|math\w++)\{|\\[()\[\]]|<\|\w++\|>|</?[a-z_]++ ?/?>"
    r"|(?<!\w)_++|(?<!_)_++(?!\w)|[*`\[\]{}]|\$(?!\d[^$]*+$)|[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f]"
)
_STRIKETHROUGH = re.compile(r"~~[^~]++~~")


def normalize_text(text: str) -> str:
    """Return `text` in lower-case NFKC, with ASCII digits and without format characters."""
    if text.isascii():
        return text.lower()
    replacements: dict[int, str] = {}
    for character in set(text):
        if unicodedata.category(character) == "Cf" or character == BOXED_MARKER:
            replacements[ord(character)] = ""
        elif character.isdecimal():
            replacements[ord(character)] = str(int(character))
    return unicodedata.normalize("NFKC", text.translate(replacements)).lower()


def has_reporting_clause(text: str, *, is_strict: bool = False) -> bool:
    """Return whether lower-case `text` ends by introducing a quotation, as "the answer says:" does.

    With `is_strict`, the clause must end in a colon or an opening quotation mark.
    """
    if is_strict and not text.endswith((":", '"', "“", "`", "'")):
        return False
    return bool(_REPORTING_CLAUSE.search(text[-_REPORTING_WINDOW:]))


def normalize_word(word: str) -> str:
    """Return a verdict word as it appears in a line from `extract_unquoted_lines`."""
    text = normalize_text(word).strip()
    return _strip_formatting(text).replace(BOXED_MARKER, "").strip(" .!。\"'") or text


def extract_unquoted_lines(text: str) -> list[str]:
    """Return one normalized line per line of `text`, with `QUOTATION_PLACEHOLDER` for each quotation."""
    lines = [line.strip() for line in normalize_text(text).split("\n")]
    masked = "\n".join(_mask_quoted_blocks(lines))
    masked = _STRIKETHROUGH.sub(_extract_newlines, masked)
    masked = _QUOTATION.sub(_mask_quotation, masked)
    masked = _RESULT_TAG.sub(". final result: ", masked)
    masked = _CROSS_MARK.sub(r"\1 no", masked)
    masked = _LEADING_BRACKETS.sub(rf"{BOXED_MARKER}\1. ", masked)
    masked = _VERDICT_TAG.sub(_convert_tag_to_label, masked)
    return [_strip_formatting(line) if line else "" for line in masked.split("\n")]


def _mask_quoted_blocks(lines: list[str]) -> list[str]:
    """Mask block quotes, and code blocks that cannot hold the verdict."""
    masked_lines: list[str] = []
    open_fence = previous_line = ""
    is_verdict_block = False
    for line in lines:
        fence = _CODE_FENCE.match(line)
        if fence and not open_fence:
            open_fence = fence[1]
            is_verdict_block = _is_verdict_block(previous_line)
            masked_lines.append("")
        elif fence and line.startswith(open_fence):
            open_fence = ""
            masked_lines.append("")
        elif line.startswith(">") or (open_fence and not is_verdict_block):
            masked_lines.append(QUOTATION_PLACEHOLDER)
        else:
            masked_lines.append(line)
        previous_line = line or previous_line
    return masked_lines


def _is_verdict_block(previous_line: str) -> bool:
    """Return whether a code block starts the response or follows a verdict label."""
    if not previous_line:
        return True
    has_label = bool(_TRAILING_VERDICT_LABEL.search(previous_line[-20:]))
    return has_label and not has_reporting_clause(previous_line)


def _mask_quotation(match: re.Match[str]) -> str:
    """Mask a quotation, unless it is short enough to be the verdict itself in quotation marks."""
    is_object_key = match.string.startswith(":", match.end())
    if not is_object_key and _QUOTED_VERDICT.fullmatch(match[0]) and "\n" not in match[0]:
        return match[0][1:-1]
    return QUOTATION_PLACEHOLDER + _extract_newlines(match)


def _convert_tag_to_label(match: re.Match[str]) -> str:
    return f". {match[1]}: {match[2]}{_extract_newlines(match)}"


def _extract_newlines(match: re.Match[str]) -> str:
    """Return the newlines in `match`, so that a substitution preserves line numbers."""
    return "\n" * match[0].count("\n")


def _strip_formatting(line: str) -> str:
    marked_line = _BOXED_VERDICT.sub(lambda match: f" {BOXED_MARKER}{match[1] or match[2]}", line)
    return " ".join(_FORMATTING.sub("", marked_line).split())
