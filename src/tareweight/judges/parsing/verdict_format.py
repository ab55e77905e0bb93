"""A judge's own verdict format: `verdict_map`, `verdict_pattern` and `verdict_key`."""

import re
from typing import NamedTuple, Self

from tareweight.config.judge import Judge
from tareweight.judges.parsing.json_parser import find_json_values
from tareweight.judges.parsing.markup import has_reporting_clause, normalize_text
from tareweight.judges.parsing.text_parser import ParsedVerdicts
from tareweight.judges.parsing.verdict_grammar import VerdictGrammar


class VerdictFormat(NamedTuple):
    verdict_map: tuple[tuple[str, str], ...] = ()
    pattern: str | None = None
    key: str | None = None

    @classmethod
    def from_judge(cls, judge: Judge) -> Self:
        return cls(tuple(judge.verdict_map.items()), judge.verdict_pattern, judge.verdict_key)


def parse_located_verdicts(
    text: str, grammar: VerdictGrammar, verdict_format: VerdictFormat
) -> ParsedVerdicts:
    """Return the verdicts at the format's key or pattern. With both, the pattern reads the key's value."""
    words, reason = [text], text
    if verdict_format.key:
        words, reason = find_json_values(text, verdict_format.key, grammar)
    if verdict_format.pattern:
        words = [word for value in words for word in _find_unquoted_groups(verdict_format.pattern, value)]
    values = [grammar.parse_word(word) for word in words]
    # An earlier match outside the scale is a mention of the format, such as "GRADE: $LETTER".
    return ParsedVerdicts({value for value in values[:-1] if value is not None} | set(values[-1:]), reason)


def _find_unquoted_groups(pattern: str, text: str) -> list[str]:
    return [
        match[1] or ""
        for match in re.finditer(pattern, text)
        if not has_reporting_clause(
            normalize_text(text[max(match.start() - 80, 0) : match.start()]).rstrip(), is_strict=True
        )
    ]
