"""The `month` check: the month that an answer names is the month of a date in its question."""

from typing import Self

from msgspec.structs import replace

from tareweight.checks.base import CheckFunction, CheckOutcome, CheckSpec, Unscored
from tareweight.checks.month_extraction import MONTH_NAMES, find_named_months, find_numeric_dates
from tareweight.config.models import Config
from tareweight.core.formatting import format_list
from tareweight.core.items import Answer


class MonthCheck(CheckSpec, frozen=True):
    column: str = "question"
    _date_order: str | None = None

    def resolve_options(self, config: Config) -> Self:
        return replace(self, _date_order=config.dates)

    def build_check(self) -> CheckFunction:
        column, date_order = self.column, self._date_order

        def check_answer(text: str, row: Answer) -> CheckOutcome:
            answer_months = set(find_named_months(text, require_number=False))
            if not answer_months:
                return None
            source_text = str(row.get_column(column) or "")
            dates = find_numeric_dates(source_text, date_order)
            expected_months = dates.months.union(find_named_months(source_text, require_number=True))
            if answer_months & expected_months:
                return None
            if dates.ambiguous:
                return Unscored(f"{dates.ambiguous[0]} is ambiguous: set `dates` to day-first or month-first")
            actual = _format_months(answer_months)
            if not expected_months:
                return Unscored(f"the answer names {actual}, but the {column} has no date")
            return f"names {actual}, but the date in the {column} is in {_format_months(expected_months)}"

        return check_answer


def _format_months(months: set[int]) -> str:
    return format_list([MONTH_NAMES[month] for month in sorted(months)])
