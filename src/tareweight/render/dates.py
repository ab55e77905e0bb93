"""Dates as the report displays them."""

from datetime import date


def format_date(value: date, *, with_year: bool = False) -> str:
    day_and_month = f"{value.day} {value:%b}"
    return f"{day_and_month} {value.year}" if with_year else day_and_month
