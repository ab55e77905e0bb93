"""ROUGE: the n-gram overlap between an answer and its reference."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

from rapidfuzz.distance import LCSseq

from tareweight.checks.tokenization import tokenize_words

_MAX_LINEAR_SCANS: Final = 8  # up to this many scans cost less than building two counters


class RougeScores(NamedTuple):
    rouge1: float
    rouge2: float
    rougeL: float


def compute_rouge(answer: str, reference: str) -> RougeScores:
    """Return the F-measures of ROUGE-1, ROUGE-2 and ROUGE-L (Lin, 2004), without stemming."""
    answer_tokens, reference_tokens = tokenize_words(answer), tokenize_words(reference)
    unigram_matches = _count_matches(answer_tokens, reference_tokens)
    if not unigram_matches:
        return RougeScores(0.0, 0.0, 0.0)
    token_count = len(answer_tokens) + len(reference_tokens)
    bigram_matches = _count_matches(list(pairwise(answer_tokens)), list(pairwise(reference_tokens)))
    return RougeScores(
        2 * unigram_matches / token_count,
        2 * bigram_matches / (token_count - 2) if bigram_matches else 0.0,
        2 * LCSseq.similarity(answer_tokens, reference_tokens) / token_count,
    )


def _count_matches(left: Sequence[Hashable], right: Sequence[Hashable]) -> int:
    """Return the size of the multiset intersection of `left` and `right`."""
    distinct = set(left)
    common = distinct.intersection(right)
    if not common or len(distinct) == len(left):
        return len(common)
    if len(common) <= _MAX_LINEAR_SCANS:
        return sum(map(min, map(left.count, common), map(right.count, common)))
    left_counts, right_counts = Counter(left), Counter(right)
    return sum(map(min, map(left_counts.__getitem__, common), map(right_counts.__getitem__, common)))
