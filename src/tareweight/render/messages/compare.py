"""The summary, next steps and warnings of `compare`."""

from typing import Final

from tareweight.core.formatting import format_count, format_estimate, format_list, format_value
from tareweight.core.items import Pair
from tareweight.core.results import Estimate, Example
from tareweight.core.verdicts import winner_to_position
from tareweight.metrics.certification import Certification
from tareweight.metrics.compare_decision import (
    CompareDecision,
    CompareReason,
    CompareStage,
    ComparisonEvidence,
)
from tareweight.metrics.style import Style
from tareweight.metrics.system_metrics import Disadvantage, DisadvantageKind, find_disadvantages
from tareweight.metrics.win_rates import ControlMethod
from tareweight.render.messages.certification import describe_certification_problem
from tareweight.render.messages.common import RAISE_BUDGET, ResultText, describe_validity_error
from tareweight.render.messages.systems import (
    describe_canary_failure,
    describe_inconclusive,
    describe_invalid,
    name_styles,
)
from tareweight.results.compare import SystemMetrics
from tareweight.stats.intervals import rescale_estimate

LABELS_NOT_USED: Final = (
    "The human labels were not used. If they are a random sample of the pairs, set `labels: random`."
)
_STYLE_PHRASES: Final = {Style.LENGTH: "are longer", Style.FORMATTING: "use more Markdown"}
_RUN_AUDIT: Final = "Run `tare audit` on the same data to diagnose this judge."
_STAGE_NOUNS: Final = {
    CompareStage.MAIN: "pair",
    CompareStage.STYLE_CONTROL: "style-controlled pair",
    CompareStage.SUBSTANCE: "substance probe",
}
_LENGTH_NOTES: Final = {
    ControlMethod.NOT_REQUIRED: "",
    ControlMethod.NO_TEXT: "Length could not be checked without the answers' text.",
    ControlMethod.ALREADY_EQUAL: "The answers are alike in length.",
    ControlMethod.EDITED: "Judged again with the shorter answers padded to the same length.",
    ControlMethod.REGRESSION: "Length is regressed out.",
    ControlMethod.NO_OVERLAP: "The systems' lengths hardly overlap, so length cannot be regressed out.",
}


def describe_comparison(
    decision: CompareDecision, evidence: ComparisonEvidence, a: SystemMetrics, b: SystemMetrics
) -> ResultText:
    if evidence.canary_failure:
        return describe_canary_failure("comparison", evidence.canary_failure)
    if evidence.validity_error:
        explanation = describe_validity_error(evidence.validity_error, _STAGE_NOUNS[evidence.last_stage])
        votes = (vote for pair in evidence.statistics.pairs for vote in pair.votes)
        unscored_reply = next((vote.reason for vote in votes if vote.cause and vote.reason), "")
        return describe_invalid("comparison", explanation, unscored_reply)
    match decision.reason:
        case CompareReason.NO_SCORED_PAIRS:
            return describe_invalid("comparison", "no pair was scored")
        case CompareReason.BUDGET_EXHAUSTED:
            return _describe_exhausted_budget(evidence, b)
        case (
            CompareReason.WIN
            | CompareReason.STYLE_NOT_CONTROLLED
            | CompareReason.WIN_UNDECIDED_AT_EQUAL_STYLE
            | CompareReason.WIN_REFUTED_AT_EQUAL_STYLE
        ):
            return _describe_win(decision, evidence, a, b)
        case _:
            return _describe_no_winner(decision, evidence, a, b)


def _describe_exhausted_budget(evidence: ComparisonEvidence, b: SystemMetrics) -> ResultText:
    statistics = evidence.statistics
    explanation = f"the budget ran out after {format_count(len(statistics.pairs), 'pair')}"
    if statistics.win_rate:
        explanation += f", with {b.name} winning {format_estimate(statistics.win_rate)}"
    if statistics.confounding_styles:
        explanation += f" and {name_styles(statistics.confounding_styles)} not yet controlled"
    return describe_inconclusive(explanation, RAISE_BUDGET)


