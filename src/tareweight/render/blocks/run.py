"""The layout of a run: its gate, its metrics from most to least reliable, its baseline and examples."""

from tareweight.core.formatting import Unit, format_count, format_value
from tareweight.core.results import Estimate
from tareweight.render.view_models import Block, Cell, EstimateCell, StatusCell, TableBlock, TextBlock
from tareweight.results.metric_names import format_metric_title, format_metric_value
from tareweight.results.run import (
    BaselineComparison,
    LatencySummary,
    MetricDelta,
    RunMetrics,
    RunResult,
    SliceMetrics,
    ThresholdResult,
)

TRIGGER_TITLES = {"refusal": "Refusals", "hedge": "Hedges", "empty": "Empty answers"}
_MAX_GROUP_ROW_COUNT = 20
_NOT_MEASURED = "–"
_Row = tuple[Cell, ...]


def build_blocks(result: RunResult) -> list[Block]:
    blocks: list[Block] = []
    if result.gate:
        blocks.append(_build_gate_table(result.gate))
    if result.canaries and result.canaries.passed:
        blocks.append(TextBlock("Canaries that passed", examples=result.canaries.passed))
    title = "Of what was scored (not to be relied on)" if result.verdict == "invalid" else ""
    blocks.append(TableBlock(title, ("Signal", "Value"), _build_metric_rows(result)))
    if len(result.criteria) > 1:
        blocks.append(_build_criteria_table(result.criteria))
    if len(result.systems) > 1:
        rows = [_build_system_row(name, metrics) for name, metrics in result.systems.items()]
        blocks.append(TableBlock("By system", ("System", "Items", "Success", "Per success", "Latency"), rows))
    blocks += [_build_slice_table(column, slices) for column, slices in result.slices.items()]
    if result.worst_slices:
        rows = [
            (
                f"{worst.column}: {worst.value}",
                EstimateCell(worst.success_rate),
                format_value(worst.other_success_rate),
            )
            for worst in result.worst_slices
        ]
        blocks.append(TableBlock("Slices worse than the rest", ("Slice", "Success", "Elsewhere"), rows))
    baseline = result.baseline
    if baseline:
        blocks.append(_build_baseline_table(baseline))
    if baseline and baseline.examples:
        blocks.append(
            TextBlock(
                f"{baseline.fell:,} went from pass to fail",
                examples=baseline.examples,
                total_count=baseline.fell,
            )
        )
    elif result.failures:
        blocks.append(TextBlock("Worst failures", examples=result.failures, total_count=result.failed))
    if baseline and baseline.improved_examples:
        blocks.append(
            TextBlock(
                f"{baseline.rose:,} went from fail to pass",
                examples=baseline.improved_examples,
                total_count=baseline.rose,
            )
        )
    if result.unscored_examples:
        blocks.append(TextBlock("Unscored", examples=result.unscored_examples, total_count=result.unscored))
    # A table whose every metric is unmeasured has only its first column left.
    return [block for block in blocks if not isinstance(block, TableBlock) or len(block.header) > 1]


def _build_gate_table(limits: list[ThresholdResult]) -> TableBlock:
    """List every limit on all rows. Of many on systems and slices, list those that do not pass first."""
    group_limits = [limit for limit in limits if limit.group]
    title = "Gate"
    if len(group_limits) > _MAX_GROUP_ROW_COUNT:
        group_limits.sort(
            key=lambda limit: (limit.status != "fail", limit.status == "pass", limit.value or 0)
        )
        title += (
            f" ({_MAX_GROUP_ROW_COUNT} of {len(group_limits):,} limits on systems and slices; --json has all)"
        )
    shown_limits = [*(limit for limit in limits if not limit.group), *group_limits[:_MAX_GROUP_ROW_COUNT]]
    return TableBlock(
        title, ("Limit on", "These items", "Limit", ""), list(map(_build_limit_row, shown_limits))
    )


def _build_criteria_table(criteria: dict[str, RunResult]) -> TableBlock:
    columns: dict[str, list[Cell]] = {
        "Criterion": [
            f"{name} (uncertified)" if result.trusted is False else name for name, result in criteria.items()
        ],
        "Passed by the judge": [_build_cell(result.pass_rate) for result in criteria.values()],
        "Mean score": [
            _build_cell(result.mean_score, "number", result.score_range) for result in criteria.values()
        ],
        "Corrected": [_build_cell(result.corrected_pass_rate) for result in criteria.values()],
    }
    return _build_column_table("By criterion", columns)


