"""The sentences of `tare tune`."""

from typing import Final

from tareweight.core.errors import TareError
from tareweight.core.formatting import format_count, format_estimate, format_list, format_value
from tareweight.core.verdicts import Mode
from tareweight.render.messages.calibrate import describe_shortfall
from tareweight.render.messages.common import RAISE_BUDGET, ResultText
from tareweight.results.calibrate import LabelShortfall
from tareweight.results.tune import JudgeQuality, RubricRevision, TunedJudge, TuneResult

GATHER_LABELS: Final = "Gather them with `tare review --mode calibration`."
WRITE_CONFIG: Final = "Add `-o tuned.yaml` to write this judge to a config; stored replies are reused."
_STEP_PHRASES: Final = {
    "threshold": "a fitted pass mark",
    "pooling": "both orders pooled",
    "panel": "a weighted vote",
    "cascade": "a cascade",
    "rubric": "a revised rubric",
}


def describe_missing_labels(label_count: int, shortfall: LabelShortfall, mode: Mode) -> ResultText:
    noun = "labelled pair without a tie" if mode == "pairwise" else "label"
    have = (
        f"{label_count:,} labelled pairs without a tie"
        if mode == "pairwise"
        else format_count(label_count, noun)
    )
    return ResultText(
        f"Nothing was spent: with {have}, tuning needs {describe_shortfall(shortfall).rstrip(',')}.",
        [GATHER_LABELS],
    )


def describe_tuning(result: TuneResult, *, is_budget_exhausted: bool) -> ResultText:
    if is_budget_exhausted:
        return ResultText("Tuning is inconclusive: the budget ran out.", [RAISE_BUDGET])
    if result.verdict == "invalid":
        return ResultText(
            "This tuning is invalid: every candidate left too many of the labelled items unscored.",
            ["Run `tare calibrate` with one candidate to see why."],
        )
    if result.best is None:
        return _describe_failure(result.closest)
    best = result.best
    description = f"{describe_judge(best)}: on unseen labels, {_describe_quality(best)}"
    if result.verdict == "pass":
        return ResultText(f"Use {description}.", [WRITE_CONFIG])
    if result.needed:
        shortfall = describe_shortfall(result.needed)
        summary = f"The best judge so far is {description}, and {shortfall} would settle it."
        return ResultText(summary, [GATHER_LABELS, WRITE_CONFIG])
    summary = f"The best judge so far is {description}, but its audit was {best.audit}."
    return ResultText(
        summary, [WRITE_CONFIG, "Run `tare audit` with that config to see what would settle it."]
    )


def describe_judge(tuned: TunedJudge) -> str:
    steps = format_list([_STEP_PHRASES[step] for step in tuned.steps])
    return f"{tuned.name} ({steps})" if steps else f"{tuned.name} as it is"


def describe_written_config(path: str) -> str:
    return f"Wrote {path}. Certify that judge: run `tare audit` and `tare calibrate` with `--config {path}`."


def describe_error(name: str, error: TareError) -> str:
    return f"{name} was left out: {error}"


def describe_shown_disagreements(count: int) -> str:
    return (
        f"An earlier calibration showed {format_count(count, 'disagreement')} under another rubric, prompt "
        "or function. `tare calibrate` counts those as wrong for this judge, so it may ask for fresh labels."
    )


def describe_revision(revision: RubricRevision) -> str:
    outcome = "Adopted" if revision.adopted else "Not adopted"
    return (
        f"{outcome}: on {format_count(revision.labels, 'label')} that the writer never saw, "
        f"it fixed {format_count(revision.fixed, 'question')} and broke {revision.broke:,}."
    )


def list_warnings(result: TuneResult) -> list[str]:
    warnings = [
        f"{candidate.name} was passed over: it failed its audit on {format_list(candidate.audit_failures)}."
        for candidate in result.candidates
        if candidate.status == "failed_audit"
    ]
    if names := [candidate.name for candidate in result.candidates if candidate.status == "unscored"]:
        warnings.append(f"Left out for too many items without a verdict: {format_list(names)}.")
    if result.best and result.best.audit is None:
        warnings.append(
            "Recorded verdicts cannot be probed, so this judge is not audited and cannot gate yet."
        )
    finalists = [candidate for candidate in result.candidates if candidate.status == "finalist"]
    if result.best and len(finalists) > 1 and any(candidate.cost_per_item is None for candidate in finalists):
        warnings.append("Some prices are unknown. Set `price` under `candidates` to find the cheapest judge.")
    return warnings


def format_cost(quality: JudgeQuality) -> str:
    """Return the cost of 1,000 items."""
    return "–" if quality.cost_per_item is None else format_value(1000 * quality.cost_per_item, "usd")


def _describe_failure(closest: TunedJudge | None) -> ResultText:
    next_step = "Add stronger candidates, or revise the rubric with --rewrite-with."
    if closest is None:
        return ResultText(
            "No candidate is good enough: each one that could be used failed its audit.", [next_step]
        )
    return ResultText(
        f"No candidate is good enough. For the closest, {describe_judge(closest)}, "
        f"{_describe_quality(closest)}.",
        [next_step],
    )


def _describe_quality(quality: JudgeQuality) -> str:
    parts = [f"agreement is {format_estimate(quality.agreement)}"] if quality.agreement else []
    if quality.failure_recall:
        parts.append(f"failure recall is {format_estimate(quality.failure_recall)}")
    return format_list(parts) or "nothing could be measured"
