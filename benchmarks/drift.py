"""The power and false alarm rate of the drift alert: python -m benchmarks.drift [--trials 4000]

With --queue N, it also runs N trials through the real store, daily queue and report.
"""

import argparse
from contextlib import chdir
from tempfile import TemporaryDirectory

import tareweight as tw
from tests.support.reviewing import freeze_day
from tests.support.weekly_history import is_good, make_week_rows, simulate_drift_rates

SCENARIOS = {
    "15 labels a day": {"label_count": 105},
    "15 labels each working day": {"label_count": 75},
    "15 a day, half of them drawn at three times the probability": {"label_count": 105, "weights": (3, 1)},
    "the same, with a verdict on 3 in 4 of them": {"label_count": 79, "weights": (3, 1)},
    "20 labels a week": {"label_count": 20},
    "15 a day, from 95% to 85%": {"label_count": 105, "baseline": 0.95, "dropped": 0.85},
    "15 a day, from 70% to 50%": {"label_count": 105, "baseline": 0.7, "dropped": 0.5},
}


def run_queue_trial(seed: int, judged_fraction: float) -> bool:
    """Return whether a drop from 85% to 65% raises an alert within two weeks, and not earlier."""
    with TemporaryDirectory() as directory, chdir(directory):
        for week, agreement in enumerate([0.85] * 4 + [0.65] * 2):
            tw.run(
                make_week_rows(week, 1000, agreement=agreement, judged=judged_fraction, seed=seed), seed=seed
            )
            for day in range(7):
                with freeze_day(7 * week + day):
                    rows = tw.review_queue(seed=seed)
                    graded_rows = [
                        row | {"grade": "pass" if is_good(row["answer"]) else "fail"} for row in rows
                    ]
                    tw.review_labels(graded_rows, rater="simulated", seed=seed)
        alerts = [week.drift is not None for week in tw.report().weeks]
    return any(alerts[4:]) and not any(alerts[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--queue", type=int, default=0)
    parser.add_argument("--judged", type=float, default=0.2, help="The fraction with a verdict, for --queue.")
    options = parser.parse_args()
    for name, scenario in SCENARIOS.items() if options.trials else ():
        rates = simulate_drift_rates(options.trials, **scenario)
        print(
            f"{name}: {rates.power:.1%} detected within 2 weeks; "
            f"a false alarm in {rates.false_alarm_rate:.1%} of half-years"
        )
    if options.queue:
        detected_count = sum(run_queue_trial(seed, options.judged) for seed in range(options.queue))
        print(
            f"the real queue, {options.judged:.0%} judged: "
            f"{detected_count} of {options.queue} detected in 2 weeks"
        )


if __name__ == "__main__":
    main()
