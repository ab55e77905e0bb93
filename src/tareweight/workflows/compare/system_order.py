"""Which of two systems in one source is the old one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tareweight.core.errors import InputError

# A higher index is newer. `current` is old beside `candidate`, and new beside `previous`.
_WORDS_BY_AGE = (
    "old older previous prev before legacy original orig base baseline control champion incumbent",
    "main master trunk prod production stable current existing",
    "",
    "new newer after next candidate challenger treatment branch pr feature head dev staging experiment "
    "experimental proposed revised updated",
)
_AGE_INDICES = {word: index for index, words in enumerate(_WORDS_BY_AGE) for word in words.split()}
_UNKNOWN_AGE_INDEX = _WORDS_BY_AGE.index("")
_WORD_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A version or an ISO date. A bare number may be a model's size, which implies no order.
_VERSION_PATTERN = re.compile(
    r"(?<![a-z])(?:v|version[ _-]?)(\d{1,9}(?:\.\d{1,9})*)|(\d{4}-\d\d-\d\d)", re.IGNORECASE
)


class SystemOrder(NamedTuple):
    old: str
    new: str
    is_assumed: bool = False  # the names imply no order, so they keep the order in which they were given


def order_systems(names: Sequence[str], old_name: str | None) -> SystemOrder:
    """Order two `names` by `old_name`, or else by conventional words, version numbers or dates."""
    first, second = names
    if old_name is not None:
        if old_name not in names:
            raise InputError(f"--old must be {first!r} or {second!r}, got {old_name!r}.")
        return SystemOrder(old_name, second if old_name == first else first)
    for first_key, second_key in (_get_age_keys(first, second), _get_version_keys(first, second)):
        if first_key != second_key:
            return SystemOrder(first, second) if first_key < second_key else SystemOrder(second, first)
    return SystemOrder(first, second, is_assumed=True)


def _get_age_keys(*names: str) -> list[list[int]]:
    first, second = ({word.lower() for word in _WORD_PATTERN.findall(name)} for name in names)
    return [[_get_age_index(first - second)], [_get_age_index(second - first)]]


def _get_age_index(words: set[str]) -> int:
    """`words` are those that only one of the names has. Contradictory words imply nothing."""
    if words in ({"a"}, {"b"}):
        return _AGE_INDICES["old" if "a" in words else "new"]
    indices = {_AGE_INDICES[word] for word in words if word in _AGE_INDICES}
    return indices.pop() if len(indices) == 1 else _UNKNOWN_AGE_INDEX


def _get_version_keys(*names: str) -> list[list[int]]:
    """Return each name's version numbers, if the names differ in nothing else. No version is the oldest."""
    if len({_VERSION_PATTERN.sub("", name).strip(" _-").lower() for name in names}) > 1:
        return [[], []]
    versions = (" ".join(match[0] for match in _VERSION_PATTERN.finditer(name)) for name in names)
    return [[int(number) for number in re.findall(r"\d+", version)] for version in versions]