def _describe_win(
    decision: CompareDecision, evidence: ComparisonEvidence, a: SystemMetrics, b: SystemMetrics
) -> ResultText:
    """Describe a significant win rate, which style control may have left inconclusive."""
    win_rate, controlled_rate = evidence.statistics.win_rate, evidence.controlled_win_rate
    assert win_rate is not None
    styles = name_styles(evidence.controlled_styles)
    is_b_ahead = evidence.statistics.side == "b"
    winner, loser = (b, a) if is_b_ahead else (a, b)

    def to_winner_rate(b_rate: Estimate) -> Estimate:
        return b_rate if is_b_ahead else rescale_estimate(b_rate, -1, shift=1)

    claim = f"wins {format_estimate(to_winner_rate(win_rate))} against {loser.name}"
    if decision.reason is CompareReason.WIN:
        if controlled_rate and evidence.statistics.confounding_styles:
            claim += f", and {format_value(to_winner_rate(controlled_rate).value)} at equal {styles}"
        disadvantages = [item for item in find_disadvantages(a, b) if item.system == winner.name]
        if disadvantages:
            claim += f", though {format_list([_describe_disadvantage(item) for item in disadvantages])}"
        return ResultText(f"{'Choose' if is_b_ahead else 'Keep'} {winner.name}: it {claim}.")

    differences = " and ".join(_STYLE_PHRASES[style] for style in evidence.controlled_styles)
    explanation = f"{winner.name} {claim}, but its answers {differences}"
    if controlled_rate is None:
        return _describe_uncontrolled_style(f"{explanation}, and", evidence)
    explanation += f", and at equal {styles} it wins {format_estimate(to_winner_rate(controlled_rate))}"
    if decision.reason is CompareReason.WIN_UNDECIDED_AT_EQUAL_STYLE:
        return describe_inconclusive(explanation, _suggest_more_questions(decision, evidence))
    return describe_inconclusive(explanation, _RUN_AUDIT)


def _describe_uncontrolled_style(prefix: str, evidence: ComparisonEvidence) -> ResultText:
    styles = name_styles(evidence.controlled_styles)
    next_step = f"Set a live judge, which can judge the pairs again at equal {styles}."
    if evidence.basis == "live":
        next_step = "Use checks, or grade each answer against a rubric with `tare run`."
    return describe_inconclusive(f"{prefix} these data cannot separate {styles} from quality", next_step)


def _describe_no_winner(
    decision: CompareDecision, evidence: ComparisonEvidence, a: SystemMetrics, b: SystemMetrics
) -> ResultText:
    win_rate = evidence.statistics.win_rate
    assert win_rate is not None
    styles = name_styles(evidence.controlled_styles)
    claim = f"{b.name} wins {format_estimate(win_rate)}"
    match decision.reason:
        case CompareReason.HUMAN_DISAGREEMENT if human_rate := evidence.human_win_rate:
            return describe_inconclusive(
                f"the judge gives {b.name} {format_value(win_rate.value)} of the wins, "
                f"but human raters would give it {format_estimate(human_rate)}",
                "Run `tare calibrate` to see where the judge and the human raters disagree.",
            )
        case CompareReason.TOO_MANY_FLIPS if flip_rate := evidence.statistics.flip_rate:
            flips = f"{format_estimate(flip_rate)} of pairs flip with the order"
            return describe_inconclusive(f"neither wins, and {flips}, too many to call it a tie", _RUN_AUDIT)
        case CompareReason.INTERVAL_TOO_WIDE:
            next_step = _suggest_more_questions(decision, evidence)
            return describe_inconclusive(f"{claim}, which shows neither a winner nor a tie", next_step)
        case CompareReason.MAY_BE_LOPSIDED:
            counts = evidence.statistics.outcome_counts
            return describe_inconclusive(
                f"most pairs tie, but {a.name} won {counts['a']:,} and {b.name} won {counts['b']:,}, "
                "too few to rule out that one of them is worse",
                _suggest_more_questions(decision, evidence),
            )
        case CompareReason.TIE_NOT_CONTROLLED:
            return _describe_uncontrolled_style(f"{claim}, but the systems differ in {styles}, and", evidence)
        case CompareReason.TIE_IN_SINGLE_ORDER:
            return describe_inconclusive(
                f"{claim}, but with one order a tie cannot be distinguished from position bias",
                "Record the other order too, or set a live judge.",
            )
        case CompareReason.JUDGE_NOT_DISCRIMINATING:
            explanation = f"{claim}, but the judge has not shown that it can distinguish answers"
            return describe_inconclusive(explanation, _RUN_AUDIT)
        case CompareReason.TIE_REFUTED_AT_EQUAL_STYLE if controlled_rate := evidence.controlled_win_rate:
            return describe_inconclusive(
                f"{claim}, but at equal {styles} it wins {format_estimate(controlled_rate)}",
                _RUN_AUDIT
                if evidence.basis == "live"
                else f"Set a live judge, or compare answers of similar {styles}.",
            )
    assert decision.reason is CompareReason.TIE, decision
    if disadvantages := find_disadvantages(a, b):
        choice, difference = disadvantages[0].other_system, _describe_disadvantage(disadvantages[0])
        return ResultText(f"Choose {choice}: quality ties, as {claim}, but {difference}.")
    return ResultText(f"Either will do: {a.name} and {b.name} tie, as {claim}.")