def _build_slice_table(column: str, slices: dict[str, SliceMetrics]) -> TableBlock:
    """List the slices from the lowest success rate."""
    names = sorted(slices, key=lambda name: rate.value if (rate := slices[name].success_rate) else 1.0)
    shown = {name: slices[name] for name in names[:_MAX_GROUP_ROW_COUNT]}
    changes = [metrics.change for metrics in shown.values()]
    columns: dict[str, list[Cell]] = {
        "Slice": list(shown),
        "Items": [f"{metrics.items:,}" for metrics in shown.values()],
        "Success": [_build_cell(metrics.success_rate) for metrics in shown.values()],
        "Change": [_build_change_cell(delta) if delta else _NOT_MEASURED for delta in changes],
    }
    if any(delta and delta.flagged for delta in changes):
        columns[""] = [StatusCell("worse") if delta and delta.flagged else "" for delta in changes]
    suffix = (
        f" (the lowest {len(shown)} of {len(slices):,}; --json has all)" if len(shown) < len(slices) else ""
    )
    return _build_column_table(f"By {column}{suffix}", columns)


def _build_column_table(title: str, columns: dict[str, list[Cell]]) -> TableBlock:
    """Leave out the columns in which nothing was measured."""
    measured = {name: cells for name, cells in columns.items() if set(cells) != {_NOT_MEASURED}}
    return TableBlock(title, tuple(measured), list(zip(*measured.values(), strict=True)))


def _build_cell(
    estimate: Estimate | None, unit: Unit = "share", axis_range: tuple[float, float] | None = None
) -> Cell:
    return EstimateCell(estimate, unit, axis_range=axis_range) if estimate else _NOT_MEASURED


def _build_metric_rows(result: RunResult) -> list[_Row]:
    qualifier = " (uncertified)" if result.trusted is False else ""
    judged_by = "on every criterion" if len(result.criteria) > 1 else "by the judge"
    estimates: list[tuple[str, Estimate | None, Unit]] = [
        *((f"Check: {name}", estimate, "share") for name, estimate in result.checks.items()),
        *((TRIGGER_TITLES[name], estimate, "share") for name, estimate in result.triggers.items()),
        *((f"Similarity: {name}", estimate, "number") for name, estimate in result.similarity.items()),
        (f"Passed {judged_by}{qualifier}", result.pass_rate, "share"),
        (f"Judge's mean score{qualifier}", result.mean_score, "number"),
        ("Passed by human raters", result.human_pass_rate, "share"),
        ("Passed, corrected by human raters", result.corrected_pass_rate, "share"),
        ("Success", result.success_rate, "share"),
        ("Cost per success", result.cost_per_success, "usd"),
        ("Latency per success", result.latency_per_success, "seconds"),
    ]
    rows: list[_Row] = [
        (title, _build_cell(estimate, unit, result.score_range if estimate is result.mean_score else None))
        for title, estimate, unit in estimates
        if estimate
    ]
    if result.latency:
        rows.append(("Latency", _format_latency(result.latency)))
    if canaries := result.canaries:
        canary_count = canaries.own + canaries.made
        failed_count = canary_count - len(canaries.passed) - canaries.unscored
        rows.append(("Canaries caught", f"{failed_count} of {canary_count}"))
    return rows


def _format_latency(latency: LatencySummary) -> str:
    return f"{format_value(latency.median, 'seconds')} median, {format_value(latency.p95, 'seconds')} p95"


def _build_system_row(name: str, metrics: RunMetrics) -> _Row:
    success = _build_cell(metrics.success_rate)
    cost = _build_cell(metrics.cost_per_success, "usd")
    latency = _format_latency(metrics.latency) if metrics.latency else _NOT_MEASURED
    return name or "(unnamed)", f"{metrics.items:,}", success, cost, latency


def _build_limit_row(limit: ThresholdResult) -> _Row:
    low, high = (
        "unbounded" if bound is None else format_metric_value(limit.name, bound, limit.unit)
        for bound in (limit.low, limit.high)
    )
    measured = low if low == high else f"{low} to {high}"
    if limit.adjusted is not None and limit.value is not None and limit.adjusted < limit.value - 0.0005:
        measured += f" ({format_value(limit.adjusted)} adjusted)"
    requirement = (
        f"{'≥' if limit.at_least else '≤'} {format_metric_value(limit.name, limit.limit, limit.unit)}"
    )
    return limit.title, measured, requirement, StatusCell(limit.status)


def _build_baseline_table(baseline: BaselineComparison) -> TableBlock:
    is_paired = any(delta.paired for delta in baseline.changes.values())
    pairing = f"paired on {format_count(baseline.shared, 'shared question')}" if is_paired else "unpaired"
    rows = [_build_delta_row(metric, delta) for metric, delta in baseline.changes.items()]
    return TableBlock(f"Against {baseline.run}, {pairing}", ("Metric", "Before → after", "Change", ""), rows)


def _build_delta_row(metric: str, delta: MetricDelta) -> _Row:
    values = f"{format_value(delta.before, delta.unit)} → {format_value(delta.after, delta.unit)}"
    return (
        format_metric_title(metric),
        values,
        _build_change_cell(delta),
        StatusCell("worse") if delta.flagged else "",
    )


def _build_change_cell(delta: MetricDelta) -> EstimateCell:
    unit = "points" if delta.unit == "share" else delta.unit
    return EstimateCell(Estimate(delta.value, delta.low, delta.high, delta.n), unit, limit=0)
