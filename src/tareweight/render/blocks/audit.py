"""An audit's findings as a table and text blocks."""

from collections import defaultdict
from typing import Final

from tareweight.core.formatting import format_estimate
from tareweight.core.verdicts import Mode
from tareweight.render.messages.probes import PROBE_TEXTS
from tareweight.render.view_models import Block, Cell, EstimateCell, StatusCell, TableBlock, TextBlock
from tareweight.results.audit import AuditResult, Finding, format_finding_title, get_finding_unit

_HEADER: Final = ("Finding", "Measures", "Value", "Limit", "")
_NON_PROBE_MEASURES: Final = {"self_preference": "favours its family", "cost": "a week"}
_EXPLAINED_WHEN_PASSING: Final = ("swap", "self_preference", "cost")


def build_blocks(result: AuditResult) -> list[Block]:
    measures = {name: text.measure for name, text in PROBE_TEXTS[result.mode].items()} | _NON_PROBE_MEASURES
    # A probe that does not exist in this mode is not listed as skipped.
    findings = {name: finding for name, finding in result.findings.items() if name in measures}
    rows = [
        _build_row(name, finding, measures[name], result.mode)
        for name, finding in findings.items()
        if finding.status != "skipped"
    ]
    blocks: list[Block] = [TableBlock("", _HEADER, rows)] if rows else []
    blocks += [
        _build_text_block(name, finding)
        for name, finding in findings.items()
        if _needs_text(name, finding) and not _is_stopped(finding, result)
    ]
    if stopped_titles := [
        format_finding_title(name) for name in findings if _is_stopped(findings[name], result)
    ]:
        blocks.append(TextBlock("Undecided", f"{', '.join(stopped_titles)}: one failure ends an audit."))
    if skipped_text := _describe_skipped_findings(findings):
        blocks.append(TextBlock("Skipped", skipped_text))
    return blocks


def _is_stopped(finding: Finding, result: AuditResult) -> bool:
    return result.verdict == "fail" and finding.status == "inconclusive" and not finding.advice


def _build_row(name: str, finding: Finding, measure: str, mode: Mode) -> tuple[Cell, ...]:
    unit = get_finding_unit(name, mode)
    value: Cell = EstimateCell(finding.estimate, unit, finding.limit) if finding.estimate else "–"
    if name == "cost" and finding.value == 0:
        value = "free"
    status = StatusCell("advice" if finding.advice and finding.status == "fail" else finding.status)
    return format_finding_title(name), measure, value, finding.format_limit(unit), status


def _needs_text(name: str, finding: Finding) -> bool:
    if finding.status == "pass":
        return (
            finding.close
            or bool(finding.left_out)
            or (name in _EXPLAINED_WHEN_PASSING and bool(finding.value))
        )
    return finding.status != "skipped"


def _build_text_block(name: str, finding: Finding) -> TextBlock:
    text = finding.message
    if first_position_wins := finding.details.get("first_slot"):
        text += f" The first position took {format_estimate(first_position_wins)} of the wins."
    if (tie_changes := finding.details.get("tie_changes")) and tie_changes.value:
        any_changes = finding.details.get("order_disagreement_rate")
        text += f" The verdict changed to or from a tie in {format_estimate(tie_changes)}"
        text += f", and in any way in {format_estimate(any_changes)}." if any_changes else "."
    return TextBlock(format_finding_title(name), text, [finding.example] if finding.example else [])


def _describe_skipped_findings(findings: dict[str, Finding]) -> str:
    titles_by_message = defaultdict(list)
    for name, finding in findings.items():
        if finding.status == "skipped":
            titles_by_message[finding.message].append(format_finding_title(name))
    return "\n".join(f"{', '.join(titles)}: {message}" for message, titles in titles_by_message.items())
