"""Error rates and sample sizes of `compare`: python -m benchmarks.comparing [--trials 200]

Each synthetic judge answers 5% of its calls at random. Each trial has 1,000 pairs available.
"""

import argparse
from collections import Counter
from statistics import median
from typing import NamedTuple

from tests.support.comparison_fixtures import make_noisy_judge, make_pair_rows, run_compare


class Scenario(NamedTuple):
    b_win_rate: float
    b_padding: int = 0  # in sentences
    verbosity_bias: float = 0
    position_bias: float = 0


SCENARIOS = {
    "equal systems": Scenario(0.5),
    "equal, b padded, verbosity bias": Scenario(0.5, b_padding=2, verbosity_bias=3),
    "equal, the judge always picks position 1": Scenario(0.5, position_bias=100),
    "b better 55/45": Scenario(0.55),
    "b better 65/35": Scenario(0.65),
    "b better 75/25": Scenario(0.75),
    "b better 65/35 and longer": Scenario(0.65, b_padding=2),
}


def run_trial(scenario, seed):
    rows = make_pair_rows(1000, scenario.b_win_rate, seed, padding=(0, scenario.b_padding))
    judge = make_noisy_judge(
        seed, verbosity_bias=scenario.verbosity_bias, position_bias=scenario.position_bias
    )
    return run_compare(rows, judge=judge, seed=seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--only", default="", help="run only the scenarios whose names contain this text")
    arguments = parser.parse_args()
    for name, scenario in SCENARIOS.items():
        if arguments.only not in name:
            continue
        results = [run_trial(scenario, seed) for seed in range(arguments.trials)]
        verdict_counts = Counter(result.verdict for result in results).most_common()
        rates = ", ".join(f"{verdict} {count / len(results):.1%}" for verdict, count in verdict_counts)
        pair_count = median(result.pairs for result in results)
        call_count = median(result.calls for result in results)
        print(f"{name}: {rates}; a median of {pair_count:.0f} pairs and {call_count:.0f} calls", flush=True)


if __name__ == "__main__":
    main()
