"""Assembly of a comparison's result from its evidence."""

from tareweight.config.models import Config
from tareweight.metrics.certification import Certification
from tareweight.metrics.compare_decision import ComparisonEvidence, decide_comparison
from tareweight.render.messages import compare as messages
from tareweight.render.messages.systems import describe_uncertified_judge
from tareweight.results.compare import CompareResult, SystemMetrics
from tareweight.workflows.compare.loading import ComparisonInput

_MAX_FLIP_EXAMPLES = 3


def build_result(
    comparison: ComparisonInput,
    evidence: ComparisonEvidence,
    a: SystemMetrics,
    b: SystemMetrics,
    certification: Certification | None,
    config: Config,
    *,
    can_review: bool,
) -> CompareResult:
    """Return the result without its judge and usage. `certification` is None unless the judge is live."""
    statistics = evidence.statistics
    decision = decide_comparison(evidence, config.limits.swap)
    verdict, text = decision.verdict, messages.describe_comparison(decision, evidence, a, b)
    warnings = []
    if certification and not certification.is_certified:
        warnings.append(describe_uncertified_judge(certification))
        if config.gate:
            verdict, text = "invalid", messages.describe_gate_refusal(certification)
    next_steps, flipped_pairs = list(text.next_steps), statistics.flipped_pairs
    if can_review and flipped_pairs and flipped_pairs[0].texts and verdict != "invalid":
        next_steps.append(messages.suggest_flip_review(len(flipped_pairs)))
    return CompareResult(
        verdict=verdict,
        summary=messages.add_assumed_order(text.summary, a.name)
        if comparison.is_order_assumed
        else text.summary,
        next_steps=next_steps,
        warnings=warnings,
        a=a,
        b=b,
        basis=evidence.basis,
        win_rate=statistics.win_rate,
        length_controlled=evidence.length_control.win_rate,
        formatting_controlled=evidence.controlled_win_rate if evidence.formatting_control else None,
        criterion=config.criterion,
        length_note=messages.describe_length_control(evidence),
        corrected_win_rate=evidence.human_win_rate,
        flip_rate=statistics.flip_rate,
        order_disagreement_rate=statistics.order_disagreement_rate,
        canaries=evidence.canaries,
        substance=evidence.substance,
        pairs=len(statistics.pairs),
        available=len(comparison.pairs),
        outcomes=statistics.outcome_counts,
        flips=[
            messages.build_flip_example(pair, comparison.names) for pair in flipped_pairs[:_MAX_FLIP_EXAMPLES]
        ],
        trusted=certification is not None and certification.is_certified,
    )
