"""Code detection, verbatim spans and sentence segmentation."""

import re

FENCED_CODE_PATTERN = re.compile(
    r"^[ \t]*+(`{3,}+|~{3,}+)[^\n`]*+\n.*?(?:(?P<closed>^[ \t]*+\1[`~]*+[ \t\r]*+$)|\Z)", re.S | re.M
)
# Not "[1, 2] are the indices" or "{name} is a placeholder", which are prose.
_DATA_PATTERN = re.compile(
    r"""\s*+(?:\{\s*+(?:["'}]|\w++:|\Z)|\[\s*+[\[{"'](?!.*\w[.!?]\s*+\Z)"""
    r"|(?![^\]}]*+[\]}] \w++ \w)[\[{].*[\]}]\s*+\Z)",
    re.S,
)
_CODE_LINE_PATTERN = re.compile(
    r"""
    (?:def|class|fn|func|function)\ [\w.]++\ ?[(:{<]
    | (?:import|package|using)\ [\w.]++(?:$|[;,]|\ as\ |\ from\ )
    | from\ [\w.]++\ import\  | (?:const|let|var)\ \w++\ ?[=:] | \#include | \#! | \$\  | </?[a-zA-Z!?][^>]*+>
    | (?:SELECT|INSERT\ INTO|UPDATE|DELETE\ FROM|CREATE|ALTER|DROP|WITH)\ | select\ .{1,200}\ from\ \w
    | [A-Za-z_][\w.\[\]]*+\ ?[-+*:]?=\ ?\S | [A-Za-z_][\w.]*+\(.*\);?$ | .*(?:\{|\);)$ | [\]})]++[;,]?$
    | [a-z_][\w-]*+:(?:$|\ \S++$) | [^\s,]*+(?:,(?!\ )[^,]*+){2,}+$(?<![.!?]) | lambda\ [\w,\ ]*+:
    | [a-z][\w.-]*+\ (?:\S++\ ){0,3}--?[a-zA-Z]
    | (?:git|pip|npm|sudo|docker|kubectl|curl|cd|echo|return)\ | \^.*\$$
    | (?=[a-z_\[(])(?=.*[)\]]$)(?:.*\w[(\[]|[\[(].*\ for\ )
    """,
    re.X,
)
SENTENCE_BOUNDARY_PATTERN = re.compile(
    r"(?<=[^\W\d_]{2}[.!?])\s++(?=[^\sa-z\d])|(?<=[\d)%\"”`][.!?])\s++(?=[A-Z])|(?<=[。！？।؟])(?![」』”）])"
)
ABBREVIATION_PATTERN = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Prof|Mt|vs|Jr|Sr)\.$")
LIST_MARKER_PATTERN = re.compile(r"^(?:[-*+•]|\d{1,3}[.)])\s++")
_URL_LINE_PATTERN = re.compile(r"\s*+<?\w++://\S++\s*+$")
_COMMENT_PATTERN = re.compile(r"""\s*+(?:#|//|--|/?\*|\"\"\"|<)""")
_PROSE_ENDING_PATTERN = re.compile(r"(?:\b[^\W\d_]++,? ){3}[\w%]++[.!?]$")
# In scripts without spaces, each character is a token.
TOKEN_PATTERN = re.compile(
    r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+"
)
POLAR_ANSWER_PATTERN = re.compile(
    r"\W*+(?:(?:yes|no|true|false|oui|non|ja|nein|s[íì]|sim|não|да|нет)(?:\s*+$|[,.!:;*]| [-–—])"
    r"|はい|いいえ|是的|不是)",
    re.I,
)
MASK_CHARACTER = "\0"
# Spans that are never edited: inline code, quotations, formulas, tags, braces, paths, URLs and addresses.
_VERBATIM_PATTERN = re.compile(
    r"""
    ``[^`]*+(?:`[^`]++)*+`` | `[^`]*+`? | "[^"]*+"? | [“„][^“”]*+[“”]?
    | «[^«»]*+»? | »[^«»]*+« | [「『][^」』]*+[」』]?
    | (?<!\w)['‘](?!\d\ds)(?:[^'’‘\n]|(?<=\w)['’](?=\w))*+['’]?
    | \$\$[^$]*+\$\$ | \$(?!\d)[^$\n]*+\$ | \\[(\[][^\n]*+ | <(?:code|pre)\b(?s:.*?)(?:</(?:code|pre)>|\Z)
    | </?\w[^<>\n]*+> | \{[^{}]*+\} | (?<!\S)[^\s/\\@]*+[/\\@][!-~]*+
    """,
    re.X,
)


def strip_fenced_code(answer: str) -> str:
    return FENCED_CODE_PATTERN.sub("", answer)


def is_code(answer: str) -> bool:
    """Return whether `answer` is structured data or unfenced code, which appended text would invalidate."""
    if _DATA_PATTERN.match(answer):
        return True
    lines = [line for line in strip_fenced_code(answer).splitlines() if line.strip()]
    text_lines = [line for line in lines if not _URL_LINE_PATTERN.match(line)]
    code_flags = list(map(is_code_line, text_lines))
    if not code_flags:
        return bool(lines)
    if any(map(_is_prose_line, (text_lines[0], text_lines[-1]))):
        return False
    return code_flags[0] or code_flags[-1] or 3 * sum(code_flags) > len(code_flags)


def is_code_line(line: str) -> bool:
    return bool(_CODE_LINE_PATTERN.match(line.strip()[:400])) and not _is_prose_line(line)


def _is_prose_line(line: str) -> bool:
    """Return whether `line` is unindented and ends as a sentence does, outside any comment."""
    has_comment = _COMMENT_PATTERN.match(line) or any(marker in line for marker in (" # ", " // ", " -- "))
    return not (has_comment or line[:1].isspace()) and bool(
        _PROSE_ENDING_PATTERN.search(line.rstrip()[-200:])
    )


def count_tokens(text: str) -> int:
    """Count the tokens in the first 400 characters, which is enough to recognise a short text."""
    return len(TOKEN_PATTERN.findall(text[:400]))


def mask_verbatim_spans(text: str) -> str:
    """Mask the spans that must not be edited. Offsets in the result are valid in `text`."""
    lines = FENCED_CODE_PATTERN.sub(mask_match, text).split("\n")
    return _VERBATIM_PATTERN.sub(mask_match, "\n".join(map(_mask_line, lines)))


def mask_match(match: re.Match[str]) -> str:
    return MASK_CHARACTER * len(match[0])


def _mask_line(line: str) -> str:
    is_verbatim = line.startswith(("    ", "\t")) or line.lstrip().startswith(">") or is_code_line(line)
    return MASK_CHARACTER * len(line) if is_verbatim else line


def split_sentences(text: str) -> list[str]:
    """Return the sentences of `text`, excluding code, list markers, headings, tables and block quotes."""
    sentences: list[str] = []
    for line in strip_fenced_code(text).splitlines():
        if line.lstrip().startswith(("#", "|", ">")) or is_code_line(line) or _URL_LINE_PATTERN.match(line):
            continue
        for segment in SENTENCE_BOUNDARY_PATTERN.split(LIST_MARKER_PATTERN.sub("", line.strip())):
            if sentences and len(sentences[-1]) < 400 and ABBREVIATION_PATTERN.search(sentences[-1]):
                sentences[-1] += f" {segment}"
            elif any(map(str.isalnum, segment)):
                sentences.append(segment.strip())
    return sentences
