"""Searches a batch of texts for many patterns, trying each only where an array scan finds its prefix."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, repeat
from typing import Final

import numpy as np
from numpy.typing import NDArray

_SEPARATOR: Final = b"\n\0"
_WINDOW_BYTES: Final = 8


PrefixPatterns = Mapping[
    str, str
]  # from a literal prefix, which starts a word, to the pattern that follows it


def build_prefix_filter(pattern_sets: Iterable[PrefixPatterns]) -> NDArray[np.bool_]:
    """Return whether each pair of bytes, as a little-endian integer, can start one of the prefixes."""
    table = np.zeros((256, 256), dtype=np.bool_)
    for pattern_set in pattern_sets:
        for prefix in map(str.encode, pattern_set):
            table[prefix[1] if len(prefix) > 1 else slice(None), prefix[0]] = True
    return table.ravel()


class TextIndex:
    """The texts in one lower-case buffer, each after a NUL, and the words that pass `prefix_filter`."""

    def __init__(self, texts: Sequence[str], prefix_filter: NDArray[np.bool_]) -> None:
        encoded_texts = [text.encode("utf-8", "replace") for text in texts]
        self._end_offsets = np.cumsum(
            np.fromiter(map(len, encoded_texts), np.int64, len(texts)) + len(_SEPARATOR)
        )
        self._buffer = buffer = _SEPARATOR.join([b"", *encoded_texts, b" " * _WINDOW_BYTES]).lower()
        # An element of these overlapping views starts one byte after the byte of the same index.
        count = len(buffer) - _WINDOW_BYTES
        byte_pairs = np.ndarray(count, "<u2", buffer, offset=1, strides=(1,))
        windows = np.ndarray(count, "<u8", buffer, offset=1, strides=(1,))
        indices = np.flatnonzero(np.frombuffer(buffer, np.uint8, count) - np.uint8(ord("a")) >= 26)
        indices = indices[prefix_filter.take(byte_pairs[indices])]
        self._offsets, self._windows = indices + 1, windows[indices]

    def find_matches(self, pattern_set: PrefixPatterns) -> NDArray[np.bool_]:
        """Return whether each text matches any pattern."""
        match_offsets: list[int] = []
        for prefix, pattern in pattern_set.items():
            window = prefix.encode()[:_WINDOW_BYTES]
            has_prefix = self._windows & np.uint64(256 ** len(window) - 1) == int.from_bytes(window, "little")
            if candidates := self._offsets[has_prefix].tolist():
                match = re.compile(f"{prefix}(?:{pattern})".encode()).match  # cached by `re`
                match_offsets += compress(candidates, map(match, repeat(self._buffer), candidates))
        flags = np.zeros(len(self._end_offsets), dtype=np.bool_)
        flags[np.searchsorted(self._end_offsets, match_offsets)] = True
        return flags
