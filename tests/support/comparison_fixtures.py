"""Synthetic systems of known strength, and judges with known biases, for `compare` and `rank`."""

import math
import random
from functools import cache
from unittest import mock

import numpy as np

import tareweight as tw
from tests.support import synthetic_data

PADDING_SENTENCE = " It is worth saying a little more here, though none of it is new."
DEFAULT_OPTIONS = {"store": False, "config": False}
CANARY_CALLS = 10  # five generated canaries in both orders, which bypass the cache
get_question = cache(synthetic_data.make_question)


def run_compare(*sources, **options):
    return tw.compare(*sources, **DEFAULT_OPTIONS | options)


def run_rank(source, **options):
    return tw.rank(source, **DEFAULT_OPTIONS | options)


@cache
def make_answer(case, strength, padding=0):
    """Return an answer whose grade always has three digits, so that length is independent of `strength`."""
    return synthetic_data.make_answer(case, round(500 + 100 * strength)) + PADDING_SENTENCE * padding


def make_answer_rows(row_count, strength=0.0, padding=0, **columns):
    return [
        {"id": f"q{case}", "question": get_question(case), "answer": make_answer(case, strength, padding)}
        | columns
        for case in range(row_count)
    ]


def make_pair_rows(row_count, b_win_rate, seed=0, padding=(0, 0)):
    """Return pairs in which b is the better answer with probability `b_win_rate`, and a otherwise."""
    rng, rows = random.Random(seed), []
    for case in range(row_count):
        b_strength = 1 if rng.random() < b_win_rate else -1
        answers = {
            "answer_a": make_answer(case, -b_strength, padding[0]),
            "answer_b": make_answer(case, b_strength, padding[1]),
        }
        rows.append({"id": f"q{case}", "question": get_question(case), **answers})
    return rows


def make_constant_judge(reply):
    return lambda question, answer_1, answer_2: reply


def add_true_winners(rows):
    return [row | {"winner": "b" if "grade 600" in row["answer_b"] else "a"} for row in rows]


def make_verdict_rows(rows, ab_winner, ba_winner):
    return [
        {"id": row["id"], "order": order, "winner": winner}
        for row in rows
        for order, winner in (("ab", ab_winner), ("ba", ba_winner))
    ]


def make_system_rows(system_count, question_count, padded=False):
    """Return systems s00 (weakest) and up, with strengths from −2 to 2. `padded` pads the weaker half."""
    rows = []
    for index, strength in enumerate(np.linspace(-2, 2, system_count)):
        padding = 2 if padded and index < system_count / 2 else 0
        rows += make_answer_rows(question_count, strength, padding, system=f"s{index:02}")
    return rows


def make_equal_system_rows(system_count, question_count, seed):
    """Return systems of equal mean strength, whose quality varies between questions, with recorded grades."""
    qualities = np.random.default_rng(seed).normal(size=(system_count, question_count)).clip(-3, 3)
    return [
        {
            "id": case,
            "system": f"s{index:02}",
            "question": get_question(case),
            "answer": synthetic_data.make_answer(case, round(500 + 100 * quality)),
            "verdict": "pass" if quality > 0 else "fail",
        }
        for (index, case), quality in np.ndenumerate(qualities)
    ]


def choose_position(margin):
    """Return the reply of a judge for which the first answer leads by `margin`."""
    if margin == 0:
        return "tie"
    return "1" if margin > 0 else "2"


def make_bradley_terry_judge(seed=0, *, verbosity_bias=0.0, position_bias=0.0, logistic=False):
    """Return a judge with biases in log-odds; `verbosity_bias` applies to each doubling of length.

    A `logistic` judge samples its verdict from the log-odds. Otherwise their sign decides.
    """

    def judge_pair(question, answer_1, answer_2):
        first, second = (synthetic_data.get_quality(question, answer) for answer in (answer_1, answer_2))
        log_odds = (first - second) / 100 + position_bias
        log_odds += verbosity_bias * math.log2((len(answer_1) + 1) / (len(answer_2) + 1))
        if not logistic:
            return choose_position(log_odds)
        uniform_draw = random.Random(f"{seed}{question}{answer_1}{answer_2}").random()
        return "1" if uniform_draw < 1 / (1 + math.exp(-log_odds)) else "2"

    return judge_pair


def make_noisy_judge(seed=0, **options):
    """Return a Bradley-Terry judge that answers 5% of calls at random. It is async, so it uses no threads."""
    noisy_judge = synthetic_data.add_pairwise_noise(make_bradley_terry_judge(seed, **options), seed)

    async def judge_pair(question, answer_1, answer_2):
        return noisy_judge(question, answer_1, answer_2)

    return judge_pair


def patch_uniform_allocation():
    """Return a context manager in which `rank` allocates calls uniformly over the remaining matchups."""
    call_counts_by_ranking = {}

    def select_matchups(posterior, targets, remaining_calls, round_size, rng):
        # The entry keeps a reference to `remaining_calls`, so that its id cannot be reused.
        entry = (remaining_calls, np.zeros(remaining_calls.shape))
        call_counts = call_counts_by_ranking.setdefault(id(remaining_calls), entry)[1]
        capacities, matchups = remaining_calls.copy(), []
        while len(matchups) < round_size and capacities.any():
            priorities = np.where(capacities > 0, call_counts + rng.random(capacities.shape), np.inf)
            matchup = divmod(int(priorities.argmin()), len(capacities))
            matchups.append(matchup)
            call_counts[matchup] += 1
            capacities[matchup] -= 1
        return matchups

    return mock.patch("tareweight.workflows.rank.live.select_matchups", select_matchups)
