"""sacreBLEU's sentence BLEU (Post, 2018), with the n-grams of a whole batch matched in arrays."""

from array import array
from collections.abc import Sequence
from typing import Final
from unicodedata import normalize

import numpy as np
import sacrebleu
from numpy.typing import NDArray

from tareweight.checks.tokenization import has_unspaced_script, separate_unspaced_characters

MAX_ORDER: Final = 4
DESCRIPTION: Final = f"sacreBLEU {sacrebleu.__version__} sentence BLEU, tokeniser 13a"

_TOKENIZER: Final = sacrebleu.BLEU().tokenizer


class _Vocabulary(dict[str, bytes]):
    """Maps a word to its tokens' ids, packed as int64. Tokenizing word by word gives the same tokens."""

    def __init__(self) -> None:
        self.token_ids: dict[str, int] = {}

    def __missing__(self, word: str) -> bytes:
        tokens = [word] if word.isalnum() else _TOKENIZER(word).split()
        ids = [self.token_ids.setdefault(token, len(self.token_ids)) for token in tokens]
        self[word] = packed_ids = array("q", ids).tobytes()
        return packed_ids

    def encode_text(self, text: str) -> bytes:
        text = normalize("NFC", text.rstrip())
        if has_unspaced_script(text):
            text = separate_unspaced_characters(text)
        return b"".join(map(self.__getitem__, text.split(" ")))


def compute_bleu(pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
    """Return the score of each (answer, reference) pair, from 0 to 1."""
    vocabulary = _Vocabulary()
    encoded_texts = [vocabulary.encode_text(text) for pair in pairs for text in pair]
    token_ids = np.frombuffer(b"".join(encoded_texts), np.int64)
    lengths = np.fromiter(map(len, encoded_texts), np.int64, len(encoded_texts)) // token_ids.itemsize
    match_counts = _count_ngram_matches(token_ids, lengths, len(vocabulary.token_ids))
    return _combine_precisions(match_counts, lengths[::2], lengths[1::2])


def _combine_precisions(
    match_counts: NDArray[np.int64], answer_lengths: NDArray[np.int64], reference_lengths: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Apply sacreBLEU's defaults for sentences: exponential smoothing, and only the orders that occur."""
    ngram_counts = answer_lengths[:, None] - np.arange(MAX_ORDER)
    smoothed_counts = np.where(match_counts > 0, match_counts, 0.5 ** np.cumsum(match_counts == 0, axis=1))
    log_precisions = np.log(smoothed_counts / np.maximum(ngram_counts, 1)) * (ngram_counts > 0)
    mean_log_precision = log_precisions.sum(axis=1) / np.clip(answer_lengths, 1, MAX_ORDER)
    log_brevity_penalty = np.minimum(1 - reference_lengths / np.maximum(answer_lengths, 1), 0)
    return np.where(match_counts[:, 0] > 0, np.exp(mean_log_precision + log_brevity_penalty), 0.0)


def _count_ngram_matches(
    token_ids: NDArray[np.int64], lengths: NDArray[np.int64], vocabulary_size: int
) -> NDArray[np.int64]:
    """Return the clipped match counts by pair and order. The texts alternate between answer and reference."""
    pair_count = len(lengths) // 2
    text_indices = np.repeat(np.arange(len(lengths)), lengths)
    text_ends = np.cumsum(lengths)
    positions = np.arange(len(token_ids))  # of each candidate n-gram's last token
    group_ids = text_indices // 2  # equal for the same (n-1)-gram in the same pair
    match_counts = np.zeros((pair_count, MAX_ORDER), np.int64)
    for order_index in range(MAX_ORDER):
        keys, group_ids = np.unique(group_ids * vocabulary_size + token_ids[positions], return_inverse=True)
        counts = np.bincount(2 * group_ids + (text_indices & 1), minlength=2 * len(keys))
        clipped_counts = np.minimum(counts[::2], counts[1::2])
        pair_indices = np.empty(len(keys), np.int64)
        pair_indices[group_ids] = text_indices // 2
        match_counts[:, order_index] = np.bincount(pair_indices, clipped_counts, pair_count)
        # Only an n-gram that matches can be the start of a longer match.
        is_extensible = (clipped_counts[group_ids] > 0) & (positions + 1 < text_ends[text_indices])
        positions = positions[is_extensible] + 1
        group_ids, text_indices = group_ids[is_extensible], text_indices[is_extensible]
    return match_counts
