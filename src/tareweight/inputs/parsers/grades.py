"""Parsing of labels and recorded verdicts on single answers, on any scale."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from tareweight.config.judge import Judge
from tareweight.core.scales import CategoricalScale, NumericScale
from tareweight.core.verdicts import FAIL, PASS, Grade
from tareweight.inputs.aliases import normalize_text
from tareweight.inputs.batches import SourceContext
from tareweight.inputs.parsers.format_inference import MISSING_VALUE_MARKERS, Lookahead
from tareweight.inputs.parsers.label_words import (
    GRADE_LABELS,
    LabelMap,
    NumericLabel,
    normalize_label,
    parse_numeric_label,
    suggest_range,
)
from tareweight.inputs.values import ParseError, format_for_error, parse_json_cell, to_text

_BOOLEAN_SYNONYMS = {"true": "yes", "false": "no"}  # YAML reads the scale [false, true] as [no, yes]


class OffScaleError(ParseError):
    """A number outside the range of a numeric scale."""


class GradeParser:
    """Parses one column. `lookahead` yields its remaining cells as text."""

    def __init__(
        self,
        lookahead: Lookahead,
        context: SourceContext,
        judge: Judge | None = None,
        *,
        is_human: bool = True,
    ) -> None:
        judge = judge or context.config.judge
        self._lookahead, self._context = lookahead, context
        self.scale = judge.human_grade_scale if is_human else judge.grade_scale
        if is_human and judge.human_pass_at is not None and self.scale.score_range is None:
            self.scale = judge.human_numeric_scale
        self.has_own_scale = is_human and judge.human_scale is not None
        self._scale_key = "human_scale" if is_human and judge.scale != Judge().scale else "scale"
        self._label_map = LabelMap(({} if is_human else judge.verdict_map) | context.config.label_map)
        self.max_score: float | None = None
        self._has_scores = False

    def __call__(self, label: str) -> Grade | None:
        target = self._label_map.get_target(label)
        if target is not None and (grade := self._parse_word(target) or self.scale.parse_value(target)):
            return grade
        if isinstance(self.scale, CategoricalScale) and (grade := self.scale.parse_value(label)):
            return grade
        if target is not None:
            raise ParseError(
                f"is mapped to {format_for_error(target)}, which is not on the scale {self.scale.name}"
            )
        if normalize_text(label) in MISSING_VALUE_MARKERS:
            return None
        if grade := self._parse_word(label):
            return grade
        if number := parse_numeric_label(label):
            return self._parse_number(number)
        example = "pass" if self.scale.score_range is None else self.scale.values[-1].to_cell()
        raise ParseError(
            f"is not a known label. Write {self._describe_values()}, or map it, as in "
            f"`label_map: {{{format_for_error(label)}: {example}}}`"
        )

    def parse_probabilities(self, cell: Any) -> dict[str, float] | None:
        """Parse probabilities by label, or a list with one for each value of the scale, worst first."""
        value = parse_json_cell(cell)
        if not value:
            return None
        grades: Iterable[Grade | None] = ()
        if type(value) is dict:
            grades, value = map(self._parse_probability_key, value), list(value.values())
        elif type(value) is list and len(value) == len(self.scale.values):
            grades = self.scale.values
        grades = list(grades)
        if not grades or not all(type(number) in (int, float) and 0 <= number <= 1 for number in value):
            raise ParseError(f"is not a probability for each value of the scale {self.scale.name}")
        probabilities: dict[str, float] = {}
        for grade, probability in zip(grades, value, strict=True):
            if grade:
                key = str(grade.to_cell())
                probabilities[key] = probabilities.get(key, 0.0) + probability
        return probabilities

    def _parse_probability_key(self, label: str) -> Grade | None:
        return self.scale.parse_value(self._label_map.get_target(label) or label) or self(label)

    def _parse_word(self, label: str) -> Grade | None:
        word = normalize_label(label)
        if isinstance(self.scale, NumericScale) or self.scale.is_pass_fail:
            return GRADE_LABELS.get(word)
        # Beside ordered labels, a word such as "ok" could be a level that is missing from the scale.
        grades = {"pass": PASS, "fail": FAIL} | {
            normalize_label(str(grade.to_cell())): grade for grade in self.scale.values
        }
        return grades.get(word) or grades.get(_BOOLEAN_SYNONYMS.get(word, word))

    def _parse_number(self, number: NumericLabel) -> Grade:
        scale, is_bit = self.scale, number.value in (0, 1) and number.denominator is None
        if isinstance(scale, CategoricalScale):
            if is_bit and scale.is_pass_fail:
                return PASS if number.value else FAIL
            if number.denominator is None and (grade := scale.parse_value(f"{number.value:g}")):
                return grade
            raise ParseError(f"is not {self._describe_values()}{self._suggest_scale(number)}")
        if is_bit and self._is_binary:
            return PASS if number.value else FAIL
        self._has_scores = True
        score = number.value
        if number.denominator == 100 and scale.score_range == (0, 1):
            score /= 100
        elif number.denominator not in (None, scale.maximum):
            raise OffScaleError(f"is not on the scale {scale.name}")
        if not scale.contains_score(score):
            raise OffScaleError(f"is outside the scale {scale.name}{self._suggest_scale(number)}")
        self.max_score = score if self.max_score is None else max(score, self.max_score)
        return scale.to_grade(score)

    def _iter_remaining_numbers(self) -> Iterator[NumericLabel]:
        labels = chain.from_iterable(map(set, self._lookahead()))
        return filter(None, (parse_numeric_label(to_text(label)) for label in labels))

    @cached_property
    def _is_binary(self) -> bool:
        """Whether 0 and 1 mean fail and pass although the scale is numeric."""
        scale = self.scale
        assert isinstance(scale, NumericScale)
        if self._has_scores or self.has_own_scale or (scale.minimum <= 0 < scale.pass_at <= 1):
            return False
        has_zero = False
        for number in self._iter_remaining_numbers():
            if number.value not in (0, 1) or number.denominator:
                return False
            has_zero = has_zero or number.value == 0
        if not has_zero:
            raise ParseError(f"could be a pass or the lowest score. Write pass, or 1/{scale.maximum:g}")
        self._context.add_warning(
            f"a column of 0s and 1s was read as fail and pass, not as scores from {scale.minimum:g} to "
            f"{scale.maximum:g}. If they are scores, write them as in 1/{scale.maximum:g}"
        )
        return True

    def _describe_values(self) -> str:
        if isinstance(self.scale, NumericScale):
            return f"pass, fail or a score from {self.scale.minimum:g} to {self.scale.maximum:g}"
        return "pass or fail" if self.scale.is_pass_fail else f"one of {', '.join(self.scale.labels)}"

    def _suggest_scale(self, number: NumericLabel) -> str:
        scores = {number.value, *(other.value for other in self._iter_remaining_numbers())}
        setting = suggest_range(scores) or "MIN-MAX"
        return f". For such scores, set `{self._scale_key}: {setting}` under `judge`"
