"""Verdicts in free-text responses. A verdict counts where it is asserted, not where it is mentioned."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Final, NamedTuple

from tareweight.core.verdicts import Value
from tareweight.judges.parsing import text_patterns as patterns
from tareweight.judges.parsing.markup import BOXED_MARKER, extract_unquoted_lines, has_reporting_clause
from tareweight.judges.parsing.precedence import LineMatch, MatchPriority, resolve_matches
from tareweight.judges.parsing.verdict_grammar import VerdictGrammar

_MAX_HEADING_LENGTH: Final = 79
_MAX_VERDICT_LENGTH: Final = 11
_MAX_VERDICT_LINE_LENGTH: Final = 31
# Bounds on the characters of a sentence that are searched, which keep parsing linear.
_LABEL_WINDOW: Final = 2000
_TRAILING_VERDICT_WINDOW: Final = 24


class ParsedVerdicts(NamedTuple):
    """The distinct verdicts of a response, and its justification. None is a verdict outside the scale."""

    values: set[Value | None]
    reason: str


class VerdictMatch(NamedTuple):
    value: Value | None  # None if the stated verdict is outside the scale
    priority: MatchPriority


def parse_text_verdicts(text: str, grammar: VerdictGrammar) -> ParsedVerdicts:
    """Return the verdicts that `text` does not override. The reason omits lines that hold only a verdict."""
    all_lines = extract_unquoted_lines(text)
    if grammar.is_pass_fail:
        _rewrite_pass_flags(all_lines)
    raw_lines = text.split("\n")
    line_numbers = [number for number, line in enumerate(all_lines) if line.strip("-=_. ")]
    lines = [all_lines[number] for number in line_numbers]
    matches = []
    for index, number in enumerate(line_numbers):
        for match in _iter_line_matches(lines, index, grammar, has_brackets="[[" in raw_lines[number]):
            is_under_solution_label = index > 0 and lines[index - 1].rstrip(":") == "final answer"
            may_be_solution = is_under_solution_label or bool(
                patterns.SOLUTION_LABEL.search(raw_lines[number])
            )
            matches.append(
                match._replace(may_be_solution=may_be_solution and match.priority < MatchPriority.BRACKETED)
            )
    matches = resolve_matches(matches, lines)
    verdict_line_numbers = {line_numbers[match.line_index] for match in matches if match.is_whole_line}
    reason_lines = (line for number, line in enumerate(raw_lines) if number not in verdict_line_numbers)
    return ParsedVerdicts({match.value for match in matches}, "\n".join(reason_lines).strip())


def _rewrite_pass_flags(lines: list[str]) -> None:
    """Rewrite "Pass: No" as "Verdict: FAIL" in place, also where the flag's value is on a later line."""
    filled_numbers = [number for number, line in enumerate(lines) if line]
    for number, next_number in pairwise(filled_numbers):
        joined_line = f"{lines[number].rstrip(':?')}: {lines[next_number]}"
        if len(lines[number]) <= _MAX_VERDICT_LENGTH and patterns.PASS_FLAG.match(joined_line):
            lines[number], lines[next_number] = "", joined_line
    for number in filled_numbers:
        lines[number] = patterns.PASS_FLAG.sub(_convert_pass_flag, lines[number])


def _convert_pass_flag(flag: re.Match[str]) -> str:
    label = "" if flag.string[: flag.start()].endswith(": ") else "verdict: "
    return label + ("pass" if flag["true"] else "fail")


def _match_brackets(sentence: str, grammar: VerdictGrammar) -> VerdictMatch | None:
    prefix, marker, word = sentence.rpartition(BOXED_MARKER)
    if not marker or not _is_assertion(prefix):
        return None
    value = grammar.parse_word(word) or grammar.bracketed_values.get(word.strip())
    return VerdictMatch(value, MatchPriority.BRACKETED)


