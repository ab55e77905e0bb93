"""Calls and speed of `rank`: python -m benchmarks.ranking {simulate,equal,replay,fit,waiting} [--trials 50]

`replay` needs the Chatbot Arena battles of Chatzi et al. (arXiv 2402.17826) in ../shared/data/arena.
"""

import argparse
import asyncio
import json
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import fmean, median

import numpy as np

from tareweight import Judge
from tareweight.stats.bradley_terry import PairwiseComparisons, fit_bradley_terry
from tareweight.stats.length_control import to_probability
from tests.support.comparison_fixtures import (
    make_bradley_terry_judge,
    make_equal_system_rows,
    make_noisy_judge,
    make_system_rows,
    patch_uniform_allocation,
    run_rank,
)
from tests.support.shared import read_shared_rows

CALL_LATENCY_SECONDS = 0.5  # a fast hosted model, at a concurrency of 32


def print_summary(name, results, true_top) -> float:
    """Print the accuracy of `results` against `true_top`, and return their median call count."""
    call_count = median(result.calls for result in results)
    pass_rate = fmean(result.verdict == "pass" for result in results)
    exact_rate = fmean(set(result.top) == true_top for result in results)
    recall = fmean(len(true_top.intersection(result.top)) / len(true_top) for result in results)
    print(
        f"{name}: median {call_count:,.0f} calls; pass {pass_rate:.0%}, exact {exact_rate:.0%}, {recall=:.3f}"
    )
    return call_count


def compare_with_uniform_allocation(name, run_trial, trial_count, true_top) -> None:
    adaptive_calls = print_summary(name, [run_trial(seed) for seed in range(trial_count)], true_top)
    with patch_uniform_allocation():
        uniform_results = [run_trial(seed) for seed in range(trial_count)]
    uniform_calls = print_summary("  uniform allocation", uniform_results, true_top)
    print(f"  {uniform_calls / adaptive_calls:.1f} times fewer calls", flush=True)


def simulate_rankings(trial_count: int) -> None:
    for system_count, top in ((20, 3), (30, 5)):
        rows = make_system_rows(system_count, 500)

        def run_trial(seed, rows=rows, top=top):
            return run_rank(rows, judge=make_noisy_judge(seed, logistic=True), top=top, seed=seed)

        true_top = {f"s{index:02}" for index in range(system_count - top, system_count)}
        compare_with_uniform_allocation(f"top {top} of {system_count}", run_trial, trial_count, true_top)
    simulate_padded_systems(trial_count)


def simulate_equal_systems(trial_count: int) -> None:
    for system_count, question_count in product((2, 4, 20), (1, 10, 60, 300)):
        live_count = recorded_count = 0
        for seed in range(trial_count):
            rows = make_equal_system_rows(system_count, question_count, seed)
            live_count += run_rank(rows, judge=make_noisy_judge(seed), seed=seed).verdict == "pass"
            recorded_count += run_rank(rows).verdict == "pass"
        print(
            f"{system_count} equal systems, {question_count} questions: pass in {live_count} live and "
            f"{recorded_count} recorded trials of {trial_count}",
            flush=True,
        )


def simulate_padded_systems(trial_count: int) -> None:
    rows = make_system_rows(20, 500, padded=True)
    for verbosity_bias in (0, 2, 4):
        options = {"logistic": True, "verbosity_bias": verbosity_bias, "position_bias": 0.4}
        results = [
            run_rank(rows, judge=make_noisy_judge(seed, **options), seed=seed) for seed in range(trial_count)
        ]
        name = f"weaker half padded, {verbosity_bias} log-odds per doubling"
        print_summary(name, results, {"s17", "s18", "s19"})


