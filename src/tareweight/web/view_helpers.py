"""The functions that the templates of `tare view` call."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup, escape

from tareweight.core.formatting import Unit, format_value
from tareweight.core.preferences import resolve_winner
from tareweight.core.results import Estimate
from tareweight.core.verdicts import Grade, get_preferred_side
from tareweight.render.escaping import escape_control_characters
from tareweight.render.links import build_url
from tareweight.results.run import RunResult
from tareweight.store.item_results import ItemJudgement
from tareweight.store.view.rows import ItemRow
from tareweight.workflows.review.tasks import format_key

_SNIPPET_LENGTH = 220
_LENGTH_BEFORE_MATCH = 50


class Chip(NamedTuple):
    text: str
    style: str  # a class in site.css


class MetricEstimate(NamedTuple):
    metric: str
    estimate: Estimate
    unit: Unit


def build_item_url(
    row: ItemRow, list_query: Mapping[str, str] | None = None, index: int | None = None
) -> str:
    position = row.reference.position if row.run_id else None
    key = format_key(row.reference.key)
    return build_url(
        "item", key=key, run=row.run_id, row=position, list=urlencode(list_query or {}), index=index
    )


def build_group_filters(group: Mapping[str, str]) -> dict[str, str]:
    """Return the filters for a system or a slice, given as {column: value}."""
    return dict(
        ("system", value) if column == "system" else ("slice", f"{column}={value}")
        for column, value in group.items()
    )


def build_metric_filters(metric: str) -> dict[str, str]:
    """Return the filters for the items that count against a metric of a run."""
    kind, _, name = metric.removeprefix("drop.").partition(".")
    filters_by_kind = {
        "checks": {"check": name},
        "triggers": {"trigger": name},
        "criteria": {"criterion": name, "verdict": "fail"},
        "pass_rate": {"verdict": "fail"},
        "mean_score": {"criterion": name, "verdict": "judged"},
        "human_pass_rate": {"label": "fail"},
        "corrected_pass_rate": {"label": "any"},
        "success_rate": {"outcome": "failure"},
    }
    return filters_by_kind.get(kind, {})


def build_value_chip(value: Grade | float) -> Chip:
    if isinstance(value, Grade):
        cell = value.to_cell()
        return Chip(cell if isinstance(cell, str) else f"{cell:g}", value.name)
    side = get_preferred_side(value)
    return Chip("tie", "") if side == "tie" else Chip(f"{side.upper()} wins", "accent")


def build_judgement_chip(judgement: ItemJudgement) -> Chip:
    value = resolve_winner(judgement.votes) if judgement.votes else judgement.grade
    return Chip("unscored", "unscored") if value is None else build_value_chip(value)


def list_failure_reasons(row: ItemRow) -> list[tuple[str, str]]:
    """Return the name and the reason of each check and criterion that did not pass."""
    reasons = [
        (check.name, check.reason or "failed") for check in row.results.checks if check.passed is False
    ]
    for name, judgement in row.judgements.items():
        if not judgement.votes and not (judgement.grade and judgement.grade.passed):
            reasons.append((name or "judge", judgement.cause or judgement.reason or "failed"))
    if row.is_clean is False:
        reasons += [(name, "detected") for name in row.results.fired_triggers if name in ("refusal", "empty")]
    return reasons


def render_snippet(text: str, search: str = "") -> Markup:
    """Return one line of `text`, around the first occurrence of `search`, which is marked."""
    match = re.search(re.escape(search), text, re.IGNORECASE) if search else None
    if match is None:
        return _render_line(text[:_SNIPPET_LENGTH]) + ("…" if text[_SNIPPET_LENGTH:] else "")
    start = max(match.start() - _LENGTH_BEFORE_MATCH, 0)
    return Markup("{}{}<mark>{}</mark>{}").format(
        "…" if start else "",
        _render_line(text[start : match.start()]),
        _render_line(match[0]),
        render_snippet(text[match.end() :]),
    )


def _render_line(text: str) -> Markup:
    return escape(escape_control_characters(text))


def list_metrics(result: RunResult) -> list[MetricEstimate]:
    """Return a run's estimates, without the triggers that never fired."""
    metrics: dict[str, tuple[Estimate | None, Unit]] = {"success_rate": (result.success_rate, "share")}
    if not result.criteria:
        metrics |= {"pass_rate": (result.pass_rate, "share"), "mean_score": (result.mean_score, "number")}
    for name, criterion_result in result.criteria.items():
        metrics[f"criteria.{name}"] = criterion_result.pass_rate, "share"
        metrics[f"mean_score.{name}"] = criterion_result.mean_score, "number"
    metrics["human_pass_rate"] = result.human_pass_rate, "share"
    metrics["corrected_pass_rate"] = result.corrected_pass_rate, "share"
    metrics |= {f"checks.{name}": (rate, "share") for name, rate in result.checks.items()}
    metrics |= {
        f"triggers.{name}": (rate, "share") for name, rate in result.triggers.items() if rate and rate.value
    }
    metrics |= {f"similarity.{name}": (score, "number") for name, score in result.similarity.items()}
    metrics["cost_per_success"] = result.cost_per_success, "usd"
    return [
        MetricEstimate(metric, estimate, unit) for metric, (estimate, unit) in metrics.items() if estimate
    ]


def list_details(row: ItemRow) -> list[tuple[str, str]]:
    """Return the name and text of each field of `row` that no other panel shows."""
    item = row.item
    numbers: dict[str, tuple[float | None, Unit]] = {
        "Cost": (item.get_column("cost"), "usd"),
        "Latency": (item.get_column("latency"), "seconds"),
        "Confidence": (item.get_column("confidence"), "share"),
        **{name: (score, "number") for name, score in row.similarity.items()},
    }
    names = ("system", "model", "input_tokens", "output_tokens")
    details = {name.replace("_", " ").capitalize(): str(item.get_column(name) or "") for name in names}
    details["Time"] = "" if item.timestamp is None else format_time(item.timestamp)
    details |= {
        name: format_value(value, unit) for name, (value, unit) in numbers.items() if isinstance(value, float)
    }
    return [(name, text) for name, text in details.items() if text]


def format_judge_name(judge: str) -> str:
    """Drop the mode and the digest from the text of a signature."""
    return re.sub(r" \((?:rubric|pairwise), \w+\)$", "", judge)


def format_time(timestamp: float) -> str:
    """Format a time in the server's time zone."""
    time = datetime.fromtimestamp(timestamp, UTC).astimezone()
    return f"{time.day} {time:%b %Y, %H:%M}"
