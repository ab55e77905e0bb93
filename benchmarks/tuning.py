"""`tare tune` on public data and in simulation, with its calls and its CPU.

    python -m benchmarks.tuning data|simulations|calls|speed

On public data, it tunes on 100 random labels and scores the result, by `tare calibrate`, on the other rows.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import tareweight as tw
from tests.support.shared import read_shared_rows
from tests.support.synthetic_data import make_answer_rows, make_pair_rows
from tests.support.tuning import (
    calibrate_recorded,
    compute_optimism,
    list_http_candidates,
    make_candidate_server,
    make_recorded_verdicts,
    simulate_tuning,
    tune_recorded,
)

LABEL_COUNT = 100
VICUNA_PRICES = {"gpt-4": 30, "claude": 8, "gpt-3.5": 1.5, "bard": 1, "vicuna-13b": 0.3}
Rows = list[dict[str, Any]]


class Task(NamedTuple):
    name: str
    rows: Rows
    verdicts: Rows
    options: dict[str, Any]


def select_keys(rows: Rows, *keys: str) -> Rows:
    return [{key: row[key] for key in keys} for row in rows]


def iter_tasks() -> Iterator[Task]:
    pairs = read_shared_rows("llmbar/pairs")
    verdicts = [
        row | {"judge": f"{row['judge']}/{row['prompt_style']}"}
        for row in read_shared_rows("llmbar/verdicts")
    ]
    verdicts = select_keys(verdicts, "id", "judge", "order", "winner")
    for name, groups, excluded in (
        ("natural and adversarial", {"natural", "adversarial"}, "-"),
        ("processed, without GPT-4", {"processed"}, "GPT-4"),
    ):
        rows = select_keys(
            [pair for pair in pairs if pair["group"] in groups],
            "id",
            "question",
            "answer_a",
            "answer_b",
            "human",
        )
        yield Task(
            f"llmbar, {name}", rows, [row for row in verdicts if not row["judge"].startswith(excluded)], {}
        )

    pairs = [
        pair
        for pair in read_shared_rows("vicuna80/pairs")
        if {pair["model_a"], pair["model_b"]} <= {*VICUNA_PRICES}
    ]
    candidates = [
        {"recorded_by": name, "price": {"call": price / 60}} for name, price in VICUNA_PRICES.items()
    ]
    rows = select_keys(
        [pair for pair in pairs if pair["human"] != "tie"], "id", "question", "answer_a", "answer_b", "human"
    )
    verdicts = select_keys(read_shared_rows("vicuna80/verdicts"), "id", "judge", "order", "winner")
    yield Task("vicuna80, core", rows, verdicts, {"candidates": candidates})

    labels, verdicts = read_shared_rows("summeval/labels"), read_shared_rows("summeval/verdicts")
    for criterion in ("coherence", "consistency", "relevance"):
        yield Task(
            f"summeval, {criterion}",
            select_keys([row for row in labels if row["criterion"] == criterion], "id", "human"),
            select_keys([row for row in verdicts if row["criterion"] == criterion], "id", "judge", "verdict"),
            {"judge": {"scale": "1-5", "pass_at": 4}},
        )

    scores = defaultdict(list)
    for row in read_shared_rows("mtrag/labels"):
        if row["criterion"] == "faithfulness":
            scores[row["id"]].append(row["human"])
    rows = [{"id": item_id, "human": median(values)} for item_id, values in scores.items()]
    judge = {"scale": "0-1", "pass_at": 0.5, "human_scale": "1-4", "human_pass_at": 3}
    yield Task("mtrag, faithfulness", rows, read_shared_rows("mtrag/verdicts"), {"judge": judge})

    labels, verdicts = (
        [row for row in read_shared_rows(f"llm_rubric/{name}") if row["criterion"] == "Q0"]
        for name in ("labels", "verdicts")
    )
    yield Task(
        "llm_rubric, Q0",
        select_keys(labels, "id", "human"),
        select_keys(verdicts, "id", "judge", "verdict"),
        {"judge": {"scale": "1-4", "pass_at": 3}},
    )


def measure_public_data(trial_count: int) -> None:
    for task in iter_tasks():
        metric = "agreement" if "answer_a" in task.rows[0] else "kappa"
        columns = defaultdict(list)
        for seed in range(trial_count):
            rows = random.Random(seed).sample(task.rows, len(task.rows))
            result = tune_recorded(rows[:LABEL_COUNT], task.verdicts, **task.options)
            columns["pass"].append(result.verdict == "pass")
            tuned_judges = {"best": result.best or result.closest}
            if "candidates" in task.options and result.cheapest:
                tuned_judges["cheapest"] = result.cheapest
                columns["cheapest's cost"].append(result.cheapest.cost_per_item)
            for role, tuned in tuned_judges.items():
                if tuned is None:  # too few fails among the labels
                    continue
                names = json.dumps(tuned.judge)
                verdicts = [row for row in task.verdicts if json.dumps(row["judge"]) in names]
                columns[role].append(
                    getattr(calibrate_recorded(tuned.judge, rows[LABEL_COUNT:], verdicts), metric).value
                )
                columns[f"{role}, reported"].append(getattr(tuned, metric).value)
        means = "; ".join(f"{name} {fmean(values):.3f}" for name, values in columns.items())
        print(f"{task.name} ({metric}, {len(columns['best'])} splits): {means}", flush=True)


def run_simulations(trial_count: int) -> None:
    for is_pairwise in (False, True):
        for name, accuracies in (
            ("eight similar candidates", [0.8] * 8),
            ("one good among eight", [0.9] + [0.65] * 7),
            ("noise", [0.5] * 8),
        ):
            trials = [
                simulate_tuning(seed, accuracies, is_pairwise=is_pairwise) for seed in range(trial_count)
            ]
            pass_rate = fmean(trial.verdict == "pass" for trial in trials)
            print(
                f"{'pairs' if is_pairwise else 'answers'}, {name}: "
                f"reported less actual {compute_optimism(trials):+.3f}; pass {pass_rate:.0%}"
            )


def count_calls(_: int) -> None:
    """Ten live candidates on 200 labels, as a share of the calls that judging everything would take."""
    scenarios = {
        "one clear winner": [0.2, 0.3, 0.02, 0.25, 0.45, 0.15, 0.35, 0.5, 0.2, 0.4],
        "evenly spread": [0.05 + 0.04 * index for index in range(10)],
        "all similar": [0.1] * 10,
    }
    for mode, rows, order_count in (("answers", make_answer_rows(200), 1), ("pairs", make_pair_rows(200), 2)):
        for name, error_rates in scenarios.items():
            models = {f"m{index}": rate for index, rate in enumerate(error_rates)}
            with make_candidate_server(models) as server, TemporaryDirectory() as directory, chdir(directory):
                candidates = list_http_candidates(server, models)
                first, second = (tw.tune(rows, candidates=candidates) for _ in range(2))
            race_count = order_count * sum(candidate.agreement.n for candidate in first.candidates)
            full_count = order_count * len(rows) * len(models)
            print(
                f"{mode}, {name}: race {race_count / full_count:.0%}; "
                f"with the audit {first.calls / full_count:.0%} "
                f"({first.calls:,} calls); second run {second.calls}; "
                f"{first.verdict}, {first.best and first.best.steps}",
                flush=True,
            )


def measure_speed(_: int) -> None:
    for label_count in (100, 10_000):
        rows = make_answer_rows(label_count)
        verdicts = make_recorded_verdicts(rows, {f"judge-{n}": 0.55 + n / 150 for n in range(46)})
        with TemporaryDirectory() as directory:
            for name, records in (("rows", rows), ("verdicts", verdicts)):
                Path(directory, f"{name}.jsonl").write_text(
                    "".join(json.dumps(row) + "\n" for row in records)
                )
            start = resource.getrusage(resource.RUSAGE_CHILDREN)
            command = [
                sys.executable,
                "-m",
                "tareweight",
                "tune",
                "rows.jsonl",
                "--verdicts",
                "verdicts.jsonl",
            ]
            subprocess.run(command, cwd=directory, stdout=subprocess.DEVNULL, check=True)
            end = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"46 candidates, {label_count:,} labels: {sum(end[:2]) - sum(start[:2]):.2f} s of CPU")


def main() -> None:
    parts = {
        "data": measure_public_data,
        "simulations": run_simulations,
        "calls": count_calls,
        "speed": measure_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--trials", type=int, default=40)
    options = parser.parse_args()
    parts[options.part](options.trials)


if __name__ == "__main__":
    main()