def _iter_line_matches(
    lines: list[str], index: int, grammar: VerdictGrammar, *, has_brackets: bool
) -> Iterator[LineMatch]:
    line = lines[index]
    if index:
        previous_line = lines[index - 1]
        if heading := _find_heading(previous_line, line, grammar):
            match = _match_after_label(heading, line, grammar)
            if match and match.priority > MatchPriority.INFORMAL:
                yield LineMatch(*match, index, is_whole_line=len(line) <= _MAX_VERDICT_LENGTH)
                return
        # The line after "it says:" is a quotation, and the line after "Clarity:" is a partial verdict.
        elif (
            previous_line.endswith(":")
            and (has_reporting_clause(previous_line) or _is_aspect_heading(previous_line))
        ) or (previous_line[-1].isalpha() and patterns.OPEN_QUOTATION.search(previous_line[-40:])):
            return
    is_last_line = index == len(lines) - 1
    sentences = [sentence for sentence in patterns.SENTENCE_BOUNDARY.split(line) if sentence.strip(". ")]
    is_short_line = len(sentences) == 1 and len(line) <= _MAX_VERDICT_LINE_LENGTH
    for sentence_index, sentence in enumerate(sentences):
        is_first_sentence = sentence_index == 0
        is_last_sentence = sentence_index == len(sentences) - 1
        match = _match_brackets(sentence, grammar) if has_brackets else None
        match = match or _match_in_sentence(sentence, grammar)
        if not match and is_last_sentence and (is_last_line or is_first_sentence):
            match = _match_bare(sentence, grammar, is_whole_line=is_first_sentence, is_last_line=is_last_line)
        if not match and is_first_sentence:
            match = _match_before_remark(line, grammar)
        if match:
            is_explicit = match.priority > MatchPriority.INFORMAL
            yield LineMatch(*match, index, is_whole_line=is_short_line and is_explicit)


def _find_heading(previous_line: str, line: str, grammar: VerdictGrammar) -> re.Match[str] | None:
    """Return the label that fills `previous_line`, if `line` could be its value."""
    if len(previous_line) > _MAX_HEADING_LENGTH or not (heading := patterns.LABEL.fullmatch(previous_line)):
        return None
    is_value = line[0].isdigit() or len(line) <= _MAX_VERDICT_LENGTH or grammar.parse_prefix(line) is not None
    return heading if is_value else None


def _is_aspect_heading(heading: str) -> bool:
    """Return whether `heading`, which ends in a colon, names one aspect of the answer, such as "Tone:"."""
    is_connective = patterns.CONCLUDING_CONNECTIVE.match(f"{heading[:-1]} ")
    is_verdict_label = (label := patterns.LABEL.fullmatch(heading)) and label["verdict"]
    return heading.count(" ") < 2 and heading.isascii() and not (is_connective or is_verdict_label)


def _match_in_sentence(sentence: str, grammar: VerdictGrammar) -> VerdictMatch | None:
    """Match a verdict that follows a label, or a phrase such as "I choose"."""
    for label in patterns.LABEL.finditer(sentence, 0, _LABEL_WINDOW):
        if not _is_assertion(sentence[: label.start()]):
            continue
        if match := _match_after_label(label, sentence[label.end() :], grammar):
            return match
    if patterns.CONDITIONAL.search(sentence):
        return None
    if (phrase := patterns.PHRASE_START.search(sentence)) and (
        match := _match_phrase(sentence[phrase.end() :], grammar)
    ):
        return match
    for start in (
        patterns.PREFERENCE_START.finditer(sentence, 0, _LABEL_WINDOW) if grammar.is_pairwise else ()
    ):
        token = grammar.pattern.match(sentence, start.end())
        if token and token["comparison"]:
            return _match_phrase(sentence[start.end() :], grammar)
    return None


def _match_phrase(remainder: str, grammar: VerdictGrammar) -> VerdictMatch | None:
    remainder = remainder.replace(BOXED_MARKER, "")
    token = grammar.pattern.match(remainder)
    if (
        token
        and patterns.PHRASE_END.match(remainder, token.end())
        and not patterns.CONTRAST.search(remainder)
    ):
        return VerdictMatch(grammar.parse_prefix(token[0]), MatchPriority.INFORMAL)
    return None


