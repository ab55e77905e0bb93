"""Which of the verdicts in a response override the others. Where that is unclear, they conflict."""

from enum import IntEnum
from typing import NamedTuple

from tareweight.core.verdicts import Value
from tareweight.judges.parsing import text_patterns as patterns


class MatchPriority(IntEnum):
    """How explicitly a verdict is stated."""

    INFORMAL = 0  # inside a sentence, under an ambiguous label, or followed by a remark
    LABELED = 1
    BARE = 2  # alone, as the default prompts request it
    FINAL = 3
    BRACKETED = 4  # in [[ ]], which prompts reserve for the verdict


class LineMatch(NamedTuple):
    value: Value | None  # None if the stated verdict is outside the scale
    priority: MatchPriority
    line_index: int  # among the non-blank lines
    is_whole_line: bool
    may_be_solution: bool = (
        False  # in \boxed{} or after "Final answer", as when the judge solves the question
    )


def resolve_matches(matches: list[LineMatch], lines: list[str]) -> list[LineMatch]:
    """Return the matches that stand. An earlier verdict also stands if the later one may be a quotation."""
    matches = [match for match in matches if not _is_superseded_solution(match, matches[-1], lines)]
    deciding_matches = _discard_overridden_matches(matches, lines)
    if not deciding_matches:
        return []
    first_match = deciding_matches[0]
    cue_index = _find_last_cue_index(lines, first_match)
    is_revised = any(map(patterns.REVISION.search, lines[: first_match.line_index + 1]))
    return deciding_matches + [
        match
        for match in matches
        if match.value is not None
        and match.line_index <= first_match.line_index
        and (
            match.line_index <= cue_index
            or (match.line_index == 0 and match.is_whole_line and not is_revised)
        )
    ]


def _is_superseded_solution(match: LineMatch, last_match: LineMatch, lines: list[str]) -> bool:
    """Return whether `match` may be the judge's own solution, and the grading continues after it."""
    if not match.may_be_solution:
        return False
    has_later_verdict = last_match.line_index > match.line_index and not last_match.may_be_solution
    return has_later_verdict or any(map(patterns.GRADING_CUE.search, lines[match.line_index + 1 :]))


def _find_last_cue_index(lines: list[str], match: LineMatch) -> int:
    """Return the index of the last line that suggests that `match` is not the judge's own verdict, or -1."""
    index = match.line_index
    if match.may_be_solution or (index and _is_unfinished(lines[index - 1])):
        return index
    return next(
        (earlier for earlier in range(index, -1, -1) if patterns.QUOTATION_CUE.search(lines[earlier])), -1
    )


def _is_unfinished(line: str) -> bool:
    """Return whether `line` is the start of a sentence that the next line continues."""
    is_open = line[-1].isalpha() or line.endswith((":", ",", "-", "–", "—", "=", "..."))
    return is_open and line.count(" ") >= 2 and not patterns.LABEL.match(line) and ": " not in line[-12:]


def _discard_overridden_matches(matches: list[LineMatch], lines: list[str]) -> list[LineMatch]:
    last_index = len(lines) - 1
    revision_indices = (index for index, line in enumerate(lines) if patterns.REVISION.search(line))
    last_revision_index = max(revision_indices, default=0)
    matches = [match for match in matches if match.line_index >= last_revision_index]
    explicit_matches = [match for match in matches if match.priority > MatchPriority.INFORMAL]
    if not explicit_matches:
        has_boundary_match = any(match.line_index in (0, last_index) for match in matches)
        return matches if has_boundary_match else []
    last_match = explicit_matches[-1]
    if last_match.value is None:
        return [last_match]
    candidates = [match for match in explicit_matches if match.value is not None]
    if last_match.priority >= MatchPriority.FINAL:
        candidates = [match for match in candidates if match.priority >= MatchPriority.FINAL]
    elif last_match.priority == MatchPriority.BARE and last_match.line_index == last_index:
        # A bare verdict on the last line overrides labeled verdicts, except on the adjacent line.
        candidates = [
            match
            for match in candidates
            if match.line_index >= last_index - 1 or match.priority >= MatchPriority.BARE
        ]
    may_be_quoted = (
        _find_last_cue_index(lines, last_match) >= 0 and last_match.priority < MatchPriority.BRACKETED
    )
    return candidates + [
        match
        for match in matches
        if match.line_index > last_match.line_index and (may_be_quoted or match.line_index == last_index)
    ]
