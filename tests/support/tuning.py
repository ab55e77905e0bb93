"""Synthetic candidates for `tare tune`, and the scoring of a tuned judge on rows that it never saw."""

import json
import random
from statistics import fmean
from typing import NamedTuple

import tareweight as tw
from tests.support.server import JudgeServer
from tests.support.synthetic_data import (
    get_quality,
    judge_answer_fairly,
    judge_pair_fairly,
    make_answer_rows,
    make_judge_config,
    make_pair_rows,
)


class TuningTrial(NamedTuple):
    verdict: str
    reported: float  # kappa, or on pairs agreement
    actual: float  # the same, on fresh rows


def make_recorded_verdicts(rows, accuracies, seed=0):
    """Each named judge is right with its accuracy, independently, and on pairs in each order."""
    rng, verdicts = random.Random(seed), []
    opposite = {"pass": "fail", "fail": "pass", "a": "b", "b": "a"}
    for name, accuracy in accuracies.items():
        for row in rows:
            for order in ("ab", "ba") if "answer_a" in row else (None,):
                value = row["human"] if rng.random() < accuracy else opposite[row["human"]]
                verdict = {"order": order, "winner": value} if order else {"verdict": value}
                verdicts.append({"id": row["id"], "judge": name, **verdict})
    return verdicts


def select_verdicts(verdicts, rows):
    ids = {row["id"] for row in rows}
    return [verdict for verdict in verdicts if verdict["id"] in ids]


def tune_recorded(rows, verdicts, **options):
    return tw.tune(rows, verdicts=select_verdicts(verdicts, rows), store=False, config=False, **options)


def calibrate_recorded(judge, rows, verdicts):
    """Score a tuned block through the evaluators that every command uses."""
    return tw.calibrate(
        rows, verdicts=select_verdicts(verdicts, rows), judge=judge, store=False, config=False
    )


def simulate_tuning(seed, accuracies, *, is_pairwise=False, label_count=100, fresh_count=400):
    size = label_count + fresh_count
    rows = make_pair_rows(size, seed) if is_pairwise else make_answer_rows(size, seed=seed)
    verdicts = make_recorded_verdicts(rows, {f"judge-{n}": value for n, value in enumerate(accuracies)}, seed)
    result = tune_recorded(rows[:label_count], verdicts)
    tuned = result.best or result.closest
    block_text = json.dumps(tuned.judge)
    verdicts = [verdict for verdict in verdicts if json.dumps(verdict["judge"]) in block_text]
    fresh = calibrate_recorded(tuned.judge, rows[label_count:], verdicts)
    metric = "agreement" if is_pairwise else "kappa"
    return TuningTrial(result.verdict, getattr(tuned, metric).value, getattr(fresh, metric).value)


def compute_optimism(trials):
    return fmean(trial.reported - trial.actual for trial in trials)


def judge_with_errors(question, answer, error_rate, name):
    """It errs on a fixed set of questions, and only on answers that are meant for them."""
    is_wrong = get_quality(question, answer) and random.Random(f"{name} {question}").random() < error_rate
    return judge_answer_fairly(question, answer) != bool(is_wrong)


def make_candidate_server(error_rates, *, has_disjoint_errors=False):
    """Serve a model for each name in `error_rates`. On pairs, an error is a vote for a fixed position."""

    def make_reply(name, prompt):
        question, *answers = prompt.removeprefix("|||").split("\n|||")
        if has_disjoint_errors:
            offset = list(error_rates).index(name) / len(error_rates)
            is_wrong = 0 <= random.Random(question).random() - offset < error_rates[name]
        else:
            is_wrong = random.Random(f"{name} {question}").random() < error_rates[name]
        if len(answers) == 2:
            verdict = judge_pair_fairly(question, *answers)
            return random.Random(question).choice("12") if is_wrong and verdict != "tie" else verdict
        is_inverted = is_wrong and get_quality(question, *answers) > 0
        return "PASS" if judge_answer_fairly(question, *answers) != is_inverted else "FAIL"

    server = JudgeServer()
    # The server records a request just before it computes the reply.
    server.judge = lambda prompt: make_reply(server.requests[-1].body["model"].partition("-")[0], prompt)
    return server


def list_http_candidates(server, names):
    return [make_judge_config(server, model=f"openai/{name}-2026-01-01") for name in names]