def replay_arena(trial_count: int) -> None:
    """Rank with a judge that replays each battle's recorded verdict. The truth is the fit to all battles."""
    battles = read_shared_rows("arena/battles")
    matchups = [{key: battle[key] for key in ("id", "model_a", "model_b")} for battle in battles]
    rows = [
        matchup | {"question": str(index), "answer_a": "a", "answer_b": "b"}
        for index, matchup in enumerate(matchups)
    ]
    for column in ("human", "gpt-4-0125-preview"):

        async def replay_verdict(question, answer_1, answer_2, column=column):
            return {"tie": "tie", answer_1: "1", answer_2: "2"}[battles[int(question)][column]]

        recorded = [row | {"winner": battle[column]} for row, battle in zip(matchups, battles, strict=True)]
        for top in (3, 5):

            def run_trial(seed, judge=replay_verdict, top=top):
                return run_rank(rows, judge=judge, top=top, seed=seed)

            true_top = set(run_rank(recorded, top=top).top)
            compare_with_uniform_allocation(f"{column}, top {top} of 20", run_trial, trial_count, true_top)


def time_million_comparisons() -> None:
    rng, size = np.random.default_rng(0), 1_000_000
    strengths, first = np.linspace(-2, 2, 100), rng.integers(100, size=size)
    second = (first + rng.integers(1, 100, size=size)) % 100
    outcomes = (rng.random(size) < to_probability(strengths[first] - strengths[second])).astype(float)
    start = time.process_time()
    gaps, questions = rng.normal(size=(size, 2)), rng.integers(5000, size=size)
    fit_bradley_terry(PairwiseComparisons(first, second, outcomes, gaps, questions), 100)
    print(f"the fit alone, with styles and 5,000 questions: {time.process_time() - start:.2f} s of CPU")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "battles.jsonl")
        with path.open("w") as file:
            for a, b, outcome in zip(first.tolist(), second.tolist(), outcomes.tolist(), strict=True):
                row = {"model_a": f"m{a}", "model_b": f"m{b}", "winner": "a" if outcome else "b"}
                print(json.dumps(row), file=file)
        start = time.process_time()
        result = run_rank(path)
        print(f"from a file to the result: {time.process_time() - start:.2f} s of CPU. {result.summary}")


def measure_idle_time() -> None:
    """Print the proportion of time, from the first request to the last response, with no call in flight.

    Wall-clock time includes other processes' load, so the idle time is also given as CPU time.
    """
    judge_pair, call_spans = make_bradley_terry_judge(logistic=True, verbosity_bias=1), []

    async def judge_with_latency(question, answer_1, answer_2):
        start = time.perf_counter(), time.process_time()
        await asyncio.sleep(CALL_LATENCY_SECONDS)
        call_spans.append((start, (time.perf_counter(), time.process_time())))
        return judge_pair(question, answer_1, answer_2)

    for system_count in (5, 20, 100):
        call_spans.clear()
        rows = make_system_rows(system_count, 500, padded=True)
        with tempfile.TemporaryDirectory() as directory:
            result = run_rank(rows, judge=Judge(judge_with_latency, version="1"), store=directory)
        starts, ends = np.array(sorted(call_spans)).swapaxes(0, 1)
        idle_seconds = (starts[1:] - np.maximum.accumulate(ends)[:-1]).clip(0).sum(axis=0)
        busy_seconds = ends[:, 0].max() - starts[0, 0] - idle_seconds[0]
        wall_idle, cpu_idle = idle_seconds / (idle_seconds + busy_seconds)
        print(
            f"{system_count} systems, {result.calls:,} calls: idle {wall_idle:.1%} (CPU time: {cpu_idle:.1%})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["simulate", "equal", "replay", "fit", "waiting"])
    parser.add_argument("--trials", type=int, default=50)
    arguments = parser.parse_args()
    match arguments.benchmark:
        case "simulate":
            simulate_rankings(arguments.trials)
        case "equal":
            simulate_equal_systems(arguments.trials)
        case "replay":
            replay_arena(arguments.trials)
        case "fit":
            time_million_comparisons()
        case "waiting":
            measure_idle_time()


if __name__ == "__main__":
    main()