def _match_after_label(label: re.Match[str], remainder: str, grammar: VerdictGrammar) -> VerdictMatch | None:
    """Match the `remainder` of the text after a `label` such as "Verdict:"."""
    remainder = remainder.replace(BOXED_MARKER, "").strip(" |")
    is_final = bool(label["final_prefix"] or label["final_suffix"])
    is_scale_label = bool(label["score" if grammar.score_range else "verdict"])
    has_separator = label["separator"] is not None
    if not remainder or (label["score"] and grammar.is_pairwise):
        return None
    if not (is_scale_label or is_final or label["verdict"] or has_separator):
        return None
    value = grammar.parse_prefix(remainder)
    if label["scale"] and grammar.score_range and not grammar.score_range.matches_annotation(label["scale"]):
        value = None
    priority = MatchPriority.FINAL if is_final else MatchPriority.LABELED
    if value is not None:
        return VerdictMatch(value, priority if is_scale_label or is_final else MatchPriority.INFORMAL)
    # A label before a sentence is a section heading. Before a few words or a number, it states a verdict.
    is_verdict_like = remainder.count(" ") < 4 or patterns.VERDICT_TOKEN.match(remainder)
    return VerdictMatch(None, priority) if is_scale_label and has_separator and is_verdict_like else None


def _match_bare(
    sentence: str, grammar: VerdictGrammar, *, is_whole_line: bool, is_last_line: bool
) -> VerdictMatch | None:
    """Match a verdict that is a whole line or, on the last line, the last sentence or its suffix."""
    text = sentence.replace(BOXED_MARKER, "").strip(".!。 ")
    if not grammar.pattern.fullmatch(text):
        text = text.strip(".!。() ")
    is_whole_last_line = is_whole_line and is_last_line
    if token := grammar.pattern.fullmatch(text):
        # On an earlier line, "Answer 1" is a heading, and "Answer 1 is better" may cover only one aspect.
        if is_whole_last_line or not token.groupdict().get("named_position"):
            return VerdictMatch(grammar.parse_prefix(text), MatchPriority.BARE)
    elif is_whole_last_line and patterns.VERDICT_TOKEN_LIST.fullmatch(text):
        return VerdictMatch(None, MatchPriority.BARE)
    return _match_sentence_suffix(sentence, grammar) if is_last_line else None


def _match_sentence_suffix(sentence: str, grammar: VerdictGrammar) -> VerdictMatch | None:
    suffix = sentence[-_TRAILING_VERDICT_WINDOW:].rstrip(".!")
    separator = patterns.TRAILING_VERDICT_SEPARATOR.search(suffix)
    if not separator or not grammar.pattern.fullmatch(suffix, separator.end()):
        return None
    if not _is_assertion(sentence.rpartition(separator[0])[0]):
        return None
    return VerdictMatch(grammar.parse_prefix(suffix[separator.end() :]), MatchPriority.INFORMAL)


def _match_before_remark(line: str, grammar: VerdictGrammar) -> VerdictMatch | None:
    """Match a line such as "FAIL: the date is wrong", but not a list item such as "2. The date is wrong"."""
    token = grammar.pattern.match(line)
    if not token or token.groupdict().get("named_position") or (value := grammar.parse_prefix(line)) is None:
        return None
    remark = line[token.end() :]
    is_list_marker = token[0].isdigit() or (grammar.is_pairwise and len(token[0]) == 1)
    if is_list_marker and not remark.startswith((" (", " - ", " –", " —")):
        return None
    if grammar.is_pass_fail and patterns.SECOND_PASS_FAIL_VERDICT.search(remark):
        return None
    return VerdictMatch(value, MatchPriority.INFORMAL)


def _is_assertion(prefix: str) -> bool:
    """Return whether the text after `prefix` is the judge's own verdict, neither conditional nor quoted."""
    return not (patterns.CONDITIONAL.search(prefix) or has_reporting_clause(prefix))
