"""Parsing of costs, latencies, confidences and token counts, with units and locale-specific separators."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from tareweight.inputs.aliases import normalize_text
from tareweight.inputs.batches import SourceContext
from tareweight.inputs.parsers.format_inference import MISSING_VALUE_MARKERS, ColumnFormatDetector, Lookahead
from tareweight.inputs.values import ParseError


class NumberSpec(Struct, frozen=True):
    description: str  # of a valid value, for error messages
    unit_divisors: Mapping[str, float]  # converts each unit to the base unit
    max_value: float = 1e15
    is_integer: bool = False


_TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e3),
    **dict.fromkeys(("us", "μs"), 1e6),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1 / 60),
    "ns": 1e9,
}
_CURRENCY_UNITS = {"$": 1, "us$": 1, "usd": 1, "¢": 100, "cents": 100}
_TOKEN_COUNT_SPEC = NumberSpec("a token count", {"tokens": 1}, is_integer=True)
NUMBER_SPECS = {
    "cost": NumberSpec("a cost in USD, such as 0.002 or $0.002", _CURRENCY_UNITS),
    "latency": NumberSpec("a duration, such as 0.32 (seconds) or 320 ms", _TIME_UNITS),
    "confidence": NumberSpec("a confidence from 0 to 1, such as 0.85 or 85%", {"%": 100}, max_value=1),
    "input_tokens": _TOKEN_COUNT_SPEC,
    "output_tokens": _TOKEN_COUNT_SPEC,
}

_MAX_NUMBER_LENGTH = 100
_HEADER_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?i:latency|duration|time)")
_SPACING_PATTERN = re.compile(r"[\s'’]")
_QUANTITY_PATTERN = re.compile(
    r"(?P<prefix>[^\d.,+-]*)\+?(?P<digits>[\d.,]*\d\.?(?:e[+-]?\d{1,3})?)(?P<suffix>[^\d.,]*)", re.ASCII
)
_DURATION_PATTERN = re.compile(r"(\d{1,3}):(\d\d):(\d\d(?:[.,]\d+)?)", re.ASCII)
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED_NUMBER_PATTERNS = {  # by decimal separator
    ".": re.compile(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_FLOAT_LINES_PATTERN = re.compile(r"[\d.\ne-]*", re.ASCII)


def _compile_decimal_pattern(separator: str) -> re.Pattern[str]:
    """Return a regex for a number in which `separator` cannot be a thousands separator."""
    escaped = re.escape(separator)
    return re.compile(
        rf"(?<![\d.,])(?:0?{escaped}\d+|\d+{escaped}(?:\d\d?|\d{{4,}})"
        rf"|[\d.,]{{4,30}}(?<!{escaped}\d{{3}}){escaped}\d+)(?![\d.,])"
    )


_DECIMAL_PATTERNS = {separator: _compile_decimal_pattern(separator) for separator in ".,"}


class NumberParser:
    """Parses the cells of one numeric column. A unit in the header, as in `latency_ms`, is the default."""

    def __init__(self, spec: NumberSpec, header: str, lookahead: Lookahead, context: SourceContext) -> None:
        self._spec, self._context = spec, context
        self.format_detector = ColumnFormatDetector(_DECIMAL_PATTERNS, lookahead, context.config.decimal)
        words = re.findall(r"[%¢]|[^\W\d_]+", _HEADER_WORD_BOUNDARY.sub(" ", header).casefold())
        units = [word for word in words if word in spec.unit_divisors]
        self._default_divisor = spec.unit_divisors[units[-1]] if units else 1

    def try_fast_path(self, cells: Sequence[Any]) -> Sequence[Any] | None:
        """Parse all `cells` at once if they are unambiguous numbers without units. Otherwise return None."""
        cell_types = set(map(type, cells))
        if self._spec.is_integer:
            return cells if cell_types == {int} and self._is_in_range(cells) else None
        is_float_text = (
            cell_types == {str}
            and _FLOAT_LINES_PATTERN.fullmatch("\n".join(cells))
            and self.format_detector.has_format(".")
        )
        if is_float_text or cell_types <= {int, float}:
            with suppress(ValueError, OverflowError):
                values = [float(cell) / self._default_divisor for cell in cells]
                return values if self._is_in_range(values) else None
        return None

    def __call__(self, cell: Any) -> float | None:
        if cell is None or (type(cell) is str and normalize_text(cell) in MISSING_VALUE_MARKERS):
            return None
        value = math.nan
        with suppress(OverflowError):
            if type(cell) in (int, float):
                value = cell / self._default_divisor
            elif type(cell) is str and len(cell) < _MAX_NUMBER_LENGTH:
                value = self._parse_quantity(_SPACING_PATTERN.sub("", normalize_text(cell)))
        if not 0 <= value <= self._spec.max_value or (self._spec.is_integer and not value.is_integer()):
            raise ParseError(f"is not {self._spec.description}")
        return int(value) if self._spec.is_integer else value

    def _is_in_range(self, values: Sequence[float]) -> bool:
        return min(values) >= 0 and max(values) <= self._spec.max_value

    def _parse_quantity(self, text: str) -> float:
        """Return the value in the base unit, or NaN if `text` is invalid."""
        if self._spec.unit_divisors is _TIME_UNITS and (match := _DURATION_PATTERN.fullmatch(text)):
            hours, minutes, seconds = match.groups()
            return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
        match = _QUANTITY_PATTERN.fullmatch(text)
        if not match:
            return math.nan
        divisors = [
            self._spec.unit_divisors.get(unit, math.nan) for unit in match.group("prefix", "suffix") if unit
        ]
        return self._parse_digits(match["digits"]) / (
            math.prod(divisors) if divisors else self._default_divisor
        )

    def _parse_digits(self, digits: str) -> float:
        separator = self._infer_decimal_separator(digits)
        if _GROUPED_NUMBER_PATTERNS[separator].fullmatch(digits):
            digits = digits.replace("," if separator == "." else ".", "")
        try:
            return float(digits.replace(",", "."))
        except ValueError:
            return math.nan

    def _infer_decimal_separator(self, digits: str) -> str:
        separator = "," if "," in digits else "."
        if not _AMBIGUOUS_NUMBER_PATTERN.fullmatch(digits):
            matches = (key for key, pattern in _GROUPED_NUMBER_PATTERNS.items() if pattern.fullmatch(digits))
            return next(matches, separator)
        if self._spec.is_integer and not digits.endswith(".000"):
            return "." if separator == "," else ","
        if detected_separator := self.format_detector.resolve_format():
            return detected_separator
        # A semicolon delimiter indicates a locale in which "." may be the thousands separator.
        if separator == "." and self._context.delimiter != ";":
            return "."
        raise ParseError(
            'could have a decimal or a thousands separator. Set `decimal: "."` or `decimal: ","`'
        )
