"""The layout function of each result type."""

from collections.abc import Callable, Mapping
from typing import Any, Final

from tareweight.core.formatting import format_count, format_value
from tareweight.core.results import Result
from tareweight.render import blocks as layouts
from tareweight.render.view_models import Block, TextBlock
from tareweight.results.criteria import CriteriaResult

# The lambdas defer each attribute access, which imports the layout.
_LAYOUTS: Final[Mapping[str, Callable[[Any], list[Block]]]] = {
    "audit": lambda result: layouts.audit.build_blocks(result),
    "calibrate": lambda result: layouts.calibrate.build_blocks(result),
    "compare": lambda result: layouts.compare.build_blocks(result),
    "rank": lambda result: layouts.rank.build_blocks(result),
    "report": lambda result: layouts.report.build_blocks(result),
    "run": lambda result: layouts.run.build_blocks(result),
    "tune": lambda result: layouts.tune.build_blocks(result),
}
_MAX_LISTED_CAUSES: Final = 5


def build_blocks(result: Result) -> list[Block]:
    """Return the tables and text of `result`. A plan or an error has none."""
    if isinstance(result, CriteriaResult):
        return _build_criteria_blocks(result)
    layout = _LAYOUTS.get(result.command)
    return layout(result) if layout else []


def format_footer(result: Result) -> str:
    """Return one line with the judge, the cost, and what is unscored."""
    parts = []
    if result.judge:
        parts.append(f"judge {result.judge}")
    if result.judge or result.calls:
        parts.append(_format_usage(result))
    if result.unscored:
        main_causes = list(result.unscored_causes.items())[:_MAX_LISTED_CAUSES]
        cause_list = ", ".join(f"{cause} ({count:,})" for cause, count in main_causes)
        parts.append(f"{result.unscored:,} unscored: {cause_list}")
    if run_id := getattr(result, "run", None):
        parts.append(f"run {run_id}")
    if getattr(result, "locked", False):
        parts.append("recorded in tare.lock")
    return " · ".join(parts)


def _build_criteria_blocks(result: CriteriaResult) -> list[Block]:
    blocks: list[Block] = []
    for name, criterion_result in result.criteria.items():
        judge = f" Judge: {criterion_result.judge}." if criterion_result.judge else ""
        blocks.append(TextBlock(f"Criterion: {name}", criterion_result.summary + judge))
        blocks += build_blocks(criterion_result)
    return blocks


def _format_usage(result: Result) -> str:
    text = format_count(result.calls, "call")
    if result.judge_cost is not None:
        text += f" for {format_value(result.judge_cost, 'usd')}"
        if result.unpriced_calls:
            text += f" plus {format_count(result.unpriced_calls, 'unpriced call')}"
    return text
