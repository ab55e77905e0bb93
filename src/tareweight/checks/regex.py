"""The `regex` check, and user-supplied regular expressions with a time limit."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Final

from tareweight.checks.base import CheckFunction, CheckOutcome, TextCheckSpec, Unscored, truncate_text
from tareweight.core.errors import InputError
from tareweight.core.items import Answer

if TYPE_CHECKING:
    from regex import Pattern

_METACHARACTER: Final = re.compile(r"[\\.^$*+?{}\[\]|()]")
# A fixed-length sequence, perhaps with one final repeat, cannot backtrack. Both libraries read these alike.
_LINEAR_PATTERN: Final = re.compile(
    r"(?:(?:[^\\.^$*+?{}\[\]|()]|\\[d.$-]|\[[\w-]+\])(?:\{\d\d?\})?)+(?:(?<!\})\+)?"
)
_MAX_TIMEOUTS: Final = 3  # after this many, the timeout drops from one second to milliseconds


@lru_cache(maxsize=256)
def compile_regex(pattern: str, *, ignore_case: bool = False) -> "Pattern[str]":
    """Compile `pattern` with the `regex` library, which supports timeouts and Unicode properties."""
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"'{truncate_text(pattern)}' is not a regular expression: {error}.") from error


class TimeLimitedPattern:
    """A pattern whose search times out on catastrophic backtracking."""

    def __init__(self, pattern: str, *, ignore_case: bool = False) -> None:
        self._search = compile_regex(pattern, ignore_case=ignore_case).search
        self._timeout_count = 0

    def find_match(self, text: str) -> str | Unscored | None:
        """Return the first matching substring, None if there is none, or `Unscored` on a timeout."""
        # One second for each of a million answers would still hang the run.
        timeout = 1.0 if self._timeout_count < _MAX_TIMEOUTS else 0.002 + len(text) * 1e-6
        try:
            match = self._search(text, timeout=timeout)
        except (TimeoutError, MemoryError):
            self._timeout_count += 1
            return Unscored("the pattern backtracks too much on this answer: avoid nested quantifiers")
        return None if match is None else match[0]


class RegexCheck(TextCheckSpec, frozen=True):
    pattern: str | int
    absent: bool = False
    ignore_case: bool = False

    def build_check(self) -> CheckFunction:
        pattern = str(self.pattern)
        if not pattern:
            raise InputError("`pattern` is empty, so every answer would match.")
        mismatch_reason = f"does not match {truncate_text(pattern)}"
        if not (self.absent or self.ignore_case or _METACHARACTER.search(pattern)):
            return lambda text, row: None if pattern in text else mismatch_reason
        if not (self.absent or self.ignore_case) and _LINEAR_PATTERN.fullmatch(pattern):
            with suppress(re.error):
                search = re.compile(pattern).search  # several times faster than a search with a timeout
                return lambda text, row: None if search(text) else mismatch_reason
        find_match = TimeLimitedPattern(pattern, ignore_case=self.ignore_case).find_match

        def check_presence(text: str, row: Answer) -> CheckOutcome:
            match = find_match(text)
            return None if isinstance(match, str) else match or mismatch_reason

        def check_absence(text: str, row: Answer) -> CheckOutcome:
            match = find_match(text)
            if isinstance(match, str):
                return f"has '{truncate_text(match)}', which matches {truncate_text(pattern)}"
            return match

        return check_absence if self.absent else check_presence
