"""Parsing of dates and times to Unix time. A time without a zone is in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from tareweight.inputs.aliases import normalize_text
from tareweight.inputs.batches import SourceContext
from tareweight.inputs.parsers.format_inference import MISSING_VALUE_MARKERS, ColumnFormatDetector, Lookahead
from tareweight.inputs.values import ParseError

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, None)
}
# Hours east of UTC. CST, IST and BST are omitted because they are ambiguous.
_UTC_OFFSETS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "jst": 9, "est": -5, "edt": -4, "cdt": -5}
_UTC_OFFSETS |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_ISO_PATTERN = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:[0-5]\d)?)?")
_NUMBER_PATTERN = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d\d)?", re.ASCII)
_TIME_PATTERN = re.compile(
    r"(?<!\d)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<meridiem>[ap])\.?m\b\.?)? ?"
    rf"(?P<zone>{'|'.join(_UTC_OFFSETS)})? ?"
    r"(?:(?P<sign>[+-])(?P<offset_hours>[01]?\d)(?::?(?P<offset_minutes>[0-5]\d))?(?!\d))?",
    re.ASCII,
)
# Zone descriptions, weekdays, prepositions, ordinal suffixes and separators.
_IGNORED_PATTERN = re.compile(
    r"\([a-z ]+\)$|\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|at)\b"
    r"|(?<=\d)(?:st|nd|rd|th|t)\b|[-/.,年月日]"
)
_TOKEN_PATTERN = re.compile(r"[0-9]+|[a-z]+|\S")
_OVER_12, _UP_TO_12, _YEAR = r"(?:1[3-9]|2\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"\d\d(?:\d\d)?(?!\d)"
_DATE_ORDER_PATTERNS = {
    order: re.compile(rf"(?m)^[^\d\n]{{0,12}}{first}[-/. ]{{1,2}}{second}[-/. ]{{1,2}}{_YEAR}")
    for order, first, second in (("day-first", _OVER_12, _UP_TO_12), ("month-first", _UP_TO_12, _OVER_12))
}
_UNIX_EPOCH = datetime(1970, 1, 1)
_UNIX_EPOCH_SERIAL_DATE = 25569  # spreadsheets count days from 30 December 1899
_MIN_YEAR, _MAX_YEAR = 1900, 2199
_MAX_DATE_LENGTH = 80
_INVALID_DATE_MESSAGE = "is not a date such as 2026-11-13, 13 Nov 2026 or 2026-11-13 09:30"


class DateParser:
    """Parses the cells of one timestamp column."""

    def __init__(self, lookahead: Lookahead, context: SourceContext) -> None:
        self._configured_order = context.config.dates
        self.format_detector = ColumnFormatDetector(_DATE_ORDER_PATTERNS, lookahead, self._configured_order)

    def try_fast_path(self, cells: Sequence[Any]) -> Sequence[Any] | None:
        """Parse all `cells` at once if they are ISO 8601. Otherwise return None."""
        with suppress(TypeError, ValueError):
            if all(map(_ISO_PATTERN.fullmatch, cells)):
                return list(map(_to_unix_time, map(datetime.fromisoformat, cells)))
        return None

    def __call__(self, cell: Any) -> float | None:
        if cell is None:
            return None
        text = " ".join(normalize_text(str(cell)).split())
        if text in MISSING_VALUE_MARKERS:
            return None
        if len(text) > _MAX_DATE_LENGTH:
            raise ParseError(_INVALID_DATE_MESSAGE)
        try:
            if _NUMBER_PATTERN.fullmatch(text):
                return _parse_numeric_date(text)
            return _to_unix_time(self._parse_datetime(text))
        except ParseError:
            raise
        except (ValueError, OverflowError):
            raise ParseError(_INVALID_DATE_MESSAGE) from None

    def _parse_datetime(self, text: str) -> datetime:
        if re.fullmatch(r"\d{8}t\d{6}z?", text):
            return datetime.fromisoformat(text.upper())
        time_match = _TIME_PATTERN.search(text)
        if time_match:
            text = f"{text[: time_match.start()]} {text[time_match.end() :]}".strip()
        midnight = self._parse_date(_TOKEN_PATTERN.findall(_IGNORED_PATTERN.sub(" ", text)))
        return midnight + _parse_time_of_day(time_match) if time_match else midnight

    def _parse_date(self, tokens: list[str]) -> datetime:
        months = [_MONTH_NUMBERS[token] for token in tokens if token in _MONTH_NUMBERS]
        numbers = [token for token in tokens if token.isascii() and token.isdecimal()]
        if len(tokens) != 3 or len(months) > 1 or len(months) + len(numbers) != 3:
            raise ValueError
        if len(numbers[0]) == 4:
            month = months[0] if months else int(numbers[1])
            return datetime(_parse_year(numbers[0]), month, int(numbers[-1]))
        year, first = _parse_year(numbers[-1]), int(numbers[0])
        if months:
            return datetime(year, months[0], first)
        second = int(numbers[1])
        return (
            datetime(year, second, first)
            if self._is_day_first(first, second)
            else datetime(year, first, second)
        )

    def _is_day_first(self, first: int, second: int) -> bool:
        if first == second or max(first, second) > 12 or min(first, second) == 0:
            is_day_first, order = first > 12, self._configured_order
            if order and first != second and is_day_first != (order == "day-first"):
                raise ParseError(f"is not a valid date under `dates: {order}`")
            return is_day_first
        if detected_order := self.format_detector.resolve_format():
            return detected_order == "day-first"
        raise ParseError(
            "could have the day or the month first. Set `dates: day-first` or `dates: month-first`"
        )


def _parse_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        return year + (2000 if year < 69 else 1900)  # the POSIX pivot year
    if len(digits) != 4 or not _MIN_YEAR <= year <= _MAX_YEAR:
        raise ValueError
    return year


def _parse_time_of_day(match: re.Match[str]) -> timedelta:
    """Return the offset from midnight UTC, which may be negative or exceed one day."""
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if hour > (12 if match["meridiem"] else 23) or minute > 59 or second >= 61:
        raise ValueError
    if match["meridiem"]:
        hour = hour % 12 + (12 if match["meridiem"] == "p" else 0)
    offset_minutes = _UTC_OFFSETS.get(match["zone"], 0) * 60
    if match["sign"]:
        sign = -1 if match["sign"] == "-" else 1
        offset_minutes = sign * (int(match["offset_hours"]) * 60 + int(match["offset_minutes"] or 0))
    return timedelta(hours=hour, minutes=minute - offset_minutes, seconds=second)


def _parse_numeric_date(digits: str) -> float:
    """Parse YYYYMMDD[hhmmss], a spreadsheet serial date, or Unix time in s, ms, µs or ns."""
    if len(digits) in (8, 14) and digits.isdecimal() and digits.startswith(("19", "20")):
        return _to_unix_time(datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}"))
    number = float(digits.replace(",", "."))
    if 30_000 <= number < 80_000:
        return round((number - _UNIX_EPOCH_SERIAL_DATE) * 86_400, 3)
    for ticks_per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / ticks_per_second < 7e9:
            return number / ticks_per_second
    raise ValueError


def _to_unix_time(value: datetime) -> float:
    if not _MIN_YEAR <= value.year <= _MAX_YEAR:
        raise ValueError
    return value.timestamp() if value.tzinfo else (value - _UNIX_EPOCH).total_seconds()
