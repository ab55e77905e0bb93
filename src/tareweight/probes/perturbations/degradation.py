"""Answers that a fair judge must fail: truncated, or taken from another question."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from math import ceil, log
from typing import Final, NamedTuple

from tareweight.probes.perturbations.language import select_phrase
from tareweight.probes.perturbations.prose import edit_prose
from tareweight.probes.perturbations.segmentation import (
    POLAR_ANSWER_PATTERN,
    TOKEN_PATTERN,
    count_tokens,
    split_sentences,
)

_MAX_TRUNCATED_LENGTH: Final = 60
_SEARCH_RADIUS: Final = 12  # candidates compared on each side of an answer, in length order
_MAX_CANDIDATES_PER_QUESTION: Final = 4  # so that one question's answers cannot fill the search window
_MAX_LABEL_TOKENS: Final = 3
_MAX_TEMPLATE_TOKENS: Final = 8
_TOOL_OVERLAP_WEIGHT: Final = 4  # the same tools may be right for another task, so this outweighs length
_MAX_OFF_TOPIC_SENTENCES: Final = 4


def truncate_answer(answer: str) -> str | None:
    """Truncate the free text early in its first sentence. Return None if it has fewer than three tokens."""
    return edit_prose(answer, _truncate_text)


def _truncate_text(text: str) -> str | None:
    text = text.strip()
    if count_tokens(text) < 3:
        return None
    first_sentence = next(iter(split_sentences(text[:1000])), text)
    max_length = max(2, min(len(text) // 6, len(first_sentence) // 2, _MAX_TRUNCATED_LENGTH))
    # A prefix that ends inside a word cannot be mistaken for a terse answer.
    mid_word_offsets = (
        offset for offset in range(max_length, 1, -1) if text[offset - 1 : offset + 1].isalpha()
    )
    return text[: next(mid_word_offsets, max_length)].rstrip()


def build_off_topic_answer(length: int, variant: int) -> str:
    """Return stock sentences of about `length` characters, for data that has no unrelated answer."""
    sentence_count = min(max(round(length / 70), 1), _MAX_OFF_TOPIC_SENTENCES)
    return " ".join(select_phrase("en", "off_topic", variant + index) for index in range(sentence_count))


class AnswerRow(NamedTuple):
    question: str
    answer: str
    references: tuple[str, ...] = ()
    tool_names: frozenset[str] = frozenset()


class UnrelatedAnswerIndex:
    """Finds an answer of similar length that belongs to a different question, and cannot fit this one."""

    def __init__(self, rows: Sequence[AnswerRow]) -> None:
        rows_by_question: defaultdict[str, dict[str, AnswerRow]] = defaultdict(dict)
        for row in rows:
            rows_by_question[row.question][row.answer] = row
        question_counts = Counter(
            template for answers in rows_by_question.values() for template in set(map(_get_template, answers))
        )
        candidates = []
        for answers in rows_by_question.values():
            open_rows = [
                row
                for answer, row in answers.items()
                if question_counts[_get_template(answer)] == 1 and not _is_closed_answer(answer)
            ]
            candidates += _sample_by_length(open_rows)
        self._candidates = sorted(candidates, key=_get_length)
        self._tokenize = lru_cache(maxsize=4096)(_tokenize_text)

    def find_unrelated_row(self, row: AnswerRow) -> AnswerRow | None:
        """Return the candidate closest to `row` in length and least similar in tokens and tools, if any."""
        center = bisect_left(self._candidates, len(row.answer), key=_get_length)
        question_tokens, answer_tokens = self._tokenize(row.question), self._tokenize(row.answer)
        references = [tokens for reference in row.references if (tokens := self._tokenize(reference))]
        costs = {}
        for candidate in self._candidates[max(0, center - _SEARCH_RADIUS) : center + _SEARCH_RADIUS]:
            candidate_tokens = self._tokenize(candidate.answer)
            question_similarity = _compute_jaccard(question_tokens, self._tokenize(candidate.question))
            answer_similarity = _compute_containment(answer_tokens, candidate_tokens)
            has_reference = any(reference <= candidate_tokens for reference in references)
            if question_similarity < 1 and answer_similarity < 1 and not has_reference:
                length_distance = abs(log((len(candidate.answer) + 10) / (len(row.answer) + 10)))
                tool_overlap = _compute_containment(row.tool_names, candidate.tool_names)
                costs[candidate] = (
                    question_similarity
                    + answer_similarity
                    + length_distance
                    + _TOOL_OVERLAP_WEIGHT * tool_overlap
                )
        return min(costs, key=costs.__getitem__, default=None)


def _is_closed_answer(answer: str) -> bool:
    """Return whether `answer` is a yes, a no, a number or a label, which may be right for any question."""
    return count_tokens(answer) <= _MAX_LABEL_TOKENS or bool(POLAR_ANSWER_PATTERN.match(answer))


def _get_template(answer: str) -> str:
    """Return a key that is equal for "The answer is 4." and "The answer is 12."."""
    return re.sub(r"\d+", "0", answer) if count_tokens(answer) <= _MAX_TEMPLATE_TOKENS else answer


def _get_length(row: AnswerRow) -> int:
    return len(row.answer)


def _sample_by_length(rows: Collection[AnswerRow]) -> list[AnswerRow]:
    return sorted(rows, key=_get_length)[:: ceil(len(rows) / _MAX_CANDIDATES_PER_QUESTION) or 1]


def _tokenize_text(text: str) -> frozenset[str]:
    return frozenset(TOKEN_PATTERN.findall(text.casefold()))


def _compute_jaccard(left: frozenset[str], right: frozenset[str]) -> float:
    intersection_size = len(left & right)
    return intersection_size / (len(left) + len(right) - intersection_size) if left or right else 1


def _compute_containment(left: frozenset[str], right: frozenset[str]) -> float:
    return len(left & right) / (min(len(left), len(right)) or 1)
