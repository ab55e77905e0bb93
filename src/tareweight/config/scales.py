"""The `scale`, `pass_at` and `verdict_map` settings."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Final

from pydantic import BeforeValidator

from tareweight.core.scales import PASS_FAIL, CategoricalScale, GradeScale, NumericScale

DEFAULT_RANGE: Final = "1-10"
MAX_LABEL_COUNT: Final = 100

_NUMBER = r"-?\d{1,6}(?:\.\d{1,4})?"
_RANGE = re.compile(rf"({_NUMBER}) ?(?:-|–|to|\.\.) ?({_NUMBER})")
# YAML reads a bare yes, no, true or false as a boolean, and does not say which it was.
_BOOLEAN_WORDS: Final = {True: ("yes", "true"), False: ("no", "false")}


def _to_word(value: Any) -> str:
    if isinstance(value, bool):
        return _BOOLEAN_WORDS[value][0]
    if isinstance(value, int | float):
        return f"{value:g}"
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"expected a word or a number, got {value!r}")
    return value.strip()


def _normalize_scale(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, list | tuple):
        return _normalize_labels(value)
    text = str(value).strip().lower()
    if re.fullmatch(r"pass[-/_ ]?fail", text):
        return PASS_FAIL.name
    if not (match := _RANGE.fullmatch(text)):
        raise ValueError(
            "expected pass-fail, a range such as 1-5, or labels from worst to best such as "
            f"[wrong, partial, correct], got {value!r}"
        )
    minimum, maximum = float(match[1]), float(match[2])
    if minimum >= maximum:
        raise ValueError(f"the minimum must be below the maximum, got {value!r}")
    return f"{minimum:g}-{maximum:g}"


def _normalize_labels(values: list[Any] | tuple[Any, ...]) -> str | tuple[str, ...]:
    labels = tuple(map(_to_word, values))
    folded_labels = [label.casefold() for label in labels]
    if not 2 <= len(set(folded_labels)) == len(labels) <= MAX_LABEL_COUNT:
        raise ValueError(f"expected 2 to {MAX_LABEL_COUNT} distinct labels, worst first, got {list(labels)}")
    if {"pass", "fail"} <= set(folded_labels) and folded_labels.index("pass") < folded_labels.index("fail"):
        raise ValueError(f"labels are ordered worst first, so fail must precede pass, got {list(labels)}")
    return PASS_FAIL.name if tuple(folded_labels) == PASS_FAIL.labels else labels


def _normalize_pass_mark(value: Any) -> Any:
    return _to_word(value) if isinstance(value, bool) else value


def _normalize_verdict_map(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    verdict_map: dict[str, str] = {}
    targets_by_folded_word: dict[str, str] = {}
    for key, target in value.items():
        for word in _BOOLEAN_WORDS[key] if isinstance(key, bool) else [_to_word(key)]:
            verdict_map[word] = _to_word(target)
            if targets_by_folded_word.setdefault(word.casefold(), verdict_map[word]) != verdict_map[word]:
                raise ValueError(f"'{word}' is mapped to two verdicts; words are matched ignoring case")
    return verdict_map


ScaleSetting = Annotated[str | tuple[str, ...], BeforeValidator(_normalize_scale)]
PassMark = Annotated[float | str, BeforeValidator(_normalize_pass_mark)]
VerdictMap = Annotated[dict[str, str], BeforeValidator(_normalize_verdict_map)]


def build_scale(setting: str | tuple[str, ...], pass_at: float | str | None, key: str) -> GradeScale:
    """Build a scale from its validated `setting`. Raise `ValueError`, naming `key`, on a bad `pass_at`."""
    if isinstance(setting, tuple):
        return _build_categorical_scale(setting, pass_at, key)
    return PASS_FAIL if setting == PASS_FAIL.name else build_numeric_scale(setting, pass_at, key)


def build_numeric_scale(setting: str, pass_at: float | str | None, key: str) -> NumericScale:
    """Build a range. It passes by default from the first step at least two thirds up."""
    match = _RANGE.fullmatch(setting)
    assert match is not None
    minimum, maximum = float(match[1]), float(match[2])
    scale = NumericScale(minimum, maximum, maximum)
    if pass_at is None:
        grade = next(grade for grade in scale.values if scale.to_score(grade) >= 2 / 3 - 1e-9)
    elif (parsed_grade := scale.parse_value(str(pass_at))) is not None:
        grade = parsed_grade
    else:
        raise ValueError(f"`{key}` must be a number from {minimum:g} to {maximum:g}, got {_to_word(pass_at)}")
    assert grade.score is not None
    return NumericScale(minimum, maximum, grade.score)


def _build_categorical_scale(
    labels: tuple[str, ...], pass_at: float | str | None, key: str
) -> CategoricalScale:
    if pass_at is None:
        return CategoricalScale(labels, len(labels) - 1)
    folded_labels = [label.casefold() for label in labels]
    if (word := _to_word(pass_at)).casefold() not in folded_labels[1:]:
        raise ValueError(f"`{key}` must be one of {', '.join(labels[1:])}, got {word}")
    return CategoricalScale(labels, folded_labels.index(word.casefold()))
