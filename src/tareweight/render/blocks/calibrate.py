"""A calibration's metrics, its matrix and its disagreements."""

from tareweight.core.formatting import Unit, format_count, format_value
from tareweight.core.results import Estimate
from tareweight.render.messages.calibrate import describe_rater_comparison
from tareweight.render.view_models import Block, Cell, EstimateCell, StatusCell, TableBlock, TextBlock
from tareweight.results.calibrate import AgreementMetrics, CalibrationResult

_MAX_LISTED_IDS = 10


def build_blocks(result: CalibrationResult) -> list[Block]:
    columns = list(next(iter(result.confusion.values())))
    matrix: list[tuple[Cell, ...]] = [
        (f"Human: {label}", *(f"{number:,}" for number in row.values()))
        for label, row in result.confusion.items()
    ]
    blocks: list[Block] = [
        TableBlock(
            "",
            ("Metric", "Value", "Limit", ""),
            _build_limit_rows(result.deciding or result, result) + _build_other_rows(result),
        ),
        TableBlock(
            "Confusion matrix",
            ("", *(f"Judge: {verdict}" for verdict in columns)),
            matrix,
            is_confusion_matrix=True,
        ),
    ]
    if result.kappa_cause:
        blocks.append(TextBlock("No kappa", f"It is undefined: {result.kappa_cause}."))
    if three_way := result.three_way_agreement:
        text = f"The matrix counts each order. Its diagonal, three-way agreement, is {three_way.value:.4f}."
        blocks.append(TextBlock("Ties", text))
    if result.judge_minus_raters:
        blocks.append(TextBlock("Beside the raters", describe_rater_comparison(result)))
    if result.suggested_pass_at is not None:
        blocks.append(
            TextBlock("Pass mark", f"`pass_at: {result.suggested_pass_at:g}` agrees best with these labels.")
        )
    if result.edit:
        changes = f"It fixed {_format_ids(result.edit.fixed)} and broke {_format_ids(result.edit.broke)}."
        blocks.append(TextBlock("Since the judge was last edited", changes))
    if result.unseen:
        title = "Without the labels whose disagreements you saw before the edit"
        blocks.append(
            TableBlock(
                title, ("Metric", "Value"), [row[:2] for row in _build_limit_rows(result.unseen, result)]
            )
        )
    if result.disagreements:
        blocks.append(
            TextBlock(
                format_count(len(result.disagreements), "disagreement"),
                "",
                [*result.disagreements],
                is_expanded=True,
            )
        )
    return blocks


def _format_ids(ids: list[str]) -> str:
    id_list = ", ".join(ids[:_MAX_LISTED_IDS]) + (", …" if len(ids) > _MAX_LISTED_IDS else "")
    return f"{len(ids):,} ({id_list})" if ids else "none"


def _build_limit_rows(metrics: AgreementMetrics, result: CalibrationResult) -> list[tuple[Cell, ...]]:
    rows: list[tuple[Cell, ...]] = []
    for name, limit in result.limits.items():
        unit: Unit = "number" if name == "kappa" else "share"
        estimate: Estimate | None = getattr(metrics, name)
        value = EstimateCell(estimate, unit, limit) if estimate else "–"
        rows.append(
            (
                name.replace("_", " ").capitalize(),
                value,
                f"≥ {format_value(limit, unit)}",
                StatusCell(result.statuses[name]),
            )
        )
    return rows


def _build_other_rows(result: CalibrationResult) -> list[tuple[Cell, ...]]:
    estimates: list[tuple[str, Estimate | None, Unit]] = [
        ("Weighted kappa of scores", result.weighted_kappa, "number"),
        ("Spearman's rho", result.spearman, "number"),
        ("ROC AUC", result.roc_auc, "number"),
        ("Three-way agreement", result.three_way_agreement, "share"),
        ("Three-way kappa", result.three_way_kappa, "number"),
        ("Raters with each other (the ceiling)", result.human_agreement, "share"),
        ("Krippendorff's alpha of the raters", result.krippendorff_alpha, "number"),
    ]
    return [(name, EstimateCell(estimate, unit), "", "") for name, estimate, unit in estimates if estimate]
