"""Column-level format inference for ambiguous cells, such as whether 01/02 is in January."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tareweight.inputs.values import ParseError, format_for_error

Lookahead = Callable[[], Iterable[Sequence[Any]]]  # yields a column's remaining cells, batch by batch

# Spellings of a missing number, date or label.
MISSING_VALUE_MARKERS = frozenset(
    {"", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "<na>", "nan", "nat", "null", "none"}
)


class ColumnFormatDetector:
    """Selects a column's format from the config, or from any cell that is valid in only one format."""

    def __init__(
        self,
        patterns: Mapping[str, re.Pattern[str]],
        lookahead: Lookahead,
        configured_format: str | None = None,
    ) -> None:
        """`patterns` maps each format to a regex that finds an unambiguous cell in newline-joined cells."""
        self._patterns, self._lookahead, self._configured_format = patterns, lookahead, configured_format
        self._examples: dict[str, str] = {}  # the first matching cell of each detected format
        self._has_resolved_ambiguity = False
        self._has_scanned_ahead = False

    def scan_cells(self, cells: Iterable[Any]) -> None:
        if self._configured_format:
            return
        lines = "\n".join([cell for cell in cells if type(cell) is str])
        for format_name, pattern in self._patterns.items():
            if format_name not in self._examples and (match := pattern.search(lines)):
                self._examples[format_name] = match[0].strip()

    def describe_conflict(self) -> str | None:
        """Return examples of conflicting formats, if one of them was used to parse an ambiguous cell."""
        if self._has_resolved_ambiguity and len(self._examples) > 1:
            return " and ".join(map(format_for_error, self._examples.values()))
        return None

    def resolve_format(self) -> str | None:
        """Return the format in which to parse an ambiguous cell, or None if no cell determines it."""
        if self._configured_format:
            return self._configured_format
        if not self._examples and not self._has_scanned_ahead:
            self._has_scanned_ahead = True
            for cells in self._lookahead():
                self.scan_cells(cells)
                if self._examples:
                    break
        self._has_resolved_ambiguity = True
        if examples := self.describe_conflict():
            raise ParseError(f"is ambiguous, since the column has both {examples}. Use one format")
        return next(iter(self._examples), None)

    def has_format(self, format_name: str) -> bool:
        """Return whether `format_name` is configured, or is the only format detected so far."""
        if self._configured_format:
            return self._configured_format == format_name
        return list(self._examples) == [format_name]
