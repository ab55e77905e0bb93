"""The tuned judges and the candidates, side by side."""

from typing import Final

from tareweight.core.formatting import format_list
from tareweight.core.results import Estimate
from tareweight.render.messages.tune import describe_judge, describe_revision, format_cost
from tareweight.render.view_models import Block, Cell, TableBlock, TextBlock
from tareweight.results.tune import CandidateResult, JudgeQuality, TuneResult

_MAX_LISTED_CANDIDATES: Final = 12
_STATUS_NOTES: Final = {"dropped": "dropped early", "unscored": "unscored", "error": "error"}


def build_blocks(result: TuneResult) -> list[Block]:
    roles = {"Best": result.best, "Cheapest": result.cheapest, "Closest": result.closest}
    tuned_judges = {role: tuned for role, tuned in roles.items() if tuned}
    if result.best and result.cheapest and result.best.judge == result.cheapest.judge:
        tuned_judges = {"Best, cheapest": result.best}
    blocks: list[Block] = []
    if tuned_judges:
        rows = [_build_row(role, tuned, result) for role, tuned in tuned_judges.items()]
        blocks.append(TableBlock("Tuned, on unseen labels [95% intervals]", _build_header(result), rows))
        descriptions = (f"{role}: {describe_judge(tuned)}" for role, tuned in tuned_judges.items())
        blocks.append(TextBlock("Judges", "\n".join(descriptions)))
    if result.candidates:
        blocks.append(_build_candidate_table(result))
    if result.revision:
        blocks.append(TextBlock("Rubric", f"{describe_revision(result.revision)}\n{result.revision.diff}"))
    return blocks


def _build_candidate_table(result: TuneResult) -> TableBlock:
    ranked = sorted(result.candidates, key=lambda candidate: -candidate.kappa.value if candidate.kappa else 1)
    title = "Candidates, as given"
    if len(ranked) > _MAX_LISTED_CANDIDATES:
        title += f" (the best {_MAX_LISTED_CANDIDATES} of {len(ranked)}; --json has all)"
    rows = [_build_row(candidate.name, candidate, result) for candidate in ranked[:_MAX_LISTED_CANDIDATES]]
    return TableBlock(title, _build_header(result), rows)


def _build_header(result: TuneResult) -> tuple[str, ...]:
    recall = ("Fail recall, %",) if result.mode == "rubric" else ()
    return ("Judge", "n", "Agreement, %", "Kappa", *recall, "Against best, pts", "1,000 items", "Audit")


def _build_row(name: str, quality: JudgeQuality, result: TuneResult) -> tuple[Cell, ...]:
    recall = [_format_estimate(quality.failure_recall, 100, ".0f")] if result.mode == "rubric" else []
    return (
        name,
        f"{quality.agreement.n:,}" if quality.agreement else "0",
        _format_estimate(quality.agreement, 100, ".0f"),
        _format_estimate(quality.kappa, 1, "z.2f"),
        *recall,
        _format_estimate(quality.difference, 100, "+z.0f"),
        format_cost(quality),
        _describe_audit(quality),
    )


def _format_estimate(estimate: Estimate | None, factor: float, spec: str) -> str:
    """A compact form, since a row has four intervals."""
    if estimate is None:
        return "–"
    value, low, high = (
        format(factor * number, spec) for number in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} [{low}, {high}]"


def _describe_audit(quality: JudgeQuality) -> str:
    if quality.audit_failures:
        return f"fails {format_list(quality.audit_failures)}"
    note = _STATUS_NOTES.get(quality.status) if isinstance(quality, CandidateResult) else None
    return quality.audit or note or "not run"