def _describe_disadvantage(disadvantage: Disadvantage) -> str:
    values = disadvantage.value, disadvantage.other_value
    if disadvantage.kind is DisadvantageKind.SUCCESS_RATE:
        rate, other_rate = map(format_value, values)
        return f"{disadvantage.system} succeeds in {rate} of answers against {other_rate}"
    cost, other_cost = (format_value(value, "usd") for value in values)
    unit = "success" if disadvantage.kind is DisadvantageKind.COST_PER_SUCCESS else "answer"
    return f"{disadvantage.system} costs {cost} per {unit} against {other_cost}"


def _suggest_more_questions(decision: CompareDecision, evidence: ComparisonEvidence) -> str:
    next_step = (
        f"Add questions: about {decision.required_question_count:,} in all would settle it at this rate."
    )
    if evidence.statistics.question_count < len(evidence.statistics.pairs):
        next_step += " Pairs on one question count as one."
    return next_step


def describe_length_control(evidence: ComparisonEvidence) -> str:
    status = evidence.length_control.method
    is_regression = status in (ControlMethod.REGRESSION, ControlMethod.NO_OVERLAP)
    if evidence.basis == "live" and is_regression:
        return f"Answers with no free text cannot be padded. {_LENGTH_NOTES[status]}"
    return _LENGTH_NOTES[status]


def describe_gate_refusal(certification: Certification) -> ResultText:
    return ResultText(
        f"This comparison cannot gate a release: {describe_certification_problem(certification)}.",
        ["Run `tare audit` and `tare calibrate` on pairs with a live judge, or remove `gate`."],
    )


def suggest_flip_review(flip_count: int) -> str:
    return f"Label the {format_count(flip_count, 'flipped pair')} with `tare review --mode weekly`."


def build_flip_example(pair: Pair, names: tuple[str, str]) -> Example:
    vote = pair.votes[0]
    assert vote.winner is not None
    position = "first" if winner_to_position(vote.winner, vote.order) == "1" else "second"
    return Example(
        id=pair.id,
        note=f"In both orders, the judge chose the answer shown {position}.",
        question=pair.question,
        texts=dict(zip(names, pair.texts, strict=False)),
        reason=vote.reason,
    )


def describe_single_order_pairs(single_order_count: int, pair_count: int) -> str:
    return (
        f"Position bias could not be checked on {single_order_count:,} of "
        f"{format_count(pair_count, 'pair')}, which were recorded in one order. "
        "A judge that favours a position would favour that side."
    )


def describe_calibration_overlap(overlap_count: int, pair_count: int) -> str:
    return (
        f"{overlap_count:,} of {format_count(pair_count, 'pair')} were used to calibrate a judge, so they "
        "are not held out. Compare on new questions before you rely on this."
    )


def add_assumed_order(summary: str, old_name: str) -> str:
    return f"{summary} Only the order of the data makes {old_name} the old system: --old NAME sets it."


def describe_extra_systems(source_name: str, system_count: int) -> str:
    return (
        f"{source_name} contains {system_count} systems, so this compares only column a with column b. "
        "To compare the systems, use `tare rank`."
    )
