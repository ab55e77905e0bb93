"""The summary, next steps and warnings of `rank`."""

from typing import Final

from tareweight.core.formatting import format_count, format_truncated_list, format_value
from tareweight.metrics.rank_decision import (
    DEFAULT_CALLS_PER_SYSTEM,
    RankDecision,
    RankingEvidence,
    RankReason,
)
from tareweight.render.messages.common import RAISE_BUDGET, ResultText, describe_validity_error
from tareweight.render.messages.systems import (
    describe_canary_failure,
    describe_inconclusive,
    describe_invalid,
    name_styles,
)

_UNIT_NOUNS: Final = {"live": "call", "recorded": "pair", "human": "pair", "grades": "answer"}


def describe_ranking(decision: RankDecision, evidence: RankingEvidence) -> ResultText:
    if evidence.canary_failure:
        return describe_canary_failure("ranking", evidence.canary_failure)
    if evidence.validity_error:
        explanation = describe_validity_error(evidence.validity_error, _UNIT_NOUNS[evidence.basis])
        return describe_invalid("ranking", explanation, evidence.first_unscored_reply)
    fit = evidence.fit
    top_names = format_truncated_list(fit.ranked_names[: fit.k])
    boundary_names = format_truncated_list(decision.boundary_systems)
    verb, title = ("is", "the best") if fit.k == 1 else ("are", f"the top {fit.k}")
    claim = f"{top_names} {verb} {title} of {len(fit.names)} so far"
    match decision.reason:
        case RankReason.CONFIDENT:
            # Rounded down, so that a finite sample does not read as certainty.
            percentage = min(int(fit.confidence * 100 + 1e-9), 99)
            return ResultText(
                f"Choose {top_names}: {title} of {len(fit.names)}, with {percentage}% confidence."
            )
        case RankReason.STYLE_CONFOUNDED:
            styles = name_styles(fit.partly_adjusted_systems)
            leader, challenger = decision.boundary_systems
            return describe_inconclusive(
                f"{leader} leads {challenger}, but these data cannot separate {styles} from quality",
                f"Set a live judge, which can compare the systems at equal {styles}.",
            )
        case RankReason.BUDGET_EXHAUSTED:
            explanation = f"the budget ran out after {format_count(evidence.attempted_count, 'verdict')}"
            if fit.top_k.confidence > 0.5 and len(fit.comparisons):
                explanation += f"; {claim}"
            return describe_inconclusive(explanation, RAISE_BUDGET)
        case RankReason.DEGENERATE_JUDGE:
            return describe_inconclusive(
                "the judge gives nearly the same reply whatever the answers say",
                "Run `tare audit` on some pairs to diagnose this judge.",
            )
        case RankReason.TOO_CLOSE:
            return describe_inconclusive(
                f"{claim}, but {boundary_names} are too close to call (a win rate of 40% to 60%)",
                f"Choose between {boundary_names} on cost or latency.",
            )
        case _:
            explanation = f"{claim}, but the difference between {boundary_names} could be chance"
            return describe_inconclusive(explanation, _suggest_more_evidence(decision, evidence))


def _suggest_more_evidence(decision: RankDecision, evidence: RankingEvidence) -> str:
    growth = decision.required_growth
    estimate = f" About {growth:g} times as many would settle it at this rate." if growth else ""
    if decision.reason is RankReason.CALL_LIMIT:
        return (
            f"Without a `budget`, ranking stops at {DEFAULT_CALLS_PER_SYSTEM} calls a system. "
            f"Set one (--budget USD) to make more: stored replies are reused.{estimate}"
        )
    boundary_names = format_truncated_list(decision.boundary_systems)
    return f"Add questions, above all for {boundary_names}.{estimate} Battles on one question count as one."


def list_recorded_fit_warnings(evidence: RankingEvidence) -> list[str]:
    fit, warnings = evidence.fit, []
    if names := format_truncated_list(fit.uncompared_systems):
        warnings.append(f"There is no verdict on {names}, whose strength is therefore unknown.")
    for style, systems in fit.partly_adjusted_systems.items():
        warnings.append(
            f"The answers of {format_truncated_list(systems)} hardly overlap their opponents' in "
            f"{name_styles([style])}, so their strength is only partly adjusted for it. "
            "A live judge allows a full adjustment."
        )
    if evidence.basis == "recorded" and not fit.has_position_term:
        warnings.append(
            "Position bias could not be checked, since each matchup was recorded in one order. "
            "A judge that favours a position would favour the systems shown there."
        )
    return warnings


def describe_self_pairs(pair_count: int) -> str:
    return f"Excluded {format_count(pair_count, 'pair')} of a system against itself."


def describe_ungraded_answers(ungraded_count: int, answer_count: int) -> str:
    return f"Excluded {ungraded_count:,} of {answer_count:,} answers, which have no grade."


def describe_maximum_usage(call_count: int, cost: float | None) -> str:
    price = "" if cost is None else f" for about {format_value(cost, 'usd')}"
    return f"It continues until the top is settled: up to {call_count:,} calls{price}. `budget` caps it."
