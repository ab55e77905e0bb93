"""The layout of a comparison."""

from typing import NamedTuple

from tareweight.core.formatting import Unit
from tareweight.core.results import Estimate
from tareweight.core.verdicts import TIE
from tareweight.render.view_models import Block, Cell, EstimateCell, TableBlock, TextBlock
from tareweight.results.compare import CompareResult, SystemMetrics
from tareweight.results.run import CanaryResults

_BASIS_DESCRIPTIONS = {
    "live": "judged",
    "recorded": "decided by recorded verdicts",
    "grades": "decided by each answer's own grade",
    "human": "decided by human raters",
}


class _MetricRow(NamedTuple):
    name: str
    a: Estimate | None
    b: Estimate | None
    unit: Unit = "share"

    def to_cells(self) -> tuple[Cell, ...]:
        estimates = self.a, self.b
        return self.name, *(EstimateCell(value, self.unit) if value else "unknown" for value in estimates)


def build_blocks(result: CompareResult) -> list[Block]:
    blocks: list[Block] = []
    is_valid = result.verdict != "invalid"
    if result.win_rate and is_valid:
        blocks += [_build_rate_table(result), TextBlock("Pairs", _describe_pairs(result))]
    if rows := _build_system_rows(result.a, result.b):
        blocks.append(TableBlock("Side by side", ("", result.a.name, result.b.name), rows))
    if result.flips and is_valid:
        blocks.append(TextBlock("Flips", "Each counts as a tie.", result.flips[:1]))
    return blocks + build_canary_blocks(result.canaries)


def build_canary_blocks(canaries: CanaryResults | None) -> list[Block]:
    if not (canaries and canaries.passed):
        return []
    text = f"{len(canaries.passed):,} of {canaries.own + canaries.made:,} known-bad answers beat real ones."
    return [TextBlock("Canaries", text, canaries.passed[:1])]


def _build_rate_table(result: CompareResult) -> TableBlock:
    rates = (
        (f"wins of {result.b.name}, a tie counting half", result.win_rate, TIE),
        ("at equal length", result.length_controlled, TIE),
        ("at equal formatting", result.formatting_controlled, TIE),
        ("corrected by human labels", result.corrected_win_rate, TIE),
        ("pairs that flip with the order", result.flip_rate, None),
        ("pairs whose verdict changes with the order", result.order_disagreement_rate, None),
        ("real answers that beat unrelated ones", result.substance, None),
    )
    rows: list[tuple[Cell, ...]] = [
        (name, EstimateCell(rate, limit=limit)) for name, rate, limit in rates if rate
    ]
    return TableBlock("Quality", ("", "rate"), rows)


def _describe_pairs(result: CompareResult) -> str:
    counts = result.outcomes
    return (
        f"{result.pairs:,} of {result.available:,} {_BASIS_DESCRIPTIONS[result.basis]}: "
        f"{result.a.name} won {counts['a']:,}, {result.b.name} won {counts['b']:,}, "
        f"and {counts['tie']:,} tied. {result.length_note}"
    ).strip()


def _build_system_rows(a: SystemMetrics, b: SystemMetrics) -> list[tuple[Cell, ...]]:
    metrics = [_MetricRow(f"check: {name}", a.checks[name], b.checks[name]) for name in a.checks]
    for name in a.triggers:
        rates = a.triggers[name], b.triggers[name]
        if name == "refusal" or any(rate and rate.value for rate in rates):
            metrics.append(_MetricRow(name, *rates))
    metrics += [
        _MetricRow("success", a.success_rate, b.success_rate),
        _MetricRow("cost of an answer", a.cost, b.cost, "usd"),
        _MetricRow("cost per success", a.cost_per_success, b.cost_per_success, "usd"),
        _MetricRow("mean latency", a.latency, b.latency, "seconds"),
        _MetricRow("latency per success", a.latency_per_success, b.latency_per_success, "seconds"),
    ]
    rows = [metric.to_cells() for metric in metrics if metric.a or metric.b]
    if a.length and b.length:
        rows.append(("mean length", *(f"{length.value:,.0f} characters" for length in (a.length, b.length))))
    return rows
