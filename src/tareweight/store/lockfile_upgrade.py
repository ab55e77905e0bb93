"""Conversion of a format 1 lockfile, which holds each figure as text and without its limit."""

import re
from typing import Any, Final

import msgspec
from msgspec import Struct

_FORMAT_1_FIGURE: Final = re.compile(
    r"(?P<status>[a-z]+)? ?(?:(?P<value>\S+) \((?P<low>\S+) to (?P<high>\S+), n=(?P<n>\d+)\))?"
)


class _Format1Record(Struct):
    verdict: str
    date: str
    figures: dict[str, str | dict[str, dict[str, int]] | None]


class _Format1Entry(Struct):
    name: str
    signature: dict[str, Any]
    audit: _Format1Record | None
    calibration: _Format1Record | None


def upgrade_format_1(content: dict[str, Any]) -> dict[str, Any]:
    entries = [
        {
            "name": entry.name,
            "signature": entry.signature,
            "audit": entry.audit and _upgrade_record(entry.audit, ("swap", "padding", "null", "substance")),
            "calibration": entry.calibration and _upgrade_record(entry.calibration, ("confusion",)),
        }
        for entry in msgspec.convert(content.get("judges"), list[_Format1Entry])
    ]
    return {"format": 2, "judges": entries}


def _upgrade_record(record: _Format1Record, required_names: tuple[str, ...]) -> dict[str, Any]:
    if missing_names := [name for name in required_names if name not in record.figures]:
        raise ValueError(f"a record lacks `{missing_names[0]}`")
    figures: dict[str, Any] = {
        name: figure if name == "confusion" else _upgrade_figure(name, str(figure or ""), record.verdict)
        for name, figure in record.figures.items()
    }
    label_count = figures.get("agreement", {}).get("n", 0) if "confusion" in figures else 0
    return {"verdict": record.verdict, "date": record.date, "figures": figures, "labels": label_count}


def _upgrade_figure(name: str, text: str, record_verdict: str) -> dict[str, str]:
    if (match := _FORMAT_1_FIGURE.fullmatch(text)) is None:
        raise ValueError(f"`{name}` is not a figure: {text!r}")
    figure = {"status": record_verdict} | {key: part for key, part in match.groupdict().items() if part}
    if name == "self_preference":
        figure["status"] = "advice"
    elif (name, figure["status"]) == ("substance", "skipped"):  # only `relevance: false` skipped it
        figure["status"] = "waived"
    return figure
