import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.core.items import Pair
from tareweight.core.preferences import ORDERS, compute_mean_preference, count_unscored_pairs, resolve_winner
from tareweight.core.verdicts import Vote


def make_votes(*winners):
    return tuple(map(Vote, ORDERS, winners))


@pytest.mark.parametrize(
    ("winners", "expected_winner", "expected_mean"),
    [
        ((1.0, 1.0), 1.0, 1.0),
        ((0.0, 1.0), 0.5, 0.5),
        ((1.0, 0.5), 0.5, 0.75),
        ((0.125, 0.375), 0.25, 0.0),
        ((0.75,), 0.75, 1.0),
        ((None, 0.0), None, 0.0),
        ((None, None), None, None),
        ((), None, None),
    ],
)
def test_winner_requires_agreement_and_mean_preference_scores_each_vote(
    winners, expected_winner, expected_mean
):
    assert resolve_winner(make_votes(*winners)) == expected_winner
    assert compute_mean_preference(make_votes(*winners)) == expected_mean


@given(st.lists(st.integers(0, 16).map(lambda step: step / 16), min_size=1, max_size=2))
def test_swapping_systems_inverts_winner(winners):
    swapped_votes = make_votes(*(1 - winner for winner in reversed(winners)))
    assert resolve_winner(swapped_votes) == 1 - resolve_winner(make_votes(*winners))


def test_unscored_pair_is_counted_once_under_its_first_cause():
    votes_by_pair = [
        (Vote("ab", None, cause="timeout"), Vote("ba", None, cause="refusal")),
        (Vote("ab", 1.0), Vote("ba", None, cause="refusal")),
        make_votes(0.0, 0.0),
    ]
    pairs = [Pair(id=str(index), votes=votes) for index, votes in enumerate(votes_by_pair)]
    assert count_unscored_pairs(pairs) == {"timeout": 1, "refusal": 1}
