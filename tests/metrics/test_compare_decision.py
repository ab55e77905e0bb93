import pytest

from tareweight.core.items import Pair
from tareweight.core.preferences import ORDERS
from tareweight.core.results import Estimate
from tareweight.core.verdicts import Vote
from tareweight.metrics.canaries import CanaryFailure, CanaryProblem
from tareweight.metrics.compare_decision import CompareReason, ComparisonEvidence, decide_comparison
from tareweight.metrics.validity import MixedVersions
from tareweight.metrics.win_rates import ControlMethod, StyleControl, WinStatistics
from tareweight.render.messages.compare import describe_comparison
from tareweight.results.compare import SystemMetrics
from tareweight.results.run import CanaryResults

B_WINS, TIES, FLIPS = (1.0, 1.0), (0.5, 0.5), (0.0, 1.0)
CANARIES = CanaryResults(own=2, made=0, own_passed=1, made_passed=0, unscored=0, passed=[])


def make_evidence(winners, *, pair_count=200, loss_count=0, b_length=50, controlled_rate=None, **fields):
    votes = tuple(map(Vote, ORDERS, winners))
    pairs = [
        Pair(id=str(index), answer_a="x" * 50, answer_b="x" * b_length, votes=votes)
        for index in range(pair_count)
    ]
    for pair in pairs[:loss_count]:
        pair.votes = tuple(map(Vote, ORDERS, (0.0, 0.0)))
    if controlled_rate:
        low, high = controlled_rate
        estimate = Estimate((low + high) / 2, low, high, pair_count)
        fields["length_control"] = StyleControl(ControlMethod.REGRESSION, estimate)
    fields = {"basis": "recorded", "is_discriminating": True} | fields
    return ComparisonEvidence(statistics=WinStatistics(pairs), **fields)


# For each reason: the evidence, the verdict, and a phrase of the summary.
CASES = {
    CompareReason.WIN: (make_evidence((0.0, 0.0)), "a", "Keep old: it wins 100%"),
    CompareReason.TIE: (make_evidence(TIES), "tie", "Either will do"),
    CompareReason.INVALID_JUDGEMENTS: (
        make_evidence(B_WINS, validity_error=MixedVersions(("1", "2"))),
        "invalid",
        "versions",
    ),
    CompareReason.CANARY_FAILURE: (
        make_evidence(B_WINS, canary_failure=CanaryFailure(CanaryProblem.USER_CANARY_PASSED, CANARIES)),
        "invalid",
        "1 of the 2 known-bad answers",
    ),
    CompareReason.MAY_BE_LOPSIDED: (
        make_evidence(TIES, pair_count=60, loss_count=4),
        "inconclusive",
        "old won 4 and new won 0",
    ),
    CompareReason.NO_SCORED_PAIRS: (make_evidence((None, None)), "invalid", "no pair"),
    CompareReason.BUDGET_EXHAUSTED: (
        make_evidence(B_WINS, pair_count=0, is_budget_exhausted=True),
        "inconclusive",
        "budget",
    ),
    CompareReason.HUMAN_DISAGREEMENT: (
        make_evidence(B_WINS, human_win_rate=Estimate(0.2, 0.1, 0.3, 50)),
        "inconclusive",
        "human raters would give it 20%",
    ),
    CompareReason.TOO_MANY_FLIPS: (make_evidence(FLIPS), "inconclusive", "flip"),
    CompareReason.INTERVAL_TOO_WIDE: (make_evidence(TIES, pair_count=3), "inconclusive", "neither a winner"),
    CompareReason.STYLE_NOT_CONTROLLED: (
        make_evidence(B_WINS, b_length=100),
        "inconclusive",
        "separate length",
    ),
    CompareReason.WIN_UNDECIDED_AT_EQUAL_STYLE: (
        make_evidence(B_WINS, b_length=100, controlled_rate=(0.4, 0.8)),
        "inconclusive",
        "at equal length it wins 60%",
    ),
    CompareReason.WIN_REFUTED_AT_EQUAL_STYLE: (
        make_evidence((0.0, 0.0), b_length=20, controlled_rate=(0.7, 0.9)),
        "inconclusive",
        "at equal length it wins 20%",
    ),
    CompareReason.TIE_REFUTED_AT_EQUAL_STYLE: (
        make_evidence(TIES, controlled_rate=(0.7, 0.9)),
        "inconclusive",
        "at equal length it wins 80%",
    ),
    CompareReason.TIE_NOT_CONTROLLED: (make_evidence(TIES, b_length=100), "inconclusive", "differ in length"),
    CompareReason.TIE_IN_SINGLE_ORDER: (make_evidence((0.5,)), "inconclusive", "position bias"),
    CompareReason.JUDGE_NOT_DISCRIMINATING: (
        make_evidence(TIES, is_discriminating=False),
        "inconclusive",
        "distinguish answers",
    ),
}


@pytest.mark.parametrize("reason", CompareReason)
def test_every_reason_is_reachable_and_described(reason):
    evidence, expected_verdict, expected_phrase = CASES[reason]
    decision = decide_comparison(evidence, max_flip_rate=0.15)
    text = describe_comparison(decision, evidence, SystemMetrics(name="old"), SystemMetrics(name="new"))
    assert (decision.verdict, decision.reason) == (expected_verdict, reason)
    assert expected_phrase in text.summary
    assert bool(text.next_steps) == (expected_verdict == "inconclusive" or "canary" in reason)
