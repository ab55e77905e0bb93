"""Parsing of labels and recorded verdicts on pairs, as the probability that b wins."""

from functools import cached_property, lru_cache
from itertools import chain
from typing import Final

from tareweight.core.verdicts import A_WINS, B_WINS, TIE, Order, position_to_winner
from tareweight.inputs.aliases import normalize_header, normalize_text
from tareweight.inputs.batches import SourceContext
from tareweight.inputs.parsers.format_inference import MISSING_VALUE_MARKERS, Lookahead
from tareweight.inputs.parsers.label_words import (
    WINNER_LABELS,
    LabelMap,
    normalize_label,
    parse_numeric_label,
)
from tareweight.inputs.values import ParseError, format_for_error

_COMPARISON_LABELS: Final = {
    **dict.fromkeys(("a>b", "a>>b", "b<a", "b<<a"), A_WINS),
    **dict.fromkeys(("b>a", "b>>a", "a<b", "a<<b"), B_WINS),
    "a=b": TIE,
}


@lru_cache(maxsize=256)
def _parse_winner_label(label: str) -> float | None:
    normalized = normalize_label(label)
    if normalized in _COMPARISON_LABELS:
        return _COMPARISON_LABELS[normalized]
    return None if normalized.startswith("-") else WINNER_LABELS.get(normalize_header(label))


class WinnerParser:
    """Parses one column. `lookahead` yields its remaining cells as text."""

    def __init__(self, lookahead: Lookahead, context: SourceContext, *, is_alpaca_eval: bool = False) -> None:
        self._lookahead, self._context, self._is_alpaca_eval = lookahead, context, is_alpaca_eval
        self._label_map = LabelMap(context.config.label_map)
        self._has_seen_probability = False

    def __call__(self, cell: tuple[str, str, str, Order | None]) -> float | None:
        label, model_a, model_b, order = cell
        if (target := self._label_map.get_target(label)) is not None:
            return self._parse_target(target, order or "ab")
        if normalize_text(label) in MISSING_VALUE_MARKERS:
            return None
        if (winner := _parse_winner_label(label)) is not None:
            return winner
        is_model_a, is_model_b = (
            normalize_text(label) == normalize_text(model) for model in (model_a, model_b)
        )
        if is_model_a != is_model_b:
            return A_WINS if is_model_a else B_WINS
        return self._parse_preference(label) if self._is_alpaca_eval else self._parse_probability(label)

    def _parse_target(self, target: str, order: Order) -> float:
        if target in ("1", "2"):
            return position_to_winner("1" if target == "1" else "2", order)
        if (winner := _parse_winner_label(target)) is None:
            raise ParseError(f"is mapped to {format_for_error(target)}, which is not a, b, 1, 2 or tie")
        return winner

    def _parse_preference(self, label: str) -> float:
        number = parse_numeric_label(label)
        if number is None or number.denominator or not (number.value == 0 or 1 <= number.value <= 2):
            raise ParseError("is not an AlpacaEval preference: expected 1 to 2, or 0 for a draw")
        return number.value - 1 if number.value else TIE

    def _parse_probability(self, label: str) -> float:
        number = parse_numeric_label(label)
        if number == (2, None):
            raise ParseError(
                "is ambiguous: 1 and 2 could refer to the answers or to their presentation order, and a 1 "
                "alone means that b wins. Write a, b or tie, or set `label_map: {1: a, 2: b}`"
            )
        if number is None or not 0 <= (probability := number.value / (number.denominator or 1)) <= 1:
            raise ParseError(
                "is not a, b, tie, one of the row's models, or the probability that b wins. "
                f"Map it, as in `label_map: {{{format_for_error(label)}: a}}`"
            )
        self._has_seen_probability = self._has_seen_probability or probability < 1
        if label.strip() == "1" and not self._has_probabilities:
            self._context.add_warning(
                "a winner of 1 was read as a win for b. If it means the first answer, write a"
            )
        return probability

    @cached_property
    def _has_probabilities(self) -> bool:
        numbers = map(parse_numeric_label, chain.from_iterable(map(set, self._lookahead())))
        return self._has_seen_probability or any(number and number.value < 1 for number in numbers)


def parse_order(label: str) -> Order | None:
    match normalize_header(label):
        case "":
            return None
        case "ab" | "afirst" | "original":
            return "ab"
        case "ba" | "bfirst" | "swapped":
            return "ba"
    raise ParseError("is not a presentation order: expected ab or ba")
